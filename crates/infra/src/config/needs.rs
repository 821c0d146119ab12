//! Which providers the files ask for, found without making any.

use stead_core::Span;
use stead_provider::Constraints;

use super::Config;
use crate::{ModuleAddr, ProviderSource, builtin};

/// A provider that one module names or uses.
pub struct ProviderUse {
    pub module: ModuleAddr,
    pub source: ProviderSource,
    /// Of all modules together.
    pub constraints: Constraints,
    pub span: Span,
}

impl ProviderSource {
    /// Whether it is the one behind `terraform_data`, which no registry has.
    pub fn is_part_of_the_language(&self) -> bool {
        self.short() == builtin::SOURCE
    }
}

impl Config {
    pub fn root_resource_names(&self) -> Vec<String> {
        self.root().resources.values().map(|it| it.addr.name.to_string()).collect()
    }

    /// Each provider once for each module, the root's first.
    pub fn provider_uses(&self) -> Vec<ProviderUse> {
        let mut uses: Vec<ProviderUse> = Vec::new();
        for (id, module) in self.modules.iter().enumerate() {
            let required = module.requirements.iter().map(|(local, it)| (local, &it.span));
            let blocks = module.providers.iter().map(|(name, it)| (&name.local, &it.span));
            let implied = module.resources.values().map(|it| (&it.provider.local, &it.span));
            let earlier = uses.len();
            for (local, span) in required.chain(blocks).chain(implied) {
                let source = self.provider_source(id, local);
                if !uses[earlier..].iter().any(|it| it.source == source) {
                    let (module, constraints) = (module.addr.clone(), self.constraints(&source).0);
                    uses.push(ProviderUse { module, source, constraints, span: span.clone() });
                }
            }
        }
        uses
    }
}
