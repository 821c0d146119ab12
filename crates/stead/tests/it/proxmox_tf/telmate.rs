//! `proxmox_vm_qemu` in both dialects.

use stead_pve_api::Method::{Post, Put};

use super::lab::Lab;

pub(super) const THREE: &str = "3.0.2-rc04";
pub(super) const TWO: &str = "2.9.14";
const CLONE: &str = "name = \"a\"\nclone = \"debian-template\"\n";

impl Lab {
    /// The file has one resource, `a`, on pve1, and `body` starts on its line 8.
    pub(super) fn declare_qemu(&self, version: &str, body: &str) -> &Self {
        let requirement =
            format!("proxmox = {{ source = \"Telmate/proxmox\", version = \"{version}\" }}");
        let node = if body.contains("target_node") { "" } else { "target_node = \"pve1\"" };
        let head = format!("terraform {{\nrequired_providers {{\n{requirement}\n}}\n}}\n");
        self.project.write(
            "main.tf",
            format!("{head}resource \"proxmox_vm_qemu\" \"a\" {{\n{node}\n{body}\n}}\n"),
        );
        self
    }
}

fn listed(slot: &str, gib: u32) -> String {
    format!("disk {{\nslot = \"{slot}\"\nstorage = \"local-lvm\"\nsize = \"{gib}G\"\n}}\n")
}

fn numbered(slot: u32, gib: u32) -> String {
    format!(
        "disk {{\ntype = \"scsi\"\nslot = {slot}\nstorage = \"local-lvm\"\nsize = \"{gib}G\"\n}}\n"
    )
}

fn tree(slots: &str) -> String {
    format!("disks {{\nscsi {{\n{slots}\n}}\n}}\n")
}

fn branch(slot: &str, gib: u32) -> String {
    format!("{slot} {{\ndisk {{\nstorage = \"local-lvm\"\nsize = {gib}\n}}\n}}\n")
}

#[test]
fn every_attribute_is_written_and_read_back() {
    for case in
        [include_str!("../../cases/telmate3_vms.tf"), include_str!("../../cases/telmate2_vms.tf")]
    {
        let mut lab = Lab::with_nodes(2);
        lab.project.write("main.tf", case);
        lab.apply().never_says("PLACEHOLDER-password");
        lab.project.set_env("TF_VAR_later", "true");
        lab.apply().says("2 changed");
        assert_eq!(
            (lab.option(201, "cores").unwrap(), lab.vm(202).state.node),
            ("4".into(), "pve2".into())
        );
        assert_eq!(lab.vm(201).state.config.property("scsi0", "size").unwrap(), "20G");
        lab.run(&["destroy", "-auto-approve"]).exits(0);
        assert_eq!(lab.guests(), [0; 0]);
    }
}

#[test]
fn a_clone_keeps_the_drives_and_settings_that_its_file_omits() {
    for version in [THREE, TWO, "3.0.1-rc4", "3.0.1-rc6", "2.9.11"] {
        let lab = Lab::new();
        lab.call(Put, "nodes/pve1/qemu/9000/config", &[("ciuser", "debian"), ("tags", "base")]);
        lab.declare_qemu(version, &format!("vmid = 0\n{CLONE}")).apply();
        for option in ["scsi0", "ide2", "net0", "ciuser", "tags"] {
            assert!(lab.option(100, option).is_some(), "{option} in {version}");
        }
        assert_eq!((lab.option(100, "unused0"), lab.vm(100).state.running), (None, true));
    }
}

