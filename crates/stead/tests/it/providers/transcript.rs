//! Runs a case in `tests/providers` and writes down what a tool did. `xtask` uses this same file
//! with OpenTofu and the real plugins, to record the results that are expected.
//!
//! `--- PATH` starts a file and `$ COMMAND` runs a step; `$ apply` notes the plan and the state.
//! Of a block whose name starts with `any`, only the kinds of the values are noted.

use std::fmt::Write;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

/// Runs a command, and gives its exit code and stdout.
pub(crate) type Tool<'a> = dyn Fn(&[&str]) -> io::Result<(i32, String)> + 'a;

const ACTIONS: [&str; 6] = ["created", "updated", "replaced", "destroyed", "imported", "read"];

/// `settled` is called after each apply that should leave nothing to do.
pub(crate) fn run(
    case: &str,
    dir: &Path,
    tool: &Tool<'_>,
    settled: &dyn Fn() -> io::Result<()>,
) -> io::Result<String> {
    let (mut lines, mut transcript, mut known) =
        (case.lines().peekable(), String::new(), Vec::new());
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("--- ") {
            let is_content = |line: &&str| !line.starts_with("--- ") && !line.starts_with("$ ");
            let content: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_content)).collect();
            let path = dir.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(dir))?;
            std::fs::write(&path, content.join("\n") + "\n")?;
            let mode =
                if content.first().is_some_and(|it| it.starts_with("#!")) { 0o755 } else { 0o644 };
            std::fs::set_permissions(path, PermissionsExt::from_mode(mode))?;
            continue;
        }
        let Some(command) = line.strip_prefix("$ ") else { continue };
        let _ = writeln!(transcript, "{line}");
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["show-files", folder] => transcript += &files(&dir.join(folder))?,
            ["refused"] => transcript += &refusals(dir, tool)?,
            [step @ ("apply" | "apply-unsettled"), ref flags @ ..] => {
                let (code, printed) =
                    tool(&[&["apply", "-auto-approve", "-no-color"], flags].concat())?;
                let now = state(dir);
                let changed = now.iter().filter(|line| !known.contains(*line)).cloned();
                let _ = write!(
                    transcript,
                    "exits with {code}\n{}{}",
                    plan(&printed),
                    changed.collect::<String>()
                );
                known = now;
                if code == 0 && step == "apply" && !flags.contains(&"-destroy") {
                    settled()?;
                }
            }
            ref words => drop(writeln!(transcript, "exits with {}", tool(words)?.0)),
        }
    }
    Ok(transcript)
}

/// Which of the one-line blocks in `refused.tf` the tool finds fault with.
fn refusals(dir: &Path, tool: &Tool<'_>) -> io::Result<String> {
    let report: Value = serde_json::from_str(&tool(&["validate", "-json"])?.1)?;
    let text = std::fs::read_to_string(dir.join("refused.tf"))?;
    std::fs::remove_file(dir.join("refused.tf"))?;
    let (mut verdicts, mut first) = (String::new(), 1);
    for block in text.split("\n\n") {
        let lines = first..first + block.lines().count() as u64;
        let is_here = |found: &Value| {
            found["severity"] == "error"
                && found["range"]["start"]["line"].as_u64().is_some_and(|it| lines.contains(&it))
        };
        let verdict =
            if items(&report["diagnostics"]).any(is_here) { "refused" } else { "accepted" };
        let _ = writeln!(verdicts, "  {verdict} {}", block.split(" {").next().unwrap_or_default());
        first = lines.end + 1;
    }
    Ok(verdicts)
}

fn files(folder: &Path) -> io::Result<String> {
    let mut lines = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let (path, name) = entry.map(|it| (it.path(), it.file_name()))?;
        let content = std::fs::read(&path).unwrap_or_default();
        // The umask decides the rest.
        let mode = path.metadata()?.permissions().mode() & 0o700;
        lines.push(format!("  {} {mode:o} {}\n", name.display(), content.escape_ascii()));
    }
    lines.sort();
    Ok(lines.concat())
}

fn plan(printed: &str) -> String {
    let action = |line: &str| {
        let (address, rest) = line.trim_start().strip_prefix("# ")?.split_once(' ')?;
        let action = ACTIONS.into_iter().find(|it| rest.contains(&format!("be {it}")))?;
        Some(format!("  {address} is {action}\n"))
    };
    let mut lines: Vec<String> = printed.lines().filter_map(action).collect();
    lines.sort();
    lines.concat()
}

fn items(json: &Value) -> impl Iterator<Item = &Value> {
    json.as_array().into_iter().flatten()
}

fn kinds(value: &Value) -> Value {
    match value {
        Value::String(text) if !text.is_empty() => json!("TEXT"),
        Value::Number(_) => json!("NUMBER"),
        Value::Array(items) => items.iter().map(kinds).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, it)| (name.as_str(), kinds(it))).collect()
        }
        other => other.clone(),
    }
}

fn state(dir: &Path) -> Vec<String> {
    let text = std::fs::read(dir.join("terraform.tfstate")).unwrap_or_default();
    let mut state: Value = serde_json::from_slice(&text).unwrap_or_default();
    state.sort_all_objects();
    let mut lines = Vec::new();
    for resource in items(&state["resources"]) {
        let [mode, kind, name] =
            ["mode", "type", "name"].map(|it| resource[it].as_str().unwrap_or_default());
        for instance in items(&resource["instances"]) {
            let attributes = &instance["attributes"];
            let shown =
                if name.starts_with("any") { kinds(attributes) } else { attributes.clone() };
            let (key, version) = (&instance["index_key"], &instance["schema_version"]);
            lines.push(format!("  {mode} {kind}.{name} {key} v{version} {shown}\n"));
        }
    }
    let outputs = state["outputs"].as_object().into_iter().flatten();
    lines.extend(outputs.map(|(name, output)| format!("  output {name} {}\n", output["value"])));
    lines.sort();
    lines
}
