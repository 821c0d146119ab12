//! A plugin's answer to `GetProviderSchema`, as our schemas.

use std::collections::BTreeMap;
use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_hcl::Type;
use stead_provider::schema::{Block, Description, Field, Nesting, Syntax, nested, of_type};
use stead_provider::{Function, Parameter, ProviderSchema, Schema};

use super::Protocol;
use super::wire::Message;

pub(crate) struct Described {
    pub(super) schema: ProviderSchema,
    pub(super) plans_destroys: bool,
    /// Each process must be asked for the schema before anything else.
    pub(super) must_be_asked: bool,
}

pub(super) fn read(answer: Message<'_>, protocol: Protocol) -> Result<Described> {
    let schemas = |field| {
        let one = |(name, message): (String, Message<'_>)| {
            let block = block(message.get(2), protocol).map_err(|error| error.context(&name))?;
            Ok((name, Arc::new(Schema::of(block).version(message.number(1)))))
        };
        answer.entries(field).map(one).collect::<Result<BTreeMap<_, _>>>()
    };
    let schema = ProviderSchema {
        provider: block(answer.get(1).get(2), protocol)?,
        resources: schemas(2)?,
        data_sources: schemas(3)?,
        ephemerals: schemas(8)?,
        functions: functions(answer, 7)?,
    };
    let abilities = answer.get(6);
    Ok(Described { schema, plans_destroys: abilities.is_on(1), must_be_asked: !abilities.is_on(2) })
}

fn description(message: Message<'_>, text: u64, kind: u64) -> Option<Description> {
    let text = Some(message.text(text)).filter(|text| !text.is_empty())?;
    Some(Description { text, markdown: message.is_on(kind) })
}

fn block(message: Message<'_>, protocol: Protocol) -> Result<Block> {
    let attributes = message.all(2).map(|it| attribute(it, protocol));
    let blocks = message.all(3).map(|it| nested_block(it, protocol));
    let mut block = Block::new(attributes.chain(blocks).collect::<Result<Vec<_>>>()?);
    block.description = description(message, 4, 5);
    block.deprecated = message.is_on(6);
    Ok(block)
}

fn nesting(message: Message<'_>) -> Result<Nesting> {
    Ok(match message.number(3) {
        1 => Nesting::Single,
        2 => Nesting::List,
        3 => Nesting::Set,
        4 => Nesting::Map,
        5 => Nesting::Group,
        other => return Err(Diagnostic::error(format!("there is no nesting mode {other}"))),
    })
}

fn nested_block(message: Message<'_>, protocol: Protocol) -> Result<(String, Field)> {
    let limit = |field| usize::try_from(message.number(field)).unwrap_or_default();
    let field =
        nested(Syntax::Block, nesting(message)?, block(message.get(2), protocol)?).min(limit(4));
    Ok((message.text(1), if limit(5) > 0 { field.max(limit(5)) } else { field }))
}

/// A plugin warns of deprecated arguments by itself, when it validates them.
fn attribute(message: Message<'_>, protocol: Protocol) -> Result<(String, Field)> {
    let (required, computed) = (message.is_on(4), message.is_on(6));
    let read_only = !required && !message.is_on(5);
    let mut field = match message.find(10).filter(|_| protocol == Protocol::V6) {
        Some(object) => {
            let members = object.all(1).map(|it| attribute(it, protocol));
            nested(
                Syntax::Attribute,
                nesting(object)?,
                Block::new(members.collect::<Result<Vec<_>>>()?),
            )
        }
        None if read_only => of_type(Type::from_json(&message.text(2))?),
        None => writable(Type::from_json(&message.text(2))?),
    };
    (field.required, field.computed, field.read_only) = (required, computed, read_only);
    field.sensitive = message.is_on(7);
    field.write_only = message.is_on(if protocol == Protocol::V6 { 11 } else { 10 });
    field.deprecated = message.is_on(9).then(|| "see the provider's documentation".into());
    field.description = description(message, 3, 8);
    Ok((message.text(1), field))
}

/// A list or a set of objects may be written as blocks too.
fn writable(ty: Type) -> Field {
    let (nesting, element) = match &ty {
        Type::List(element) => (Nesting::List, element),
        Type::Set(element) => (Nesting::Set, element),
        _ => return of_type(ty),
    };
    let Type::Object(object) = &**element else { return of_type(ty) };
    let members = object.attributes().iter().map(|it| (it.name.clone(), writable(it.ty.clone())));
    nested(Syntax::Either, nesting, Block::new(members))
}

pub(super) fn functions(
    answer: Message<'_>,
    field: u64,
) -> Result<BTreeMap<String, Arc<Function>>> {
    let parameter = |message: Message<'_>| {
        Ok(Parameter {
            name: message.text(1),
            ty: Type::from_json(&message.text(2))?,
            allow_null: message.is_on(3),
            allow_unknown: message.is_on(4),
            description: description(message, 5, 6),
        })
    };
    let function = |(name, message): (String, Message<'_>)| {
        let function = Function {
            parameters: message.all(1).map(parameter).collect::<Result<_>>()?,
            variadic: message.find(2).map(parameter).transpose()?,
            returns: Type::from_json(&message.get(3).text(1))?,
            summary: message.text(4),
            description: description(message, 5, 6),
        };
        Ok((name, Arc::new(function)))
    };
    answer.entries(field).map(function).collect()
}
