//! `workspace …`: several states for one root module.

use std::process::ExitCode;

use stead_core::{Diagnostic, Result};
use stead_infra::DEFAULT_WORKSPACE;

use super::flags::{LOCK, VARIABLES};
use super::{Command, Outcome, Session};

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "workspace list",
        operands: &[],
        about: "List the workspaces",
        flags: &[VARIABLES],
        run: list,
    },
    Command {
        name: "workspace show",
        operands: &[],
        about: "Print the name of the current workspace",
        flags: &[VARIABLES],
        run: |session| Ok(say(session, &session.engine.workspace)),
    },
    Command {
        name: "workspace new",
        operands: &["NAME"],
        about: "Make a workspace and select it",
        flags: &[&[("state=PATH", "Start it with a copy of this state")], LOCK, VARIABLES],
        run: new,
    },
    Command {
        name: "workspace select",
        operands: &["NAME"],
        about: "Select a workspace",
        flags: &[&[("or-create", "Make it if it does not exist")], VARIABLES],
        run: select,
    },
    Command {
        name: "workspace delete",
        operands: &["NAME"],
        about: "Delete a workspace that holds no resources",
        flags: &[
            &[("force", "Even if it does; they are forgotten, not destroyed")],
            LOCK,
            VARIABLES,
        ],
        run: delete,
    },
];

fn say(session: &Session<'_>, line: &str) -> ExitCode {
    session.ui.out(&format!("{line}\n"));
    ExitCode::SUCCESS
}

fn names(session: &Session<'_>) -> Result<Vec<String>> {
    session.storage()?.workspaces()
}

fn existing<'a>(session: &'a Session<'_>) -> Result<&'a str> {
    let (name, names) = (&session.args.operands[0], names(session)?);
    if names.contains(name) {
        return Ok(name);
    }
    let error = Diagnostic::error(format!("there is no workspace `{name}`"));
    Err(error.suggest(name, names.iter().map(String::as_str)))
}

fn list(session: &Session<'_>) -> Outcome {
    let mark = |name: &str| if name == session.engine.workspace { '*' } else { ' ' };
    let lines: Vec<_> =
        names(session)?.iter().map(|name| format!("{} {name}\n", mark(name))).collect();
    Ok(say(session, &lines.concat()))
}

fn new(session: &Session<'_>) -> Outcome {
    let name = &session.args.operands[0];
    if names(session)?.contains(name) {
        return Err(Diagnostic::error(format!("the workspace `{name}` exists already")).into());
    }
    let copy = session
        .args
        .value("state")
        .map(|file| session.read_copy(&session.path(file)))
        .transpose()?;
    let mut store = session.open_state_at(session.location_of(name)?.even_if_gone(), "init")?;
    match copy {
        Some(state) => store.push(state, false)?,
        None => store.create()?,
    }
    session.workspaces.select(name)?;
    Ok(say(session, &format!("Created and switched to workspace \"{name}\"!")))
}

fn select(session: &Session<'_>) -> Outcome {
    let name = match existing(session) {
        Err(_) if session.args.is_on("or-create") => return new(session),
        name => name?,
    };
    session.workspaces.select(name)?;
    Ok(say(session, &format!("Switched to workspace \"{name}\".")))
}

fn delete(session: &Session<'_>) -> Outcome {
    let name = existing(session)?;
    if name == DEFAULT_WORKSPACE || name == session.engine.workspace {
        return Err(
            Diagnostic::error("the default and the current workspace cannot be deleted").into()
        );
    }
    let store = session.open_state_at(session.location_of(name)?, "state-delete")?;
    if store.state().managed().next().is_some() && !session.args.is_on("force") {
        return Err(Diagnostic::error(format!("the workspace `{name}` still holds resources"))
            .hint("destroy them first, or pass -force to lose track of them")
            .into());
    }
    store.delete()?;
    Ok(say(session, &format!("Deleted workspace \"{name}\"!")))
}
