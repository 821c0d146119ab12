use stead_sandbox::{Fault, Stage};

use crate::support::{Lab, task_path};

#[test]
fn a_clone_starts_reports_its_address_and_is_destroyed() {
    let lab = Lab::new();
    lab.ok("POST ~/qemu/9000/clone", "newid=100&name=web&full=1");
    lab.ok("PUT ~/qemu/100/config", "ipconfig0=ip=dhcp&cores=2");
    lab.ok("PUT ~/qemu/100/resize", "disk=scsi0&size=10G");
    assert_eq!(lab.config(100)["scsi0"], "local-lvm:vm-100-disk-0,size=10G");
    lab.ok("POST ~/qemu/100/status/start", "");
    let interfaces = lab.ok("GET ~/qemu/100/agent/network-get-interfaces", "");
    assert_eq!(interfaces["result"][1]["ip-addresses"][0]["ip-address"], "198.18.1.1");
    assert_eq!(lab.call("DELETE ~/qemu/100", "").line(), "500 VM 100 is running - destroy failed");
    lab.ok("POST ~/qemu/100/status/shutdown", "");
    lab.ok("DELETE ~/qemu/100", "");
    assert_eq!(lab.ok("GET /cluster/nextid", ""), "100");
}

#[test]
fn a_thin_clone_does_not_hold_on_to_its_template() {
    let lab = Lab::new();
    lab.clone_vm(100);
    assert_eq!(lab.config(100)["scsi0"], "local-lvm:vm-100-disk-0,size=8G");
    assert_eq!(lab.task("DELETE ~/qemu/9000", ""), "OK");
}

fn stall(task: &str, stage: Stage) -> Fault {
    Fault::SlowTask { task: task.into(), stage, seconds: None }
}

#[test]
fn a_clone_in_progress_locks_both_ends_and_vanishes_when_aborted() {
    let lab = Lab::new();
    lab.inject(stall("qmclone:*", Stage::Working));
    let upid = lab.call("POST ~/qemu/9000/clone", "newid=100&full=1").data();
    assert_eq!(lab.outcome(&upid), "running");
    assert_eq!(lab.call("PUT ~/qemu/100/config", "cores=2").line(), "500 VM is locked (clone)");
    let timeout = "500 can't lock file '/var/lock/qemu-server/lock-9000.conf' - got timeout";
    assert_eq!(lab.call("PUT ~/qemu/9000/config", "cores=2").line(), timeout);

    lab.ok(&format!("DELETE {}", task_path(&upid)), "");
    assert!(lab.outcome(&upid).starts_with("clone failed: copy failed"));
    lab.clear_faults();
    lab.clone_vm(100);
    assert_eq!(lab.config(100)["scsi0"], "local-lvm:vm-100-disk-0,size=8G");
}

#[test]
fn the_loser_of_a_race_for_a_vmid_fails_only_in_its_task() {
    let lab = Lab::new();
    lab.inject(stall("qmclone:*", Stage::Queued));
    let upids = [(); 2].map(|()| lab.call("POST ~/qemu/9000/clone", "newid=100").data());
    lab.clear_faults();
    let mut outcomes = upids.map(|upid| lab.outcome(&upid));
    outcomes.sort();
    assert_eq!(outcomes, ["OK", "unable to create VM 100: config file already exists"]);
}

#[test]
fn the_cluster_list_lags_behind_the_node() {
    let lab = Lab::with(|options| options.time_scale = 0.1);
    lab.inject(Fault::FrozenStatus);
    let listed = || lab.ok("GET /cluster/resources", "type=vm")[0].take();
    lab.clone_vm(100);
    assert_eq!((&listed()["status"], listed().get("name")), (&"unknown".into(), None));
    assert_eq!(lab.ok("GET ~/qemu", "")[0]["name"], "vm100");
    lab.refresh_status();
    lab.ok("DELETE ~/qemu/100", "");
    lab.ok("POST ~/qemu", "vmid=100&name=other");
    assert_eq!(listed()["name"], "vm100");
    lab.refresh_status();
    assert_eq!(listed()["name"], "other");
}

#[test]
fn allocating_into_a_used_slot_keeps_the_old_disk_until_unused_is_deleted() {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.ok("PUT ~/qemu/100/config", "scsi0=local-lvm:1,ssd=on");
    assert_eq!(lab.config(100)["scsi0"], "local-lvm:vm-100-disk-1,size=1G,ssd=1");
    assert_eq!(lab.config(100)["unused0"], "local-lvm:vm-100-disk-0");
    lab.ok("PUT ~/qemu/100/config", "delete=unused0");
    let reply = lab.call("PUT ~/qemu/100/config", "scsi1=local-lvm:vm-100-disk-0");
    assert_eq!(reply.line(), "500 volume 'local-lvm:vm-100-disk-0' does not exist");
}

#[test]
fn a_disk_that_a_snapshot_holds_cannot_be_destroyed() {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.ok("POST ~/qemu/100/snapshot", "snapname=before");
    lab.ok("PUT ~/qemu/100/config", "delete=scsi0");
    assert!(
        lab.call("PUT ~/qemu/100/config", "delete=unused0")
            .reason
            .ends_with("still in use (snapshot?)")
    );
    lab.ok("POST ~/qemu/100/snapshot/before/rollback", "");
    let config = lab.config(100);
    assert_eq!((&config["boot"], config.get("unused0")), (&"order=scsi0".into(), None));
}

#[test]
fn a_disk_handed_to_another_vm_takes_its_name() {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.clone_vm(101);
    lab.ok("POST ~/qemu/100/move_disk", "disk=scsi0&target-vmid=101&target-disk=scsi1");
    assert_eq!(lab.config(101)["scsi1"], "local-lvm:vm-101-disk-1,size=8G");
    assert_eq!(lab.config(100).get("scsi0"), None);
}

#[test]
fn a_network_device_without_a_mac_gets_a_new_one_each_time() {
    let lab = Lab::new();
    let set = || {
        lab.ok("PUT ~/qemu/9000/config", "net0=tag=5,model=virtio,bridge=vmbr0");
        lab.config(9000)["net0"].as_str().unwrap().to_owned()
    };
    let first = set();
    assert!(
        first.starts_with("virtio=BC:24:11:") && first.ends_with(",bridge=vmbr0,tag=5"),
        "{first}"
    );
    assert_ne!(first, set());
}
