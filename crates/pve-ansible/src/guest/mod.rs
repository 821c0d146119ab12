//! What the modules for VMs and containers share, and those that work on a part of a guest.

pub(crate) mod change;
mod disk;
mod info;
pub(crate) mod lookup;
pub(crate) mod making;
mod nic;
pub(crate) mod power;
mod sendkey;
pub(crate) mod settings;
mod snapshot;

use crate::definition::Definition;

pub(crate) const MODULES: &[Definition] = &[
    crate::kvm::KVM,
    crate::lxc::LXC,
    disk::DISK,
    info::VM_INFO,
    nic::NIC,
    sendkey::SENDKEY,
    snapshot::SNAP,
    snapshot::SNAP_INFO,
];
