//! What the tasks of one run know of each other. There is one for each connection.

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use stead_core::lock;
use stead_pve::Vm;
use stead_pve_api::VmId;

#[derive(Default)]
pub(super) struct Session {
    busy: Mutex<BTreeSet<String>>,
    freed: Condvar,
    /// VMs that were planned but not made, as in check mode. Later tasks plan against them, so
    /// that a dry run gets past `update` and `state: started` for a new VM.
    foreseen: Mutex<Vec<Vm>>,
}

/// The sole right to look at and change one VM. Several hosts often run the same task at once.
pub(super) struct Turn {
    session: Arc<Session>,
    subject: String,
}

impl Session {
    pub(super) fn take_turn(self: &Arc<Self>, subject: String) -> Turn {
        let busy = self.freed.wait_while(lock(&self.busy), |busy| busy.contains(&subject));
        busy.unwrap_or_else(PoisonError::into_inner).insert(subject.clone());
        Turn { session: Arc::clone(self), subject }
    }

    /// Notes `vm`. Unless its id `is_fixed`, it gets the first from there on that is not foreseen.
    pub(super) fn foresee(&self, mut vm: Vm, is_fixed: bool) -> Vm {
        let mut foreseen = lock(&self.foreseen);
        foreseen
            .retain(|other| if is_fixed { other.id != vm.id } else { other.name() != vm.name() });
        while foreseen.iter().any(|other| other.id == vm.id)
            && let Ok(next) = VmId::new(i64::from(vm.id.get()) + 1)
        {
            vm.id = next;
        }
        foreseen.push(vm.clone());
        vm
    }

    pub(super) fn forget(&self, id: VmId) {
        lock(&self.foreseen).retain(|vm| vm.id != id);
    }

    pub(super) fn foreseen(&self, is_it: impl Fn(&Vm) -> bool) -> Option<Vm> {
        lock(&self.foreseen).iter().find(|vm| is_it(vm)).cloned()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.session.busy).remove(&self.subject);
        self.session.freed.notify_all();
    }
}
