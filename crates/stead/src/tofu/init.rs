//! `init` and `get`: the only commands of a usual run that contact a registry.

use std::process::ExitCode;
use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::{Config, Engine, State};
use stead_plugins::{InstallOptions, ModuleInstaller, Need, Report};
use stead_provider::Constraints;

use super::flags::{Flag, INPUT, LOCK, VARIABLES};
use super::render::GREEN;
use super::{Command, Outcome, Session, backend, wiring};
use crate::ui::Ui;

const INIT: &[Flag] = &[
    ("upgrade", "Take the newest providers and modules that the files allow"),
    ("get=false", "Do not install modules"),
    ("lockfile=MODE", "With `readonly`, never change the lock file"),
    ("plugin-dir=PATH", "Take providers only from this folder; may be repeated"),
];

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "init",
        operands: &[],
        about: "Set up the backend, and install modules and providers that are not built in",
        flags: &[INIT, backend::INIT_FLAGS, INPUT, LOCK, VARIABLES],
        run: init,
    },
    Command {
        name: "get",
        operands: &[],
        about: "Install the modules",
        flags: &[&[("update", "Fetch those that are installed again")], VARIABLES],
        run: |session| {
            install_modules(session, session.args.is_on("update")).map(|_| ExitCode::SUCCESS)
        },
    },
];

impl Report for Ui {
    fn step(&self, text: &str) {
        self.out(&format!("- {text}\n"));
    }

    fn warn(&self, warning: Diagnostic) {
        self.report([&warning]);
    }
}

fn init(session: &Session<'_>) -> Outcome {
    let options = install_options(session)?;
    backend::init(session)?;
    let mut state = State::default();
    if session.args.flag("backend") != Some(false) {
        state = session.read_state()?;
    }
    let config = match session.args.flag("get") {
        Some(false) => session.config()?,
        _ => install_modules(session, options.upgrade)?.into(),
    };
    let needs = needs(session, &config, &state)?;
    if config.is_empty() && needs.is_empty() {
        session.ui.out("This folder has no .tf files yet.\n");
        return Ok(ExitCode::SUCCESS);
    }
    session.workdir.install(&needs, &options, session.ui)?;
    session.ui.out(&format!("{GREEN}The folder has been successfully initialized!{GREEN:#}\n"));
    Ok(ExitCode::SUCCESS)
}

fn install_options(session: &Session<'_>) -> Result<InstallOptions> {
    let upgrade = session.args.is_on("upgrade");
    let lock_is_readonly = match session.args.value("lockfile") {
        None => false,
        Some("readonly") if !upgrade => true,
        Some("readonly") => {
            return Err(Diagnostic::error("-upgrade cannot go with -lockfile=readonly"));
        }
        Some(_) => return Err(Diagnostic::error("-lockfile takes only `readonly`")),
    };
    let folders = session.args.values("plugin-dir").map(|given| session.path(given)).collect();
    Ok(InstallOptions { upgrade, lock_is_readonly, folders })
}

fn install_modules(session: &Session<'_>, upgrade: bool) -> Result<Config, Diagnostics> {
    let (workdir, report) = (Arc::clone(&session.workdir), Arc::new(session.ui.clone()));
    let installer = Arc::new(ModuleInstaller::new(workdir, upgrade, report));
    let own = Arc::clone(&installer);
    let engine = Engine {
        modules: wiring::modules(move |call| own.install(call)),
        ..session.engine.clone()
    };
    let loaded = Config::load(&engine, &session.assignments(), Some(&|it| session.ask(it)));
    installer.finish(loaded.is_ok())?;
    loaded
}

/// Each provider once, also one whose last resource is only left in the state.
pub(super) fn needs(session: &Session<'_>, config: &Config, state: &State) -> Result<Vec<Need>> {
    let declared =
        config.provider_uses().into_iter().map(|it| (it.source, it.constraints, Some(it.span)));
    let stored = state
        .objects()
        .map(|(_, record)| (record.provider.source.clone(), Constraints::default(), None));
    let mut needs: Vec<Need> = Vec::new();
    for (source, constraints, span) in declared.chain(stored) {
        if !source.is_part_of_the_language()
            && !needs.iter().any(|it| it.address.short() == source.short())
        {
            let address = source.to_string();
            let is_built_in = session.engine.providers.is_built_in(&address, &constraints);
            let parsed =
                address.parse().map_err(|error: Diagnostic| error.maybe_at(span.as_ref()))?;
            needs.push(Need { address: parsed, constraints, is_built_in, span });
        }
    }
    Ok(needs)
}
