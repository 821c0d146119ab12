//! `console`: evaluates expressions against the files and the state.

use std::process::ExitCode;

use stead_core::{Result, Source};
use stead_hcl::{Expr, Scope, parse_expression};

use super::flags::{STATE, VARIABLES};
use super::{Command, Outcome, Session};

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "console",
    operands: &[],
    about: "Evaluate expressions, one to a line",
    flags: &[VARIABLES, STATE],
    run: console,
}];

fn console(session: &Session<'_>) -> Outcome {
    let config = session.config()?;
    let (inputs, state) = (session.known_inputs(&config)?, session.read_state()?);
    session.engine.with_scope(&config, &inputs, &state, |scope| converse(session, scope))?
}

/// From a pipe, only the last result is printed and the first error ends it, as in OpenTofu.
fn converse(session: &Session<'_>, scope: &dyn Scope) -> Outcome {
    let (ui, mut last) = (session.ui, String::new());
    while let Some(expr) = read_expression(session) {
        match expr.and_then(|expr| answer(&expr, scope)) {
            Ok(text) if ui.is_interactive() => ui.data(&text),
            Ok(text) => last = text,
            Err(error) if ui.is_interactive() => ui.report([&error]),
            Err(error) => return Err(error.into()),
        }
    }
    ui.data(&last);
    Ok(ExitCode::SUCCESS)
}

/// Reads on for as long as the text ends in the middle of an expression.
fn read_expression(session: &Session<'_>) -> Option<Result<Expr>> {
    let (mut text, mut unfinished) = (String::new(), None);
    loop {
        let prompt = if text.is_empty() { "> " } else { ". " };
        let Some(line) = session.ui.ask(if session.ui.is_interactive() { prompt } else { "" })
        else {
            return unfinished.map(Err);
        };
        match (text.is_empty(), line.trim()) {
            (true, "exit") => return None,
            (true, "") => continue,
            _ => text.extend([&line, "\n"]),
        }
        let count = |brackets: [char; 3]| text.matches(brackets).count();
        match parse_expression(&Source::new("input", text.as_str())) {
            Err(error) if count(['(', '[', '{']) > count([')', ']', '}']) => {
                unfinished = Some(error);
            }
            parsed => return Some(parsed),
        }
    }
}

fn answer(expr: &Expr, scope: &dyn Scope) -> Result<String> {
    Ok(match expr.as_call() {
        Some(("type", [argument])) => argument.evaluate(scope)?.ty().render(),
        _ => expr.evaluate(scope)?.render(),
    } + "\n")
}
