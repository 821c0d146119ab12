//! The modules that drive the `helm` program on the task's host.

mod chart;
mod cluster;
mod command;
mod info;
mod plugin;
mod program;
mod pull;
mod registry;
mod release;
mod rendering;
mod repository;
mod template;

use stead_module::{Arg, Spec};

use crate::call::Definition;

pub(crate) const ALL: &[Definition] = &[
    info::MODULE,
    plugin::INFO,
    plugin::MODULE,
    pull::MODULE,
    registry::MODULE,
    release::MODULE,
    repository::MODULE,
    template::MODULE,
];

const RELEASE: &[Arg] = &[
    Arg::str("release_name").required().aliases(&["name"]),
    Arg::str("release_namespace").required().aliases(&["namespace"]),
];

/// `names` are the module's own and its former ones.
fn spec(names: &[&'static str]) -> Spec {
    Spec::new(names[0]).also_named(&names[1..]).args(&[Arg::path("binary_path")])
}

/// One of those that `module_defaults` knows as `group/kubernetes.core.helm`.
fn grouped_spec(names: &[&'static str]) -> Spec {
    spec(names).action_group("kubernetes.core.helm").args(cluster::ARGS)
}
