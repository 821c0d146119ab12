use std::process::ExitCode;

use clap::Parser;
use xtask::{Context, Profile, bench, conformance, harness};

/// Tests and measures stead beside the real tools. See docs/testing.md.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the checks against real peers and servers
    Conformance {
        /// Run only the checks whose name contains one of these
        filters: Vec<String>,
        /// Rewrite the expected-result files from the real tools
        #[arg(long)]
        record: bool,
    },
    /// Time a release build beside its peers
    Bench {
        /// Run only the benchmarks whose name contains one of these
        filters: Vec<String>,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    let (topics, filters, profile, record) = match Task::parse() {
        Task::Conformance { filters, record } => {
            (conformance::TOPICS, filters, Profile::Debug, record)
        }
        Task::Bench { filters } => (bench::TOPICS, filters, Profile::Release, false),
    };
    let checks = harness::select(topics, &filters)?;
    Ok(harness::run(&checks, &Context::new(profile, record)?))
}
