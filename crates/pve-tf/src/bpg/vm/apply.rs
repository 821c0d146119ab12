//! Creating, changing and destroying.

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::{ApplyRequest, Call, Object, Problems};
use stead_pve::{Cloning, Config, Interface, Job, NewId, Vm, Want};

use super::identity::Identity;
use super::job::Reporter;
use super::plan::destruction;
use super::read::{reach, state_of};
use super::wanted::{Transition, boots};
use super::{Vms, addresses, vm_id};
use crate::fields::parse_duration;
use crate::values::{Attributes, fill_unknowns};

/// The default of `timeout_shutdown_vm`. Upstream grants it only to guests with an agent, and cuts
/// the power of the others at once; here they get a shorter time to answer ACPI.
const DEFAULT_GRACE: Duration = Duration::from_mins(30);
const GRACE_WITHOUT_AGENT: Duration = Duration::from_mins(3);
const GRACE_BEFORE_DESTROY: Duration = Duration::from_mins(1);
const DEFAULT_AGENT_TIMEOUT: Duration = Duration::from_mins(15);

impl Vms<'_> {
    pub(crate) fn create(
        &self,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, Problems> {
        let planned = &request.planned.value;
        let transition = Transition { file: request.config, before: None, after: planned };
        let source = self.rehearse_create(transition)?;
        let marker = Identity::new_marker();
        let reporter = Reporter { call, value: planned, marker: &marker };
        let job = reporter.job();
        let id = vm_id(planned).map_or_else(|| self.session.new_ids.clone(), NewId::Fixed);
        let cloning = Cloning { description: Some(marker.clone()), ..transition.cloning() };
        let mut vm = if let Some(source) = &source {
            self.cluster.clone_vm(source, &id, &cloning, &job)?
        } else {
            let mut wanted = transition.wanted(&Config::default()).wanted;
            wanted.option("description", Want::Set(marker.clone()));
            self.cluster.create_vm(&cloning.node, &id, &wanted, &job)?
        };

        // The identity is on record now, so the marker gives way to the real description.
        let mut wanted = transition.wanted(&vm.state.config).wanted;
        if !wanted.mentions("description") {
            let inherited = source.and_then(|source| source.state.config.value("description"));
            wanted.option("description", inherited.map_or(Want::Unset, Want::Set));
        }
        let plan = stead_pve::plan(&vm.state, &wanted).map_err(Diagnostic::from)?;
        self.cluster.apply(&vm, &plan, &job)?;
        vm = self.cluster.observe_again(&vm, &plan)?;
        if planned.is_on("reboot") && vm.state.running {
            self.await_addresses(&vm, &reporter);
            self.cluster.restart(&vm, &restarting(&reporter, &vm))?;
        }
        Ok(self.result(&vm, request, true, &reporter))
    }

    pub(crate) fn update(
        &self,
        request: &ApplyRequest<'_>,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Object, Problems> {
        let planned = &request.planned.value;
        let reporter = Reporter::new(call, planned);
        let vm = self.find(prior, &reporter.job(), |id| self.cluster.observe(id))?;
        let vm = vm.ok_or_else(|| Diagnostic::error("its VM has gone since the plan was made"))?;
        let transition =
            Transition { file: request.config, before: Some(&prior.value), after: planned };
        let plan = self.operations(transition, &transition.wanted(&vm.state.config), &vm.state)?;
        self.cluster.apply(&vm, &plan, &restarting(&reporter, &vm))?;
        let vm = self.cluster.observe_again(&vm, &plan)?;
        Ok(self.result(&vm, request, boots(&plan), &reporter))
    }

    pub(crate) fn destroy(&self, prior: &Object, call: Call<'_>) -> Result<()> {
        let reporter = Reporter::new(call, &prior.value);
        let mut job = reporter.job();
        if job.timeouts.shutdown == DEFAULT_GRACE {
            job.timeouts.shutdown = GRACE_BEFORE_DESTROY;
        }
        match self.find(prior, &job, |id| self.cluster.observe(id))? {
            Some(vm) => self.cluster.destroy(&vm, destruction(&prior.value), &job),
            None => Ok(()),
        }
    }

    /// The planned value, with its unknowns read from `vm`.
    fn result(
        &self,
        vm: &Vm,
        request: &ApplyRequest<'_>,
        has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Object {
        let planned: &Value = &request.planned.value;
        let mut found = state_of(vm, planned, reach(planned));
        if planned.attr("ipv4_addresses").is_unknown() {
            let interfaces = if has_booted {
                self.await_addresses(vm, reporter)
            } else {
                self.ask_agent(vm, reporter.call)
            };
            found = addresses::record(&found, &vm.state.config, &interfaces.unwrap_or_default());
        }
        let private = Identity::of_vm(vm).record_in(&request.planned.private);
        Object { value: fill_unknowns(planned, Some(&found)), private }
    }

    /// A VM without addresses is still a good VM, so a failure here is only a warning.
    fn await_addresses(&self, vm: &Vm, reporter: &Reporter<'_>) -> Option<Vec<Interface>> {
        let config = &vm.state.config;
        let awaited = addresses::awaited(reporter.value, config)
            .filter(|_| vm.state.running && config.has_agent())?;
        let timeout = reporter.value.block("agent").text("timeout").and_then(parse_duration);
        let timeout = timeout.unwrap_or(DEFAULT_AGENT_TIMEOUT);
        let found = self.cluster.wait_for_addresses(vm, awaited, timeout, reporter);
        found
            .map_err(|error| {
                reporter.call.warn(error.context("no addresses were recorded").into_warning());
            })
            .ok()
    }
}

fn restarting<'a>(reporter: &'a Reporter<'_>, vm: &Vm) -> Job<'a> {
    let mut job = reporter.job();
    if job.timeouts.shutdown == DEFAULT_GRACE && !vm.state.config.has_agent() {
        job.timeouts.shutdown = GRACE_WITHOUT_AGENT;
    }
    if reporter.value.is_on("started") {
        job.timeouts.shutdown = job.timeouts.shutdown.min(reporter.timeout("timeout_reboot"));
    }
    job
}
