//! From a planned value to the reconciler's plan. A Terraform plan and its apply both come here.

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::{Problem, Problems};
use stead_pve::{Cloning, Config, Operation, Plan, State, Want};

use super::{TABLE, Vms, at, is_clone};
use crate::mapping::{Writer, Written};
use crate::values::{Attributes, is_blank};

const DEFAULT_DISK_GIB: u64 = 8;

/// One resource on its way from one state to the next.
#[derive(Clone, Copy)]
pub(super) struct Transition<'a> {
    /// The block as it is written.
    pub(super) file: &'a Value,
    /// `None` for a new VM.
    pub(super) before: Option<&'a Value>,
    pub(super) after: &'a Value,
}

impl Transition<'_> {
    /// An imported VM meets the file that cloned it. What that file omits was inherited.
    pub(super) fn adopts_clone(self) -> bool {
        self.before.is_some_and(|before| !is_clone(before)) && is_clone(self.after)
    }

    pub(super) fn changes(self, name: &str) -> bool {
        self.before.is_none_or(|before| before.attr(name) != self.after.attr(name))
    }

    pub(super) fn wanted(self, vm: &Config) -> Written {
        let (file, after) = with_default_sizes(self.file, self.after, vm);
        let before = self.before.filter(|_| !self.adopts_clone());
        let mut written = Writer::new(&file, vm, is_clone(&after)).write(&TABLE, before, &after);
        for (option, name) in [("node", "node_name"), ("template", "template")] {
            written.add_origin(option, None, at(&[name]));
        }
        let changed = |name| after.text(name).filter(|_| self.changes(name)).map(str::to_owned);
        let wanted = &mut written.wanted;
        wanted.node = changed("node_name");
        wanted.pool = changed("pool_id").map_or(Want::Keep, Want::Set);
        wanted.template = after.is_on("template");
        wanted.running =
            after.attr("started").as_bool().filter(|_| self.changes("started") && !wanted.template);
        wanted.may_restart = after.attr("reboot_after_update").as_bool() != Some(false);
        wanted.replace_password = true;
        if self.before.is_none() && !is_clone(&after) && !wanted.mentions("boot") {
            let order = default_boot_order(&after);
            if !order.is_empty() {
                wanted.property("boot", "order", Want::Set(order));
            }
        }
        written
    }

    pub(super) fn cloning(self) -> Cloning {
        let (clone, text) =
            (self.after.block("clone"), |name| self.after.text(name).map(str::to_owned));
        Cloning {
            node: text("node_name").unwrap_or_default(),
            name: text("name"),
            pool: text("pool_id"),
            full: clone.attr("full").as_bool(),
            storage: clone.text("datastore_id").map(str::to_owned),
            ..Cloning::default()
        }
    }

    /// What the reconciler would take in its stride, but the user cannot have meant.
    fn check_disks(self, vm: &Config, plan: &Plan) -> Result<(), Problem> {
        for (index, disk) in self.after.attr("disk").items().iter().enumerate() {
            let Some(slot) = disk.text("interface") else { continue };
            for name in ["file_id", "import_from"] {
                let error = match (disk.text(name), vm.volume(slot)) {
                    (Some(_), Some(_)) if self.before.is_none() => {
                        Diagnostic::error(format!("the clone already has a disk in {slot}"))
                            .hint(format!("import into another slot, or remove `{name}`"))
                    }
                    (Some(image), None) if image.contains(":iso/") => {
                        Diagnostic::error("a disk from a file of the content type `iso` is not supported yet")
                            .hint("store the image with the content type `import`, and name it in `import_from`")
                    }
                    _ => continue,
                };
                return Err(Problem::at(Path::root().attr("disk").index(index).attr(name), error));
            }
        }
        let boots_from = |slot: &str| self.after.attr("boot_order").texts().any(|it| it == slot);
        match plan
            .edits()
            .filter(|edit| edit.after == Want::Unset)
            .find_map(|edit| edit.detaches().filter(|disk| boots_from(&disk.slot)))
        {
            Some(disk) => {
                Err(Diagnostic::error(format!("this would detach {disk}, which the VM boots from"))
                    .hint("keep its `disk` block, or set a `boot_order` without it")
                    .into())
            }
            None => Ok(()),
        }
    }
}

impl Vms<'_> {
    /// The operations, with everything checked that can be.
    pub(super) fn operations(
        &self,
        transition: Transition<'_>,
        written: &Written,
        state: &State,
    ) -> Result<Plan, Problems> {
        let plan =
            stead_pve::plan(state, &written.wanted).map_err(|fault| written.locate(fault))?;
        transition.check_disks(&state.config, &plan)?;
        let faults = self.cluster.check(state, &plan).into_iter();
        Problems(faults.map(|fault| written.locate(fault)).collect()).into_result()?;
        Ok(plan)
    }
}

pub(super) fn boots(plan: &Plan) -> bool {
    plan.operations.iter().any(|it| matches!(it, Operation::Start | Operation::Restart { .. }))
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
