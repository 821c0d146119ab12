//! What the tasks of one run know of each other.

use std::collections::BTreeSet;
use std::sync::Mutex;

use stead_core::lock;
use stead_pve::Vm;
use stead_pve_api::VmId;

/// What was planned on one connection but not made, as in check mode. Later tasks plan against it,
/// so that a dry run gets past the start of a new VM, or a disk on a new storage.
#[derive(Default)]
pub(crate) struct Session {
    foreseen: Mutex<Vec<Vm>>,
    /// Other things, by noun and name.
    pub(crate) expected: Mutex<BTreeSet<(&'static str, String)>>,
}

impl Session {
    /// Notes `vm`. Unless its id `is_fixed`, it gets the first from there on that is not foreseen.
    pub(crate) fn foresee(&self, mut vm: Vm, is_fixed: bool) -> Vm {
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

    pub(crate) fn forget(&self, id: VmId) {
        lock(&self.foreseen).retain(|vm| vm.id != id);
    }

    pub(crate) fn foreseen(&self, is_it: impl Fn(&Vm) -> bool) -> Option<Vm> {
        lock(&self.foreseen).iter().find(|vm| is_it(vm)).cloned()
    }
}
