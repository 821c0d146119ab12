//! Strings with `${…}` and `%{…}` in them.

use stead_core::{Diagnostic, Result};

use super::Evaluator;
use crate::value::BYTES_PER_WEIGHT;
use crate::{Expr, Marks, Refinements, Type, Value};

impl Evaluator<'_> {
    pub(super) fn template(&mut self, parts: &[Expr]) -> Result<Value> {
        let mut text = Text::default();
        for part in parts {
            text.push(&self.eval(part)?).map_err(|error| error.at(part.span()))?;
        }
        Ok(text.finish())
    }

    pub(super) fn join(&mut self, items: &Expr) -> Result<Value> {
        let items = self.eval(items)?;
        if !items.is_wholly_known() {
            return Ok(Value::unknown(Type::String).marked(items.deep_marks()));
        }
        let mut text = Text { marks: items.marks(), ..Text::default() };
        items.children().try_for_each(|(_, item)| text.push(item))?;
        Ok(text.finish())
    }
}

#[derive(Default)]
struct Text {
    /// Up to the first unknown part.
    known: String,
    unknown: bool,
    marks: Marks,
}

impl Text {
    fn push(&mut self, part: &Value) -> Result<()> {
        if part.is_null() {
            return Err(Diagnostic::error("cannot put a null value in a string")
                .hint("give it a default, as with `coalesce`, or test it with `!= null`"));
        }
        self.marks |= part.marks();
        self.unknown |= part.is_unknown();
        if part.is_unknown() {
            return Ok(());
        }
        let text = part.convert(&Type::String).map_err(|_| {
            Diagnostic::error(format!(
                "cannot put a value of the type {} in a string",
                part.ty().describe()
            ))
            .hint("turn it into text with `join` or `jsonencode`")
        })?;
        if !self.unknown {
            self.known.push_str(text.as_str().unwrap_or_default());
        }
        super::check_weight(self.known.len() / BYTES_PER_WEIGHT)
    }

    fn finish(self) -> Value {
        if self.unknown { unknown_with_prefix(&self.known) } else { self.known.into() }
            .marked(self.marks)
    }
}

/// An unknown string that starts with `known`.
pub(crate) fn unknown_with_prefix(known: &str) -> Value {
    // What follows may be an accent that merges with the last letter.
    let safe =
        known.strip_suffix(|c| !"-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(c)).unwrap_or(known);
    let prefix = (!safe.is_empty()).then(|| safe.into());
    Value::refined(Type::String, Refinements { not_null: true, prefix, ..Refinements::default() })
}
