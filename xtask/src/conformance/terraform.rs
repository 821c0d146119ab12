//! The Terraform engine beside the real OpenTofu.

#[path = "../../../crates/stead/tests/it/terraform/transcript.rs"]
mod transcript;

use std::fmt::Write;
use std::{fs, io};

use anyhow::{Result, ensure};
use stead_core::parallel_map;

use crate::{Check, Context, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("terraform/recorded-checks", |context| recorded(context, "checks")),
    Check::new("terraform/recorded-ephemeral", |context| recorded(context, "ephemeral")),
    Check::new("terraform/recorded-json", |context| recorded(context, "json")),
    Check::new("terraform/recorded-commands", |context| recorded(context, "commands")),
    Check::new("terraform/recorded-files", |context| recorded(context, "files")),
    Check::new("terraform/recorded-lifecycle", |context| recorded(context, "lifecycle")),
    Check::new("terraform/recorded-modules", |context| recorded(context, "modules")),
    Check::new("terraform/recorded-provisioners", |context| recorded(context, "provisioners")),
    Check::new("terraform/recorded-refactoring", |context| recorded(context, "refactoring")),
    Check::new("terraform/recorded-resources", |context| recorded(context, "resources")),
    Check::new("terraform/recorded-sensitive", |context| recorded(context, "sensitive")),
    Check::new("terraform/recorded-variables", |context| recorded(context, "variables")),
    Check::new("terraform/state-passes-between-the-tools", state_passes),
    Check::new("terraform/random-graphs-go-as-with-opentofu", random_graphs),
    Check::new("terraform/the-tools-lock-each-other-out", locks),
];

const CASES: &str = "crates/stead/tests/terraform";
const THREADS: usize = 3;

/// Whether OpenTofu, and not stead, runs the step with this number.
type Turns = fn(usize) -> bool;

const OPENTOFU: Turns = |_| true;
const STEAD: Turns = |_| false;
const ALTERNATING: [Turns; 2] = [|step| step % 2 == 0, |step| step % 2 == 1];

fn run(context: &Context, case: &str, turns: Turns) -> Result<String> {
    let lab = context.lab()?;
    let tool = |step, args: &[&str]| {
        let command = if turns(step) { lab.tofu() } else { Ok(lab.stead()) };
        let output = command.and_then(|it| it.args(args).output()).map_err(io::Error::other)?;
        Ok((output.code.unwrap_or(-1), output.stdout))
    };
    Ok(transcript::run(case, &lab.path(""), &tool)?)
}

fn run_all(context: &Context, cases: &[String], turns: Turns) -> Result<String> {
    let transcripts = parallel_map(cases, THREADS, |case| run(context, case, turns));
    Ok(transcripts.into_iter().collect::<Result<Vec<_>>>()?.join("\n"))
}

/// What `cargo test` expects of these cases is what OpenTofu does with them.
fn recorded(context: &Context, topic: &str) -> Result<()> {
    let path = context.repo(CASES).join(topic);
    let cases = transcript::split(&fs::read_to_string(path.with_extension("cases"))?);
    context.recorded(path.with_extension("expected"), &run_all(context, &cases, OPENTOFU)?)
}

/// The tools take turns on one state, and the results are those of OpenTofu alone.
fn state_passes(context: &Context) -> Result<()> {
    for topic in ["resources", "sensitive"] {
        let read = |extension| {
            fs::read_to_string(context.repo(CASES).join(topic).with_extension(extension))
        };
        // A saved plan is for the tool that made it.
        let portable = |(case, _): &(String, String)| !case.contains("show -json saved");
        let all = transcript::split(&read("cases")?)
            .into_iter()
            .zip(transcript::split(&read("expected")?));
        let (cases, expected): (Vec<_>, Vec<_>) = all.filter(portable).unzip();
        for turns in ALTERNATING {
            ensure_same(&expected.join("\n"), &run_all(context, &cases, turns)?)?;
        }
    }
    Ok(())
}

