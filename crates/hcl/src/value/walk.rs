//! Visiting and rebuilding what is inside a value.

use std::convert::Infallible;

use super::{Kind, Name, Value};
use crate::{Path, Step, Type};

impl Value {
    /// The values directly inside this one, each with the step that leads to it.
    pub fn children(&self) -> impl Iterator<Item = (Step, &Value)> {
        let step = if matches!(self.kind(), Kind::Map(_)) { Step::Key } else { Step::Attr };
        let items = self.as_items().unwrap_or_default().iter().enumerate();
        let entries = self.as_entries().unwrap_or_default().iter();
        let items = items.map(|(index, item)| (Step::Index(index), item));
        items.chain(entries.map(move |(name, value)| (step(name.clone()), value)))
    }

    /// [`Step::Attr`] and [`Step::Key`] each serve for both objects and maps.
    pub fn child(&self, step: &Step) -> Option<&Value> {
        match step {
            Step::Attr(name) | Step::Key(name) => self.get(name),
            Step::Index(index) => self.as_items()?.get(*index),
        }
    }

    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.steps().iter().try_fold(self, Self::child)
    }

    /// Visits the value and, wherever `visit` returns true, those inside it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Path, &Value) -> bool) {
        self.walk_from(&mut Path::root(), visit);
    }

    fn walk_from(&self, path: &mut Path, visit: &mut dyn FnMut(&Path, &Value) -> bool) {
        if visit(path, self) {
            for (step, child) in self.children() {
                path.0.push(step);
                child.walk_from(path, visit);
                path.0.pop();
            }
        }
    }

    /// The same collection with each child replaced. In a list, set or map they keep their type.
    pub fn try_map_children<E>(
        &self,
        mut change: impl FnMut(&Step, &Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let changed = self.children().map(|(step, child)| change(&step, child));
        let changed = changed.collect::<Result<Vec<_>, E>>()?;
        let element = || self.element_type().cloned().unwrap_or(Type::Dynamic);
        let names = self.as_entries().unwrap_or_default().iter().map(|(name, _)| name.clone());
        let rebuilt = match self.kind() {
            Kind::List(_) => Self::list(element(), changed),
            Kind::Set(_) => Self::set(element(), changed),
            Kind::Tuple(_) => Self::tuple(changed),
            Kind::Map(_) => Self::map(element(), names.zip(changed)),
            Kind::Object(_) => Self::object(names.zip(changed)),
            _ => return Ok(self.clone()),
        };
        Ok(rebuilt.marked(self.marks()))
    }

    pub fn map_children(&self, mut change: impl FnMut(&Step, &Value) -> Value) -> Value {
        let Ok(mapped) =
            self.try_map_children(|step, child| Ok::<_, Infallible>(change(step, child)));
        mapped
    }

    /// With the value at `steps` replaced. Steps that lead nowhere change nothing.
    pub fn update(&self, steps: &[Step], change: &dyn Fn(&Value) -> Value) -> Value {
        let Some((first, rest)) = steps.split_first() else { return change(self) };
        let Some(target) = self.child(first) else { return self.clone() };
        self.map_children(|_, child| {
            if std::ptr::eq(child, target) { child.update(rest, change) } else { child.clone() }
        })
    }

    /// An object or map with one entry set. Any other value stays as it is.
    pub fn with(&self, name: impl Into<Name>, value: Value) -> Value {
        let Some(entries) = self.as_entries() else { return self.clone() };
        let entries = entries.iter().cloned().chain([(name.into(), value)]);
        let rebuilt = match self.element_type() {
            Some(element) => Self::map(element.clone(), entries),
            None => Self::object(entries),
        };
        rebuilt.marked(self.marks())
    }
}
