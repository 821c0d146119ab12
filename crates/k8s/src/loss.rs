//! Which changes delete a namespace or a volume claim, and what goes with them.

use serde_json::Value as Json;
use stead_core::Effect;

use crate::client::{Api, Error, Query};
use crate::manifest::describe;

/// What is counted in a namespace, beside its volume claims.
const CONTENTS: &[(&str, &str)] = &[
    ("apps/v1", "deployments"),
    ("apps/v1", "statefulsets"),
    ("apps/v1", "daemonsets"),
    ("v1", "services"),
    ("v1", "secrets"),
    ("v1", "configmaps"),
];

pub(crate) fn of_deleting(api: &Api<'_>, object: &Json) -> Result<Effect, Error> {
    let mut lost = if is_core(object, "Namespace") { namespace(api, object)? } else { Vec::new() };
    lost.extend(with(object));
    Ok(effect(lost))
}

/// What is lost with an object, as far as it says so itself.
pub(crate) fn with(object: &Json) -> Option<String> {
    if is_core(object, "Namespace") {
        Some(format!("everything in {}", describe(object)))
    } else if is_core(object, "PersistentVolumeClaim") {
        Some(claim(object))
    } else {
        deletes_claims(object, "whenDeleted")
            .then(|| format!("the volume claims of {}", describe(object)))
    }
}

pub(crate) fn effect(lost: Vec<String>) -> Effect {
    if lost.is_empty() { Effect::Update } else { Effect::Destroy { lost } }
}

fn is_core(object: &Json, kind: &str) -> bool {
    object["apiVersion"] == "v1" && object["kind"] == kind
}

pub(crate) fn of_updating(before: &Json, after: &Json) -> Effect {
    let replicas = |object: &Json| object["spec"]["replicas"].as_i64().unwrap_or(1);
    let removed = replicas(before) - replicas(after);
    if removed > 0 && deletes_claims(after, "whenScaled") {
        let lost = format!("the volume claims of {removed} of the pods of {}", describe(after));
        return Effect::Destroy { lost: vec![lost] };
    }
    Effect::Update
}

fn deletes_claims(object: &Json, when: &str) -> bool {
    object["kind"] == "StatefulSet"
        && object["spec"]["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
        && object["spec"]["volumeClaimTemplates"].get(0).is_some()
}

fn namespace(api: &Api<'_>, object: &Json) -> Result<Vec<String>, Error> {
    let name = object["metadata"]["name"].as_str();
    let contents = |api_version, kind| {
        let Some(resource) = api.resource(api_version, kind)? else { return Ok(Vec::new()) };
        match api.query(Query::all(&resource, name)) {
            // One may be allowed to delete what one may not list.
            Err(Error::Refused(_)) => Ok(Vec::new()),
            result => result,
        }
    };
    let mut lost: Vec<String> =
        contents("v1", "PersistentVolumeClaim")?.iter().map(claim).collect();
    for (api_version, kind) in CONTENTS {
        let count = contents(api_version, kind)?.len();
        lost.extend((count > 0).then(|| format!("{kind}: {count}")));
    }
    Ok(lost)
}

fn claim(object: &Json) -> String {
    let size = object["spec"]["resources"]["requests"]["storage"].as_str().unwrap_or("no size");
    format!("{} ({size})", describe(object))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scaling_down_destroys_only_under_a_policy_that_deletes_claims() {
        let set = |replicas: u8, policy: &str| {
            json!({"kind": "StatefulSet", "metadata": {"name": "db"}, "spec": {
                "replicas": replicas,
                "volumeClaimTemplates": [{}],
                "persistentVolumeClaimRetentionPolicy": {"whenScaled": policy},
            }})
        };
        let lost = vec!["the volume claims of 2 of the pods of StatefulSet db".to_owned()];
        assert_eq!(of_updating(&set(3, "Retain"), &set(1, "Delete")), Effect::Destroy { lost });
        assert_eq!(of_updating(&set(3, "Retain"), &set(1, "Retain")), Effect::Update);
        assert_eq!(of_updating(&set(1, "Delete"), &set(3, "Delete")), Effect::Update);
    }
}
