//! The privileges that a piece of work needs, so that all missing ones are named before it starts.

use std::collections::BTreeSet;

use stead_core::Diagnostic;
use stead_pve_api::VmId;

use super::storages::storages_of;
use super::{Cloning, Cluster, Vm, container};
use crate::options::{Shape, Timing, family, spec};
use crate::{Config, Edit, GuestKind, Operation, Plan, State, Want};

#[derive(Clone, Default)]
pub struct Needs {
    /// The paths of the guest and of its pool.
    pub(super) guest: Vec<String>,
    pub(super) required: BTreeSet<Need>,
    /// Worth granting, but the work may succeed without.
    pub(super) advised: BTreeSet<Need>,
}

/// Met by any of its privileges on any of its paths.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    pub(super) paths: Vec<String>,
    pub(super) privileges: Vec<String>,
}

impl Need {
    fn new(paths: Vec<String>, privileges: &str) -> Self {
        Self { paths, privileges: privileges.split('|').map(str::to_owned).collect() }
    }

    /// The best path to grant it on.
    pub(super) fn place(&self) -> &str {
        self.paths.last().map_or("/", String::as_str)
    }
}

impl Needs {
    /// With no `id`, for a new guest that gets any.
    pub fn for_guest(id: Option<VmId>, pool: Option<&str>) -> Self {
        // A rule on the guest's own path would go with the guest, so it is not the one to grant.
        let lasting = pool.map_or_else(|| "/vms".to_owned(), |pool| format!("/pool/{pool}"));
        let own = id.map_or_else(|| "/vms".to_owned(), |id| format!("/vms/{id}"));
        let mut needs = Self { guest: vec![own, lasting], ..Self::default() };
        needs.guest.dedup();
        if let Some(pool) = pool {
            needs.advise(format!("/pool/{pool}"), "Pool.Audit");
        }
        needs
    }

    pub fn for_vm(vm: &Vm) -> Self {
        Self::for_guest(Some(vm.id), vm.state.pool.as_deref())
    }

    pub fn to_change(vm: &Vm, privileges: &str) -> Self {
        let mut needs = Self::for_vm(vm);
        needs.on_guest(privileges);
        needs
    }

    pub fn to_see(id: Option<VmId>) -> Self {
        let mut needs = Self::for_guest(id, None);
        needs.on_guest("VM.Audit");
        needs
    }

    /// Terraform marks a new guest by its description, and reads it back.
    pub fn to_create(id: Option<VmId>, pool: Option<&str>) -> Self {
        let mut needs = Self::for_guest(id, pool);
        for privilege in ["VM.Allocate", "VM.Audit", "VM.Config.Options"] {
            needs.on_guest(privilege);
        }
        needs
    }

    pub fn to_download(node: &str, storage: &str) -> Self {
        let mut needs = Self::to_upload(storage);
        needs.add(vec!["/".to_owned(), format!("/nodes/{node}")], "Sys.AccessNetwork|Sys.Modify");
        needs
    }

    pub fn to_upload(storage: &str) -> Self {
        let (mut needs, path) = (Self::default(), format!("/storage/{storage}"));
        needs.advise(path.clone(), "Datastore.Audit|Datastore.AllocateSpace");
        needs.on(path, "Datastore.AllocateTemplate");
        needs
    }

    pub fn to_delete_file(storage: &str) -> Self {
        let mut needs = Self::default();
        needs.on(format!("/storage/{storage}"), "Datastore.Allocate");
        needs
    }

    /// What PVE's refusal in `error` names. Nothing for any other error.
    pub fn named_by(error: &Diagnostic) -> Self {
        let refusal = error.summary().split_once("Permission check failed (/");
        let named = refusal.and_then(|(_, rest)| rest.split_once(')')?.0.split_once(", "));
        let Some((path, privileges)) = named else { return Self::default() };
        let guest = path.strip_prefix("vms/").and_then(|id| id.parse().ok());
        let mut needs = Self::for_guest(guest, None);
        match guest {
            Some(_) => needs.on_guest(privileges),
            None => needs.on(format!("/{path}"), privileges),
        }
        needs
    }

    /// For work that may turn out not to be due.
    pub fn as_advice(mut self) -> Self {
        self.advised.append(&mut self.required);
        self
    }

