//! The plan of one object.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Expr, Path, Value};
use stead_provider::{Mode, Note};

use super::Goal;
use super::planner::{Job, Planner, removals};
use crate::config::{Repeat, Resource};
use crate::eval::{Each, Place, address_steps};
use crate::graph::Block;
use crate::subject::{Arguments, Subject};
use crate::{Action, Change, InstanceAddr, Key, Reason, Record, ResourceAddr, Side, Target};

/// What expressions see of the object, and what is to happen to it.
type Outcome = Result<(Option<Value>, Option<Change>), Diagnostics>;

/// An object that exists, as the refresh found it.
struct Prior {
    side: Side,
    record: Arc<Record>,
}

impl Planner<'_> {
    pub(super) fn plan_object(&self, block: &Block<'_>, job: &Job) -> Outcome {
        let evaluation = self.evaluation;
        if !self.selection.covers(block.node, &job.addr.instance) {
            let is_visible = job.each.is_some() || self.options.goal != Goal::Converge;
            let value = evaluation.stored_value(block, &job.addr, self.stored)?;
            return Ok((is_visible.then_some(value), None));
        }
        let (Some((module, resource)), Some(frame), Some(each)) =
            (block.declared, job.frame, &job.each)
        else {
            if block.addr.mode == Mode::Data {
                self.store(&job.addr, None);
                return Ok((None, None));
            }
            let key = self.stored.objects.get(&job.addr).map_or(&Key::None, |it| &it.provider.key);
            return self.plan_undeclared(&Subject::new(evaluation, block, &job.addr, key)?, job);
        };
        let place = Place::new(evaluation, &evaluation.frames(module)[frame]).with_each(each);
        let planned = place.verify_before(block, resource).and_then(|()| {
            let mut subject =
                Subject::new(evaluation, block, &job.addr, &place.provider_key(block)?)?;
            let arguments = subject.arguments(&place)?;
            if block.addr.mode == Mode::Managed {
                subject.reporter.follows_foreign_changes = job.waits;
                return self.plan_managed(&subject, job, resource, &place, &arguments);
            }
            self.plan_data(&subject, job, &arguments)
        });
        let change = match planned {
            Err(_) if self.options.goal == Goal::Destroy && evaluation.forgives(block.node) => {
                return Ok((Some(evaluation.stored_value(block, &job.addr, self.stored)?), None));
            }
            result => result?,
        };
        let value = change.after.as_ref().map_or(Value::UNKNOWN, |after| after.value.clone());
        place.verify_after(block, resource, &value)?;
        let is_planned = change.action == Action::Read && self.options.goal == Goal::Converge;
        Ok((Some(value), (block.addr.mode == Mode::Managed || is_planned).then_some(change)))
    }

    fn change(&self, subject: &Subject<'_>, action: Action, before: Option<Side>) -> Change {
        Change {
            addr: subject.addr.clone(),
            provider: Arc::clone(subject.provider_addr),
            schema: Arc::clone(&subject.block.schema),
            action,
            reason: None,
            moved_from: self.moves.origin(&subject.addr.instance).filter(|_| before.is_some()),
            import_id: None,
            before,
            after: None,
            replace_paths: Vec::new(),
            notes: Vec::new(),
            config: None,
        }
    }

    /// Reads the stored object, if there is one, and brings the prior state up to date.
    fn refresh(&self, subject: &Subject<'_>) -> Result<Option<Prior>, Diagnostics> {
        let Some(stored) = self.stored.objects.get(subject.addr) else { return Ok(None) };
        let origin = self.moves.origin(&subject.addr.instance);
        let origin = origin.filter(|it| *it.resource.type_name != *subject.type_name());
        let old = match &origin {
            Some(origin) => subject.convert(&origin.resource.type_name, stored)?,
            None => stored.decode(subject.addr, subject.provider)?,
        };
        let now =
            if self.options.skip_refresh { Some(old.clone()) } else { subject.refresh(&old)? };
        let unchanged = origin.is_none()
            && now.as_ref() == Some(&old)
            && stored.schema_version == subject.schema().version;
        if now.as_ref().map(|now| &now.object.value) != Some(&old.object.value) {
            let action = if now.is_some() { Action::Update } else { Action::Delete };
            self.note_drift(Change {
                after: now.clone(),
                ..self.change(subject, action, Some(old))
            });
        }
        let Some(side) = now else {
            self.store(subject.addr, None);
            return Ok(None);
        };
        let mut record = Arc::clone(stored);
        if !unchanged {
            record = Arc::new(Record {
                dependencies: Arc::clone(&stored.dependencies),
                create_before_destroy: stored.create_before_destroy,
                tainted: stored.tainted,
                ..subject.record(&side, origin.is_none().then_some(stored))?
            });
            self.store(subject.addr, Some(Arc::clone(&record)));
        }
        Ok(Some(Prior { side, record }))
    }

    fn plan_data(
        &self,
        subject: &Subject<'_>,
        job: &Job,
        arguments: &Arguments,
    ) -> Result<Change, Diagnostics> {
        let known = arguments.value.is_wholly_known();
        if known && !job.waits {
            let after = match (subject.read_data(arguments), job.frame) {
                (Err(found), Some(frame)) if subject.block.check().is_some() => {
                    let found = subject.block.blame(&job.addr, found);
                    self.evaluation.fail_check(subject.block, frame, found);
                    return Ok(self.put_off(subject, arguments, Reason::InCheck));
                }
                (result, _) => result?,
            };
            let record =
                subject.record(&after, self.stored.objects.get(&job.addr).map(AsRef::as_ref))?;
            self.store(
                &job.addr,
                Some(Arc::new(Record { dependencies: Arc::default(), ..record })),
            );
            // A check is about what the apply leaves, so its data source is read again then.
            let reason = subject.block.check().map(|_| Reason::InCheck);
            let action = if reason.is_some() { Action::Read } else { Action::Keep };
            return Ok(Change { after: Some(after), reason, ..self.change(subject, action, None) });
        }
        let reason = if known { Reason::DependencyPending } else { Reason::ConfigUnknown };
        Ok(self.put_off(subject, arguments, reason))
    }

    fn put_off(&self, subject: &Subject<'_>, arguments: &Arguments, reason: Reason) -> Change {
        self.store(subject.addr, None);
        Change {
            reason: Some(reason),
            after: Some(subject.not_yet_read(arguments)),
            ..self.change(subject, Action::Read, None)
        }
    }

    fn plan_managed(
        &self,
        subject: &Subject<'_>,
        job: &Job,
        resource: &Resource,
        place: &Place<'_>,
        arguments: &Arguments,
    ) -> Result<Change, Diagnostics> {
        self.moves.check_stays(&job.addr.instance)?;
        let import_id =
            job.import_id.clone().filter(|_| !self.stored.objects.contains_key(&job.addr));
        let prior = match &import_id {
            Some(id) => {
                let side = subject.import(id)?;
                Some(Prior { record: Arc::new(subject.record(&side, None)?), side })
            }
            None => self.refresh(subject)?,
        };
        let mut change =
            self.change(subject, Action::Create, prior.as_ref().map(|it| it.side.clone()));
        change.import_id = import_id;
        change.config = Some(arguments.value.clone());
        if let Some(prior) = &prior {
            change.reason = self.forced_replacement(job, &prior.record, resource, place)?;
            if change.reason != Some(Reason::Tainted) {
                plan_update(subject, &mut change, &prior.side, arguments)?;
            }
            self.settle(subject, &change, &prior.record);
            if change.reason.is_none() {
                return Ok(change);
            }
            let late = subject.block.create_before_destroy;
            change.action = if late { Action::CreateThenDelete } else { Action::DeleteThenCreate };
            change.notes.extend(plan_destroy(subject, &prior.side)?);
        }
        let planned =
            subject.plan_create(prior.as_ref().map(|it| &it.side.object), &arguments.value)?;
        change.after = Some(subject.side(planned.object, &arguments.sensitive));
        change.notes.extend(planned.notes);
        Ok(change)
    }

    /// An object that stays takes on its block's dependencies now, since no apply will touch it.
    /// One that changes keeps the old ones, which order its destruction.
    fn settle(&self, subject: &Subject<'_>, change: &Change, record: &Arc<Record>) {
        let block = subject.block;
        let stays = change.action == Action::Keep && change.reason.is_none();
        let dependencies = if stays { &block.dependencies } else { &record.dependencies };
        let same_provider = record.provider.same_instance(subject.provider_addr);
        if change.import_id.is_some()
            || !same_provider
            || *dependencies != record.dependencies
            || block.create_before_destroy != record.create_before_destroy
        {
            let settled = Record {
                provider: Arc::clone(if same_provider {
                    &record.provider
                } else {
                    subject.provider_addr
                }),
                dependencies: Arc::clone(dependencies),
                create_before_destroy: block.create_before_destroy,
                ..Record::clone(record)
            };
            self.store(subject.addr, Some(Arc::new(settled)));
        }
    }

    fn forced_replacement(
        &self,
        job: &Job,
        record: &Record,
        resource: &Resource,
        place: &Place<'_>,
    ) -> Result<Option<Reason>> {
        if record.tainted {
            return Ok(Some(Reason::Tainted));
        }
        for trigger in &resource.lifecycle.replace_triggered_by {
            if self.is_triggered(trigger, place)? {
                return Ok(Some(Reason::Triggered));
            }
        }
        Ok(self.options.replace.contains(&job.addr.instance).then_some(Reason::Requested))
    }

    /// Whether the resource, instance or attribute that `trigger` names is updated or replaced.
    fn is_triggered(&self, trigger: &Expr, place: &Place<'_>) -> Result<bool> {
        let steps = address_steps(trigger, &mut |key| place.key_step(key))?;
        let length = 2 + usize::from(steps.get(2).and_then(Key::from_step).is_some());
        let (address, attribute) = steps.split_at(length.min(steps.len()));
        let Some(Target::Resource(InstanceAddr { resource, key })) = Target::from_steps(address)
        else {
            return Ok(false);
        };
        let resource: ResourceAddr = resource.in_module(place.frame.addr.clone());
        let Some(block) = self.evaluation.graph.block_of(&resource) else { return Ok(false) };
        let (changes, altered) = (self.changes(block.node), self.altered(block.node));
        let first = altered.partition_point(|at| {
            let addr = &changes[*at].addr;
            (addr.resource(), &addr.instance.key) < (&resource, &key)
        });
        let mut named = altered[first..].iter().map(|at| &changes[*at]).take_while(|it| {
            *it.addr.resource() == resource && (key == Key::None || it.addr.instance.key == key)
        });
        let path = Path(attribute.to_vec());
        let at = |side: &Option<Side>| side.as_ref()?.object.value.at(&path).cloned();
        Ok(named.any(|it| path.is_root() || at(&it.before) != at(&it.after)))
    }

    /// A refresh records what is there, so a condition that fails only earns a warning.
    fn warn_of_conditions(&self, block: &Block<'_>, job: &Job, value: &Value) {
        let (Some((module, resource)), Some(frame), None) =
            (block.declared, job.frame, &job.addr.deposed)
        else {
            return;
        };
        let each = match &job.addr.instance.key {
            Key::None => Each::None,
            Key::Index(index) => Each::Index((*index).into()),
            Key::Name(name) => Each::Entry(name.clone().into(), Value::UNKNOWN),
        };
        let evaluation = self.evaluation;
        let place = Place::new(evaluation, &evaluation.frames(module)[frame]).with_each(&each);
        let outcomes =
            [place.verify_before(block, resource), place.verify_after(block, resource, value)];
        for found in outcomes.into_iter().filter_map(Result::err) {
            block.blame(&job.addr, found).into_iter().for_each(|it| evaluation.engine.warn(it));
        }
    }

    /// An object in the state that the files do not ask for, or any object when they do not count.
    fn plan_undeclared(&self, subject: &Subject<'_>, job: &Job) -> Outcome {
        let (block, goal) = (subject.block, self.options.goal);
        let Some(Prior { side, .. }) = self.refresh(subject)? else { return Ok((None, None)) };
        let value = (goal != Goal::Converge).then(|| side.value.clone());
        let mut change = self.change(subject, Action::Keep, Some(side.clone()));
        let mut removals = removals(self.evaluation.graph);
        if goal == Goal::RefreshOnly {
            self.warn_of_conditions(block, job, &side.value);
            change.after = Some(side);
        } else if removals.any(|removed| !removed.destroy && removed.from.touches(&block.addr)) {
            change.action = Action::Forget;
        } else {
            change.action = Action::Delete;
            change.notes = plan_destroy(subject, &side)?;
        }
        if goal == Goal::Converge && job.addr.deposed.is_none() {
            change.reason = Some(match (block.declared, job.frame, &job.addr.instance.key) {
                (None, ..) if change.moved_from.is_some() => Reason::NoMoveTarget,
                (None, ..) => Reason::NoBlock,
                (_, None, _) => Reason::NoModule,
                (Some((_, resource)), _, key) => match (&resource.repeat, key) {
                    (Repeat::Count(_), Key::Index(_)) => Reason::CountIndex,
                    (Repeat::ForEach(_), Key::Name(_)) => Reason::EachKey,
                    (Repeat::Enabled(_), Key::None) => Reason::Disabled,
                    _ => Reason::WrongRepetition,
                },
            });
        }
        Ok((value, Some(change).filter(Change::does_anything)))
    }
}

