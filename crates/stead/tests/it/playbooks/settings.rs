//! `ansible.cfg`, connection settings, and what is printed.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::play;
use crate::support::Project;

#[test]
fn a_setting_that_we_lack_is_refused_or_named() {
    let project = Project::new();
    project.write("ansible.cfg", "[defaults]\nplaybook_vars_root = side\n");
    play(&project, "", &[]).exits(5).says("ansible.cfg:2:1").says("must be top, bottom or all");
    project.write("ansible.cfg", "[defaults]\nforks = many\n");
    play(&project, "", &[]).exits(5).says("`forks` must be a whole number");
    assert!(!project.path("made").exists());
    project.write("ansible.cfg", "[defaults]\nexecutable=x\nfroks=2\npipelining=True\n");
    play(&project, "", &[])
        .exits(0)
        .says("`executable = x`")
        .says("did you mean `forks`?")
        .never_says("`pipelining`");
}

#[test]
fn a_folder_that_anyone_may_write_to_gives_no_settings() {
    let project = Project::new();
    project.write("ansible.cfg", "[defaults]\nplaybook_vars_root = all\n");
    std::fs::set_permissions(project.root(), std::fs::Permissions::from_mode(0o777)).unwrap();
    play(&project, "", &[]).exits(0).says("anyone may write to its folder");
}

/// The arguments of `ssh` for the host `far`, from a stand-in that notes them and gives up.
fn ssh_arguments(mut project: Project, host_vars: &str, keywords: &str, flags: &[&str]) -> String {
    super::write_program(&project, "ssh", "#!/bin/sh\necho \"$*\" > arguments; exit 255\n");
    project.set_env("ANSIBLE_SSH_EXECUTABLE", "./ssh");
    project.write("hosts", format!("far {host_vars}"));
    project.write("site.yml", format!("- hosts: far\n  {keywords}"));
    project.run(&[&["playbook", "site.yml", "-i", "hosts"], flags].concat()).exits(4);
    project.read("arguments")
}

#[test]
fn a_variable_outranks_a_keyword_and_that_a_flag_and_that_the_file() {
    let user = |host_vars, keywords, flags| {
        let project = Project::new();
        project.write("ansible.cfg", "[defaults]\nremote_user = from_file\n");
        ssh_arguments(project, host_vars, keywords, flags)
    };
    let (keyword, flag) = ("remote_user: from_keyword", ["-u", "from_flag"]);
    assert!(user("", "", &[]).contains("from_file"));
    assert!(user("", "", &flag).contains("from_flag"));
    assert!(user("", keyword, &flag).contains("from_keyword"));
    assert!(user("who=from_template", "remote_user: '{{ who }}'", &flag).contains("from_template"));
    assert!(user("ansible_user=from_variable", keyword, &flag).contains("from_variable"));
}

#[test]
fn host_keys_are_checked_unless_that_is_turned_off() {
    let unchecked = "StrictHostKeyChecking=no";
    let vars = "ansible_host=192.0.2.1 ansible_port=2200 ansible_ssh_common_args='-J hop'";
    let arguments = ssh_arguments(Project::new(), vars, "", &[]);
    assert!(
        ["192.0.2.1", "2200", "-J hop"].iter().all(|part| arguments.contains(part)),
        "{arguments}"
    );
    assert!(!arguments.contains(unchecked));
    let project = Project::new();
    project.write("ansible.cfg", "[defaults]\nhost_key_checking = False # a lab\n");
    assert!(ssh_arguments(project, "", "", &[]).contains(unchecked));
}

#[test]
fn check_mode_shows_the_diff_and_writes_nothing() {
    let project = Project::new();
    project.write("motd", "old\n");
    let run = play(&project, "- copy: {content: \"new\\n\", dest: motd}", &["--check", "--diff"]);
    run.exits(0).says("@@ -1 +1 @@\n-old\n+new\n").says("changed=2");
    assert!(project.read("motd") == "old\n" && !project.path("made").exists());
}

#[test]
fn hosts_take_a_task_at_the_same_time() {
    // Each waits for the marks of all eight, which five at a time could never make.
    let wait = "touch mark-{{ inventory_hostname }}; for i in $(seq 300); do \
        set -- mark-*; [ $# = 8 ] && exit; sleep 0.1; done; exit 1";
    let project = Project::new();
    project
        .write("site.yml", format!("- {{hosts: all, gather_facts: no, tasks: [shell: '{wait}']}}"));
    project.run(&["playbook", "site.yml", "-c", "local", "-i", "a,b,c,d,e,f,g,h"]).exits(0);
}

#[test]
fn a_prompt_without_a_terminal_takes_its_default_or_stops_the_play() {
    let project = Project::new();
    let tasks = "- debug: msg='got {{ word }}'\nvars_prompt: [{name: word}]";
    play(&project, tasks, &[]).exits(1).says("give it with -e word=");
    assert!(!project.path("made").exists());
    play(&project, tasks, &["-e", "word=extra"]).exits(0).says("got extra");
    play(&project, &tasks.replace("word}]", "word, default: usual}]"), &[])
        .exits(0)
        .says("got usual");
}

#[test]
fn files_saved_on_windows_give_the_same_run() {
    let run = |save: fn(&str) -> String| {
        let project = Project::new();
        project.write(
            "ansible.cfg",
            save("[defaults]\ninventory = hôtes, MORE.YML\ntransport = local\n"),
        );
        project.write("MORE.YML", save("web:\n  vars:\n    x: 1\n"));
        project.write("hôtes", save("[web]\na\n[web:vars]\ny=é\n"));
        project.write(
            "site.yml",
            save("- hosts: web\n  gather_facts: no\n  tasks:\n  - debug: msg={{ x + 1 }}{{ y }}\n"),
        );
        project.run(&["playbook", "site.yml"]).exits(0).says("\"2é\"").stdout
    };
    assert_eq!(
        run(str::to_owned),
        run(|text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")))
    );
}

#[test]
fn an_interrupted_task_has_failed_and_nothing_follows_it() {
    let project = Project::new();
    let tasks = "- block:\n  - shell: touch started; sleep 60\n    ignore_errors: true\n    \
        failed_when: false\n  always: [file: path=after state=touch]";
    play(&project, tasks, &["--syntax-check"]).exits(0);
    let mut command = project.command(&["playbook", "site.yml"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !project.path("started").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(99));
    assert!(String::from_utf8_lossy(&output.stdout).contains("failed=1"));
    assert!(!project.path("after").exists());
}
