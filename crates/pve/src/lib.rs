//! Proxmox VE guests: what is there, what is wanted, and the way from one to the other.
//!
//! A front end finds a [`Vm`] through a [`Cluster`] and states what it wants as a [`Wanted`], in
//! PVE's own option names. [`plan`] is a pure function from those two to a [`Plan`], which can be
//! described as changes, checked against the cluster, and carried out.
//!
//! A [`Vm`] also stands for a container: its [`Config`] says which [`GuestKind`] it is.
//! What is not a guest is one of the [`objects`]: a table of options with one way to change them.
//!
//! It knows nothing of Terraform or Ansible. It must never lose a volume that a plan did not name,
//! allocate over a disk, change a MAC address unasked, or restart a VM that a plan did not announce.

mod cluster;
mod config;
mod kind;
pub mod objects;
mod operation;
mod options;
mod reconcile;
mod wanted;

pub use cluster::{
    Addresses, Backup, Cloning, Cluster, Destruction, Download, Expected, FilePlace, Grant, Guest,
    HaEntry, Interface, Job, ListedVm, Needs, NewId, Origin, StoredFile, Timeouts, Vm, Watcher,
    is_same_loss,
};
pub use config::{CLOUD_INIT, Config, ID_MAP, State, Volume};
pub use kind::GuestKind;
pub use operation::{Edit, Operation, Plan};
pub use options::same_value;
pub use reconcile::{Fault, check_tag, plan};
pub use wanted::{Want, Wanted};
