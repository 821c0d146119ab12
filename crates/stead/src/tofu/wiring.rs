//! Where the engine gets its providers and modules.

use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_infra::{ModuleFinder, ModuleRequest};
use stead_plugins::{Address, ModuleCall, Workdir};
use stead_provider::Registry;
use stead_utility::Reach;

use crate::context::Context;

/// Built-in providers to run as plugins: `all`, or sources with commas between them.
const UPSTREAM_VARIABLE: &str = "STEAD_UPSTREAM_PROVIDERS";

fn built_in(context: &Context) -> Registry {
    let bpg = stead_pve_tf::Access {
        clusters: context.clusters.clone(),
        connector: context.connector.clone(),
    };
    let telmate = bpg.clone();
    stead_utility::register(Registry::default(), &context.reach)
        .with("bpg/proxmox", move |setup| stead_pve_tf::bpg(&bpg, setup))
        .with("telmate/proxmox", move |setup| stead_pve_tf::telmate(&telmate, setup))
}

pub(super) fn providers(context: &Context, workdir: &Arc<Workdir>) -> Result<Registry> {
    let registry = built_in(context);
    let chosen = context.env.get(UPSTREAM_VARIABLE).unwrap_or_default().to_lowercase();
    let chosen: Vec<&str> = chosen.split([',', ' ']).filter(|it| !it.is_empty()).collect();
    if let Some(name) =
        chosen.iter().find(|it| **it != "all" && !registry.built_in().any(|own| own == **it))
    {
        let error = format!("{UPSTREAM_VARIABLE} names `{name}`, which is not a built-in provider");
        return Err(Diagnostic::error(error).suggest(name, registry.built_in()));
    }
    let is_upstream = |source: &str| {
        let is_overridden =
            |address: Address| workdir.dev_override(&address).is_ok_and(|it| it.is_some());
        chosen.contains(&source)
            || chosen.contains(&"all")
            || source.parse().is_ok_and(is_overridden)
    };
    // Only a built-in provider can be led to a rehearsal's cluster and files.
    let (reach, workdir) = (context.reach.clone(), Arc::clone(workdir));
    let registry =
        registry.without(|source| matches!(reach, Reach::Everything) && is_upstream(source));
    Ok(registry.or_else(move |address, setup| {
        let address: Address = address.parse()?;
        reach.allow(&format!("the plugin `{}`", address.short()))?;
        workdir.plugin(&address, setup.constraints)
    }))
}

pub(super) fn modules(
    find: impl Fn(&ModuleCall<'_>) -> Result<String> + Send + Sync + 'static,
) -> Arc<ModuleFinder> {
    Arc::new(move |&ModuleRequest { key, source, version, local_dir }| {
        find(&ModuleCall { key, source, version, local_dir })
    })
}
