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

mod block;
mod field;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use field::{
    Description, Field, Nested, Nesting, Syntax, blocks, boolean, list, map, nested, number,
    of_type, set, string,
};
use stead_core::{Diagnostic, Result};
use stead_hcl::{Name, Type, Value};

use crate::{Function, Mode};
pub use block::Block;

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
