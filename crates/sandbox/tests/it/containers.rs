use stead_sandbox::{Fault, Stage};

use crate::support::Lab;

const WITH_DATA: &str = "rootfs=local-lvm:2&mp0=local-lvm:1,mp=/data";

#[test]
fn a_mount_point_is_replaced_set_aside_and_destroyed_in_steps() {
    let lab = Lab::new();
    lab.container(200, WITH_DATA);
    assert_eq!(lab.container_config(200)["mp0"], "local-lvm:vm-200-disk-1,mp=/data,size=1G");
    lab.ok("PUT ~/lxc/200/config", "mp0=local-lvm:vm-200-disk-1,mp=/srv,size=9G");
    let config = lab.container_config(200);
    assert_eq!(config["mp0"], "local-lvm:vm-200-disk-1,mp=/srv,size=1G");
    assert!(config["unused0"].is_null());
    lab.ok("PUT ~/lxc/200/config", "mp0=local-lvm:1,mp=/srv");
    assert_eq!(lab.container_config(200)["unused0"], "local-lvm:vm-200-disk-1");
    lab.ok("PUT ~/lxc/200/config", "delete=unused0,mp0");
    assert_eq!(lab.volumes("local-lvm"), ["local-lvm:vm-200-disk-0", "local-lvm:vm-200-disk-2"]);
    lab.ok("DELETE ~/lxc/200", "");
    assert_eq!(lab.volumes("local-lvm"), [""; 0]);
}

#[test]
fn a_running_container_takes_some_changes_at_once_and_others_when_it_stops() {
    let lab = Lab::new();
    lab.container(200, &format!("{WITH_DATA}&start=1"));
    lab.ok("PUT ~/lxc/200/config", "memory=1024&tty=4&mp1=local-lvm:1,mp=/new&delete=mp0");
    let config = lab.container_config(200);
    assert_eq!(config["memory"], 1024);
    assert!(config["tty"].is_null() && config["mp0"].is_string() && config["mp1"].is_string());
    let refused = lab.call("PUT ~/lxc/200/config", "memory=64&net0=name=eth0,bridge=vmbr7");
    assert_eq!(
        refused.body["errors"]["net0"],
        "unable to hotplug net0: bridge 'vmbr7' does not exist\n"
    );
    lab.ok("POST ~/lxc/200/status/shutdown", "");
    let config = lab.container_config(200);
    assert_eq!((&config["memory"], &config["tty"]), (&1024.into(), &4.into()));
    assert_eq!(config["unused0"], "local-lvm:vm-200-disk-1");
}

#[test]
fn refusals_come_at_once_where_a_vm_has_them_in_the_task() {
    let lab = Lab::new();
    lab.container(200, &format!("{WITH_DATA}&start=1"));
    for (line, params, reason) in [
        ("POST ~/lxc/200/status/start", "", "CT 200 already running"),
        ("PUT ~/lxc/200/resize", "disk=rootfs&size=1G", "unable to shrink disk size"),
        ("PUT ~/lxc/200/resize", "disk=rootfs&size=2G", "disk is already at specified size"),
        (
            "POST ~/lxc/200/move_volume",
            "volume=mp0&storage=local",
            "cannot move volumes of a running container",
        ),
        (
            "POST ~/lxc/200/clone",
            "newid=201",
            "Full clone of a running container is only possible from a snapshot",
        ),
        ("POST ~/lxc/200/template", "", "you can't convert a CT to template if the CT is running"),
        ("DELETE ~/lxc/200", "", "unable to destroy CT 200 - container is running"),
        ("PUT ~/lxc/200/config", "delete=rootfs", "unable to delete required option 'rootfs'"),
        (
            "PUT ~/lxc/200/config",
            "net0=name=e,bridge=vmbr0,mtu=9000",
            "net0: MTU size '9000' is bigger than bridge MTU '1500'",
        ),
    ] {
        assert_eq!(lab.call(line, params).line(), format!("500 {reason}"));
    }
    lab.ok("PUT ~/lxc/200/resize", "disk=mp0&size=+512M");
    assert_eq!(lab.container_config(200)["mp0"], "local-lvm:vm-200-disk-1,mp=/data,size=1536M");
    lab.ok("POST ~/lxc/200/snapshot", "snapname=now");
    lab.ok("POST ~/lxc/200/clone", "newid=201&snapname=now");
    lab.ok("DELETE ~/lxc/200", "force=1");
}