#[test]
fn disks_pair_by_slot_in_every_form() {
    let lab = Lab::new();
    let [boot, first, second] = [numbered(0, 8), numbered(1, 1), numbered(2, 2)];
    lab.declare_qemu(TWO, &format!("{CLONE}{boot}{first}{second}")).apply();
    lab.declare_qemu(TWO, &format!("{CLONE}{second}{boot}{first}")).plan().exits(0);
    let volumes = lab.vm(100).state.config.volumes();

    let [boot, first, second] = [listed("scsi0", 8), listed("scsi1", 1), listed("scsi2", 2)];
    lab.declare_qemu(THREE, &format!("{CLONE}{second}{boot}{first}"))
        .apply()
        .says("0 added, 1 changed");
    let all = [branch("scsi0", 8), branch("scsi1", 1), branch("scsi2", 2)];
    let rewritten = || lab.declare_qemu(THREE, &format!("{CLONE}{}", tree(&all.concat()))).apply();
    assert_eq!(
        (lab.writes_of(rewritten), lab.vm(100).state.config.volumes()),
        (vec![], volumes.clone())
    );

    let declare = |slots: &str| lab.declare_qemu(THREE, &format!("{CLONE}{}", tree(slots)));
    declare(&format!("{}{}scsi2 {{\nignore = true\n}}", all[0], all[1])).apply();
    declare(&format!("{}{}", all[0], branch("scsi2", 1))).plan().exits(1).says("cannot shrink");
    declare(&all[1]).plan().exits(1).says("which the VM boots from");
    declare(&all[0]).apply().says(&format!("detaches {}", volumes[1]));
    assert_eq!(lab.option(100, "unused0").unwrap(), volumes[1].id);
    assert_eq!(lab.vm(100).state.config.volume("scsi2").unwrap(), volumes[2]);
}

#[test]
fn what_the_plan_removes_is_gone_and_drift_is_put_right() {
    let lab = Lab::new();
    let nic = |id| format!("network {{\nid = {id}\nmodel = \"virtio\"\nbridge = \"vmbr0\"\n}}\n");
    let more = format!(
        "tags = \"b,a\"\nipconfig0 = \"ip=dhcp\"\nserial {{\nid = 1\n}}\nrng {{}}\n{}",
        nic(4)
    );
    lab.declare_qemu(THREE, &format!("{}{more}", nic(0))).apply();
    let gone = ["tags", "ipconfig0", "serial1", "rng0", "net4"];
    assert!(gone.iter().all(|option| lab.option(100, option).is_some()));
    lab.call(
        Put,
        "nodes/pve1/qemu/100/config",
        &[("memory", "1024"), ("net7", "virtio,bridge=vmbr0")],
    );
    let mac = lab.option(100, "net0");
    lab.declare_qemu(THREE, &nic(0)).apply().says("restarts the VM");
    assert!(gone.iter().chain(&["net7"]).all(|option| lab.option(100, option).is_none()));
    assert_eq!((lab.option(100, "net0"), lab.option(100, "memory").unwrap()), (mac, "512".into()));
    lab.call(Post, "nodes/pve1/qemu/100/status/stop", &[]);
    lab.apply();
    assert!(lab.vm(100).state.running);
}

#[test]
fn without_reboots_the_waiting_options_are_named() {
    let lab = Lab::new();
    let with =
        |more: &str| lab.declare_qemu(THREE, &format!("{CLONE}automatic_reboot = false\n{more}"));
    with("cores = 1").apply();
    with("cores = 2\nautomatic_reboot_severity = \"error\"")
        .plan()
        .exits(1)
        .says("cores needs a restart");
    with("cores = 2").apply().says("needs a restart to apply cores");
    assert!(lab.project.read("terraform.tfstate").contains("\"reboot_required\":true"));
    assert_eq!(lab.count("POST */shutdown"), 0);
}

#[test]
fn the_address_is_awaited_and_a_moved_vm_is_migrated_not_rebuilt() {
    let lab = Lab::with_nodes(2);
    lab.declare_qemu(THREE, &format!("{CLONE}agent = 1\nipconfig0 = \"ip=dhcp\"")).apply();
    assert!(lab.project.read("terraform.tfstate").contains("\"ssh_host\":\"198.18."));
    lab.call(
        Post,
        "nodes/pve1/qemu/100/migrate",
        &[("target", "pve2"), ("online", "1"), ("with-local-disks", "1")],
    );
    lab.apply().says("migrates the VM to pve1").says("0 added, 1 changed, 0 destroyed");
}

