//! Schemas in the form of `tofu providers schema -json`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use stead_hcl::Type;
use stead_provider::schema::{Block, Description, Field, Nested, Syntax};
use stead_provider::{Function, Parameter, ProviderSchema, Schema};

/// OpenTofu leaves out what is empty.
fn without_empty(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, it| {
            ![Value::Null, json!(false), json!(0), json!({}), json!([])].contains(it)
        });
    }
    object
}

fn ty(ty: &Type) -> Value {
    serde_json::from_str(&ty.to_json()).unwrap_or_default()
}

fn text(description: Option<&Description>) -> Option<&str> {
    description.map(|it| it.text.as_str())
}

fn kind(description: Option<&Description>) -> &'static str {
    if description.is_some_and(|it| it.markdown) { "markdown" } else { "plain" }
}

fn nesting(nested: &Nested) -> String {
    format!("{:?}", nested.nesting).to_lowercase()
}

pub(super) fn provider(schema: &ProviderSchema) -> Value {
    let all = |schemas: &BTreeMap<String, Arc<Schema>>| -> Value {
        let one = |it: &Schema| json!({"version": it.version, "block": block(&it.block)});
        schemas.iter().map(|(name, it)| (name.as_str(), one(it))).collect()
    };
    without_empty(json!({
        "provider": {"version": 0, "block": block(&schema.provider)},
        "resource_schemas": all(&schema.resources),
        "data_source_schemas": all(&schema.data_sources),
        "ephemeral_resource_schemas": all(&schema.ephemerals),
        "functions": schema.functions.iter().map(|(name, it)| (name.as_str(), function(it))).collect::<Value>(),
    }))
}

fn as_block(field: &Field) -> Option<&Nested> {
    field.nested.as_ref().filter(|nested| nested.syntax == Syntax::Block)
}

fn attributes(block: &Block) -> Value {
    let own = block.fields().filter(|(_, field)| as_block(field).is_none());
    own.map(|(name, field)| (&**name, attribute(field))).collect()
}

fn block(of: &Block) -> Value {
    let inner = |nested: &Nested| {
        without_empty(json!({
            "nesting_mode": nesting(nested),
            "block": block(&nested.block),
            "min_items": nested.min,
            "max_items": nested.max,
        }))
    };
    without_empty(json!({
        "attributes": attributes(of),
        "block_types": of.fields().filter_map(|(name, it)| Some((&**name, inner(as_block(it)?)))).collect::<Value>(),
        "description": text(of.description.as_ref()),
        "description_kind": kind(of.description.as_ref()),
        "deprecated": of.deprecated,
    }))
}

fn attribute(field: &Field) -> Value {
    let nested = field.nested.as_ref().filter(|nested| nested.syntax == Syntax::Attribute);
    without_empty(json!({
        "type": nested.is_none().then(|| ty(&field.ty)),
        "nested_type": nested.map(|it| json!({"attributes": attributes(&it.block), "nesting_mode": nesting(it)})),
        "description": text(field.description.as_ref()),
        "description_kind": kind(field.description.as_ref()),
        "deprecated": field.deprecated.is_some(),
        "required": field.required,
        "optional": !field.required && !field.read_only,
        "computed": field.computed,
        "sensitive": field.sensitive,
        "write_only": field.write_only,
    }))
}

fn function(function: &Function) -> Value {
    let parameter = |it: &Parameter| {
        without_empty(json!({
            "name": it.name,
            "description": text(it.description.as_ref()).unwrap_or_default(),
            "type": ty(&it.ty),
            "is_nullable": it.allow_null,
        }))
    };
    without_empty(json!({
        "description": text(function.description.as_ref()).unwrap_or_default(),
        "summary": function.summary,
        "return_type": ty(&function.returns),
        "parameters": function.parameters.iter().map(parameter).collect::<Value>(),
        "variadic_parameter": function.variadic.as_ref().map(parameter),
    }))
}
