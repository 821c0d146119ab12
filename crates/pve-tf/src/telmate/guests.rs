//! What Telmate's VMs and containers have in common.

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::Problem;
use stead_provider::schema::{Field, number};
use stead_pve::{HaEntry, Plan, Vm};

use crate::binding::{Attr, Place, block, startup_part};
use crate::session::Session;
use crate::values::Attributes;
use crate::vm::{Reporter, Transition, Work};

/// One of `target_nodes`. The name decides, so that a plan and its apply agree.
pub(super) fn chosen_node(on: Option<&Session>, value: &Value) -> Option<String> {
    let online = on.and_then(|on| on.cluster.nodes().ok());
    let all: Vec<&str> = value.attr("target_nodes").texts().collect();
    let seed = value.text("name").unwrap_or_default().bytes().map(usize::from).sum::<usize>();
    let mut in_turn = all.iter().copied().cycle().skip(seed % all.len().max(1)).take(all.len());
    let usable = in_turn.find(|node| online.as_ref().is_none_or(|it| it.get(*node) == Some(&true)));
    value.text("target_node").or(usable).or(all.first().copied()).map(str::to_owned)
}

pub(super) fn moves(transition: Transition<'_>) -> bool {
    transition.changes("target_node") || transition.changes("target_nodes")
}

pub(super) fn check_restart(transition: Transition<'_>, plan: &Plan) -> Result<(), Problem> {
    if plan.deferred.is_empty()
        || transition.file.text("automatic_reboot_severity") != Some("error")
    {
        return Ok(());
    }
    let error =
        Diagnostic::error(format!("a change to {} needs a restart", plan.deferred.join(", ")))
            .hint("set `automatic_reboot = true`, or `automatic_reboot_severity = \"warning\"`");
    Err(Problem::at(Path::root().attr("automatic_reboot_severity"), error))
}

/// For an attribute that only some releases have.
pub(super) fn set_known(value: &Value, name: &str, new: Value) -> Value {
    if value.get(name).is_some() { value.with(name, new) } else { value.clone() }
}

pub(super) fn with_ha(on: &Session, vm: &Vm, value: &Value) -> Result<Value> {
    let entry = on.cluster.ha_entry(vm.id)?.unwrap_or_default();
    let is_synonym = value.text("hastate") == Some("enabled") && entry.state == "started";
    let value = if is_synonym { value.clone() } else { value.with("hastate", entry.state.into()) };
    Ok(value.with("hagroup", entry.group.unwrap_or_default().into()))
}

/// Zero asks for any.
pub(super) fn guest_id() -> Field {
    number().computed().check(|id| match id.as_i64() {
        Some(0 | 100..=999_999_999) => Ok(()),
        _ => Err("must be 0, or a whole number from 100 to 999999999".into()),
    })
}

/// Brings the guest's entry in the HA manager to what `hastate` and `hagroup` say.
pub(super) fn apply_ha(vm: &Vm, transition: Transition<'_>, reporter: &Reporter<'_>) -> Result<()> {
    let entry = |value: &Value| {
        let group = value.text("hagroup").map(str::to_owned);
        value.text("hastate").map(|state| HaEntry { state: state.to_owned(), group })
    };
    let wanted = entry(transition.after);
    if wanted == transition.before.and_then(entry) {
        return Ok(());
    }
    let job = reporter.job(Work::Update, Some(vm));
    reporter.session.cluster.set_ha_entry(vm.id, wanted.as_ref(), &job)
}

pub(super) fn startup_shutdown() -> Attr {
    let parts = [("order", "order"), ("startup_delay", "up"), ("shutdown_timeout", "down")];
    block("startup_shutdown", Place::Option("startup".into()), parts.map(startup_part))
}
