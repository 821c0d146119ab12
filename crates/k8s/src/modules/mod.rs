//! The modules that use the API: their arguments and the shapes of their results.

mod archive;
mod cluster_info;
mod cp;
mod definitions;
mod drain;
mod edit;
mod exec;
mod info;
mod json_patch;
mod k8s;
mod kubeconfig;
mod log;
mod pod;
mod rollback;
mod scale;
mod service;
mod taint;

use stead_module::{Arg, Spec};

use crate::access;
use crate::call::Definition;

pub(crate) const ALL: &[Definition] = &[
    cluster_info::MODULE,
    cp::MODULE,
    drain::MODULE,
    exec::MODULE,
    info::MODULE,
    json_patch::MODULE,
    k8s::MODULE,
    kubeconfig::MODULE,
    log::MODULE,
    rollback::MODULE,
    scale::MODULE,
    service::MODULE,
    taint::MODULE,
];

const API_VERSION: Arg = Arg::str("api_version").default("v1").aliases(&["api", "version"]);
const NAMING: &[Arg] = &[API_VERSION, Arg::str("name"), Arg::str("namespace")];

/// A module that talks to the API server. `names` are its own and its former ones.
fn spec(names: &[&'static str]) -> Spec {
    Spec::new(names[0])
        .also_named(&names[1..])
        .action_group("kubernetes.core.k8s")
        .args(access::ARGS)
}
