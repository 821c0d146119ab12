//! How long the work on a VM may take.

use std::time::Duration;

use stead_hcl::Value;
use stead_pve::{Timeouts, Vm};

use super::is_clone;
use crate::values::Attributes;
use crate::vm::Work;

/// The default of `timeout_shutdown_vm`. Upstream grants it only to guests with an agent, and cuts
/// the power of the others at once; here they get a shorter time to answer ACPI.
const DEFAULT_GRACE: Duration = Duration::from_mins(30);
const GRACE_WITHOUT_AGENT: Duration = Duration::from_mins(3);
const GRACE_BEFORE_DESTROY: Duration = Duration::from_mins(1);

pub(super) fn of(value: &Value, work: Work, vm: Option<&Vm>) -> Timeouts {
    let timeout = |name| value.seconds(name).unwrap_or(Timeouts::default().task);
    let mut shutdown = match timeout("timeout_shutdown_vm") {
        DEFAULT_GRACE if work == Work::Destroy => GRACE_BEFORE_DESTROY,
        DEFAULT_GRACE if vm.is_some_and(|vm| !vm.state.config.has_agent()) => GRACE_WITHOUT_AGENT,
        chosen => chosen,
    };
    if work == Work::Update && value.is_on("started") {
        shutdown = shutdown.min(timeout("timeout_reboot"));
    }
    Timeouts {
        task: timeout(if is_clone(value) { "timeout_clone" } else { "timeout_create" }),
        migrate: timeout("timeout_migrate"),
        start: timeout("timeout_start_vm"),
        shutdown,
        stop: timeout("timeout_stop_vm"),
    }
}
