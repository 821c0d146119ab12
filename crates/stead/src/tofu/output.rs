//! `output`. A sensitive value is shown when it is asked for by name, or as JSON.

use std::process::ExitCode;

use stead_core::{Diagnostic, Result};
use stead_hcl::Type;
use stead_infra::{Output, State};

use super::flags::{Flag, STATE, VARIABLES};
use super::{Command, Outcome, Session, render};

const FORMS: &[Flag] = &[
    ("json", "Print JSON, sensitive values too"),
    ("raw", "Print one string, number or bool as it is"),
    ("show-sensitive", "Show sensitive values in the list"),
];

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "output",
    operands: &["[NAME]"],
    about: "Show output values",
    flags: &[FORMS, STATE, VARIABLES],
    run: output,
}];

fn output(session: &Session<'_>) -> Outcome {
    let (args, state) = (&session.args, session.read_state()?);
    let named = args.operands.first().map(|name| find(&state, name)).transpose()?;
    session.ui.data(&match (named, args.is_on("json"), args.is_on("raw")) {
        (_, true, true) => Err(Diagnostic::error("-json cannot be combined with -raw")),
        (None, _, true) => Err(Diagnostic::error("-raw needs the name of an output")),
        (Some(output), _, true) => raw(output),
        (Some(output), true, _) => {
            Ok(output.value.to_plain_json().map_err(Diagnostic::from)? + "\n")
        }
        (Some(output), ..) => Ok(output.value.render() + "\n"),
        (None, true, _) => all_as_json(&state),
        (None, ..) => {
            if state.outputs().is_empty() {
                session.ui.report([&Diagnostic::warning("the state has no outputs")]);
            }
            Ok(render::outputs(&state, args.is_on("show-sensitive")))
        }
    }?);
    Ok(ExitCode::SUCCESS)
}

fn find<'a>(state: &'a State, name: &str) -> Result<&'a Output> {
    state.outputs().get(name).ok_or_else(|| {
        Diagnostic::error(format!("the state has no output `{name}`"))
            .suggest(name, state.outputs().keys().map(|name| &**name))
            .hint("an output that is new in the files gets its value from the next apply")
    })
}

fn raw(output: &Output) -> Result<String> {
    let text = output.value.convert(&Type::String).ok();
    text.as_ref().and_then(|text| text.as_str()).map(str::to_owned).ok_or_else(|| {
        Diagnostic::error("-raw prints only strings, numbers and bools").hint("use -json")
    })
}

fn all_as_json(state: &State) -> Result<String> {
    let entry = |(name, output): (&stead_hcl::Name, &Output)| {
        let (name, sensitive) = (serde_json::json!(name), output.sensitive);
        let (ty, value) = (output.value.ty().to_json(), output.value.to_plain_json()?);
        Ok(format!(
            "\n  {name}: {{\n    \"sensitive\": {sensitive},\n    \"type\": {ty},\n    \"value\": {value}\n  }}"
        ))
    };
    let entries = state.outputs().iter().map(entry).collect::<Result<Vec<_>>>()?;
    Ok(format!("{{{}{}}}\n", entries.join(","), if entries.is_empty() { "" } else { "\n" }))
}
