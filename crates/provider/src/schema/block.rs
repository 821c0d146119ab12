//! Attributes and nested blocks, and the values that they describe.

use std::collections::BTreeMap;

use stead_core::{Diagnostic, Result};
use stead_hcl::{Name, Path, Step, Type, Value};

use super::{Description, Field};
use crate::{Call, Problem, Problems};

/// Attributes and nested blocks, by name.
#[derive(Clone)]
pub struct Block {
    fields: BTreeMap<Name, Field>,
    ty: Type,
    has_sensitive: bool,
    has_write_only: bool,
    pub description: Option<Description>,
    pub deprecated: bool,
}

impl Default for Block {
    fn default() -> Self {
        Self::new::<Name>([])
    }
}

impl Block {
    pub fn new<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Field)>) -> Self {
        let fields: BTreeMap<Name, Field> =
            fields.into_iter().map(|(name, field)| (name.into(), field)).collect();
        let ty = Type::object(fields.iter().map(|(name, field)| (name.clone(), field.ty.clone())));
        let any = |own: fn(&Field) -> bool, inner: fn(&Self) -> bool| {
            let is_inside = |field: &Field| field.nested.iter().any(|it| inner(&it.block));
            fields.values().any(|field| own(field) || is_inside(field))
        };
        let has_sensitive = any(|field| field.sensitive, Self::has_sensitive);
        let has_write_only = any(|field| field.write_only, Self::has_write_only);
        Self { fields, ty, has_sensitive, has_write_only, description: None, deprecated: false }
    }

    /// Whether a field at any depth is sensitive.
    pub fn has_sensitive(&self) -> bool {
        self.has_sensitive
    }

    /// Whether a field at any depth is write-only.
    pub fn has_write_only(&self) -> bool {
        self.has_write_only
    }

    /// `value` with null for each write-only field.
    pub fn without_write_only(&self, value: &Value) -> Value {
        if !self.has_write_only {
            return value.clone();
        }
        self.rewrite(value, &|field, own| if field.write_only { field.absent() } else { own })
    }

    /// `value` with no null where nested blocks belong, as SDKv2 may leave one.
    pub fn normalized(&self, value: &Value) -> Value {
        self.rewrite(value, &|field, own| if own.is_null() { field.absent() } else { own })
    }

    /// Sorted by name.
    pub fn fields(&self) -> impl Iterator<Item = (&Name, &Field)> {
        self.fields.iter()
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.get(name)
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// An object with a value for each field.
    pub fn build(&self, mut value: impl FnMut(&Name, &Field) -> Value) -> Value {
        Value::object(self.fields().map(|(name, field)| (name.clone(), value(name, field))))
    }

    /// The value of a block with nothing written in it.
    pub fn empty(&self) -> Value {
        self.build(|_, field| field.absent())
    }

    /// `value` with the default in place of each null that has one, in nested blocks too.
    pub fn with_defaults(&self, value: &Value) -> Value {
        self.rewrite(value, &|field, value| match &field.default {
            Some(default) if value.is_null() => default.clone(),
            _ => value,
        })
    }

    /// `value` with `change` applied to each field, the innermost first.
    pub fn rewrite(&self, value: &Value, change: &dyn Fn(&Field, Value) -> Value) -> Value {
        if value.as_entries().is_none() {
            return value.clone();
        }
        self.build(|name, field| {
            let own = value.get(name).cloned().unwrap_or_else(|| field.absent());
            let own = match &field.nested {
                Some(nested) => nested.map(&own, |_, item| nested.block.rewrite(item, change)),
                None => own,
            };
            change(field, own)
        })
    }

    /// Visits each field of `value` and of the blocks in it. `path` leads to the field.
    pub fn visit(&self, value: &Value, visit: &mut dyn FnMut(&[Step], &Field, &Value)) {
        self.visit_from(&mut Vec::new(), value, visit);
    }

    fn visit_from(
        &self,
        path: &mut Vec<Step>,
        value: &Value,
        visit: &mut dyn FnMut(&[Step], &Field, &Value),
    ) {
        let depth = path.len();
        for (name, field) in self.fields() {
            let Some(own) = value.get(name) else { continue };
            path.push(Step::Attr(name.clone()));
            visit(path, field, own);
            if let Some(nested) = &field.nested {
                for (step, item) in nested.items(own) {
                    path.extend(step);
                    nested.block.visit_from(path, item, visit);
                    path.truncate(depth + 1);
                }
            }
            path.truncate(depth);
        }
    }

    /// Runs each field's [`check`](Field::check), and warns of deprecated fields that are set.
    pub fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        let mut problems = Problems::default();
        self.visit(config, &mut |steps, field, value| {
            if field.is_absent(value) || !value.is_wholly_known() {
                return;
            }
            let path = || Path(steps.to_vec());
            if let Some(advice) = &field.deprecated {
                let warning = Diagnostic::warning(format!("`{}` is deprecated", path()));
                call.warn(Problem::at(path(), warning.hint(advice.clone())));
            }
            if let Some(Err(reason)) = field.check.as_ref().map(|check| check(value)) {
                let error = Diagnostic::error(format!("`{}` {reason}", path()));
                problems.push(Problem::at(path(), error));
            }
        });
        problems.into_result()
    }
}
