//! What a file may say, and what a change to it asks of the VM.

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems};
use stead_pve::{GuestKind, State, Want};
use stead_pve_api::VmId;

use super::table::{FLAT_CPU, has_flat_cpu};
use super::{Power, Qemu, state};
use crate::mapping::Written;
use crate::session::Session;
use crate::telmate::Release;
use crate::telmate::guests::{chosen_node, moves, set_known};
use crate::values::{Attributes, is_alike, is_blank};
use crate::vm::{Dialect, Part, Source, Transition};

const ALTERNATIVES: [(&str, &str); 11] = [
    ("clone", "clone_id"),
    ("clone", "iso"),
    ("clone", "pxe"),
    ("clone_id", "pxe"),
    ("description", "desc"),
    ("disks", "disk"),
    ("power_state", "vm_state"),
    ("skip_ipv4", "skip_ipv6"),
    ("start_at_node_boot", "onboot"),
    ("startup_shutdown", "startup"),
    ("target_node", "target_nodes"),
];

fn at(name: &str, error: Diagnostic) -> Problem {
    Problem::at(Path::root().attr(name), error)
}

pub(super) fn validate(qemu: &Qemu, config: &Value, call: Call<'_>) -> Result<(), Problems> {
    let mut problems = qemu.schema().block.validate(config, call).err().unwrap_or_default();
    problems.0.extend(qemu.table.check_slots(config).0);
    let is_set =
        |name| !config.attr(name).is_unknown() && !is_alike(config.attr(name), &Value::NULL);
    let flat =
        FLAT_CPU.iter().filter(|_| qemu.release == Release::Three).map(|name| ("cpu", *name));
    for (one, other) in
        ALTERNATIVES.into_iter().chain(flat).filter(|(a, b)| is_set(*a) && is_set(*b))
    {
        problems.push(at(
            other,
            Diagnostic::error(format!("`{one}` and `{other}` cannot both be set")),
        ));
    }
    if is_blank(config.attr("target_node")) && is_blank(config.attr("target_nodes")) {
        problems.push(Diagnostic::error("the VM needs `target_node` or `target_nodes`"));
    }
    let boot = config.attr("boot");
    if config.is_on("pxe")
        && !boot.is_unknown()
        && !boot.as_str().is_some_and(|it| it.contains("net"))
    {
        let error = Diagnostic::error("with `pxe`, the VM has to boot from the network");
        problems.push(at("pxe", error.hint("set `boot = \"order=scsi0;net0\"`")));
    }
    problems.into_result()
}

/// 2.9 would stop the VM of that name and make it this one.
pub(super) fn check_name(
    on: &Session,
    after: &Value,
    replaced: Option<VmId>,
) -> Result<(), Problem> {
    let Some((name, node)) = after.text("name").zip(after.text("target_node")) else {
        return Ok(());
    };
    let all = on.cluster.listed_on(GuestKind::Vm, node).unwrap_or_default();
    let twin =
        all.iter().find(|(id, vm)| vm.name.as_deref() == Some(name) && Some(**id) != replaced);
    twin.map_or(Ok(()), |(id, _)| {
        let error = Diagnostic::error(format!("VM {id} on {node} is already called `{name}`"))
            .hint(format!("choose another name, or import it as `{node}/qemu/{id}`"));
        Err(at("name", error))
    })
}

