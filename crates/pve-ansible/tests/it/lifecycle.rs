use stead_core::Effect;
use stead_module::FailureKind;
use stead_pve_api::path;
use stead_sandbox::Fault;
use stead_template::Value;

use crate::support::{Lab, assert_says, field, warnings};

const HARDWARE: &str = "name: db, cores: 2, memory: 1024, agent: true, onboot: true, bios: ovmf, \
    efidisk0: {storage: local-lvm, efitype: 4m, pre_enrolled_keys: false}, tpmstate0: {storage: local-lvm}, \
    scsihw: virtio-scsi-single, scsi: {scsi0: 'local-lvm:4,ssd=1'}, ide: {ide2: 'local-lvm:cloudinit'}, \
    net: {net0: 'virtio,bridge=vmbr0'}, boot: order=scsi0, tags: [Web, a], ciuser: me, cipassword: first-one, \
    sshkeys: \"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a+b c\\n\", \
    ipconfig: {ipconfig0: ip=dhcp}, nameservers: [192.0.2.1, 192.0.2.2], searchdomains: a.test";

fn lab_with_a_vm() -> Lab {
    let lab = Lab::new();
    lab.converge("name: web, clone: 9000");
    lab
}

#[test]
fn a_new_vm_has_all_its_options() {
    let lab = Lab::new();
    let made = lab.converge(HARDWARE);
    let config = lab.config(100);
    assert_eq!(
        [&config["nameserver"], &config["tags"], &config["ciuser"]],
        ["192.0.2.1 192.0.2.2", "a;web", "me"]
    );
    assert_says(
        config["net0"].as_str().unwrap(),
        &field(&made, "mac").get("net0").unwrap().to_string(),
    );
    assert_says(
        config["scsi0"].as_str().unwrap(),
        &field(&made, "devices").get("scsi0").unwrap().to_string(),
    );
    assert!(!format!("{made:?}").contains("first-one"));
    assert_eq!(
        warnings(&lab.settled(&format!("{HARDWARE}, update: true, update_unsafe: true"))),
        [""; 0]
    );
    assert_eq!(
        warnings(&lab.settled("name: db, cores: 3, memory: 1024")),
        ["not applied, because the VM exists: `cores`"]
    );
    lab.converge("name: db, update: true, cipassword: second-one");
}

#[test]
fn an_update_names_what_it_skips_and_keeps_addresses_and_volumes() {
    let lab = lab_with_a_vm();
    let before = lab.config(100);
    let task = "name: web, update: true, cores: 4, net: {net0: 'virtio,bridge=vmbr0,tag=7'}, scsi: {scsi0: 'local-lvm:9'}";
    assert_eq!(
        warnings(&lab.converge(task)),
        ["not applied, because they are disks or NICs: `net0`, `scsi0`"]
    );
    assert_eq!(lab.config(100)["net0"], before["net0"]);

    lab.converge(&format!("{task}, update_unsafe: true"));
    let after = lab.config(100);
    assert_eq!(after["net0"], format!("{},tag=7", before["net0"].as_str().unwrap()));
    assert_eq!(after["scsi0"], "local-lvm:vm-100-disk-0,size=9G");
    assert!(after["unused0"].is_null());
}

#[test]
fn every_power_state_is_reached() {
    let lab = lab_with_a_vm();
    let status =
        || lab.client.get(&path!["nodes", "pve1", "qemu", 100, "status", "current"]).unwrap();
    lab.settled("name: web, state: restarted");
    for (state, expected) in [
        ("started", "running"),
        ("stopped", "stopped"),
        ("started", "running"),
        ("paused", "paused"),
        ("stopped, force: true", "stopped"),
        ("started", "running"),
        ("hibernated", "stopped"),
        ("started", "running"),
    ] {
        lab.converge(&format!("name: web, state: {state}"));
        assert_eq!(status()["qmpstatus"], expected);
    }
    for (force, action) in [(false, "reboot"), (true, "reset")] {
        assert!(lab.run(&format!("vmid: 100, state: restarted, force: {force}")).changed);
        assert!(lab.sandbox.requests().iter().any(|request| request.path.ends_with(action)));
    }
    assert_eq!(field(&lab.settled("vmid: 100, state: current"), "status"), "running");
    assert_says(
        warnings(&lab.converge("name: web, update: true, cores: 3"))[0],
        "needs a restart to apply cores",
    );
    assert_says(&lab.refused("name: web, state: template"), "is running");
    lab.converge("name: web, state: template, force: true");
    assert_says(&lab.refused("name: web, state: started"), "is a template");
}

