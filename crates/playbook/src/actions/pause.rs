//! `pause`.

use std::time::{Duration, Instant};

use stead_module::{Arg, Failure, Spec};
use stead_template::dict;

use super::{Builtin, Invocation};
use crate::task::Attempt;

pub(super) fn pause() -> Builtin {
    let spec = Spec::new("ansible.builtin.pause")
        .args(&[
            Arg::float("minutes"),
            Arg::float("seconds"),
            Arg::str("prompt"),
            Arg::bool("echo").default("true"),
        ])
        .mutually_exclusive(&["minutes", "seconds"]);
    Builtin { once: true, ..Builtin::new(spec, run) }
}

fn run(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let (args, services) = (call.args, call.job.services);
    let now = || jiff::ZonedDateTime::now().strftime("%F %T%.6f").to_string();
    let (start, started) = (now(), Instant::now());
    let report = &mut attempt.outcome.report;
    let mut answer = None;
    if let Some(seconds) =
        args.float("seconds").or(args.float("minutes").map(|minutes| minutes * 60.0))
    {
        let seconds = if services.setup.options.preview { 0.0 } else { seconds.trunc().max(1.0) };
        let prompt = args.str("prompt").map(|prompt| format!(": {prompt}")).unwrap_or_default();
        call.job.progress(&attempt.privacy, &format!("Pausing for {seconds} seconds{prompt}"));
        call.cancel.sleep(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))?;
    } else {
        let question = args.str("prompt").unwrap_or("Press enter to continue, Ctrl+C to interrupt");
        answer = services.operator.answer(&format!("{question}:"), !args.flag("echo"));
        services.setup.cancel.check()?;
        answer
            .iter()
            .filter(|_| !args.flag("echo"))
            .for_each(|text| services.setup.vault.secrets().add(text));
        if answer.is_none() {
            report.warn("not waiting for an answer, as there is no terminal");
        }
    }
    let seconds = started.elapsed().as_secs();
    report.fields = dict! {
        "rc" => 0, "start" => start, "stop" => now(), "delta" => seconds, "echo" => args.flag("echo"),
        "stdout" => format!("Paused for {seconds} seconds"), "stderr" => "",
        "user_input" => answer.unwrap_or_default(),
    };
    report.shown.extend((!args.flag("echo")).then_some(("user_input", "********")));
    Ok(())
}
