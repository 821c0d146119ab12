//! From a planned value to what is wanted of the VM.

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::Problem;
use stead_pve::{Config, Want};

use super::{BpgVm, TABLE, at, devices, is_clone};
use crate::mapping::{Writer, Written};
use crate::values::{Attributes, is_blank};
use crate::vm::Transition;

const DEFAULT_DISK_GIB: u64 = 8;

pub(super) fn wanted(transition: Transition<'_>, vm: &Config) -> Written {
    let (file, after) = with_default_sizes(transition.file, transition.after, vm);
    let before = transition.before.filter(|_| !transition.adopts_clone(&BpgVm));
    let mut written = Writer::new(&file, vm, is_clone(&after)).write(&TABLE, before, &after);
    for (option, name) in [("node", "node_name"), ("template", "template"), ("pool", "pool_id")] {
        written.add_origin(option, None, at(&[name]));
    }
    let changed = |name| after.text(name).filter(|_| transition.changes(name)).map(str::to_owned);
    let wanted = &mut written.wanted;
    wanted.node = changed("node_name");
    wanted.pool = changed("pool_id").map_or(Want::Keep, Want::Set);
    wanted.template = after.is_on("template");
    wanted.running = after
        .attr("started")
        .as_bool()
        .filter(|_| transition.changes("started") && !wanted.template);
    wanted.may_restart = after.attr("reboot_after_update").as_bool() != Some(false);
    wanted.replace_password = true;
    devices::complete(&after, vm, wanted);
    if transition.before.is_none() && !is_clone(&after) && !wanted.mentions("boot") {
        let order = default_boot_order(&after);
        if !order.is_empty() {
            wanted.property("boot", "order", Want::Set(order));
        }
    }
    written
}

pub(super) fn check(transition: Transition<'_>, vm: &Config) -> Result<(), Problem> {
    let after = transition.after;
    if vm.is_template() && after.attr("template").as_bool() == Some(false) {
        let error = Diagnostic::error("it is a template, and cannot become a VM again");
        return Err(Problem::at(at(&["template"]), error.hint("set `template = true`")));
    }
    let new_disks = after.attr("disk").items().iter().filter(|_| transition.before.is_none());
    for (index, disk) in new_disks.enumerate() {
        let slot = disk.text("interface").filter(|slot| vm.volume(slot).is_some());
        let image = ["file_id", "import_from"].into_iter().find(|name| disk.text(name).is_some());
        if let Some((slot, name)) = slot.zip(image) {
            let error = Diagnostic::error(format!("the clone already has a disk in {slot}"))
                .hint(format!("import into another slot, or remove `{name}`"));
            return Err(Problem::at(Path::root().attr("disk").index(index).attr(name), error));
        }
    }
    Ok(())
}

/// A new `disk` block with no `size` has the default one, unless the disk there is larger already.
fn with_default_sizes(file: &Value, after: &Value, vm: &Config) -> (Value, Value) {
    let (mut file, mut after) = (file.clone(), after.clone());
    for (index, disk) in after.attr("disk").clone().items().iter().enumerate() {
        let path = Path::root().attr("disk").index(index);
        let is_omitted = |name| file.at(&path.attr(name)).is_some_and(is_blank);
        let size = disk.text("interface").and_then(|slot| vm.volume(slot)?.size);
        if disk.attr("size").is_unknown()
            && is_omitted("size")
            && is_omitted("path_in_datastore")
            && size.is_none_or(|size| size.whole_gib() < DEFAULT_DISK_GIB)
        {
            let set = |value: &Value| {
                value.update(path.attr("size").steps(), &|_| DEFAULT_DISK_GIB.into())
            };
            (file, after) = (set(&file), set(&after));
        }
    }
    (file, after)
}

fn default_boot_order(value: &Value) -> String {
    let has_disk = |slot: &&str| {
        value.attr("disk").items().iter().any(|it| it.text("interface") == Some(slot))
    };
    let disks = ["ide0", "sata0", "scsi0", "virtio0"].into_iter().filter(has_disk);
    let nic = value.block("network_device").is_on("enabled").then_some("net0");
    let devices: Vec<&str> =
        value.block("cdrom").text("interface").into_iter().chain(disks).chain(nic).collect();
    devices.join(";")
}
