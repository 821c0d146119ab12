use serde_json::{Value, json};
use stead_sandbox::Fault;

use crate::support::Lab;

fn started() -> Lab {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.ok("POST ~/qemu/100/status/start", "");
    lab
}

fn pending(lab: &Lab) -> Value {
    let options = lab.ok("GET ~/qemu/100/pending", "");
    let change = |option: &Value| {
        Some((
            option["key"].as_str()?.to_owned(),
            option.get("pending").or(option.get("delete"))?.clone(),
        ))
    };
    options.as_array().unwrap().iter().filter_map(change).collect()
}

#[test]
fn what_cannot_be_hot_plugged_waits_for_a_reboot() {
    let lab = started();
    lab.ok(
        "PUT ~/qemu/100/config",
        "cores=2&memory=2048&name=renamed&scsi1=local-lvm:1&sata0=local-lvm:1&delete=ostype",
    );
    assert_eq!(
        pending(&lab),
        json!({ "cores": 2, "memory": "2048", "ostype": 1, "sata0": "local-lvm:vm-100-disk-1,size=1G" })
    );
    assert_eq!(
        (&lab.ok("GET ~/qemu/100/config", "")["cores"], &lab.config(100)["cores"]),
        (&json!(2), &json!(1))
    );
    lab.ok("POST ~/qemu/100/status/reboot", "");
    assert_eq!(pending(&lab), json!({}));
    assert_eq!(lab.ok("GET ~/qemu/100/status/current", "")["status"], "running");
}

#[test]
fn setting_the_present_value_again_drops_the_pending_one() {
    let lab = started();
    lab.ok("PUT ~/qemu/100/config", "cores=2");
    lab.ok("PUT ~/qemu/100/config", "cores=1");
    assert_eq!(pending(&lab), json!({}));
}

#[test]
fn a_failed_hot_unplug_is_a_400_after_the_rest_was_saved() {
    let lab = started();
    lab.inject(Fault::HungGuest { vmid: Some(100) });
    let reply = lab.call("PUT ~/qemu/100/config", "delete=net0&description=kept");
    assert_eq!(
        reply.body["errors"]["net0"],
        "hotplug problem - error on hot-unplugging device 'net0' - still busy in guest?\n"
    );
    assert_eq!(
        (&lab.config(100)["description"], pending(&lab)),
        (&json!("kept"), json!({ "net0": 1 }))
    );
}

#[test]
fn a_hung_guest_times_out_unless_forced() {
    let lab = started();
    lab.inject(Fault::HungGuest { vmid: None });
    assert_eq!(
        lab.task("POST ~/qemu/100/status/shutdown", ""),
        "VM quit/powerdown failed - got timeout"
    );
    assert_eq!(lab.task("POST ~/qemu/100/status/shutdown", "forceStop=1"), "OK");
}

#[test]
fn the_agent_has_three_ways_to_be_absent() {
    let lab = started();
    let ping = || lab.call("POST ~/qemu/100/agent/ping", "").line();
    lab.inject(Fault::SilentAgent { vmid: Some(100) });
    assert_eq!(ping(), "500 QEMU guest agent is not running");
    lab.ok("POST ~/qemu/100/status/stop", "");
    assert_eq!(ping(), "500 VM 100 is not running");
    lab.ok("PUT ~/qemu/100/config", "delete=agent");
    assert_eq!(ping(), "500 No QEMU guest agent configured");
}

#[test]
fn a_hibernated_vm_is_locked_until_it_starts() {
    let lab = started();
    lab.ok("POST ~/qemu/100/status/suspend", "todisk=1");
    assert_eq!(lab.call("PUT ~/qemu/100/config", "cores=2").line(), "500 VM is locked (suspended)");
    lab.ok("POST ~/qemu/100/status/start", "");
    assert_eq!((lab.config(100).get("lock"), lab.config(100).get("vmstate")), (None, None));
}

#[test]
fn a_missing_snippet_shows_only_at_start() {
    let lab = Lab::new();
    lab.clone_vm(100);
    lab.ok("PUT ~/qemu/100/config", "cicustom=user=local:snippets/u.yaml");
    assert_eq!(
        lab.task("POST ~/qemu/100/status/start", ""),
        "volume 'local:snippets/u.yaml' does not exist"
    );
    lab.place_file("pve1", "/var/lib/vz/snippets/u.yaml", 10).unwrap();
    assert_eq!(lab.task("POST ~/qemu/100/status/start", ""), "OK");
}
