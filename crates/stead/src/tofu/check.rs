//! `validate`, which contacts nothing.

use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use serde_json::json;
use stead_core::{Diagnostics, lock};
use stead_infra::{Engine, Event};

use super::flags::VARIABLES;
use super::render::GREEN;
use super::{Command, Outcome, Session};

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "validate",
    operands: &[],
    about: "Check the files without contacting anything",
    flags: &[
        &[
            ("json", "Print the findings as JSON"),
            ("no-tests", "Accepted: test files are never read"),
        ],
        VARIABLES,
    ],
    run: validate,
}];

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
