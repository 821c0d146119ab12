//! How long a registry is waited for, and how often a request is repeated.

use std::time::Duration;

use stead_core::{Diagnostic, Env, Result};

use super::syntax::Member;

#[derive(Clone, Copy)]
pub(crate) struct Persistence {
    pub(crate) registry_retries: u32,
    pub(crate) registry_timeout: Duration,
    pub(crate) download_retries: u32,
}

impl Default for Persistence {
    fn default() -> Self {
        Self { registry_retries: 2, registry_timeout: Duration::from_mins(1), download_retries: 2 }
    }
}

impl Persistence {
    pub(super) fn take_block(&mut self, block: &Member) -> Result<()> {
        self.set(block.count("retry_count")?, block.count("request_timeout_seconds")?);
        Ok(())
    }

    /// They win over the block.
    pub(super) fn take_variables(&mut self, env: &Env) -> Result<()> {
        let count = |name: &str| {
            let wrong =
                |_| Diagnostic::error(format!("{name} must be a whole number, and not negative"));
            env.non_empty(name).map(|text| text.trim().parse().map_err(wrong)).transpose()
        };
        self.set(count("TF_REGISTRY_DISCOVERY_RETRY")?, count("TF_REGISTRY_CLIENT_TIMEOUT")?);
        self.download_retries =
            count("TF_PROVIDER_DOWNLOAD_RETRY")?.unwrap_or(self.download_retries);
        Ok(())
    }

    fn set(&mut self, retries: Option<u32>, seconds: Option<u32>) {
        self.registry_retries = retries.unwrap_or(self.registry_retries);
        if let Some(seconds) = seconds.filter(|seconds| *seconds > 0) {
            self.registry_timeout = Duration::from_secs(seconds.into());
        }
    }
}
