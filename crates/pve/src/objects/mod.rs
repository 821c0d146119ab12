//! Everything in a cluster that is not a guest: users, storages, firewalls, networks and so on.
//!
//! Each kind is a [`Table`]. An object is a JSON object under PVE's own option names, the
//! parameters of its path among them, in which every scalar is text, a list is an array and a
//! property string is an object. An option that is missing or empty is unset.

pub mod access;
pub mod acme;
pub mod cluster;
pub mod firewall;
pub mod network;
pub mod node;
mod plain;
mod privileges;
pub mod rules;
pub mod storage;
mod table;
mod wire;

pub use privileges::Listing;
pub use table::{Clearing, Creation, Table};
pub use wire::{is_unset, text};

/// Those whose requests follow from the table alone, so that the API's schema can check them.
pub const TABLES: &[&Table] = &[
    &access::GROUP,
    &access::POOL,
    &access::REALM,
    &access::ROLE,
    &access::TOKEN,
    &access::USER,
    &acme::ACCOUNT,
    &acme::PLUGIN,
    &cluster::BACKUP_JOB,
    &cluster::DIRECTORY_MAPPING,
    &cluster::HA_GROUP,
    &cluster::HA_RESOURCE,
    &cluster::HA_RULE,
    &cluster::METRIC_SERVER,
    &cluster::OPTIONS,
    &cluster::PCI_MAPPING,
    &cluster::REPLICATION,
    &cluster::USB_MAPPING,
    &firewall::ALIAS,
    &firewall::CLUSTER_OPTIONS,
    &firewall::GUEST_OPTIONS,
    &firewall::NODE_OPTIONS,
    &network::CONTROLLER,
    &network::FABRIC,
    &network::FABRIC_NODE,
    &network::INTERFACE,
    &network::STAGED_INTERFACE,
    &network::SUBNET,
    &network::VNET,
    &network::ZONE,
    &node::CONFIG,
    &node::DNS,
    &node::TIME,
    &storage::CEPH_POOL,
    &storage::STORAGE,
    &storage::ZFS_POOL,
];
