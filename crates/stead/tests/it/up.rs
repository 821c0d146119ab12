//! `stead up` and `stead down`. What needs namespaces for certain is in the conformance suite.

use stead_sandbox::{Options, Sandbox};

use crate::support::{Project, Run};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/lab");

const TWO_VMS: &str = r#"
terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}
resource "proxmox_virtual_environment_vm" "vm" {
  count     = 2
  name      = "twin"
  node_name = "pve1"
  vm_id     = 200 + count.index
  tags      = ["k3s-node"]
  clone { vm_id = 9000 }
  agent { enabled = true }
  initialization {
    ip_config {
      ipv4 { address = "198.18.7.${count.index + 1}/24" }
    }
    user_account { username = "ops" }
  }
}
"#;

/// Reads the inventory and reaches no host.
const REPORT: &str = "
- hosts: k3s_node
  gather_facts: false
  tasks:
    - debug:
        msg: '{{ inventory_hostname }} is {{ ansible_user }}@{{ ansible_host }}'
";

fn on_a_cluster() -> (Project, Sandbox) {
    let sandbox = Sandbox::start(Options::for_tests()).unwrap();
    let mut project = Project::new();
    for (name, value) in sandbox.environment() {
        project.set_env(name, value);
    }
    (project, sandbox)
}

fn writes(sandbox: &Sandbox) -> usize {
    sandbox.requests().iter().filter(|request| request.is_write()).count()
}

#[test]
fn the_example_is_rehearsed_as_far_as_this_system_allows() {
    let run = Project::new().run(&["up", EXAMPLE, "--sandbox"]).says("Resources: 3 added");
    if run.stderr.contains("stopped before the playbook") {
        eprintln!("this system cannot run guests, so only the refusal was tested:\n{}", run.stderr);
        run.exits(1).says("help:").never_says("PLAY");
    } else {
        let run = run.exits(0).says("\"db1 runs ");
        assert_eq!(run.stdout.matches("unreachable=0    failed=0").count(), 3, "{run}");
    }
    assert!(!std::path::Path::new(EXAMPLE).join("terraform.tfstate").exists());
}

#[test]
fn a_rehearsal_leaves_the_real_cluster_and_state_alone() {
    let (project, real) = on_a_cluster();
    let provider = format!("provider \"proxmox\" {{ endpoint = \"{}\" }}", real.url());
    project.write("main.tf", TWO_VMS).write("provider.tf", provider);
    project.write("terraform.tfstate", "not even JSON");
    project.run(&["up", "--sandbox"]).exits(0).says("2 added");
    assert!(real.requests().is_empty());
    assert_eq!(project.read("terraform.tfstate"), "not even JSON");
    assert_eq!(std::fs::read_dir(project.root()).unwrap().count(), 3);
}

#[test]
fn guests_come_from_the_state_and_down_removes_them() {
    let (project, _sandbox) = on_a_cluster();
    project.write("tofu/main.tf", TWO_VMS).write("ansible/site.yml", REPORT);
    let up = || project.run(&["up", "--auto-approve"]).exits(0);
    up().says("twin-200 is ops@198.18.7.1").says("twin-201 is ops@198.18.7.2");
    project.write("ansible/group_vars/all.yml", "ansible_user: admin");
    up().says("0 added").says("twin-200 is admin@198.18.7.1");
    project.run(&["down"]).exits(1).never_says("Destroying");
    project.run(&["down", "--auto-approve"]).exits(0).says("2 destroyed");
}

#[test]
fn a_cloned_vm_is_a_guest_like_the_others() {
    let (project, _sandbox) = on_a_cluster();
    let (head, _) = TWO_VMS.split_once("resource").unwrap();
    let clone = r#"resource "proxmox_cloned_vm" "one" {
        name      = "one"
        node_name = "pve1"
        tags      = ["k3s-node"]
        clone     = { source_vm_id = 9000 }
    }"#;
    project.write("main.tf", format!("{head}{clone}")).write("site.yml", REPORT);
    project.write("group_vars/all.yml", "ansible_user: admin");
    project.run(&["up", "--auto-approve"]).exits(0).says("one is admin@198.18.");
    project.run(&["adopt", "--tag", "k3s-node"]).exits(0).says("in the state already");
}

#[test]
fn the_users_own_inventory_comes_first() {
    let project = Project::new();
    let inventory = |user: &str| format!("[k3s_node]\nmine ansible_host=a ansible_user={user}");
    project.write("site.yml", REPORT).write("hosts.ini", inventory("usual"));
    project.run(&["up"]).exits(0).says("mine is usual@a");
    project.write("ansible.cfg", "[defaults]\ninventory = other").write("other", inventory("cfg"));
    project.run(&["up"]).exits(0).says("mine is cfg@a");
    project.write("stead.toml", "\u{feff}inventory = ['名']\r\n").write("名", inventory("toml"));
    project.run(&["up", project.root().to_str().unwrap()]).exits(0).says("mine is toml@a");
}

#[test]
fn nothing_is_made_without_approval_or_with_a_broken_playbook() {
    let (project, sandbox) = on_a_cluster();
    project.write("main.tf", TWO_VMS).write("site.yml", REPORT);
    project.run(&["up"]).exits(1).says("2 to add").never_says("PLAY");
    project.write("site.yml", REPORT.replace("debug", "debgu"));
    project.run(&["up", "--auto-approve"]).exits(4).says("site.yml:5");
    project.run(&["up", "--auto-approve", "--nodes", "2"]).exits(1).says("without `--sandbox`");
    assert_eq!(writes(&sandbox), 0);
}

#[test]
fn an_unclear_layout_is_refused() {
    let project = Project::new();
    let up = || -> Run { project.run(&["up"]).exits(1) };
    up().says("found no Terraform files or playbook in .");
    project.run(&["up", "nowhere"]).exits(1).says("cannot open the project nowhere");
    project.write("terraform/main.tf", "").write("tofu/main.tf", "");
    up().says("found both terraform and tofu");
    project.write("stead.toml", "\nplaybook = ['a.yml']");
    up().says("unknown field `playbook`").says("stead.toml:2:1");
    project.write("stead.toml", "terraform = 'infra'");
    up().says("cannot open infra").says("stead.toml:1:13");
}