#[test]
fn only_force_cuts_the_power() {
    let lab = lab_with_a_vm();
    lab.converge("name: web, state: started");
    lab.sandbox.inject(Fault::HungGuest { vmid: None });
    assert_says(
        &lab.run("name: web, state: stopped, timeout: 1").failure.unwrap().diagnostic.to_string(),
        "force: true",
    );
    assert_says(
        warnings(&lab.settled("name: web, state: absent"))[0],
        "is running, so it is not removed",
    );
    lab.converge("name: web, state: absent, force: true, timeout: 1");
    assert_eq!(lab.vm_count(), 1);
}

#[test]
fn a_deletion_names_the_disks_and_needs_consent() {
    let lab = lab_with_a_vm();
    let lost = |slot: &str| Effect::Destroy {
        lost: vec![format!(
            "{slot} (local-lvm:vm-100-disk-0{})",
            if slot == "scsi0" { ", 8G" } else { "" }
        )],
    };
    assert_eq!(lab.check("name: web, state: absent").changes[0].effect, lost("scsi0"));
    assert_eq!(lab.run("name: web, state: absent").failure.unwrap().kind, FailureKind::Refused);
    assert_says(&lab.refused("name: db, vmid: 100, state: absent"), "is not named `db`");

    lab.converge("name: web, delete: 'scsi0,ciuser'");
    assert_eq!(lab.check("name: web, delete: unused0").changes[0].effect, lost("unused0"));
    assert_eq!(lab.run("name: web, delete: unused0").failure.unwrap().kind, FailureKind::Refused);
    assert_eq!(field(&lab.converge("vmid: 100, state: absent"), "vmid"), Value::Int(100));
}

#[test]
fn bad_arguments_are_refused_at_their_place() {
    let lab = lab_with_a_vm();
    lab.converge("name: web, clone: 9000, newid: 101");
    for (arguments, expected) in [
        ("name: web, state: absent", "several VMs are named `web`: 100, 101"),
        ("name: a_b, clone: 9000", "site.yml:1:20: "),
        ("name: a, archive: 'local:backup/none.vma'", "none.vma on pve1 does not exist"),
        ("name: a, migrate: true", "a VM named `a` does not exist"),
        ("name: a, tags: [a b]", "site.yml:1:29: `a b` is not a valid tag"),
        ("name: a, net: {net0: 'virtio,bridge=vmbr9'}", "vmbr9"),
        (
            "name: a, scsi: {scsi99: 'local-lvm:1'}",
            "site.yml:1:29: a VM has no option or slot `scsi99`",
        ),
        ("name: a, args: -x", "only root@pam"),
        ("name: a, node: pve9", "no node `pve9`"),
        ("vmid: 5", "`5` is not a VMID"),
        ("vmid: 9000, clone: x", "needs a name or a `newid`"),
        ("vmid: 100, update: true, update_unsafe: true, scsi: {scsi0: 'local-lvm:1'}", "shrink"),
        ("name: a, update: true", "a VM named `a` does not exist"),
        ("name: a, api_host: ''", "`api_host` is missing"),
        ("name: a, api_host: 'https://127.0.0.1'", "not a URL"),
        ("name: a, api_token_secret: 'a b'", "token is malformed"),
        ("name: a, validate_certs: true", "validate_certs: false"),
    ] {
        assert_says(&lab.refused(arguments), expected);
    }
}

#[test]
fn a_password_wins_over_a_token() {
    let lab = Lab::new();
    lab.converge("name: a, args: -x, api_password: sandbox");
}
