//! Terraform files for the Proxmox providers, run against the sandbox.

mod bad_input;
mod changes;
mod chaos;
mod containers;
mod files;
mod kills;
pub(crate) mod lab;
mod mishaps;
mod objects;
mod sequences;
mod telmate;

use std::time::Duration;

use lab::{CLONE, HEAD, Lab};
use stead_hcl::Value;
use stead_pve_tf::Guest;
use stead_sandbox::Request;

const WORKFLOW: &str = r#"
provider "proxmox" {}

variable "names" {
  default = ["web", "db"]
}

resource "proxmox_virtual_environment_vm" "guest" {
  for_each  = toset(var.names)
  name      = each.key
  node_name = "pve1"

  clone {
    vm_id = 9000
  }

  agent {
    enabled = true
  }

  initialization {
    ip_config {
      ipv4 {
        address = "dhcp"
      }
    }
  }
}

resource "proxmox_virtual_environment_vm" "follower" {
  count       = 1
  node_name   = "pve1"
  started     = false
  description = "next to ${proxmox_virtual_environment_vm.guest["web"].ipv4_addresses[1][0]}"
}

output "address" {
  value = proxmox_virtual_environment_vm.guest["web"].ipv4_addresses[1][0]
}
"#;

#[test]
fn clones_are_planned_made_listed_and_destroyed() {
    let lab = Lab::new();
    lab.project.write("main.tf", format!("{HEAD}{WORKFLOW}"));
    lab.run(&["init"]).exits(0);
    let planned = || lab.plan().exits(2).says("Plan: 3 to add, 0 to change, 0 to destroy.");
    assert_eq!(lab.writes_of(planned), [""; 0]);
    lab.apply();
    assert_eq!(lab.guests(), [100, 101, 102]);

    lab.run(&["state", "list"]).exits(0).says("proxmox_virtual_environment_vm.guest[\"db\"]");
    let address = lab.run(&["output", "-raw", "address"]).exits(0).stdout;
    assert!(address.starts_with("198.18."), "{address}");
    assert_eq!(lab.option(102, "description"), Some(format!("next to {address}")));
    assert_eq!(lab.option(100, "description"), lab.option(9000, "description"));

    lab.sandbox.clear_requests();
    lab.plan().exits(0);
    assert_eq!((lab.count("GET */agent/*"), lab.count("GET /cluster/resources")), (2, 1));

    let destroyed = lab.run(&["destroy", "-auto-approve"]).exits(0);
    destroyed.says("destroys scsi0 (local-lvm:vm-100-disk-0, 8G)");
    assert_eq!(lab.guests(), [0; 0]);
}

#[test]
fn a_guest_is_described_by_its_state_and_its_address_awaited() {
    let lab = Lab::new();
    let agent = "agent {\nenabled = true\nwait_for_ip {\ndisabled = true\n}\n}";
    let account = "initialization {\nip_config {\nipv4 {\naddress = \"dhcp\"\n}\n}\nuser_account {\nusername = \"lab\"\n}\n}";
    let guest = || {
        let state: serde_json::Value =
            serde_json::from_str(&lab.project.read("terraform.tfstate")).unwrap();
        let resource = &state["resources"][0];
        let attributes =
            Value::from_plain_json(&resource["instances"][0]["attributes"].to_string());
        Guest::from_state(resource["type"].as_str().unwrap(), &attributes.unwrap()).unwrap()
    };
    lab.declare(&format!("tags = [\"web\"]\n{agent}\n{account}\n{CLONE}")).apply();
    let Guest { vmid, tags, started, user, address, .. } = guest();
    assert_eq!(
        (vmid.get(), tags, started, user, address),
        (100, vec!["web".into()], true, Some("lab".into()), None)
    );
    let awaited = guest().wait_for_address(&lab.clusters, Duration::from_mins(1), &|_| {});
    lab.apply();
    assert_eq!(guest().address, Some(awaited.unwrap()));
}

#[test]
fn every_attribute_is_written_and_read_back() {
    let mut lab = Lab::with_nodes(2);
    lab.project.write("main.tf", include_str!("../cases/proxmox_vms.tf"));
    lab.apply().never_says("PLACEHOLDER-password");
    assert_eq!(lab.vm(204).state.node, "pve2");
    let is_linked = |request: &Request| request.params.get("full").is_some_and(|full| full == "0");
    assert_eq!(lab.sandbox.requests().into_iter().filter(is_linked).count(), 1);
    let keys = lab.vm(202).state.config.value("sshkeys").unwrap();
    assert!(keys.contains(" user+a@example.test\n") && keys.ends_with(" a comment: with spaces"));

    lab.project.set_env("TF_VAR_later", "true");
    lab.apply().says("0 added, 3 changed, 0 destroyed");
    assert_eq!((lab.option(206, "net1"), lab.option(202, "cores").as_deref()), (None, Some("4")));
    lab.run(&["destroy", "-auto-approve"]).exits(0);
    assert_eq!(lab.guests(), [0; 0]);
}
