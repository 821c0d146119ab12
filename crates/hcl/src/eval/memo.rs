//! Remembers costly parts of an expression that are the same for all instances of a block, and all
//! rounds of a `for`. Without that, `element(vm[*].id, count.index)` would take quadratic time.

use std::collections::HashMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use stead_core::Result;

use super::Evaluator;
use crate::{Expr, Value};

/// Less work than this is quicker done again than kept.
const WORTH_KEEPING: usize = 48;

/// Belongs to a scope in which only `count`, `each` and `self` can change their values.
#[derive(Default)]
pub struct Memo(OnceLock<Box<RwLock<Known>>>);

/// By the expression's address, which stays taken for as long as the expression is held.
type Known = HashMap<usize, (Expr, Value)>;

impl Memo {
    fn get(&self, expr: &Expr) -> Option<Value> {
        let known = self.0.get()?.read().unwrap_or_else(PoisonError::into_inner);
        known.get(&expr.address()).map(|(_, value)| value.clone())
    }

    fn keep(&self, expr: &Expr, value: &Value) {
        let known = self.0.get_or_init(Box::default).write();
        let mut known = known.unwrap_or_else(PoisonError::into_inner);
        known.insert(expr.address(), (expr.clone(), value.clone()));
    }
}

/// The outermost thing that an evaluation has used and that may differ the next time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Varying {
    /// The instance, the clock, chance or a file.
    Outside,
    /// By its position among the evaluator's names.
    Name(usize),
    #[default]
    Nothing,
}

impl Evaluator<'_> {
    pub(crate) fn uses(&mut self, varying: Varying) {
        self.varying = self.varying.min(varying);
    }

    /// Notes that all of `value` was gone through.
    pub(crate) fn spend(&mut self, value: &Value) {
        self.work += value.count().or_else(|| Some(value.as_str()?.len() / 16)).unwrap_or(0);
    }

    pub(super) fn remembered(&mut self, expr: &Expr) -> Result<Value> {
        let memo = self.scope.filter(|_| !self.in_template).and_then(|scope| scope.memo());
        let Some(memo) = memo else { return self.node(expr) };
        if let Some(value) = memo.get(expr) {
            self.spend(&value);
            return Ok(value);
        }
        let (outer, work) = (std::mem::take(&mut self.varying), self.work);
        let result = self.node(expr);
        if let Ok(value) = &result
            && self.varying >= Varying::Name(self.names.len())
        {
            self.spend(value);
            if self.work - work >= WORTH_KEEPING {
                memo.keep(expr, value);
            }
        }
        self.uses(outer);
        result
    }
}
