//! Which guest a task means.

use std::fmt;
use std::rc::Rc;

use stead_core::{Change, Diagnostic, Result};
use stead_module::Plan;
use stead_pve::objects::Listing;
use stead_pve::{Config, GuestKind, Needs, State, Vm};
use stead_pve_api::VmId;

use crate::arguments::{at, text};
use crate::task::Task;

/// How a task names a VM.
#[derive(Clone)]
pub(crate) enum Subject {
    Id(VmId),
    Name(String),
}

/// The VM that a task is about.
pub(crate) struct Found {
    pub(crate) vm: Vm,
    /// Set if the VM is only foreseen: what to say should the work be carried out after all.
    absence: Option<Diagnostic>,
}

impl Found {
    pub(crate) fn real(vm: Vm) -> Self {
        Self { vm, absence: None }
    }

    pub(crate) fn is_real(&self) -> bool {
        self.absence.is_none()
    }

    pub(crate) fn real_vm(&self) -> Result<&Vm> {
        self.absence.clone().map_or(Ok(&self.vm), Err)
    }

    pub(crate) fn plan<'a>(&self) -> Plan<'a> {
        let mut plan = Plan::new();
        plan.set("vmid", self.vm.id.get());
        if let Some(absence) = self.absence.clone() {
            plan.afterwards(move |_| Err(absence.into()));
        }
        plan
    }
}

impl<'a> Task<'a> {
    pub(crate) fn clones(&self) -> bool {
        text(self.args, "clone").is_some()
    }

    /// Zero counts as none.
    pub(crate) fn id(&self, argument: &str) -> Result<Option<VmId>> {
        let given = self.args.get(argument).map(ToString::to_string);
        let given = given.filter(|text| !matches!(text.as_str(), "" | "0"));
        given.map(|text| text.parse()).transpose().map_err(|error| at(self.args, argument, error))
    }

