//! Evaluates the body of a block to a value of its schema's type.

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_hcl::{Attribute, Block, Body, Kind, Marks, Name, Scope, Type, Value};
use stead_provider::schema::{self, Field, Nested, Nesting, Syntax};

use crate::graph::iterator_name;

/// Whether the value of a block ends up in the plan and the state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Stored,
    Ephemeral,
}

/// `header` is where a missing argument is reported. The value keeps its marks, and may be
/// ephemeral.
pub(crate) fn decode(
    schema: &schema::Block,
    body: &Body,
    header: &Span,
    scope: &dyn Scope,
) -> Result<Value, Diagnostics> {
    decode_for(Lifetime::Ephemeral, schema, body, header, scope)
}

pub(crate) fn decode_for(
    lifetime: Lifetime,
    schema: &schema::Block,
    body: &Body,
    header: &Span,
    scope: &dyn Scope,
) -> Result<Value, Diagnostics> {
    let (iterators, found) = Default::default();
    let mut decoder = Decoder { lifetime, scope, iterators, found };
    let value = decoder.body(schema, body, header);
    decoder.found.into_result().map(|_| value)
}

struct Decoder<'a> {
    lifetime: Lifetime,
    scope: &'a dyn Scope,
    /// Of the `dynamic` blocks around the current one.
    iterators: Vec<(Name, Value)>,
    found: Diagnostics,
}

/// The kind of block that `block` is or, if it is `dynamic`, makes.
pub(crate) fn block_kind(block: &Block) -> &Name {
    block.labels.first().filter(|_| &*block.kind == "dynamic").map_or(&block.kind, |it| &it.text)
}

fn is_written_as(field: &Field, syntax: Syntax) -> bool {
    let own = field.nested.as_ref().map_or(Syntax::Attribute, |nested| nested.syntax);
    own == syntax || own == Syntax::Either
}

