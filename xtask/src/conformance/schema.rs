//! The sandbox and our client against the schema that a real server publishes.
#![expect(clippy::print_stdout, reason = "this is the report")]

mod declarations;
mod tables;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, Value};
use stead_sandbox::Options;

use crate::{Check, Context};

pub(super) const CHECKS: &[Check] = &[
    Check::new("schema/sandbox-routes-are-declared-alike", declarations::check),
    Check::new("schema/tables-name-real-parameters", tables::check),
    Check::new("schema/test-suite-exchanges-fit", test_suite_exchanges_fit),
];

struct Schema {
    /// Declarations by `METHOD /path/{parameter}`.
    routes: Map<String, Value>,
    /// The routes' names and segments, by method and number of segments.
    patterns: HashMap<(String, usize), Vec<Pattern>>,
}

struct Pattern {
    name: String,
    segments: Vec<String>,
}

impl Pattern {
    /// The parameters in a path of as many segments, if it fits.
    fn capture(&self, given: &[&str]) -> Option<Map<String, Value>> {
        let pairs = || self.segments.iter().zip(given).filter(|(own, given)| own != *given);
        let parameters = pairs().map(|(own, given)| (own.replace(['{', '}'], ""), (*given).into()));
        pairs().all(|(own, _)| own.starts_with('{')).then(|| parameters.collect())
    }

    /// Whether its last parameter may have slashes of its own.
    fn takes_the_rest(&self) -> bool {
        self.name.ends_with("{volume}") || self.name.ends_with("{cidr}")
    }
}

impl Schema {
    fn read(context: &Context) -> Result<Self> {
        let routes: Map<String, Value> =
            serde_json::from_slice(&fs::read(context.shared("pve/api-schema.json")?)?)?;
        let mut patterns: HashMap<_, Vec<_>> = HashMap::new();
        for name in routes.keys() {
            let (method, path) = name.split_once(" /").with_context(|| name.clone())?;
            let segments: Vec<_> = path.split('/').map(str::to_owned).collect();
            let alike = patterns.entry((method.to_owned(), segments.len())).or_default();
            alike.push(Pattern { name: name.clone(), segments });
        }
        Ok(Self { routes, patterns })
    }

    /// The route's name and declaration, and the parameters in the path.
    fn find(&self, exchange: &Value) -> Option<(&str, &Value, Map<String, Value>)> {
        let method = exchange["method"].as_str()?;
        let path = exchange["path"].as_str()?.trim_matches('/');
        let whole = path.split('/').count();
        let mut fitting = Vec::new();
        for count in 1..=whole {
            let given: Vec<_> = path.splitn(count, '/').collect();
            let patterns = self.patterns.get(&(method.to_owned(), count)).into_iter().flatten();
            let patterns = patterns.filter(|pattern| count == whole || pattern.takes_the_rest());
            fitting.extend(patterns.filter_map(|it| Some((&it.name, it.capture(&given)?))));
        }
        let (name, captured) = fitting.into_iter().min_by_key(|(_, captured)| captured.len())?;
        Some((name, &self.routes[name], captured))
    }

    fn request_faults(&self, exchange: &Value) -> Vec<String> {
        let Some((name, route, mut params)) = self.find(exchange) else {
            return vec![format!("{} {}: no such route", exchange["method"], exchange["path"])];
        };
        params.extend(exchange["params"].as_object().cloned().unwrap_or_default());
        let faults = values::parameter_faults(&route["parameters"]["properties"], &params);
        faults.into_iter().map(|fault| format!("{name}: parameter {fault}")).collect()
    }

    fn answer_faults(&self, exchange: &Value) -> Vec<String> {
        let Some((name, route, _)) = self.find(exchange) else {
            return vec![format!(
                "{} {}: answered, yet no such route",
                exchange["method"], exchange["path"]
            )];
        };
        let faults = values::answer_faults("data", &route["returns"], &exchange["body"]["data"]);
        faults.into_iter().map(|fault| format!("{name}: answer {fault}")).collect()
    }
}

fn read_lines(folder: &Path) -> Result<Vec<Value>> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            // A sandbox that a test killed may have left half a line.
            lines.extend(
                fs::read_to_string(path)?
                    .lines()
                    .filter_map(|line| serde_json::from_str(line).ok()),
            );
        }
    }
    Ok(lines)
}

fn succeeded(exchange: &Value) -> bool {
    exchange["status"] == 200 && exchange["body"]["success"] != 0
}

/// Returns how many of the requests were our client's.
pub(super) fn check_exchanges(context: &Context, folder: &Path) -> Result<usize> {
    let schema = Schema::read(context)?;
    let recorded = read_lines(&context.shared("pve/recordings")?)?;
    let faults =
        |exchange| [schema.request_faults(exchange), schema.answer_faults(exchange)].concat();
    let real: BTreeSet<_> =
        recorded.iter().filter(|exchange| succeeded(exchange)).flat_map(faults).collect();
    let is_new = |fault: &String| !real.contains(fault) && !values::is_unrecorded_habit(fault);

    let exchanges = read_lines(folder)?;
    // The schema is that of PVE 9, which has dropped some of what 8 has.
    let exchanges: Vec<_> = exchanges.iter().filter(|exchange| exchange["pve"] == 9).collect();
    let is_ours = |exchange: &&Value| {
        exchange["client"].as_str().is_some_and(|client| client.starts_with("stead"))
    };
    let ours: Vec<_> = exchanges.iter().copied().filter(is_ours).collect();
    let answered: Vec<_> =
        exchanges.iter().copied().filter(|exchange| succeeded(exchange)).collect();
    println!("{} answers and {} requests of our client checked", answered.len(), ours.len());
    println!("{} ways in which the real server departs from its schema are allowed", real.len());

    let refused = ours
        .iter()
        .filter(|exchange| !succeeded(exchange))
        .flat_map(|exchange| schema.request_faults(exchange));
    for fault in refused.filter(is_new).collect::<BTreeSet<_>>() {
        println!("  invalid, and refused: {fault}");
    }
    let mut counts = BTreeMap::new();
    for fault in answered.iter().copied().flat_map(faults).filter(is_new) {
        *counts.entry(fault).or_insert(0) += 1;
    }
    let lines: Vec<_> =
        counts.iter().map(|(fault, count)| format!("{fault} ({count} times)")).collect();
    ensure!(!answered.is_empty(), "{} holds no exchanges", folder.display());
    ensure!(lines.is_empty(), "{}", lines.join("\n"));
    Ok(ours.len())
}

/// Takes the folder that the variable names, if the tests have already been run with it.
fn test_suite_exchanges_fit(context: &Context) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let given = std::env::var_os(Options::EXCHANGE_LOG_VARIABLE).map(PathBuf::from);
    if given.is_none() {
        let mut tests = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        tests.args(["test", "--workspace"]).current_dir(context.repo("."));
        let output = tests.env(Options::EXCHANGE_LOG_VARIABLE, scratch.path()).output()?;
        ensure!(output.status.success(), "`cargo test --workspace` failed");
    }
    let ours = check_exchanges(context, given.as_deref().unwrap_or(scratch.path()))?;
    ensure!(ours > 0, "no request came from our client");
    Ok(())
}
