//! Creates, updates, reads or deletes one object.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stead_core::{Diagnostic, Diagnostics, Result, lock};
use stead_hcl::{Name, Path, Value};
use stead_provider::{ApplyFailure, ApplyRequest, Object, contract};

use super::Applier;
use crate::eval::Place;
use crate::graph::Block;
use crate::state::{Entry, Recorder};
use crate::subject::{Arguments, Subject};
use crate::{Action, Change, ObjectAddr, Operation, Record, Side};

pub(super) fn not_as_planned() -> Diagnostic {
    Diagnostic::error("the change is no longer the one that was planned").hint("plan again")
}

/// Puts what a provider reports of one object into the state.
struct Keeper<'a, 'store> {
    subject: &'a Subject<'a>,
    recorder: &'a Recorder<'store>,
    sensitive: &'a [Path],
    /// What the address held when the operation began.
    old: Option<Arc<Record>>,
    /// Where `old` goes once a new object takes its address.
    deposed: Option<ObjectAddr>,
    /// A new object that has not been finished is tainted.
    is_new: bool,
    /// Its update has turned out to be none, and then OpenTofu keeps the old dependencies too.
    is_idle: bool,
    /// The operation touches something outside the state.
    has_effects: bool,
    recorded: AtomicBool,
}

impl Keeper<'_, '_> {
    /// Nothing outside is touched until all that came before is on the disk.
    fn begin(&self) -> Result<()> {
        if !self.has_effects {
            return Ok(());
        }
        if !self.is_new || !self.subject.schema().state_only {
            self.recorder.intend(self.subject.addr, self.is_new)?;
        }
        self.recorder.sync()
    }

    fn record(&self, entries: &[Entry<'_>]) -> Result<()> {
        self.recorder.record(entries)?;
        if self.has_effects { self.recorder.sync() } else { Ok(()) }
    }

    fn keep(&self, object: &Object, finished: bool) -> Result<Side> {
        let side = self.subject.side(object.clone(), self.sensitive);
        let mut record = self.subject.record(&side, self.old.as_deref())?;
        match &self.old {
            Some(old) if self.is_idle => {
                let all = old.dependencies.iter().chain(&*record.dependencies).cloned();
                record.dependencies = all.collect::<BTreeSet<_>>().into_iter().collect();
            }
            _ if finished => {}
            Some(old) if !self.is_new => {
                record.tainted = old.tainted;
                record.dependencies = Arc::clone(&old.dependencies);
            }
            _ => record.tainted = true,
        }
        let mut entries = vec![(self.subject.addr, Some(Arc::new(record)))];
        entries.extend(self.deposed.iter().map(|addr| (addr, self.old.clone())));
        self.recorded.store(true, Ordering::Relaxed);
        self.record(&entries).map(|()| side)
    }

    fn checkpoint(&self, object: Option<&Object>) -> Result<()> {
        if let Some(object) = object {
            return self.keep(object, false).map(drop);
        }
        let mut entries = vec![(self.subject.addr, self.old.clone())];
        entries.extend(self.deposed.iter().map(|addr| (addr, None)));
        self.recorded.store(false, Ordering::Relaxed);
        self.record(&entries)
    }

    fn fail(&self, ApplyFailure { problems, object }: ApplyFailure) -> Diagnostics {
        let mut found = self.subject.reporter.place_all(problems);
        if object.is_some() {
            found.keep(self.checkpoint(object.as_ref()));
        } else if !self.recorded.load(Ordering::Relaxed) {
            found.keep(self.recorder.settled(self.subject.addr));
        }
        found
    }
}

impl<'store> Applier<'_, 'store> {
    fn keeper<'a>(
        &'a self,
        subject: &'a Subject<'a>,
        change: &Change,
        sensitive: &'a [Path],
    ) -> Keeper<'a, 'store> {
        Keeper {
            subject,
            recorder: self.recorder,
            sensitive,
            old: self.plan.prior.objects.get(&change.addr).cloned(),
            deposed: None,
            is_new: false,
            is_idle: false,
            has_effects: subject.block.has_effects(self.evaluation.graph.config),
            recorded: AtomicBool::new(false),
        }
    }

    pub(super) fn delete(&self, block: &Block<'_>, change: &Change) -> Result<(), Diagnostics> {
        let Some(before) = &change.before else { return Ok(()) };
        let mut addr = change.addr.clone();
        if change.action == Action::CreateThenDelete {
            let key = lock(&self.deposed).get(&addr.instance).cloned();
            addr.deposed = Some(key.ok_or_else(not_as_planned)?);
        }
        let (subject, sensitive) = (
            Subject::new(self.evaluation, block, &addr, &change.provider.key)?,
            before.sensitive(),
        );
        let keeper = self.keeper(&subject, change, &sensitive);
        let checkpoint = |object: Option<&Object>| keeper.checkpoint(object);
        let reporter = subject.reporter.with_checkpoint(&checkpoint);
        keeper.begin()?;
        let deleted = subject.engine.announce(&addr, Operation::Destroy, Some(before), || {
            // As in OpenTofu, an object that is tainted or has been replaced is only destroyed.
            if addr.deposed.is_none() && keeper.old.as_ref().is_some_and(|old| !old.tainted) {
                subject.provision_doomed(self.evaluation, &before.value)?;
            }
            (subject.provider.destroy(subject.type_name(), &before.object, reporter.call()))
                .map_err(|failure| keeper.fail(failure))?;
            Ok(keeper.record(&[(&addr, None)]).map(|()| None)?)
        });
        deleted.map(drop)
    }

    /// Carries out the part of `change` that is not a deletion, and gives the resulting value.
    pub(super) fn write(
        &self,
        block: &Block<'_>,
        change: &Change,
        place: &Place<'_>,
    ) -> Result<Value, Diagnostics> {
        let subject = Subject::new(self.evaluation, block, &change.addr, &change.provider.key)?;
        let mut arguments = subject.arguments(place)?;
        let before = change.before.as_ref().filter(|_| change.action == Action::Update);
        if let Some(before) = before {
            arguments.sensitive = subject.sensitive_after(before, &arguments);
        }
        let mut keeper = self.keeper(&subject, change, &arguments.sensitive);
        if !arguments.value.is_wholly_known() {
            return Err(Diagnostic::error("it refers to an object that this run leaves out").into());
        }
        if change.action == Action::Read {
            return Ok(keeper.keep(&subject.read_data(&arguments)?.object, true)?.value);
        }
        let planned = final_plan(&subject, change, &arguments)?;
        keeper.is_new = before.is_none();
        keeper.is_idle = before.is_some_and(|it| {
            it.value == subject.side(planned.clone(), &arguments.sensitive).value
        });
        match change.action {
            Action::DeleteThenCreate => keeper.old = None,
            Action::CreateThenDelete => {
                let key = Name::from(&uuid::Uuid::new_v4().simple().to_string()[..8]);
                lock(&self.deposed).insert(change.addr.instance.clone(), key.clone());
                keeper.deposed = Some(ObjectAddr { deposed: Some(key), ..change.addr.clone() });
            }
            _ => {}
        }
        let operation = if keeper.is_new { Operation::Create } else { Operation::Update };
        let after = subject.engine.announce(&change.addr, operation, before, || match before {
            // Only the marks change, or an unknown turned out to be the old value.
            Some(before) if before.object.value == planned.value => {
                Ok(Some(keeper.keep(&before.object, true)?))
            }
            None if block.provisions_on_create() => {
                // It stays tainted until they have all run, also if the process dies.
                let made = send(&keeper, None, &planned, &arguments.value, false)?;
                subject.provision_created(place, &made.value)?;
                Ok(Some(keeper.keep(&made.object, true)?))
            }
            _ => send(&keeper, before.map(|it| &it.object), &planned, &arguments.value, true)
                .map(Some),
        })?;
        Ok(after.map_or(Value::UNKNOWN, |after| after.value))
    }
}

