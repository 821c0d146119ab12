//! `debug`, `assert` and `fail`.

use stead_core::Diagnostic;
use stead_module::{Arg, Failure, Spec};
use stead_template::Value;

use super::{Builtin, Invocation};
use crate::task::{Attempt, Style};
use crate::vars::{at_value, items_of};

pub(super) fn debug() -> Builtin {
    let args = [Arg::raw("msg"), Arg::raw("var"), Arg::int("verbosity").default("0")];
    let spec = Spec::new("ansible.builtin.debug").args(&args).mutually_exclusive(&["msg", "var"]);
    Builtin::new(spec, run_debug)
}

fn run_debug(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let report = &mut attempt.outcome.report;
    if call.args.int("verbosity") > Some(call.job.services.setup.config.verbosity.into()) {
        report.set("msg", "Verbosity threshold not met.");
        attempt.outcome.skipped = true;
        return Ok(());
    }
    match call.args.get("var") {
        None => report.set("msg", call.given.get("msg").cloned().unwrap_or("Hello world!".into())),
        Some(Value::Str(expression)) => {
            match call.resolver.templar().expression_optional(expression) {
                Ok(Some(value)) => report.set(expression, value),
                Ok(None) => {
                    let text = "`var` comes to `omit`, and could not be omitted";
                    report.set(expression, "<<Omit>>");
                    report.warn(text);
                }
                Err(error) if error.is_undefined() => {
                    let cause = Diagnostic::from(error);
                    report.set(expression, format!("<< error 1 - {} >>", cause.summary()));
                    report.warnings.push(cause.into_warning());
                }
                Err(error) => return Err(Diagnostic::from(error).into()),
            }
        }
        Some(value) if is_written_out(call) => {
            let text = format!("`var` must be an expression, not {}", value.kind());
            return Err(Failure::new(text).hint("give the value as `msg`"));
        }
        // Older releases let `var: "{{ result }}"` pass.
        Some(value) => report.set("msg", value),
    }
    attempt.style = Style::Message;
    Ok(())
}

fn is_written_out(call: &Invocation<'_>) -> bool {
    let written = call.job.task.call.args.iter().rev().find_map(|layer| layer.get("var"));
    written.is_some_and(|var| var.as_str().is_none())
}

pub(super) fn assert() -> Builtin {
    let spec = Spec::new("ansible.builtin.assert").args(&[
        Arg::raw("that").required(),
        Arg::raw("fail_msg").aliases(&["msg"]).default("Assertion failed"),
        Arg::raw("success_msg").default("All assertions passed"),
        Arg::bool("quiet"),
    ]);
    Builtin { unresolved: Some("that"), ..Builtin::new(spec, run_assert) }
}

fn run_assert(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let written = call.args.get("that").unwrap_or(&Value::None);
    // `that: "{{ checks }}"` may stand for a list of conditions.
    let listed = written.as_str().and_then(|_| call.resolver.resolve(written).ok());
    let listed = listed.filter(|value| value.as_list().is_some());
    if !call.args.flag("quiet") {
        attempt.style = Style::Verbose;
    }
    for condition in items_of(listed.as_ref().unwrap_or(written)) {
        if !call.resolver.condition(condition)? {
            let message = call.args.get("fail_msg").unwrap_or(&Value::None);
            return Err(Failure::from(at_value(Diagnostic::error(message.to_string()), condition))
                .with("assertion", crate::vars::as_data(condition))
                .with("evaluated_to", false)
                .with("msg", message));
        }
    }
    attempt.outcome.report.set("msg", call.args.get("success_msg"));
    Ok(())
}

pub(super) fn fail() -> Builtin {
    let message = Arg::raw("msg").default("Failed as requested from task");
    Builtin::new(Spec::new("ansible.builtin.fail").args(&[message]), |call, _| {
        let message = call.args.get("msg").unwrap_or(&Value::None);
        Err(Failure::new(message.to_string()).with("msg", message))
    })
}
