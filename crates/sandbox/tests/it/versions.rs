use serde_json::json;
use stead_sandbox::Version;

use crate::support::Lab;

fn pve8() -> Lab {
    Lab::with(|options| options.version = Version::Pve8)
}

#[test]
fn pve8_has_the_error_only_in_the_reason_phrase() {
    let reply = pve8().call("GET ~/qemu/100/config", "");
    assert_eq!(reply.reason, "Configuration file 'nodes/pve1/qemu-server/100.conf' does not exist");
    assert_eq!(reply.body, json!({ "data": null }));
}

#[test]
fn each_version_has_its_own_privileges_and_options() {
    for (lab, statuses) in [(pve8(), [200, 400, 400]), (Lab::new(), [400, 200, 200])] {
        let calls = [
            ("POST /access/roles", "roleid=old&privs=VM.Monitor"),
            ("POST /access/roles", "roleid=new&privs=VM.GuestAgent.Audit"),
            ("PUT ~/qemu/9000/config", "allow-ksm=0"),
        ];
        assert_eq!(calls.map(|(line, params)| lab.call(line, params).status), statuses);
    }
}

#[test]
fn pve8_guards_the_agent_with_vm_monitor() {
    let lab = pve8();
    let token = lab.user("ann", "/=PVEAuditor");
    assert_eq!(
        lab.call_as(&token, "POST ~/qemu/9000/agent/ping", "").line(),
        "403 Permission check failed (/vms/9000, VM.Monitor)"
    );
}
