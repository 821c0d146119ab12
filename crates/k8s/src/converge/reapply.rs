//! `apply: true` on the client's side: what was applied last is kept in an annotation, so that a
//! field that the manifest drops is removed and one that others set is left.

use serde_json::{Map, Value as Json};
use stead_template::{Value, json};

use crate::client::is_built_in;
use crate::json::{entries, items, put, text};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The lists of built-in kinds in which an item is known by a field, and that field.
const KEYED_LISTS: &[(&str, &str)] = &[
    ("containers", "name"),
    ("env", "name"),
    ("ephemeralContainers", "name"),
    ("imagePullSecrets", "name"),
    ("initContainers", "name"),
    ("ports", "containerPort"),
    ("ports", "port"),
    ("secrets", "name"),
    ("volumeDevices", "devicePath"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
    ("webhooks", "name"),
];

/// The manifest with a record of itself.
pub(super) fn annotated(wanted: &Json) -> Json {
    let mut annotated = wanted.clone();
    let record = json::canonical(&Value::from(wanted));
    put(&mut annotated, &["metadata", "annotations", LAST_APPLIED], record);
    annotated
}

/// The JSON merge patch that applies `wanted` to `live`. Empty if there is nothing to do.
pub(super) fn patch(live: &Json, wanted: &Json) -> Json {
    let record = &live["metadata"]["annotations"][LAST_APPLIED];
    let last: Json = serde_json::from_str(text(record)).unwrap_or_default();
    let has_keys = is_built_in(text(&wanted["apiVersion"]));
    let keyed_lists = if has_keys { KEYED_LISTS } else { &[] };
    difference(live, &combine(&last, &annotated(wanted), live, "", keyed_lists))
}

/// `live` with what `wanted` sets, less what only `last` did. `name` is that of their field.
fn combine(
    last: &Json,
    wanted: &Json,
    live: &Json,
    name: &str,
    keyed_lists: &[(&str, &str)],
) -> Json {
    match wanted {
        Json::Object(fields) => {
            let mut result = live.as_object().cloned().unwrap_or_default();
            result.retain(|name, _| last.get(name).is_none() || fields.contains_key(name));
            for (name, value) in fields {
                match combine(&last[name], value, &live[name], name, keyed_lists) {
                    Json::Null => result.shift_remove(name),
                    value => result.insert(name.clone(), value),
                };
            }
            result.into()
        }
        Json::Array(ours) if last.get(0).is_some() => {
            let fits = |key: &str| ours.iter().chain(items(last)).all(|item| !item[key].is_null());
            let Some((_, key)) = keyed_lists.iter().find(|(own, key)| *own == name && fits(key))
            else {
                return wanted.clone();
            };
            // One port may be listed for TCP and for UDP.
            let identity =
                |it: &Json| (it[key].clone(), it["protocol"].as_str().unwrap_or("TCP").to_owned());
            let twin = |among: &Json, item: &Json| {
                items(among).find(|it| identity(it) == identity(item)).cloned()
            };
            let ours = ours.iter().map(|item| match (twin(last, item), twin(live, item)) {
                (Some(last), Some(live)) => combine(&last, item, &live, "", keyed_lists),
                _ => item.clone(),
            });
            let theirs = items(live).filter(|it| twin(wanted, it).or(twin(last, it)).is_none());
            ours.chain(theirs.cloned()).collect()
        }
        _ => wanted.clone(),
    }
}

/// The merge patch from `before` to `after`.
fn difference(before: &Json, after: &Json) -> Json {
    if !(before.is_object() && after.is_object()) {
        return after.clone();
    }
    let removed = entries(before).filter(|(name, _)| after.get(name).is_none());
    let removed = removed.map(|(name, _)| (name.clone(), Json::Null));
    let changed = entries(after).filter(|(name, value)| before[name] != **value);
    let changed = changed.map(|(name, value)| (name.clone(), difference(&before[name], value)));
    removed.chain(changed).collect::<Map<_, _>>().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::compare::{merged, tests::objects};

    #[test]
    fn what_is_dropped_goes_and_what_others_added_stays() {
        let service = |spec| json!({"apiVersion": "v1", "kind": "Service", "spec": spec});
        let (tcp, udp) = (json!({"port": 53}), json!({"port": 53, "protocol": "UDP"}));
        let first = service(json!({"ports": [tcp, udp], "type": "NodePort"}));
        let filled = json!({"port": 53, "protocol": "TCP", "nodePort": 30053});
        let others = json!({"spec": {"ports": [filled, udp, {"port": 80}], "clusterIP": "x"}});
        let live = merged(&annotated(&first), &others);
        assert_eq!(patch(&live, &first), json!({}));
        let after = merged(&live, &patch(&live, &service(json!({"ports": [tcp]}))));
        assert_eq!(after["spec"], json!({"ports": [filled, {"port": 80}], "clusterIP": "x"}));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn alone_on_an_object_one_gets_just_the_last_manifest(first in objects(), second in objects()) {
            let (live, second) = (annotated(&json!({"spec": first})), json!({"spec": second}));
            let after = merged(&live, &patch(&live, &second));
            prop_assert_eq!(&after, &annotated(&second));
            prop_assert_eq!(patch(&after, &second), json!({}));
        }
    }
}
