//! `plan`, `apply`, `destroy`, `refresh` and `import`.

use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::{Change, Goal, Options, Plan, State, Store};

use super::flags::{BACKUP, Flag, INPUT, LOCK, STATE, VARIABLES};
use super::render::{self, BOLD};
use super::{Command, Outcome, Session};

const WALK: &[Flag] = &[
    ("target=ADDRESS", "Only this resource or module, and what it depends on"),
    ("exclude=ADDRESS", "All but this resource or module, and what depends on it"),
    ("parallelism=N", "Run at most N operations at once (10)"),
    ("concise", "Print no progress lines"),
    ("compact-warnings", "Accepted: warnings are always short"),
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
];

const APPROVE: &[Flag] = &[("auto-approve", "Do not ask before making the changes")];

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "plan",
        operands: &[],
        about: "Show what `apply` would change",
        flags: &[PLAN, GOAL, REFRESH, VARIABLES, INPUT, WALK, STATE, LOCK],
        run: plan,
    },
    Command {
        name: "apply",
        operands: &["[PLAN]"],
        about: "Create, update and replace resources",
        flags: &[APPROVE, GOAL, REFRESH, VARIABLES, INPUT, WALK, STATE, BACKUP, LOCK],
        run: |session| match session.args.operands.first() {
            Some(file) => apply_saved(session, file),
            None => plan_and_apply(session, options(session, None)?).map(|_| ExitCode::SUCCESS),
        },
    },
    Command {
        name: "destroy",
        operands: &[],
        about: "Destroy all resources in the state",
        flags: &[APPROVE, REFRESH, VARIABLES, INPUT, WALK, STATE, BACKUP, LOCK],
        run: |session| {
            plan_and_apply(session, options(session, Some(Goal::Destroy))?)
                .map(|_| ExitCode::SUCCESS)
        },
    },
    Command {
        name: "refresh",
        operands: &[],
        about: "Bring the state up to date with what exists",
        flags: &[VARIABLES, INPUT, WALK, STATE, BACKUP, LOCK],
        run: refresh,
    },
    Command {
        name: "import",
        operands: &["ADDRESS", "ID"],
        about: "Add an existing object to the state",
        flags: &[VARIABLES, INPUT, STATE, BACKUP, LOCK],
        run: import,
    },
];

fn options(session: &Session<'_>, goal: Option<Goal>) -> Result<Options> {
    let args = &session.args;
    let conflict = |a, b| Err(Diagnostic::error(format!("-{a} cannot be combined with -{b}")));
    let goal = match (args.is_on("destroy"), args.is_on("refresh-only")) {
        (true, true) => return conflict("destroy", "refresh-only"),
        (true, false) => Goal::Destroy,
        (false, true) => Goal::RefreshOnly,
        (false, false) => goal.unwrap_or_default(),
    };
    let options = Options {
        goal,
        skip_refresh: args.flag("refresh") == Some(false),
        targets: args.parsed("target")?,
        excludes: args.parsed("exclude")?,
        replace: args.parsed("replace")?,
    };
    match goal {
        _ if !options.targets.is_empty() && !options.excludes.is_empty() => {
            conflict("target", "exclude")
        }
        Goal::RefreshOnly if options.skip_refresh => conflict("refresh-only", "refresh=false"),
        Goal::RefreshOnly if !options.replace.is_empty() => conflict("replace", "refresh-only"),
        Goal::Destroy if !options.replace.is_empty() => conflict("replace", "destroy"),
        _ => Ok(options),
    }
}

/// The state stays locked for as long as the store lives.
fn make_plan(
    session: &Session<'_>,
    options: Options,
    operation: &str,
) -> Result<(Plan, Store), Diagnostics> {
    let config = session.config()?;
    if config.is_empty() && options.goal == Goal::Converge {
        let dir = session.engine.dir.display();
        return Err(Diagnostic::error(format!("there are no .tf files in {dir}"))
            .hint("run this in the folder that has them, or name it with -chdir=DIR")
            .into());
    }
    let inputs = session.inputs(&config)?;
    let store = session.open_state(operation)?;
    let plan = session.engine.plan(config, inputs, store.state(), options)?;
    Ok((plan, store))
}

