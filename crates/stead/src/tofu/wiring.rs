//! The providers that are built in.

use stead_provider::Registry;

use crate::context::Context;

pub(super) fn providers(context: &Context) -> Registry {
    let clusters = context.clusters.clone();
    Registry::default().with("bpg/proxmox", move |setup| stead_pve_tf::bpg(&clusters, setup))
}
