//! Our Proxmox providers beside the real ones under OpenTofu, all against the sandbox.

pub(crate) mod api;
mod configurations;
mod lookups;
mod schemas;

use anyhow::{Context as _, Result, anyhow};

use crate::context::path_variable;
use crate::{Check, Cmd, Context, Lab, ensure_same, skip};

// A line each, so that two additions do not collide.
#[rustfmt::skip]
pub(super) const CHECKS: &[Check] = &[
    Check::new("bpg/schema", |context| schemas::record(context, &BPG)),
    Check::new("telmate3/schema", |context| schemas::record(context, &TELMATE_3)),
    Check::new("telmate2/schema", |context| schemas::record(context, &TELMATE_2)),
    Check::new("bpg/vms", |context| BPG_VMS.compare(context)),
    Check::new("bpg/files", |context| BPG_FILES.compare(context)),
    Check::new("bpg/containers", |context| BPG_CONTAINERS.compare(context)),
    Check::new("bpg/objects", |context| BPG_OBJECTS.compare(context)),
    Check::new("bpg/settings", |context| BPG_SETTINGS.compare(context)),
    Check::new("bpg/data-sources", lookups::compare),
    Check::new("telmate3/containers", |context| TELMATE_3_CONTAINERS.compare(context)),
    Check::new("telmate2/containers", |context| TELMATE_2_CONTAINERS.compare(context)),
    Check::new("telmate3/guest-is-taken-over", guest_is_taken_over),
    Check::new("telmate3/vms", |context| TELMATE_3_VMS.compare(context)),
    Check::new("telmate2/vms", |context| TELMATE_2_VMS.compare(context)),
];

const BPG_VMS: Case = Case {
    peer: &BPG,
    files: &["proxmox_vms.tf"],
    as_root: false,
    replaced: "proxmox_virtual_environment_vm.empty",
    dump: configurations::guests,
};

const BPG_FILES: Case = Case {
    peer: &BPG,
    files: &["proxmox_files.tf"],
    as_root: false,
    replaced: "proxmox_vm.plain",
    dump: configurations::guests_and_files,
};

const BPG_CONTAINERS: Case = Case {
    files: &["proxmox_containers.tf"],
    replaced: "proxmox_virtual_environment_container.clone",
    ..BPG_VMS
};

const BPG_OBJECTS: Case = Case {
    files: &["proxmox_objects.tf"],
    replaced: "proxmox_virtual_environment_firewall_alias.office",
    dump: configurations::objects,
    ..BPG_VMS
};

const BPG_SETTINGS: Case = Case {
    files: &["proxmox_settings.tf", "proxmox_services.tf"],
    as_root: true,
    replaced: "proxmox_hardware_mapping_usb.stick",
    dump: configurations::settings,
    ..BPG_VMS
};

const TELMATE_3_CONTAINERS: Case =
    Case { files: &["telmate3_containers.tf"], replaced: "proxmox_lxc.classic", ..TELMATE_3_VMS };

const TELMATE_2_CONTAINERS: Case =
    Case { files: &["telmate2_containers.tf"], replaced: "proxmox_lxc.classic", ..TELMATE_2_VMS };

const TELMATE_3_VMS: Case = Case {
    peer: &TELMATE_3,
    files: &["telmate3_vms.tf"],
    as_root: false,
    replaced: "proxmox_vm_qemu.list",
    dump: configurations::guests,
};

const TELMATE_2_VMS: Case = Case {
    peer: &TELMATE_2,
    files: &["telmate2_vms.tf"],
    as_root: false,
    replaced: "proxmox_vm_qemu.pxe",
    dump: configurations::guests,
};

/// A real provider. No rig installs one: it has to be built from its source.
pub(crate) struct Peer {
    name: &'static str,
    source: &'static str,
    variable: &'static str,
    /// The newest release of PVE that it can log in to.
    pve: &'static str,
}

pub(crate) const BPG: Peer =
    Peer { name: "bpg", source: "bpg/proxmox", variable: "STEAD_BPG_PROVIDER", pve: "9" };
pub(super) const TELMATE_3: Peer = Peer {
    name: "telmate3",
    source: "telmate/proxmox",
    variable: "STEAD_TELMATE3_PROVIDER",
    pve: "9",
};
pub(super) const TELMATE_2: Peer = Peer {
    name: "telmate2",
    source: "telmate/proxmox",
    variable: "STEAD_TELMATE2_PROVIDER",
    pve: "8",
};

