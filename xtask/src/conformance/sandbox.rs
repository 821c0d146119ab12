//! The real community.proxmox collection against the sandbox, beside what it gave against a real server.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::replay::compare;
use crate::{Check, Context};

pub(super) const CHECKS: &[Check] =
    &[Check::new("sandbox/collection-gives-the-recorded-results", recorded_results)];

/// What Ansible adds to a module's result, and the recorder left out.
const FRAMEWORK_KEYS: &str =
    "failed skipped invocation exception warnings deprecations ansible_facts ansible_parsed";

fn recorded_results(context: &Context) -> Result<()> {
    let read =
        |name| anyhow::Ok(fs::read_to_string(context.shared(format!("pve/recordings/{name}"))?)?);
    let steps: Vec<Value> = serde_json::from_str(&read("ansible-module-results.json")?)?;
    let lines = read("ansible-modules.jsonl")?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    let play =
        json!([{ "hosts": "localhost", "gather_facts": false, "tasks": tasks(&steps, &lines) }]);

    let mut lab = context.lab()?;
    lab.start_sandbox(&["--time-scale", "0"])?;
    lab.write("play.json", play.to_string())?;
    lab.ansible("ansible-playbook")?.arg("play.json").env("ANSIBLE_PIPELINING", "1").ok()?;
    let results: Vec<Value> = serde_json::from_str(&lab.read("results.json")?)?;
    ensure!(results.len() == steps.len(), "{} results for {} steps", results.len(), steps.len());

    let mut differences = Vec::new();
    for (step, result) in steps.iter().zip(results) {
        let failed = result["failed"] == true;
        let mut outcomes = [(step["failed"] == true, step["result"].clone()), (failed, result)]
            .map(|(failed, result)| json!({ "failed": failed, "result": result }));
        for outcome in &mut outcomes {
            outcome["result"]
                .as_object_mut()
                .context("a result is an object")?
                .retain(|key, _| FRAMEWORK_KEYS.split(' ').all(|own| own != key));
            compare::blank(outcome, "");
        }
        differences.extend(
            compare::difference("", &outcomes[0], &outcomes[1])
                .map(|text| format!("{}: {text}", step["step"])),
        );
    }
    ensure!(
        differences.is_empty(),
        "{} of {} results differ:\n{}",
        differences.len(),
        steps.len(),
        differences.join("\n")
    );
    Ok(())
}

fn call(method: &str, path: &str, body: &Value) -> Value {
    let mut uri = json!({
        "method": method,
        "url": format!("{{{{ lookup('env', 'PROXMOX_URL') }}}}{path}"),
        "headers": { "Authorization": "PVEAPIToken={{ lookup('env', 'PROXMOX_VE_API_TOKEN') }}" },
        "validate_certs": false,
    });
    if body.as_object().is_some_and(|body| !body.is_empty()) {
        (uri["body_format"], uri["body"]) = ("json".into(), body.clone());
    }
    json!({ "uri": uri })
}

/// The modules, with the recording's other calls and its pauses between them, in its order.
fn tasks(steps: &[Value], lines: &[Value]) -> Vec<Value> {
    let data = json!({ "storage": "data", "type": "dir", "path": "/srv/data", "content": "images,rootdir" });
    let mut tasks = vec![
        call("POST", "/sandbox/faults", &json!({ "fault": "frozen-status" })),
        call("DELETE", "/api2/json/nodes/pve1/qemu/9000", &Value::Null),
        call("POST", "/api2/json/storage", &data),
    ];
    let mut next = 0;
    for line in lines {
        let label = line["step"].as_str().and_then(|step| step.strip_prefix("ansible: "));
        if let Some(label) = label {
            // A step that made no request has no line, and comes before the next one that did.
            let until = steps
                .iter()
                .position(|step| step["step"] == label)
                .map_or(next, |at| next.max(at + 1));
            tasks.extend((next..until).map(|at| module(&steps[at], at)));
            next = until;
        } else if let (Some(method), Some(path)) = (line["method"].as_str(), line["path"].as_str())
        {
            tasks.push(call(method, &format!("/api2/json{path}"), &line["params"]));
            if let Some(task) = tasks.last_mut().filter(|_| path.ends_with("/token/provider")) {
                task["register"] = "provider".into();
            }
        } else if line["event"] == "sleep" {
            tasks.push(call("POST", "/sandbox/refresh-status", &Value::Null));
        }
    }
    let results: Vec<_> = (0..steps.len()).map(|at| format!("result{at}")).collect();
    tasks.push(json!({ "copy": { "dest": "results.json", "content": format!("{{{{ [{}] | to_json }}}}", results.join(", ")) } }));
    tasks
}

fn module(step: &Value, at: usize) -> Value {
    let mut args = step["args"].clone();
    if args["api_token_id"] == "provider" {
        args["api_token_secret"] = "{{ provider.json.data.value }}".into();
    }
    json!({
        "name": step["step"],
        step["module"].as_str().unwrap_or_default(): args,
        "check_mode": step["step"].as_str().is_some_and(|name| name.contains("check mode")),
        "ignore_errors": true,
        "register": format!("result{at}"),
    })
}
