use stead_core::parallel_map;
use stead_pve_api::{Method, Params, path};
use stead_sandbox::{Fault, Options, Stage};
use stead_template::Value;

use crate::support::{Lab, assert_says, field, new_process, warnings};

const CLONE: &str = "name: web, clone: debian-template";

#[test]
fn a_clone_is_made_once_even_while_the_clusters_list_lags() {
    let lab = Lab::new();
    lab.sandbox.inject(Fault::FrozenStatus);
    assert_eq!(field(&lab.converge(CLONE), "vmid"), Value::Int(100));
    for spelling in
        [CLONE, "name: web, clone: 9000", "name: web, clone: any, vmid: 9000, newid: 100"]
    {
        assert_eq!(field(&lab.settled(spelling), "vmid"), Value::Int(100));
    }
    assert_eq!(lab.vm_count(), 2);
    assert_says(lab.config(100)["scsi0"].as_str().unwrap(), "local-lvm:vm-100-disk-0");
}

#[test]
fn several_hosts_at_once_make_one_vm_for_each_name() {
    let lab = Lab::new();
    let outcomes =
        parallel_map(0..12, 12, |host| lab.run(&format!("name: web{}, clone: 9000", host % 3)));
    assert!(outcomes.iter().all(|outcome| outcome.failure.is_none()), "{outcomes:?}");
    assert_eq!((outcomes.iter().filter(|outcome| outcome.changed).count(), lab.vm_count()), (3, 4));
    assert!(
        (3..12).all(|host| field(&outcomes[host], "vmid") == field(&outcomes[host % 3], "vmid"))
    );
}

#[test]
fn several_processes_at_once_make_one_vm() {
    for (stage, task) in [
        (Stage::Queued, CLONE),
        (Stage::Claimed, CLONE),
        (Stage::Queued, "name: web, clone: 9000, newid: 100"),
    ] {
        let lab = Lab::new();
        lab.sandbox.inject(Fault::SlowTask { task: "qmclone:*".into(), stage, seconds: Some(0.3) });
        let outcomes = parallel_map(0..3, 3, |_| Lab::run_in(&new_process(), &lab.context(), task));
        assert!(
            outcomes.iter().all(|outcome| field(outcome, "vmid") == Value::Int(100)),
            "{outcomes:?}"
        );
        assert_eq!(
            (outcomes.iter().filter(|outcome| outcome.changed).count(), lab.vm_count()),
            (1, 2)
        );
    }
}

#[test]
fn a_clone_waits_for_its_source_whatever_lock_it_asks_for() {
    let lab = Lab::new();
    lab.sandbox.inject(Fault::SlowTask {
        task: "qmclone:9000".into(),
        stage: Stage::Working,
        seconds: None,
    });
    let clone = path!["nodes", "pve1", "qemu", "9000", "clone"];
    lab.client.request(Method::Post, &clone, &Params::new().with("newid", "100")).unwrap();
    lab.sandbox.settle();
    assert_eq!(lab.config(100)["lock"], "clone");
    let outcome = std::thread::scope(|scope| {
        let cloning = scope.spawn(|| lab.run("name: copy, clone: 100, lock: backup"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        lab.sandbox.clear_faults();
        cloning.join().unwrap()
    });
    assert!(outcome.changed && outcome.failure.is_none(), "{outcome:?}");
}

#[test]
fn a_clone_goes_to_its_target_and_pool() {
    let lab = Lab::with(Options { nodes: 2, ..Options::for_tests() });
    lab.client
        .request(Method::Post, &path!["pools"], &Params::new().with("poolid", "prod"))
        .unwrap();
    lab.converge(&format!("{CLONE}, target: pve2, pool: prod, storage: local-lvm, newid: 150"));
    let all = lab.client.get(&path!["cluster", "resources"]).unwrap();
    let vm = all.as_array().unwrap().iter().find(|it| it["vmid"] == 150).unwrap();
    assert_eq!([&vm["node"], &vm["pool"]], ["pve2", "prod"]);
    lab.converge("name: linked, clone: 9000, full: false");
    assert_says(&lab.refused("name: b, clone: 9000, storage: nope"), "site.yml:1:45: ");
}

#[test]
fn what_a_clone_does_not_take_is_named() {
    let lab = Lab::new();
    let outcome = lab
        .converge(&format!("{CLONE}, cores: 7, sockets: 1, net: {{net1: 'virtio,bridge=vmbr0'}}"));
    assert_eq!(
        warnings(&outcome),
        ["not applied, because a clone takes its source's options: `cores`, `net1`"]
    );
    assert_says(
        warnings(&lab.settled("name: db, clone: 9000, newid: 100"))[0],
        "taken by VM 100 (web)",
    );
}

#[test]
fn another_state_beside_clone_never_touches_the_source() {
    let lab = Lab::new();
    lab.settled(&format!("{CLONE}, vmid: 9000, state: absent"));
    lab.converge(CLONE);
    lab.converge(&format!("{CLONE}, state: absent"));
    assert_eq!((lab.config(9000)["name"].as_str(), lab.vm_count()), (Some("debian-template"), 1));
    assert_says(
        &lab.refused("name: debian-template, clone: debian-template, state: absent"),
        "the same name",
    );
}

#[test]
fn a_failed_task_gives_its_reason_and_a_slow_one_its_id() {
    let lab = Lab::new();
    lab.sandbox.inject(Fault::FailTask {
        task: "qmclone:*".into(),
        message: "no space".into(),
        times: Some(1),
    });
    let failed = lab.run(CLONE);
    assert!(field(&failed, "vmid").is_none());
    assert_says(&failed.failure.unwrap().message(), "no space");

    lab.sandbox.inject(Fault::SlowTask {
        task: "qmclone:*".into(),
        stage: Stage::Working,
        seconds: Some(2.0),
    });
    assert_says(&lab.run(&format!("{CLONE}, timeout: 1")).failure.unwrap().message(), "UPID:pve1:");
    lab.settled(CLONE);
    assert!(lab.config(100)["lock"].is_null());
}

#[test]
fn a_dry_run_follows_new_vms_through_later_tasks() {
    let lab = Lab::new();
    assert_eq!(field(&lab.check(CLONE), "vmid"), Value::Int(100));
    assert_eq!(field(&lab.check("name: db, clone: 9000"), "vmid"), Value::Int(101));
    let update = lab.check("name: web, update: true, cores: 4");
    assert_eq!(update.changes[0].diff.as_ref().unwrap().after, "cores: 4\n");
    assert!(lab.check("vmid: 101, state: started").changed);
    for real in ["name: web, state: started", "name: web, state: current", "name: c, clone: web"] {
        assert_says(&lab.refused(real), "`web` does not exist");
    }
}

#[test]
fn a_missing_source_is_told_from_a_token_that_sees_nothing() {
    let lab = Lab::new();
    assert_eq!(
        lab.refused("name: web, clone: debain"),
        "site.yml:1:32: a VM named `debain` does not exist"
    );
    let token = lab.client.request(
        Method::Post,
        &path!["access", "users", "root@pam", "token", "blind"],
        &Params::new(),
    );
    let login =
        format!("api_token_id: root@pam!blind, api_token_secret: {}", token.unwrap()["value"]);
    for task in [CLONE, "name: web, state: absent"] {
        assert_says(&lab.refused(&format!("{task}, {login}")), "root@pam!blind");
    }
}
