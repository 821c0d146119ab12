//! Which provider block a name leads to, through the modules.

use stead_core::{Diagnostic, Result, Span};
use stead_provider::Constraints;

use super::providers::{ProviderKey, ProviderName};
use super::{Config, ROOT};
use crate::address::{Key, ProviderAddr, ProviderSource};

impl Config {
    /// A module that does not say means what its callers mean, where OpenTofu would look for a
    /// provider of that name from HashiCorp.
    pub(crate) fn provider_source(&self, module: usize, local: &str) -> ProviderSource {
        let mut entries =
            self.lineage(module).filter_map(|it| self.modules[it].requirements.get(local));
        entries.next().map_or_else(|| ProviderSource::implied_by(local), |it| it.source.clone())
    }

    /// What all modules together ask of a provider's version, and the first place that asks.
    pub(crate) fn constraints(&self, source: &ProviderSource) -> (Constraints, Option<&Span>) {
        let (mut all, mut place) = (Constraints::default(), None);
        for (id, module) in self.modules.iter().enumerate() {
            let required =
                module.requirements.iter().map(|(local, it)| (local, &it.constraints, &it.span));
            let blocks =
                module.providers.iter().map(|(name, it)| (&name.local, &it.constraints, &it.span));
            for (local, constraints, span) in required.chain(blocks) {
                if self.provider_source(id, local).short() == source.short() {
                    all.extend(constraints);
                    place = place.or(Some(span));
                }
            }
        }
        (all, place)
    }

    pub(crate) fn provider_addr(&self, module: usize, name: &ProviderName) -> ProviderAddr {
        ProviderAddr {
            module: self.modules[module].addr.clone(),
            source: self.provider_source(module, &name.local),
            alias: name.alias.clone(),
            key: Key::None,
        }
    }

    /// The provider block that `name` means in `module`: its own, one passed to it, or one inherited.
    pub(crate) fn find_provider(&self, module: usize, name: &ProviderName) -> Result<ProviderAddr> {
        let wanted = self.provider_addr(module, name);
        let here = &self.modules[module];
        let is_wanted = |name: &ProviderName| self.provider_addr(module, name).same_block(&wanted);
        let own = here.providers.iter().find(|(name, _)| is_wanted(name));
        let missing = || {
            Diagnostic::error(format!("there is no provider block for `{name}`"))
                .hint("add one with that `alias`, or pass it in the module's `providers`")
        };
        let Some((caller, call)) = self.call_of(module) else {
            let exists = own.is_some() || name.alias.is_none() || self.expects(&wanted);
            return if exists { Ok(wanted) } else { Err(missing()) };
        };
        match (own, call.providers.iter().find(|(name, _)| is_wanted(name))) {
            (Some((_, block)), _) if !block.is_placeholder() => Ok(wanted),
            (_, Some((_, outer))) => {
                self.find_provider(caller, &outer.name).map_err(|error| error.at(&outer.span))
            }
            _ if name.alias.is_some() => Err(missing()),
            _ => self.inherited_provider(caller, wanted.source),
        }
    }

    /// Whether the root module leaves that alias to a caller, as one that is only validated may.
    pub(crate) fn expects(&self, addr: &ProviderAddr) -> bool {
        let mut aliases = self.root().requirements.values().flat_map(|it| &it.aliases);
        aliases.any(|alias| self.provider_addr(ROOT, alias).same_block(addr))
    }

    /// The keys written on the way from a resource in `module` to its provider block.
    pub(crate) fn provider_keys<'a>(
        &'a self,
        module: usize,
        resource: &'a super::Resource,
    ) -> Vec<ProviderKey<'a>> {
        let own = resource.provider_key.iter().map(|expr| ProviderKey { expr, passed_to: None });
        let (mut keys, mut wanted): (Vec<_>, _) =
            (own.collect(), self.provider_addr(module, &resource.provider));
        for id in self.lineage(module) {
            let is_wanted = |name: &ProviderName| {
                name.alias == wanted.alias
                    && self.provider_source(id, &name.local).short() == wanted.source.short()
            };
            let mut blocks = self.modules[id].providers.iter();
            let Some((caller, call)) = self.call_of(id) else { break };
            if blocks.any(|(name, block)| is_wanted(name) && !block.is_placeholder()) {
                break;
            }
            if let Some((_, outer)) = call.providers.iter().find(|(name, _)| is_wanted(name)) {
                keys.extend(outer.key.iter().map(|expr| ProviderKey { expr, passed_to: Some(id) }));
                wanted = self.provider_addr(caller, &outer.name);
            }
        }
        keys
    }

    fn inherited_provider(&self, module: usize, source: ProviderSource) -> Result<ProviderAddr> {
        let required = self.lineage(module).flat_map(|it| self.modules[it].requirements.keys());
        let mut locals = required.cloned().chain([source.type_name().into()]);
        match locals.find(|local| self.provider_source(module, local).short() == source.short()) {
            Some(local) => self.find_provider(module, &ProviderName { local, alias: None }),
            None => Ok(ProviderAddr {
                module: self.modules[ROOT].addr.clone(),
                source,
                alias: None,
                key: Key::None,
            }),
        }
    }
}
