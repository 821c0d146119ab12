//! `.tf.json` and `.tfvars.json`, lowered to the tree of the native syntax.
//!
//! JSON does not tell a block from an attribute. The language's own blocks are known here; those
//! of providers stay attributes until [`Body::with_blocks`] is told their names.

use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source, Span};

use super::parser::{Input, Parser};
use super::tree::{Attribute, Block, Body, Expr, Label, Node};
use crate::json::tree::{self, Data, Json};
use crate::{Name, Number, Value};

/// Parses a `.tf.json` file.
pub fn parse_json_file(source: &Arc<Source>) -> Result<Body> {
    let root = parse(source)?;
    let entries = entries(&root)?;
    body("", &entries, root.span())
}

/// Parses a `.tfvars.json` file, whose strings are plain text.
pub fn parse_json_values(source: &Arc<Source>) -> Result<Body> {
    let root = parse(source)?;
    let attributes = entries(&root)?
        .into_iter()
        .filter(|(name, _)| &*name.text != "//")
        .map(|(name, value)| attribute(name, value.clone()));
    checked(Body {
        attributes: attributes.collect(),
        blocks: Vec::new(),
        span: root.span().clone(),
    })
}

impl Body {
    /// In a body that came from JSON, makes blocks of the attributes that `is_block` names.
    /// Call it again on their bodies for the blocks within. Other bodies stay as they are.
    pub fn with_blocks(&self, is_block: impl Fn(&str) -> bool) -> Result<Body> {
        let mut lowered = Body { attributes: Vec::new(), ..self.clone() };
        for attribute in &self.attributes {
            match attribute.expr.node() {
                Node::Json { data, .. } if is_block(&attribute.name) => {
                    let kind =
                        Label { text: attribute.name.clone(), span: attribute.name_span.clone() };
                    blocks(&kind, PROVIDER_BLOCK, &[], 0, data, &mut lowered.blocks)?;
                }
                _ => lowered.attributes.push(attribute.clone()),
            }
        }
        Ok(lowered)
    }
}

/// Stands for the kind of any block whose content a provider defines.
const PROVIDER_BLOCK: &str = "content";

