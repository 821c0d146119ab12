//! `state …`, `taint`, `untaint` and `force-unlock`.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use stead_backends::Cipher;
use stead_core::{Diagnostic, Result};
use stead_infra::{InstanceAddr, Location, State, Store, Target};

use super::flags::{BACKUP, Flag, LOCK, STATE, VARIABLES};
use super::{Command, Outcome, Session, render};

const DRY_RUN: &[Flag] = &[("dry-run", "Only say what would happen")];
const STATE_OUT: &[Flag] = &[("state-out=PATH", "Move it into this other state file")];
const ALLOW_MISSING: &[Flag] = &[("allow-missing", "Succeed even if there is no such instance")];

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "state list",
        operands: &["[ADDRESS...]"],
        about: "List the resources in the state",
        flags: &[&[("id=ID", "Only those with this id")], STATE, VARIABLES],
        run: list,
    },
    Command {
        name: "state show",
        operands: &["ADDRESS"],
        about: "Show one resource in the state",
        flags: &[&[("show-sensitive", "Show sensitive values")], STATE, VARIABLES],
        run: show,
    },
    Command {
        name: "state mv",
        operands: &["FROM", "TO"],
        about: "Give a resource or module another address",
        flags: &[DRY_RUN, STATE, STATE_OUT, BACKUP, LOCK, VARIABLES],
        run: rename,
    },
    Command {
        name: "state rm",
        operands: &["ADDRESS..."],
        about: "Forget resources without destroying them",
        flags: &[DRY_RUN, STATE, BACKUP, LOCK, VARIABLES],
        run: remove,
    },
    Command {
        name: "state pull",
        operands: &[],
        about: "Print the state file, secrets and all",
        flags: &[STATE, VARIABLES],
        run: pull,
    },
    Command {
        name: "state push",
        operands: &["FILE"],
        about: "Replace the state with a file, or with stdin for `-`",
        flags: &[&[("force", "Even if it does not continue this state")], STATE, LOCK, VARIABLES],
        run: push,
    },
    Command {
        name: "taint",
        operands: &["ADDRESS"],
        about: "Have the next apply replace an instance",
        flags: &[ALLOW_MISSING, STATE, BACKUP, LOCK, VARIABLES],
        run: |session| taint(session, true),
    },
    Command {
        name: "untaint",
        operands: &["ADDRESS"],
        about: "Keep an instance that is marked for replacement",
        flags: &[ALLOW_MISSING, STATE, BACKUP, LOCK, VARIABLES],
        run: |session| taint(session, false),
    },
    Command {
        name: "force-unlock",
        operands: &["LOCK_ID"],
        about: "Remove the lock of a run that has died",
        flags: &[&[("force", "Do not ask")], VARIABLES],
        run: force_unlock,
    },
];

fn existing_state(session: &Session<'_>) -> Result<State> {
    let state = session.read_state()?;
    if state.is_stored() {
        return Ok(state);
    }
    Err(Diagnostic::error(format!("there is no state in {}", session.location()?.place()))
        .hint("`stead apply` makes one"))
}

fn targets(session: &Session<'_>) -> Result<Vec<Target>> {
    session.args.operands.iter().map(|text| text.parse()).collect()
}

fn list(session: &Session<'_>) -> Outcome {
    let (state, targets) = (existing_state(session)?, targets(session)?);
    targets.iter().try_for_each(|target| state.find(target).map(drop))?;
    let mut lines = Vec::new();
    for (addr, record) in state.objects() {
        let has_id =
            |id: &str| record.attributes().is_ok_and(|it| it.get("id") == Some(&id.into()));
        if (targets.is_empty() || targets.iter().any(|target| target.contains(&addr.instance)))
            && session.args.value("id").is_none_or(has_id)
        {
            lines.push(format!("{}\n", addr.instance));
        }
    }
    lines.dedup();
    session.ui.data(&lines.concat());
    Ok(ExitCode::SUCCESS)
}

fn show(session: &Session<'_>) -> Outcome {
    let (state, addr) =
        (existing_state(session)?, session.args.operands[0].parse::<InstanceAddr>()?);
    let found = state.find(&Target::Resource(addr.clone()))?;
    let stored = session.engine.inspect(&state).into_iter().find(|it| it.addr.instance == addr);
    let stored = stored.ok_or_else(|| {
        Diagnostic::error(format!("{addr} has several instances"))
            .hint(format!("name one, such as '{}'", found[0]))
    })?;
    stored.decoded.as_ref().map_err(Clone::clone)?;
    session.ui.out(&render::stored(&stored, session.args.is_on("show-sensitive")));
    Ok(ExitCode::SUCCESS)
}

