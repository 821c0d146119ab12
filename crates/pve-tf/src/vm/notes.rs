//! What a plan does to a guest that its attributes do not show.

use stead_provider::{Impact, Note};
use stead_pve::{Edit, Operation, Plan, Vm};

use super::{Transition, Vms};
use crate::values::Attributes;

impl Vms<'_> {
    pub(super) fn consequences(
        self,
        transition: Transition<'_>,
        vm: &Vm,
        plan: &Plan,
    ) -> Vec<Note> {
        let mut notes = notes_on(vm, plan);
        if transition.adopts_clone(self.dialect) {
            let text = "only records where the guest came from; what the file omits is left alone";
            notes.push(remark(text.into()));
        }
        let mut fields = self.dialect.schema().block.fields();
        if vm.state.running
            && fields
                .any(|(name, it)| it.nested.is_some() && transition.file.attr(name).is_unknown())
        {
            notes.push(disruption(format!(
                "may restart the {}: some blocks are not known yet",
                vm.kind()
            )));
        }
        notes.extend(self.dialect.remarks(transition, vm).into_iter().map(remark));
        notes
    }
}

fn remark(text: String) -> Note {
    Note::new(Impact::Remark, text)
}

fn disruption(text: String) -> Note {
    Note::new(Impact::Disruption, text)
}

/// What the plan does to the guest that its attributes do not show.
pub(crate) fn notes_on(vm: &Vm, plan: &Plan) -> Vec<Note> {
    let mut notes = Vec::new();
    for operation in &plan.operations {
        match operation {
            Operation::Stop { .. } | Operation::Restart { .. } => {
                notes.push(disruption(operation.phrase(vm.kind())));
            }
            Operation::MoveDisk { .. } | Operation::Migrate { .. } | Operation::MakeTemplate => {
                notes.push(remark(operation.phrase(vm.kind())));
            }
            _ => {}
        }
    }
    for disk in plan.edits().filter_map(Edit::detaches) {
        notes.push(disruption(format!("detaches {disk}; its data is kept as an unused disk")));
    }
    if !plan.deferred.is_empty() {
        notes.push(remark(format!("{} may wait for the next restart", plan.deferred.join(", "))));
    }
    notes
}
