//! One run of the module: which VM it means, and how its work is watched.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use stead_core::{Change, Diagnostic, Result};
use stead_module::{Args, Context, Plan, Report};
use stead_pve::{Cluster, GuestKind, Job, Timeouts, Vm, Watcher};
use stead_pve_api::VmId;

use super::session::{Session, Turn};
use crate::connection::{at, seconds, text};

pub(super) struct Task<'a> {
    pub(super) args: &'a Args,
    pub(super) cluster: Cluster,
    pub(super) session: Arc<Session>,
    context: &'a dyn Context,
    warnings: RefCell<Vec<Diagnostic>>,
}

/// How a task names a VM.
#[derive(Clone)]
pub(super) enum Subject {
    Id(VmId),
    Name(String),
}

/// The VM that a task is about.
pub(super) struct Found {
    pub(super) vm: Vm,
    /// Set if the VM is only foreseen: what to say should the work be carried out after all.
    absence: Option<Diagnostic>,
}

impl Found {
    pub(super) fn real(vm: Vm) -> Self {
        Self { vm, absence: None }
    }

    pub(super) fn is_real(&self) -> bool {
        self.absence.is_none()
    }

    pub(super) fn real_vm(&self) -> Result<&Vm> {
        self.absence.clone().map_or(Ok(&self.vm), Err)
    }

    pub(super) fn plan<'a>(&self) -> Plan<'a> {
        let mut plan = Plan::new();
        plan.set("vmid", self.vm.id.get());
        if let Some(absence) = self.absence.clone() {
            plan.afterwards(move |_| Err(absence.into()));
        }
        plan
    }
}

impl<'a> Task<'a> {
    pub(super) fn new(args: &'a Args, context: &'a dyn Context, cluster: Cluster) -> Rc<Self> {
        let session = cluster.client().shared();
        Rc::new(Self { args, cluster, session, context, warnings: RefCell::default() })
    }

    pub(super) fn clones(&self) -> bool {
        text(self.args, "clone").is_some()
    }

    /// Zero counts as none.
    pub(super) fn id(&self, argument: &str) -> Result<Option<VmId>> {
        let number = self.args.int(argument).filter(|number| *number != 0);
        number.map(VmId::new).transpose().map_err(|error| at(self.args, argument, error))
    }

    /// With `clone`, `vmid` is the source, and the task is about the clone whatever its `state`.
    pub(super) fn subject(&self) -> Result<Subject> {
        let argument = if self.clones() { "newid" } else { "vmid" };
        let by_name = || text(self.args, "name").map(|name| Subject::Name(name.to_owned()));
        self.id(argument)?.map(Subject::Id).or_else(by_name).ok_or_else(|| {
            Diagnostic::error(format!(
                "the VM needs a `name` or a `{argument}`, to be found by again"
            ))
        })
    }

    pub(super) fn take_turn(&self) -> Result<Turn> {
        Ok(self.session.take_turn(self.subject()?.to_string()))
    }

    /// The task's VM, once it is no longer being cloned or migrated.
    pub(super) fn find(&self) -> Result<Option<Vm>> {
        let id = match self.subject()? {
            Subject::Id(id) => Some(id),
            Subject::Name(name) => self.only(&name, self.namesakes(&name)?, "name")?,
        };
        id.map_or(Ok(None), |id| self.cluster.observe_settled(GuestKind::Vm, id, &self.job()))
    }

    /// The VMs called `name`. A clone may have its source's name, and is not to be taken for it.
    fn namesakes(&self, name: &str) -> Result<Vec<VmId>> {
        let mut ids = self.ids_named(name)?;
        if self.clones() {
            let source = self.id("vmid")?.or_else(|| self.args.text("clone").parse().ok());
            if source.is_none() && self.args.text("clone") == name {
                return Err(self
                    .args
                    .error("name", "the clone and its source have the same name")
                    .hint("give the clone another `name`, or a `newid`"));
            }
            ids.retain(|id| Some(*id) != source);
        }
        Ok(ids)
    }

    pub(super) fn ids_named(&self, name: &str) -> Result<Vec<VmId>> {
        Ok(self
            .cluster
            .find_by_name(GuestKind::Vm, name)?
            .into_iter()
            .map(|guest| guest.id)
            .collect())
    }

    pub(super) fn only(&self, name: &str, ids: Vec<VmId>, argument: &str) -> Result<Option<VmId>> {
        if ids.len() > 1 {
            let ids: Vec<String> = ids.into_iter().map(|id| id.to_string()).collect();
            let by_id = if argument == "name" && self.clones() { "newid" } else { "vmid" };
            let summary = format!("several VMs are named `{name}`: {}", ids.join(", "));
            return Err(self
                .args
                .error(argument, summary)
                .hint(format!("choose one with `{by_id}`")));
        }
        Ok(ids.first().copied())
    }

    /// The task's VM, which must exist or have been foreseen.
    pub(super) fn require(&self) -> Result<Found> {
        let subject = self.subject()?;
        let argument = if matches!(subject, Subject::Id(_)) { "vmid" } else { "name" };
        self.or_foreseen(self.find()?, &subject, argument)
    }

    pub(super) fn or_foreseen(
        &self,
        vm: Option<Vm>,
        subject: &Subject,
        argument: &str,
    ) -> Result<Found> {
        if let Some(vm) = vm {
            return Ok(Found::real(vm));
        }
        let absence = self.args.error(argument, format!("{subject} does not exist"));
        match self.session.foreseen(|vm| subject.is(vm)) {
            Some(vm) => Ok(Found { vm, absence: Some(absence) }),
            None => Err(self.cluster.client().explain_missing(absence)),
        }
    }

    /// Without a `timeout` of the user's, only a shutdown is limited to its default: a clone
    /// that takes a minute is no failure.
    pub(super) fn job(&self) -> Job<'_> {
        let limit = seconds(self.args, "timeout");
        let mut timeouts = Timeouts { shutdown: limit, ..Timeouts::default() };
        if self.args.is_given("timeout") {
            (timeouts.task, timeouts.start, timeouts.migrate) = (limit, limit, limit);
        }
        Job { watcher: self, timeouts }
    }

    /// Adds a step whose warnings reach the result.
    pub(super) fn step(
        self: &Rc<Self>,
        plan: &mut Plan<'a>,
        change: Change,
        work: impl FnOnce(&Self, &mut Report) -> Result<()> + 'a,
    ) {
        let task = Rc::clone(self);
        plan.step(change, move |report| {
            let done = work(&task, report);
            report.warnings.extend(task.warnings.take());
            Ok(done?)
        });
    }

    /// Adds a step that works on the VM.
    pub(super) fn step_on(
        self: &Rc<Self>,
        plan: &mut Plan<'a>,
        found: Found,
        change: Change,
        work: impl FnOnce(&Self, &Vm) -> Result<()> + 'a,
    ) {
        self.step(plan, change, move |task, _| work(task, found.real_vm()?));
    }
}

impl Watcher for Task<'_> {
    fn progress(&self, message: &str) {
        self.context.progress(message);
    }

    fn warn(&self, warning: Diagnostic) {
        self.warnings.borrow_mut().push(warning);
    }
}

impl Subject {
    fn is(&self, vm: &Vm) -> bool {
        match self {
            Self::Id(id) => vm.id == *id,
            Self::Name(name) => vm.name() == Some(name),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "VM {id}"),
            Self::Name(name) => write!(f, "a VM named `{name}`"),
        }
    }
}

/// For messages.
pub(super) fn name_of(vm: &Vm) -> &str {
    vm.name().unwrap_or("(unnamed)")
}
