//! Type constraints, as written in a `variable` block.

use stead_core::{Diagnostic, Result};

use super::tree::Expr;
use crate::{AttributeType, Type, Value};

const KEYWORDS: [&str; 9] =
    ["any", "bool", "list", "map", "number", "object", "set", "string", "tuple"];

impl Type {
    /// Reads `list(object({ size = optional(number, 8) }))` and the like.
    pub fn from_expr(expr: &Expr) -> Result<Self> {
        match expr.as_keyword() {
            // Older forms, which are allowed only for the whole constraint.
            Some("list") => Ok(Self::list(Self::Dynamic)),
            Some("map") => Ok(Self::map(Self::Dynamic)),
            _ => constraint(expr),
        }
    }
}

fn constraint(expr: &Expr) -> Result<Type> {
    let (name, arguments) = match (expr.as_keyword(), expr.as_call()) {
        (Some(keyword), _) => (keyword, None),
        (_, Some((name, arguments))) => (name, Some(arguments)),
        _ => {
            return Err(invalid(expr, "expected a type")
                .hint("write one without quotes, such as `string` or `list(number)`"));
        }
    };
    match (name, arguments) {
        ("any", None) => Ok(Type::Dynamic),
        ("bool", None) => Ok(Type::Bool),
        ("number", None) => Ok(Type::Number),
        ("string", None) => Ok(Type::String),
        ("list", Some([element])) => constraint(element).map(Type::list),
        ("set", Some([element])) => constraint(element).map(Type::set),
        ("map", Some([element])) => constraint(element).map(Type::map),
        ("tuple", Some([elements])) if let Some(elements) = elements.as_list() => {
            elements.iter().map(constraint).collect::<Result<Vec<_>>>().map(Type::tuple)
        }
        ("object", Some([attributes])) if let Some(attributes) = attributes.as_map() => {
            object(attributes)
        }
        ("list" | "set" | "map", _) => {
            Err(invalid(expr, format!("`{name}` takes one element type, as in `{name}(string)`")))
        }
        ("tuple", _) => {
            Err(invalid(expr, "`tuple` takes a list of types, as in `tuple([string, number])`"))
        }
        ("object", _) => Err(invalid(
            expr,
            "`object` takes attributes and their types, as in `object({ name = string })`",
        )),
        ("optional", _) => Err(invalid(expr, "`optional` is only for the attributes of an object")),
        _ if KEYWORDS.contains(&name) => Err(invalid(expr, format!("`{name}` takes no arguments"))),
        _ => Err(invalid(expr, format!("unknown type `{name}`")).suggest(name, KEYWORDS)),
    }
}

fn object(items: &[(Expr, Expr)]) -> Result<Type> {
    let mut attributes: Vec<AttributeType> = Vec::new();
    for (key, value) in items {
        let name = key
            .as_keyword()
            .ok_or_else(|| invalid(key, "expected an attribute's name, without quotes"))?;
        if attributes.iter().any(|attribute| &*attribute.name == name) {
            return Err(invalid(key, format!("the attribute `{name}` is declared twice")));
        }
        let (ty, default) = match value.as_call() {
            Some(("optional", [ty, default @ ..])) if default.len() < 2 => {
                let ty = constraint(ty)?;
                let given = default.first().map_or(Ok(Value::NULL), Expr::constant)?;
                let default = given
                    .convert(&ty)
                    .map_err(|error| invalid(value, format!("invalid default: {error}")))?;
                (ty, Some(default))
            }
            Some(("optional", _)) => {
                return Err(invalid(value, "`optional` takes a type and, if wanted, a default"));
            }
            _ => (constraint(value)?, None),
        };
        attributes.push(AttributeType { name: name.into(), ty, default });
    }
    Ok(Type::object_with_defaults(attributes))
}

fn invalid(expr: &Expr, summary: impl Into<String>) -> Diagnostic {
    Diagnostic::error(summary).at(expr.span())
}
