//! `ignore_changes`: puts prior values back where the files say so.

use stead_hcl::{Path, Step, Value};
use stead_provider::schema::Field;

use crate::Side;
use crate::config::IgnoreChanges;
use crate::subject::{Arguments, Subject};

impl Subject<'_> {
    pub(crate) fn ignored(&self) -> Option<&IgnoreChanges> {
        self.block.declared.map(|(_, resource)| &resource.lifecycle.ignore_changes)
    }

    /// Ignoring such an attribute has no effect, since the files never change it.
    pub(crate) fn is_read_only(&self, path: &Path) -> bool {
        self.leads_through(path, |field| field.read_only)
    }

    pub(crate) fn leads_through(&self, path: &Path, test: fn(&Field) -> bool) -> bool {
        let mut block = Some(&self.schema().block);
        path.steps().iter().any(|step| {
            let (Some(outer), Step::Attr(name)) = (block, step) else { return false };
            let field = outer.field(name);
            block = field.and_then(|it| it.nested.as_ref()).map(|nested| &nested.block);
            field.is_some_and(test)
        })
    }

    /// What is sensitive after an update. An ignored value keeps its earlier marks.
    pub(crate) fn sensitive_after(&self, before: &Side, arguments: &Arguments) -> Vec<Path> {
        let is_ignored = |path: &Path| match self.ignored() {
            Some(IgnoreChanges::All) => true,
            Some(IgnoreChanges::Paths(paths)) => paths.iter().any(|it| is_within(path, &it.0)),
            None => false,
        };
        let written = arguments.sensitive.iter().filter(|path| !is_ignored(path)).cloned();
        written.chain(before.sensitive().into_iter().filter(is_ignored)).collect()
    }

    /// `config` with the prior value wherever `ignore_changes` says.
    pub(crate) fn ignore_changes(&self, prior: &Value, config: &Value) -> Value {
        let restored = match self.ignored() {
            Some(IgnoreChanges::All) => prior.clone(),
            Some(IgnoreChanges::Paths(paths)) if !paths.is_empty() => paths
                .iter()
                .fold(config.clone(), |all, (path, _)| restore(&all, prior, path.steps())),
            _ => return config.clone(),
        };
        let unset = |field: &Field, value| if field.read_only { field.absent() } else { value };
        self.schema().block.rewrite(&restored, &unset)
    }
}

/// `ignore_changes` may write a key as an attribute, and the other way round.
fn is_within(path: &Path, outer: &Path) -> bool {
    let same = |pair: (&Step, &Step)| match pair {
        (Step::Attr(a) | Step::Key(a), Step::Attr(b) | Step::Key(b)) => a == b,
        (a, b) => a == b,
    };
    let (steps, outer) = (path.steps(), outer.steps());
    steps.len() >= outer.len() && steps.iter().zip(outer).all(same)
}

/// `value` with what `prior` has at `steps`. A key of a map comes and goes with it.
pub(crate) fn restore(value: &Value, prior: &Value, steps: &[Step]) -> Value {
    let Some((step, rest)) = steps.split_first() else { return prior.clone() };
    let map_element =
        value.element_type().filter(|_| value.as_items().is_none() && !value.is_unknown());
    match (step, map_element, prior.child(step)) {
        (Step::Attr(key) | Step::Key(key), Some(element), old) if rest.is_empty() => {
            if old.is_none() && value.get(key).is_none() {
                return value.clone();
            }
            let others = value.as_entries().unwrap_or_default().iter().filter(|it| it.0 != *key);
            let entries: Vec<_> =
                others.cloned().chain(old.map(|it| (key.clone(), it.clone()))).collect();
            if entries.is_empty() && prior.is_null() {
                return prior.clone();
            }
            Value::map(element.clone(), entries)
        }
        (_, _, Some(old)) => value.update(std::slice::from_ref(step), &|it| restore(it, old, rest)),
        _ => value.clone(),
    }
}