    pub fn advise(&mut self, path: String, privileges: &str) {
        self.advised.insert(Need::new(vec![path], privileges));
    }

    /// `privileges` are alternatives, joined by `|`.
    pub fn on(&mut self, path: String, privileges: &str) {
        self.add(vec![path], privileges);
    }

    pub fn on_guest(&mut self, privileges: &str) {
        self.add(self.guest.clone(), privileges);
    }

    pub fn space_on(&mut self, storage: &str) {
        self.on(format!("/storage/{storage}"), "Datastore.AllocateSpace");
    }

    fn add(&mut self, paths: Vec<String>, privileges: &str) {
        self.required.insert(Need::new(paths, privileges));
    }

    pub fn add_clone(&mut self, source: &Vm, cloning: &Cloning) {
        let config = &source.state.config;
        self.add_source(Some(source.id));
        match &cloning.storage {
            Some(storage) => self.space_on(storage),
            None => storages_of(config).for_each(|storage| self.space_on(&storage)),
        }
        for slot in config.slots("net") {
            self.add_bridge(config, &format!("net{slot}"));
        }
    }

    /// For a source that the login cannot see, whose storages and bridges could be any.
    pub fn add_hidden_clone(&mut self, source: Option<VmId>, cloning: &Cloning) {
        self.add_source(source);
        match &cloning.storage {
            Some(storage) => self.space_on(storage),
            None => self.advise("/storage".to_owned(), "Datastore.AllocateSpace"),
        }
        self.advise("/sdn/zones/localnetwork".to_owned(), "SDN.Use");
    }

    fn add_source(&mut self, id: Option<VmId>) {
        let path = id.map_or_else(|| "/vms".to_owned(), |id| format!("/vms/{id}"));
        self.on(path.clone(), "VM.Audit");
        self.on(path, "VM.Clone");
    }

    pub fn add_destroy(&mut self, vm: &Vm) {
        self.on_guest("VM.Allocate");
        if vm.state.running {
            self.on_guest("VM.PowerMgmt");
        }
    }

    pub fn add_plan(&mut self, state: &State, plan: &Plan) {
        for operation in &plan.operations {
            match operation {
                Operation::Configure(edits) => edits.iter().for_each(|edit| self.add_edit(edit)),
                Operation::MoveDisk { storage, .. } => {
                    self.on_guest("VM.Config.Disk");
                    self.space_on(storage);
                }
                Operation::GrowDisk { slot, .. } => {
                    self.on_guest("VM.Config.Disk");
                    if state.config.kind == GuestKind::Container {
                        self.on_guest("VM.Config.Options");
                    }
                    let is_moved = |it: &Operation| matches!(it, Operation::MoveDisk { slot: moved, .. } if moved == slot);
                    if !plan.operations.iter().any(is_moved) {
                        state.config.property(slot, "storage").inspect(|it| self.space_on(it));
                    }
                }
                Operation::Migrate { .. } => {
                    self.on_guest("VM.Migrate");
                    storages_of(&state.config).for_each(|storage| self.add_sight_of(&storage));
                }
                Operation::ChangePool { from, to } => {
                    for pool in from.iter().chain(to) {
                        self.on(format!("/pool/{pool}"), "Pool.Allocate");
                    }
                }
                Operation::MakeTemplate => self.on_guest("VM.Allocate"),
                Operation::Start | Operation::Stop { .. } | Operation::Restart { .. } => {
                    self.on_guest("VM.PowerMgmt");
                }
            }
        }
    }

    /// To drop the change that is pending for an option of a VM.
    pub fn add_revert(&mut self, option: &str) {
        let (kind, option) = (GuestKind::Vm, option.to_owned());
        self.add_edit(&Edit { kind, option, before: None, after: Want::Unset });
    }

