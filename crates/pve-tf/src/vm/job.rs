//! The link between long work on a VM and the engine that waits for it.

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::{Call, Object};
use stead_pve::{Addresses, Interface, Job, Vm, Watcher};
use stead_pve_api::VmId;

use super::identity::Identity;
use super::{Dialect, Vms, Work};
use crate::session::Session;

pub(crate) struct Reporter<'a> {
    pub(crate) call: Call<'a>,
    pub(crate) session: &'a Session,
    dialect: &'a dyn Dialect,
    value: &'a Value,
    /// The description by which a VM that is being created is known.
    pub(super) marker: String,
}

impl<'a> Vms<'a> {
    pub(super) fn reporter(self, call: Call<'a>, value: &'a Value) -> Reporter<'a> {
        let Self { dialect, session } = self;
        Reporter { call, session, dialect, value, marker: String::new() }
    }
}

impl Reporter<'_> {
    pub(crate) fn job(&self, work: Work, vm: Option<&Vm>) -> Job<'_> {
        Job { watcher: self, timeouts: self.dialect.timeouts(self.session, self.value, work, vm) }
    }

    pub(crate) fn warn_of_move(&self, vm: &Vm, from: &str, advice: &str) {
        let summary = format!("{vm} has been moved from {from}, and is left there");
        self.warn(Diagnostic::warning(summary).hint(advice));
    }

    /// Asks once. The addresses are a convenience, so failing to get them is only a warning.
    pub(crate) fn ask_agent(&self, vm: &Vm) -> Option<Vec<Interface>> {
        self.session.cluster.interfaces(vm).unwrap_or_else(|error| {
            self.warn(error.context(format!("cannot ask {vm} for its addresses")).into_warning());
            None
        })
    }

    /// A VM without addresses is still a good VM, so a failure here is only a warning.
    pub(crate) fn await_addresses(
        &self,
        vm: &Vm,
        awaited: Addresses,
        timeout: Duration,
    ) -> Option<Vec<Interface>> {
        if !vm.state.running || !vm.state.config.reports_addresses() {
            return None;
        }
        let found = self.session.cluster.wait_for_addresses(vm, awaited, timeout, self);
        let warn = |error: Diagnostic| {
            self.warn(error.context("no addresses were recorded").into_warning());
        };
        found.map_err(warn).ok()
    }

    fn checkpoint(&self, node: &str, id: VmId, private: Vec<u8>) -> Result<()> {
        self.call.checkpoint(&Object { value: self.dialect.with_id(self.value, node, id), private })
    }
}

impl Watcher for Reporter<'_> {
    fn progress(&self, message: &str) {
        self.call.progress(message);
    }

    fn warn(&self, warning: Diagnostic) {
        self.call.warn(warning);
    }

    fn intend(&self, node: &str, id: VmId) -> Result<()> {
        let intention = Identity::Intended { node: node.into(), marker: self.marker.clone() };
        self.checkpoint(node, id, intention.record_in(&[]))
    }

    fn withdraw(&self) -> Result<()> {
        self.call.withdraw_checkpoint()
    }

    fn created(&self, vm: &Vm) -> Result<()> {
        self.checkpoint(
            &vm.state.node,
            vm.id,
            Vms { dialect: self.dialect, session: self.session }.identify(vm, &[])?,
        )
    }

    fn run_on_node(&self, node: &str, command: &[&str]) -> Result<()> {
        self.session.shell(node)?.run_as_root(command)
    }
}