pub(super) fn wanted(qemu: &Qemu, transition: Transition<'_>, vm: &State) -> Written {
    let (after, config) = (transition.after, &vm.config);
    let before = transition.before.filter(|_| !transition.adopts_clone(qemu));
    let is_clone = qemu.source(after) != Source::Nothing;
    // The `cpu` block that an import has recorded asks for nothing.
    let cpu = transition.file.attr("cpu");
    let is_recorded = before.is_none() && cpu.as_items().is_some_and(<[_]>::is_empty);
    let asking = &if is_recorded { after.with("cpu", cpu.clone()) } else { after.clone() };
    let mut written =
        qemu.table.write(Transition { before, after: asking, ..transition }, is_clone);
    for (option, part) in [("node", Part::Node), ("pool", Part::Pool)] {
        written.add_origin(option, None, qemu.path_of(part, after));
    }
    let wanted = &mut written.wanted;
    let is_placed = after.attr("target_nodes").texts().any(|node| node == vm.node);
    if transition.before.is_some() && !is_placed && moves(transition) {
        wanted.node = chosen_node(None, after);
    }
    wanted.pool = match after.text("pool") {
        Some(pool) if transition.changes("pool") => Want::Set(pool.to_owned()),
        None if is_blank(after.attr("pool"))
            && before.is_some_and(|it| it.text("pool").is_some()) =>
        {
            Want::Unset
        }
        _ => Want::Keep,
    };
    wanted.running = match (transition.before.map(|it| qemu.power(it)), qemu.power(after)) {
        (None, Power::Keep(running) | Power::Hold(running)) => Some(running),
        (Some(old), new @ Power::Hold(running)) if old != new => Some(running),
        _ => None,
    };
    wanted.may_restart = after.attr("automatic_reboot").as_bool() != Some(false);
    wanted.replace_password = true;
    if transition.before.is_none() && qemu.release.is_two() {
        wanted.spelt_out = &["onboot"];
    }
    if let Some(iso) = after.text("iso").filter(|_| transition.before.is_none()) {
        wanted.option("cdrom", Want::Set(iso.to_owned()));
    }
    if wanted.mentions("efidisk0")
        && config.raw("efidisk0").is_none()
        && !wanted.mentions_property("efidisk0", "efitype")
    {
        wanted.property("efidisk0", "efitype", Want::Set("4m".into()));
    }
    // Declaring one NIC replaces all of the template's.
    if before.is_none_or(|it| is_blank(it.attr("network")))
        && !after.attr("network").items().is_empty()
    {
        let declared = qemu.table.slots(after);
        let is_known = declared.iter().filter(|it| it.starts_with("net")).count()
            == after.attr("network").items().len();
        for slot in config.slots("net").into_iter().map(|number| format!("net{number}")) {
            if is_known && !declared.contains(&slot) {
                wanted.option(&slot, Want::Unset);
            }
        }
    }
    written
}

pub(super) fn next_value(qemu: &Qemu, proposal: Transition<'_>) -> Value {
    let Transition { file, before: Some(before), after } = proposal else {
        return proposal.after.clone();
    };
    let mut after = qemu.table.next_value(before, after, file);
    let mut kept = Vec::new();
    if after.attr("vmid").as_i64() == Some(0) {
        kept.push("vmid");
    }
    // Upstream records these whether or not the file has them.
    if is_blank(after.attr("cpu")) && !has_flat_cpu(&after) {
        kept.push("cpu");
    }
    let is_known = |name| !after.attr(name).is_unknown();
    let is_same_power = qemu.power(before) == qemu.power(&after)
        || after.text("vm_state") == Some("started") && before.text("vm_state").is_some();
    if is_same_power && is_known("power_state") && is_known("vm_state") {
        kept.extend(["power_state", "vm_state"]);
    }
    for name in kept {
        after = set_known(&after, name, before.attr(name).clone());
    }
    let transition = Transition { file, before: Some(before), after: &after };
    let any = |names: &[&str]| names.iter().any(|name| transition.changes(name));
    let mut open = Vec::new();
    if moves(transition) {
        open.extend(["id", "current_node"]);
    }
    if any(&["disk", "disks", "efidisk", "tpm_state"]) {
        open.extend(["unused_disk", "linked_vmid"]);
    }
    if any(&["agent", "define_connection_info", "ipconfig0", "network", "power_state", "vm_state"])
    {
        open.extend(state::ADDRESSES);
    }
    if after != *before && (!after.is_on("automatic_reboot") || before.is_on("reboot_required")) {
        open.push("reboot_required");
    }
    let unknown =
        |value: Value, name| set_known(&value, name, Value::unknown(value.attr(name).ty()));
    open.into_iter().fold(after.clone(), unknown)
}

pub(super) fn replacement(qemu: &Qemu, transition: Transition<'_>) -> Vec<Path> {
    let Transition { before: Some(before), after, .. } = transition else { return Vec::new() };
    let mut paths = qemu.table.replacing(before, after);
    let differs = |name: &&str| !is_alike(before.attr(name), after.attr(name));
    let mut names = vec!["vmid"];
    if qemu.source(before) != Source::Nothing {
        names.push("full_clone");
        names.extend(
            (qemu.source(after) == Source::Nothing)
                .then_some(["clone", "clone_id"])
                .into_iter()
                .flatten(),
        );
    }
    if !transition.adopts_clone(qemu) {
        names.push("force_recreate_on_change_of");
    }
    paths.extend(names.into_iter().filter(differs).map(|name| Path::root().attr(name)));
    paths
}
