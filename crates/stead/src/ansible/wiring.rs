//! The modules and inventory plugins that are built in.

use stead_module::Registry;

use super::terraform_hosts::TerraformHosts;
use crate::context::Context;

pub(super) fn registry(context: &Context) -> Registry {
    let mut registry = Registry::default();
    stead_builtins::register(&mut registry);
    stead_docker::register(&mut registry);
    stead_tools::register(&mut registry);
    stead_inventory::register(&mut registry);
    registry.add_inventory(TerraformHosts(context.clone()));
    stead_system::register(&mut registry);
    stead_k8s::register(&mut registry);
    stead_pve_ansible::register(&mut registry, &context.clusters);
    registry
}
