//! Variables are resolved only as far as a template reaches into them, and a failure inside one
//! counts only if that part is used.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::operators;
use crate::error::Result;
use crate::syntax::Unit;
use crate::value::Kind;
use crate::{Dict, Error, List, Str, Templar, Value, Vars, stack};

/// Thirty variables that each use the one before twice stand for a billion.
const MOST_EXPANSIONS: usize = 10_000_000;

thread_local! {
    /// How many templates the outermost one in progress has led to.
    static EXPANSIONS: Cell<usize> = const { Cell::new(0) };
    /// The addresses of the templates being resolved, and of their variables.
    static IN_PROGRESS: RefCell<Vec<(usize, usize)>> = const { RefCell::new(Vec::new()) };
}

/// A value on the way down a chain such as `hostvars[name].disks[0]`.
pub(super) struct Reached {
    pub(super) value: Value,
    pub(super) home: Home,
}

/// Whose variables the templates in a value see.
#[derive(Clone)]
pub(super) enum Home {
    /// It has none left.
    Resolved,
    Own,
    Scope(Arc<dyn Vars + Send + Sync>),
}

impl Reached {
    pub(super) fn resolved(value: Value) -> Self {
        Self { value, home: Home::Resolved }
    }
}

/// How far [`Templar::finish`] goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// For a filter: tuples and dates stay.
    Argument,
    /// For joining with other text: tuples become lists.
    Printed,
    /// For the caller: dates become text too, and binary data is allowed.
    Result,
}

