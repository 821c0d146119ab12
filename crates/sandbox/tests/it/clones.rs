use crate::support::Lab;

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
