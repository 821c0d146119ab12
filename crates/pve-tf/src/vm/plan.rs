//! Planning for a guest that exists: what can be known to fail, and what forces a replacement.

use stead_core::{Cancel, Change, Diagnostic, Effect};
use stead_hcl::Value;
use stead_provider::{Call, Impact, Note, Object, PlanRequest, Planned, Problems};
use stead_pve::{Config, Edit, Job, Needs, Operation, Plan, State, Timeouts, Want};

use super::{Dialect, Transition, Vms, Work};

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
    pub(super) fn add_work(self, state: &State, plan: &Plan, needs: &mut Needs) {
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
