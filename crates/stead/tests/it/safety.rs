//! The fence, backups before a destroy, `doctor`, `adopt`, and twins of a cluster.

mod adopt;
mod doctor;
mod fence;
mod preview;
mod twin;
mod undo;

use crate::proxmox_tf::lab::{CLONE, HEAD, Lab, seeds};

const VM: &str = "proxmox_virtual_environment_vm";

/// Writes a playbook of these tasks for `localhost`.
fn play(lab: &Lab, file: &str, tasks: &[&str]) {
    let tasks = tasks.join(", ");
    lab.project
        .write(file, format!("[{{hosts: localhost, gather_facts: false, tasks: [{tasks}]}}]"));
}

/// A clone of the template, made behind the project's back.
fn clone(lab: &Lab, id: i64, options: &[(&str, &str)]) {
    use stead_pve_api::Method::Post;
    let id = id.to_string();
    let (pool, options): (Vec<_>, Vec<_>) = options.iter().partition(|(name, _)| *name == "pool");
    lab.call(
        Post,
        "nodes/pve1/qemu/9000/clone",
        &[vec![("newid", &*id), ("full", "1")], pool].concat(),
    );
    if !options.is_empty() {
        lab.call(Post, &format!("nodes/pve1/qemu/{id}/config"), &options);
    }
}

fn add_container_template(lab: &Lab) {
    lab.sandbox.place_file("pve1", "/var/lib/vz/template/cache/debian.tar.zst", 1 << 20).unwrap();
}

const CONTAINER: &str = r#"
resource "proxmox_virtual_environment_container" "c" {
  node_name    = "pve1"
  unprivileged = true
  operating_system {
    template_file_id = "local:vztmpl/debian.tar.zst"
  }
  disk {
    datastore_id = "local-lvm"
  }
  initialization {
    hostname = "box"
  }
  network_interface {
    name = "eth0"
  }
}
"#;
