//! Between the values of attributes and those of options.

use stead_hcl::{Kind, Type, Value};
use stead_provider::schema::Nesting;
use stead_pve::objects::{Table, is_unset};
use stead_pve_api::{Json, Loose};

use super::attribute::Attribute;
use crate::values::Attributes as _;

/// How a provider's SDK treats what is not there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nulls {
    Kept,
    /// A null is the zero value of its type.
    Zero,
}

/// The options of a block. Those of unknown values are unset.
pub(super) fn encode(attributes: &[Attribute], block: &Value, nulls: Nulls) -> Json {
    let mut options = Json::Object(serde_json::Map::new());
    for attribute in attributes {
        attribute.write(&mut options, block.attr(attribute.name), nulls);
    }
    options
}

pub(super) fn decode(attributes: &[Attribute], options: &Json, nulls: Nulls) -> Value {
    Value::object(attributes.iter().map(|it| (it.name, it.read(options, nulls))))
}

impl Attribute {
    pub(super) fn write(&self, options: &mut Json, value: &Value, nulls: Nulls) {
        let inner = |item: &Value| {
            let nested = self.nested.iter().flat_map(|nested| &nested.attributes);
            encode(
                &nested.filter(|it| !it.field.read_only).cloned().collect::<Vec<_>>(),
                item,
                nulls,
            )
        };
        let option = match &self.nested {
            _ if self.option.is_empty() || value.is_unknown() => return,
            _ if value.is_null() && nulls == Nulls::Zero && self.field.ty == Type::Bool => {
                "0".into()
            }
            _ if value.is_null() => return,
            Some(nested) if nested.nesting == Nesting::Single => inner(value),
            Some(_) => value.items().iter().map(inner).collect(),
            None => textual(value),
        };
        match (self.codec.map_or(option.clone(), |(to, _)| to(&option)), self.option.as_str()) {
            (Json::Object(members), ".") => {
                members.into_iter().for_each(|(name, own)| options[name] = own);
            }
            (Json::Null, _) => {}
            (option, path) => {
                *path.split('.').fold(options, |within, key| &mut within[key]) = option;
            }
        }
    }

    fn found<'a>(&self, options: &'a Json) -> &'a Json {
        self.option
            .split('.')
            .filter(|key| !key.is_empty())
            .fold(options, |within, key| &within[key])
    }

    fn is_found(&self, options: &Json) -> bool {
        match &self.nested {
            Some(nested) if self.option == "." && self.codec.is_none() => {
                nested.attributes.iter().any(|it| it.is_found(options))
            }
            _ if self.option.is_empty() => false,
            // A list that is only read may be empty, or hold only empty items.
            _ => {
                !is_unset(self.found(options))
                    || self.field.read_only && self.found(options).is_array()
            }
        }
    }

    pub(super) fn read(&self, options: &Json, nulls: Nulls) -> Value {
        let ty = &self.field.ty;
        if !self.is_found(options) {
            let zero = || {
                if nulls == Nulls::Zero {
                    typed(&Json::Null, ty, nulls)
                } else {
                    self.field.absent()
                }
            };
            return self.unset.clone().or_else(|| self.field.default.clone()).unwrap_or_else(zero);
        }
        let found = self.found(options);
        let found = self.codec.map_or_else(|| found.clone(), |(_, from)| from(found));
        let Some(nested) = &self.nested else { return typed(&found, ty, nulls) };
        let items = found.items().iter().map(|item| decode(&nested.attributes, item, nulls));
        match ty {
            Type::List(item) => Value::list(Type::clone(item), items),
            Type::Set(item) => Value::set(Type::clone(item), items),
            _ => decode(&nested.attributes, &found, nulls),
        }
    }

    /// Whether the server would make the same of both values.
    pub(super) fn same(&self, table: &Table, a: &Value, b: &Value, nulls: Nulls) -> bool {
        let [a, b] = [a, b].map(|value| {
            let mut options = Json::Object(serde_json::Map::new());
            self.write(&mut options, value, nulls);
            options
        });
        let mut names =
            [&a, &b].into_iter().filter_map(Json::as_object).flat_map(serde_json::Map::keys);
        !self.option.is_empty() && names.all(|name| table.same(name, &a[name], &b[name]))
    }
}

fn textual(value: &Value) -> Json {
    match (value.kind(), value.as_entries(), value.as_items()) {
        (Kind::String(text), ..) => text.to_string().into(),
        (Kind::Bool(flag), ..) => u8::from(flag).to_string().into(),
        (Kind::Number(number), ..) => number.to_string().into(),
        (_, Some(entries), _) => {
            entries.iter().map(|(name, value)| (name.to_string(), textual(value))).collect()
        }
        (_, _, Some(items)) => items.iter().map(textual).collect(),
        _ => Json::Null,
    }
}

/// What does not fit the type counts as not there.
fn typed(found: &Json, ty: &Type, nulls: Nulls) -> Value {
    let is_zero = nulls == Nulls::Zero;
    let items = |item| {
        let listed = found
            .as_str()
            .into_iter()
            .flat_map(|text| text.split([',', ';']).filter(|it| !it.is_empty()));
        let listed: Vec<Json> =
            listed.map(Json::from).chain(found.items().iter().cloned()).collect();
        listed.iter().map(|found| typed(found, item, nulls)).collect::<Vec<_>>()
    };
    let value = match ty {
        Type::String => found.text().or(is_zero.then(String::new)).map(Value::from),
        Type::Bool => found.flag().or(is_zero.then_some(false)).map(Value::from),
        Type::Number => found
            .text()
            .or(is_zero.then(|| "0".into()))
            .and_then(|text| Value::from(text).convert(ty).ok()),
        Type::List(item) => Some(Value::list(Type::clone(item), items(item))),
        Type::Set(item) => Some(Value::set(Type::clone(item), items(item))),
        Type::Map(item) => {
            let members = found.as_object().into_iter().flatten();
            Some(Value::map(
                Type::clone(item),
                members.map(|(name, own)| (name.as_str(), typed(own, item, Nulls::Kept))),
            ))
        }
        _ => None,
    };
    value.unwrap_or_else(|| Value::null(ty.clone()))
}

/// A template such as `{node}:{iface}`, with the options in place.
pub(super) fn spell(template: &str, options: &Json) -> String {
    let part = |part: &str| match part.split_once('}') {
        Some((name, rest)) => format!("{}{rest}", options[name].as_str().unwrap_or_default()),
        None => part.to_owned(),
    };
    template.split('{').map(part).collect()
}

/// The options that make a template spell `id`. `{name:PATTERN}` takes only what matches.
pub(super) fn unspell(template: &str, id: &str) -> Option<Json> {
    let part = |part: &str| match part.split_once('}') {
        Some((name, rest)) => {
            let (name, pattern) = name.split_once(':').unwrap_or((name, ".+"));
            format!("(?<{name}>{pattern}){}", regex::escape(rest))
        }
        None => regex::escape(part),
    };
    let pattern =
        regex::Regex::new(&format!("^{}$", template.split('{').map(part).collect::<String>()))
            .ok()?;
    let found = pattern.captures(id)?;
    Some(pattern.capture_names().flatten().map(|name| (name, &found[name])).collect())
}
