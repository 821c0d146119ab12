//! The routes, one family to a file. Each has a `routes()` that declares them, then their handlers.

#![expect(clippy::unnecessary_wraps, reason = "handlers share one signature")]
#![allow(clippy::wildcard_imports)]

mod access;
mod acme;
mod answer;
mod archive;
mod ceph;
mod cluster;
mod collection;
mod entries;
mod firewall;
mod guests;
mod ha;
mod jobs;
mod lxc;
mod mappings;
mod membership;
mod metrics;
mod migration;
mod network;
mod nodes;
mod pools;
mod qemu;
mod rights;
mod sdn;
mod snapshots;
mod storage;
mod tasks;
mod upkeep;
mod volumes;
mod vzdump;

use crate::api::Route;

/// What nearly every family needs.
mod prelude {
    pub(super) use serde_json::{Value, json};

    pub(super) use super::answer::*;
    pub(super) use super::entries::*;
    pub(super) use super::rights;

    pub(super) use crate::api::param::*;
    pub(super) use crate::api::route::*;
    pub(super) use crate::api::{Args, Failure, Fields, Props, Result, fail, formats};
    pub(super) use crate::cx::{Cx, Lock};
    pub(super) use crate::model::*;
}

pub(crate) fn all() -> Vec<Route> {
    [
        access::routes(),
        acme::routes(),
        cluster::routes(),
        firewall::routes(),
        ha::routes(),
        jobs::routes(),
        lxc::routes(),
        mappings::routes(),
        metrics::routes(),
        network::routes(),
        nodes::routes(),
        pools::routes(),
        qemu::routes(),
        sdn::with_lock(sdn::routes()),
        storage::routes(),
        tasks::routes(),
        upkeep::routes(),
        vzdump::routes(),
        ceph::routes(),
        membership::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