    /// The argument that holds the guest's name.
    pub(crate) fn name_argument(&self) -> &'static str {
        if self.args.is_given("hostname") { "hostname" } else { "name" }
    }

    /// With `clone`, `vmid` is the source, and the task is about the clone whatever its `state`.
    pub(crate) fn subject(&self) -> Result<Subject> {
        let argument = if self.clones() { "newid" } else { "vmid" };
        let by_name =
            || text(self.args, self.name_argument()).map(|name| Subject::Name(name.to_owned()));
        self.id(argument)?.map(Subject::Id).or_else(by_name).ok_or_else(|| {
            Diagnostic::error(format!(
                "the guest needs a name or a `{argument}`, to be found by again"
            ))
        })
    }

    /// The task's VM, once it is no longer being cloned or migrated.
    pub(crate) fn find(&self) -> Result<Option<Vm>> {
        let id = match self.subject()? {
            Subject::Id(id) => Some(id),
            Subject::Name(name) => {
                self.only(&name, self.namesakes(&name)?, self.name_argument())?
            }
        };
        id.map_or(Ok(None), |id| self.observe(id))
    }

    /// Whether `doctor` must go on without seeing the guest. It then notes what that would take.
    pub(crate) fn is_hidden(&self, id: Option<VmId>) -> bool {
        let sight = Needs::to_see(id);
        let is_hidden = self.cluster.is_hindered(&sight);
        if is_hidden {
            self.cluster.note(&sight);
        }
        is_hidden
    }

    pub(crate) fn observe(&self, id: VmId) -> Result<Option<Vm>> {
        if self.is_hidden(Some(id)) {
            return Ok(None);
        }
        let kind = match self.kind {
            Some(kind) => kind,
            None => self.cluster.find_by_id(id)?.map(|guest| guest.kind).unwrap_or_default(),
        };
        // A lock that the task itself sets or skips is not one that will go away.
        if self.args.is_given("lock") || self.args.flag("skiplock") {
            return self.cluster.observe_as(kind, id);
        }
        self.cluster.observe_settled(kind, id, &self.job())
    }

    /// The id of a guest that an argument gives by id or by name.
    pub(crate) fn resolve(&self, guest: &str, argument: &str) -> Result<VmId> {
        match guest.parse() {
            Ok(id) => Ok(id),
            Err(_) => match self.only(guest, self.ids_named(guest)?, argument)? {
                Some(id) => Ok(id),
                None => {
                    Ok(self.or_foreseen(None, &Subject::Name(guest.to_owned()), argument)?.vm.id)
                }
            },
        }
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

    pub(crate) fn ids_named(&self, name: &str) -> Result<Vec<VmId>> {
        if self.cluster.is_examining() && self.cluster.sees_nothing() {
            self.cluster.note(&Needs::to_list(Listing::Guests));
        }
        let mut ids = Vec::new();
        for kind in [GuestKind::Vm, GuestKind::Container] {
            if self.kind.is_none_or(|own| own == kind) {
                ids.extend(
                    self.cluster.find_by_name(kind, name)?.into_iter().map(|guest| guest.id),
                );
            }
        }
        Ok(ids)
    }

    pub(crate) fn only(&self, name: &str, ids: Vec<VmId>, argument: &str) -> Result<Option<VmId>> {
        if ids.len() > 1 {
            let ids: Vec<String> = ids.into_iter().map(|id| id.to_string()).collect();
            let by_id = if argument == "name" && self.clones() { "newid" } else { "vmid" };
            let summary =
                format!("several {}s are named `{name}`: {}", self.noun(), ids.join(", "));
            return Err(self
                .args
                .error(argument, summary)
                .hint(format!("choose one with `{by_id}`")));
        }
        Ok(ids.first().copied())
    }

    /// The task's VM, which must exist or have been foreseen.
    pub(crate) fn require(&self) -> Result<Found> {
        let subject = self.subject()?;
        let argument =
            if matches!(subject, Subject::Id(_)) { "vmid" } else { self.name_argument() };
        self.or_foreseen(self.find()?, &subject, argument)
    }

    pub(crate) fn or_foreseen(
        &self,
        vm: Option<Vm>,
        subject: &Subject,
        argument: &str,
    ) -> Result<Found> {
        if let Some(vm) = vm {
            return Ok(Found::real(vm));
        }
        let absence = self.args.error(
            argument,
            match subject {
                Subject::Id(id) => format!("{} {id} does not exist", self.noun()),
                Subject::Name(name) => format!("a {} named `{name}` does not exist", self.noun()),
            },
        );
        match self.session.foreseen(|vm| subject.is(vm)) {
            Some(vm) => Ok(Found { vm, absence: Some(absence) }),
            None => self.or_hidden(subject, absence),
        }
    }

    /// For `doctor`, a blank guest stands in for one that the login may be unable to see.
    fn or_hidden(&self, subject: &Subject, absence: Diagnostic) -> Result<Found> {
        let id = if let Subject::Id(id) = subject { Some(*id) } else { None };
        if !self.is_hidden(id) {
            return Err(self.client().explain_missing(absence));
        }
        let config = Config::empty(self.kind.unwrap_or_default());
        let vm = Vm {
            id: id.map_or_else(|| self.cluster.next_id(), Ok)?,
            state: State { config, ..State::default() },
            ha_managed: false,
        };
        Ok(Found { vm, absence: Some(absence) })
    }

    pub(crate) fn noun(&self) -> String {
        self.kind.map_or_else(|| "guest".to_owned(), |kind| kind.to_string())
    }

    /// Adds a step that works on the VM.
    pub(crate) fn step_on(
        self: &Rc<Self>,
        plan: &mut Plan<'a>,
        found: Found,
        mut change: Change,
        work: impl FnOnce(&Self, &Vm) -> Result<()> + 'a,
    ) {
        if change.destroys() && found.is_real() && change.subject == found.vm.to_string() {
            change.subject = self.cluster.with_last_backup(&found.vm);
        }
        self.step(plan, change, move |task, _| work(task, found.real_vm()?));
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
            Self::Id(id) => write!(f, "guest {id}"),
            Self::Name(name) => write!(f, "the guest `{name}`"),
        }
    }
}

/// For messages.
pub(crate) fn name_of(vm: &Vm) -> &str {
    vm.name().unwrap_or("(unnamed)")
}