#[test]
fn a_template_is_locked_while_it_is_cloned() {
    let lab = Lab::new();
    lab.container(200, "");
    lab.ok("POST ~/lxc/200/template", "");
    lab.settle();
    assert_eq!(lab.container_config(200)["rootfs"], "local-lvm:base-200-disk-0,size=4G");
    lab.inject(Fault::SlowTask { task: "vzclone:*".into(), seconds: None, stage: Stage::Working });
    let first = lab.call("POST ~/lxc/200/clone", "newid=201").data();
    assert_eq!(lab.call("POST ~/lxc/200/clone", "newid=202").line(), "500 CT is locked (disk)");
    assert_eq!(lab.container_config(201)["lock"], "create");
    lab.clear_faults();
    assert_eq!(lab.outcome(&first), "OK");
    assert_eq!(
        lab.call("POST ~/lxc/200/clone", "newid=201").line(),
        "500 CT 201 already exists on node 'pve1'"
    );
    assert!(lab.container_config(200)["lock"].is_null());
}

#[test]
fn a_running_container_migrates_only_by_a_restart() {
    let lab = Lab::with(|options| options.nodes = 2);
    lab.container(200, "start=1");
    assert_eq!(lab.task("POST ~/lxc/200/migrate", "target=pve2&online=1"), "migration aborted");
    lab.ok("POST ~/lxc/200/snapshot", "snapname=kept");
    assert_eq!(lab.task("POST ~/lxc/200/migrate", "target=pve2&restart=1"), "migration aborted");
    lab.ok("DELETE ~/lxc/200/snapshot/kept", "");
    lab.ok("POST ~/lxc/200/migrate", "target=pve2&restart=1");
    assert_eq!(lab.ok("GET /nodes/pve2/lxc/200/status/current", "")["status"], "running");
    assert_eq!(lab.volumes("local-lvm"), [""; 0]);
}

#[test]
fn volumes_move_to_other_storages_and_containers() {
    let lab = Lab::new();
    lab.ok("POST /storage", "storage=files&type=dir&path=/srv/files&content=rootdir");
    lab.container(200, WITH_DATA);
    lab.container(201, "");
    lab.ok("POST ~/lxc/200/move_volume", "volume=mp0&storage=files");
    assert_eq!(lab.container_config(200)["unused0"], "local-lvm:vm-200-disk-1");
    lab.ok("POST ~/lxc/200/move_volume", "volume=mp0&target-vmid=201&target-volume=mp3");
    assert_eq!(lab.container_config(201)["mp3"], "files:201/vm-201-disk-0.raw,mp=/data,size=1G");
    assert_eq!(
        lab.task("POST ~/lxc/201/snapshot", "snapname=no"),
        "snapshot feature is not available"
    );
}

#[test]
fn a_privileged_container_takes_more_rights() {
    let lab = Lab::new();
    lab.container(200, "unprivileged=0");
    let user = lab.user("dev", "/vms=PVEVMAdmin /storage=PVEDatastoreUser");
    let create = "vmid=201&ostemplate=local:vztmpl/debian-13.tar.zst&storage=local-lvm";
    let refusal = |line, params: &str| lab.call_as(&user, line, params).reason;
    assert_eq!(
        refusal("POST ~/lxc", &format!("{create}&unprivileged=0")),
        "Permission check failed (/, Sys.Modify)"
    );
    assert_eq!(
        refusal("PUT ~/lxc/200/config", "features=nesting=1"),
        "Permission check failed (changing feature flags for privileged container is only allowed for root@pam)"
    );
    assert_eq!(
        refusal("POST ~/lxc", &format!("{create}&net0=name=eth0,bridge=vmbr0")),
        "Permission check failed (/sdn/zones/localnetwork/vmbr0, SDN.Use)"
    );
    assert_eq!(refusal("POST ~/lxc", &format!("{create}&features=nesting=1")), "OK");
}
