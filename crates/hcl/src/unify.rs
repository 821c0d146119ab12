//! Relations between types: which converts to which, and which one several can all become.

use crate::Type;

/// Whether some value of the type `from` converts to `to`.
pub(crate) fn convertible(from: &Type, to: &Type) -> bool {
    use Type::{Bool, Dynamic, List, Map, Number, Object, Set, String, Tuple};
    match (from, to) {
        (Dynamic, _) | (_, Dynamic) | (Bool | String, Bool) | (Number | String, Number) => true,
        (_, String) => from.is_primitive(),
        (List(from) | Set(from), List(to) | Set(to)) | (Map(from), Map(to)) => {
            convertible(from, to)
        }
        (Tuple(_), List(to) | Set(to)) | (Object(_), Map(to)) => {
            let children = from.children();
            match **to {
                Dynamic => {
                    children.is_empty()
                        || common_element(&children, matches!(from, Object(_))).is_some()
                }
                _ => children.iter().all(|from| convertible(from, to)),
            }
        }
        (Tuple(from), Tuple(to)) => {
            from.len() == to.len() && from.iter().zip(to.iter()).all(|(a, b)| convertible(a, b))
        }
        (Object(_) | Map(_), Object(to)) => {
            to.attributes().iter().all(|to| match from.attribute(&to.name) {
                Some(from) => convertible(from, &to.ty),
                None => {
                    to.default.is_some()
                        || from.element().is_some_and(|from| convertible(from, &to.ty))
                }
            })
        }
        _ => false,
    }
}

/// The element type of a collection of `types`. For a list or set, it is dynamic only if they
/// all are.
pub(crate) fn common_element(types: &[&Type], of_map: bool) -> Option<Type> {
    unify(types)
        .filter(|ty| of_map || *ty != Type::Dynamic || types.iter().all(|ty| **ty == Type::Dynamic))
}

/// The type that values of all `types` convert to, as the arms of a conditional must.
pub fn unify(types: &[&Type]) -> Option<Type> {
    let mut types = types.to_vec();
    types.dedup();
    if let [only] = types[..] {
        return Some(only.clone());
    }
    let has_dynamic = types.contains(&&Type::Dynamic);
    let mut kinds: Vec<_> =
        types.iter().filter(|ty| ***ty != Type::Dynamic).map(|ty| ty.keyword()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let structural = match kinds[..] {
        ["list" | "set" | "map" | "tuple" | "object"] if has_dynamic => return Some(Type::Dynamic),
        ["list"] => return collection(&types, Type::list),
        ["set"] => return collection(&types, Type::set),
        ["map"] => return collection(&types, Type::map),
        ["tuple"] => return tuples(&types),
        ["object"] => return objects(&types),
        ["list", "tuple"] if !has_dynamic => mixed(&types, Type::list),
        ["map", "object"] if !has_dynamic => mixed(&types, Type::map),
        _ if kinds.contains(&"object") && kinds.contains(&"tuple") => return None,
        _ => None,
    };
    structural.or_else(|| {
        let mut candidates = types.clone();
        candidates.sort_by_cached_key(|ty| preference(ty));
        candidates.dedup();
        candidates.into_iter().find(|to| all_convert(&types, to)).cloned()
    })
}

fn all_convert(types: &[&Type], to: &Type) -> bool {
    types.iter().all(|from| convertible(from, to))
}

/// Lower for a type that loses less.
fn preference(ty: &Type) -> Vec<u8> {
    let rank = match ty {
        Type::String | Type::List(_) | Type::Map(_) => 0,
        Type::Number | Type::Bool | Type::Set(_) => 1,
        Type::Tuple(_) | Type::Object(_) => 2,
        Type::Dynamic => 3,
    };
    std::iter::once(rank).chain(ty.children().into_iter().flat_map(preference)).collect()
}

fn collection(types: &[&Type], wrap: fn(Type) -> Type) -> Option<Type> {
    let elements: Vec<_> = types.iter().flat_map(|ty| ty.children()).collect();
    unify(&elements).map(wrap).filter(|to| all_convert(types, to))
}

/// Tuples with lists, or objects with maps: the former become one collection first.
fn mixed(types: &[&Type], wrap: fn(Type) -> Type) -> Option<Type> {
    let (mut collections, structures): (Vec<&Type>, Vec<_>) =
        types.iter().partition(|ty| ty.element().is_some());
    let merged = collection(&structures, wrap)?;
    collections.push(&merged);
    collection(&collections, wrap)
}

fn columns(types: &[&Type]) -> Option<Vec<Type>> {
    let rows: Vec<_> = types.iter().map(|ty| ty.children()).collect();
    let column = |index| unify(&rows.iter().map(|row| row[index]).collect::<Vec<_>>());
    (0..rows.first()?.len()).map(column).collect()
}

fn tuples(types: &[&Type]) -> Option<Type> {
    let width = types.first()?.children().len();
    if types.iter().all(|ty| ty.children().len() == width) {
        let unified = Type::tuple(columns(types)?);
        if all_convert(types, &unified) {
            return Some(unified);
        }
    }
    collection(types, Type::list)
}

fn objects(types: &[&Type]) -> Option<Type> {
    let Type::Object(first) = types.first()? else { return None };
    let names = || first.attributes().iter().map(|attribute| &attribute.name);
    let same_names = |ty: &&Type| matches!(ty, Type::Object(other) if other.attributes().iter().map(|a| &a.name).eq(names()));
    if types.iter().all(same_names) {
        let unified = Type::object(names().cloned().zip(columns(types)?));
        if all_convert(types, &unified) {
            return Some(unified);
        }
    }
    collection(types, Type::map)
}