impl Decoder<'_> {
    fn body(&mut self, schema: &schema::Block, body: &Body, header: &Span) -> Value {
        let arguments =
            body.attributes.iter().map(|it| (&it.name, &it.name_span, Syntax::Attribute));
        let blocks = body.blocks.iter().map(|it| (block_kind(it), &it.header, Syntax::Block));
        for (name, span, syntax) in arguments.chain(blocks) {
            self.found.keep(check_name(schema, name, syntax).map_err(|error| error.at(span)));
        }
        schema.build(|name, field| {
            let value = self.field(name, field, body, header);
            self.found.keep(value).unwrap_or_else(|| Value::unknown(field.ty.clone()))
        })
    }

    fn field(&mut self, name: &Name, field: &Field, body: &Body, header: &Span) -> Result<Value> {
        let argument = body.attribute(name).filter(|_| is_written_as(field, Syntax::Attribute));
        let blocks: Vec<&Block> = body.blocks.iter().filter(|it| block_kind(it) == name).collect();
        let nested = field.nested.as_ref().filter(|_| is_written_as(field, Syntax::Block));
        let value = match (argument, nested) {
            (Some(argument), Some(_)) if !blocks.is_empty() => {
                let error = format!("`{name}` is given both as an argument and as a block");
                return Err(Diagnostic::error(error).at(&argument.name_span));
            }
            (Some(argument), _) => self
                .argument(field, argument)
                .map_err(|error| if field.sensitive { error.without_quote() } else { error })?,
            (None, Some(nested)) if !blocks.is_empty() => self.blocks(field, nested, &blocks)?,
            _ => field.absent(),
        };
        let here = argument.map(|it| &it.name_span).or(blocks.last().map(|it| &it.header));
        check_presence(name, field, &value).map_err(|error| error.at(here.unwrap_or(header)))?;
        Ok(value)
    }

    fn argument(&self, field: &Field, argument: &Attribute) -> Result<Value> {
        let value = argument.expr.evaluate_with(self.scope, &self.iterators)?;
        let value = value.convert(&constraint(field)).map_err(|error| {
            Diagnostic::error(format!("invalid value for `{}`: {error}", argument.name))
                .at(argument.expr.span())
        })?;
        if value.deep_marks().is_ephemeral() && !field.write_only {
            let stored = field.nested.as_ref().map(|nested| {
                let items = nested.items(&value).into_iter();
                let items = items.map(|(_, item)| nested.block.without_write_only(item));
                Value::tuple(items).marked(value.marks())
            });
            self.refuse_ephemeral(stored.as_ref().unwrap_or(&value).deep_marks(), argument)?;
        }
        Ok(value)
    }

    fn refuse_ephemeral(&self, marks: Marks, argument: &Attribute) -> Result<()> {
        if self.lifetime == Lifetime::Ephemeral || !marks.is_ephemeral() {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`{}` would store an ephemeral value", argument.name))
            .at(argument.expr.span())
            .hint("only write-only arguments, providers and ephemeral blocks can take one"))
    }

    fn blocks(&mut self, field: &Field, nested: &Nested, blocks: &[&Block]) -> Result<Value> {
        let (mut items, mut known) = (Vec::new(), true);
        for block in blocks {
            if &*block.kind == "dynamic" {
                known &= self.dynamic(nested, block, &mut items)?;
                continue;
            }
            let label = match (&block.labels[..], nested.nesting) {
                ([label], Nesting::Map) => label.text.clone(),
                ([], Nesting::Single | Nesting::Group | Nesting::List | Nesting::Set) => {
                    Name::default()
                }
                _ => return Err(Diagnostic::error("wrong number of labels").at(&block.header)),
            };
            items.push((label, self.body(&nested.block, &block.body, &block.header)));
        }
        let ty = nested.block.ty().clone();
        let mut values = items.iter().map(|(_, value)| value.clone());
        Ok(match nested.nesting {
            _ if !known => Value::unknown(field.ty.clone()),
            _ if items.is_empty() => field.absent(),
            Nesting::Single | Nesting::Group if items.len() > 1 => {
                let last = blocks[blocks.len() - 1];
                let error = format!("only one `{}` block is allowed", block_kind(last));
                return Err(Diagnostic::error(error).at(&last.header));
            }
            Nesting::Single | Nesting::Group => values.next().unwrap_or_else(|| field.absent()),
            Nesting::List if field.ty == Type::Dynamic => Value::tuple(values),
            Nesting::Map if field.ty == Type::Dynamic => Value::object(items),
            Nesting::List => Value::list(ty, values),
            Nesting::Set => Value::set(ty, values),
            Nesting::Map => Value::map(ty, items),
        })
    }

    /// Adds the blocks that `block` makes, and tells whether they are known.
    fn dynamic(
        &mut self,
        nested: &Nested,
        block: &Block,
        items: &mut Vec<(Name, Value)>,
    ) -> Result<bool> {
        let (collection, content, iterator) = dynamic_parts(block)?;
        let value = collection.expr.evaluate_with(self.scope, &self.iterators)?;
        let entries: Vec<(Value, Value)> = match value.kind() {
            // The content is still checked.
            Kind::Unknown(ty) if !ty.is_primitive() => vec![(Value::UNKNOWN, Value::UNKNOWN)],
            Kind::Set(all) => all.iter().map(|item| (item.clone(), item.clone())).collect(),
            Kind::List(all) | Kind::Tuple(all) => {
                all.iter().enumerate().map(|(index, item)| (index.into(), item.clone())).collect()
            }
            Kind::Map(all) | Kind::Object(all) => {
                all.iter().map(|(key, item)| (key.clone().into(), item.clone())).collect()
            }
            _ => {
                return Err(Diagnostic::error(
                    "`for_each` must be a list, a set or a map, not null",
                )
                .at(collection.expr.span()));
            }
        };
        let marks: Marks = value.marks();
        self.refuse_ephemeral(marks, collection)?;
        for (key, item) in entries {
            let each = Value::object([("key", key.marked(marks)), ("value", item.marked(marks))]);
            self.iterators.push((iterator.clone(), each));
            let label = block.body.attribute("labels").map(|labels| {
                let labels = labels.expr.evaluate_with(self.scope, &self.iterators)?;
                Ok(labels.as_items().and_then(|all| all.first()?.as_name().cloned()))
            });
            let made = self.body(&nested.block, &content.body, &content.header);
            self.iterators.pop();
            let label: Result<_> = label.transpose();
            items.push((label?.flatten().unwrap_or_default(), made));
        }
        let may_shrink = matches!(value.kind(), Kind::Set(_)) && !value.is_wholly_known();
        Ok(!value.is_unknown() && !may_shrink)
    }
}

