//! The options of a guest that a task asks for, each with the argument that it came from.

use stead_core::{Diagnostic, Result};
use stead_module::Args;
use stead_pve::{Fault, State, Want, Wanted};
use stead_template::Value;

use crate::arguments::at;

#[derive(Clone)]
pub(crate) struct Setting {
    pub(crate) argument: &'static str,
    pub(crate) option: String,
    pub(crate) value: Spelling,
}

#[derive(Clone)]
pub(crate) enum Spelling {
    /// As for `qm set`. It replaces what is there, and empty text removes it.
    Whole(String),
    /// The other properties stay.
    Properties(Vec<(String, String)>),
}

impl Setting {
    pub(crate) fn whole(argument: &'static str, option: &str, text: String) -> Self {
        Self { argument, option: option.to_owned(), value: Spelling::Whole(text) }
    }

    pub(crate) fn is_met(&self, state: &State) -> bool {
        stead_pve::plan(state, &wanted(state, [self])).is_ok_and(|plan| plan.is_empty())
    }
}

pub(crate) fn wanted<'a>(state: &State, settings: impl IntoIterator<Item = &'a Setting>) -> Wanted {
    let mut wanted = Wanted::new(state.config.kind);
    for Setting { option, value, .. } in settings {
        match value {
            Spelling::Whole(text) => wanted.option(option, Want::Set(text.clone())),
            Spelling::Properties(properties) => {
                for (name, text) in properties {
                    wanted.property(option, name, Want::Set(text.clone()));
                }
            }
        }
    }
    wanted
}

/// A warning that names those of `skipped` that the VM does not meet already.
pub(crate) fn skipped_warning(
    state: &State,
    skipped: &[Setting],
    why: &str,
    remedy: &str,
) -> Option<Diagnostic> {
    let names: Vec<_> = skipped
        .iter()
        .filter(|it| !it.is_met(state))
        .map(|it| format!("`{}`", it.option))
        .collect();
    let summary = format!("not applied, because {why}: {}", names.join(", "));
    (!names.is_empty()).then(|| Diagnostic::warning(summary).hint(remedy))
}

/// Points a fault at the argument that caused it.
pub(crate) fn locate(args: &Args, settings: &[Setting], fault: Fault) -> Diagnostic {
    let setting = settings.iter().find(|setting| setting.option == fault.option);
    let argument = match (fault.option.as_str(), fault.property) {
        ("clone", Some(property)) if args.is_given(property) => property,
        (option, _) => setting.map_or(option, |setting| setting.argument),
    };
    at(args, argument, fault.diagnostic)
}

pub(crate) fn spell(value: &Value) -> String {
    value.as_bool().map_or_else(|| value.to_string(), |flag| u8::from(flag).to_string())
}

pub(crate) fn tags(args: &Args) -> Result<String> {
    let tags = args.strings("tags");
    tags.iter()
        .copied()
        .try_for_each(stead_pve::check_tag)
        .map_err(|error| at(args, "tags", error))?;
    Ok(tags.join(";"))
}
