//! Consent to destroy, and the answers to a playbook's questions.

use std::sync::Mutex;

use stead_core::{Change, Consent, Gate, lock};
use stead_playbook::Operator;

use super::changes::describe_loss;
use super::output::Output;
use crate::ui::Ui;

pub(super) struct Terminal<'a> {
    ui: &'a Ui,
    output: &'a Output<'a>,
    allow_destroy: bool,
    /// Each is good for once.
    approved: Mutex<Vec<Change>>,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(
        ui: &'a Ui,
        output: &'a Output<'a>,
        allow_destroy: bool,
        approved: Vec<Change>,
    ) -> Self {
        Self { ui, output, allow_destroy, approved: approved.into() }
    }

    fn were_approved(&self, changes: &[&Change]) -> bool {
        let mut approved = lock(&self.approved);
        changes.iter().all(|change| {
            let at = approved.iter().position(|it| stead_pve::is_same_loss(it, change));
            at.map(|at| approved.swap_remove(at)).is_some()
        })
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
        if self.allow_destroy || self.were_approved(changes) {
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
