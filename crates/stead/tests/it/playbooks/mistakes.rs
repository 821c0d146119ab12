//! Bad input gets a message with its place, before anything has changed.

use super::play;
use crate::support::Project;

/// Tasks, the place of their mistake, and what is said.
#[rustfmt::skip]
const REFUSED_TASKS: &[(&str, &str, &str)] = &[
    ("- debug:\n    msg: [a\n- debug:", "site.yml:", "[ERROR]"),
    ("- cpoy: {dest: x}", "site.yml:5:5", "did you mean `copy`?"),
    ("- copy:\n    dset: x", "site.yml:6:7", "did you mean `dest`?"),
    ("- file: path=x state=presnet", "site.yml:5:", "`state` of file must be one of"),
    ("- file: path=x\n  state: absent", "site.yml:6:5", "indent it under `file`"),
    ("- debug:\n  wen: x", "site.yml:6:5", "did you mean `when`?"),
    ("- debug:\n  fail:", "site.yml:6:5", "a task runs one module"),
    ("- name: nothing", "site.yml:5:5", "names no module"),
    ("- debug: two words", "site.yml:5:", "must be `name=value`"),
    ("- debug: msg='open", "site.yml:5:", "is not closed"),
    ("- debug: {msg: '{{ a | lenght }}'}", "site.yml:5:", "did you mean `length`?"),
    ("- debug: {msg: \"{{ lookup('fiel', 'x') }}\"}", "site.yml:5:", "did you mean `file`?"),
    ("- debug:\n  when: a ==", "site.yml:6:", "[ERROR]"),
    ("- debug:\n  with_itmes: [1]", "site.yml:6:5", "did you mean `items`?"),
    ("- debug:\n  with_items:", "site.yml:6:5", "`with_items` has no value"),
    ("- debug:\n  become: maybe", "site.yml:6:5", "must be true or false"),
    ("- debug:\n  register: a-b", "site.yml:6:5", "Invalid variable name 'a-b'"),
    ("- debug:\n  async: 9", "site.yml:6:5", "cannot be `async`"),
    ("- debug:\n  debugger: often", "site.yml:6:5", "`debugger` must be one of"),
    ("- debug:\n  connection: winrm", "site.yml:6:5", "`winrm` is not supported yet"),
    ("- set_fact: {_ansible_x: 1}", "site.yml:5:", "reserved for internal use"),
    ("- meta: flush", "site.yml:5:5", "is not an action of `meta`"),
    ("- block: []\n  loop: [1]", "site.yml:6:5", "`loop` is not a keyword of a block"),
    ("- import_tasks: absent.yml", "site.yml:5:5", "cannot find `absent.yml`"),
    ("- import_tasks: circle.yml", "circle.yml:1:3", "imports itself"),
    ("- import_role: {name: wbe}", "site.yml:5:5", "did you mean `web`?"),
    ("- include_tasks: bad.yml\n  when: false", "bad.yml:1:3", "`no_such_module` is unknown"),
    ("- include_tasks: '{{ item }}.yml'\n  loop: [bad]", "bad.yml:1:3", "`no_such_module`"),
    ("- include_role: {name: web}", "main.yml:1:3", "`no_such_module` is unknown"),
    ("- include_tasks: circle.yml\n  become: true", "site.yml:6:5", "put it under `apply`"),
    ("- template: src=bad.j2 dest=x", "bad.j2:2:", "did you mean `upper`?"),
];

fn project_with_files() -> Project {
    let project = Project::new();
    project
        .write("bad.yml", "- no_such_module:\n")
        .write("circle.yml", "- import_tasks: circle.yml");
    project.write("roles/web/tasks/main.yml", "- no_such_module:\n");
    project.write("templates/bad.j2", "fine\n{{ x | uper }}\n");
    project
}

#[test]
fn a_bad_task_stops_the_run_before_the_first_task() {
    let project = project_with_files();
    for (tasks, place, message) in REFUSED_TASKS {
        let is_missing = tasks.contains("absent.yml") || tasks.contains("wbe");
        play(&project, tasks, &[]).exits(if is_missing { 1 } else { 4 }).says(place).says(message);
        assert!(!project.path("made").exists(), "{tasks}");
    }
}

#[test]
fn a_bad_play_is_named() {
    let project = Project::new();
    for (text, message) in [
        ("", "has no plays"),
        ("hosts: all", "a playbook must be a list of plays"),
        ("- tasks: []", "this play has no `hosts`"),
        ("- {hosts: all, task: []}", "did you mean `tasks`?"),
        ("- {hosts: all, strategy: fast}", "the strategy `fast` is unknown"),
        ("- import_playbook: site.yml", "imports itself"),
    ] {
        project.write("site.yml", text).run(&["playbook", "site.yml"]).exits(4).says(message);
    }
    project.run(&["playbook", "absent.yml"]).exits(1).says("cannot read absent.yml");
}

#[test]
fn all_mistakes_are_reported_at_once() {
    play(&Project::new(), "- cpoy:\n- debgu:", &["--syntax-check"])
        .exits(4)
        .says("cpoy")
        .says("debgu");
}

#[test]
fn an_undefined_variable_fails_its_task_with_the_nearest_name() {
    let project = Project::new();
    let tasks = "- copy:\n    dest: out\n    content: '{{ colour }}'\n  vars: {color: red}";
    play(&project, tasks, &[]).exits(2).says("site.yml:7:").says("did you mean `color`?");
    assert!(!project.path("out").exists());
}

#[test]
fn a_file_that_may_be_included_is_warned_of_and_no_rescue_hides_it() {
    let project = project_with_files();
    let tasks = "- block:\n  - include_tasks: 'b{{ rest }}.yml'\n    when: rest is defined\n  rescue: [debug: ]";
    play(&project, tasks, &[]).exits(0).says("[WARNING]: the module `no_such_module`");
    play(&project, tasks, &["-e", "rest=ad"]).exits(1).says("[ERROR]: the module `no_such_module`");
}

