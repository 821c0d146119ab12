//! Converting a given value to the type of its argument, as Ansible does.

use stead_template::{Dict, List, Value};

use crate::Kind;

/// `None` if `value` cannot be read as `kind`.
pub fn coerce(value: &Value, kind: Kind) -> Option<Value> {
    match (kind, value) {
        (Kind::Raw, _)
        | (Kind::Str | Kind::Path, Value::Str(_))
        | (Kind::Int, Value::Int(_))
        | (Kind::List, Value::List(_))
        | (Kind::Dict, Value::Dict(_)) => Some(value.clone()),
        (Kind::Str | Kind::Path, Value::None) => Some("".into()),
        (Kind::Str | Kind::Path, _) => Some(value.to_string().into()),
        (Kind::Bool, _) => value.to_bool().map(Value::Bool),
        (Kind::Int, Value::Bool(value)) => Some(Value::Int(i64::from(*value))),
        (Kind::Int, Value::Str(_) | Value::Float(_)) => whole_number(&value.to_string()),
        (Kind::Float, Value::Str(text)) => text.trim().parse().ok().map(Value::Float),
        (Kind::Float, _) => value.as_float().map(Value::Float),
        (Kind::List, Value::Str(text)) if text.is_empty() => Some(List::new().into()),
        (Kind::List, Value::Str(text)) => Some(text.split(',').collect::<List>().into()),
        (Kind::List, Value::Int(_) | Value::Float(_) | Value::Bool(_)) => {
            Some(vec![value.to_string()].into())
        }
        (Kind::Dict, Value::Str(text)) if text.starts_with('{') => serde_json::from_str(text).ok(),
        (Kind::Dict, Value::Str(text)) => pairs(text).map(Value::Dict),
        _ => None,
    }
}

/// What a value of `kind` is called in a message.
pub(crate) fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Str | Kind::Path | Kind::Raw => "text",
        Kind::Bool => "true or false",
        Kind::Int => "a whole number",
        Kind::Float => "a number",
        Kind::List => "a list",
        Kind::Dict => "a mapping",
    }
}

fn whole_number(text: &str) -> Option<Value> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0')).map(Value::Int)
}

/// `a=1, b="x y"`
fn pairs(text: &str) -> Option<Dict> {
    let mut fields = vec![String::new()];
    let mut quote = None;
    let mut chars = text.trim().chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => fields.last_mut()?.extend(chars.next()),
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (',' | ' ', None) => fields.push(String::new()),
            _ => fields.last_mut()?.push(c),
        }
    }
    let fields = fields.iter().filter(|field| !field.is_empty());
    fields.map(|field| field.split_once('=')).collect::<Option<Dict>>().filter(|d| !d.is_empty())
}
