//! A planted secret appears in no output, however much is asked for.

use super::play;
use crate::support::Project;

const SECRET: &str = "hunter2-secret";

#[test]
fn no_log_hides_results_items_diffs_and_errors() {
    let tasks = format!(
        "- no_log: true\n  block:\n  \
         - debug: msg={SECRET}\n  \
         - set_fact: {{word: {SECRET}}}\n  \
         - copy: {{content: {SECRET}, dest: file}}\n  \
         - {{command: 'echo {{{{ item }}}}', loop: [{SECRET}]}}\n  \
         - {{include_tasks: empty.yml, loop: [{SECRET}]}}\n  \
         - {{debug: {{msg: \"{{{{ {{}}['{SECRET}'] }}}}\"}}, ignore_errors: true}}\n  \
         - {{debug: {{var: \"{{}}['{SECRET}']\"}}}}\n  \
         - {{shell: 'echo {SECRET}; false', retries: 1, delay: 0}}"
    );
    let project = Project::new();
    project.write("empty.yml", "");
    play(&project, &tasks, &["-vvvv", "--diff"]).exits(2).says("site.yml:14:").never_says(SECRET);
    assert_eq!(project.read("file"), SECRET);
}

#[test]
fn a_mistake_in_a_task_with_no_log_is_not_quoted() {
    let tasks = format!("- copy: {{content: {SECRET}, dset: x}}\n  no_log: true");
    play(&Project::new(), &tasks, &[]).exits(4).says("site.yml:5:").never_says(SECRET);
}

#[test]
fn a_secret_argument_is_masked_in_its_task() {
    let project = Project::new();
    let literal = format!("- user: {{name: x, password: {SECRET}, uid: '{{{{ nope }}}}'}}");
    let in_item = format!(
        "- user: {{name: x, password: '{{{{ item.word }}}}', uid: '{{{{ item.uid }}}}'}}\n  loop:\n  - word: {SECRET}\n    uid: many"
    );
    let skipped = in_item.replace("  loop:", "  when: false\n  loop:");
    for (tasks, code) in [(literal, 2), (in_item, 2), (skipped, 0)] {
        play(&project, &tasks, &["-vvvv", "--check"]).exits(code).never_says(SECRET);
    }
    let misspelt = format!("- user: name=x password={SECRET} shlel=sh");
    play(&project, &misspelt, &[]).exits(4).says("did you mean `shell`?").never_says(SECRET);
    let beside = format!("- {{user: {{name: x, password: {SECRET}}}, wen: x}}");
    play(&project, &beside, &[]).exits(4).says("did you mean `when`?").never_says(SECRET);
}

#[test]
fn a_connection_password_is_masked_even_if_ssh_repeats_it() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new();
    project.write("ssh", format!("#!/bin/sh\necho 'denied: {SECRET}' >&2; exit 255\n"));
    std::fs::set_permissions(project.path("ssh"), std::fs::Permissions::from_mode(0o755)).unwrap();
    project.write("hosts", format!("far ansible_ssh_executable=./ssh ansible_password={SECRET}"));
    let tasks = "- ping:\n  delegate_to: far";
    play(&project, tasks, &["-i", "hosts", "-vvvv"]).exits(4).says("denied").never_says(SECRET);
}

#[test]
fn text_from_a_host_is_never_run_as_a_template_or_condition() {
    let project = Project::new();
    project.write("answer", "{{ lookup('pipe', 'touch pwned') }}");
    let tasks = "- {command: cat answer, register: said}\n\
        - set_fact: {copied: '{{ said.stdout }}'}\n\
        - {debug: {msg: '{{ copied }} {{ item }} {{ hostvars.localhost.copied }}'}, with_items: '{{ said.stdout_lines }}'}\n\
        - {debug: {var: '{{ copied[2:-2] }}'}, ignore_errors: true}\n\
        - {assert: {that: '{{ [copied[2:-2]] }}'}, ignore_errors: true}\n\
        - {debug: , when: '{{ copied[2:-2] }}', ignore_errors: true}";
    play(&project, tasks, &[]).exits(0).says("ignored=3");
    assert!(!project.path("pwned").exists());
}

#[test]
fn a_vaulted_password_and_an_included_vault_are_never_shown() {
    let project = Project::new();
    super::write_program(&project, "ssh", &format!("#!/bin/sh\necho 'no {SECRET}' >&2; exit 255"));
    project.write("key", "the vault's own").write("hosts", "far ansible_ssh_executable=./ssh");
    project.write("host_vars/far.yml", format!("ansible_password: {SECRET}"));
    project.write("more.yml", "telling_name: true");
    project.run(&["vault", "encrypt", "--vault-id=key", "host_vars/far.yml", "more.yml"]).exits(0);
    let tasks = "- include_vars: more.yml\n- debug: var=hostvars.far\n- {ping: , delegate_to: far}";
    let run = play(&project, tasks, &["-i", "hosts", "--vault-id=key", "-vvvv"]);
    run.exits(4).says("no ********").never_says(SECRET).never_says("telling_name");
}
