//! `plan`, `apply`, `destroy`, `refresh` and `import`.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::{Change, Config, Goal, Inputs, Options, Plan, State, Store};

use super::approval::approve;
use super::flags::{BACKUP, Flag, INPUT, LOCK, STATE, STREAM, VARIABLES};
use super::plan_options::options;
use super::render::{self};
use super::{Command, Outcome, Session};

const PARALLELISM: Flag = ("parallelism=N", "Run at most N operations at once (10)");

const WALK: &[Flag] = &[
    ("target=ADDRESS", "Only this resource or module, and what it depends on"),
    ("exclude=ADDRESS", "All but this resource or module, and what depends on it"),
    ("target-file=PATH", "A -target on each line of this file"),
    ("exclude-file=PATH", "An -exclude on each line of this file"),
    PARALLELISM,
    ("concise", "Print no progress lines"),
    ("show-sensitive", "Show sensitive values"),
];

const REFRESH: &[Flag] = &[("refresh=false", "Trust the state; read no object first")];

const GOAL: &[Flag] = &[
    ("destroy", "Destroy everything in the state"),
    ("refresh-only", "Only bring the state up to date"),
    ("replace=ADDRESS", "Replace this instance even if it has not changed"),
];

const PLAN: &[Flag] = &[
    ("detailed-exitcode", "Exit with 2 if there are changes"),
    ("out=FILE", "Save the plan, for `stead apply FILE`"),
    ("generate-config-out=FILE", "Write the blocks that `import` blocks lack to this new file"),
];

pub(super) const APPROVE: &[Flag] = &[("auto-approve", "Do not ask before making the changes")];

const UNDO: &[Flag] = &[(
    "backup-before-destroy=STORAGE",
    "Back each guest up there before it or a disk is destroyed",
)];

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "plan",
        operands: &[],
        about: "Show what `apply` would change",
        flags: &[PLAN, GOAL, REFRESH, VARIABLES, INPUT, WALK, STREAM, STATE, LOCK],
        run: plan,
    },
    Command {
        name: "apply",
        operands: &["[PLAN]"],
        about: "Create, update and replace resources",
        flags: &[APPROVE, UNDO, GOAL, REFRESH, VARIABLES, INPUT, WALK, STREAM, STATE, BACKUP, LOCK],
        run: |session| match session.args.operands.first() {
            Some(file) => apply_saved(session, file),
            None => plan_and_apply(session, options(session, None)?).map(|()| ExitCode::SUCCESS),
        },
    },
    Command {
        name: "destroy",
        operands: &[],
        about: "Destroy all resources in the state",
        flags: &[APPROVE, UNDO, REFRESH, VARIABLES, INPUT, WALK, STREAM, STATE, BACKUP, LOCK],
        run: |session| {
            plan_and_apply(session, options(session, Some(Goal::Destroy))?)
                .map(|()| ExitCode::SUCCESS)
        },
    },
    Command {
        name: "refresh",
        operands: &[],
        about: "Bring the state up to date with what exists",
        flags: &[VARIABLES, INPUT, WALK, STREAM, STATE, BACKUP, LOCK],
        run: refresh,
    },
    Command {
        name: "import",
        operands: &["ADDRESS", "ID"],
        about: "Add an existing object to the state",
        flags: &[VARIABLES, INPUT, &[PARALLELISM], STATE, BACKUP, LOCK],
        run: import,
    },
];

/// Never replaces a file. Gives whether there was anything to write.
pub(super) fn generate(
    session: &Session<'_>,
    config: &mut Config,
    inputs: &Inputs,
    state: &State,
    file: &str,
    ignored: &dyn Fn(&str) -> Vec<String>,
) -> Result<bool, Diagnostics> {
    let path = session.path(file);
    if path.exists() {
        let error = Diagnostic::error(format!("{file} exists already"));
        return Err(error.hint("-generate-config-out needs the name of a new file").into());
    }
    // Under a name of the root module's, a saved plan finds the blocks wherever the file goes.
    let name = path.file_stem().map(|stem| format!("{}.tf", stem.display())).unwrap_or_default();
    let text = session.engine.generate(config, inputs, state, &name, ignored)?;
    if !text.is_empty() {
        std::fs::File::create_new(&path)
            .and_then(|mut new| new.write_all(text.as_bytes()))
            .map_err(|error| Diagnostic::io("write", &path, &error))?;
    }
    Ok(!text.is_empty())
}

/// Under `-json`, stdout holds nothing but messages.
fn say(session: &Session<'_>, text: &str) {
    if !session.args.streams {
        session.ui.out(text);
    }
}

pub(super) fn show_plan(session: &Session<'_>, plan: &Plan) {
    match &session.progress.stream {
        Some(stream) => stream.plan(plan),
        None => session.ui.out(&render::plan(plan, session.args.is_on("show-sensitive"))),
    }
}

fn show_outputs(session: &Session<'_>, state: &State) -> Result<()> {
    say(session, &render::outputs_section(state, session.args.is_on("show-sensitive")));
    session.progress.stream.iter().try_for_each(|stream| stream.outputs(state))
}

