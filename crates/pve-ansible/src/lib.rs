//! The `community.proxmox` collection: its names, defaults and results.
//!
//! A module is a `Definition`: arguments, and a function from a `Task` to a plan. One about a guest
//! maps its arguments onto what is wanted and returns the reconciler's plan as steps; one about
//! anything else maps them onto a table, as an `Object`. The inventory plugin lists the cluster in
//! one request and fetches the guests' facts concurrently.
//!
//! It must never write while it plans, make a second guest for a task that is run again, or act on
//! a clone's source in place of the clone.

mod access;
mod acme;
mod agent;
mod arguments;
mod backup;
mod ceph;
mod cluster;
mod connection;
mod definition;
mod firewall;
mod guest;
mod ha;
mod inventory;
mod kvm;
mod lxc;
mod node;
mod object;
mod options;
mod result;
mod sdn;
mod session;
mod storage;
mod task;
mod tunnel;

use std::sync::Arc;

use stead_module::Registry;
use stead_pve_api::Clusters;

pub use agent::with_guest_agents;
pub use connection::client_from_env;
use definition::{Defined, Definition, Run};

const FAMILIES: &[&[Definition]] = &[
    access::MODULES,
    acme::MODULES,
    backup::MODULES,
    ceph::MODULES,
    cluster::MODULES,
    firewall::MODULES,
    guest::MODULES,
    ha::MODULES,
    node::MODULES,
    sdn::MODULES,
    storage::MODULES,
];

pub fn register(registry: &mut Registry, clusters: &Clusters) {
    let run = Arc::new(Run::new(clusters.clone()));
    for definition in FAMILIES.iter().copied().flatten() {
        registry.add(Defined { definition, run: Arc::clone(&run) });
    }
    registry.add_inventory(inventory::Inventory { clusters: clusters.clone() });
}
