//! `show` and `graph`.

use std::fmt::Write;
use std::process::ExitCode;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_infra::{Plan, State};

use super::flags::{Flag, VARIABLES};
use super::{Command, Outcome, Session, json, render};

const SHOW: &[Flag] = &[
    ("json", "Print JSON, sensitive values too"),
    ("state", "Show the state, as with no FILE"),
    ("plan=FILE", "Show this saved plan"),
    ("config", "Show the files; only with -json"),
    ("show-sensitive", "Show sensitive values"),
];

const GRAPH: &[Flag] = &[("plan=FILE", "Use the files in this saved plan")];

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "show",
        operands: &["[FILE]"],
        about: "Show the state, or a saved plan",
        flags: &[SHOW, VARIABLES],
        run: show,
    },
    Command {
        name: "graph",
        operands: &[],
        about: "Print what depends on what, for Graphviz",
        flags: &[GRAPH, VARIABLES],
        run: graph,
    },
];

fn show(session: &Session<'_>) -> Outcome {
    let args = &session.args;
    let operand = args.operands.first().map(|file| session.path(file));
    match (operand, args.value("plan"), args.is_on("config"), args.is_on("state")) {
        (None, None, false, _) => show_state(session, &session.read_state()?),
        (Some(path), None, false, false) => match session.read_plan(&path)? {
            Some(plan) => show_plan(session, &plan),
            None => show_state(session, &session.read_copy(&path)?),
        },
        (None, Some(file), false, false) => show_plan(session, &session.saved_plan(file)?),
        (None, None, true, false) if args.is_on("json") => {
            print_json(session, &session.engine.describe(&*session.config()?)?)
        }
        (None, None, true, false) => Err(Diagnostic::error("-config needs -json").into()),
        _ => Err(Diagnostic::error("give only one of FILE, -state, -plan and -config").into()),
    }
}

fn show_plan(session: &Session<'_>, plan: &Plan) -> Outcome {
    if session.args.is_on("json") {
        return print_json(session, &json::plan(&session.engine, plan)?);
    }
    session.ui.out(&render::plan(plan, session.args.is_on("show-sensitive")));
    Ok(ExitCode::SUCCESS)
}

fn show_state(session: &Session<'_>, state: &State) -> Outcome {
    if session.args.is_on("json") {
        return print_json(session, &json::state(&session.engine, state)?);
    }
    let reveals = session.args.is_on("show-sensitive");
    let objects = session.engine.inspect(state);
    let objects: Vec<String> = objects.iter().map(|it| render::stored(it, reveals)).collect();
    session.ui.out(&match state.is_empty() {
        true if state.is_stored() => "The state is empty.\n".to_owned(),
        true => "No state.\n".to_owned(),
        false => objects.join("\n") + &render::outputs_section(state, reveals),
    });
    Ok(ExitCode::SUCCESS)
}

fn print_json(session: &Session<'_>, value: &Value) -> Outcome {
    session.ui.data(&(value.to_plain_json().map_err(Diagnostic::from)? + "\n"));
    Ok(ExitCode::SUCCESS)
}

fn graph(session: &Session<'_>) -> Outcome {
    let config = match session.args.value("plan") {
        Some(file) => session.saved_plan(file)?.config,
        None => session.config()?,
    };
    let mut text = "digraph {\n  rankdir = \"RL\";\n  node [shape = box];\n".to_owned();
    for (block, dependencies) in session.engine.dependencies(&config)? {
        let _ = writeln!(text, "  \"{block}\";");
        for dependency in dependencies {
            let _ = writeln!(text, "  \"{block}\" -> \"{dependency}\";");
        }
    }
    session.ui.data(&(text + "}\n"));
    Ok(ExitCode::SUCCESS)
}
