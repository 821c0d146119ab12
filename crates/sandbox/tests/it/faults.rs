use serde_json::json;
use stead_sandbox::Fault;

use crate::support::{Lab, send};

#[test]
fn a_connection_drops_before_or_after_the_write() {
    let lab = Lab::new();
    let (request, times) = ("POST /pools".to_owned(), Some(1));
    lab.inject(Fault::DropBefore { request: request.clone(), times });
    lab.inject(Fault::DropAfter { request, times });
    for pool in ["poolid=lost", "poolid=kept"] {
        let request = lab
            .request("POST /pools", pool)
            .header("Authorization", format!("PVEAPIToken={}", lab.token()));
        assert!(request.send().is_err());
    }
    assert_eq!(lab.ok("GET /pools", ""), json!([{ "poolid": "kept" }]));
    assert_eq!(
        lab.requests().iter().map(|request| request.status).collect::<Vec<_>>(),
        [0, 0, 200]
    );
}

#[test]
fn a_failed_task_leaves_nothing_behind() {
    let lab = Lab::new();
    lab.inject(Fault::FailTask {
        task: "qmcreate:100".into(),
        message: "no space".into(),
        times: Some(1),
    });
    assert_eq!(lab.task("POST ~/qemu", "vmid=100"), "no space");
    assert_eq!(lab.task("POST ~/qemu", "vmid=100"), "OK");
}

#[test]
fn a_held_lock_times_out_as_often_as_asked() {
    let lab = Lab::new();
    lab.inject(Fault::HeldLock { vmid: 9000, times: Some(1) });
    assert!(lab.call("PUT ~/qemu/9000/config", "cores=2").reason.ends_with("got timeout"));
    lab.ok("PUT ~/qemu/9000/config", "cores=2");
}

#[test]
fn another_process_injects_faults_and_reads_counts_with_the_token() {
    let lab = Lab::new();
    let inject = |fault: &'static str| lab.request("POST /sandbox/faults", "").body(fault);
    let with_token = |fault| {
        send(inject(fault).header("Authorization", format!("PVEAPIToken={}", lab.token()))).status
    };
    let refuse =
        r#"{"fault": "refuse", "request": "GET */qemu", "status": 596, "message": "Broken pipe"}"#;
    assert_eq!(
        (send(inject(refuse)).status, with_token(r#"{"fault": "nope"}"#), with_token(refuse)),
        (401, 400, 200)
    );
    assert_eq!(lab.call("GET ~/qemu", "").line(), "596 Broken pipe");
    lab.ok("DELETE /sandbox/faults", "");
    lab.ok("GET ~/qemu", "");
    assert_eq!(lab.ok("GET /sandbox/counts", ""), json!({ "GET /nodes/{node}/qemu": 2 }));
}

#[test]
fn the_request_log_masks_passwords() {
    let lab = Lab::new();
    lab.ok("PUT ~/qemu/9000/config", "cipassword=hunter2&cores=2");
    let request = &lab.requests()[0];
    assert!(request.is_write() && request.matches("PUT */9000/config"));
    assert_eq!(json!(request.params), json!({ "cipassword": "**********", "cores": "2" }));
}
