//! From values and types to compact JSON, byte for byte as OpenTofu writes it.

use std::fmt::Write;

use crate::{Kind, Step, Type, Value, ValueError};

impl Value {
    /// The form of state files: where `ty` is dynamic, the value stands with its type.
    /// Marks are dropped, and an unknown or infinite value is an error.
    pub fn to_json(&self, ty: &Type) -> Result<String, ValueError> {
        let mut json = String::new();
        write_value(self, Some(ty), &mut json)?;
        Ok(json)
    }

    /// Like [`Value::to_json`] with no types, as `jsonencode` and `output -json` write.
    pub fn to_plain_json(&self) -> Result<String, ValueError> {
        let mut json = String::new();
        write_value(self, None, &mut json)?;
        Ok(json)
    }
}

impl Type {
    /// As in state files and provider schemas: `["list","string"]`.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        write_type(self, &mut json);
        json
    }
}

fn write_value(value: &Value, ty: Option<&Type>, json: &mut String) -> Result<(), ValueError> {
    if ty == Some(&Type::Dynamic) && !crate::eval::is_untyped(value) {
        json.push_str("{\"value\":");
        write_value(value, None, json)?;
        json.push_str(",\"type\":");
        write_type(&value.ty(), json);
        json.push('}');
        return Ok(());
    }
    match value.kind() {
        Kind::Unknown(_) => return Err(ValueError::new("the value is not known yet")),
        Kind::Number(number) if !number.is_finite() => {
            return Err(ValueError::new("JSON has no infinity"));
        }
        Kind::Null(_) => json.push_str("null"),
        Kind::Bool(flag) => json.push_str(if flag { "true" } else { "false" }),
        Kind::Number(number) => _ = write!(json, "{number}"),
        Kind::String(text) => write_string(text, json),
        _ => return write_children(value, ty, json),
    }
    Ok(())
}

fn write_children(value: &Value, ty: Option<&Type>, json: &mut String) -> Result<(), ValueError> {
    let named = value.as_entries().is_some();
    json.push(if named { '{' } else { '[' });
    for (position, (step, child)) in value.children().enumerate() {
        if position > 0 {
            json.push(',');
        }
        let mut inner = ty.and_then(Type::element);
        if let Step::Attr(name) | Step::Key(name) = &step {
            write_string(name, json);
            json.push(':');
            inner = inner.or_else(|| ty?.attribute(name));
        } else if let Some(Type::Tuple(types)) = ty {
            inner = types.get(position);
        }
        write_value(child, inner, json).map_err(|error| {
            if value.is_secret() { ValueError::new(error.message) } else { error.within(step) }
        })?;
    }
    json.push(if named { '}' } else { ']' });
    Ok(())
}

fn write_string(text: &str, json: &mut String) {
    json.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => json.extend(['\\', c]),
            '\u{8}' => json.push_str("\\b"),
            '\u{c}' => json.push_str("\\f"),
            '\n' | '\r' | '\t' => json.extend(c.escape_default()),
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                _ = write!(json, "\\u{:04x}", u32::from(c));
            }
            _ => json.push(c),
        }
    }
    json.push('"');
}

fn write_list<T>(
    brackets: [char; 2],
    items: impl IntoIterator<Item = T>,
    json: &mut String,
    write: impl Fn(T, &mut String),
) {
    json.push(brackets[0]);
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            json.push(',');
        }
        write(item, json);
    }
    json.push(brackets[1]);
}

fn write_type(ty: &Type, json: &mut String) {
    match ty {
        Type::Dynamic => return write_string("dynamic", json),
        _ if ty.is_primitive() => return write_string(ty.keyword(), json),
        _ => json.extend(["[\"", ty.keyword(), "\","]),
    }
    match ty {
        Type::Tuple(types) => write_list(['[', ']'], types.iter(), json, write_type),
        Type::Object(object) => {
            write_list(['{', '}'], object.attributes(), json, |attribute, json| {
                write_string(&attribute.name, json);
                json.push(':');
                write_type(&attribute.ty, json);
            });
            let mut optional =
                object.attributes().iter().filter(|each| each.default.is_some()).peekable();
            if optional.peek().is_some() {
                json.push(',');
                write_list(['[', ']'], optional, json, |each, json| write_string(&each.name, json));
            }
        }
        _ => ty.element().into_iter().for_each(|element| write_type(element, json)),
    }
    json.push(']');
}
