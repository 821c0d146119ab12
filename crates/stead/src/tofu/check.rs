//! `init`, `get` and `validate`, none of which contacts anything.

use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use serde_json::json;
use stead_core::{Diagnostics, lock};
use stead_infra::{Engine, Event};

use super::flags::{Flag, INPUT, LOCK, VARIABLES};
use super::render::GREEN;
use super::{Command, Outcome, Session};

/// Scripts pass these. With nothing to download and only local state, each asks for what is so.
const INIT: &[Flag] = &[
    ("upgrade", "Accepted: built-in providers have nothing to upgrade"),
    ("get=false", "Accepted: local modules are used where they are"),
    ("lockfile=MODE", "Accepted: the dependency lock file is never written"),
];

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "init",
        operands: &[],
        about: "Check that the providers and modules are at hand",
        flags: &[INIT, super::backend::INIT_FLAGS, INPUT, LOCK, VARIABLES],
        run: init,
    },
    Command {
        name: "get",
        operands: &[],
        about: "Check that the modules are at hand",
        flags: &[&[("update", "Accepted: local modules are used where they are")], VARIABLES],
        run: |session| session.config().map(|_| ExitCode::SUCCESS),
    },
    Command {
        name: "validate",
        operands: &[],
        about: "Check the files without contacting anything",
        flags: &[&[("json", "Print the findings as JSON"), ("no-tests", "Accepted: test files are never read")], VARIABLES],
        run: validate,
    },
];

fn init(session: &Session<'_>) -> Outcome {
    let config = session.config()?;
    super::backend::init(session)?;
    for source in session.engine.providers_of(&config)? {
        session.ui.out(&format!("- {} is built in\n", source.short()));
    }
    session.ui.out(&if config.is_empty() {
        "This folder has no .tf files yet.\n".to_owned()
    } else {
        format!("{GREEN}The folder has been successfully initialized!{GREEN:#} Nothing had to be installed.\n")
    });
    Ok(ExitCode::SUCCESS)
}

fn validate(session: &Session<'_>) -> Outcome {
    if !session.args.is_on("json") {
        session.engine.validate(&*session.config()?)?;
        session.ui.out(&format!("{GREEN}Success!{GREEN:#} The configuration is valid.\n"));
        return Ok(ExitCode::SUCCESS);
    }
    let found = Arc::new(Mutex::new(Diagnostics::default()));
    let collector = Arc::clone(&found);
    let collect = move |event| {
        if let Event::Warning(warning) = event {
            lock(&collector).push(warning);
        }
    };
    let engine = Engine { events: Arc::new(collect), ..session.engine.clone() };
    let result = session.config().and_then(|config| engine.validate(&config));
    let mut found = lock(&found);
    found.keep(result);
    let errors = found.iter().filter(|it| it.is_error()).count();
    let report = json!({
        "format_version": "1.0",
        "valid": errors == 0,
        "error_count": errors,
        "warning_count": found.iter().count() - errors,
        "diagnostics": found.iter().map(super::stream::diagnostic).collect::<Vec<_>>(),
    });
    session.ui.data(&format!("{report:#}\n"));
    Ok(ExitCode::from(u8::from(errors > 0)))
}
