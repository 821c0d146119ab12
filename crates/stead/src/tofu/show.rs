//! `show` and `graph`.

use std::fmt::Write;
use std::process::ExitCode;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_infra::{Plan, State};

use super::flags::VARIABLES;
use super::{Command, Outcome, Session, json, render};

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "show",
        operands: &["[FILE]"],
        about: "Show the state, or a saved plan",
        flags: &[&[("json", "Print JSON, sensitive values too")], VARIABLES],
        run: show,
    },
    Command {
        name: "graph",
        operands: &[],
        about: "Print what depends on what, for Graphviz",
        flags: &[VARIABLES],
        run: graph,
    },
];

fn show(session: &Session<'_>) -> Outcome {
    let (engine, as_json) = (&session.engine, session.args.is_on("json"));
    let state = match session.args.operands.first().map(|file| session.path(file)) {
        Some(path) => match Plan::read(engine, &path)? {
            Some(plan) if as_json => return print_json(session, &json::plan(engine, &plan)?),
            Some(plan) => {
                session.ui.out(&render::plan(&plan));
                return Ok(ExitCode::SUCCESS);
            }
            None => State::read(&path)?,
        },
        None => session.read_state()?,
    };
    if as_json {
        return print_json(session, &json::state(engine, &state)?);
    }
    let objects: Vec<String> = engine.inspect(&state).iter().map(render::stored).collect();
    session.ui.out(&match state.is_empty() {
        true if state.is_stored() => "The state is empty.\n".to_owned(),
        true => "No state.\n".to_owned(),
        false => objects.join("\n") + &render::outputs_section(&state),
    });
    Ok(ExitCode::SUCCESS)
}

fn print_json(session: &Session<'_>, value: &Value) -> Outcome {
    session.ui.data(&(value.to_plain_json().map_err(Diagnostic::from)? + "\n"));
    Ok(ExitCode::SUCCESS)
}

fn graph(session: &Session<'_>) -> Outcome {
    let mut text = "digraph {\n  rankdir = \"RL\";\n  node [shape = box];\n".to_owned();
    for (block, dependencies) in session.engine.dependencies(&*session.config()?)? {
        let _ = writeln!(text, "  \"{block}\";");
        for dependency in dependencies {
            let _ = writeln!(text, "  \"{block}\" -> \"{dependency}\";");
        }
    }
    session.ui.data(&(text + "}\n"));
    Ok(ExitCode::SUCCESS)
}
