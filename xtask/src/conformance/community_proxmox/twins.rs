//! The life cycles in `crates/pve-ansible/tests/cases`, whose README explains them.

use anyhow::{Context as _, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use stead_core::Source;

use crate::{Cmd, Context, Lab, ensure_same};

/// Ansible's own bookkeeping, and messages, which are in our own words.
const NO_RESULTS: &str = "_ansible_new_secrets _ansible_warnings ansible_facts deprecations diff exception invocation message msg warnings";

/// What differs between any two clusters.
const VOLATILE: &str = "cpu created_at ctime digest config_digest diskread diskwrite disk fingerprint location mem memhost meta netin \
    netout next-run not_after not_before pid pve_fp smbios1 snaptime ssl_fingerprint upid uptime vmgenid";

pub(super) fn compare(context: &Context, case: &str) -> Result<()> {
    let file = context.repo(format!("crates/pve-ansible/tests/cases/{case}.yml"));
    let steps = stead_template::yaml::load(&Source::new(case, std::fs::read_to_string(file)?))
        .map_err(|error| anyhow::anyhow!("{error}"))?
        .to_json();
    let (sandbox, steps) =
        steps.as_array().and_then(|steps| steps.split_first()).context("a case is a list")?;
    let steps: Vec<&Value> = steps.iter().filter(|step| step["alone"].is_null()).collect();
    let run = |tool: fn(&Lab<'_>) -> Result<Cmd>| -> Result<String> {
        let mut lab = context.lab()?;
        let (nodes, pve) = (
            sandbox["sandbox"]["nodes"].to_string(),
            sandbox["sandbox"]["pve"].as_u64().unwrap_or(9).to_string(),
        );
        // The collection waits a second for each task that has not ended yet, and for some not at all.
        lab.start_sandbox(&["--nodes", &nodes, "--pve", &pve, "--time-scale", "0"])?;
        lab.write("site.yml", playbook(&steps).to_string())?;
        lab.write(
            "steps.json",
            steps.iter().copied().map(for_the_collection).collect::<Value>().to_string(),
        )?;
        tool(&lab)?.ok()?;
        let results: Vec<Value> = serde_json::from_str(&lab.read("results.json")?)?;
        steps.iter().zip(results).map(|(step, result)| shown(step, result)).collect()
    };
    let theirs =
        run(|lab| Ok(lab.ansible("python")?.args(["-c", include_str!("run_modules.py")])))?;
    ensure_same(
        &theirs,
        &run(|lab| {
            Ok(lab.stead().args(["playbook", "site.yml", "--allow-destroy", "--no-fallback"]))
        })?,
    )
}

fn first(step: &Value) -> (&str, &Value) {
    step.as_object()
        .and_then(|step| step.iter().next())
        .map_or(("", step), |(key, value)| (key, value))
}

/// For a step that is no task: its requests, between two waits for all tasks to end.
fn commands(step: &Value) -> Option<Vec<String>> {
    let curl = |path: &str, more: &str| {
        format!(
            r#"curl -fsSk -H "Authorization: PVEAPIToken=$PROXMOX_VE_API_TOKEN" "$PROXMOX_URL{path}" {more}"#
        )
    };
    let requests: Vec<String> = match first(step) {
        ("survey", paths) => paths
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .map(|path| curl(&format!("/api2/json{path}"), ""))
            .collect(),
        ("request", line) => {
            let words: Vec<&str> = line.as_str()?.split(' ').collect();
            vec![curl(
                &format!("/api2/json{}", words[1]),
                &format!("-X {} -d '{}'", words[0], words.get(2).unwrap_or(&"")),
            )]
        }
        _ => return None,
    };
    let settle = [curl("/sandbox/settle", "-X POST")];
    Some([&settle[..], &requests, &settle].concat())
}

fn for_the_collection(step: &Value) -> Value {
    commands(step)
        .map_or_else(|| json!({ "module": first(step).0, "args": first(step).1 }), Value::from)
}

fn playbook(steps: &[&Value]) -> Value {
    let names: Vec<String> = (0..steps.len()).map(|number| format!("result{number}")).collect();
    let task = |(name, step): (&String, &&Value)| match (commands(step), first(step)) {
        (Some(commands), _) => json!({
        "set_fact": { name: "{{ query('pipe', *commands)[1:-1] | map('from_json') | map(attribute='data') }}" },
        "vars": { "commands": commands },
        }),
        (None, (module, given)) => {
            json!({ format!("community.proxmox.{module}"): given, "register": name, "ignore_errors": true })
        }
    };
    let keep = json!({ "copy": { "dest": "results.json", "content": format!("{{{{ [{}] | to_json }}}}", names.join(", ")) } });
    json!([{ "hosts": "localhost", "gather_facts": false, "tasks": names.iter().zip(steps).map(task).chain([keep]).collect::<Value>() }])
}

fn shown(step: &Value, mut result: Value) -> Result<String> {
    let (key, given) = first(step);
    let fails = result["failed"] == true;
    ensure!(fails == step["fails"].is_string(), "{key} {given}: {result:#}");
    if fails || key == "request" {
        return Ok(String::new());
    }
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|name, _| !NO_RESULTS.split(' ').any(|it| it == name));
    }
    // A listed departure: an id is a number, where upstream sometimes gives text.
    if let Some(id) = result["vmid"].as_str().and_then(|id| id.parse::<u32>().ok()) {
        result["vmid"] = id.into();
    }
    let ignored = step["ignore"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let text = format!(
        "{key} {given}\n{:#}\n",
        steady(result, &ignored.chain(VOLATILE.split(' ')).collect::<Vec<_>>())
    );
    let random = Regex::new(
        r"(?i)BC:24:11(:[0-9A-F]{2}){3}|fe80::[0-9a-f:]+|\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d",
    )?;
    Ok(random.replace_all(&text, "(random)").into_owned())
}

/// Keys are put in order, and a field that is not compared must still be there.
fn steady(value: Value, ignored: &[&str]) -> Value {
    match value {
        Value::Object(mut members) => {
            members.sort_keys();
            let member = |(name, value): (String, Value)| {
                let value = if ignored.contains(&name.as_str()) {
                    "(ignored)".into()
                } else {
                    steady(value, ignored)
                };
                (name, value)
            };
            members.into_iter().map(member).collect()
        }
        Value::Array(items) => items.into_iter().map(|item| steady(item, ignored)).collect(),
        other => other,
    }
}