#[test]
fn a_mistake_that_the_playbook_provides_for_fails_only_its_task() {
    let project = Project::new();
    let tasks = "- {debug: two words, ignore_errors: true}\n- {block: [file: path=x state=presnet], rescue: [debug: ]}";
    play(&project, tasks, &[])
        .exits(0)
        .says("[WARNING]: `state` of file")
        .says("rescued=1    ignored=1");
    play(&project, "- {debug: , connection: winrm, ignore_errors: true}", &[]).exits(4);
}

#[test]
fn a_missing_variable_file_is_warned_of_and_may_be_made_by_an_earlier_play() {
    let second =
        "- {hosts: localhost, gather_facts: no, vars_files: [late.yml], tasks: [debug: var=x]}";
    let first =
        "- {hosts: localhost, gather_facts: no, tasks: [copy: {content: 'x: 7', dest: late.yml}]}";
    let project = Project::new();
    project
        .write("site.yml", second)
        .run(&["playbook", "site.yml"])
        .exits(1)
        .says("[ERROR]: cannot find `late.yml`");
    project.write("site.yml", format!("{first}\n{second}"));
    project.run(&["playbook", "site.yml"]).exits(0).says("[WARNING]: cannot find").says("\"x\": 7");
}

#[test]
fn a_missing_handler_is_warned_of_first() {
    let tasks =
        "- {debug: , notify: relaod, changed_when: true}\nhandlers: [{name: reload, debug: }]";
    play(&Project::new(), tasks, &["--syntax-check"]).exits(0).says("did you mean `reload`?");
    play(&Project::new(), tasks, &[])
        .exits(1)
        .says("[ERROR]: The requested handler 'relaod' was not found");
}

#[test]
fn an_include_that_never_ends_is_stopped() {
    let project = Project::new();
    project.write("again.yml", "- block:\n  - include_tasks: again.yml\n");
    play(&project, "- include_tasks: again.yml", &[]).exits(1).says("includes are nested");
}

#[test]
fn an_empty_delegate_does_not_mean_the_host_itself() {
    let tasks = "- file: path=other state=touch\n  delegate_to: \"{{ '' }}\"";
    play(&Project::new(), tasks, &[]).exits(2).says("`delegate_to` must name a host");
}

#[test]
fn a_bad_inventory_stops_the_run() {
    for (name, text, message) in [
        ("hosts", "[web]\na b", "hosts:2:1"),
        ("hosts.yml", "all:\n  hosts:\n    - a", "`hosts` must be a mapping"),
        ("hosts.yml", "all:\n  hosts: {a", "hosts.yml:"),
        ("hosts.yml", "plugin: amazon.aws.aws_ec2", "`amazon.aws.aws_ec2` is not supported yet"),
        ("hosts", "[a:children]\nb\n[b:children]\na", "contain each other"),
        ("hosts", "$ANSIBLE_VAULT;1.1;AES256\n30", "the encrypted text is damaged"),
    ] {
        let project = Project::new();
        project.write(name, text);
        play(&project, "", &["-i", name]).exits(1).says(message);
        assert!(!project.path("made").exists());
    }
}

#[test]
fn an_encrypted_variable_file_stops_only_the_runs_that_have_its_group() {
    let project = Project::new();
    project.write("group_vars/db.yml", "$ANSIBLE_VAULT;1.1;AES256\n30").write("hosts", "[db]\na");
    play(&project, "", &["-i", "hosts"]).exits(1).says("group_vars/db.yml: the encrypted");
    assert!(!project.path("made").exists());
    play(&project, "", &[]).exits(0);
}

#[test]
fn a_keyword_that_is_given_twice_gets_a_warning() {
    let tasks = "- debug:\n  when: false\n  when: true";
    play(&Project::new(), tasks, &[]).exits(0).says("given twice").says("site.yml:7:5");
}

#[test]
fn tasks_are_listed_despite_a_mistake_that_only_running_them_would_meet() {
    let project = Project::new();
    let tasks = "- {name: last, copy: {content: x, dset: y}}";
    play(&project, tasks, &["--list-tasks"])
        .exits(0)
        .says("last\tTAGS")
        .says("did you mean `dest`?");
    play(&project, tasks, &["--list-tasks", "--syntax-check"]).exits(4);
}

#[test]
fn imports_that_never_end_are_refused() {
    let project = Project::new();
    for level in 0..300 {
        project.write(&format!("t{level}.yml"), format!("- import_tasks: t{}.yml", level + 1));
    }
    play(&project, "- import_tasks: t0.yml", &[]).exits(4).says("nested more than 250 deep");
    project.write("wide.yml", "- debug:\n".repeat(100_001));
    play(&project, "- import_tasks: wide.yml", &[]).exits(4).says("more than 100000 tasks");
    assert!(!project.path("made").exists());
}

#[test]
fn binary_data_reaches_no_module_that_would_mangle_it() {
    let project = Project::new();
    let tasks = "- lineinfile: {path: made, line: !!binary /w==}";
    play(&project, tasks, &[]).exits(2).says("`line` holds binary data");
}

#[test]
fn names_that_ansible_reserves_are_warned_of() {
    let tasks = "- {debug: , vars: {query: 1}, tags: tagged}\n- set_fact: {now: 1}";
    play(&Project::new(), tasks, &[])
        .exits(0)
        .says("[WARNING]: Found variable using reserved name 'query'.\nOrigin: site.yml:5:")
        .says("reserved name 'now'")
        .says("reserved tagnames: `tagged`");
}
