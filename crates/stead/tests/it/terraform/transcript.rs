//! Runs the multi-step cases in `tests/terraform` and writes down what a tool did. `xtask` uses
//! this same file with OpenTofu, to record the results that are expected.
//!
//! In a case file, `=== NAME` starts a case, `--- PATH` starts a file (with no lines, it removes
//! one) and `$ COMMAND` runs a step. `$ apply` saves a plan, reads it as JSON and applies it;
//! flags after `--` are for the second step. `$ apply-in-order` also notes the order of the
//! operations, which must have only one. `$ stream COMMAND` runs it with `-json`. `$ cat` shows
//! files that provisioners wrote.

use std::fmt::Write;
use std::io;
use std::path::Path;

use serde_json::{Value, json};

/// Runs a command of the step with this number, and gives its exit code and stdout.
pub(crate) type Tool<'a> = dyn Fn(usize, &[&str]) -> io::Result<(i32, String)> + 'a;

/// Each case with its `===` line, and the same for a file of transcripts.
pub(crate) fn split(text: &str) -> Vec<String> {
    format!("\n{text}")
        .split("\n=== ")
        .skip(1)
        .map(|case| format!("=== {}\n", case.trim_end()))
        .collect()
}

pub(crate) fn run(case: &str, dir: &Path, tool: &Tool<'_>) -> io::Result<String> {
    let (mut lines, mut steps) = (case.lines().peekable(), 0..);
    let mut transcript = format!("{}\n", lines.next().unwrap_or_default());
    let mut last_state = String::new();
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("--- ") {
            let is_content = |line: &&str| !line.starts_with("--- ") && !line.starts_with("$ ");
            let content: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_content)).collect();
            let path = dir.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(dir))?;
            if content.is_empty() {
                std::fs::remove_file(path)?;
            } else {
                std::fs::write(path, content.join("\n") + "\n")?;
            }
        } else if let Some(names) = line.strip_prefix("$ cat ") {
            let read = |name| std::fs::read_to_string(dir.join(name)).unwrap_or_default();
            let _ =
                write!(transcript, "{line}\n{}", names.split(' ').map(read).collect::<String>());
        } else if let Some(command) = line.strip_prefix("$ ") {
            let number = steps.next().unwrap_or_default();
            if case.contains("source ") || case.contains("source\":") {
                tool(number, &["get"])?;
            }
            let words: Vec<&str> = command.split(' ').collect();
            let result = step(&words, &|args| tool(number, args))?;
            let state = state(dir);
            let _ = write!(
                transcript,
                "{line}\n{result}{}",
                if state == last_state { "" } else { &state }
            );
            last_state = state;
        }
    }
    Ok(without_random_text(&transcript))
}

type Step<'a> = dyn Fn(&[&str]) -> io::Result<(i32, String)> + 'a;

