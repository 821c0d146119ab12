//! Creating, changing and destroying.

use stead_core::{Diagnostic, Result};
use stead_provider::{ApplyRequest, Call, Object, Problems};
use stead_pve::{Cloning, NewId, Operation, Vm, Want};

use super::identity::Identity;
use super::{Reporter, Transition, Vms, Work};
use crate::values::fill_unknowns;

impl Vms<'_> {
    pub(super) fn create(
        self,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, Problems> {
        let (dialect, cluster) = (self.dialect, &self.session.cluster);
        let planned = &request.planned.value;
        let transition = Transition { file: request.config, before: None, after: planned };
        let (source, cloning) = self.rehearse_create(transition)?;
        let mut reporter = self.reporter(call, planned);
        reporter.marker = Identity::new_marker();
        let job = reporter.job(Work::Create, None);
        let id = dialect.id(planned).map_or_else(|| self.session.new_ids.clone(), NewId::Fixed);
        let vm = if let Some(source) = &source {
            let cloning = Cloning { description: Some(reporter.marker.clone()), ..cloning };
            cluster.clone_vm(source, &id, &cloning, &job)?
        } else {
            let mut wanted = self.written(transition, &self.nothing(&cloning)).wanted;
            wanted.option("description", Want::Set(reporter.marker.clone()));
            cluster.create_vm(&cloning.node, &id, &wanted, &job)?
        };

        // The identity is on record now, so the marker gives way to the real description.
        let after = &dialect.with_id(planned, &vm.state.node, vm.id);
        let mut wanted = self.written(Transition { after, ..transition }, &vm.state).wanted;
        if !wanted.mentions("description") {
            let inherited = source.and_then(|source| source.state.config.value("description"));
            wanted.option("description", inherited.map_or(Want::Unset, Want::Set));
        }
        let plan = stead_pve::plan(&vm.state, &wanted).map_err(Diagnostic::from)?;
        cluster.apply(&vm, &plan, &job)?;
        let vm = cluster.observe_again(&vm, &plan)?;
        Ok(self.result(&vm, request, true, &reporter)?)
    }

    pub(super) fn update(
        self,
        request: &ApplyRequest<'_>,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Object, Problems> {
        let (planned, cluster) = (&request.planned.value, &self.session.cluster);
        let reporter = self.reporter(call, planned);
        let vm = self.find(prior, &reporter.job(Work::Create, None), Self::observe)?;
        let vm =
            vm.ok_or_else(|| Diagnostic::error("its guest has gone since the plan was made"))?;
        let transition =
            Transition { file: request.config, before: Some(&prior.value), after: planned };
        let plan = self.operations(transition, &vm.state)?;
        cluster.apply(&vm, &plan, &reporter.job(Work::Update, Some(&vm)))?;
        let boots = |it: &Operation| matches!(it, Operation::Start | Operation::Restart { .. });
        let vm = cluster.observe_again(&vm, &plan)?;
        Ok(self.result(&vm, request, plan.operations.iter().any(boots), &reporter)?)
    }

    pub(super) fn destroy(self, prior: &Object, call: Call<'_>) -> Result<()> {
        let (reporter, cluster) = (self.reporter(call, &prior.value), &self.session.cluster);
        let job = reporter.job(Work::Destroy, None);
        match self.find(prior, &job, Self::observe)? {
            Some(vm) => cluster.destroy(&vm, self.dialect.destruction(&prior.value), &job),
            None => Ok(()),
        }
    }

    /// The planned value, with its unknowns read from `vm`.
    fn result(
        self,
        vm: &Vm,
        request: &ApplyRequest<'_>,
        has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Result<Object> {
        let (before, after) = (request.prior.map(|it| &it.value), &request.planned.value);
        let transition = Transition { file: request.config, before, after };
        let found = self.dialect.finish(vm, transition, has_booted, reporter)?;
        let private = self.identify(vm, &request.planned.private)?;
        Ok(Object { value: fill_unknowns(after, Some(&found)), private })
    }
}
