//! The ansible provider, with stead's own commands in place of Ansible's.

use std::os::unix::fs::PermissionsExt;

use crate::support::Project;

const PLAYBOOK: &str = "
- hosts: web
  connection: local
  gather_facts: false
  tasks:
    - copy: {dest: played, content: '{{ hostname }} {{ word }}'}
    - fail: {msg: on purpose}
      when: word == 'fail'
";

fn project(more: &str) -> Project {
    let project = Project::new();
    let header = "terraform {\n required_providers { ansible = { source = \"ansible/ansible\" } }\n}\nvariable \"word\" {}";
    let arguments = "playbook = \"site.yml\"\n name = \"h1\"\n groups = [\"web\"]\n extra_vars = { word = var.word }";
    project.write(
        "main.tf",
        format!("{header}\nresource \"ansible_playbook\" \"a\" {{\n {arguments}\n {more}\n}}"),
    );
    project.write("site.yml", PLAYBOOK);
    project
}

#[test]
fn a_playbook_runs_with_no_ansible_installed() {
    let project = project("replayable = false");
    for word in ["it's here", "again"] {
        let variable = format!("-var=word={word}");
        project.run(&["apply", "-auto-approve", &variable]).exits(0);
        assert_eq!(project.read("played"), format!("h1 {word}"));
        project.run(&["plan", "-detailed-exitcode", &variable]).exits(0);
    }
    project.run(&["apply", "-auto-approve", "-var=word=fail"]).exits(1).says("on purpose");
}

#[test]
fn another_program_gets_the_options_but_no_variable_among_them() {
    let project = project(
        "ansible_playbook_binary = \"./own\"\n tags = [\"a\", \"b\"]\n ignore_playbook_failure = true",
    );
    project.write("own", "#!/bin/sh\necho \"$@\" > arguments; cat \"$2\"; exit 4");
    std::fs::set_permissions(project.path("own"), PermissionsExt::from_mode(0o755)).unwrap();
    project
        .run(&["apply", "-auto-approve", "-var=word=hush"])
        .exits(0)
        .says("exit status 4")
        .says("[web]");
    let arguments = project.read("arguments");
    assert!(
        arguments.contains("-e hostname=h1 --tags a,b") && !arguments.contains("hush"),
        "{arguments}"
    );
    project.run(&["plan", "-detailed-exitcode", "-var=word=hush"]).exits(2);
}
