//! Runs named checks and reports on them.
#![expect(clippy::print_stdout, reason = "this is the report")]

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use stead_core::parallel_map;

use crate::Context;

pub struct Check {
    name: &'static str,
    run: fn(&Context) -> Result<()>,
}

impl Check {
    /// `name` is `topic/what-holds`.
    pub const fn new(name: &'static str, run: fn(&Context) -> Result<()>) -> Self {
        Self { name, run }
    }
}

#[derive(Debug)]
struct Skipped(String);

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The error that ends a check as skipped. Only for something that no rig can install.
pub fn skip(reason: impl Into<String>) -> anyhow::Error {
    anyhow::Error::msg(Skipped(reason.into()))
}

/// The checks that `filters` name, or all. A filter that names none is a mistake, not a pass.
pub fn select<'a>(topics: &[&'a [Check]], filters: &[String]) -> Result<Vec<&'a Check>> {
    let all: Vec<&Check> = topics.iter().copied().flatten().collect();
    for filter in filters {
        let names: Vec<&str> = all.iter().map(|check| check.name).collect();
        ensure!(
            names.iter().any(|name| name.contains(filter)),
            "no name contains `{filter}`; there are:\n  {}",
            names.join("\n  ")
        );
    }
    let wanted = |check: &&Check| filters.iter().any(|filter| check.name.contains(filter));
    Ok(all.into_iter().filter(|check| filters.is_empty() || wanted(check)).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Skipped,
    Failed,
}

/// Runs `jobs` checks at a time, and reports each as it ends.
pub fn run(checks: &[&Check], context: &Context, jobs: usize) -> ExitCode {
    let verdicts = parallel_map(checks, jobs, |check| run_one(check, context));
    let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
    let (passed, failed) = (count(Verdict::Passed), count(Verdict::Failed));
    match count(Verdict::Skipped) {
        0 => println!("{passed} passed, {failed} failed"),
        skipped => println!("{passed} passed, {failed} failed, {skipped} skipped"),
    }
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_one(check: &Check, context: &Context) -> Verdict {
    let started = Instant::now();
    let outcome = catch_unwind(AssertUnwindSafe(|| (check.run)(context)))
        .unwrap_or_else(|_| Err(anyhow!("the check panicked")));
    let (verdict, word) = match &outcome {
        Ok(()) => (Verdict::Passed, "ok"),
        Err(error) if error.is::<Skipped>() => (Verdict::Skipped, "SKIPPED"),
        Err(_) => (Verdict::Failed, "FAILED"),
    };
    // Keeps other checks' lines out of this report.
    let _turn = std::io::stdout().lock();
    println!("{word:<7} {} ({:.1} s)", check.name, started.elapsed().as_secs_f64());
    if let Err(error) = outcome {
        format!("{error:#}").lines().for_each(|line| println!("        {line}"));
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_select_by_name_and_must_match() {
        let topic = [Check::new("a/one", |_| Ok(())), Check::new("b/two", |_| Ok(()))];
        assert_eq!(select(&[&topic], &[]).unwrap().len(), 2);
        assert_eq!(select(&[&topic], &["b/".into()]).unwrap()[0].name, "b/two");
        assert!(select(&[&topic], &["a/".into(), "three".into()]).is_err());
    }
}
