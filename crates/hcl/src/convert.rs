//! Converting a value to meet a type constraint.

use std::fmt;

use stead_core::Diagnostic;

use crate::unify::{common_element, convertible, unify};
use crate::{Kind, Name, Number, ObjectType, Path, Refinements, Step, Type, Value};

/// What is wrong, and where inside a value. It never quotes the value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueError {
    pub path: Path,
    pub message: String,
}

impl ValueError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::root(), message: message.into() }
    }

    /// The same error as seen from one level further out.
    pub fn within(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_root() {
            write!(f, "at `{}`: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for ValueError {}

impl From<ValueError> for Diagnostic {
    fn from(error: ValueError) -> Self {
        Self::error(error.to_string())
    }
}

type Converted = Result<Value, ValueError>;

impl Value {
    /// Converts as assigning to a variable does: fills in the defaults of optional attributes,
    /// drops attributes that `to` lacks, and keeps marks and unknowns.
    pub fn convert(&self, to: &Type) -> Converted {
        if self.has_type(to) {
            return Ok(self.clone());
        }
        match convert_bare(self, to) {
            Ok(converted) => Ok(converted.marked(self.marks())),
            // The keys of a secret map are secret too.
            Err(error) if self.is_secret() => Err(ValueError::new(error.message)),
            Err(error) => Err(error),
        }
    }

    /// Whether the value meets `ty` with no conversion.
    pub fn has_type(&self, ty: &Type) -> bool {
        match (self.kind(), ty) {
            (_, Type::Dynamic)
            | (Kind::Bool(_), Type::Bool)
            | (Kind::Number(_), Type::Number)
            | (Kind::String(_), Type::String) => true,
            (Kind::Null(own) | Kind::Unknown(own), _) => own == ty,
            (Kind::List(_), Type::List(element))
            | (Kind::Set(_), Type::Set(element))
            | (Kind::Map(_), Type::Map(element)) => {
                **element == Type::Dynamic || self.element_type() == Some(element)
            }
            (Kind::Tuple(items), Type::Tuple(types)) => {
                items.len() == types.len()
                    && items.iter().zip(types.iter()).all(|(item, ty)| item.has_type(ty))
            }
            (Kind::Object(entries), Type::Object(object)) => {
                entries.len() == object.attributes().len()
                    && entries.iter().zip(object.attributes()).all(|((name, value), wanted)| {
                        *name == wanted.name
                            && wanted.default.is_none()
                            && value.has_type(&wanted.ty)
                    })
            }
            _ => false,
        }
    }
}

fn mismatch(from: &Type, to: &Type) -> ValueError {
    let (found, wanted) = (from.describe(), to.describe());
    ValueError::new(if found == wanted {
        format!("expected {to}, found a {} of another shape", from.keyword())
    } else {
        format!("expected {wanted}, found {found}")
    })
}

fn convert_bare(value: &Value, to: &Type) -> Converted {
    match (value.kind(), to) {
        (Kind::Null(from) | Kind::Unknown(from), _) if !convertible(from, to) => {
            Err(mismatch(from, to))
        }
        (Kind::Null(from), _) => Ok(Value::null(resolve(from, to))),
        (Kind::Unknown(from), _) => Ok(convert_unknown(value, from, to)),
        (Kind::Bool(flag), Type::String) => Ok(flag.to_string().into()),
        (Kind::Number(number), Type::String) => Ok(number.to_string().into()),
        (Kind::String("true" | "1"), Type::Bool) => Ok(true.into()),
        (Kind::String("false" | "0"), Type::Bool) => Ok(false.into()),
        (Kind::String(_), Type::Bool) => {
            Err(ValueError::new("expected a bool, found a string other than \"true\" or \"false\""))
        }
        (Kind::String(text), Type::Number) => Number::parse(text)
            .map(Value::from)
            .ok_or_else(|| ValueError::new("expected a number, found a string that is not one")),
        (Kind::Set(items), Type::List(_)) if items.len() > 1 && !value.is_wholly_known() => {
            Value::unknown(value.ty()).convert(to)
        }
        (
            Kind::List(_) | Kind::Set(_) | Kind::Tuple(_),
            Type::List(element) | Type::Set(element),
        )
        | (Kind::Map(_) | Kind::Object(_), Type::Map(element)) => to_collection(value, to, element),
        (Kind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            let items = value.children().zip(types.iter());
            let items = items
                .map(|((step, item), ty)| item.convert(ty).map_err(|error| error.within(step)));
            Ok(Value::tuple(items.collect::<Result<Vec<_>, _>>()?))
        }
        (Kind::Map(_) | Kind::Object(_), Type::Object(object)) => to_object(value, object),
        _ => Err(mismatch(&value.ty(), to)),
    }
}

fn convert_unknown(value: &Value, from: &Type, to: &Type) -> Value {
    let Refinements { not_null, min, max, .. } = value.refinements();
    let (min, max) = match from {
        _ if to.element().is_none() => (None, None),
        Type::Tuple(_) | Type::Object(_) => {
            let count = i64::try_from(from.children().len()).ok();
            (count, count)
        }
        _ => (min, max),
    };
    // Items that turn out equal become one.
    let min = min.map(|min| if matches!(to, Type::Set(_)) { min.min(1) } else { min });
    Value::refined(resolve(from, to), Refinements { not_null, prefix: None, min, max })
}

/// `to`, with each `Dynamic` in it replaced by what `from` has there.
fn resolve(from: &Type, to: &Type) -> Type {
    match (from, to) {
        (_, Type::Dynamic) => from.clone(),
        _ if *from == Type::Dynamic || !to.has_dynamic() => to.without_optional(),
        (_, Type::Object(object)) => Type::object(object.attributes().iter().map(|wanted| {
            let from = from.attribute(&wanted.name).or(from.element()).unwrap_or(&Type::Dynamic);
            (wanted.name.clone(), resolve(from, &wanted.ty))
        })),
        (Type::Tuple(from), Type::Tuple(to)) => {
            Type::tuple(from.iter().zip(to.iter()).map(|(from, to)| resolve(from, to)))
        }
        _ => to.map_element(|to| resolve(&unify(&from.children()).unwrap_or(Type::Dynamic), to)),
    }
}

fn to_collection(value: &Value, to: &Type, element: &Type) -> Converted {
    let convert_all = |items: &mut dyn Iterator<Item = &Value>, ty: &Type| {
        let items = value.children().zip(items);
        items
            .map(|((step, _), item)| item.convert(ty).map_err(|error| error.within(step)))
            .collect::<Result<Vec<_>, _>>()
    };
    let mut items = convert_all(&mut value.children().map(|(_, item)| item), element)?;
    let element = if items.is_empty() {
        let from = value.element_type().unwrap_or(&Type::Dynamic);
        if !convertible(from, element) {
            return Err(mismatch(&value.ty(), to));
        }
        if *element == Type::Dynamic { from.clone() } else { element.without_optional() }
    } else if element.has_dynamic() {
        let differ = || {
            ValueError::new(format!("all elements of a {} must have the same type", to.keyword()))
        };
        let types: Vec<_> = items.iter().map(Value::ty).collect();
        let common = common_element(&types.iter().collect::<Vec<_>>(), matches!(to, Type::Map(_)))
            .ok_or_else(differ)?;
        items = convert_all(&mut items.iter(), &common)?;
        // Only an untyped null or unknown may still differ, and it takes the type of the rest.
        let mut types = items.iter().map(Value::ty).filter(|ty| *ty != Type::Dynamic);
        let common = types.next().unwrap_or(common);
        if types.any(|ty| ty != common) {
            return Err(differ());
        }
        items = convert_all(&mut items.iter(), &common)?;
        common
    } else {
        element.without_optional()
    };
    let names = value.as_entries().unwrap_or_default().iter().map(|(name, _)| name.clone());
    Ok(match to {
        Type::Set(_) => Value::set(element, items),
        Type::Map(_) => Value::map(element, names.zip(items)),
        _ => Value::list(element, items),
    })
}

fn to_object(value: &Value, object: &ObjectType) -> Converted {
    let attributes = object.attributes().iter().map(|wanted| {
        let name = &wanted.name;
        let given = match (value.get(name), &wanted.default) {
            (Some(given), Some(default)) if given.is_null() && !default.is_null() => {
                &default.clone().marked(given.marks())
            }
            (Some(given), _) | (None, Some(given)) => given,
            (None, None) => {
                return Err(ValueError::new(format!("the attribute `{name}` is required")));
            }
        };
        let converted =
            given.convert(&wanted.ty).map_err(|error| error.within(Step::Attr(name.clone())))?;
        Ok((name.clone(), converted))
    });
    Ok(Value::object(attributes.collect::<Result<Vec<(Name, _)>, _>>()?))
}
