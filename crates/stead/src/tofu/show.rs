//! `show`.

use std::process::ExitCode;

use stead_infra::State;

use super::{Command, Outcome, Session, render};

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "show",
    operands: &["[FILE]"],
    about: "Show the state",
    flags: &[],
    run: show,
}];

fn show(session: &Session<'_>) -> Outcome {
    let state = match session.args.operands.first() {
        Some(file) => {
            let path = session.path(file);
            std::fs::metadata(&path)
                .map_err(|it| stead_core::Diagnostic::io("read", &path, &it))?;
            State::read(&path)?
        }
        None => session.read_state()?,
    };
    let objects: Vec<String> = session.engine.inspect(&state).iter().map(render::stored).collect();
    session.ui.out(&match state.is_empty() {
        true if state.is_stored() => "The state is empty.\n".to_owned(),
        true => "No state.\n".to_owned(),
        false => objects.join("\n") + &render::outputs_section(&state),
    });
    Ok(ExitCode::SUCCESS)
}
