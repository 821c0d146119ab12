use crate::support::Lab;

#[test]
fn a_disk_that_is_excluded_does_not_come_back() {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.ok("PUT ~/qemu/100/config", "scsi1=local-lvm:1,backup=0");
    lab.ok("POST ~/vzdump", "vmid=100&storage=local&compress=zstd");
    let archive = &lab.volumes("local")[0];
    let text = lab.ok("GET ~/vzdump/extractconfig", &format!("volume={archive}"));
    assert!(
        text.as_str().unwrap().ends_with("\n#qmdump#map:scsi0:drive-scsi0:local-lvm:raw:\n"),
        "{text}"
    );

    lab.ok("POST ~/qemu", &format!("vmid=101&archive={archive}&unique=1"));
    let (old, new) = (lab.config(100), lab.config(101));
    assert_eq!(new["scsi0"], "local-lvm:vm-101-disk-0,size=8G");
    assert!(new["scsi1"].is_null() && new["net0"] != old["net0"]);

    let again = lab.call("POST ~/qemu", &format!("vmid=100&archive={archive}"));
    assert_eq!(again.line(), "500 unable to restore VM 100 - VM 100 already exists on node 'pve1'");
    lab.ok("POST ~/qemu", &format!("vmid=100&archive={archive}&force=1"));
    let restored = lab.config(100);
    assert_eq!(
        (&restored["net0"], &restored["unused0"]),
        (&old["net0"], &"local-lvm:vm-100-disk-1".into())
    );
}

#[test]
fn restoring_over_a_container_destroys_all_of_its_volumes() {
    let lab = Lab::new();
    lab.container(200, "rootfs=local-lvm:2&mp0=local-lvm:1,mp=/data&hostname=db");
    lab.ok("POST ~/vzdump", "vmid=200");
    let restore = format!(
        "vmid=200&restore=1&force=1&storage=local-lvm&ostemplate={}",
        lab.volumes("local")[0]
    );
    lab.ok("POST ~/lxc", &restore);
    assert_eq!(lab.volumes("local-lvm"), ["local-lvm:vm-200-disk-2", "local-lvm:vm-200-disk-3"]);
    assert_eq!(lab.container_config(200)["hostname"], "db");
}

#[test]
fn retention_spares_protected_backups() {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.ok("POST ~/vzdump", "vmid=100&storage=local&protected=1");
    let protected = lab.volumes("local").remove(0);
    for _ in 0..3 {
        lab.ok("POST ~/vzdump", "vmid=100&storage=local&prune-backups=keep-last=2");
    }
    let kept = lab.volumes("local");
    assert_eq!((kept.len(), &kept[0]), (3, &protected));
    assert_eq!(
        lab.task("POST ~/vzdump", "vmid=100&prune-backups=keep-last=2&remove=0"),
        "job errors"
    );
}

#[test]
fn a_guest_on_another_node_is_passed_over_without_a_task() {
    let lab = Lab::with(|options| options.nodes = 2);
    assert_eq!(lab.ok("POST /nodes/pve2/vzdump", "vmid=9000"), "OK");
    let user = lab.user("dev", "/storage=PVEDatastoreUser");
    let task = lab.call_as(&user, "POST ~/vzdump", "vmid=9000").data();
    assert!(lab.outcome(&task).contains("Permission check failed (/vms/9000, VM.Backup)"));
}
