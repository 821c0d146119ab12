//! The privileges that a piece of work needs, so that all missing ones are named before it starts.

use std::collections::{BTreeMap, BTreeSet};

use stead_core::{Diagnostic, Result};
use stead_pve_api::{Json, Loose, Method, Params, VmId, path};

use super::check::storages_of;
use super::{Cloning, Cluster, Vm, container};
use crate::options::{Shape, Timing, family, spec};
use crate::{Config, Edit, GuestKind, Operation, Plan, Want};

/// A list of needs, each met by any of its privileges on any of its paths.
#[derive(Default)]
pub struct Needs {
    /// Those of the guest, and of the pool that a new one is made in.
    guest: Vec<String>,
    all: BTreeSet<(Vec<String>, Vec<String>)>,
}

impl Needs {
    /// With no `id`, for a new guest that gets any.
    pub fn for_guest(id: Option<VmId>, pool: Option<&str>) -> Self {
        let own = id.map_or_else(|| "/vms".to_owned(), |id| format!("/vms/{id}"));
        let guest = std::iter::once(own).chain(pool.map(|pool| format!("/pool/{pool}")));
        Self { guest: guest.collect(), all: BTreeSet::new() }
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
        self.all.insert((paths, privileges.split('|').map(str::to_owned).collect()));
    }

    pub fn add_clone(&mut self, source: &Vm, cloning: &Cloning) {
        let config = &source.state.config;
        self.on(format!("/vms/{}", source.id), "VM.Clone");
        match &cloning.storage {
            Some(storage) => self.space_on(storage),
            None => storages_of(config).for_each(|storage| self.space_on(&storage)),
        }
        for slot in config.slots("net") {
            self.add_bridge(config, &format!("net{slot}"));
        }
    }

    pub fn add_destroy(&mut self, vm: &Vm) {
        self.on_guest("VM.Allocate");
        if vm.state.running {
            self.on_guest("VM.PowerMgmt");
        }
    }

    pub fn add_plan(&mut self, plan: &Plan) {
        for operation in &plan.operations {
            match operation {
                Operation::Configure(edits) => edits.iter().for_each(|edit| self.add_edit(edit)),
                Operation::MoveDisk { storage, .. } => {
                    self.on_guest("VM.Config.Disk");
                    self.space_on(storage);
                }
                Operation::GrowDisk { .. } => self.on_guest("VM.Config.Disk"),
                Operation::Migrate { .. } => self.on_guest("VM.Migrate"),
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
            _ if spec.shape == Shape::Drive && (is_cd || new.cloud_init_slot().is_some()) => {
                "VM.Config.CDROM|VM.Config.Disk"
            }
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
        if option == "startup" {
            self.on("/".to_owned(), "Sys.Modify");
        }
        self.add_bridge(&new, option);
        let is_allocated = new.property(option, "path").is_some_and(|it| it.parse::<f64>().is_ok());
        if let Some(storage) = new.property(option, "storage").filter(|_| is_allocated) {
            self.space_on(&storage);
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
    /// Says nothing where PVE does not tell what the login may do.
    pub fn check_privileges(&self, needs: &Needs) -> Result<()> {
        let identity = self.client.identity();
        if identity == "root@pam" {
            return Ok(());
        }
        let mut missing: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (paths, privileges) in &needs.all {
            let is_met = |is_granted: fn(&Self, &str, &str) -> bool| {
                paths.iter().any(|path| privileges.iter().any(|it| is_granted(self, path, it)))
            };
            if !is_met(Self::seems_granted) && !is_met(Self::is_granted) {
                missing.entry(&paths[0]).or_default().push(privileges.join(" or "));
            }
        }
        let Some(first) = missing.keys().next() else { return Ok(()) };
        let lines = missing.iter().map(|(path, names)| format!("{path}: {}", names.join(", ")));
        let error = Diagnostic::error(format!("`{identity}` lacks privileges that this needs"))
            .detail(lines.collect::<Vec<_>>().join("\n"));
        Err(self.client.with_grant_hints(error, first))
    }

    /// From the one list of all paths that have rules. The nearest of them decides.
    fn seems_granted(&self, path: &str, privilege: &str) -> bool {
        let Ok(all) = self.permissions(None) else { return true };
        let mut paths = all.as_object().into_iter().flatten();
        // A new guest may get an id that has rules of its own.
        if path == "/vms"
            && paths.any(|(at, has)| at.starts_with("/vms/") && has[privilege].is_number())
        {
            return true;
        }
        let above = path.rmatch_indices('/').map(|(end, _)| &path[..end.max(1)]);
        let nearest = std::iter::once(path).chain(above).find(|at| !all[*at].is_null());
        // The value is whether it propagates.
        nearest.is_some_and(|at| all[at][privilege].flag().is_some_and(|down| down || at == path))
    }

    fn is_granted(&self, path: &str, privilege: &str) -> bool {
        self.permissions(Some(path)).map_or(true, |exact| !exact[path][privilege].is_null())
    }

    fn permissions(&self, at: Option<&str>) -> stead_pve_api::Result<std::sync::Arc<Json>> {
        self.permissions.get(at.map(str::to_owned), || {
            let params = Params::new().maybe("path", at);
            self.client.request(Method::Get, &path!["access", "permissions"], &params)
        })
    }
}