fn step(words: &[&str], tool: &Step<'_>) -> io::Result<String> {
    match words {
        [kind @ ("apply" | "apply-in-order"), flags @ ..] => {
            let mut parts = flags.split(|flag| *flag == "--");
            let (flags, later) =
                (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            let plan = ["plan", "-input=false", "-detailed-exitcode", "-out=saved"];
            let (code, _) = tool(&[&plan, flags].concat())?;
            let mut text = format!("plan exits with {code}\n");
            if code != 1 {
                text += &changes(&serde_json::from_str(&tool(&["show", "-json", "saved"])?.1)?);
                let (code, printed) =
                    tool(&[&["apply", "-no-color", "-input=false"], later, &["saved"]].concat())?;
                let operations = printed.lines().filter(|line| line.contains("ing..."));
                for line in operations.filter(|_| *kind == "apply-in-order") {
                    let _ = writeln!(text, "  {}", line.split("...").next().unwrap_or_default());
                }
                let _ = writeln!(text, "apply exits with {code}");
            }
            Ok(text)
        }
        ["output" | "show", "-json", ..] => {
            let (code, printed) = tool(words)?;
            let mut json: Value = serde_json::from_str(&printed).unwrap_or_default();
            if let Some(fields) = json.as_object_mut() {
                fields.remove("timestamp");
                // OpenTofu lists these in any order.
                if let Some(Value::Array(all)) = fields.get_mut("relevant_attributes") {
                    all.iter_mut().for_each(Value::sort_all_objects);
                    all.sort_by_key(Value::to_string);
                }
            }
            json.sort_all_objects();
            Ok(format!("exits with {code}\n{json}\n"))
        }
        ["stream", command, flags @ ..] => {
            let (code, printed) = tool(&[&[*command, "-json"], flags].concat())?;
            let messages = printed.lines().map(|line| Ok(message(serde_json::from_str(line)?)));
            Ok(format!("exits with {code}\n{}", sorted(messages.collect::<io::Result<_>>()?)))
        }
        ["output", ..] | ["state", "list", ..] | ["workspace", "list" | "show"] => {
            let (code, printed) = tool(words)?;
            let shown = if code == 0 { printed.trim_end() } else { "" };
            Ok(format!("exits with {code}\n{shown}\n").replace("\n\n", "\n"))
        }
        _ => Ok(format!("exits with {}\n", tool(words)?.0)),
    }
}

/// One line of `-json` output, without its times and its words for people.
fn message(mut json: Value) -> String {
    if let Some(hook) = json.get_mut("hook").and_then(Value::as_object_mut) {
        hook.entry("elapsed_seconds").and_modify(|seconds| *seconds = json!(0));
    }
    let own =
        pick(&json, &["@level", "type", "tofu", "ui", "hook", "change", "changes", "outputs"]);
    format!(" {own}{}\n", pick(&json["diagnostic"], &["severity"]))
}

fn items(json: &Value) -> impl Iterator<Item = &Value> {
    json.as_array().into_iter().flatten()
}

fn entries(json: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json.as_object().into_iter().flatten()
}

/// The named fields that are set, in one line.
fn pick(json: &Value, names: &[&str]) -> String {
    let is_set = |value: &Value| ![json!(null), json!(false), json!([]), json!({})].contains(value);
    let field = |name: &&str| {
        let mut value = json[name].clone();
        value.sort_all_objects();
        is_set(&value).then(|| format!(" {name}={value}"))
    };
    names.iter().filter_map(field).collect()
}

fn sorted(mut lines: Vec<String>) -> String {
    lines.sort_by_cached_key(|line| without_random_text(line));
    lines.concat()
}

fn changes(plan: &Value) -> String {
    let resources = items(&plan["resource_changes"]).map(|resource| {
        let change = &resource["change"];
        let idle = change["actions"] == json!(["no-op"]);
        let values = if idle {
            String::new()
        } else {
            pick(change, &["after", "after_unknown", "replace_paths"])
        };
        let about =
            pick(resource, &["previous_address", "action_reason"]) + &pick(change, &["importing"]);
        format!(
            "  {} {}{about}{values}\n",
            resource["address"].as_str().unwrap_or_default(),
            change["actions"]
        )
    });
    let outputs =
        entries(&plan["output_changes"]).filter(|(_, it)| it["actions"] != json!(["no-op"]));
    let outputs = outputs.map(|(name, change)| {
        format!(
            "  output {name} {}{}\n",
            change["actions"],
            pick(change, &["after", "after_sensitive"])
        )
    });
    sorted(resources.collect()) + &sorted(outputs.collect())
}

fn state(dir: &Path) -> String {
    let text = std::fs::read(dir.join("terraform.tfstate")).unwrap_or_default();
    let state: Value = serde_json::from_slice(&text).unwrap_or_default();
    let instances = items(&state["resources"]).flat_map(|resource| {
        items(&resource["instances"]).map(move |instance| {
            let mut instance = instance.clone();
            if let Some(paths) = instance["sensitive_attributes"].as_array_mut() {
                paths.sort_by_key(Value::to_string);
            }
            if instance["provider"].is_null()
                && resource["provider"].as_str().is_some_and(|it| !it.ends_with(']'))
            {
                instance["provider"] = resource["provider"].clone();
            }
            let marks = [
                "provider",
                "index_key",
                "status",
                "deposed",
                "dependencies",
                "create_before_destroy",
                "sensitive_attributes",
            ];
            let values = pick(&instance["attributes"], &["output", "triggers_replace"]);
            format!(
                "  stored{}{}{values}\n",
                pick(resource, &["module", "name"]),
                pick(&instance, &marks)
            )
        })
    });
    let outputs = entries(&state["outputs"]).map(|(name, output)| {
        format!("  stored output {name}{}\n", pick(output, &["value", "type", "sensitive"]))
    });
    let checks = items(&state["check_results"]).flat_map(|check| {
        let line = |json, names| format!("  stored check{}\n", pick(json, names));
        let objects = items(&check["objects"]);
        let objects =
            objects.map(move |it| line(it, &["object_addr", "status", "failure_messages"][..]));
        objects.chain([line(check, &["config_addr", "object_kind", "status"])])
    });
    let parts = [instances.collect(), outputs.collect(), checks.collect()];
    format!("state:\n{}", parts.map(sorted).concat())
}

/// Ids and the keys of deposed objects differ from run to run.
fn without_random_text(text: &str) -> String {
    let is_part = |c: char| c.is_ascii_hexdigit() || c == '-';
    let mut plain = String::new();
    for piece in text.split_inclusive(|c| !is_part(c)) {
        let run = piece.trim_end_matches(|c| !is_part(c));
        let is_key =
            run.len() == 8 && (plain.ends_with("deposed=\"") || plain.ends_with("object "));
        plain += if run.len() == 36 || is_key { "RANDOM" } else { run };
        plain += &piece[run.len()..];
    }
    plain
}