#[test]
fn an_imported_clone_meets_its_file_unharmed() {
    for (version, disk) in [(THREE, listed("scsi0", 8)), (TWO, numbered(0, 8))] {
        let lab = Lab::new();
        lab.declare_qemu(version, &format!("{CLONE}force_recreate_on_change_of = \"x\"\n{disk}"))
            .apply();
        let vm = lab.vm(100);
        lab.run(&["state", "rm", "proxmox_vm_qemu.a"]).exits(0);
        lab.run(&["import", "proxmox_vm_qemu.a", "pve1/qemu/100"]).exits(0);
        assert_eq!(lab.writes_of(|| lab.apply().says("0 destroyed")), [""; 0]);
        assert_eq!(lab.vm(100), vm);
    }
}

#[test]
fn its_ha_entry_follows_the_file() {
    let lab = Lab::new();
    let entries = || lab.call(stead_pve_api::Method::Get, "cluster/ha/resources", &[]);
    lab.declare_qemu(THREE, &format!("{CLONE}hastate = \"started\"")).apply();
    assert_eq!(entries()[0]["sid"], "vm:100");
    lab.declare_qemu(THREE, CLONE).apply();
    assert_eq!(entries(), serde_json::json!([]));
}

#[test]
fn what_cannot_work_fails_the_plan() {
    let lab = Lab::new();
    for (version, body, line, message) in [
        (THREE, "clone = \"debian\"".into(), 8, "there is no template or VM `debian`"),
        (THREE, "target_node = \"pve9\"".into(), 8, "the cluster has no node `pve9`"),
        (THREE, "vmid = 9000\nforce_create = true".into(), 8, "the VMID 9000 is taken"),
        (THREE, "pool = \"none\"".into(), 8, "there is no pool `none`"),
        (THREE, "cores = 2\ncpu {}".into(), 8, "`cpu` and `cores` cannot both be set"),
        (THREE, format!("{}{CLONE}", listed("scsi0", 4)), 11, "cannot shrink from 8G to 4G"),
        (THREE, listed("scsi0", 4).repeat(2), 13, "`scsi0` is described twice"),
        (
            THREE,
            "disk {\nslot = \"ide2\"\ntype = \"cdrom\"\niso = \"local:iso/x.iso\"\n}".into(),
            11,
            "there is no file local:iso/x.iso",
        ),
        (
            TWO,
            "network {\nmodel = \"virtio\"\nbridge = \"vmbr9\"\n}".into(),
            10,
            "has no bridge `vmbr9`",
        ),
        (TWO, "name = \"debian-template\"".into(), 8, "VM 9000 on pve1 is already called"),
    ] {
        let body: String = body;
        let refused = || {
            lab.declare_qemu(version, &body)
                .try_apply()
                .exits(1)
                .says(message)
                .says(&format!("main.tf:{line}:"))
        };
        assert_eq!(lab.writes_of(refused), [""; 0]);
    }
}

#[test]
fn the_log_names_requests_and_no_secret() {
    let lab = Lab::new();
    lab.declare_qemu(THREE, "cipassword = \"PLACEHOLDER-password\"");
    lab.project.write(
        "provider.tf",
        "provider \"proxmox\" {\npm_log_enable = true\npm_log_file = \"api.log\"\n}\n",
    );
    lab.apply();
    let log = lab.project.read("api.log");
    assert!(log.contains("POST /nodes/pve1/qemu ") && log.contains("cipassword"), "{log}");
    assert!(
        !log.contains("PLACEHOLDER")
            && !log.contains(lab.sandbox.token().rsplit('=').next().unwrap())
    );
}
