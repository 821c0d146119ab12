//! All the objects of one task: their plan, the wait for them, and the task's result.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use stead_core::Change;
use stead_module::{Args, Failure, FailureKind, Plan, Report};
use stead_template::{Dict, Value, dict};

use super::{Method, Object, State, Strategy};
use crate::client::{Api, Query};
use crate::manifest::Manifest;
use crate::report::{self, View};
use crate::selector::Selector;
use crate::wait::{Goal, Wait};

pub(crate) struct Task<'a> {
    api: Api<'a>,
    args: &'a Args,
    strategy: Strategy<'a>,
    wait: Wait,
    objects: RefCell<Vec<Object>>,
    /// One for each manifest.
    entries: Vec<Entry>,
}

enum Entry {
    /// An index into the task's objects.
    One(usize),
    /// What a manifest with no name and `label_selectors` delete.
    Selected(Range<usize>),
    /// Left out by `label_selectors`, with a message.
    Filtered(String),
    /// Passed over because of `continue_on_error`.
    Failed(Box<Failure>),
}

type Changes = Vec<(usize, Change)>;

impl<'a> Task<'a> {
    pub(crate) fn plan(
        api: Api<'a>,
        args: &'a Args,
        manifests: Vec<Manifest>,
    ) -> Result<Plan<'a>, Failure> {
        let (strategy, wait) = (Strategy::new(args), Wait::new(args));
        let mut task =
            Self { api, args, strategy, wait, objects: RefCell::default(), entries: Vec::new() };
        let labels = args.strings("label_selectors").join(",");
        let mut changes = Changes::new();
        for manifest in manifests {
            let entry = match task.predict(manifest, &labels, &mut changes) {
                Ok(entry) => entry,
                Err(failure) => Entry::Failed(task.tolerate(failure)?.into()),
            };
            task.entries.push(entry);
        }
        let (task, mut plan) = (Rc::new(task), Plan::new());
        for (index, change) in changes {
            let task = Rc::clone(&task);
            plan.step(change, move |report| task.apply(index, report).map_err(report::unquoted));
        }
        task.report(&mut plan.report);
        for object in task.objects.borrow().iter() {
            if let Some(doubt) = &object.doubt {
                let text = format!("{} could not be checked: {doubt}", object.manifest);
                plan.report.warnings.push(report::warning(text));
            }
        }
        plan.afterwards(move |report| {
            let waited = if args.flag("wait") { task.wait() } else { Ok(()) };
            task.report(report);
            report.changed = Some(task.objects.borrow().iter().any(|object| object.changed));
            waited.map_err(report::unquoted)
        });
        Ok(plan)
    }

    fn predict(
        &self,
        manifest: Manifest,
        labels: &str,
        changes: &mut Changes,
    ) -> Result<Entry, Failure> {
        let first = self.objects.borrow().len();
        let mut add = |manifest| {
            let mut objects = self.objects.borrow_mut();
            let (object, change) = Object::predict(&self.api, manifest, &self.strategy, &objects)?;
            changes.extend(change.map(|change| (objects.len(), change)));
            objects.push(object);
            Ok::<(), Failure>(())
        };
        let selector = Selector::parse(labels)?;
        let filtered =
            || Ok(Entry::Filtered(format!("{manifest} is left out by `label_selectors`")));
        if !selector.is_empty() && self.strategy.state == State::Absent {
            let found = self.selected(&manifest, labels)?;
            if manifest.name().is_none() {
                found.iter().map(Manifest::naming).try_for_each(add)?;
                return Ok(Entry::Selected(first..first + found.len()));
            }
            if !found.iter().all(|object| selector.matches(object)) {
                return filtered();
            }
        // As in the collection, a manifest with no labels passes no selector, not even `!key`.
        } else if !selector.is_empty()
            && (manifest.body["metadata"]["labels"].is_null() || !selector.matches(&manifest.body))
        {
            return filtered();
        }
        add(manifest).map(|()| Entry::One(first))
    }

    /// The object of the manifest's name, or else those of its kind that have the labels.
    fn selected(&self, manifest: &Manifest, labels: &str) -> Result<Vec<Json>, Failure> {
        let Some(resource) = self.api.resource(manifest.api_version(), manifest.kind())? else {
            return Ok(Vec::new());
        };
        let all = Query::all(&resource, manifest.namespace());
        Ok(self.api.query(Query { name: manifest.name(), labels, ..all })?)
    }

    /// Gives the failure back if the task goes on in spite of it.
    fn tolerate(&self, failure: Failure) -> Result<Failure, Failure> {
        self.api.context.cancel().check()?;
        if !self.args.flag("continue_on_error") || failure.kind != FailureKind::Failed {
            return Err(failure);
        }
        self.api.warn(failure.message());
        Ok(failure)
    }

    fn apply(&self, index: usize, report: &mut Report) -> Result<(), Failure> {
        // If the task ends here, its result must not be the prediction.
        *report = Report::default();
        let object = &mut self.objects.borrow_mut()[index];
        if let Err(failure) = object.apply(&self.api, &self.strategy, self.wait.limit) {
            object.failure = Some(self.tolerate(failure)?);
            (object.method, object.changed, object.result) = (None, false, Json::Null);
        }
        Ok(())
    }

    fn wait(&self) -> Result<(), Failure> {
        let mut objects = self.objects.borrow_mut();
        let condition = self.wait.condition.as_ref();
        // In a file of many kinds, a condition is meant for those that can have it.
        let picks =
            condition.is_some_and(|it| objects.iter().any(|object| it.suits(&object.result)));
        for object in objects.iter_mut().filter(|object| object.method.is_some()) {
            let deleted = object.method == Some(Method::Delete);
            let known = if deleted { &object.found } else { &object.result };
            object.duration = Some(0);
            let Some(resource) = object.resource.as_ref().filter(|_| !known.is_null()) else {
                continue;
            };
            let goal = match condition {
                _ if deleted => Goal::Gone,
                Some(condition) if !picks || condition.suits(known) => Goal::Has(condition),
                _ => Goal::Ready,
            };
            let waited = self.wait.until(&self.api, goal, resource, known)?;
            object.duration = Some(waited.seconds);
            if !deleted {
                object.result = waited.object;
            }
            if let Some(timeout) = waited.timeout {
                object.failure = Some(self.tolerate(object.manifest.locate(timeout).into())?);
            }
        }
        Ok(())
    }

    /// One manifest's result stands alone; several are listed under `result.results`.
    fn report(&self, report: &mut Report) {
        report::publish(report, |view| match self.entries.as_slice() {
            [only] => self.fields(only, view).0,
            all => {
                let each = all.iter().map(|entry| self.fields(entry, view));
                let each = each.map(|(fields, changed)| fields.with("changed", changed));
                dict! { "result" => dict! { "results" => each.collect::<Value>() } }
            }
        });
        report.warnings = report::warnings(&self.api);
    }

    /// Also whether it is a change.
    fn fields(&self, entry: &Entry, view: View) -> (Dict, bool) {
        let objects = self.objects.borrow();
        let result = |object: &Object| match &object.result {
            Json::Null => json!({}),
            result => self.strategy.hidden.without(&view(result)),
        };
        let error = |failure: &Failure| failure.fields.clone().with("msg", failure.message());
        let mut fields = dict! { "result" => Dict::new() };
        let own = match entry {
            Entry::One(index) => &objects[*index..=*index],
            Entry::Selected(range) => &objects[range.clone()],
            Entry::Filtered(text) => return (fields.with("msg", text), false),
            Entry::Failed(failure) => return (fields.with("error", error(failure)), false),
        };
        if let (Entry::One(_), [object]) = (entry, own) {
            fields.insert("result", result(object));
            fields.extend(object.method.map(|method| ("method", self.strategy.name_of(method))));
        } else {
            let results: Value = own.iter().map(result).collect();
            fields.extend(results.is_truthy().then_some(("result", results)));
            fields.insert("method", self.strategy.name_of(Method::Delete));
        }
        let durations = own.iter().filter_map(|object| object.duration);
        fields.extend(durations.reduce(u64::saturating_add).map(|seconds| ("duration", seconds)));
        fields.extend(own.iter().find_map(|it| it.failure.as_ref()).map(|it| ("error", error(it))));
        (fields, own.iter().any(|object| object.changed))
    }
}
