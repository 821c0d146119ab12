use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;
use xtask::{Context, Profile, bench, conformance, dist, harness, licences};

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
        /// How many checks run at a time [default: one more than there are cores]
        #[arg(long)]
        jobs: Option<NonZeroUsize>,
    },
    /// Time a release build beside its peers
    Bench {
        /// Run only the benchmarks whose name contains one of these
        filters: Vec<String>,
    },
    /// Write a release archive and a Debian package to target/dist
    Dist,
    /// Check the licences of the dependencies, and list them
    Licences,
}

#[expect(clippy::print_stdout, reason = "this is the report")]
fn main() -> anyhow::Result<ExitCode> {
    Ok(match Task::parse() {
        Task::Conformance { filters, record, jobs } => {
            let checks = harness::select(conformance::TOPICS, &filters)?;
            let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
            let jobs = jobs.map_or(cores + 1, NonZeroUsize::get);
            harness::run(&checks, &Context::new(Profile::Debug, record)?, jobs)
        }
        Task::Bench { filters } => {
            let checks = harness::select(bench::TOPICS, &filters)?;
            harness::run(&checks, &Context::new(Profile::Release, false)?, 1)
        }
        Task::Dist => {
            let context = Context::new(Profile::Release, false)?;
            for file in dist::build(&context, &context.repo("target/dist"))? {
                println!("{}", file.display());
            }
            ExitCode::SUCCESS
        }
        Task::Licences => {
            print!("{}", licences::check()?);
            ExitCode::SUCCESS
        }
    })
}
