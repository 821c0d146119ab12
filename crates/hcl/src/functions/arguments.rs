//! The arguments of a call, as its function reads them.

use super::signature::{Failure, Outcome, bad};
use crate::eval::Evaluator;
use crate::{Context, Kind, Marks, Name, Number, Type, Value};

/// Converted to the parameters' types, so the accessors' defaults never show.
pub(super) struct Arguments<'a> {
    pub(super) values: &'a [Value],
    pub(super) context: &'a Context,
    pub(super) evaluator: &'a Evaluator<'a>,
}

impl std::ops::Index<usize> for Arguments<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.values[index]
    }
}

impl Arguments<'_> {
    pub(super) fn text(&self, index: usize) -> &str {
        self[index].as_str().unwrap_or_default()
    }

    pub(super) fn number(&self, index: usize) -> Number {
        self[index].as_number().cloned().unwrap_or_else(|| 0.into())
    }

    pub(super) fn int(&self, index: usize) -> Outcome<i64> {
        self[index]
            .as_i64()
            .ok_or_else(|| bad(index, "expected a whole number that fits in 64 bits"))
    }

    pub(super) fn size(&self, index: usize) -> Outcome<usize> {
        self.int(index)?.try_into().map_err(|_| bad(index, "the number must not be negative"))
    }

    /// Of a list, set or tuple.
    pub(super) fn items(&self, index: usize) -> Outcome<&[Value]> {
        self[index].as_items().ok_or_else(|| self.expected(index, "a list, set or tuple"))
    }

    /// Of a list or tuple.
    pub(super) fn ordered(&self, index: usize) -> Outcome<&[Value]> {
        match self[index].kind() {
            Kind::List(items) | Kind::Tuple(items) => Ok(items),
            _ => Err(self.expected(index, "a list or tuple")),
        }
    }

    /// Of a map or object.
    pub(super) fn entries(&self, index: usize) -> Outcome<&[(Name, Value)]> {
        self[index].as_entries().ok_or_else(|| self.expected(index, "a map or object"))
    }

    /// Of a list of strings.
    pub(super) fn texts(&self, index: usize) -> Outcome<Vec<&str>> {
        let texts = self.items(index)?.iter().map(Value::as_str).collect::<Option<_>>();
        texts.ok_or_else(|| bad(index, "the list must not hold a null"))
    }

    pub(super) fn element(&self, index: usize) -> Type {
        self[index].element_type().cloned().unwrap_or(Type::Dynamic)
    }

    /// The marks on the arguments themselves.
    pub(super) fn marks(&self) -> Marks {
        self.values.iter().fold(Marks::NONE, |all, value| all | value.marks())
    }

    pub(super) fn expected(&self, index: usize, wanted: &str) -> Failure {
        bad(index, format!("expected {wanted}, found {}", self[index].ty().describe()))
    }
}
