use std::sync::{Arc, Mutex};

use stead_core::lock;

use super::{Evaluator, Output, operators};
use crate::error::Result;
use crate::syntax::{For, Unit};
use crate::value::Kind;
use crate::{Error, List, Str, Value};

/// The variable `loop`, for one round.
pub(crate) struct Loop {
    run: Arc<Run>,
    index: usize,
}

struct Run {
    statement: Arc<For>,
    unit: Unit,
    items: List,
    depth: usize,
    last_seen: Mutex<Option<Vec<Value>>>,
}

impl Loop {
    pub(super) fn attribute(&self, name: &str) -> Option<Value> {
        let (index, items) = (self.index, &self.run.items);
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "revindex" => (items.len() - index).into(),
            "revindex0" => (items.len() - index - 1).into(),
            "first" => (index == 0).into(),
            "last" => (index + 1 == items.len()).into(),
            "length" => items.len().into(),
            "depth" => (self.run.depth + 1).into(),
            "depth0" => self.run.depth.into(),
            "previtem" => items.get(index.checked_sub(1)?)?.clone(),
            "nextitem" => items.get(index + 1)?.clone(),
            _ => return None,
        })
    }

    pub(super) fn method(&self, name: &str, values: &[Value]) -> Option<Value> {
        match name {
            "cycle" => values.get(self.index.checked_rem(values.len())?).cloned(),
            "changed" => {
                let before = lock(&self.run.last_seen).replace(values.to_vec());
                Some((before.as_deref() != Some(values)).into())
            }
            _ => None,
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn run_loop(
        &mut self,
        statement: &Arc<For>,
        items: &Value,
        depth: usize,
        output: &mut Output,
    ) -> Result<()> {
        let items =
            self.chosen(statement, items).map_err(|error| self.place(error, &statement.items))?;
        if items.is_empty() {
            return self.scoped(self.current, |this| this.body(&statement.otherwise, output));
        }
        let (statement, unit) = (Arc::clone(statement), self.unit.clone());
        let run = Arc::new(Run { statement, unit, items, depth, last_seen: Mutex::default() });
        let name = Str::from("loop");
        for (index, item) in run.items.iter().enumerate() {
            self.scoped(self.current, |this| {
                this.define(
                    &name,
                    Value::object(Kind::Loop(Loop { run: Arc::clone(&run), index })),
                );
                this.assign(&run.statement.target, item.clone())
                    .map_err(|error| this.place(error, &run.statement.items))?;
                this.body(&run.statement.body, output)
            })?;
        }
        Ok(())
    }

    /// The items that pass the loop's `if`.
    fn chosen(&mut self, statement: &For, items: &Value) -> Result<List> {
        let items = operators::items(items)?;
        let Some(filter) = &statement.filter else { return Ok(items) };
        let mut chosen = List::new();
        for item in items {
            self.scoped(self.current, |this| {
                this.assign(&statement.target, item.clone())?;
                chosen.items_mut().extend(this.is_true(filter)?.then_some(item));
                Ok(())
            })?;
        }
        Ok(chosen)
    }

    /// `loop(items)`
    pub(super) fn recurse(&mut self, round: &Loop, values: &[Value]) -> Result<Value> {
        let run = &round.run;
        let ([items], true) = (values, run.statement.recursive) else {
            return Err(Error::new("only a `recursive` loop can be called, with one argument"));
        };
        let mut output = Output::default();
        self.within(run.unit.clone(), |this| {
            this.run_loop(&run.statement, items, run.depth + 1, &mut output)
        })?;
        Ok(output.into_value())
    }
}
