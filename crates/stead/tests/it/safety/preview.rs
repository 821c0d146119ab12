use serde_json::Value;

use super::{CLONE, Lab, clone, play};

#[test]
fn one_preview_puts_the_losses_first_and_changes_nothing() {
    let lab = Lab::new();
    clone(&lab, 300, &[("name", "old")]);
    lab.declare(CLONE).apply();
    lab.declare(&format!("vm_id = 150\n{CLONE}"));
    play(
        &lab,
        "site.yml",
        &[
            "{name: Write, copy: {dest: file, content: a}, check_mode: false}",
            "{name: Script, shell: touch ran}",
            "{name: Never, shell: touch ran, when: false}",
            "pause: {minutes: 5}",
            "{name: Remove, proxmox_kvm: {name: old, state: absent}}",
        ],
    );
    let writes = lab.writes_of(|| {
        let run = lab
            .run(&["up"])
            .exits(1)
            .says("~ Write: localhost")
            .says("the effect of `Script`")
            .never_says("Never");
        let at =
            |text: &str| run.stdout.find(text).unwrap_or_else(|| panic!("no `{text}` in {run}"));
        let order = [
            "This run destroys:",
            "VM 100",
            "VM 300 (old) on pve1 (last backup: none found)",
            "vm-300-disk-0, 8G",
            "Plan:",
            "The playbooks change",
            "do not exist yet",
        ];
        assert!(order.map(at).is_sorted(), "{run}");
        run
    });
    assert_eq!(writes, [""; 0]);
    assert!(!lab.project.path("file").exists() && !lab.project.path("ran").exists());
}

#[test]
fn check_tells_drift_by_its_exit_code() {
    let lab = Lab::new();
    lab.declare(&format!("name = \"web\"\n{CLONE}"));
    play(&lab, "site.yml", &["copy: {dest: file, content: a}", "command: 'true'"]);
    let check = || lab.run(&["up", "--check"]);
    assert_eq!(lab.writes_of(|| check().exits(2)), [""; 0]);
    lab.run(&["up", "--auto-approve"])
        .exits(0)
        .says("resources +1 ~0 -0; 1 of 1 hosts changed, 0 failed");
    check().exits(0);
    lab.project.write("file", "edited");
    lab.run(&["up", "--check", "--diff"]).exits(2).says("-edited");
    lab.project.write("file", "a");
    lab.call(stead_pve_api::Method::Put, "nodes/pve1/qemu/100/config", &[("name", "other")]);
    check().exits(2).says("\"other\" -> \"web\"");
    lab.apply();
    play(&lab, "site.yml", &["fail: {msg: broken}"]);
    check().exits(1).says("broken");
}

#[test]
fn json_is_one_stream_from_the_plan_to_the_recap() {
    let lab = Lab::new();
    lab.declare(CLONE);
    play(
        &lab,
        "site.yml",
        &["{name: Write, copy: {dest: file, content: a}}", "{debug: {msg: hunter2}, no_log: true}"],
    );
    lab.run(&["up", "--json"]).exits(1).says("needs `--auto-approve` or `--check`");
    let kinds = |args: &[&str], code| {
        let run = lab.run(args).exits(code).never_says("hunter2");
        let kind = |line: &str| {
            serde_json::from_str::<Value>(line).unwrap()["type"].as_str().unwrap().to_owned()
        };
        run.stdout.lines().map(kind).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        kinds(&["up", "--json", "--check"], 2),
        "version planned_change change_summary planned_task unknown"
    );
    let all = kinds(&["up", "--json", "--auto-approve"], 0);
    assert!(
        all.contains("apply_complete")
            && all.ends_with(
                "play_start task_start task_result task_start task_result recap summary"
            ),
        "{all}"
    );
    assert!(kinds(&["down", "--json", "--auto-approve"], 0).contains("apply_complete"));
}
