//! The link between long work on a VM and the engine that waits for it.

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::{Call, Object};
use stead_pve::{Job, Timeouts, Vm, Watcher};
use stead_pve_api::VmId;

use super::identity::Identity;
use super::is_clone;
use crate::values::Attributes;

pub(super) struct Reporter<'a> {
    pub(super) call: Call<'a>,
    pub(super) value: &'a Value,
    /// The description by which a VM that is being created is known.
    pub(super) marker: &'a str,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(call: Call<'a>, value: &'a Value) -> Self {
        Self { call, value, marker: "" }
    }

    pub(super) fn job(&self) -> Job<'_> {
        let task =
            self.timeout(if is_clone(self.value) { "timeout_clone" } else { "timeout_create" });
        let timeouts = Timeouts {
            task,
            migrate: self.timeout("timeout_migrate"),
            start: self.timeout("timeout_start_vm"),
            shutdown: self.timeout("timeout_shutdown_vm"),
            stop: self.timeout("timeout_stop_vm"),
        };
        Job { watcher: self, timeouts }
    }

    pub(super) fn timeout(&self, name: &str) -> Duration {
        let seconds =
            self.value.attr(name).as_i64().and_then(|seconds| u32::try_from(seconds).ok());
        seconds.map_or(Timeouts::default().task, |seconds| Duration::from_secs(seconds.into()))
    }

    fn checkpoint(&self, id: VmId, identity: &Identity) -> Result<()> {
        self.call.checkpoint(&Object {
            value: with_id(self.value, id),
            private: identity.record_in(&[]),
        })
    }
}

pub(super) fn with_id(value: &Value, id: VmId) -> Value {
    value.with("id", id.to_string().into()).with("vm_id", id.get().into())
}

impl Watcher for Reporter<'_> {
    fn progress(&self, message: &str) {
        self.call.progress(message);
    }

    fn warn(&self, warning: Diagnostic) {
        self.call.warn(warning);
    }

    fn intend(&self, node: &str, id: VmId) -> Result<()> {
        self.checkpoint(id, &Identity::Intended { node: node.into(), marker: self.marker.into() })
    }

    fn withdraw(&self) -> Result<()> {
        self.call.withdraw_checkpoint()
    }

    fn created(&self, vm: &Vm) -> Result<()> {
        self.checkpoint(vm.id, &Identity::of_vm(vm))
    }
}
