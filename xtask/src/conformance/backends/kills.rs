//! `kill -9` at random points of an apply, judged by what the provisioners wrote down.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::Lab;

const BLOCKS: usize = 3;
const WIDTH: usize = 6;

/// Objects with a provisioner, and before each of them one that is only in the state.
fn main_tf() -> String {
    let mut text = String::new();
    for block in 0..BLOCKS {
        let earlier = block.checked_sub(1).map(|it| format!("terraform_data.thing{it}[*].id"));
        let _ = write!(
            text,
            r#"
resource "terraform_data" "name{block}" {{
  count = {WIDTH}
  input = {}
}}
resource "terraform_data" "thing{block}" {{
  count = {WIDTH}
  input = terraform_data.name{block}[count.index].id
  provisioner "local-exec" {{ command = "echo ${{self.input}} ${{self.id}} >>made" }}
}}"#,
            earlier.as_deref().unwrap_or("null")
        );
    }
    text
}

/// The id of each finished object, by its address.
type Finished = BTreeMap<String, String>;

fn finished(lab: &Lab<'_>) -> Result<Finished> {
    let state = lab.stead().dir("ours").args(["state", "pull"]).ok()?.json()?;
    let (mut found, items) = (Finished::new(), |it: &Value| it.as_array().cloned());
    for resource in items(&state["resources"]).unwrap_or_default() {
        let instances = items(&resource["instances"]).unwrap_or_default();
        for instance in instances.iter().filter(|it| it["status"].is_null()) {
            let [name, id] = [&resource["name"], &instance["attributes"]["id"]]
                .map(|it| it.as_str().unwrap_or_default());
            found.insert(format!("terraform_data.{name}[{}]", instance["index_key"]), id.into());
        }
    }
    Ok(found)
}

/// Holds the state against what a run printed and what all runs have done so far.
fn judge(earlier: &Finished, now: &Finished, printed: &str, made: &str) -> Result<()> {
    for (address, id) in earlier {
        ensure!(now.get(address) == Some(id), "{address} was lost or made again");
    }
    for (address, rest) in printed.lines().filter_map(|it| it.split_once(": Creation complete")) {
        let is_stored = now.get(address).is_some_and(|id| rest.ends_with(&format!("[id={id}]")));
        ensure!(is_stored || !rest.ends_with(']'), "{address} was reported, but is not stored");
    }
    for (name, _) in made.lines().filter_map(|line| line.split_once(' ')) {
        ensure!(now.values().any(|id| id == name), "{name} was used, but is not stored");
    }
    for (address, id) in now.iter().filter(|(address, _)| address.contains("thing")) {
        let runs = made.matches(id).count();
        ensure!(runs == 1, "the provisioner of {address} ran {runs} times");
    }
    Ok(())
}

/// Goes on in the folder `ours` of the suite. `STEAD_KILLS` sets the number of kills, of which
/// only those count that come once an operation has started.
#[expect(clippy::print_stdout, reason = "the figures of a longer run are worth having")]
pub(super) fn at_random_points(lab: &Lab<'_>, backend: &str) -> Result<()> {
    let wanted = std::env::var("STEAD_KILLS").map_or(Ok(10), |count| count.parse())?;
    let options = ["-auto-approve", "-no-color", "-lock-timeout=1m"];
    let run = |command: &str| lab.stead().dir("ours").arg(command).args(options).ok();
    lab.write("ours/main.tf", main_tf())?;
    run("destroy")?;
    let whole = run("apply")?.elapsed;
    let (mut random, mut kills, mut applies) = (fastrand::Rng::with_seed(1), 0, 0);
    while kills < wanted {
        run("destroy")?;
        fs::write(lab.path("ours/made"), "")?;
        let (mut earlier, mut stretch) = (Finished::new(), 0.5);
        applies += 1;
        loop {
            // The delays grow, so that a run gets through however busy the machine has become.
            stretch *= 1.05;
            let delay = 0.001 + whole.as_secs_f64() * stretch * random.f64();
            let timeout = ["--foreground", "--preserve-status", "-sKILL", &format!("{delay:.4}")];
            let apply = lab.command("timeout").dir("ours").args(timeout).arg(lab.context().stead());
            let apply = apply.arg("apply").args(options).output()?;
            ensure!(matches!(apply.code, Some(0 | 137)), "{}", apply.report());
            let now = finished(lab)?;
            judge(&earlier, &now, &apply.stdout, &lab.read("ours/made")?)
                .map_err(|error| error.context(apply.report()))?;
            earlier = now;
            if apply.code == Some(0) {
                break;
            }
            kills += usize::from(apply.stdout.contains("Creating..."));
        }
        ensure!(earlier.len() == 2 * BLOCKS * WIDTH, "{} objects at the end", earlier.len());
    }
    if std::env::var_os("STEAD_KILLS").is_some() {
        println!("{backend}: {kills} kills in {applies} applies");
    }
    lab.tofu()?.dir("ours").args(["plan", "-detailed-exitcode"]).exits(0).map(drop)
}