    fn add_edit(&mut self, edit: &Edit) {
        let (option, after) = (edit.option.as_str(), edit.after.text());
        let Some(spec) = spec(edit.kind, option) else { return };
        let new = edit.alone(after.unwrap_or_default());
        let is_cd = after.or(edit.before.as_deref()).is_some_and(|it| it.contains("media=cdrom"));
        let privileges = match family(option) {
            _ if edit.kind == GuestKind::Container => match container::privilege(option) {
                Some(privilege) => privilege,
                None => return,
            },
            _ if new.cloud_init_slot().is_some() => {
                self.advised.insert(Need::new(self.guest.clone(), "VM.Config.Cloudinit"));
                "VM.Config.CDROM|VM.Config.Disk"
            }
            _ if spec.shape == Shape::Drive && is_cd => "VM.Config.CDROM|VM.Config.Disk",
            _ if spec.shape == Shape::Drive && edit.after != Want::Unknown => "VM.Config.Disk",
            _ if spec.timing == Timing::Boot => "VM.Config.Cloudinit|VM.Config.Network",
            "boot" | "bootdisk" => "VM.Config.Disk",
            "net" => "VM.Config.Network",
            "cores" | "cpu" | "cpulimit" | "cpuunits" | "numa" | "sockets" | "vcpus" => {
                "VM.Config.CPU"
            }
            "memory" | "balloon" | "shares" => "VM.Config.Memory",
            "acpi" | "audio" | "hostpci" | "hotplug" | "kvm" | "machine" | "rng" | "scsihw"
            | "serial" | "smbios" | "tablet" | "usb" | "vga" | "watchdog" => "VM.Config.HWType",
            "agent" | "bios" | "description" | "keyboard" | "name" | "onboot" | "ostype"
            | "protection" | "startup" | "tags" => "VM.Config.Options",
            _ => return,
        };
        self.on_guest(privileges);
        if privileges.starts_with("VM.Config.CDROM") {
            self.advised.insert(Need::new(self.guest.clone(), "VM.Config.CDROM"));
        }
        if option == "startup" {
            self.on("/".to_owned(), "Sys.Modify");
        }
        // To take a device off a bridge needs as much as to put it on.
        self.add_bridge(&edit.alone(after.or(edit.before.as_deref()).unwrap_or_default()), option);
        let is_allocated = new.property(option, "path").is_some_and(|it| it.parse::<f64>().is_ok());
        match new.property(option, "storage") {
            Some(storage) if is_allocated => self.space_on(&storage),
            Some(storage) if new.cloud_init_slot().is_some() => self.add_sight_of(&storage),
            _ => {}
        }
        let files = ["file", "import-from"].into_iter().filter_map(|it| new.property(option, it));
        for file in files.filter(|file| file.contains(":iso/") || file.contains(":import/")) {
            self.add_file(&file);
        }
    }

    /// PVE would use the storage unseen, but the check before that looks for it.
    fn add_sight_of(&mut self, storage: &str) {
        self.advise(format!("/storage/{storage}"), "Datastore.Audit|Datastore.AllocateSpace");
    }

    /// To use a file, named as `STORAGE:iso/NAME`.
    pub(super) fn add_file(&mut self, file: &str) {
        if let Some((storage, _)) = file.split_once(':') {
            let privileges = "Datastore.Audit|Datastore.AllocateSpace|Datastore.Allocate";
            self.on(format!("/storage/{storage}"), privileges);
        }
    }

    /// Other names may be those of SDN networks, whose zone a login may be unable to look up.
    fn add_bridge(&mut self, config: &Config, option: &str) {
        if let Some(bridge) = config.property(option, "bridge").filter(|it| it.starts_with("vmbr"))
        {
            let path = format!("/sdn/zones/localnetwork/{bridge}");
            let of_vlan = config.property(option, "tag").map(|tag| format!("{path}/{tag}"));
            self.add(std::iter::once(path).chain(of_vlan).collect(), "SDN.Use");
        }
    }
}

impl Cluster {
    /// For the backup before a later destroy, if one is asked for.
    pub fn add_backup_needs(&self, needs: &mut Needs) {
        if let Some(storage) = &self.client.safeguards().backup_storage {
            needs.advised.insert(Need::new(needs.guest.clone(), "VM.Backup"));
            needs.advise(format!("/storage/{storage}"), "Datastore.AllocateSpace");
        }
    }

    /// For asking a VM's agent for its addresses, which an apply can do without.
    pub fn add_agent_needs(&self, needs: &mut Needs) {
        if self.is_examining() {
            let privilege =
                if self.is_at_least(9, 0) { "VM.GuestAgent.Audit" } else { "VM.Monitor" };
            needs.advised.insert(Need::new(needs.guest.clone(), privilege));
        }
    }
}