impl Peer {
    /// A lab in which [`tofu`] runs this provider.
    pub(crate) fn lab<'a>(&self, context: &'a Context) -> Result<Lab<'a>> {
        let Self { source, variable, .. } = self;
        let provider = path_variable(variable).ok_or_else(|| {
            skip(format!(
                "{variable} is not set: build the provider {source} and name its binary there"
            ))
        })?;
        let lab = context.lab()?;
        let folder = lab.path("plugin");
        std::fs::create_dir(&folder)?;
        let link = folder.join("terraform-provider-proxmox");
        std::os::unix::fs::symlink(provider.canonicalize()?, link)?;
        let overrides = format!("dev_overrides {{ \"{source}\" = \"{}\" }}", folder.display());
        lab.write("tofurc", format!("provider_installation {{\n  {overrides}\n}}\n"))?;
        Ok(lab)
    }
}

pub(crate) fn tofu(lab: &Lab<'_>) -> Result<Cmd> {
    Ok(lab.tofu()?.env("TF_CLI_CONFIG_FILE", lab.path("tofurc")))
}

fn guest_is_taken_over(context: &Context) -> Result<()> {
    let mut lab = TELMATE_3.lab(context)?;
    for name in ["telmate3_containers.tf", "telmate3_guest.tf"] {
        lab.write(name, std::fs::read(context.repo("crates/stead/tests/cases").join(name))?)?;
    }
    lab.start_sandbox(&["--time-scale", "0.1"])?;
    api::add_container_template(&lab)?;
    tofu(&lab)?.args(["apply", "-auto-approve"]).ok()?;
    lab.stead().args(["plan", "-detailed-exitcode"]).ok().map(drop)
}

const ROOT_LOGIN: [(&str, &str); 3] = [
    ("PROXMOX_VE_API_TOKEN", ""),
    ("PROXMOX_VE_USERNAME", "root@pam"),
    ("PROXMOX_VE_PASSWORD", "sandbox"),
];

type Tool = fn(&Lab<'_>) -> Result<Cmd>;

/// Files with the variable `later`, which are applied with it false and then true.
pub(super) struct Case {
    pub(super) peer: &'static Peer,
    /// In `crates/stead/tests/cases`.
    pub(super) files: &'static [&'static str],
    /// With root's password in place of its token.
    pub(super) as_root: bool,
    /// The resource that the other tool replaces at the end.
    pub(super) replaced: &'static str,
    /// What the sandbox holds after a step.
    pub(super) dump: fn(&Lab<'_>, &str) -> Result<String>,
}

impl Case {
    /// Each tool applies, the other finds nothing to do, and both leave the same in the sandbox.
    pub(super) fn compare(&self, context: &Context) -> Result<()> {
        let stead: Tool = |lab| Ok(lab.stead());
        let (ours, theirs) = std::thread::scope(|scope| {
            let ours = scope
                .spawn(|| self.life_cycle(context, stead, tofu).context("with stead applying"));
            let theirs = self.life_cycle(context, tofu, stead).context("with OpenTofu applying");
            (ours.join().unwrap_or_else(|_| Err(anyhow!("a thread panicked"))), theirs)
        });
        match (theirs, ours) {
            (Err(theirs), Err(ours)) => Err(ours.context(format!("{theirs:#}"))),
            (theirs, ours) => ensure_same(&theirs?, &ours?),
        }
    }

    fn life_cycle(&self, context: &Context, applier: Tool, other: Tool) -> Result<String> {
        let mut lab = self.peer.lab(context)?;
        // One case uploads its own `main.tf`.
        for (file, name) in self.files.iter().zip(["main.tf", "more.tf"]) {
            lab.write(name, std::fs::read(context.repo("crates/stead/tests/cases").join(file))?)?;
        }
        lab.start_sandbox(&["--nodes", "2", "--time-scale", "0.1", "--pve", self.peer.pve])?;
        api::add_container_template(&lab)?;
        let run = |tool: Tool, args: &[&str]| {
            let command = tool(&lab)?.args(args).args(["-no-color", "-input=false"]);
            let login = if self.as_root { ROOT_LOGIN.as_slice() } else { &[] };
            login.iter().fold(command, |command, (name, value)| command.env(name, value)).ok()
        };
        let mut held = String::new();
        for step in ["-var=later=false", "-var=later=true"] {
            run(applier, &["apply", "-auto-approve", step])?;
            run(other, &["plan", "-detailed-exitcode", step])?;
            held += &(self.dump)(&lab, step)?;
        }
        // What stead records of an object must not outlive it when the other tool replaces it.
        let replace = format!("-replace={}", self.replaced);
        run(other, &["apply", "-auto-approve", "-var=later=true", &replace])?;
        run(applier, &["plan", "-detailed-exitcode", "-var=later=true"])?;
        run(other, &["destroy", "-auto-approve", "-var=later=true"])?;
        Ok(held + &(self.dump)(&lab, "destroyed")?)
    }
}
