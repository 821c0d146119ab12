//! Playbooks and inventories that talk to Proxmox VE.

use serde_json::{Value, json};
use stead_sandbox::{Fault, Options, Request, Sandbox};

use crate::support::Project;

const CLONE: &str = "\
- hosts: localhost
  gather_facts: false
  tasks:
    - community.proxmox.proxmox_kvm: {node: pve1, name: web, clone: debian-template, full: true}
      register: web
    - community.general.proxmox_kvm: {node: pve1, vmid: '{{ web.vmid }}', update: true, cores: 3}
    - proxmox_kvm: {name: web, state: started}
";

fn connected() -> (Project, Sandbox) {
    let (mut project, sandbox) = (Project::new(), Sandbox::start(Options::for_tests()).unwrap());
    for (name, value) in sandbox.environment() {
        project.set_env(name, value);
    }
    project.write("site.yml", CLONE);
    (project, sandbox)
}

fn writes(sandbox: &Sandbox) -> Vec<String> {
    sandbox.requests().into_iter().filter(Request::is_write).map(|request| request.route).collect()
}

#[test]
fn a_clone_is_predicted_then_made_once_then_listed() {
    let (project, sandbox) = connected();
    sandbox.inject(Fault::FrozenStatus);
    project
        .run(&["playbook", "site.yml", "--check", "--diff"])
        .exits(0)
        .says("changed=3")
        .says("+cores: 3");
    assert_eq!(writes(&sandbox), [""; 0]);
    project.run(&["playbook", "site.yml"]).exits(0).says("changed=3");
    project.run(&["playbook", "site.yml"]).exits(0).says("changed=0");
    assert_eq!(writes(&sandbox).len(), 3);

    project.write(
        "pve.proxmox.yml",
        "plugin: community.proxmox.proxmox\r\nvalidate_certs: false\r\nwant_facts: true\r\n\
         token_secret: \"{{ lookup('env', 'PROXMOX_TOKEN_SECRET') }}\"\r\n\
         keyed_groups: [{key: proxmox_cores, prefix: cores}]",
    );
    let run = project.run(&["inventory", "-i", "pve.proxmox.yml", "--list"]).exits(0);
    let listing: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(listing["_meta"]["hostvars"]["web"]["proxmox_vmid"], 100);
    for group in ["proxmox_all_running", "proxmox_pve1_qemu", "cores_3"] {
        assert_eq!(listing[group]["hosts"], json!(["web"]), "{run}");
    }
}

#[test]
fn hosts_that_delegate_share_one_clone_and_the_tasks_environment() {
    let sandbox = Sandbox::start(Options::for_tests()).unwrap();
    let environment: Value = sandbox.environment().into_iter().collect();
    let project = Project::new();
    project.write(
        "site.yml",
        format!(
            "- hosts: all\n  gather_facts: false\n  tasks:\n\
             \x20 - community.proxmox.proxmox_kvm: {{node: pve1, name: web, clone: 9000}}\n\
             \x20   delegate_to: localhost\n\
             \x20   environment: {environment}\n"
        ),
    );
    let run = project.run(&["playbook", "-i", "a,b,c,d", "site.yml", "-vvv"]).exits(0);
    assert_eq!(run.never_says(Sandbox::TOKEN_SECRET).stdout.matches("changed=1").count(), 1);
    assert_eq!(writes(&sandbox).len(), 1);
}

#[test]
fn a_deletion_is_refused_without_consent_whatever_the_playbook_ignores() {
    let (project, sandbox) = connected();
    project.run(&["playbook", "site.yml"]).exits(0);
    project.write(
        "remove.yml",
        "- hosts: localhost\n  gather_facts: false\n  ignore_errors: true\n  tasks:\n\
         \x20 - proxmox_kvm: {name: web, state: absent, force: true}\n",
    );
    sandbox.clear_requests();
    project
        .run(&["playbook", "remove.yml"])
        .exits(2)
        .says("local-lvm:vm-100-disk-0, 8G")
        .says("--allow-destroy");
    assert_eq!(writes(&sandbox), [""; 0]);
    project.run(&["playbook", "remove.yml", "--allow-destroy"]).exits(0).says("changed=1");
    project.run(&["playbook", "remove.yml"]).exits(0).says("changed=0");
}

#[test]
fn an_unknown_argument_stops_the_run_before_any_request() {
    let (project, sandbox) = connected();
    project.write("site.yml", format!("{CLONE}    - proxmox_kvm: {{name: web, rever: cores}}\n"));
    project.run(&["playbook", "site.yml"]).exits(4).says("site.yml:8").says("`revert`");
    assert_eq!(sandbox.requests().len(), 0);
}

#[test]
fn a_bad_login_or_address_is_named() {
    let (mut project, sandbox) = connected();
    project.write(
        "pve.proxmox.yml",
        format!("plugin: community.proxmox.proxmox\nurl: {}/api2/json\n", sandbox.url()),
    );
    project
        .run(&["inventory", "-i", "pve.proxmox.yml", "--list"])
        .exits(1)
        .says("pve.proxmox.yml:2")
        .says("must not end in");
    project.write("pve.proxmox.yml", "plugin: community.proxmox.proxmox\n");
    project
        .run(&["inventory", "-i", "pve.proxmox.yml", "--list"])
        .exits(1)
        .says("validate_certs: false");

    project.set_env("PROXMOX_TOKEN_SECRET", "00000000-wrong");
    project
        .run(&["playbook", "site.yml"])
        .exits(2)
        .says("root@pam!sandbox")
        .never_says("00000000-wrong");
    assert_eq!(writes(&sandbox), [""; 0]);
}

#[test]
fn former_names_work_with_one_notice_each_and_share_the_groups_defaults() {
    let (project, _sandbox) = connected();
    project.write(
        "site.yml",
        "\
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/community.general.proxmox: {api_password: sandbox}
    proxmox_node_firewall: {node: pve1}
  tasks:
    - community.general.proxmox_pool: {name: one}
    - community.general.proxmox_pool: {name: two}
    - proxmox_pool: {name: three}
    - community.proxmox.proxmox_node_firewall: {tcpflags: true}
    - proxmox_kvm: {node: pve1, name: web, args: -no-reboot}
",
    );
    let run = project.run(&["playbook", "site.yml"]).exits(0).says("changed=5");
    let run = run.says("is now called `community.proxmox.proxmox_node_firewall_options`");
    assert_eq!(run.to_string().matches("is now called").count(), 2, "{run}");
}

#[test]
fn an_inventorys_cache_gives_way_to_a_flush_and_a_refresh() {
    let (project, sandbox) = connected();
    project.write(
        "ansible.cfg",
        "[inventory]\ncache = yes\ncache_plugin = jsonfile\ncache_connection = cache\n",
    );
    project.write("pve.proxmox.yml", "plugin: community.proxmox.proxmox\nvalidate_certs: false\n");
    project.write("idle.yml", "- {hosts: localhost, gather_facts: false, tasks: [meta: noop]}");
    project.write(
        "refresh.yml",
        "- {hosts: localhost, gather_facts: false, tasks: [meta: refresh_inventory]}",
    );
    let asks = |words: &[&str]| {
        sandbox.clear_requests();
        project.run(&[&["playbook", "-i", "pve.proxmox.yml"], words].concat()).exits(0);
        !sandbox.requests().is_empty()
    };
    let runs: [&[&str]; 4] =
        [&["idle.yml"], &["idle.yml"], &["idle.yml", "--flush-cache"], &["refresh.yml"]];
    assert_eq!(runs.map(asks), [true, false, true, true]);
}
