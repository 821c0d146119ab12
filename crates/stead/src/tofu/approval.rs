//! Asking before a change.

use stead_core::{Diagnostic, Result};
use stead_infra::{Goal, Plan};

use super::Session;
use super::render::BOLD;
use crate::ui::Ui;

pub(super) fn approve(session: &Session<'_>, plan: &Plan) -> Result<()> {
    let what = match plan.options.goal {
        Goal::Converge => "perform these actions",
        Goal::Destroy if session.backs_up => "back the guests up, and destroy all of this",
        Goal::Destroy => "destroy all of this, with no way back",
        Goal::RefreshOnly => "record these changes in the state",
    };
    confirm(session, what)
}

pub(super) fn confirm(session: &Session<'_>, what: &str) -> Result<()> {
    let workspace = match session.engine.workspace.as_str() {
        stead_infra::DEFAULT_WORKSPACE => String::new(),
        name => format!(" in the workspace \"{name}\""),
    };
    ask_for_yes(session.ui, &format!("{what}{workspace}"), session.may_ask())
}

pub(crate) fn ask_for_yes(ui: &Ui, what: &str, may_ask: bool) -> Result<()> {
    let question = format!(
        "\n{BOLD}Do you want to {what}?{BOLD:#}\n  Only `yes` is accepted.\n\n  Enter a value: "
    );
    let answer = may_ask.then(|| ui.ask(&question)).flatten();
    if !ui.is_interactive() || answer.is_none() {
        ui.err("\n");
    }
    match answer.as_deref().map(str::trim) {
        Some("yes") => Ok(()),
        Some(_) => Err(Diagnostic::error("the plan was not approved, so nothing was changed")),
        None => Err(Diagnostic::error("there was no answer, so nothing was changed")
            .hint("to go ahead without being asked, pass -auto-approve")),
    }
}
