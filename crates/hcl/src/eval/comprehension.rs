//! `for` expressions.

use std::collections::BTreeMap;

use stead_core::{Diagnostic, Result};

use super::{Evaluator, MAX_ROUNDS};
use crate::syntax::tree::For;
use crate::{Kind, Marks, Name, Step, Type, Value};

#[derive(Default)]
struct Collected {
    items: Vec<Value>,
    groups: BTreeMap<Name, Vec<Value>>,
    marks: Marks,
    /// A key or a condition was unknown, and so is the shape of the result.
    unknown: bool,
    weight: usize,
}

impl Evaluator<'_> {
    pub(super) fn comprehension(&mut self, each: &For) -> Result<Value> {
        let collection = self.eval(&each.collection)?;
        iterable(&collection).map_err(|error| error.at(each.collection.span()))?;
        let mut collected = Collected {
            marks: collection.marks(),
            unknown: collection.is_unknown(),
            ..Collected::default()
        };
        let outer = self.names.len();
        if let (Some(condition), Some(0)) = (&each.condition, collection.count()) {
            // A faulty condition is an error even with no item to try it on.
            self.names.extend(
                each.key_name
                    .iter()
                    .chain([&each.value_name])
                    .map(|name| (name.clone(), Value::UNKNOWN)),
            );
            let result = self.required(condition, &Type::Bool, "condition");
            self.names.truncate(outer);
            collected.marks |= result?.marks();
        }
        self.rounds += collection.count().unwrap_or_default();
        if self.rounds > MAX_ROUNDS {
            let summary = format!("this takes more than {MAX_ROUNDS} rounds of `for`");
            return Err(Diagnostic::error(summary));
        }
        for (step, value) in collection.children() {
            if let Some(name) = &each.key_name {
                self.names.push((name.clone(), key_of(&collection, step, value)));
            }
            self.names.push((each.value_name.clone(), value.clone()));
            let result = self.collect(each, &mut collected);
            self.names.truncate(outer);
            // The items of a secret collection carry no marks of their own to keep them out of errors.
            result
                .map_err(|error| if collection.is_secret() { concealed(&error) } else { error })?;
        }
        Ok(collected.finish(each))
    }

    fn collect(&mut self, each: &For, into: &mut Collected) -> Result<()> {
        if let Some(condition) = &each.condition {
            let keep = self.required(condition, &Type::Bool, "condition")?;
            into.marks |= keep.marks();
            into.unknown |= keep.is_unknown();
            if keep.as_bool() != Some(true) {
                return Ok(());
            }
        }
        let Some(key_expr) = &each.key else {
            let item = into.weighed(self.eval(&each.value)?)?;
            into.items.push(item);
            return Ok(());
        };
        let mut key = self.eval(key_expr)?;
        if !key.is_unknown() {
            key = super::require(&key, &Type::String, "key")
                .map_err(|error| error.at(key_expr.span()))?;
        }
        into.marks |= key.marks();
        let Some(name) = key.as_name() else {
            into.unknown = true;
            return Ok(());
        };
        let item = into.weighed(self.eval(&each.value)?)?;
        let group = into.groups.entry(name.clone()).or_default();
        group.push(item);
        if group.len() > 1 && !each.group {
            return Err(repeated(&key).at(key_expr.span()));
        }
        Ok(())
    }
}

impl Collected {
    fn weighed(&mut self, item: Value) -> Result<Value> {
        self.weight += item.weight() + 1;
        super::check_weight(self.weight).map(|()| item)
    }

    fn finish(self, each: &For) -> Value {
        let groups = self.groups.into_iter();
        let result = match each.key {
            _ if self.unknown => Value::UNKNOWN,
            None => Value::tuple(self.items),
            Some(_) if each.group => {
                Value::object(groups.map(|(key, group)| (key, Value::tuple(group))))
            }
            Some(_) => {
                Value::object(groups.filter_map(|(key, mut group)| Some((key, group.pop()?))))
            }
        };
        result.marked(self.marks)
    }
}

fn iterable(collection: &Value) -> Result<()> {
    match collection.kind() {
        Kind::Null(_) => Err(Diagnostic::error("cannot iterate over a null value")),
        Kind::Unknown(ty) if !ty.is_primitive() => Ok(()),
        _ if collection.count().is_some() => Ok(()),
        _ => Err(Diagnostic::error(format!("cannot iterate over a {}", collection.ty()))),
    }
}

fn key_of(collection: &Value, step: Step, value: &Value) -> Value {
    match step {
        _ if matches!(collection.kind(), Kind::Set(_)) => value.clone(),
        Step::Attr(name) | Step::Key(name) => name.into(),
        Step::Index(index) => index.into(),
    }
}

fn repeated(key: &Value) -> Diagnostic {
    Diagnostic::error(format!("two items have the key {}", key.render()))
        .hint("to group the items by key, put `...` after the value")
}

fn concealed(error: &Diagnostic) -> Diagnostic {
    let concealed = Diagnostic::error("this fails for an item of a sensitive collection")
        .hint("the cause may quote the item; to see it, wrap the collection in `nonsensitive`");
    concealed.maybe_at(error.span())
}
