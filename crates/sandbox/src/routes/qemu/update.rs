//! One change to a VM's configuration: checked, staged as pending, then applied as far as it can be.

use super::devices::{self, MEMORY};
use super::drive::Drive;
use super::volumes::{self, Made};
use super::{edit_vm, family, options, pending, permissions, vm};
use crate::routes::guests;
use crate::routes::prelude::*;
use crate::routes::rights::Scope;

pub(super) struct Update {
    vmid: u32,
    set: Fields,
    delete: Vec<String>,
    revert: Vec<String>,
    digest: Option<String>,
    skip_lock: bool,
    /// Deleted drives lose their volumes too.
    force: bool,
    summary: String,
}

impl Update {
    /// Makes the checks that the server makes before it takes the lock or starts a task.
    pub(super) fn checked(cx: &mut Cx, args: &Args) -> Result<Self> {
        let listed = |name| {
            args.list(name)
                .map(|option| if option == "cdrom" { "ide2" } else { option }.to_owned())
                .collect()
        };
        let shown = args
            .iter()
            .filter(|(name, _)| !matches!(*name, "node" | "vmid" | "digest" | "background_delay"));
        let shown = shown.map(|(name, value)| {
            format!("-{name} {}", if name == "cipassword" { "<hidden>" } else { value })
        });
        let update = Self {
            vmid: args.vmid(),
            skip_lock: cx.root_only("skiplock", args.flag("skiplock"))?,
            set: options::requested(cx, args)?,
            delete: listed("delete"),
            revert: listed("revert"),
            digest: args.get("digest").map(str::to_owned),
            force: args.flag("force"),
            summary: shown.collect::<Vec<_>>().join(" "),
        };
        update.check_lists()?;
        let scope = Scope::of(update.vmid);
        update
            .delete
            .iter()
            .chain(&update.revert)
            .try_for_each(|name| permissions::require_option(cx, scope, name))?;
        permissions::require_options(cx, scope, &update.set)?;
        update.check_against(vm(cx, update.vmid)?)?;
        Ok(update)
    }

    fn check_lists(&self) -> Result<()> {
        if self.set.is_empty() && self.delete.is_empty() && self.revert.is_empty() {
            fail!("no options specified");
        }
        for (list, names) in [("revert", &self.revert), ("delete", &self.delete)] {
            if let Some(name) = names.iter().find(|name| self.set.contains_key(*name)) {
                return Err(Failure::param(
                    "delete",
                    format!("you can't use '-{name}' and -{list} {name}' at the same time"),
                ));
            }
            if let Some(name) = names.iter().find(|name| options::find(name).is_none()) {
                return Err(Failure::param(list, format!("unknown option '{name}'")));
            }
        }
        match self.delete.iter().find(|name| self.revert.contains(name)) {
            Some(name) => Err(Failure::param(
                "revert",
                format!("you can't use '-delete {name}' and -revert {name}' at the same time"),
            )),
            None => Ok(()),
        }
    }

    fn check_against(&self, guest: &Guest) -> Result<()> {
        guests::require_digest(guest, self.digest.as_deref())?;
        if !self.skip_lock {
            guest.require_unlocked()?;
        }
        if self.set.contains_key("memory") || self.set.contains_key("balloon") {
            let mut config = guest.upcoming();
            config.extend(self.set.clone());
            let size = |option, default| {
                config
                    .get(option)
                    .and_then(|value| MEMORY.read(value).get("current")?.parse::<u64>().ok())
                    .unwrap_or(default)
            };
            if size("balloon", 0) > size("memory", 512) {
                fail!("balloon value too large (must be smaller than assigned memory)");
            }
        }
        Ok(())
    }

    /// A failure half way leaves what was staged before it pending, as on the real server.
    pub(super) fn apply(&self, cx: &mut Cx) -> Result<()> {
        cx.locked(Lock::vm(self.vmid), |cx| {
            let guest = vm(cx, self.vmid)?;
            self.check_against(guest)?;
            if self.set.contains_key("tags") || self.delete.iter().any(|name| name == "tags") {
                let new = self.set.get("tags").map_or("", String::as_str);
                rights::require_tags(cx, self.vmid, guest.get("tags").unwrap_or_default(), new)?;
            }
            let before = guest.pending.clone();
            cx.log(format!("update VM {}: {}", self.vmid, self.summary));
            self.revert.iter().try_for_each(|name| self.unstage(cx, name))?;
            self.delete.iter().try_for_each(|name| self.stage_deletion(cx, name))?;
            self.set.iter().try_for_each(|(name, value)| self.stage(cx, name, value))?;

            let Guest { pending, config, .. } = edit_vm(cx, self.vmid)?;
            pending.retain(|name, value| config.get(name) != value.as_ref());
            let touched = pending.iter().filter(|(name, value)| {
                self.set.contains_key(*name)
                    || self.delete.contains(name)
                    || before.get(*name) != Some(value)
            });
            let touched = touched.map(|(name, _)| name.clone()).collect();
            pending::apply(cx, self.vmid, touched)
        })
    }

    /// Drops a pending change. A disk that was made for it is kept as unused.
    fn unstage(&self, cx: &mut Cx, name: &str) -> Result<()> {
        let guest = edit_vm(cx, self.vmid)?;
        guest.forced.remove(name);
        let staged =
            guest.pending.remove(name).flatten().and_then(|value| Drive::parse(name, &value));
        let attached = Drive::of(guest, name);
        let orphan = staged
            .filter(|staged| attached.is_none_or(|attached| attached.file() != staged.file()));
        orphan.map_or(Ok(()), |drive| volumes::detach(cx, self.vmid, &drive))
    }

