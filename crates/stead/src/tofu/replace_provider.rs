//! `state replace-provider`.

use std::fmt::Write;

use stead_infra::ProviderSource;

use super::approval::confirm;
use super::flags::{BACKUP, LOCK, STATE, VARIABLES};
use super::run::APPROVE;
use super::{Command, Outcome, Session, state};

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "state replace-provider",
    operands: &["FROM", "TO"],
    about: "Give the resources of one provider to another",
    flags: &[APPROVE, STATE, BACKUP, LOCK, VARIABLES],
    run: replace,
}];

fn replace(session: &Session<'_>) -> Outcome {
    let operands = &session.args.operands;
    let (from, to): (ProviderSource, ProviderSource) = (operands[0].parse()?, operands[1].parse()?);
    state::edit(session, "state-replace-provider", |state| {
        let resources = state.replace_provider(&from, &to);
        if resources.is_empty() {
            return Ok(format!("No resource in the state belongs to {from}.\n"));
        }
        let mut text = format!("These resources will belong to {to} in place of {from}:\n");
        for resource in &resources {
            let _ = writeln!(text, "  {resource}");
        }
        session.ui.out(&text);
        if !session.args.is_on("auto-approve") {
            confirm(session, "make this change")?;
        }
        Ok(format!("\nReplaced the provider of {} resources.\n", resources.len()))
    })
}
