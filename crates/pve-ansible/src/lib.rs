//! The `community.proxmox` collection: its names, defaults and results.
//!
//! A module finds its guest through `stead-pve`, maps its arguments onto what is wanted, and
//! returns the reconciler's plan as steps. The inventory plugin lists the cluster in one request
//! and fetches the guests' facts concurrently.
//!
//! It must never write while it plans, make a second guest for a task that is run again, or act on
//! a clone's source in place of the clone.

mod connection;
mod inventory;
mod kvm;

use stead_module::Registry;
use stead_pve_api::Clusters;

pub fn register(registry: &mut Registry, clusters: &Clusters) {
    registry.add(kvm::Kvm { clusters: clusters.clone() });
    registry.add_inventory(inventory::Inventory { clusters: clusters.clone() });
}