/// How many labels the block `name` has, if it is a block within `parent`.
fn label_count(parent: &str, name: &str) -> Option<usize> {
    Some(match (parent, name) {
        ("", "resource" | "data" | "ephemeral")
        | ("check", "data")
        | ("encryption", "key_provider" | "method") => 2,
        ("", "variable" | "output" | "module" | "provider" | "check")
        | ("terraform", "backend" | "provider_meta")
        | ("resource" | "removed", "provisioner")
        | ("remote_state_data_sources", "remote_state_data_source")
        | (
            "resource" | "data" | "ephemeral" | "provider" | "provisioner" | PROVIDER_BLOCK,
            "dynamic",
        ) => 1,
        ("", _)
        | ("terraform", "required_providers" | "cloud" | "encryption")
        | ("encryption", "state" | "plan" | "remote_state_data_sources")
        | ("remote_state_data_sources", "default")
        | ("state" | "plan", "fallback")
        | ("cloud", "workspaces")
        | ("resource" | "data" | "ephemeral" | "module" | "removed", "lifecycle")
        | ("resource" | "provisioner" | "removed", "connection")
        | ("lifecycle" | "output", "precondition" | "postcondition")
        | ("variable", "validation")
        | ("check", "assert")
        | ("dynamic", "content") => 0,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
enum Strings {
    Text,
    Templates,
    /// Each holds an expression in the native syntax, such as a type or an address.
    Code,
}

fn strings_of(parent: &str, name: &str) -> Strings {
    match (parent, name) {
        ("variable", "type")
        | ("resource" | "data" | "ephemeral" | "import", "provider")
        | ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on")
        | ("module", "providers")
        | ("lifecycle", "ignore_changes" | "replace_triggered_by")
        | ("provisioner", "when" | "on_failure")
        | ("moved" | "removed" | "import", "from" | "to")
        | ("dynamic", "iterator") => Strings::Code,
        ("variable" | "terraform" | "required_providers", _) | ("output", "description") => {
            Strings::Text
        }
        _ => Strings::Templates,
    }
}

/// Gives the JSON as tuples, objects and literals.
fn parse(source: &Arc<Source>) -> Result<Expr> {
    fn lower(json: &Json<'_>, source: &Arc<Source>, depth: usize) -> Result<Expr> {
        let span = source.span(json.range.clone());
        let node = match &json.data {
            _ if depth > crate::MAX_DEPTH => {
                return Err(Diagnostic::error("the JSON is nested too deeply").at(&span));
            }
            Data::Null => Node::Literal(Value::NULL),
            Data::Bool(flag) => Node::Literal((*flag).into()),
            Data::Number(text) => Node::Literal(
                Number::parse(text)
                    .ok_or_else(|| Diagnostic::error("the number is out of range").at(&span))?
                    .into(),
            ),
            Data::String(text) => Node::Literal(Value::from(&**text)),
            Data::Array(items) => Node::Tuple(
                items.iter().map(|item| lower(item, source, depth + 1)).collect::<Result<_>>()?,
            ),
            Data::Object(members) => {
                let items = members.iter().map(|member| {
                    let key = Expr::literal(
                        Value::from(&*member.name),
                        source.span(member.name_range.clone()),
                    );
                    Ok((key, lower(&member.value, source, depth + 1)?))
                });
                Node::Object(items.collect::<Result<_>>()?)
            }
        };
        Ok(Expr::new(node, span))
    }
    let json = tree::parse(source.text()).map_err(|error| {
        Diagnostic::error(format!("invalid JSON: {}", error.message))
            .at(&source.span(error.at..error.at + 1))
    })?;
    lower(&json, source, 0)
}

/// The members of an object, or of all the objects in an array.
fn entries(data: &Expr) -> Result<Vec<(Label, &Expr)>> {
    let mut found = Vec::new();
    for object in data.as_list().unwrap_or(std::slice::from_ref(data)) {
        let members = object
            .as_map()
            .ok_or_else(|| Diagnostic::error("expected a JSON object").at(object.span()))?;
        let label = |key: &Expr| Label {
            text: Name::from(key.as_literal_string().unwrap_or_default()),
            span: key.span().clone(),
        };
        found.extend(members.iter().map(|(key, value)| (label(key), value)));
    }
    Ok(found)
}

fn attribute(name: Label, expr: Expr) -> Attribute {
    Attribute { name: name.text, span: name.span.to(expr.span()), name_span: name.span, expr }
}

fn checked(body: Body) -> Result<Body> {
    let mut seen = std::collections::HashSet::new();
    match body.attributes.iter().find(|attribute| !seen.insert(attribute.name.clone())) {
        Some(again) => {
            Err(Diagnostic::error(format!("`{}` is set twice", again.name)).at(&again.name_span))
        }
        None => Ok(body),
    }
}

fn body(kind: &str, entries: &[(Label, &Expr)], span: &Span) -> Result<Body> {
    let mut body = Body { attributes: Vec::new(), blocks: Vec::new(), span: span.clone() };
    for (name, data) in entries.iter().filter(|(name, _)| &*name.text != "//") {
        if let Some(count) = label_count(kind, &name.text) {
            blocks(name, &name.text, &[], count, data, &mut body.blocks)?;
            continue;
        }
        let strings = strings_of(kind, &name.text);
        let expr = match strings {
            Strings::Templates
                if data.as_map().is_some()
                    || data.as_list().is_some()
                    || data.as_keyword() == Some("null") =>
            {
                Expr::new(
                    Node::Json { data: Expr::clone(data), value: expression(data, strings)? },
                    data.span().clone(),
                )
            }
            _ => expression(data, strings)?,
        };
        body.attributes.push(attribute(name.clone(), expr));
    }
    checked(body)
}

/// Each label is a level of objects, and an array at any level stands for several blocks.
fn blocks(
    kind: &Label,
    content: &str,
    labels: &[Label],
    missing: usize,
    data: &Expr,
    found: &mut Vec<Block>,
) -> Result<()> {
    if missing > 0 {
        for (label, inner) in entries(data)? {
            blocks(kind, content, &[labels, &[label]].concat(), missing - 1, inner, found)?;
        }
    } else if data.as_keyword() != Some("null") {
        for object in data.as_list().unwrap_or(std::slice::from_ref(data)) {
            let (header, span) =
                (labels.last().unwrap_or(kind).span.clone(), object.span().clone());
            let body = body(content, &entries(object)?, &span)?;
            found.push(Block {
                kind: kind.text.clone(),
                labels: labels.to_vec(),
                body,
                header,
                span,
            });
        }
    }
    Ok(())
}

fn expression(data: &Expr, strings: Strings) -> Result<Expr> {
    let node = match data.node() {
        Node::Tuple(items) => {
            Node::Tuple(items.iter().map(|item| expression(item, strings)).collect::<Result<_>>()?)
        }
        Node::Object(items) => {
            let items = items.iter().map(|(key, value)| {
                let inner = if let (Strings::Text, Some("configuration_aliases")) =
                    (strings, key.as_literal_string())
                {
                    Strings::Code
                } else {
                    strings
                };
                Ok((expression(key, strings)?, expression(value, inner)?))
            });
            Node::Object(items.collect::<Result<_>>()?)
        }
        Node::Literal(value) if let Some(text) = value.as_str() => {
            let quoted = data.span().range();
            let input =
                Input { text, origin: data.span().source().span(quoted.start + 1..quoted.end - 1) };
            return match strings {
                Strings::Text => Ok(data.clone()),
                Strings::Templates => Parser::template(input)?.lone_template(),
                Strings::Code => Parser::code(input)?.lone_expression(),
            };
        }
        _ => return Ok(data.clone()),
    };
    Ok(Expr::new(node, data.span().clone()))
}