    /// The rights to do away with an option's present value.
    fn require_removal(&self, cx: &Cx, name: &str, value: &str, verb: &str) -> Result<()> {
        let scope = Scope::of(self.vmid);
        Drive::parse(name, value)
            .map_or(Ok(()), |drive| permissions::require_drive(cx, scope, &drive))?;
        permissions::require_bridges(cx, &fields([(name, value)]))?;
        permissions::require_device(cx, scope, name, value, verb)
    }

    fn stage_deletion(&self, cx: &mut Cx, name: &str) -> Result<()> {
        let guest = vm(cx, self.vmid)?;
        let Some(value) = guest
            .get(name)
            .map(str::to_owned)
            .or_else(|| guest.pending.get(name).cloned().flatten())
        else {
            cx.log(format!("cannot delete '{name}' - not set in current configuration!"));
            return Ok(());
        };
        if Drive::parse(name, &value).is_some() {
            guest.require_unprotected(&format!("can't remove drive '{name}'"))?;
        }
        self.require_removal(cx, name, &value, "delete")?;
        if family(name) == "unused" {
            guest.require_unprotected(&format!("can't remove unused disk '{value}'"))?;
            Scope::of(self.vmid).require(cx, "VM.Config.Disk")?;
            edit_vm(cx, self.vmid)?;
            volumes::destroy(cx, self.vmid, name, &value)?;
            edit_vm(cx, self.vmid)?.config.remove(name);
            return Ok(());
        }
        self.unstage(cx, name)?;
        let guest = edit_vm(cx, self.vmid)?;
        guest.pending.insert(name.to_owned(), None);
        guest.forced.extend(self.force.then(|| name.to_owned()));
        restage_boot_order(guest, |order| order.retain(|device| device != name));
        Ok(())
    }

    fn stage(&self, cx: &mut Cx, name: &str, value: &str) -> Result<()> {
        let (guest, scope) = (vm(cx, self.vmid)?, Scope::of(self.vmid));
        if guest.pending.get(name).is_some_and(|staged| staged.as_deref() == Some(value)) {
            return Ok(());
        }
        guest.get(name).map_or(Ok(()), |old| self.require_removal(cx, name, old, "modify"))?;
        permissions::require_device(cx, scope, name, value, "modify")?;
        if let Some(drive) = Drive::parse(name, value) {
            permissions::require_drive(cx, scope, &drive)?;
            return self.stage_drive(cx, drive);
        }
        let upcoming = guest.upcoming();
        let mut staged = vec![(name, Some(value.to_owned()))];
        match name {
            "description" if value.is_empty() => staged[0].1 = None,
            "cipassword" if !devices::is_windows(guest.get("ostype")) => {
                staged[0].1 = Some(super::cloud_init::hashed(value));
            }
            "boot" => {
                let order = devices::boot_order(&fields([(name, value)]));
                if let Some(device) = order.iter().find(|device| {
                    !upcoming.contains_key(*device) && !self.set.contains_key(*device)
                }) {
                    fail!("invalid bootorder: device '{device}' does not exist'");
                }
                staged.extend((!order.is_empty()).then_some(("bootdisk", None)));
            }
            "ostype"
                if !self.set.contains_key("machine") && !guest.pending.contains_key("machine") =>
            {
                staged.extend(
                    devices::pinned_machine(cx, Some(value), guest.get("machine"))
                        .map(|machine| ("machine", Some(machine))),
                );
            }
            _ => {}
        }
        edit_vm(cx, self.vmid)?
            .pending
            .extend(staged.into_iter().map(|(name, value)| (name.to_owned(), value)));
        Ok(())
    }

    fn stage_drive(&self, cx: &mut Cx, drive: Drive) -> Result<()> {
        self.unstage(cx, &drive.slot)?;
        let guest = vm(cx, self.vmid)?;
        if drive.slot == "tpmstate0"
            && let Some(old) =
                Drive::of(guest, &drive.slot).filter(|old| old.file() == drive.file())
            && old.get("version").unwrap_or("v1.2") != drive.get("version").unwrap_or("v1.2")
        {
            fail!("cannot change TPM state version after creation");
        }
        // A drive whose deletion is pending is still there, so it counts.
        let mut siblings = guest.config.clone();
        siblings.extend(guest.upcoming());
        let drive = Made::or_undo(cx, |cx, made| made.provide(cx, self.vmid, drive, &siblings))?;
        let guest = edit_vm(cx, self.vmid)?;
        guest.pending.insert(drive.slot.clone(), Some(drive.print()));
        if drive.is_disc() && !self.set.contains_key("boot") {
            restage_boot_order(guest, |order| {
                order.extend((!order.contains(&drive.slot)).then(|| drive.slot.clone()));
            });
        }
        Ok(())
    }
}

/// Edits the boot order, if the VM has one.
fn restage_boot_order(guest: &mut Guest, edit: impl FnOnce(&mut Vec<String>)) {
    let before = devices::boot_order(&guest.upcoming());
    let mut order = before.clone();
    edit(&mut order);
    if !before.is_empty() && order != before {
        guest.pending.insert("boot".into(), Some(devices::print_boot_order(&order)));
    }
}
