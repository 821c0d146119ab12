//! A [`Provider`] made of a catalog and a way to connect.

use std::collections::BTreeMap;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Mode, MoveRequest, Note, Object, PlanRequest, Planned,
    PlannedChange, Problem, Problems, Provider, ProviderSchema, Setup, Stage,
};
use stead_pve::Needs;

use crate::catalog::{Catalog, listing_behind};
use crate::session::{Access, Session, Surroundings};

/// What a provider makes of its own block.
pub(crate) trait Connection: Send + Sync {
    /// Checks what is written in the block itself, so that `validate` finds it too.
    fn validate(&self, config: &Value) -> Result<(), Problems>;

    /// Makes one request, so that a wrong address or login is reported once and at its source.
    fn connect(&self, config: &Value, surroundings: &Surroundings) -> Result<Session, Problem>;
}

pub(crate) struct Proxmox<C> {
    catalog: &'static Catalog,
    connection: C,
    surroundings: Surroundings,
    /// `None` while the provider's block depends on something that is yet to be made.
    session: Option<Session>,
}

impl<C: Connection + 'static> Proxmox<C> {
    pub(crate) fn boxed(
        catalog: &'static Catalog,
        connection: C,
        access: &Access,
        setup: &Setup<'_>,
    ) -> Box<dyn Provider> {
        let surroundings =
            Surroundings { access: access.clone(), env: setup.env.clone(), dir: setup.dir.into() };
        Box::new(Self { catalog, connection, surroundings, session: None })
    }

    fn session(&self) -> Result<&Session, Diagnostic> {
        self.session.as_ref().ok_or_else(|| {
            Diagnostic::error("the settings of the Proxmox provider are not known yet")
                .hint("first apply what they depend on, with `-target`")
        })
    }

    fn is_rehearsal(&self) -> bool {
        self.surroundings.access.clusters.is_rehearsal()
    }
}

impl<C: Connection + 'static> Provider for Proxmox<C> {
    fn schema(&self) -> &ProviderSchema {
        &self.catalog.schema
    }

    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().provider.validate(config, call)?;
        if self.is_rehearsal() { Ok(()) } else { self.connection.validate(config) }
    }

    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        if mode == Mode::Data {
            self.catalog.find_data_source(type_name)?.validate(config, call)
        } else {
            self.catalog.find_resource(type_name)?.validate(config, call)
        }
    }

    fn configure(&mut self, config: &Value, _call: Call<'_>) -> Result<(), Problems> {
        // The `ssh` block is not needed before the apply.
        if config.with("ssh", Value::NULL).is_wholly_known() || self.is_rehearsal() {
            self.session = Some(self.connection.connect(config, &self.surroundings)?);
        }
        Ok(())
    }

    fn upgrade_state(&self, type_name: &str, version: u64, json: &str) -> Result<Value, Problems> {
        self.catalog.find_resource(type_name)?.upgrade_state(version, json)
    }

    /// Between the long and the short name of one resource.
    fn move_state(&self, request: &MoveRequest<'_>, _: Call<'_>) -> Result<Object, Problems> {
        let MoveRequest { source_type, type_name, .. } = request;
        let ty = |name| self.catalog.find_resource(name).ok().map(|it| it.schema().block.ty());
        if !request.source_provider.ends_with("/proxmox") || ty(source_type) != ty(type_name) {
            let error = format!("a `{source_type}` cannot become a `{type_name}`");
            return Err(Diagnostic::error(error)
                .hint("remove it from the state, and import it")
                .into());
        }
        let value = self.upgrade_state(type_name, request.source_version, request.json)?;
        Ok(Object { value, private: request.private.to_vec() })
    }

    fn read(&self, name: &str, prior: &Object, call: Call<'_>) -> Result<Option<Object>, Problems> {
        let (resource, session) = (self.catalog.find_resource(name)?, self.session()?);
        session.noting_refusals(resource.read(session, prior, call))
    }

    fn plan(&self, request: &PlanRequest<'_>, call: Call<'_>) -> Result<Planned, Problems> {
        if request.prior.is_some() {
            self.session()?;
        }
        self.catalog.find_resource(request.type_name)?.plan(self.session.as_ref(), request, call)
    }

    fn plan_destroy(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        self.catalog.find_resource(type_name)?.plan_destroy(self.session()?, prior, call)
    }

    /// Two guests must not ask for one VMID, and no automatic id may take one that is asked for.
    fn review(
        &self,
        stage: Stage,
        changes: &[PlannedChange<'_>],
        _: Call<'_>,
    ) -> Result<(), Problems> {
        let mut problems = Problems::default();
        let is_examining = self.session.as_ref().is_some_and(|it| it.cluster.is_examining());
        for change in changes.iter().filter(|_| stage == Stage::Apply || is_examining) {
            let Some((session, after)) = self.session.as_ref().zip(change.after) else { continue };
            let before = change.before.map(|before| &before.value);
            let resource = self.catalog.find_resource(change.type_name)?;
            resource
                .prepare(session, before, &after.value)
                .map_err(|it| it.context(&change.address))?;
        }
        let mut asked_by = BTreeMap::new();
        for change in changes.iter().filter(|change| change.before.is_none()) {
            let resource = self.catalog.find_resource(change.type_name)?;
            let Some(id) = change.after.and_then(|it| resource.claimed_id(&it.value)) else {
                continue;
            };
            if let Some(session) = &self.session {
                session.cluster.reserve(id);
            }
            if let Some(other) = asked_by.insert(id, &change.address) {
                let summary = format!("{other} and {} both ask for the VMID {id}", change.address);
                problems.push(Diagnostic::error(summary));
            }
        }
        problems.into_result()
    }

    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure> {
        let (session, resource) = (self.session()?, self.catalog.find_resource(request.type_name)?);
        session.in_turn(|| resource.apply(session, request, call))
    }

    fn destroy(&self, type_name: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        let (session, resource) = (self.session()?, self.catalog.find_resource(type_name)?);
        session.in_turn(|| resource.destroy(session, prior, call))
    }

    fn read_data(&self, name: &str, config: &Value, call: Call<'_>) -> Result<Value, Problems> {
        let (source, session) = (self.catalog.find_data_source(name)?, self.session()?);
        if let Some(listing) = listing_behind(name) {
            session.cluster.note(&Needs::to_list(listing));
        }
        session.noting_refusals(source.read(session, config, call))
    }

    fn import(&self, type_name: &str, id: &str, call: Call<'_>) -> Result<Object, Problems> {
        self.catalog.find_resource(type_name)?.import(self.session()?, id, call)
    }
}
