//! Short ways to declare, check and read arguments.

use stead_core::Diagnostic;
use stead_hcl::{Name, Path, Type, Value};
use stead_provider::schema::{Field, list, map, number, string};
use stead_provider::{Problem, Schema};

use crate::table::Outcome;

pub(crate) type Fields = Vec<(&'static str, Field)>;

/// A null, an unknown or a missing attribute reads as empty, zero or false.
pub(crate) trait Attributes {
    fn attr(&self, name: &str) -> &Value;

    fn is_set(&self, name: &str) -> bool {
        !self.attr(name).is_null()
    }

    fn text(&self, name: &str) -> &str {
        self.attr(name).as_str().unwrap_or_default()
    }

    fn int(&self, name: &str) -> i64 {
        self.attr(name).as_i64().unwrap_or_default()
    }

    fn size(&self, name: &str) -> usize {
        usize::try_from(self.int(name)).unwrap_or_default()
    }

    fn is_on(&self, name: &str) -> bool {
        self.attr(name).as_bool() == Some(true)
    }

    fn items(&self, name: &str) -> &[Value] {
        self.attr(name).as_items().unwrap_or_default()
    }

    /// Without the nulls.
    fn texts(&self, name: &str) -> Vec<&str> {
        self.items(name).iter().filter_map(Value::as_str).collect()
    }

    /// Without the nulls.
    fn pairs(&self, name: &str) -> Vec<(&str, &str)> {
        let entries = self.attr(name).as_entries().unwrap_or_default();
        entries.iter().filter_map(|(key, value)| Some((&**key, value.as_str()?))).collect()
    }

    /// With those of `values` that the object has an attribute for.
    fn with_all<'a, V: Into<Value>>(&self, values: impl IntoIterator<Item = (&'a str, V)>)
    -> Value;
}

impl Attributes for Value {
    fn attr(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::NULL)
    }

    fn with_all<'a, V: Into<Value>>(
        &self,
        values: impl IntoIterator<Item = (&'a str, V)>,
    ) -> Value {
        let known = values.into_iter().filter(|(name, _)| self.get(name).is_some());
        let added = known.map(|(name, value)| (Name::from(name), value.into()));
        Value::object(self.as_entries().unwrap_or_default().iter().cloned().chain(added))
    }
}

pub(crate) fn text_map<K: Into<Name>, V: Into<Value>>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Value {
    Value::map(Type::String, pairs.into_iter().map(|(key, value)| (key, value.into())))
}

pub(crate) fn strings() -> Field {
    list(Type::String)
}

pub(crate) fn string_map() -> Field {
    map(Type::String)
}

pub(crate) fn whole() -> Field {
    between(i64::MIN, i64::MAX)
}

pub(crate) fn at_least(min: i64) -> Field {
    between(min, i64::MAX)
}

pub(crate) fn between(min: i64, max: i64) -> Field {
    number().check(move |value| match value.as_i64() {
        None => Err("must be a whole number".to_owned()),
        Some(given) if given < min => Err(format!("must be at least {min}")),
        Some(given) if given > max => Err(format!("must be at most {max}")),
        Some(_) => Ok(()),
    })
}

pub(crate) fn not_empty() -> Field {
    string()
        .check(|it| if it.as_str() == Some("") { Err("must not be empty".into()) } else { Ok(()) })
}

/// A default as the plugin framework has it, which makes the argument computed.
pub(crate) fn preset(field: Field, default: impl Into<Value>) -> Field {
    field.computed().default(default)
}

/// Attributes that only the provider sets.
pub(crate) fn results(field: Field, names: &[&'static str]) -> Fields {
    let field = field.read_only();
    names.iter().map(|name| (*name, field.clone())).collect()
}

/// The same arguments, of which each replaces the object when it changes.
pub(crate) fn replacing(fields: Fields) -> Fields {
    fields.into_iter().map(|(name, field)| (name, field.replaces())).collect()
}

pub(crate) fn schema<const N: usize>(parts: [Fields; N]) -> Schema {
    Schema::new(parts.into_iter().flatten())
}

/// As providers that are built on SDKv2 have it.
pub(crate) fn legacy<const N: usize>(parts: [Fields; N]) -> Schema {
    Schema::new(parts.into_iter().flatten().chain([("id", string().computed())])).legacy_nulls()
}

pub(crate) fn deprecated(mut schema: Schema) -> Schema {
    schema.block.deprecated = true;
    schema
}

pub(crate) fn at(name: &str, error: Diagnostic) -> Problem {
    Problem::at(Path::root().attr(name), error)
}

/// `complaint` follows the argument's name.
pub(crate) fn wrong(name: &str, complaint: impl std::fmt::Display) -> Problem {
    at(name, Diagnostic::error(format!("`{name}` {complaint}")))
}

/// The ID is left out, since that of a password is the password.
pub(crate) fn bad_id(form: &str) -> Problem {
    Diagnostic::error(format!("the ID to import must be {form}")).into()
}

pub(crate) fn at_least_one(config: &Value, names: &[&str]) -> Outcome<()> {
    if names.iter().any(|name| config.is_set(name)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("one of `{}` must be set", names.join("`, `"))).into())
}

pub(crate) fn at_most_one(config: &Value, names: &[&str]) -> Outcome<()> {
    let mut given = names.iter().filter(|it| config.is_set(it) && !config.attr(it).is_unknown());
    match (given.next(), given.next()) {
        (Some(first), Some(second)) => Err(wrong(second, format!("cannot be set with `{first}`"))),
        _ => Ok(()),
    }
}

pub(crate) fn exactly_one(config: &Value, names: &[&str]) -> Outcome<()> {
    at_least_one(config, names).and_then(|()| at_most_one(config, names))
}

pub(crate) fn needs(config: &Value, name: &str, other: &str) -> Outcome<()> {
    if config.is_set(name) && !config.attr(name).is_unknown() && !config.is_set(other) {
        return Err(wrong(name, format!("needs `{other}`")));
    }
    Ok(())
}