fn plan(session: &Session<'_>) -> Outcome {
    let (plan, store) = make_plan(session, options(session, None)?, "OperationTypePlan")?;
    drop(store);
    session.ui.out(&render::plan(&plan));
    if let Some(file) = session.args.value("out") {
        plan.write(&session.path(file))?;
        session.ui.out(&format!(
            "\nSaved the plan to {file}. `stead apply` with that file carries it out.\n"
        ));
    }
    let signals = session.args.is_on("detailed-exitcode") && plan.has_changes();
    Ok(ExitCode::from(if signals { 2 } else { 0 }))
}

pub(super) fn plan_and_apply(
    session: &Session<'_>,
    options: Options,
) -> Result<State, Diagnostics> {
    let (plan, mut store) = make_plan(session, options, "OperationTypeApply")?;
    session.ui.out(&render::plan(&plan));
    if plan.has_changes() && !session.args.is_on("auto-approve") {
        approve(session, &plan)?;
    }
    apply(session, &plan, &mut store)?;
    Ok(store.state().clone())
}

fn apply_saved(session: &Session<'_>, file: &str) -> Outcome {
    let planning = ["target", "exclude", "replace", "destroy", "refresh-only"];
    if let Some(name) = planning.into_iter().find(|name| session.args.value(name).is_some()) {
        return Err(Diagnostic::error(format!("-{name} cannot change a saved plan")).into());
    }
    let plan = Plan::read(&session.engine, &session.path(file))?;
    let mut plan = plan.ok_or_else(|| Diagnostic::error(format!("{file} is not a saved plan")))?;
    session.complete_inputs(&mut plan)?;
    apply(session, &plan, &mut session.open_state("OperationTypeApply")?)?;
    Ok(ExitCode::SUCCESS)
}

fn apply(session: &Session<'_>, plan: &Plan, store: &mut Store) -> Result<(), Diagnostics> {
    if plan.changes.iter().any(Change::does_anything) {
        session.ui.out("\n");
    }
    session.engine.apply(plan, store)?;
    session.ui.out(&(render::applied(plan) + &render::outputs_section(store.state())));
    Ok(())
}

fn approve(session: &Session<'_>, plan: &Plan) -> Result<()> {
    let what = match plan.options.goal {
        Goal::Converge => "perform these actions",
        Goal::Destroy => "destroy all of this, with no way back",
        Goal::RefreshOnly => "record these changes in the state",
    };
    let workspace = match session.engine.workspace.as_str() {
        stead_infra::DEFAULT_WORKSPACE => String::new(),
        name => format!(" in the workspace \"{name}\""),
    };
    let question = format!(
        "\n{BOLD}Do you want to {what}{workspace}?{BOLD:#}\n  Only `yes` is accepted.\n\n  Enter a value: "
    );
    let answer = session.may_ask().then(|| session.ui.ask(&question)).flatten();
    if !session.ui.is_interactive() || answer.is_none() {
        session.ui.err("\n");
    }
    match answer.as_deref().map(str::trim) {
        Some("yes") => Ok(()),
        Some(_) => Err(Diagnostic::error("the plan was not approved, so nothing was changed")),
        None => Err(Diagnostic::error("there was no answer, so nothing was changed")
            .hint("to go ahead without being asked, pass -auto-approve")),
    }
}

fn refresh(session: &Session<'_>) -> Outcome {
    let options = options(session, Some(Goal::RefreshOnly))?;
    let (plan, mut store) = make_plan(session, options, "OperationTypeRefresh")?;
    session.engine.apply(&plan, &mut store)?;
    session.ui.out(&render::outputs_section(store.state()));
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