fn dynamic_parts(block: &Block) -> Result<(&Attribute, &Block, Name)> {
    let body = &block.body;
    let known = ["for_each", "iterator", "labels"];
    if let Some(stray) = body.attributes.iter().find(|it| !known.contains(&&*it.name)) {
        return Err(Diagnostic::error(format!("unknown argument `{}`", stray.name))
            .at(&stray.name_span)
            .hint("the arguments of the blocks to make go in `content { … }`"));
    }
    match (body.attribute("for_each"), &body.blocks[..], iterator_name(block)) {
        (Some(collection), [content], Some(iterator)) if &*content.kind == "content" => {
            Ok((collection, content, iterator))
        }
        _ => Err(Diagnostic::error("a `dynamic` block needs `for_each` and one `content` block")
            .at(&block.header)),
    }
}

fn check_name(schema: &schema::Block, name: &str, syntax: Syntax) -> Result<()> {
    let noun = if syntax == Syntax::Block { "block" } else { "argument" };
    let unknown = || Diagnostic::error(format!("unknown {noun} `{name}`"));
    match schema.field(name) {
        Some(field) if is_written_as(field, syntax) => Ok(()),
        Some(_) if syntax == Syntax::Block => {
            Err(unknown().hint(format!("it is an argument: write `{name} = …`")))
        }
        Some(_) => Err(unknown().hint(format!("it is a block: write `{name} {{ … }}`"))),
        None => Err(unknown().suggest(name, schema.fields().map(|(name, _)| &**name))),
    }
}

fn check_presence(name: &str, field: &Field, value: &Value) -> Result<()> {
    let fail = |what: String| Err(Diagnostic::error(what));
    let absent = field.is_absent(value);
    if field.read_only && !absent {
        return fail(format!("`{name}` is decided by the provider and cannot be set"));
    }
    if field.required && absent {
        return fail(format!("the argument `{name}` is required"));
    }
    let Some(nested) = field.nested.as_ref().filter(|_| !value.is_unknown()) else { return Ok(()) };
    match (nested.items(value).len(), nested.max) {
        (count, _) if count < nested.min => {
            fail(format!("too few `{name}` blocks: the minimum is {}", nested.min))
        }
        (count, Some(max)) if count > max => {
            fail(format!("too many `{name}` blocks: the maximum is {max}"))
        }
        _ => Ok(()),
    }
}

/// The type to convert an argument to. Of a nested one, users may leave the optional parts out.
fn constraint(field: &Field) -> Type {
    let Some(nested) = &field.nested else { return field.ty.clone() };
    let item = Type::object_with_defaults(nested.block.fields().map(|(name, field)| {
        let default = (!field.required).then(|| field.absent());
        stead_hcl::AttributeType { name: name.clone(), ty: constraint(field), default }
    }));
    match nested.nesting {
        Nesting::Single | Nesting::Group => item,
        Nesting::List => Type::list(item),
        Nesting::Set => Type::set(item),
        Nesting::Map => Type::map(item),
    }
}
