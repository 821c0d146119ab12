//! The resources and data sources of a provider, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::schema::Block;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Mode, Note, Object, PlanRequest, Planned, Problems,
    ProviderSchema, Schema, plan_by_schema,
};
use stead_pve::objects::Listing;
use stead_pve_api::VmId;

use crate::session::Session;

/// One type of resource. The methods are those of [`stead_provider::Provider`].
pub(crate) trait Resource: Send + Sync {
    fn schema(&self) -> &Arc<Schema>;

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().block.validate(config, call)
    }

    fn upgrade_state(&self, version: u64, json: &str) -> Result<Value, Problems> {
        Ok(self.schema().decode(version, json)?)
    }

    fn read(
        &self,
        session: &Session,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems>;

    /// There is no `session` while the provider's block depends on something that is yet to be
    /// made. That can only be so for a create.
    fn plan(
        &self,
        _session: Option<&Session>,
        request: &PlanRequest<'_>,
        _call: Call<'_>,
    ) -> Result<Planned, Problems> {
        Ok(plan_by_schema(self.schema(), request))
    }

    fn plan_destroy(
        &self,
        _session: &Session,
        _prior: &Object,
        _call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok(Vec::new())
    }

    /// The VMID that a planned guest asks for. No other guest of the plan may get it.
    fn claimed_id(&self, _planned: &Value) -> Option<VmId> {
        None
    }

    /// Called for each create and update before the first change of an apply.
    fn prepare(
        &self,
        _session: &Session,
        _before: Option<&Value>,
        _after: &Value,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn apply(
        &self,
        session: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure>;

    fn destroy(
        &self,
        session: &Session,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<(), ApplyFailure>;

    fn import(&self, session: &Session, id: &str, call: Call<'_>) -> Result<Object, Problems>;
}

pub(crate) trait DataSource: Send + Sync {
    fn schema(&self) -> &Arc<Schema>;

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().block.validate(config, call)
    }

    fn read(&self, session: &Session, config: &Value, call: Call<'_>) -> Result<Value, Problems>;
}

pub(crate) struct Catalog {
    pub(crate) schema: ProviderSchema,
    resources: BTreeMap<String, Box<dyn Resource>>,
    data_sources: BTreeMap<String, Box<dyn DataSource>>,
}

impl Catalog {
    pub(crate) fn new(provider: Block) -> Self {
        let schema = ProviderSchema::new(provider);
        Self { schema, resources: BTreeMap::new(), data_sources: BTreeMap::new() }
    }

    pub(crate) fn resource(mut self, name: &str, resource: impl Resource + 'static) -> Self {
        self.schema = self.schema.resource(name, Arc::clone(resource.schema()));
        self.resources.insert(name.to_owned(), Box::new(resource));
        self
    }

    pub(crate) fn data_source(mut self, name: &str, source: impl DataSource + 'static) -> Self {
        self.schema = self.schema.data_source(name, Arc::clone(source.schema()));
        self.data_sources.insert(name.to_owned(), Box::new(source));
        self
    }

    /// Lets a module list a family of its own: `.with(firewall::register)`.
    pub(crate) fn with(self, register: impl FnOnce(Self) -> Self) -> Self {
        register(self)
    }

    pub(crate) fn find_resource(&self, name: &str) -> Result<&dyn Resource, Diagnostic> {
        self.schema.require(Mode::Managed, name)?;
        Ok(&*self.resources[name])
    }

    pub(crate) fn find_data_source(&self, name: &str) -> Result<&dyn DataSource, Diagnostic> {
        self.schema.require(Mode::Data, name)?;
        Ok(&*self.data_sources[name])
    }
}

/// The list that a data source reads, if PVE shortens it for a login with few privileges.
pub(crate) fn listing_behind(data_source: &str) -> Option<Listing> {
    let name =
        data_source.trim_start_matches("proxmox_").trim_start_matches("virtual_environment_");
    Some(match name {
        "containers" | "replication" | "replications" | "vms" => Listing::Guests,
        "datastores" => Listing::Storages,
        "groups" | "users" => Listing::Users,
        "hardware_mappings" => Listing::Mappings,
        "nodes" => Listing::Nodes,
        "pool" | "pools" => Listing::Pools,
        _ if name.starts_with("sdn_") => Listing::Networks,
        _ => return None,
    })
}
