//! Checking a guest that is yet to be made, against what its creation would give.

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::{PlanRequest, Problem, Problems};
use stead_pve::{Cloning, Expected, Needs, Vm};

use super::{Part, Source, Transition, Vms};

impl Vms<'_> {
    fn at(self, part: Part, value: &Value) -> impl Fn(Diagnostic) -> Problem {
        move |error| Problem::at(self.dialect.path_of(part, value), error)
    }

    pub(super) fn check_create(
        self,
        request: &PlanRequest<'_>,
        after: &Value,
    ) -> Result<(), Problems> {
        let Self { dialect, session } = self;
        let old_id = request.replaces.and_then(|old| dialect.id(&old.value));
        dialect.check_new(session, after, old_id)?;
        if let Some(id) = dialect.id(after) {
            session.check_new_id(id, old_id).map_err(self.at(Part::Id, after))?;
        }
        let node = dialect.cloning(session, after, None).node;
        let is_too_early = match dialect.source(after) {
            Source::Nothing => false,
            Source::Unknown => true,
            Source::Id(id) => session.is_unsettled(id),
            Source::Name(name) => session.cluster.is_expected(Expected::Guest, &name),
        };
        if let Some(name) = dialect.name(after) {
            session.cluster.expect(Expected::Guest, name);
        }
        if node.is_empty() {
            return Ok(());
        }
        session.cluster.check_node(&node).map_err(self.at(Part::Node, after))?;
        if is_too_early {
            return Ok(());
        }
        let rehearsed =
            self.rehearse_create(Transition { file: request.config, before: None, after });
        // What depends on this guest has needs too.
        let is_blind = || session.cluster.is_examining() && session.cluster.sees_nothing();
        rehearsed.map(drop).or_else(|found| if is_blind() { Ok(()) } else { Err(found) })
    }

    /// Plans against the VM that a create would give. Gives the source, for a clone.
    pub(super) fn rehearse_create(
        self,
        transition: Transition<'_>,
    ) -> Result<(Option<Vm>, Cloning), Problems> {
        let (after, cluster) = (transition.after, &self.session.cluster);
        let source = match self.source(after) {
            Ok(source) => source,
            Err(error) => {
                self.check_hidden_source(transition)?;
                return Err(self.at(Part::Source, after)(error).into());
            }
        };
        let cloning = self.dialect.cloning(self.session, after, source.as_ref());
        let (id, pool) = (self.dialect.id(after), cloning.pool.as_deref());
        let blamed = if id.is_some() { Part::Id } else { Part::Pool };
        cluster.client().check_new_in_fence(id, pool).map_err(self.at(blamed, after))?;
        let mut needs = Needs::to_create(id, pool);
        if let Some(pool) = &cloning.pool {
            cluster.check_pool(pool).map_err(self.at(Part::Pool, after))?;
        }
        let state = match &source {
            Some(source) => {
                needs.add_clone(source, &cloning);
                cloning.predict(source)
            }
            None => self.nothing(&cloning),
        };
        let written = self.written(transition, &state);
        let plan = stead_pve::plan(&state, &written.wanted).map_err(|it| written.locate(it))?;
        // What a login may not use is hidden from it, so this comes before looking for anything.
        self.add_work(&state, &plan, &mut needs);
        cluster.add_origin_needs(&written.wanted, &mut needs);
        cluster.check_privileges(&needs)?;
        if cluster.is_examining() && cluster.lacks(&needs) {
            return Ok((source, cloning));
        }
        cluster.check_origin(&state.node, &written.wanted).map_err(|it| written.locate(it))?;
        if let Some(Err(fault)) = source.as_ref().map(|it| cluster.check_clone(it, &cloning)) {
            let part = match fault.property {
                Some("full") => Part::FullClone,
                Some(_) if cloning.storage.is_some() => Part::CloneStorage,
                _ => Part::Node,
            };
            return Err(self.at(part, after)(fault.diagnostic).into());
        }
        self.operations(transition, &written.wanted.starting_from(&state))?;
        Ok((source, cloning))
    }

    /// If the source may only be hidden, names all that is lacking as far as the file tells.
    fn check_hidden_source(self, transition: Transition<'_>) -> Result<(), Problems> {
        let (after, cluster) = (transition.after, &self.session.cluster);
        let source = if let Source::Id(id) = self.dialect.source(after) { Some(id) } else { None };
        let is_absent = source.is_some_and(|id| cluster.is_free(id).unwrap_or(true));
        if is_absent || !cluster.lacks(&Needs::to_see(source)) {
            return Ok(());
        }
        let cloning = self.dialect.cloning(self.session, after, None);
        let mut needs = Needs::to_create(self.dialect.id(after), cloning.pool.as_deref());
        needs.add_hidden_clone(source, &cloning);
        let state = self.nothing(&cloning);
        if let Ok(plan) = stead_pve::plan(&state, &self.written(transition, &state).wanted) {
            self.add_work(&state, &plan, &mut needs);
        }
        cluster.add_agent_needs(&mut needs);
        Ok(cluster.check_privileges(&needs)?)
    }

    fn source(self, after: &Value) -> Result<Option<Vm>, Diagnostic> {
        let (cluster, kind) = (&self.session.cluster, self.dialect.kind());
        let (id, called) = match self.dialect.source(after) {
            Source::Nothing | Source::Unknown => return Ok(None),
            Source::Id(id) => (Some(id), id.to_string()),
            Source::Name(name) => {
                let node = self.dialect.cloning(self.session, after, None).node;
                (cluster.find_source(kind, &name, &node)?, format!("`{name}`"))
            }
        };
        let missing = || {
            let error =
                Diagnostic::error(format!("there is no template or {kind} {called} to clone"));
            cluster.client().explain_missing(
                error.hint(format!("`{} list` on a node shows its {kind}s", kind.tool())),
            )
        };
        let found = id.map_or(Ok(None), |id| cluster.observe_source(kind, id))?;
        found.ok_or_else(missing).map(Some)
    }
}
