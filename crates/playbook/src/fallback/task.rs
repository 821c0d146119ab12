//! One task as a play for ansible-core, and its result as an outcome.

use std::path::PathBuf;
use std::time::Instant;

use stead_core::{Change, Consent, Diagnostic, Effect};
use stead_host::Host;
use stead_module::{Failure, FailureKind, Mode, Outcome};
use stead_template::{Dict, Value, dict, json};

use super::Foreign;
use super::session::Session;
use crate::Setup;
use crate::vars::items_of;

/// With `state: absent`, a module with one of these in its name may delete data.
const MAY_DESTROY: [&str; 3] = ["proxmox", "k8s", "helm"];

/// The fields that the outcome holds in its own way, or that are of no use here.
const NOT_KEPT: [&str; 6] =
    ["changed", "failed", "skipped", "unreachable", "exception", "deprecations"];

/// Everything is resolved.
#[derive(Clone)]
pub(crate) struct ForeignTask {
    pub(crate) module: Foreign,
    pub(crate) args: Dict,
    /// The `module_defaults` of groups, whose members only Ansible knows.
    pub(crate) group_defaults: Dict,
    /// `ansible_python_interpreter` and its like.
    pub(crate) vars: Dict,
    pub(crate) search: Vec<PathBuf>,
    pub(crate) diff: bool,
    pub(crate) no_log: bool,
}

impl ForeignTask {
    pub(crate) fn run(
        &self,
        host: &dyn Host,
        mode: Mode<'_>,
        deadline: Option<Instant>,
        setup: &Setup,
    ) -> Result<Outcome, Failure> {
        if !mode.check {
            self.ask_consent(mode)?;
        }
        let task = dict! {
            &self.module.name => self.args.clone(),
            "collections" => self.module.collections.clone(),
            "module_defaults" => self.group_defaults.clone(),
            "check_mode" => mode.check, "diff" => self.diff, "no_log" => self.no_log,
            "register" => "stead_result", "ignore_errors" => true, "ignore_unreachable" => true,
        };
        let tasks = [task, dict! { "stead" => Value::None }];
        let session = Session { setup, host: Some(host), search: &self.search, deadline };
        let answer = session.run(dict! { "vars" => self.vars.clone(), "tasks" => tasks })?;
        let part = |name| answer.get(name).and_then(Value::as_dict).cloned().unwrap_or_default();
        Ok(outcome(part("result"), &part("shown"), &self.module.name))
    }

    fn ask_consent(&self, mode: Mode<'_>) -> Result<(), Failure> {
        let name = &self.module.name;
        let is_removal = self.args.get("state").and_then(Value::as_str) == Some("absent");
        if !is_removal || !MAY_DESTROY.iter().any(|word| name.contains(word)) {
            return Ok(());
        }
        let lost = vec!["the module is not built in, so what it deletes cannot be shown".into()];
        let change = Change::new(format!("what `{name}` is to remove"), Effect::Destroy { lost });
        match mode.gate.ask(&[&change]) {
            Consent::Given => Ok(()),
            Consent::Refused { reason } => {
                Err(Failure { kind: FailureKind::Refused, ..Failure::new(reason) })
            }
        }
    }
}

/// `shown` is `fields` with the module's secrets masked.
fn outcome(mut fields: Dict, shown: &Dict, module: &str) -> Outcome {
    let holds = |name| shown.get(name).is_some_and(Value::is_truthy);
    let mut outcome =
        Outcome { changed: holds("changed"), skipped: holds("skipped"), ..Outcome::default() };
    if holds("failed") || holds("unreachable") {
        let message = shown.get("msg").map_or(format!("{module} failed"), ToString::to_string);
        outcome.failure = Some(Diagnostic::error(message).without_quote().into());
    }
    let listed = |name| shown.get(name).map(items_of).unwrap_or_default();
    for warning in listed("warnings") {
        outcome.report.warn(warning.to_string());
    }
    if outcome.changed {
        outcome.changes = listed("diff").iter().map(|diff| change(diff, module)).collect();
    }
    for name in NOT_KEPT {
        fields.remove(name);
    }
    if let Some(facts) = fields.get_mut("ansible_facts").and_then(Value::as_dict_mut) {
        facts.remove("discovered_interpreter_python");
        if facts.is_empty() {
            fields.remove("ansible_facts");
        }
    }
    let masked = shown.iter().filter(|(name, masked)| {
        name.as_str() != Some("ansible_facts")
            && fields.get_value(name).is_some_and(|v| v != *masked)
    });
    outcome.report.shown = masked.collect();
    outcome.report.fields = fields;
    outcome
}

fn change(diff: &Value, module: &str) -> Change {
    let text = |name| match diff.get(name) {
        Some(Value::Str(text)) => text.to_string(),
        None | Some(Value::None) => String::new(),
        Some(other) => json::dump(other, Some(4)) + "\n",
    };
    let subject = diff.get("before_header").map_or(module.to_owned(), ToString::to_string);
    Change::new(subject, Effect::Update)
        .with_diff(text("before"), text("after") + &text("prepared"))
}
