//! Whether a write changes an object, and how that is shown.

use serde_json::{Map, Value as Json};
use stead_core::Change;
use stead_module::Context;
use stead_template::{Value, yaml};

use crate::hidden::Hidden;
use crate::secret;

/// Metadata that the server keeps for itself.
const BOOKKEEPING: &[&str] =
    &["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// Whether `live` plainly has all that `wanted` sets, so that no kind of patch would change it.
/// If not, only the server can tell: it adds defaults and respells values.
pub(crate) fn satisfies(live: &Json, wanted: &Json) -> bool {
    match (live, wanted) {
        (Json::Object(_), Json::Object(fields)) => {
            fields.iter().all(|(name, wanted)| satisfies(&live[name], wanted))
        }
        _ => live == wanted,
    }
}

/// Whether the write of `wanted` made `before` into something else.
pub(crate) fn differs(before: &Json, after: &Json, wanted: &Json) -> bool {
    essence(before, wanted) != essence(after, wanted)
}

/// `live` after a JSON merge patch: the best guess when the server cannot try the write.
pub(crate) fn merged(live: &Json, patch: &Json) -> Json {
    let Json::Object(changes) = patch else { return patch.clone() };
    let mut fields = live.as_object().cloned().unwrap_or_default();
    for (name, change) in changes {
        if change.is_null() {
            fields.shift_remove(name);
        } else {
            fields.insert(name.clone(), merged(&live[name], change));
        }
    }
    fields.into()
}

/// The change of an object, with a diff if those are shown.
pub(crate) fn change(
    context: &dyn Context,
    change: Change,
    [before, after, wanted]: [&Json; 3],
    hidden: &Hidden<'_>,
) -> Change {
    if !context.shows_diff() {
        return change;
    }
    let (before, after) = diff(before, after, wanted, &|object| hidden.without(object));
    change.with_diff(before, after)
}

/// The two sides of a diff, as YAML. An object that is null does not exist.
pub(crate) fn diff(
    before: &Json,
    after: &Json,
    wanted: &Json,
    trim: &dyn Fn(&Json) -> Json,
) -> (String, String) {
    let show = |object: &Json, other: &Json, mark: &str| {
        if object.is_null() {
            return String::new();
        }
        let mut shown = essence(object, wanted);
        secret::mask_against(&mut shown, other, mark);
        // Only now: a Secret with its kind hidden would not be known for one.
        shown = trim(&shown);
        shown.sort_all_objects();
        yaml::dump(&Value::from(shown))
    };
    (show(before, after, "before"), show(after, before, "after"))
}

/// The object without what changes by itself.
fn essence(object: &Json, wanted: &Json) -> Json {
    let mut fields: Map<String, Json> = object.as_object().cloned().unwrap_or_default();
    if wanted["status"].is_null() {
        fields.shift_remove("status");
    }
    if let Some(Json::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|name, _| !BOOKKEEPING.contains(&name.as_str()));
    }
    fields.into()
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_plain_subset_spares_the_dry_run() {
        let live = json!({"spec": {"replicas": 1, "ports": [{"port": 80, "protocol": "TCP"}]}});
        assert!(satisfies(&live, &json!({"spec": {"replicas": 1, "paused": null}})));
        assert!(!satisfies(&live, &json!({"spec": {"replicas": null}})));
        assert!(!satisfies(&live, &json!({"spec": {"ports": [{"port": 80}]}})));
        assert!(!satisfies(&live, &json!({"spec": {"$patch": "replace"}})));
        assert!(!satisfies(&live, &json!({"spec": {"selector": {}}})));
    }

    #[test]
    fn bookkeeping_and_unasked_status_are_no_change() {
        let before = json!({"metadata": {"resourceVersion": "1"}, "status": {"ready": 0}});
        let after = json!({"metadata": {"managedFields": []}, "status": {"ready": 1}});
        assert!(!differs(&before, &after, &json!({})));
        assert!(differs(&before, &after, &json!({"status": {"ready": 1}})));
        assert!(differs(&before, &json!({"metadata": {"labels": {"a": "b"}}}), &json!({})));
    }

    #[test]
    fn a_diff_says_which_values_of_a_secret_change_but_not_to_what() {
        let secret =
            |new| json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "YQ==", "b": new}});
        let (before, after) = diff(&secret("b2xk"), &secret("bmV3"), &json!({}), &Json::clone);
        let changed: Vec<_> = before.lines().zip(after.lines()).filter(|(a, b)| a != b).collect();
        assert_eq!(changed, [("  b: '******** (before)'", "  b: '******** (after)'")]);
        assert!(!before.contains("YQ=="));
    }

    pub(crate) fn objects() -> impl Strategy<Value = Json> {
        let leaf = prop_oneof![Just(json!(1)), Just(json!("a")), Just(json!([1]))];
        leaf.prop_recursive(3, 12, 3, |inner| {
            prop::collection::btree_map("[a-c]", inner, 0..3).prop_map(Json::from_iter)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_object_satisfies_a_patch_just_if_that_changes_nothing(live in objects(), patch in objects()) {
            let after = merged(&live, &patch);
            prop_assert_eq!(satisfies(&live, &patch), after == live);
            prop_assert!(satisfies(&after, &patch));
        }
    }
}
