use stead_pve_api::Method::Post;
use stead_sandbox::Fault;

use super::{CLONE, CONTAINER, HEAD, Lab, add_container_template, clone, play};

const DESTROY: [&str; 3] = ["destroy", "-auto-approve", "--backup-before-destroy=local"];

#[test]
fn guests_come_back_with_an_empty_plan() {
    let lab = Lab::new();
    add_container_template(&lab);
    lab.call(Post, "pools", &[("poolid", "lab")]);
    lab.declare(&format!("name = \"web\"\npool_id = \"lab\"\n{CLONE}"));
    lab.project.write("box.tf", CONTAINER);
    lab.apply();
    lab.run(&["restore"]).exits(0).says("No backup");
    lab.run(&DESTROY).exits(0).says("(last backup: none found; a new one goes to local first)");
    assert_eq!(lab.guests(), [0; 0]);
    lab.run(&["restore"]).exits(0).says("web").says("just now").says("local:backup/vzdump-lxc-");
    lab.run(&["restore", "wbe"]).exits(1).says("did you mean `web`?");
    for name in ["web", "box"] {
        lab.run(&["restore", name]).exits(0).says("in the state again").says("Started it again");
    }
    lab.plan().exits(0);
    lab.run(&["plan", "-destroy"]).exits(0).says("(web) on pve1 (last backup: just now)");
    lab.run(&["restore", "web"]).exits(1).says("never overwrites");
    lab.run(&["restore", "web", "--vmid", "500"]).exits(0).says("stopped copy");
    lab.plan().exits(0);
}

#[test]
fn the_backup_of_an_earlier_guest_with_the_id_does_not_count() {
    let lab = Lab::new();
    lab.declare(CLONE).apply();
    lab.run(&DESTROY).exits(0);
    lab.apply();
    lab.run(&["plan", "-destroy"]).exits(0).says("VM 100").says("(last backup: none found)");
}

#[test]
fn nothing_is_destroyed_that_no_backup_holds() {
    let lab = Lab::new();
    lab.declare(CLONE).apply();
    lab.run(&["destroy", "-auto-approve", "-backup-before-destroy=local-lvm"])
        .exits(1)
        .says("does not take backups");

    lab.sandbox.inject(Fault::FailTask {
        task: "vzdump*".into(),
        message: "disk full".into(),
        times: None,
    });
    lab.run(&DESTROY).exits(1).says("so nothing was destroyed");
    assert!(lab.vm(100).state.running);
    lab.sandbox.clear_faults();

    let writes = lab.writes_of(|| {
        lab.call(
            Post,
            "nodes/pve1/storage/local-lvm/content",
            &[("vmid", "100"), ("filename", "vm-100-disk-7"), ("size", "1G")],
        );
        lab.run(&DESTROY).exits(1).says("vm-100-disk-7: it is not in the configuration");
        lab.call(
            Post,
            "nodes/pve1/qemu/100/config",
            &[("scsi1", "local-lvm:vm-100-disk-7,backup=0")],
        );
        lab.run(&DESTROY).exits(1).says("it has `backup=0`")
    });
    assert_eq!(writes.len(), 2, "{writes:?}");
}

#[test]
fn playbooks_back_up_before_a_disk_or_a_guest_goes() {
    let lab = Lab::new();
    clone(
        &lab,
        100,
        &[("name", "db"), ("scsi1", "local-lvm:2"), ("scsi2", "local-lvm:2,backup=0")],
    );
    lab.project.write("stead.toml", "backup_before_destroy = 'local'");
    let run = |task: &str| {
        play(&lab, "site.yml", &[task]);
        lab.run(&["playbook", "site.yml", "--allow-destroy"])
    };
    run("proxmox_disk: {vmid: 100, disk: scsi2, state: absent}").exits(2).says("`backup=0`");
    run("proxmox_kvm: {vmid: 100, state: absent}").exits(2).says("`backup=0`");
    run("proxmox_disk: {vmid: 100, disk: scsi1, state: absent}")
        .exits(0)
        .says("(last backup: none found");
    assert_eq!((lab.option(100, "scsi1"), lab.option(100, "scsi2").is_some()), (None, true));
    lab.project.write("main.tf", HEAD);
    lab.run(&["restore", "db", "--vmid", "101"]).exits(0);
    assert!(lab.option(101, "scsi1").is_some());
    run("proxmox_kvm: {vmid: 101, state: absent}").exits(0);
    lab.run(&["restore", "101"]).exits(0).says("stead adopt --id 101");
}
