//! Label selectors, where the server does not apply them for us.

use serde_json::Value as Json;
use stead_core::{Diagnostic, Result};

use crate::json::{entries, items, text};

/// All of its requirements must hold.
pub(crate) struct Selector(Vec<Requirement>);

struct Requirement {
    key: String,
    /// With none, any value.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selector {
    pub(crate) fn parse(selector: &str) -> Result<Self> {
        let mut depth = 0;
        let terms = selector.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        let parse = |term: &str| {
            Requirement::parse(term.trim()).ok_or_else(|| {
                Diagnostic::error(format!("`{}` is no label selector", term.trim())).hint(
                    "write KEY, !KEY, KEY=VALUE, KEY!=VALUE, KEY in (A, B) or KEY notin (A, B)",
                )
            })
        };
        terms.filter(|term| !term.trim().is_empty()).map(parse).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn matches(&self, object: &Json) -> bool {
        self.0.iter().all(|Requirement { key, values, is_negated }| {
            let has = object["metadata"]["labels"][key].as_str().is_some_and(|value| {
                values.as_ref().is_none_or(|values| values.iter().any(|it| it == value))
            });
            has != *is_negated
        })
    }
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        let (key, values, is_negated) = if let Some((start, set)) = term.split_once('(') {
            let (key, operator) = start.trim().rsplit_once(' ')?;
            let is_negated = ["in", "notin"].iter().position(|it| *it == operator)? == 1;
            (key, Some(set.strip_suffix(')')?), is_negated)
        } else if let Some((key, value)) = term.split_once("!=") {
            (key, Some(value), true)
        } else if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
            (key, Some(value), false)
        } else {
            (term.strip_prefix('!').unwrap_or(term), None, term.starts_with('!'))
        };
        let key = key.trim().to_owned();
        let values: Option<Vec<String>> =
            values.map(|set| set.split(',').map(|it| it.trim().into()).collect());
        let is_word =
            |word: &String| word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        let is_valid = !key.is_empty() && is_word(&key) && values.iter().flatten().all(is_word);
        is_valid.then_some(Self { key, values, is_negated })
    }
}

/// The text of an object's `spec.selector`, which may be a plain mapping of labels.
pub(crate) fn of_spec(selector: &Json) -> String {
    let is_structured =
        ["matchLabels", "matchExpressions"].iter().any(|it| !selector[it].is_null());
    let labels = entries(if is_structured { &selector["matchLabels"] } else { selector });
    let labels = labels.map(|(key, value)| format!("{key}={}", text(value)));
    let expressions = items(&selector["matchExpressions"]).map(|it| {
        let (key, values) = (text(&it["key"]), items(&it["values"]).map(text).collect::<Vec<_>>());
        match text(&it["operator"]) {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    });
    labels.chain(expressions).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn every_form_selects() {
        let object = json!({"metadata": {"labels": {"a.io/b": "x", "c": "y"}}});
        let holds = |text| Selector::parse(text).unwrap().matches(&object);
        for text in ["", "c", "! d", "c = y", "c==y", "d!=y", "a.io/b in (w, x), c notin (z)"] {
            assert!(holds(text), "{text}");
        }
        for text in ["d", "!c", "c=x", "c!=y", "c,d", "d in (y)", "c notin (x,y)"] {
            assert!(!holds(text), "{text}");
        }
        for text in ["=x", "a b", "a on (b)", "a in (b", "a>1"] {
            assert!(Selector::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_text_of_a_spec_means_what_the_spec_does(
            labels in prop::collection::btree_map("[ab]", "[xy]", 0..3),
            operator in "In|NotIn|Exists|DoesNotExist",
        ) {
            let spec = json!({"matchExpressions": [{"key": "a", "operator": operator, "values": ["x", "z"]}]});
            let has = labels.get("a").is_some_and(|value| operator.contains("Exist") || value == "x");
            let object = json!({"metadata": {"labels": labels}});
            prop_assert_eq!(Selector::parse(&of_spec(&spec)).unwrap().matches(&object), has != operator.contains("Not"));
            prop_assert!(Selector::parse(&of_spec(&object["metadata"]["labels"])).unwrap().matches(&object));
        }
    }
}