fn stamp_backup(store: &mut Store) {
    let extension = format!("{}.backup", jiff::Timestamp::now().as_millisecond());
    store.set_backup(store.location().as_file().map(|file| file.with_added_extension(extension)));
}

/// Makes a change under the lock, and prints what `change` says of it once it is saved.
pub(super) fn edit(
    session: &Session<'_>,
    operation: &str,
    change: impl FnOnce(&mut State) -> Result<String>,
) -> Outcome {
    let mut store = session.open_state(operation)?;
    if session.args.value("backup").is_none() && operation.starts_with("state") {
        stamp_backup(&mut store);
    }
    let mut state = store.state().clone();
    let report = change(&mut state)?;
    if !session.args.is_on("dry-run") && state.is_stored() {
        store.save(state)?;
    }
    session.ui.out(&report);
    Ok(ExitCode::SUCCESS)
}

fn rename(session: &Session<'_>) -> Outcome {
    let targets = targets(session)?;
    let verb = if session.args.is_on("dry-run") { "Would move" } else { "Moved" };
    edit(session, "state-mv", |state| {
        let moves = match session.args.value("state-out") {
            Some(file) => move_out(session, state, &targets, file)?,
            None => state.rename(&targets[0], &targets[1])?,
        };
        Ok(moves
            .iter()
            .map(|[from, to]| format!("{verb} {from} to {to}\n"))
            .collect::<Vec<_>>()
            .concat())
    })
}

/// The other state is saved first: a failure in between leaves the objects in both, not in none.
fn move_out(
    session: &Session<'_>,
    state: &mut State,
    targets: &[Target],
    file: &str,
) -> Result<Vec<[InstanceAddr; 2]>> {
    let (path, own) = (session.path(file), session.location()?);
    if own.as_file().is_some_and(|own| own.canonicalize().ok() == path.canonicalize().ok()) {
        return state.rename(&targets[0], &targets[1]);
    }
    let location = Location::file(&path, session.encryption()?.state.clone());
    let mut store = session.open_state_at(location, "state-mv")?;
    stamp_backup(&mut store);
    let mut other = store.state().clone();
    let moves = state.transfer(&targets[0], &mut other, &targets[1])?;
    if !session.args.is_on("dry-run") {
        store.save(other)?;
    }
    Ok(moves)
}

fn remove(session: &Session<'_>) -> Outcome {
    let targets = targets(session)?;
    let verb = if session.args.is_on("dry-run") { "Would remove" } else { "Removed" };
    edit(session, "state-rm", |state| {
        let mut report = String::new();
        for target in &targets {
            for addr in state.remove(target)? {
                let _ = writeln!(report, "{verb} {addr}");
            }
        }
        Ok(report)
    })
}

fn taint(session: &Session<'_>, tainted: bool) -> Outcome {
    let addr: InstanceAddr = session.args.operands[0].parse()?;
    edit(session, "taint", |state| match (state.set_tainted(&addr, tainted), tainted) {
        (Err(_), _) if session.args.is_on("allow-missing") => Ok(format!("There is no {addr}.\n")),
        (Err(error), _) => Err(error),
        (Ok(_), true) => Ok(format!("{addr} is now tainted: the next apply replaces it.\n")),
        (Ok(true), false) => Ok(format!("{addr} is no longer tainted.\n")),
        (Ok(false), false) => Err(Diagnostic::error(format!("{addr} is not tainted"))),
    })
}

fn pull(session: &Session<'_>) -> Outcome {
    let state = session.read_state()?;
    if state.is_stored() {
        session.ui.data(&state.to_json()?);
    }
    Ok(ExitCode::SUCCESS)
}

fn push(session: &Session<'_>) -> Outcome {
    let file = &session.args.operands[0];
    let path = if file == "-" { Path::new("/dev/stdin").to_owned() } else { session.path(file) };
    let state = session.read_copy(&path)?;
    if !state.is_stored() {
        return Err(Diagnostic::error(format!(
            "cannot use the state {}: it is empty",
            path.display()
        ))
        .into());
    }
    let mut store = session.open_state_at(session.location()?.even_if_gone(), "state-push")?;
    store.push(state, session.args.is_on("force"))?;
    Ok(ExitCode::SUCCESS)
}

fn force_unlock(session: &Session<'_>) -> Outcome {
    let mut location = session.storage()?.location(&session.engine.workspace, Cipher::default())?;
    let question =
        format!("Remove the lock on {}? Its run may still be at work.", location.place());
    if location.as_file().is_none() && !session.confirm(&question, "force")? {
        return Err(Diagnostic::error("the lock was left in place").into());
    }
    location.force_unlock(&session.args.operands[0])?;
    session.ui.out("The state has been successfully unlocked!\n");
    Ok(ExitCode::SUCCESS)
}
