//! Consent to destroy, and the answers to a playbook's questions.

use stead_core::{Change, Consent, Gate};
use stead_playbook::Operator;

use super::output::{Output, describe_loss};
use crate::ui::Ui;

pub(super) struct Terminal<'a> {
    ui: &'a Ui,
    output: &'a Output<'a>,
    allow_destroy: bool,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(ui: &'a Ui, output: &'a Output<'a>, allow_destroy: bool) -> Self {
        Self { ui, output, allow_destroy }
    }
}

impl Gate for Terminal<'_> {
    fn ask(&self, changes: &[&Change]) -> Consent {
        // No other host's lines or question may come between the loss and the answer.
        let _alone = self.output.hold();
        for change in changes {
            self.ui.err(&describe_loss("This task destroys", change));
        }
        let subjects: Vec<&str> = changes.iter().map(|change| change.subject.as_str()).collect();
        let refused = |why| Consent::Refused {
            reason: format!("{} was not destroyed: {why}", subjects.join(", ")),
        };
        if self.allow_destroy {
            Consent::Given
        } else if !self.ui.is_interactive() {
            refused(
                "there is no terminal to ask on; to allow it, pass --allow-destroy or set STEAD_ALLOW_DESTROY=1",
            )
        } else if self.ui.ask("Type yes to destroy: ").is_some_and(|answer| answer.trim() == "yes")
        {
            Consent::Given
        } else {
            refused("the answer was not `yes`")
        }
    }
}

impl Operator for Terminal<'_> {
    fn answer(&self, question: &str, secret: bool) -> Option<String> {
        let _alone = self.output.hold();
        let ask = if secret { Ui::ask_secret } else { Ui::ask };
        self.ui.is_interactive().then(|| ask(self.ui, question)).flatten()
    }
}