impl Templar<'_> {
    /// Evaluates the templates in `value`. The failure of one takes its place.
    pub(crate) fn expand(&self, value: &Value) -> Result<Value> {
        match value {
            _ if !value.has_templates() => Ok(value.clone()),
            Value::Str(text) if !text.is_template() => Ok(value.with_dates()),
            Value::Str(text) => match self.expand_text(text) {
                Err(error) if !error.is_exhausted() => Ok(Value::deferred(error)),
                result => result,
            },
            _ => match value.as_object() {
                Some(Kind::Sealed(sealed)) => Ok(sealed.open().map_or(value.clone(), Value::Str)),
                _ => map_children(value, |child| self.expand(child).map(Some)),
            },
        }
    }

    fn expand_text(&self, text: &Str) -> Result<Value> {
        let unit = Unit::inline(text)?;
        let key = (text.as_ptr().addr(), std::ptr::from_ref(self.vars).addr());
        if IN_PROGRESS.with_borrow(|keys| keys.contains(&key)) {
            let error = Error::new("this variable is defined in terms of itself")
                .map(|error| error.hint("give the new value another name, or use `set_fact`"));
            return Err(error.maybe_at(text.span()));
        }
        EXPANSIONS.set(if IN_PROGRESS.with_borrow(Vec::is_empty) {
            0
        } else {
            EXPANSIONS.get() + 1
        });
        if EXPANSIONS.get() > MOST_EXPANSIONS {
            let summary = format!("one template leads to more than {MOST_EXPANSIONS} others");
            return Err(Error::exhausted(summary));
        }
        IN_PROGRESS.with_borrow_mut(|keys| keys.push(key));
        let result = super::run(self, &unit);
        IN_PROGRESS.with_borrow_mut(Vec::pop);
        result
    }

    pub(super) fn settle(&self, reached: Reached) -> Result<Value> {
        match &reached.home {
            Home::Resolved => Ok(reached.value),
            Home::Own => self.expand(&reached.value),
            Home::Scope(vars) => Templar { vars: &**vars, ..*self }.expand(&reached.value),
        }
    }

    /// One step down, resolving nothing beside the path.
    pub(super) fn step(&self, mut from: Reached, key: &Value) -> Result<Reached> {
        if from.value.as_str().is_some() || from.value.ciphertext().is_some() {
            from = Reached::resolved(self.settle(from)?);
        }
        let found = match from.value.as_object() {
            Some(Kind::Deferred(_) | Kind::Sealed(_)) => return Ok(from),
            Some(Kind::Lazy { vars, is_scope }) => {
                match from.home {
                    _ if *is_scope => from.home = Home::Scope(Arc::clone(vars)),
                    Home::Resolved => from.home = Home::Own,
                    _ => {}
                }
                key.as_str().and_then(|name| vars.get(name))
            }
            _ => operators::member(&from.value, key),
        };
        let missing = || Value::deferred(Error::missing(key, Some(&from.value)));
        Ok(Reached { value: found.unwrap_or_else(missing), home: from.home })
    }

    /// `object[key]`, which may be undefined.
    pub(crate) fn member(&self, object: &Value, key: &Value) -> Result<Value> {
        self.settle(self.step(Reached::resolved(object.clone()), key.defined()?)?)
    }

    /// Raises the undefined, and lists a lazy mapping one level deep.
    pub(crate) fn open(&self, value: Value) -> Result<Value> {
        let Some(Kind::Lazy { vars, .. }) = value.defined()?.as_object() else { return Ok(value) };
        let entry = |name: String| {
            let name = Value::from(name);
            self.member(&value, &name).map(|item| (name, item))
        };
        vars.names().into_iter().map(entry).collect::<Result<Dict>>().map(Value::Dict)
    }

    /// Raises whatever is undefined in `value`, lists lazy mappings, and drops `omit` from lists
    /// and dicts.
    pub(crate) fn finish(&self, value: &Value, form: Form) -> Result<Value> {
        if !value.has_templates() {
            return Ok(value.clone());
        }
        stack::check()?;
        match value.defined()?.as_object() {
            Some(Kind::Lazy { .. }) => self.finish(&self.open(value.clone())?, form),
            Some(Kind::Blank) => Ok("".into()),
            Some(Kind::Sealed(sealed)) => sealed.open().map(Value::Str),
            Some(Kind::Moment(moment)) if form == Form::Result => Ok(Str::dated(*moment).into()),
            Some(Kind::Bytes(_)) if form == Form::Result => Ok(value.clone()),
            Some(Kind::Bytes(_)) => Err(Error::binary()),
            Some(Kind::Interval(_)) if form == Form::Result => Ok(value.to_string().into()),
            Some(Kind::Omit | Kind::Moment(_) | Kind::Interval(_)) => Ok(value.clone()),
            Some(_) => Err(Error::new(format!("a {} is not a value", value.type_name()))),
            None => {
                let child =
                    |child: &_| Ok(Some(self.finish(child, form)?).filter(|c| !c.is_omit()));
                Ok(match map_children(value, child)? {
                    Value::List(list) if form != Form::Argument => list.with_tuple(false).into(),
                    Value::Str(text) if !text.is_template() => {
                        if form == Form::Result {
                            text.into()
                        } else {
                            value.with_dates()
                        }
                    }
                    // A lookup may hand back the user's text; it stays text from here on.
                    Value::Str(text) => text.as_str().into(),
                    other => other,
                })
            }
        }
    }
}

/// Rebuilds a list or dict at the same place, without the children that map to `None`.
fn map_children(value: &Value, map: impl Fn(&Value) -> Result<Option<Value>>) -> Result<Value> {
    Ok(match value {
        Value::List(list) => {
            let items = list.iter().filter_map(|item| map(item).transpose());
            let mapped = items.collect::<Result<List>>()?.with_tuple(list.is_tuple());
            list.span().cloned().into_iter().fold(mapped, List::at).into()
        }
        Value::Dict(dict) => {
            let entry = |(key, item)| map(item).transpose().map(|item| Ok((key, item?)));
            let mapped = dict.iter().filter_map(entry).collect::<Result<Dict>>()?;
            dict.span().cloned().into_iter().fold(mapped, Dict::at).into()
        }
        _ => value.clone(),
    })
}
