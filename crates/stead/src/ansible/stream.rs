//! A run's events as messages of the stream that `--json` gives.

use serde_json::{Value, json};
use stead_core::{Change, Effect};
use stead_playbook::{Event, Part, TaskResult};

use crate::tofu::Stream;

pub(crate) fn change(change: &Change) -> Value {
    let (effect, lost) = match &change.effect {
        Effect::Create => ("create", None),
        Effect::Update => ("update", None),
        Effect::Disrupt => ("disrupt", None),
        Effect::Destroy { lost } => ("destroy", Some(lost)),
        Effect::Opaque => ("opaque", None),
    };
    let diff = change.diff.as_ref().map(|it| json!({"before": it.before, "after": it.after}));
    json!({"subject": change.subject, "effect": effect, "lost": lost, "diff": diff})
}

pub(super) fn send(event: &Event, stream: &Stream) {
    match event {
        Event::PlayStarted { name, .. } => stream.send("play_start", name, json!({"play": name})),
        Event::TaskStarted { name, is_handler, .. } => {
            stream.send("task_start", name, json!({"task": name, "handler": is_handler}));
        }
        Event::Result(result) => send_result("task_result", result, stream),
        Event::Retrying { result, .. } => send_result("task_retry", result, stream),
        Event::Progress { host, text } => stream.send("task_progress", text, json!({"host": host})),
        Event::Diagnostic(found) => stream.diagnostic(found),
        Event::Recap(recap) => {
            let hosts = recap.iter().map(|(host, it)| {
                let counts = json!({
                    "ok": it.ok, "changed": it.changed, "unreachable": it.unreachable, "failed": it.failed,
                    "skipped": it.skipped, "rescued": it.rescued, "ignored": it.ignored,
                });
                (host.clone(), counts)
            });
            stream.send("recap", "Play recap", json!({"hosts": Value::Object(hosts.collect())}));
        }
        _ => {}
    }
}

fn send_result(kind: &str, result: &TaskResult, stream: &Stream) {
    let status = format!("{:?}", result.status).to_lowercase();
    let fields = stead_template::json::dump(&result.fields.clone().into(), None);
    let fields = json!({
        "host": result.host,
        "delegate": result.delegate,
        "item": if let Part::Item(label) = &result.part { Some(label) } else { None },
        "status": status,
        "ignored": result.ignored,
        "changes": result.changes.iter().map(change).collect::<Vec<_>>(),
        "result": serde_json::from_str::<Value>(&fields).unwrap_or_default(),
    });
    stream.send(kind, &format!("{}: {status}", result.host), fields);
}
