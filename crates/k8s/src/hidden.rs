//! `hidden_fields`: parts of an object that results and diffs leave out.

use std::cmp::Reverse;

use serde_json::Value as Json;
use stead_module::Args;

/// Paths such as `spec.ports[0]` and `metadata.annotations[a.io/b]`, in their steps.
pub(crate) struct Hidden<'a>(Vec<Vec<&'a str>>);

impl<'a> Hidden<'a> {
    pub(crate) fn new(args: &'a Args) -> Self {
        Self::parse(args.strings("hidden_fields"))
    }

    fn parse(paths: Vec<&'a str>) -> Self {
        let steps = |path: &'a str| {
            let parts = path.split(']').flat_map(|part| {
                let (dotted, bracketed) = part.split_once('[').unwrap_or((part, ""));
                dotted.split('.').chain([bracketed])
            });
            parts.filter(|step| !step.is_empty()).collect()
        };
        Self(paths.into_iter().map(steps).collect())
    }

    pub(crate) fn without(&self, object: &Json) -> Json {
        let mut object = object.clone();
        strip(&mut object, &self.0.iter().map(Vec::as_slice).collect::<Vec<_>>());
        object
    }
}

/// What is left empty goes too.
fn strip(value: &mut Json, paths: &[&[&str]]) {
    let mut firsts: Vec<&str> = paths.iter().filter_map(|path| path.first().copied()).collect();
    // From the end of a list, so that an index means the item that it did.
    firsts.sort_by_key(|step| (Reverse(step.parse::<usize>().ok()), *step));
    firsts.dedup();
    for step in firsts {
        let rests: Vec<_> = paths.iter().filter_map(|path| path.strip_prefix(&[step])).collect();
        let is_gone = |inner: &mut Json| {
            strip(inner, &rests);
            rests.iter().any(|rest| rest.is_empty())
                || inner.as_object().is_some_and(serde_json::Map::is_empty)
                || inner.as_array().is_some_and(Vec::is_empty)
        };
        if let Some(fields) = value.as_object_mut() {
            if fields.get_mut(step).is_some_and(is_gone) {
                fields.shift_remove(step);
            }
        } else if let (Some(items), Ok(index)) = (value.as_array_mut(), step.parse::<usize>())
            && items.get_mut(index).is_some_and(is_gone)
        {
            items.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_and_indexes_are_hidden_with_what_they_leave_empty() {
        let object = json!({"a": {"b": {"c.io/d": 1}, "e": 2}, "f": [0, 1, {"g": 1, "h": 2}]});
        let hidden = Hidden::parse(vec!["a.b[c.io/d]", "f[0]", "f[2].g", "f.1", "a.e.x", "z", ""]);
        assert_eq!(hidden.without(&object), json!({"a": {"e": 2}, "f": [{"h": 2}]}));
    }
}
