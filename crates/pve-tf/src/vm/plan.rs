//! Planning: what can be known to fail, what forces a replacement, and what the diff does not show.

use stead_core::{Cancel, Change, Diagnostic, Effect};
use stead_hcl::Value;
use stead_provider::{Call, Impact, Note, Object, PlanRequest, Planned, Problem, Problems};
use stead_pve::{
    Cloning, Config, Edit, Expected, Job, Needs, Operation, Plan, State, Timeouts, Vm, Want,
};

use super::{Dialect, Part, Source, Transition, Vms, Work};
use crate::values::Attributes;

/// Values that were unknown during `validate` are known now. Its warnings have been given, and
/// what `ignore_changes` took from the state is not the user's doing.
pub(super) fn validate_again(
    dialect: &dyn Dialect,
    request: &PlanRequest<'_>,
) -> Result<(), Problems> {
    let found = dialect.validate(request.config, Call::new(&Cancel::default(), &()));
    let mut problems = found.err().unwrap_or_default();
    if let Some(old) = request.prior.or(request.replaces) {
        problems.0.retain(|it| old.value.at(&it.path) != request.config.at(&it.path));
    }
    problems.into_result()
}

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

    fn add_work(self, state: &State, plan: &Plan, needs: &mut Needs) {
        needs.add_plan(state, plan);
        self.session.cluster.add_backup_needs(needs);
        let enables = |edit: &Edit| {
            edit.option == "agent"
                && Config::from_iter(edit.after.text().map(|it| ("agent", it))).has_agent()
        };
        let runs = state.running || plan.operations.contains(&Operation::Start);
        if runs && (state.config.has_agent() || plan.edits().any(enables)) {
            self.session.cluster.add_agent_needs(needs);
        }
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

    /// With everything checked that can be. A Terraform plan and its apply both come here.
    pub(super) fn operations(
        self,
        transition: Transition<'_>,
        state: &State,
    ) -> Result<Plan, Problems> {
        let cluster = &self.session.cluster;
        let written = self.written(transition, state);
        let plan = stead_pve::plan(state, &written.wanted).map_err(|it| written.locate(it))?;
        self.dialect.check(self.session, transition, state, &plan)?;
        keep_boot_disk(&state.config, &plan)?;
        if let Some(before) = transition.before {
            let id = self.dialect.id(before);
            id.filter(|_| !plan.is_empty())
                .map_or(Ok(()), |id| cluster.client().check_in_fence(id))?;
            let mut needs = Needs::for_guest(id, state.pool.as_deref());
            self.add_work(state, &plan, &mut needs);
            cluster.check_privileges(&needs)?;
        }
        let faults = cluster.check(state, &plan).into_iter();
        Problems(faults.map(|fault| written.locate(fault)).collect()).into_result()?;
        Ok(plan)
    }

    pub(super) fn plan_update(
        self,
        request: &PlanRequest<'_>,
        prior: &Object,
        proposed: &Value,
    ) -> Result<Planned, Problems> {
        let before = &prior.value;
        let after = self.dialect.next_value(before, proposed, request.config);
        let mut planned = Planned {
            object: Object { value: after.clone(), private: prior.private.clone() },
            requires_replace: Vec::new(),
            notes: Vec::new(),
        };
        if after == *before {
            self.note_destruction(before);
            return Ok(planned);
        }
        let job = Job { watcher: &(), timeouts: Timeouts::default() };
        let vm = self.find(prior, &job, Self::survey)?.ok_or_else(|| {
            Diagnostic::error("its guest is gone").hint("plan again without `-refresh=false`")
        })?;
        self.session.unsettle(vm.id);
        let transition = Transition { file: request.config, before: Some(before), after: &after };
        for (path, cause) in self.dialect.replacement(transition, &vm) {
            let cause = cause.unwrap_or_else(|| format!("`{path}` cannot change in place"));
            planned.notes.push(Note::new(Impact::Remark, format!("replaced because {cause}")));
            planned.requires_replace.push(path);
        }
        if planned.requires_replace.is_empty() {
            let plan = self.operations(transition, &vm.state)?;
            planned.notes = self.consequences(transition, &vm, &plan);
        }
        Ok(planned)
    }

    /// So that `doctor` also covers the end of a guest that stays as it is for now.
    fn note_destruction(self, value: &Value) {
        let cluster = &self.session.cluster;
        let id = self.dialect.id(value).filter(|_| cluster.is_examining());
        if let Some(vm) = id.and_then(|id| self.survey(id).ok()?) {
            let mut needs = Needs::for_vm(&vm);
            needs.add_destroy(&vm);
            cluster.add_backup_needs(&mut needs);
            cluster.note(&needs);
        }
    }

    pub(super) fn plan_destroy(
        self,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Diagnostic> {
        let (reporter, cluster) = (self.reporter(call, &prior.value), &self.session.cluster);
        let job = reporter.job(Work::Destroy, None);
        let Some(vm) = self.find(prior, &job, Self::survey)? else {
            return Ok(Vec::new());
        };
        let mut needs = Needs::for_vm(&vm);
        needs.add_destroy(&vm);
        cluster.check_privileges(&needs)?;
        let how = self.dialect.destruction(&prior.value);
        let Change { subject, effect: Effect::Destroy { lost }, .. } =
            cluster.plan_destruction(&vm, how)?
        else {
            return Ok(Vec::new());
        };
        let strays =
            if how.unreferenced_disks { ", and any other volume with its VMID" } else { "" };
        let lost = std::iter::once(format!("{subject}{strays}")).chain(lost);
        Ok(lost.map(|what| Note::new(Impact::Loss, format!("destroys {what}"))).collect())
    }

    fn consequences(self, transition: Transition<'_>, vm: &Vm, plan: &Plan) -> Vec<Note> {
        let mut notes = notes_on(vm, plan);
        if transition.adopts_clone(self.dialect) {
            let text = "only records where the guest came from; what the file omits is left alone";
            notes.push(remark(text.into()));
        }
        let mut fields = self.dialect.schema().block.fields();
        if vm.state.running
            && fields
                .any(|(name, it)| it.nested.is_some() && transition.file.attr(name).is_unknown())
        {
            notes.push(disruption(format!(
                "may restart the {}: some blocks are not known yet",
                vm.kind()
            )));
        }
        notes.extend(self.dialect.remarks(transition, vm).into_iter().map(remark));
        notes
    }
}

fn remark(text: String) -> Note {
    Note::new(Impact::Remark, text)
}

fn disruption(text: String) -> Note {
    Note::new(Impact::Disruption, text)
}

/// What the plan does to the guest that its attributes do not show.
pub(crate) fn notes_on(vm: &Vm, plan: &Plan) -> Vec<Note> {
    let mut notes = Vec::new();
    for operation in &plan.operations {
        match operation {
            Operation::Stop { .. } | Operation::Restart { .. } => {
                notes.push(disruption(operation.phrase(vm.kind())));
            }
            Operation::MoveDisk { .. } | Operation::Migrate { .. } | Operation::MakeTemplate => {
                notes.push(remark(operation.phrase(vm.kind())));
            }
            _ => {}
        }
    }
    for disk in plan.edits().filter_map(Edit::detaches) {
        notes.push(disruption(format!("detaches {disk}; its data is kept as an unused disk")));
    }
    if !plan.deferred.is_empty() {
        notes.push(remark(format!("{} may wait for the next restart", plan.deferred.join(", "))));
    }
    notes
}

/// The reconciler would detach it, but the user cannot have meant that.
fn keep_boot_disk(config: &Config, plan: &Plan) -> Result<(), Diagnostic> {
    let edited = plan.edits().find(|edit| edit.option == "boot");
    let edited = edited.map(|edit| Config::from_iter(edit.after.text().map(|it| ("boot", it))));
    let order = edited.as_ref().unwrap_or(config).property("boot", "order").unwrap_or_default();
    let mut detached = plan.edits().filter(|it| it.after == Want::Unset).filter_map(Edit::detaches);
    detached.find(|disk| order.split(';').any(|slot| slot == disk.slot)).map_or(Ok(()), |disk| {
        Err(Diagnostic::error(format!("this would detach {disk}, which the VM boots from"))
            .hint("keep its block, or set a boot order without it"))
    })
}
