//! Runs the template cases through the real Ansible, all in one playbook. `cargo test` compares
//! stead with the same recording; the cases' format is described there, in `recorded.rs`.

use std::fs;

use anyhow::{Context as _, Result};
use serde_json::{Map, Value, json};

use crate::{Check, Context, Lab};

pub(super) const CHECKS: &[Check] =
    &[Check::new("templates/ansible-gives-the-recorded-results", record)];

const CASES: &str = "crates/template/tests/cases";
/// What `json_query` and `ipaddr` need.
const LIBRARIES: &[&str] = &["jmespath==1.1.0", "netaddr==1.3.0"];

fn record(context: &Context) -> Result<()> {
    let mut files: Vec<_> =
        fs::read_dir(context.repo(CASES).join("templates"))?.collect::<Result<_, _>>()?;
    files.sort_by_key(fs::DirEntry::path);
    let text =
        files.iter().map(|file| fs::read_to_string(file.path())).collect::<Result<String, _>>()?;
    let cases: Vec<&str> = text.lines().collect();

    let lab = context.lab()?;
    lab.copy(format!("{CASES}/includes"), ".")?;
    lab.write("vars.yml", fs::read(context.repo(CASES).join("vars.yml"))?)?;
    // The comment keeps Ansible from reading it as JSON, whose strings it treats differently.
    lab.write("site.yml", format!("# YAML\n{}", playbook(&lab, &cases)?))?;
    (lab.ansible("ansible-playbook")?.arg("site.yml"))
        .env("PYTHONPATH", context.rigs().python_libraries(LIBRARIES)?)
        .env("ANSIBLE_PIPELINING", "1")
        // stead keeps the older rule that a condition need not be a boolean.
        .env("ANSIBLE_ALLOW_BROKEN_CONDITIONALS", "1")
        .ok()?;

    let results: Vec<Value> = serde_json::from_str(&lab.read("results.json")?)?;
    let mut lines = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let result = results.get(index).context("a case has no result")?;
        let outcome = if case.starts_with("file: ") {
            lab.read(format!("{index}.out")).ok().map(|text| json!({ "value": text }))
        } else if case.starts_with("when: ") {
            let task = &result["msg"]["value"];
            (task["failed"] != true).then(|| json!({ "value": task["skipped"] != true }))
        } else if result["failed"] == true {
            None
        } else if case.starts_with("yaml: ") {
            Some(result["msg"]["value"].clone())
        } else {
            Some(result["msg"].clone())
        };
        lines.push(format!("{}: {}", json!(case), outcome.unwrap_or(json!("error"))));
    }
    context.recorded(format!("{CASES}/recorded.json"), &format!("{{\n{}\n}}\n", lines.join(",\n")))
}

/// Each case but a file ends up in the variable `case_N`, and one loop reads them all.
fn playbook(lab: &Lab<'_>, cases: &[&str]) -> Result<Value> {
    let (mut vars, mut tasks, mut files) = (Map::new(), Vec::new(), Vec::new());
    for (index, case) in cases.iter().enumerate() {
        let (name, text) = (format!("case_{index}"), case.replace('␤', "\n").replace('␍', "\r"));
        match text.split_once(": ") {
            Some(("file", template)) => {
                lab.write(format!("{index}.j2"), template)?;
                files.push(index);
            }
            Some(("yaml", document)) => {
                let file = lab.write(
                    format!("{index}.yml"),
                    format!("value:\n  {}", document.replace('\n', "\n  ")),
                )?;
                tasks.push(json!({ "include_vars": { "file": file, "name": name } }));
            }
            Some(("when", condition)) => {
                tasks.push(json!({ "debug": {}, "when": condition, "register": name }));
            }
            _ => drop(vars.insert(name, text.into())),
        }
    }
    tasks.extend([
        json!({ "template": { "src": "{{ item }}.j2", "dest": "{{ playbook_dir }}/{{ item }}.out" }, "loop": files }),
        json!({
            "debug": { "msg": { "value": "{{ lookup('vars', 'case_' ~ item) }}" } },
            "loop": (0..cases.len()).collect::<Vec<_>>(),
            "register": "all_cases",
        }),
        json!({ "copy": { "content": "{{ all_cases.results | to_json }}", "dest": lab.path("results.json") } }),
    ]);
    Ok(json!([{
        "hosts": "localhost",
        "gather_facts": false,
        "ignore_errors": true,
        "vars": vars,
        "vars_files": ["vars.yml"],
        "tasks": tasks,
    }]))
}
