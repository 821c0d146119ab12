use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Source, Span};

use crate::error::Result;
use crate::library::Family;
use crate::syntax::{Need, Unit};
use crate::templar::is_wrapped;
use crate::{RenderOptions, Value};

/// Finds what would fail whatever the variables are: bad syntax, and unknown filters, tests and
/// lookups. Nothing is evaluated.
pub struct Checker<'a> {
    check_lookup: &'a dyn Fn(&str, &Span) -> Result<(), Diagnostic>,
    check_other: Option<CheckOther<'a>>,
}

/// Gets `filter` or `test`, the name, and the error that says that it is not built in.
type CheckOther<'a> = &'a dyn Fn(&'static str, &str, Diagnostic) -> Result<(), Diagnostic>;

impl<'a> Checker<'a> {
    /// `check_lookup` is asked about each lookup whose name is written out.
    pub fn new(check_lookup: &'a dyn Fn(&str, &Span) -> Result<(), Diagnostic>) -> Self {
        Self { check_lookup, check_other: None }
    }

    /// `check` has the last word on each filter and test that is not built in.
    pub fn with_others(self, check: CheckOther<'a>) -> Self {
        Self { check_other: Some(check), ..self }
    }

    /// Checks every template in `value`.
    pub fn value(&self, value: &Value) -> Diagnostics {
        match value {
            _ if !value.has_templates() => Diagnostics::default(),
            Value::Str(text) if text.is_template() => self.unit(Unit::inline(text)),
            Value::List(list) => list.iter().flat_map(|item| self.value(item)).collect(),
            Value::Dict(dict) => dict.values().flat_map(|item| self.value(item)).collect(),
            _ => Diagnostics::default(),
        }
    }

    /// Checks a condition or a list of them.
    pub fn condition(&self, condition: &Value) -> Diagnostics {
        match condition {
            Value::List(all) => all.iter().flat_map(|one| self.condition(one)).collect(),
            Value::Str(text) if !is_wrapped(text) && !text.trim().is_empty() => {
                self.unit(Unit::condition(text))
            }
            _ => self.value(condition),
        }
    }

    pub fn file(&self, source: &Arc<Source>, options: &RenderOptions) -> Diagnostics {
        self.unit(Unit::file(source, options))
    }

    fn unit(&self, unit: Result<Unit>) -> Diagnostics {
        let unit = match unit {
            Ok(unit) => unit,
            Err(error) => return Diagnostic::from(error).into(),
        };
        let unmet = unit.template.needs.iter().filter_map(|(need, name, range)| {
            let family = match need {
                Need::Filter => Family::Filter,
                Need::Test => Family::Test,
                Need::Lookup => {
                    let place = unit.place(range);
                    return (self.check_lookup)(name, &place).err().map(|error| error.at(&place));
                }
            };
            let unknown = family.find(name).err()?.at(&unit.place(range)).into();
            match self.check_other {
                Some(check) => check(family.word(), name, unknown).err(),
                None => Some(unknown),
            }
        });
        unmet.collect()
    }
}
