//! Keeps the values of Secrets out of what is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

pub(crate) const MASK: &str = "********";
/// The fields of a Secret that hold no values. Any other does, even a misspelt `stringData`.
const PUBLIC: &[&str] = &["apiVersion", "immutable", "kind", "metadata", "type"];

pub(crate) fn is_secret(object: &Json) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

/// The object with its values masked, if it is a Secret.
pub(crate) fn masked(object: &Json) -> Json {
    let mut shown = object.clone();
    mask_against(&mut shown, &Json::Null, "");
    shown
}

/// Masks a Secret, and adds `mark` to each value that `other` has too but spells otherwise.
pub(crate) fn mask_against(object: &mut Json, other: &Json, mark: &str) {
    if !is_secret(object) {
        return;
    }
    let hide = |value: &mut Json, theirs: &Json| {
        let changes = !theirs.is_null() && theirs != value;
        *value = if changes { format!("{MASK} ({mark})") } else { MASK.to_owned() }.into();
    };
    for (name, field) in entries(object).filter(|(name, _)| !PUBLIC.contains(&name.as_str())) {
        if field.is_object() {
            entries(field).for_each(|(key, value)| hide(value, &other[name][key]));
        } else {
            hide(field, &other[name]);
        }
    }
    // Tools keep a copy of the whole manifest in annotations such as kubectl's `last-applied-…`.
    for (key, value) in object.pointer_mut("/metadata/annotations").into_iter().flat_map(entries) {
        if value.as_str().is_some_and(|text| text.starts_with('{')) {
            hide(value, &other["metadata"]["annotations"][key]);
        }
    }
}

fn entries(value: &mut Json) -> impl Iterator<Item = (&String, &mut Json)> {
    value.as_object_mut().into_iter().flatten()
}

/// The manifest as the server would store it: with `stringData` encoded into `data`.
pub(crate) fn as_stored(manifest: &Json) -> Json {
    let mut stored = manifest.clone();
    if let Some(texts) = manifest["stringData"].as_object()
        && is_secret(manifest)
        && (manifest["data"].is_object() || manifest["data"].is_null())
        && texts.values().all(Json::is_string)
    {
        for (key, text) in texts {
            stored["data"][key] = text.as_str().map(|text| BASE64_STANDARD.encode(text)).into();
        }
        stored.as_object_mut().map(|fields| fields.shift_remove("stringData"));
    }
    stored
}

/// The server's complaint about a Secret, without the object. For a patch that it cannot decode
/// it quotes the whole result, values that the task never had included, before the reason.
pub(crate) fn scrub(message: &str) -> String {
    const QUOTE: &str = "patch: Invalid value: ";
    let Some((start, quoted)) = message.split_once(QUOTE) else { return message.to_owned() };
    let mut escaped = false;
    let end = quoted.strip_prefix('"').and_then(|quoted| {
        let (_, reason) = quoted.split_once(|c| {
            let ends = c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            ends
        })?;
        Some(reason)
    });
    format!("{start}{QUOTE}{MASK}{}", end.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_and_copies_in_annotations_are_masked() {
        let annotations = json!({"last-applied": r#"{"stringData":{"a":"hush"}}"#, "team": "web"});
        let mut object = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": annotations},
            "data": {"a": "hush"}, "stringData": "hush", "stringdata": {"a": "hush"},
        });
        let shown = masked(&object).to_string();
        assert!(!shown.contains("hush") && shown.contains("web"), "{shown}");
        object["kind"] = "ConfigMap".into();
        assert_eq!(masked(&object), object);
    }

    #[test]
    fn string_data_wins_over_data() {
        let manifest = json!({
            "apiVersion": "v1", "kind": "Secret", "data": {"a": "eA==", "b": "eA=="},
            "stringData": {"a": "a"},
        });
        let stored =
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "YQ==", "b": "eA=="}});
        assert_eq!(as_stored(&manifest), stored);
    }

    #[test]
    fn a_quoted_object_is_cut_from_a_message() {
        let message =
            r#" "" is invalid: patch: Invalid value: "{\"data\":{\"a\":\"hush\\\\\"}}": bad"#;
        assert_eq!(scrub(message), r#" "" is invalid: patch: Invalid value: ********: bad"#);
        assert_eq!(scrub("patch: Invalid value: map[a:hush]"), "patch: Invalid value: ********");
    }
}
