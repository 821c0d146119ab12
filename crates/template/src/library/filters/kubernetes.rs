use sha2::{Digest, Sha256};

use crate::library::{Builtin, ok};
use crate::{Dict, Error, Value, json};

pub(super) const FILTERS: &[Builtin] =
    &[Builtin::new("kubernetes.core.k8s_config_resource_name", "", |call| {
        let name = call.input.get("metadata").and_then(|metadata| metadata.get("name"));
        let (name, hash) = name.zip(config_hash(&call.input)).ok_or_else(|| {
            Error::new("the input must be a ConfigMap or Secret with `metadata.name`")
        })?;
        ok(format!("{name}-{hash}"))
    })];

/// What `append_hash` adds to the name of a ConfigMap or Secret. `None` for other kinds.
pub fn config_hash(object: &Value) -> Option<String> {
    let field = |name| (name, object.get(name).cloned().unwrap_or("".into()));
    let mut hashed: Dict = ["data", "kind"].into_iter().map(field).collect();
    match object.get("kind")?.as_str()? {
        "ConfigMap" => {}
        "Secret" => hashed.extend([field("type")]),
        _ => return None,
    }
    let metadata = object.get("metadata")?;
    let named = |key| Some((key, metadata.get(key).filter(|name| name.is_truthy())?));
    hashed.extend([named("name").or(named("generateName"))?]);
    let digits = hex::encode(&Sha256::digest(json::canonical(&hashed.into()))[..5]);
    // Kubernetes swaps these so that no word can form.
    let swapped =
        |digit| "013ae".find(digit).and_then(|at| "ghkmt".chars().nth(at)).unwrap_or(digit);
    Some(digits.chars().map(swapped).collect())
}