/// The state stays locked for as long as the store lives.
pub(super) fn make_plan(
    session: &Session<'_>,
    options: Options,
    operation: &str,
) -> Result<(Plan, Store), Diagnostics> {
    let mut config = session.config()?;
    if config.is_empty() && options.goal == Goal::Converge {
        let dir = session.engine.dir.display();
        return Err(Diagnostic::error(format!("there are no .tf files in {dir}"))
            .hint("run this in the folder that has them, or name it with -chdir=DIR")
            .into());
    }
    let inputs = session.inputs(&config)?;
    let store = session.open_state(operation)?;
    if let Some((file, config)) =
        session.args.value("generate-config-out").zip(Arc::get_mut(&mut config))
        && generate(session, config, &inputs, store.state(), file, &|_| Vec::new())?
    {
        say(session, &format!("\nWrote the blocks of the imported resources to {file}.\n"));
    }
    let plan = session.engine.plan(config, inputs, store.state(), options)?;
    Ok((plan, store))
}

/// A slip of the tab key must not put a plan in the place of a file or a state.
fn check_plan_file(session: &Session<'_>, file: &str) -> Result<()> {
    let kinds = [".tf", ".tofu", ".tfvars", ".tfstate"];
    let is_input = kinds.iter().any(|kind| file.trim_end_matches(".json").ends_with(kind));
    let is_plan =
        |bytes: Vec<u8>| bytes.starts_with(b"{\"stead_plan\"") || bytes.starts_with(b"PK");
    if is_input && std::fs::read(session.path(file)).is_ok_and(|it| !is_plan(it)) {
        return Err(Diagnostic::error(format!("-out would replace {file}, which is not a plan"))
            .hint("give the plan a name of its own, such as next.tfplan"));
    }
    Ok(())
}

pub(super) fn plan(session: &Session<'_>) -> Outcome {
    session.args.values("out").try_for_each(|file| check_plan_file(session, file))?;
    let (plan, store) = make_plan(session, options(session, None)?, "OperationTypePlan")?;
    drop(store);
    show_plan(session, &plan);
    if let Some(file) = session.args.value("out") {
        plan.write(&session.path(file), &session.encryption()?.plan)?;
        say(
            session,
            &format!("\nSaved the plan to {file}. `stead apply` with that file carries it out.\n"),
        );
    }
    let signals = session.args.is_on("detailed-exitcode") && plan.has_changes();
    Ok(ExitCode::from(if signals { 2 } else { 0 }))
}

pub(super) fn plan_and_apply(session: &Session<'_>, options: Options) -> Result<(), Diagnostics> {
    if session.args.streams && !session.args.is_on("auto-approve") {
        return Err(Diagnostic::error("-json needs -auto-approve or a saved plan").into());
    }
    let (plan, mut store) = make_plan(session, options, "OperationTypeApply")?;
    show_plan(session, &plan);
    if plan.has_changes() && !session.args.is_on("auto-approve") {
        approve(session, &plan)?;
    }
    apply(session, &plan, &mut store)
}

fn apply_saved(session: &Session<'_>, file: &str) -> Outcome {
    let planning =
        ["target", "target-file", "exclude", "exclude-file", "replace", "destroy", "refresh-only"];
    if let Some(name) = planning.into_iter().find(|name| session.args.value(name).is_some()) {
        return Err(Diagnostic::error(format!("-{name} cannot change a saved plan")).into());
    }
    let mut plan = session.saved_plan(file)?;
    session.complete_inputs(&mut plan)?;
    session.progress.stream.iter().for_each(|stream| stream.changes(&plan));
    apply(session, &plan, &mut session.open_state("OperationTypeApply")?)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn apply(
    session: &Session<'_>,
    plan: &Plan,
    store: &mut Store,
) -> Result<(), Diagnostics> {
    if plan.changes.iter().any(Change::does_anything) {
        say(session, "\n");
    }
    super::undo::keep(session, plan)?;
    session.progress.expect(plan);
    session.engine.apply(plan, store)?;
    say(session, &render::applied(plan));
    session.progress.stream.iter().for_each(|stream| stream.applied(plan));
    if session.args.streams && plan.options.goal == Goal::Destroy {
        return Ok(());
    }
    Ok(show_outputs(session, store.state())?)
}

pub(super) fn refresh(session: &Session<'_>) -> Outcome {
    let options = options(session, Some(Goal::RefreshOnly))?;
    let (plan, mut store) = make_plan(session, options, "OperationTypeRefresh")?;
    session.engine.apply(&plan, &mut store)?;
    show_outputs(session, store.state())?;
    Ok(ExitCode::SUCCESS)
}

fn import(session: &Session<'_>) -> Outcome {
    let (addr, id) = (session.args.operands[0].parse()?, &session.args.operands[1]);
    let config = session.config()?;
    let inputs = session.inputs(&config)?;
    session.engine.import(&config, &inputs, &mut session.open_state("import")?, &addr, id)?;
    session.ui.out(&format!("\nImport successful! {addr} is now in the state.\n"));
    Ok(ExitCode::SUCCESS)
}
