//! Races, crashes, lost answers and guests that do not cooperate.

use std::process::Stdio;
use std::time::Duration;

use stead_pve_api::Method::{Delete, Post};
use stead_sandbox::{Fault, Stage};

use super::lab::{CLONE, Lab, project_for};

fn stopped_clone() -> String {
    format!("name = \"ours\"\nstarted = false\n{CLONE}")
}

#[test]
fn two_processes_make_forty_guests_between_them() {
    let lab = Lab::new();
    lab.declare(&format!("count = 20\n{CLONE}"));
    let other = project_for(&lab.sandbox);
    other.write("main.tf", lab.project.read("main.tf"));
    std::thread::scope(|scope| {
        scope.spawn(|| other.run(&["apply", "-auto-approve"]).exits(0));
        lab.apply();
    });
    assert_eq!(lab.guests().len(), 40);
    other.run(&["destroy", "-auto-approve"]).exits(0);
    lab.plan().exits(0);
    assert_eq!(lab.guests().len(), 20);
}

#[test]
fn a_lock_timeout_is_waited_out() {
    let lab = Lab::new();
    let message = "cfs-lock 'storage-local-lvm' error: got lock request timeout".into();
    lab.sandbox.inject(Fault::FailTask { task: "qmclone:*".into(), message, times: Some(1) });
    lab.declare(&stopped_clone()).apply();
    assert_eq!((lab.guests(), lab.count("POST */clone")), (vec![100], 2));
}

#[test]
fn a_kill_at_any_stage_of_a_create_strands_nothing() {
    for (task, stage, sent) in [
        ("qmclone:*", Stage::Queued, "POST */clone"),
        ("qmclone:*", Stage::Claimed, "POST */clone"),
        ("qmclone:*", Stage::Working, "POST */clone"),
        ("qmstart:*", Stage::Queued, "POST */start"),
    ] {
        let lab = Lab::new();
        lab.sandbox.inject(Fault::SlowTask { task: task.into(), stage, seconds: None });
        let mut command = lab.declare(CLONE).project.command(&["apply", "-auto-approve"]);
        let mut apply = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while lab.count(sent) == 0 {
            assert!(apply.try_wait().unwrap().is_none(), "it ended before {sent}");
            std::thread::sleep(Duration::from_millis(5));
        }
        apply.kill().unwrap();
        apply.wait().unwrap();
        // The task is still stalled when the next run starts to look.
        lab.sandbox.clear_requests();
        std::thread::scope(|scope| {
            let next = scope.spawn(|| lab.apply());
            while lab.count("GET /nodes/*") == 0 && !next.is_finished() {
                std::thread::sleep(Duration::from_millis(5));
            }
            lab.sandbox.clear_faults();
        });
        lab.sandbox.settle();
        assert_eq!(lab.guests().len(), 1, "{task} at {stage:?}");
    }
}

#[test]
fn a_create_whose_answer_is_lost_is_not_sent_twice() {
    for (body, request) in [(CLONE, "POST */clone"), ("", "POST /nodes/pve1/qemu")] {
        let lab = Lab::new();
        lab.sandbox.inject(Fault::DropAfter { request: request.into(), times: Some(1) });
        lab.declare(body).try_apply().exits(1).says("it was not sent again");
        assert_eq!(lab.count(request), 1);
        lab.apply();
        assert_eq!(lab.guests().len(), 1);
    }
}

#[test]
fn a_stranger_who_took_the_id_of_a_failed_create_is_left_alone() {
    let lab = Lab::new();
    lab.sandbox.inject(Fault::DropBefore { request: "POST */clone".into(), times: Some(1) });
    lab.declare(&stopped_clone()).try_apply().exits(1);
    lab.call(Post, "nodes/pve1/qemu/9000/clone", &[("newid", "100"), ("name", "ours")]);
    let stranger = lab.vm(100);
    lab.apply();
    assert_eq!((lab.guests(), lab.vm(100)), (vec![100, 101], stranger));
}

#[test]
fn a_reused_vmid_stops_the_run_and_a_missing_guest_is_made_again() {
    let lab = Lab::new();
    lab.declare(&stopped_clone()).apply();
    lab.call(Delete, "nodes/pve1/qemu/100", &[]);
    lab.plan().exits(2).says("1 to add, 0 to change, 0 to destroy");
    lab.call(Post, "nodes/pve1/qemu/9000/clone", &[("newid", "100"), ("name", "ours")]);
    lab.declare(&format!("tags = [\"a\"]\n{}", stopped_clone()));
    for command in ["apply", "destroy"] {
        for refresh in ["-refresh=true", "-refresh=false"] {
            let run = || {
                lab.run(&[command, "-auto-approve", refresh])
                    .exits(1)
                    .says("is not the VM that the state describes")
            };
            assert_eq!(lab.writes_of(run), [""; 0]);
        }
    }
}

#[test]
fn a_dead_node_is_an_error_not_a_deletion() {
    let lab = Lab::with_nodes(3);
    lab.declare("node_name = \"pve2\"\nstarted = false").apply();
    lab.sandbox.inject(Fault::DeadNode { node: "pve2".into() });
    lab.plan().exits(1).says("cannot reach its node `pve2`").never_says("to add");
}

#[test]
fn a_silent_agent_costs_its_timeout_once() {
    let lab = Lab::new();
    lab.sandbox.inject(Fault::SilentAgent { vmid: None });
    lab.declare(&format!("agent {{\nenabled = true\ntimeout = \"1s\"\n}}\n{CLONE}"));
    lab.apply().says("did not answer in 1 s");
    lab.sandbox.clear_requests();
    lab.plan().exits(0);
    assert_eq!(lab.count("GET */agent/*"), 1);
}

#[test]
fn a_missing_privilege_for_the_agent_is_reported_at_once() {
    let lab = Lab::new();
    let message =
        "Permission check failed (/vms/100, VM.GuestAgent.Audit|VM.GuestAgent.Unrestricted)".into();
    lab.sandbox.inject(Fault::Refuse {
        request: "GET */agent/*".into(),
        status: 403,
        message,
        times: None,
    });
    lab.declare(&format!("agent {{\nenabled = true\n}}\n{CLONE}"))
        .try_apply()
        .exits(0)
        .says("VM.GuestAgent.Audit");
    assert_eq!(lab.count("GET */agent/*"), 1);
}

#[test]
fn a_guest_that_ignores_shutdown_is_still_destroyed() {
    let lab = Lab::new();
    lab.declare(&format!("timeout_shutdown_vm = 1\n{CLONE}")).apply();
    lab.sandbox.inject(Fault::HungGuest { vmid: None });
    lab.run(&["destroy", "-auto-approve"]).exits(0);
    assert_eq!(lab.guests(), [0; 0]);
}
