//! The providers that are built in.

use stead_provider::Registry;

use crate::context::Context;

pub(super) fn providers(context: &Context) -> Registry {
    let bpg = stead_pve_tf::Access {
        clusters: context.clusters.clone(),
        connector: context.connector.clone(),
    };
    let telmate = bpg.clone();
    stead_utility::register(Registry::default(), &context.reach)
        .with("bpg/proxmox", move |setup| stead_pve_tf::bpg(&bpg, setup))
        .with("telmate/proxmox", move |setup| stead_pve_tf::telmate(&telmate, setup))
}
