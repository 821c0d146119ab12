//! What a tag means, and the scalar that comes of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use granit_parser::Tag;
use stead_core::{Diagnostic, Result, Span};

use super::load::Plain;
use super::scalar;
use crate::{Str, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Unsafe,
    Vault,
    Text,
    Float,
    Binary,
    Date,
    /// The scalar is read as if it had no quotes, and must come out as this Python type.
    Typed(&'static str),
    Collection,
}

impl Meaning {
    pub(super) fn of(tag: &Tag, span: &Span) -> Result<Self> {
        let name = tag.original();
        match name.as_str() {
            "!unsafe" => Ok(Self::Unsafe),
            "!" | "!!str" => Ok(Self::Text),
            "!!binary" => Ok(Self::Binary),
            "!!timestamp" => Ok(Self::Date),
            "!!float" => Ok(Self::Float),
            "!!int" => Ok(Self::Typed("int")),
            "!!bool" => Ok(Self::Typed("bool")),
            "!!null" => Ok(Self::Typed("NoneType")),
            "!!map" | "!!seq" => Ok(Self::Collection),
            "!vault" | "!vault-encrypted" => Ok(Self::Vault),
            _ => Err(Diagnostic::error(format!("the YAML tag `{name}` is not supported"))
                .hint("put quotes around a value that starts with `!`")
                .at(span)),
        }
    }
}

pub(super) fn scalar(
    text: &str,
    plain: Option<Plain>,
    tag: Option<Meaning>,
    span: Span,
    trusted: bool,
) -> Result<Value> {
    let typed = match tag {
        None | Some(Meaning::Unsafe) => Ok(plain.and_then(|plain| plain(text))),
        Some(Meaning::Text) => Ok(None),
        Some(Meaning::Date) => Value::date(text).map(Some).ok_or(()),
        Some(Meaning::Binary) => {
            let bytes = STANDARD.decode(text.split_ascii_whitespace().collect::<String>());
            bytes.map(|bytes| Some(Value::from_bytes(bytes))).map_err(drop)
        }
        Some(Meaning::Float) => {
            let number = scalar::implicit(text).and_then(|value| value.as_float());
            number.or_else(|| text.parse().ok()).map(|number| Some(number.into())).ok_or(())
        }
        Some(Meaning::Typed(name)) => {
            scalar::implicit(text).filter(|value| value.type_name() == name).map(Some).ok_or(())
        }
        Some(Meaning::Collection | Meaning::Vault) => Err(()),
    };
    match typed {
        Ok(Some(value)) => Ok(value),
        Ok(None) if trusted => Ok(Str::trusted(text, span).into()),
        Ok(None) => Ok(Str::located(text, span).into()),
        Err(()) => Err(Diagnostic::error("this value is not of the type its tag names").at(&span)),
    }
}
