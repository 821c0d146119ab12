//! `count`, `for_each` and `enabled`.

use stead_core::{Diagnostic, Result};
use stead_hcl::{Expr, Kind, Scope, Type, Value};

use crate::Key;
use crate::config::Repeat;

/// More is a mistake, and would exhaust the memory before anything could say so.
const MAX_INSTANCES: usize = 1_000_000;

/// What `count` and `each` mean in one instance of a block.
#[derive(Clone, Default)]
pub(crate) enum Each {
    #[default]
    None,
    Index(Value),
    Entry(Value, Value),
}

impl Each {
    pub(crate) fn key(&self) -> Key {
        match self {
            Self::None => Key::None,
            Self::Index(key) | Self::Entry(key, _) => Key::from_value(key).unwrap_or_default(),
        }
    }

    /// An instance that stands for all that the block may have.
    pub(crate) fn any(repeat: &Repeat, scope: &dyn Scope) -> Result<Self> {
        expand(repeat, scope)?;
        Ok(match repeat {
            Repeat::Once | Repeat::Enabled(_) => Self::None,
            Repeat::Count(_) => Self::Index(Value::unknown(Type::Number)),
            Repeat::ForEach(_) => Self::Entry(Value::unknown(Type::String), Value::UNKNOWN),
        })
    }

    pub(crate) fn entries(expr: &Expr, scope: &dyn Scope) -> Result<Vec<Self>> {
        let value = expr.evaluate(scope)?;
        if let Kind::Tuple(items) = value.kind() {
            let entry = |(index, item): (usize, &Value)| Self::Entry(index.into(), item.clone());
            return Ok(items.iter().enumerate().map(entry).collect());
        }
        instances(&Repeat::ForEach(expr.clone()), scope)
    }
}

/// In the order of their keys.
pub(crate) fn instances(repeat: &Repeat, scope: &dyn Scope) -> Result<Vec<Each>> {
    expand(repeat, scope)?.ok_or_else(|| {
        let error = Diagnostic::error("the instances of this block are not known until the apply")
            .detail("They depend on an attribute of a resource that has yet to be made or changed.")
            .hint("use keys that the files decide, or first apply that resource with -target");
        error.maybe_at(repeat.expr().map(Expr::span))
    })
}

/// `count` is for one block, in all instances of its module.
pub(crate) fn check_total(repeat: &Repeat, count: usize) -> Result<()> {
    if count <= MAX_INSTANCES {
        return Ok(());
    }
    let summary = format!("with its modules, this block has more than {MAX_INSTANCES} instances");
    Err(Diagnostic::error(summary).maybe_at(repeat.expr().map(Expr::span)))
}

/// `None` if they are not known yet.
fn expand(repeat: &Repeat, scope: &dyn Scope) -> Result<Option<Vec<Each>>> {
    let Some(expr) = repeat.expr() else { return Ok(Some(vec![Each::None])) };
    let value = expr.evaluate(scope)?;
    let expanded = match repeat {
        Repeat::Count(_) => count(&value),
        Repeat::ForEach(_) => for_each(&value),
        _ => enabled(&value),
    };
    expanded.map_err(|error| error.at(expr.span()))
}

fn enabled(value: &Value) -> Result<Option<Vec<Each>>> {
    let flag = value.convert(&Type::Bool).ok().filter(|it| !it.is_null() && it.marks().is_empty());
    let invalid =
        || Diagnostic::error("`enabled` must be true or false, and not sensitive or ephemeral");
    Ok(flag.ok_or_else(invalid)?.as_bool().map(|on| vec![Each::None; usize::from(on)]))
}

fn count(value: &Value) -> Result<Option<Vec<Each>>> {
    let invalid =
        || Diagnostic::error(format!("`count` must be a whole number from 0 to {MAX_INSTANCES}"));
    let number = value.convert(&Type::Number).map_err(|_| invalid())?;
    if number.is_unknown() {
        return Ok(None);
    }
    let count = number.as_i64().and_then(|count| usize::try_from(count).ok());
    let count = count.filter(|count| *count <= MAX_INSTANCES).ok_or_else(invalid)?;
    Ok(Some((0..count).map(|index| Each::Index(index.into())).collect()))
}

fn for_each(value: &Value) -> Result<Option<Vec<Each>>> {
    if value.is_sensitive() {
        return Err(Diagnostic::error("`for_each` must not be sensitive")
            .detail("Its keys would show in the addresses of the instances.")
            .hint("if the keys are no secret, use `nonsensitive(…)`"));
    }
    if value.marks().is_ephemeral() {
        return Err(Diagnostic::error("`for_each` must not be ephemeral")
            .detail("Its keys would be stored, in the addresses of the instances."));
    }
    let unfit = |what: &str| {
        Diagnostic::error(format!("`for_each` must be a map or a set of strings, not {what}"))
    };
    match value.kind() {
        Kind::Map(entries) | Kind::Object(entries) => {
            let entries =
                entries.iter().map(|(key, it)| Each::Entry(key.clone().into(), it.clone()));
            Ok(Some(entries.collect()))
        }
        Kind::Unknown(Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_)) => Ok(None),
        Kind::Set(_) if !value.is_wholly_known() => Ok(None),
        Kind::Set(items) if items.iter().any(Value::is_null) => Err(unfit("a set with a null")),
        Kind::Set(items) if items.iter().all(|item| item.as_str().is_some()) => {
            Ok(Some(items.iter().map(|item| Each::Entry(item.clone(), item.clone())).collect()))
        }
        Kind::Null(_) => Err(unfit("null")),
        Kind::List(_) | Kind::Tuple(_) => Err(unfit("a list").hint("`toset(…)` makes a set of it")),
        _ => Err(unfit(&format!("a {}", value.ty().describe()))),
    }
}

/// The value of a whole block. Instances that it lacks are unknown.
pub(super) fn assemble(repeat: &Repeat, instances: Vec<(Key, Value)>) -> Value {
    let mut instances = instances.into_iter();
    match repeat {
        Repeat::Once | Repeat::Enabled(_) => {
            let absent = if matches!(repeat, Repeat::Once) { Value::UNKNOWN } else { Value::NULL };
            instances.find(|(key, _)| *key == Key::None).map_or(absent, |(_, value)| value)
        }
        Repeat::Count(_) => {
            let mut items = Vec::new();
            for (key, value) in instances {
                if let Key::Index(index @ ..MAX_INSTANCES) = key {
                    items.resize(items.len().max(index + 1), Value::UNKNOWN);
                    items[index] = value;
                }
            }
            Value::tuple(items)
        }
        Repeat::ForEach(_) => Value::object(instances.filter_map(|(key, value)| match key {
            Key::Name(name) => Some((name, value)),
            _ => None,
        })),
    }
}