/// The plan of `change` now that all its arguments are known.
fn final_plan(
    subject: &Subject<'_>,
    change: &Change,
    arguments: &Arguments,
) -> Result<Object, Diagnostics> {
    let approved = &change.after.as_ref().ok_or_else(not_as_planned)?.object;
    if change.config.as_ref() == Some(&arguments.value) {
        return Ok(approved.clone());
    }
    let before = change.before.as_ref().map(|before| &before.object);
    let planned = match before.filter(|_| change.action == Action::Update) {
        Some(prior) => subject.plan_update(prior, &arguments.value)?,
        None => subject.plan_create(before, &arguments.value)?,
    };
    if change.action == Action::Update && !planned.requires_replace.is_empty() {
        return Err(not_as_planned().detail("It would now replace the object.").into());
    }
    let loses = |note: &&stead_provider::Note| note.impact == stead_provider::Impact::Loss;
    if let Some(loss) = planned.notes.iter().filter(loses).find(|it| !change.notes.contains(it)) {
        return Err(not_as_planned().detail(format!("It now {}.", loss.text)).into());
    }
    let value = &planned.object.value;
    subject
        .reporter
        .run(|_| contract::check_final_plan(subject.schema(), &approved.value, value))?;
    Ok(planned.object)
}

fn send(
    keeper: &Keeper<'_, '_>,
    prior: Option<&Object>,
    planned: &Object,
    config: &Value,
    finishes: bool,
) -> Result<Side, Diagnostics> {
    let subject = keeper.subject;
    let config =
        &prior.map_or_else(|| config.clone(), |it| subject.ignore_changes(&it.value, config));
    let request = ApplyRequest { type_name: subject.type_name(), prior, planned, config };
    let checkpoint = |object: Option<&Object>| keeper.checkpoint(object);
    keeper.begin()?;
    let applied =
        subject.provider.apply(&request, subject.reporter.with_checkpoint(&checkpoint).call());
    let object = applied.map_err(|failure| keeper.fail(failure))?;
    // The object exists even if it is not the one promised, so it is recorded first.
    let checked = if subject.provider.is_legacy(subject.type_name()) {
        contract::check_known(subject.schema(), &object.value)
    } else {
        contract::check_result(subject.schema(), &planned.value, &object.value)
    };
    let kept = keeper.keep(&object, finishes);
    checked.map_err(|problems| subject.reporter.place_all(problems))?;
    Ok(kept?)
}