/// Makes `change` an update or no change, and gives it a reason if it must be a replacement.
fn plan_update(
    subject: &Subject<'_>,
    change: &mut Change,
    before: &Side,
    arguments: &Arguments,
) -> Result<(), Diagnostics> {
    let planned = subject.plan_update(&before.object, &arguments.value)?;
    let after = subject.side(planned.object, &subject.sensitive_after(before, arguments));
    let stays = after.value == before.value;
    if !planned.requires_replace.is_empty() || change.reason.is_none() {
        change.notes = planned.notes;
    }
    if !planned.requires_replace.is_empty() {
        change.reason.get_or_insert(Reason::CannotUpdate);
    }
    change.replace_paths = planned.requires_replace;
    change.action = if stays { Action::Keep } else { Action::Update };
    change.after = Some(if stays { before.clone() } else { after });
    change.config = change.config.take().filter(|_| !stays || change.reason.is_some());
    Ok(())
}

fn plan_destroy(subject: &Subject<'_>, prior: &Side) -> Result<Vec<Note>, Diagnostics> {
    let protected = subject.block.declared.is_some_and(|it| it.1.lifecycle.prevent_destroy);
    if protected && subject.addr.deposed.is_none() {
        return Err(Diagnostic::error("the plan would destroy it, but `prevent_destroy` is set")
            .hint("remove that setting, or leave the resource out with -target or -exclude")
            .into());
    }
    subject
        .reporter
        .run(|call| subject.provider.plan_destroy(subject.type_name(), &prior.object, call))
}
