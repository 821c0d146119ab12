//! `-json` for the commands that plan or apply: one message to a line, as OpenTofu defines them.

use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Map, Value, json};
use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_infra::{
    Action, Change, Goal, InstanceAddr, Key, LANGUAGE_VERSION, Operation, Plan, Provisioning,
    Reason, State,
};

use super::render;
use crate::ui::Ui;

#[derive(Clone)]
pub(crate) struct Stream(Ui);

/// How far an operation has come.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    Started,
    Running(Duration),
    Finished(Duration),
    Failed(Duration),
}

impl Stream {
    /// One whose first message somebody else sends.
    pub(crate) fn resume(ui: Ui) -> Self {
        Self(ui)
    }

    /// Reports `found` and gives exit code 1.
    pub(crate) fn fail(&self, found: &Diagnostics) -> ExitCode {
        found.iter().for_each(|it| self.diagnostic(it));
        ExitCode::FAILURE
    }

    pub(crate) fn start(ui: Ui) -> Self {
        let (stream, version) = (Self(ui), LANGUAGE_VERSION.to_string());
        let message = format!("stead {}", env!("CARGO_PKG_VERSION"));
        stream.send("version", &message, json!({"tofu": version, "ui": "1.2"}));
        stream
    }

    pub(crate) fn send(&self, kind: &str, message: &str, fields: Value) {
        self.send_at("info", kind, message, fields);
    }

    fn send_at(&self, level: &str, kind: &str, message: &str, fields: Value) {
        let mut line = json!({
            "@level": level,
            "@message": message,
            "@module": "tofu.ui",
            "@timestamp": format!("{:.6}", jiff::Timestamp::now()),
            "type": kind,
        });
        if let (Value::Object(line), Value::Object(fields)) = (&mut line, fields) {
            line.extend(fields);
        }
        self.0.mask_json(&mut line);
        self.0.data(&format!("{line}\n"));
    }

    pub(crate) fn diagnostic(&self, found: &Diagnostic) {
        let (level, word) = if found.is_error() { ("error", "Error") } else { ("warn", "Warning") };
        let message = format!("{word}: {}", found.summary());
        self.send_at(level, "diagnostic", &message, json!({"diagnostic": diagnostic(found)}));
    }

    /// `text` is what the line for people says after the address.
    pub(super) fn operation(
        &self,
        addr: &InstanceAddr,
        (operation, moment): (Operation, Moment),
        id: Option<&str>,
        text: &str,
    ) {
        let action = match operation {
            Operation::Read => Some("read"),
            Operation::Create => Some("create"),
            Operation::Update => Some("update"),
            Operation::Destroy => Some("delete"),
            _ => None,
        };
        let kind = match (operation, moment) {
            (Operation::Import, _) => return,
            (Operation::Refresh, Moment::Started) => "refresh_start",
            (Operation::Refresh, Moment::Finished(_)) => "refresh_complete",
            (_, Moment::Started) if action.is_none() => "ephemeral_action_started",
            (_, Moment::Finished(_)) if action.is_none() => "ephemeral_action_complete",
            _ if action.is_none() => return,
            (_, Moment::Started) => "apply_start",
            (_, Moment::Running(_)) => "apply_progress",
            (_, Moment::Finished(_)) => "apply_complete",
            (_, Moment::Failed(_)) => "apply_errored",
        };
        let elapsed = match moment {
            Moment::Started => None,
            Moment::Running(time) | Moment::Finished(time) | Moment::Failed(time) => Some(time),
        };
        let hook = present(json!({
            "resource": resource(addr),
            "action": action,
            "id_key": id.map(|_| "id"),
            "id_value": id,
            "elapsed_seconds": action.and(elapsed).map(|time| time.as_secs()),
        }));
        self.send(kind, &format!("{addr}: {text}"), json!({"hook": hook}));
    }

    pub(super) fn provisioning(&self, addr: &InstanceAddr, name: &str, step: &Provisioning) {
        let (kind, text, output) = match step {
            Provisioning::Started => ("start", format!("Provisioning with '{name}'..."), None),
            Provisioning::Line(line) => ("progress", format!("({name}): {line}"), Some(line)),
            Provisioning::Finished => ("complete", format!("({name}) Provisioning complete"), None),
            Provisioning::Failed => ("errored", format!("({name}) Provisioning errored"), None),
        };
        let hook = json!({"resource": resource(addr), "provisioner": name, "output": output});
        let fields = json!({"hook": present(hook)});
        self.send(&format!("provision_{kind}"), &format!("{addr}: {text}"), fields);
    }

