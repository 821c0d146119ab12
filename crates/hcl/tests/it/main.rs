#![cfg(test)]

mod cases;
mod evaluation;
mod json;
mod properties;
mod recorded;
mod syntax;

use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Context, Scope, Traversal, Value, parse_expression};

fn source(text: &str) -> Arc<Source> {
    Source::new("main.tf", text)
}

/// Has functions, and `var.*` from one object.
struct Variables(Value, Context);

impl Scope for Variables {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        let value = reference.attr(0).and_then(|name| self.0.get(name));
        value.map(|value| (value.clone(), 1)).ok_or_else(|| Diagnostic::error("not declared"))
    }

    fn context(&self) -> &Context {
        &self.1
    }
}

fn scope(variables: Value) -> Variables {
    let base_dir = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/files").into();
    Variables(variables, Context { base_dir, ..Context::default() })
}

fn evaluate(text: &str) -> Result<Value> {
    parse_expression(&source(text))?.evaluate(&scope(Value::NULL))
}
