//! What a provider's blocks may hold.
//!
//! ```text
//! Schema::new([
//!     ("id", string().read_only()),
//!     ("node_name", string().required().replaces()),
//!     ("cpu", blocks([("cores", number().default(1))]).max(1)),
//!     ("disk", blocks([("interface", string().required())]).keyed_by("interface")),
//! ])
//! ```

mod field;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use field::{
    Description, Field, Nested, Nesting, Syntax, blocks, boolean, list, map, nested, number,
    of_type, set, string,
};
use stead_core::{Diagnostic, Result};
use stead_hcl::{Name, Path, Step, Type, Value};

use crate::{Call, Function, Mode, Problem, Problems};

#[derive(Clone, Default)]
pub struct ProviderSchema {
    /// Of the `provider` block.
    pub provider: Block,
    pub resources: BTreeMap<String, Arc<Schema>>,
    pub data_sources: BTreeMap<String, Arc<Schema>>,
    pub ephemerals: BTreeMap<String, Arc<Schema>>,
    pub functions: BTreeMap<String, Arc<Function>>,
}

impl ProviderSchema {
    pub fn new(provider: Block) -> Self {
        Self { provider, ..Self::default() }
    }

    pub fn resource(mut self, type_name: &str, schema: impl Into<Arc<Schema>>) -> Self {
        self.resources.insert(type_name.to_owned(), schema.into());
        self
    }

    pub fn data_source(mut self, type_name: &str, schema: impl Into<Arc<Schema>>) -> Self {
        self.data_sources.insert(type_name.to_owned(), schema.into());
        self
    }

    pub fn ephemeral(mut self, type_name: &str, schema: impl Into<Arc<Schema>>) -> Self {
        self.ephemerals.insert(type_name.to_owned(), schema.into());
        self
    }

    pub fn function(mut self, name: &str, function: Function) -> Self {
        self.functions.insert(name.to_owned(), Arc::new(function));
        self
    }

    /// The schema of a type, or an error that names the nearest one.
    pub fn require(&self, mode: Mode, type_name: &str) -> Result<&Arc<Schema>> {
        let schemas = match mode {
            Mode::Data => &self.data_sources,
            Mode::Managed => &self.resources,
            Mode::Ephemeral => &self.ephemerals,
        };
        schemas.get(type_name).ok_or_else(|| {
            Diagnostic::error(format!("the {} `{type_name}` is not supported yet", mode.noun()))
                .suggest(type_name, schemas.keys().map(String::as_str))
        })
    }
}

/// Of one resource type or data source.
#[derive(Clone)]
pub struct Schema {
    pub block: Block,
    pub version: u64,
    /// As in providers built on SDKv2, a null may stand for `""`, `0`, `false` or an empty
    /// collection, and the other way round.
    pub legacy_nulls: bool,
    /// The object exists nowhere but in the state, so its operations neither wait nor fail halfway.
    pub state_only: bool,
}

impl Schema {
    pub fn new<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Field)>) -> Self {
        Self::of(Block::new(fields))
    }

    pub fn of(block: Block) -> Self {
        Self { block, version: 0, legacy_nulls: false, state_only: false }
    }

    pub fn version(self, version: u64) -> Self {
        Self { version, ..self }
    }

    pub fn legacy_nulls(self) -> Self {
        Self { legacy_nulls: true, ..self }
    }

    pub fn state_only(self) -> Self {
        Self { state_only: true, ..self }
    }

    /// Reads attributes from a state file. Those that the schema lacks are dropped, and those that
    /// the file lacks are null.
    pub fn decode(&self, version: u64, json: &str) -> Result<Value> {
        if version > self.version {
            return Err(Diagnostic::error("it was stored by a newer version of its provider")
                .detail(format!("Its schema version is {version}; {} is known.", self.version)));
        }
        let ty = self.block.ty();
        let decoded = Value::from_json(json, ty).or_else(|error| {
            let mut tree = serde_json::from_str(json).map_err(|_| error)?;
            drop_unknown_attributes(&mut tree, ty);
            Value::from_json(&tree.to_string(), ty)
        });
        Ok(decoded?)
    }
}

fn drop_unknown_attributes(json: &mut serde_json::Value, ty: &Type) {
    match (json, ty) {
        (serde_json::Value::Object(members), Type::Object(_)) => members.retain(|name, json| {
            ty.attribute(name).inspect(|ty| drop_unknown_attributes(json, ty)).is_some()
        }),
        (serde_json::Value::Object(members), Type::Map(element)) => {
            members.values_mut().for_each(|json| drop_unknown_attributes(json, element));
        }
        (serde_json::Value::Array(items), Type::List(element) | Type::Set(element)) => {
            for json in items {
                drop_unknown_attributes(json, element);
            }
        }
        _ => {}
    }
}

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
