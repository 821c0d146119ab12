//! `async_status`.

use stead_module::{Arg, Failure, Spec};
use stead_template::{Value, dict};

use super::{Builtin, Invocation};
use crate::task::Attempt;

pub(super) fn async_status() -> Builtin {
    let args = [
        Arg::str("jid").required(),
        Arg::str("mode").default("status").choices(&["status", "cleanup"]),
    ];
    Builtin::new(Spec::new("ansible.builtin.async_status").args(&args), run)
}

fn run(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let (id, jobs) = (call.args.text("jid"), &call.job.services.background);
    let unknown = || {
        Failure::new("could not find job")
            .hint("only the jobs that this run has started are known")
            .with("ansible_job_id", id)
            .with("started", true)
            .with("finished", true)
    };
    if call.args.text("mode") == "cleanup" {
        let erased = jobs.forget(id).ok_or_else(unknown)?;
        attempt.outcome.report.fields = dict! { "ansible_job_id" => id, "erased" => erased, "started" => false, "finished" => false };
    } else {
        attempt.take(jobs.status(id).ok_or_else(unknown)?);
    }
    let (fields, no_lines) = (&mut attempt.outcome.report.fields, Value::from(Vec::<Value>::new()));
    for (name, empty) in dict! {
        "stdout" => "", "stderr" => "", "stdout_lines" => &no_lines, "stderr_lines" => &no_lines,
    } {
        fields.entries_mut().entry(name).or_insert(empty);
    }
    Ok(())
}
