use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Env, Result};

use crate::{Constraints, Provider, Version};

/// What a provider is made from.
pub struct Setup<'a> {
    pub env: &'a Env,
    /// The root module's folder. Relative paths in arguments start here, not at the process's own.
    pub dir: &'a Path,
    /// The versions that all modules together ask for.
    pub constraints: &'a Constraints,
}

type Factory = dyn Fn(&Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync;
type Fallback = dyn Fn(&str, &Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync;

/// Both serve the same providers.
pub const PUBLIC_REGISTRIES: [&str; 2] = ["registry.opentofu.org", "registry.terraform.io"];

/// `host/namespace/type` without the host, if that is a public registry.
pub fn short_source(address: &str) -> &str {
    match address.split_once('/') {
        Some((host, rest)) if PUBLIC_REGISTRIES.contains(&host) => rest,
        _ => address,
    }
}

/// The providers that a run can use. Those that are built in go by `namespace/type` in lower case.
#[derive(Clone, Default)]
pub struct Registry {
    built_in: BTreeMap<String, (Option<Version>, Arc<Factory>)>,
    fallback: Option<Arc<Fallback>>,
}

impl Registry {
    /// `make` is called once for the schema and once for each provider block in each phase, so it
    /// must be cheap. It fails if it stands for none of the versions asked for.
    pub fn with(
        mut self,
        source: &str,
        make: impl Fn(&Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync + 'static,
    ) -> Self {
        self.built_in.insert(source.to_owned(), (None, Arc::new(make)));
        self
    }

    /// Like [`Registry::with`], but files that insist on a release before `oldest` get the plugin.
    pub fn with_since(
        mut self,
        source: &str,
        oldest: Version,
        make: impl Fn(&Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync + 'static,
    ) -> Self {
        self.built_in.insert(source.to_owned(), (Some(oldest), Arc::new(make)));
        self
    }

    /// Leaves the built-in providers that `is_dropped` picks to the fallback.
    pub fn without(mut self, is_dropped: impl Fn(&str) -> bool) -> Self {
        self.built_in.retain(|source, _| !is_dropped(source));
        self
    }

    /// `make` gets the whole address of each provider that is not built in.
    pub fn or_else(
        self,
        make: impl Fn(&str, &Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync + 'static,
    ) -> Self {
        Self { fallback: Some(Arc::new(make)), ..self }
    }

    pub fn built_in(&self) -> impl Iterator<Item = &str> {
        self.built_in.keys().map(String::as_str)
    }

    pub fn is_built_in(&self, address: &str, constraints: &Constraints) -> bool {
        self.factory(address, constraints).is_some()
    }

    fn factory(&self, address: &str, constraints: &Constraints) -> Option<&Factory> {
        let (oldest, make) = self.built_in.get(short_source(address))?;
        oldest.as_ref().is_none_or(|oldest| constraints.allows_any_from(oldest)).then_some(&**make)
    }

    pub fn make(&self, address: &str, setup: &Setup<'_>) -> Result<Box<dyn Provider>> {
        let source = short_source(address);
        match (self.factory(address, setup.constraints), &self.fallback) {
            (Some(make), _) => make(setup),
            (None, Some(make)) => {
                make(address, setup).map_err(|it| it.suggest(source, self.built_in()))
            }
            (None, None) => {
                Err(Diagnostic::error(format!("the provider `{source}` is not built in"))
                    .suggest(source, self.built_in()))
            }
        }
    }
}
