//! From JSON to values and types.

use super::tree::{self, Data, Json, Member};
use crate::{AttributeType, Name, Number, ObjectType, Step, Type, Value, ValueError};

type Result<T> = std::result::Result<T, ValueError>;

impl Value {
    /// Reads what [`Value::to_json`] writes. An attribute that is left out is null.
    pub fn from_json(text: &str, ty: &Type) -> Result<Self> {
        typed(&parse(text)?, ty)
    }

    /// Reads JSON that has no type, as `jsondecode` does: to objects and tuples.
    pub fn from_plain_json(text: &str) -> Result<Self> {
        plain(&parse(text)?)
    }
}

impl Type {
    /// Reads what [`Type::to_json`] writes.
    pub fn from_json(text: &str) -> Result<Self> {
        type_of(&parse(text)?)
    }
}

fn parse(text: &str) -> Result<Json<'_>> {
    tree::parse(text).map_err(|error| {
        let line = text[..error.at].matches('\n').count() + 1;
        ValueError::new(format!("invalid JSON on line {line}: {}", error.message))
    })
}

fn member<'a>(members: &'a [Member<'a>], name: &str) -> Option<&'a Json<'a>> {
    members.iter().rfind(|member| member.name == name).map(|member| &member.value)
}

fn plain(json: &Json<'_>) -> Result<Value> {
    Ok(match &json.data {
        Data::Null => Value::NULL,
        Data::Bool(flag) => (*flag).into(),
        Data::Number(text) => {
            Number::parse(text).ok_or_else(|| ValueError::new("a number is out of range"))?.into()
        }
        Data::String(text) => Value::from(&**text),
        Data::Array(items) => Value::tuple(items.iter().map(plain).collect::<Result<Vec<_>>>()?),
        Data::Object(members) => Value::object(entries(members, plain)?),
    })
}

fn entries<'a>(
    members: &'a [Member<'_>],
    read: impl Fn(&Json<'_>) -> Result<Value>,
) -> Result<Vec<(&'a str, Value)>> {
    let entry = |Member { name, value, .. }: &'a Member<'_>| match read(value) {
        Ok(value) => Ok((&**name, value)),
        Err(error) => Err(error.within(Step::Key(Name::from(&**name)))),
    };
    members.iter().map(entry).collect()
}

fn items<'a>(items: &[Json<'_>], types: impl Iterator<Item = &'a Type>) -> Result<Vec<Value>> {
    let each = items.iter().zip(types).enumerate();
    each.map(|(at, (item, ty))| typed(item, ty).map_err(|error| error.within(Step::Index(at))))
        .collect()
}

fn typed(json: &Json<'_>, ty: &Type) -> Result<Value> {
    match (&json.data, ty) {
        (Data::Null, _) => Ok(Value::null(ty.without_optional())),
        (Data::Object(members), Type::Dynamic)
            if let (Some(value), Some(ty)) =
                (member(members, "value"), member(members, "type")) =>
        {
            typed(value, &type_of(ty)?)
        }
        (_, Type::Dynamic) => Err(ValueError::new("expected an object with `value` and `type`")),
        (Data::Array(all), Type::List(element) | Type::Set(element)) => {
            let all = items(all, std::iter::repeat(&**element))?;
            let build = if matches!(ty, Type::List(_)) { Value::list } else { Value::set };
            Ok(build(element.without_optional(), all))
        }
        (Data::Array(all), Type::Tuple(types)) if all.len() == types.len() => {
            items(all, types.iter()).map(Value::tuple)
        }
        (Data::Object(members), Type::Map(element)) => Ok(Value::map(
            element.without_optional(),
            entries(members, |json| typed(json, element))?,
        )),
        (Data::Object(members), Type::Object(object_type)) => object(members, object_type),
        _ => plain(json)?.convert(ty),
    }
}

fn object(members: &[Member<'_>], ty: &ObjectType) -> Result<Value> {
    let attributes = ty.attributes();
    let mut values: Vec<_> = attributes
        .iter()
        .map(|each| (each.name.clone(), Value::null(each.ty.without_optional())))
        .collect();
    for Member { name, value, .. } in members {
        let at = attributes.binary_search_by(|each| (*each.name).cmp(name));
        let at = at.map_err(|_| ValueError::new(format!("unexpected attribute `{name}`")))?;
        let AttributeType { name, ty, .. } = &attributes[at];
        values[at].1 = typed(value, ty).map_err(|error| error.within(Step::Attr(name.clone())))?;
    }
    Ok(Value::object(values))
}

fn text<'a>(json: &'a Json<'_>) -> Option<&'a str> {
    if let Data::String(text) = &json.data { Some(text) } else { None }
}

fn type_of(json: &Json<'_>) -> Result<Type> {
    let invalid = || ValueError::new("invalid description of a type");
    let Data::Array(parts) = &json.data else {
        return match text(json) {
            Some("dynamic") => Ok(Type::Dynamic),
            Some("bool") => Ok(Type::Bool),
            Some("number") => Ok(Type::Number),
            Some("string") => Ok(Type::String),
            _ => Err(invalid()),
        };
    };
    let [kind, inner, rest @ ..] = &parts[..] else { return Err(invalid()) };
    match (text(kind), &inner.data) {
        (Some("list"), _) => type_of(inner).map(Type::list),
        (Some("set"), _) => type_of(inner).map(Type::set),
        (Some("map"), _) => type_of(inner).map(Type::map),
        (Some("tuple"), Data::Array(types)) => {
            types.iter().map(type_of).collect::<Result<Vec<_>>>().map(Type::tuple)
        }
        (Some("object"), Data::Object(members)) => {
            let optional = |name: &str| matches!(rest, [Json { data: Data::Array(names), .. }] if names.iter().any(|each| text(each) == Some(name)));
            let attributes = members.iter().map(|Member { name, value, .. }| {
                let ty = type_of(value)?;
                let default = optional(name).then(|| Value::null(ty.without_optional()));
                Ok(AttributeType { name: Name::from(&**name), ty, default })
            });
            attributes.collect::<Result<Vec<_>>>().map(Type::object_with_defaults)
        }
        _ => Err(invalid()),
    }
}