/// `STEAD_SEEDS` sets the number of graphs, for a longer search.
fn random_graphs(context: &Context) -> Result<()> {
    let seeds = std::env::var("STEAD_SEEDS").map_or(Ok(12), |count| count.parse())?;
    let cases: Vec<String> = (0..seeds).map(random_case).collect();
    let results = run_all(context, &cases, OPENTOFU)?;
    let expected = transcript::split(&results);
    // All are valid, but OpenTofu finds a cycle in some orders of replacement.
    let is_done = |(_, result): &(String, String)| !result.contains("exits with 1");
    let (done, expected): (Vec<_>, Vec<_>) =
        cases.iter().cloned().zip(expected).filter(is_done).unzip();
    ensure!(done.len() * 2 > cases.len(), "OpenTofu fails on too many graphs:\n{results}");
    let mut failures = Vec::new();
    for turns in [STEAD, ALTERNATING[0]] {
        let actual = transcript::split(&run_all(context, &done, turns)?);
        for ((case, expected), actual) in done.iter().zip(&expected).zip(actual) {
            failures.extend(ensure_same(expected, &actual).err().map(|it| format!("{case}{it}")));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Three versions of one configuration, in each of which a block refers only to earlier ones.
fn random_case(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut case = format!("=== seed {seed}\n");
    for _ in 0..3 {
        case += "--- main.tf\n# blocks\n";
        let mut values = vec!["1".to_owned(), "\"two\"".to_owned(), "sensitive(3)".to_owned()];
        let mut blocks: Vec<String> = Vec::new();
        for name in ["a", "b", "c", "d", "e", "f"] {
            if random.u8(..5) == 0 {
                continue;
            }
            let own = format!("terraform_data.{name}");
            let (repeat, instances) = match random.u8(..4) {
                0 => (format!("count = {}", random.u8(..3)), own.clone()),
                1 => (format!("for_each = toset([\"k\", \"k{}\"])", random.u8(..2)), own.clone()),
                _ => (String::new(), format!("[{own}]")),
            };
            let mut pick = |one_in: u8, from: &[String]| {
                random.choice(from).filter(|_| random.u8(..one_in) == 0).cloned()
            };
            let arguments = [
                pick(1, &values).map(|value| format!("input = {value}")),
                pick(3, &values).map(|value| format!("triggers_replace = {value}")),
                pick(4, &blocks).map(|block| format!("depends_on = [{block}]")),
            ];
            // A known difference: what OpenTofu stores for the dependencies of such an empty block.
            let has_instances = repeat != "count = 0";
            let lifecycle = [
                pick(6, &values)
                    .filter(|_| has_instances)
                    .map(|_| "create_before_destroy = true".to_owned()),
                pick(8, &values).map(|_| "ignore_changes = [input]".to_owned()),
            ];
            let [arguments, lifecycle] = [&arguments[..], &lifecycle].map(|lines| {
                lines.iter().flatten().flat_map(|line| [line, "\n"]).collect::<String>()
            });
            let _ = writeln!(
                case,
                "resource \"terraform_data\" \"{name}\" {{\n{repeat}\n{arguments}lifecycle {{\n{lifecycle}}}\n}}\n\
                 locals {{ {name} = [for it in {instances} : it.id] }}"
            );
            values
                .extend([format!("local.{name}"), format!("[for it in {instances} : it.output]")]);
            blocks.push(own);
        }
        case += "$ apply\n";
    }
    case + "$ apply\n$ apply -destroy\n"
}

fn locks(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("main.tf", "resource \"terraform_data\" \"a\" { count = 2 }\n")?;
    let tofu = context.rigs().opentofu()?.join("tofu");
    for (holder, other) in [(tofu.as_path(), lab.stead()), (context.stead(), lab.tofu()?)] {
        let script = "until [ -e answer ]; do sleep 0.05; done | \"$0\" apply -no-color";
        let asking = lab.command("sh").args(["-c", script]).arg(holder).spawn()?;
        asking.until(|| asking.so_far().has("Enter a value").is_ok())?;
        other.arg("plan").exits(1)?.has("OperationTypeApply")?;
        let answer = lab.write("answer", "")?;
        asking.wait()?;
        fs::remove_file(answer)?;
    }
    // OpenTofu opens the file before it waits, and stead's save puts another in its place.
    let script = "{ until [ -e answer ]; do sleep 0.05; done; echo yes; } | \"$0\" apply";
    let asking = lab.command("sh").args(["-c", script]).arg(context.stead()).spawn()?;
    asking.until(|| asking.so_far().has("Enter a value").is_ok())?;
    let waiting = lab.tofu()?.args(["apply", "-auto-approve", "-lock-timeout=1m"]).spawn()?;
    waiting.until(|| waiting.so_far().has("Acquiring state lock").is_ok())?;
    lab.write("answer", "")?;
    asking.wait()?.has("2 added")?;
    waiting.wait()?.lacks("Creating")?;
    lab.tofu()?.args(["plan", "-detailed-exitcode"]).exits(0).map(drop)
}
