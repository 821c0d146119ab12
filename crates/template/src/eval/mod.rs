//! Runs a parsed template.

mod calls;
mod expressions;
mod lazy;
mod loops;
pub(crate) mod operators;
mod statements;

use std::sync::Arc;

pub(crate) use calls::Closure;
pub(crate) use lazy::Form;
pub(crate) use loops::Loop;
pub(crate) use operators::is_true;

use crate::error::Result;
use crate::syntax::{Expr, Macro, Unit};
use crate::{Error, Str, Templar, Value};

const MOST_ROUNDS: usize = 20_000_000;

/// The template's result, which may still be or hold the undefined and other objects.
pub(crate) fn run(templar: &Templar<'_>, unit: &Unit) -> Result<Value> {
    let mut evaluator = Evaluator {
        templar,
        unit: unit.clone(),
        scopes: vec![Scope::default()],
        current: 0,
        pinned: Vec::new(),
        mutates: false,
        blocks: Vec::new(),
        parent: None,
        rounds: 0,
    };
    let mut output = Output::default();
    evaluator.template(unit.clone(), &mut output)?;
    let template = &unit.template;
    Ok(match output.into_value() {
        Value::Str(text) if template.final_newlines > 0 => {
            let ending = &text[text.trim_end_matches(['\r', '\n']).len()..];
            let missing = template.final_newlines.saturating_sub(ending.matches('\n').count());
            format!("{text}{}", template.newline.repeat(missing)).into()
        }
        other => other,
    })
}

struct Evaluator<'a> {
    templar: &'a Templar<'a>,
    /// The template that is running now.
    unit: Unit,
    scopes: Vec<Scope>,
    current: usize,
    /// The caller's variables that a template with `append` and its like has used: a change to
    /// one lasts until the template ends.
    pinned: Vec<(Str, Value)>,
    mutates: bool,
    /// The blocks of the templates met so far; those of a child come before its parent's.
    blocks: Vec<(Arc<Macro>, Unit)>,
    /// The template that the running one extends.
    parent: Option<Unit>,
    /// Of loops, macros and includes, so far.
    rounds: usize,
}

#[derive(Default)]
struct Scope {
    outer: Option<usize>,
    locals: Vec<(Str, Value)>,
    /// A macro was defined here, and may be called after the scope has ended.
    captured: bool,
}

impl Evaluator<'_> {
    /// Runs `work` in a new scope inside `outer`.
    fn scoped<T>(&mut self, outer: usize, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.rounds += 1;
        if self.rounds > MOST_ROUNDS {
            let summary =
                format!("the template's loops and calls take more than {MOST_ROUNDS} rounds");
            return Err(Error::exhausted(summary));
        }
        let index = self.scopes.len();
        self.scopes.push(Scope { outer: Some(outer), ..Scope::default() });
        let previous = std::mem::replace(&mut self.current, index);
        let result = work(self);
        self.current = previous;
        if self.scopes.len() == index + 1 && !self.scopes[index].captured {
            self.scopes.pop();
        }
        result
    }

    /// Runs `work` as part of the template `unit`.
    fn within<T>(&mut self, unit: Unit, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let previous = std::mem::replace(&mut self.unit, unit);
        let result = work(self);
        self.unit = previous;
        result
    }

    fn local(&mut self, name: &Str) -> Option<&mut Value> {
        let mut index = self.current;
        loop {
            let scope = self.scopes.get(index)?;
            match scope.locals.iter().position(|(local, _)| local == name) {
                Some(position) => return Some(&mut self.scopes[index].locals[position].1),
                None => index = scope.outer?,
            }
        }
    }

    fn define(&mut self, name: &Str, value: Value) {
        let locals = &mut self.scopes[self.current].locals;
        match locals.iter_mut().find(|(local, _)| local == name) {
            Some((_, slot)) => *slot = value,
            None => locals.push((name.clone(), value)),
        }
    }

    fn place(&self, error: Error, expr: &Expr) -> Error {
        if error.is_placed() { error } else { error.at(&self.unit.place(&expr.range)) }
    }
}

/// What a template has printed. A single piece keeps its type.
#[derive(Default)]
enum Output {
    #[default]
    Nothing,
    Single(Value),
    Text(String),
}

impl Output {
    fn push(&mut self, piece: Value, templar: &Templar<'_>) -> Result<()> {
        use std::fmt::Write;

        match self {
            _ if piece.is_none() => {}
            Self::Nothing => *self = Self::Single(piece),
            Self::Single(first) => {
                let first = std::mem::take(first);
                *self = Self::Text(String::new());
                self.push(first, templar)?;
                self.push(piece, templar)?;
            }
            Self::Text(_) if piece.is_omit() => {}
            Self::Text(text) => {
                let _ = write!(text, "{}", templar.finish(&piece, Form::Printed)?);
                operators::check_text(text.len())?;
            }
        }
        Ok(())
    }

    fn into_value(self) -> Value {
        match self {
            Self::Nothing => Value::None,
            Self::Single(value) => value,
            Self::Text(text) => text.into(),
        }
    }
}
