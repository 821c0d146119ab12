//! bpg/proxmox, from 0.66 on.

mod connection;
mod fields;
pub(crate) mod vm;

use std::sync::LazyLock;

use stead_core::{Diagnostic, Env};
use stead_hcl::Value;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Mode, Note, Object, PlanRequest, Planned, PlannedChange,
    Problems, Provider, ProviderSchema, Setup, Stage, Version,
};
use stead_pve::Cluster;
use stead_pve_api::Clusters;

use self::vm::Vms;

static SCHEMA: LazyLock<ProviderSchema> = LazyLock::new(|| {
    ProviderSchema::new(connection::schema()).resource(vm::TYPE, vm::SCHEMA.clone())
});

/// Makes the provider for `bpg/proxmox`, with no I/O.
pub fn bpg(clusters: &Clusters, setup: &Setup<'_>) -> Result<Box<dyn Provider>, Diagnostic> {
    if !setup.constraints.allows_any_from(&Version::new(0, 66, 0)) {
        return Err(Diagnostic::error("versions of bpg/proxmox before 0.66 are not supported")
            .hint("allow a newer version, and apply once with OpenTofu to upgrade the state"));
    }
    Ok(Box::new(Bpg { clusters: clusters.clone(), env: setup.env.clone(), vms: None }))
}

struct Bpg {
    clusters: Clusters,
    env: Env,
    /// `None` while the provider's block depends on something that is yet to be made.
    vms: Option<Vms>,
}

impl Bpg {
    fn vms(&self) -> Result<&Vms, Diagnostic> {
        self.vms.as_ref().ok_or_else(|| {
            Diagnostic::error("the settings of the Proxmox provider are not known yet")
                .hint("first apply what they depend on, with `-target`")
        })
    }
}

impl Provider for Bpg {
    fn schema(&self) -> &ProviderSchema {
        &SCHEMA
    }

    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        SCHEMA.provider.validate(config, call)?;
        if self.clusters.is_rehearsal() { Ok(()) } else { connection::validate(config) }
    }

    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        SCHEMA.require(mode, type_name)?;
        vm::validate(config, call)
    }

    fn configure(&mut self, config: &Value, _call: Call<'_>) -> Result<(), Problems> {
        if connection::is_known(config) || self.clusters.is_rehearsal() {
            let client = connection::connect(&self.clusters, config, &self.env)?;
            self.vms = Some(Vms::new(Cluster::new(client), connection::new_ids(config)));
        }
        Ok(())
    }

    fn read(&self, _: &str, prior: &Object, call: Call<'_>) -> Result<Option<Object>, Problems> {
        Ok(self.vms()?.read(prior, call)?)
    }

    fn plan(&self, request: &PlanRequest<'_>, _call: Call<'_>) -> Result<Planned, Problems> {
        match request.prior {
            Some(prior) => self.vms()?.plan_update(request, prior),
            None => vm::plan_create(self.vms.as_ref(), request),
        }
    }

    fn plan_destroy(&self, _: &str, prior: &Object, call: Call<'_>) -> Result<Vec<Note>, Problems> {
        Ok(self.vms()?.plan_destroy(prior, call)?)
    }

    fn review(&self, _: Stage, changes: &[PlannedChange<'_>], _: Call<'_>) -> Result<(), Problems> {
        vm::review(self.vms.as_ref(), changes)
    }

    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure> {
        Ok(match request.prior {
            Some(prior) => self.vms()?.update(request, prior, call)?,
            None => self.vms()?.create(request, call)?,
        })
    }

    fn destroy(&self, _: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(self.vms()?.destroy(prior, call)?)
    }

    fn import(&self, _: &str, id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        Ok(self.vms()?.import(id)?)
    }
}
