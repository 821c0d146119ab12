use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Env, Result};

use crate::{Constraints, Provider};

/// What a provider is made from. Making one is cheap and does no I/O.
pub struct Setup<'a> {
    pub env: &'a Env,
    /// The root module's folder. Relative paths in arguments start here, not at the process's own.
    pub dir: &'a Path,
    /// The versions that all modules together ask for.
    pub constraints: &'a Constraints,
}

type Factory = dyn Fn(&Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync;

/// The providers that a run can use, by `namespace/type` in lower case.
#[derive(Clone, Default)]
pub struct Registry(BTreeMap<String, Arc<Factory>>);

impl Registry {
    /// `make` is called once for the schema and once for each provider block in each phase. It
    /// fails if it stands for none of the versions asked for.
    pub fn with(
        mut self,
        source: &str,
        make: impl Fn(&Setup<'_>) -> Result<Box<dyn Provider>> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(source.to_owned(), Arc::new(make));
        self
    }

    pub fn make(&self, source: &str, setup: &Setup<'_>) -> Result<Box<dyn Provider>> {
        let Some(make) = self.0.get(source) else {
            let known: Vec<&str> = self.0.keys().map(String::as_str).collect();
            return Err(Diagnostic::error(format!("the provider `{source}` is not supported yet"))
                .detail(format!("These providers are built in: {}.", known.join(", ")))
                .suggest(source, known));
        };
        make(setup)
    }
}
