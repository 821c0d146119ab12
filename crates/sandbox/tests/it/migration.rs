use stead_sandbox::Fault;

use crate::support::{Lab, task_path};

fn cluster() -> Lab {
    let lab = Lab::with(|options| options.nodes = 3);
    lab.clone_vm(100);
    lab
}

#[test]
fn a_local_template_reaches_another_node_only_by_migration() {
    let lab = cluster();
    let refusal = "500 can't clone VM to node 'pve2' (VM uses local storage)";
    assert_eq!(lab.call("POST ~/qemu/9000/clone", "newid=101&target=pve2&full=1").line(), refusal);
    let upid = lab.ok("POST ~/qemu/100/migrate", "target=pve2");
    assert_eq!(lab.call("GET ~/qemu/100/config", "").status, 500);
    lab.ok("POST /nodes/pve2/qemu/100/status/start", "");
    let elsewhere = task_path(&upid).replacen("pve1", "pve2", 1);
    assert_eq!(
        lab.call(&format!("GET {elsewhere}/status"), "").body["errors"]["upid"],
        "no such task"
    );
}

#[test]
fn a_running_vm_moves_only_online_and_with_its_local_disks() {
    let lab = cluster();
    lab.ok("POST ~/qemu/100/status/start", "");
    assert_eq!(
        lab.call("POST ~/qemu/100/migrate", "target=pve2").line(),
        "500 can't migrate running VM without --online"
    );
    assert_eq!(lab.task("POST ~/qemu/100/migrate", "target=pve2&online=1"), "migration aborted");
    lab.ok("POST ~/qemu/100/migrate", "target=pve2&online=1&with-local-disks=1");
    assert_eq!(lab.ok("GET /nodes/pve2/qemu/100/status/current", "")["status"], "running");
}

#[test]
fn quorum_goes_with_the_majority() {
    let lab = cluster();
    lab.inject(Fault::DeadNode { node: "pve2".into() });
    assert_eq!(lab.call("GET /nodes/pve2/qemu", "").line(), "595 No route to host");
    assert_eq!(lab.task("POST ~/qemu/100/migrate", "target=pve2"), "migration aborted");
    lab.ok("PUT ~/qemu/100/config", "cores=2");

    lab.inject(Fault::DeadNode { node: "pve3".into() });
    assert_eq!(lab.call("POST ~/qemu", "vmid=101").line(), "500 cluster not ready - no quorum?");
    assert!(lab.call("PUT ~/qemu/100/config", "cores=3").reason.ends_with("Permission denied"));
    assert_eq!(
        lab.call("POST /pools", "poolid=p").reason,
        "create pool failed: cfs-lock 'file-user_cfg' error: no quorum!"
    );
    assert_eq!(lab.config(100)["cores"], 2);
}

#[test]
fn the_guests_of_a_dead_node_end_up_unknown() {
    let lab = Lab::with(|options| (options.nodes, options.guests) = (3, 2));
    lab.inject(Fault::DeadNode { node: "pve2".into() });
    let guests = lab.ok("GET /cluster/resources", "type=vm");
    assert_eq!([&guests[0]["status"], &guests[1]["status"]], ["stopped", "unknown"]);
}