    pub(super) fn plan(&self, plan: &Plan) {
        for drift in &plan.drift {
            let message = format!("{}: Drift detected ({})", drift.addr.instance, action(drift));
            self.send("resource_drift", &message, json!({"change": change(drift)}));
        }
        self.changes(plan);
        self.summary(plan, "plan", &render::planned(plan));
        let output = |(name, it): (&stead_hcl::Name, &stead_infra::OutputChange)| {
            let action = super::json::output_action(it).replace('-', "");
            let sensitive = it.before.is_sensitive() || it.after.is_sensitive();
            (name.to_string(), json!({"sensitive": sensitive, "action": action}))
        };
        if !plan.outputs.is_empty() {
            self.send_outputs(plan.outputs.iter().map(output).collect());
        }
    }

    pub(super) fn changes(&self, plan: &Plan) {
        for planned in plan.changes.iter().filter(|change| change.does_anything()) {
            let message = format!("{}: Plan to {}", planned.addr.instance, action(planned));
            self.send("planned_change", &message, json!({"change": change(planned)}));
            for note in &planned.notes {
                self.send("log", &format!("{}: {}", planned.addr, note.text), Value::Null);
            }
        }
    }

    pub(super) fn applied(&self, plan: &Plan) {
        let operation = if plan.options.goal == Goal::Destroy { "destroy" } else { "apply" };
        self.summary(plan, operation, &render::applied(plan));
    }

    fn summary(&self, plan: &Plan, operation: &str, line: &str) {
        let tally = plan.tally();
        let changes = json!({
            "add": tally.add,
            "change": tally.change,
            "import": tally.import,
            "remove": tally.destroy,
            "forget": tally.forget,
            "operation": operation,
        });
        let message = anstream::adapter::strip_str(line).to_string();
        self.send("change_summary", message.trim(), json!({"changes": changes}));
    }

    /// Sensitive values are left out.
    pub(super) fn outputs(&self, state: &State) -> Result<()> {
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
        let mut all = Map::new();
        for (name, output) in state.outputs() {
            let value = (!output.sensitive).then(|| output.value.to_plain_json()).transpose()?;
            let (ty, value) = (parse(&output.value.ty().to_json()), value.as_deref().map(parse));
            let fields = json!({"sensitive": output.sensitive, "type": ty, "value": value});
            all.insert(name.to_string(), present(fields));
        }
        self.send_outputs(all);
        Ok(())
    }

    fn send_outputs(&self, outputs: Map<String, Value>) {
        let message = format!("Outputs: {}", outputs.len());
        self.send("outputs", &message, json!({"outputs": Value::Object(outputs)}));
    }
}

/// Without the fields that are null.
fn present(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub(super) fn resource(addr: &InstanceAddr) -> Value {
    let (resource, key) = (&addr.resource, &addr.key);
    json!({
        "addr": addr.to_string(),
        "module": resource.module.to_string(),
        "resource": format!("{}{}.{}{key}", resource.mode.prefix(), resource.type_name, resource.name),
        "implied_provider": resource.type_name.split('_').next(),
        "resource_type": resource.type_name,
        "resource_name": resource.name,
        "resource_key": match key {
            Key::None => Value::Null,
            Key::Index(index) => json!(index),
            Key::Name(name) => json!(name),
        },
    })
}

fn action(change: &Change) -> &'static str {
    match change.action {
        Action::Keep if change.import_id.is_some() => "import",
        Action::Keep => "move",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

fn change(change: &Change) -> Value {
    let reason = match change.reason {
        Some(Reason::Tainted) => json!("tainted"),
        Some(Reason::Requested) => json!("requested"),
        Some(Reason::Triggered) => json!("replace_triggered_by"),
        Some(Reason::CannotUpdate) => json!("cannot_update"),
        other => json!(other),
    };
    let is_in_destroy = change.action == Action::Delete && change.reason.is_none();
    present(json!({
        "resource": resource(&change.addr.instance),
        "previous_resource": change.moved_from.as_ref().filter(|_| !is_in_destroy).map(resource),
        "action": action(change),
        "reason": reason,
        "importing": change.import_id.as_ref().map(|id| json!({"id": id})),
    }))
}

pub(super) fn diagnostic(found: &Diagnostic) -> Value {
    let hints = found.hints().iter().map(String::as_str);
    let range = |span: &Span| {
        let position = |byte: usize| {
            let at = span.source().span(byte..byte);
            json!({"line": at.line(), "column": at.column(), "byte": byte})
        };
        json!({
            "filename": span.source().path().to_string_lossy(),
            "start": position(span.range().start),
            "end": position(span.range().end),
        })
    };
    present(json!({
        "severity": if found.is_error() { "error" } else { "warning" },
        "summary": found.summary(),
        "detail": found.detail_text().into_iter().chain(hints).collect::<Vec<_>>().join("\n"),
        "range": found.span().map(range),
    }))
}
