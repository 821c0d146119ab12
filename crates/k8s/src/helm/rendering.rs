//! What a release consists of, as it is deployed or as a dry run renders it.

use serde_json::Value as Json;
use stead_core::{Effect, Result, Source};
use stead_template::Value;

use crate::json::{entries, items, text};
use crate::manifest::{self, describe};
use crate::{compare, loss};

#[derive(Default)]
pub(super) struct Rendering {
    /// What the user supplied, merged.
    pub(super) values: Json,
    pub(super) objects: Vec<Json>,
    pub(super) hooks: Vec<Json>,
}

impl Rendering {
    /// From helm's JSON for a release.
    pub(super) fn of(release: &Json) -> Result<Self> {
        let hooks = items(&release["hooks"]).map(|hook| objects(text(&hook["manifest"])));
        Ok(Self {
            values: release["config"].as_object().cloned().unwrap_or_default().into(),
            objects: objects(text(&release["manifest"]))?,
            hooks: hooks.collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    pub(super) fn has_objects_of(&self, other: &Self) -> bool {
        self.objects == other.objects && self.hooks == other.hooks
    }

    /// Like [`Rendering::has_objects_of`], but for what differs between two renderings of one
    /// chart, such as a random password.
    pub(super) fn has_steady_parts_of(&self, [first, second]: [&Self; 2]) -> bool {
        lists_agree(&self.objects, &first.objects, &second.objects)
            && lists_agree(&self.hooks, &first.hooks, &second.hooks)
    }

    /// What it does to go from this to `next`.
    pub(super) fn effect(&self, next: &Self, namespace: &str) -> Effect {
        let mut lost = Vec::new();
        for object in &self.objects {
            let is_kept = object["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
            match next.twin(object, namespace).map(|after| loss::of_updating(object, after)) {
                Some(Effect::Destroy { lost: more }) => lost.extend(more),
                None if !is_kept => lost.extend(loss::with(object)),
                _ => {}
            }
        }
        loss::effect(lost)
    }

    /// The two sides of a diff of the objects that change.
    pub(super) fn diff(&self, next: &Self, namespace: &str) -> (String, String) {
        let kept =
            self.objects.iter().map(|it| (it, next.twin(it, namespace).unwrap_or(&Json::Null)));
        let new = next.objects.iter().filter(|it| self.twin(it, namespace).is_none());
        let pairs =
            kept.chain(new.map(|it| (&Json::Null, it))).filter(|(before, after)| before != after);
        let separated = |side: String| if side.is_empty() { side } else { format!("---\n{side}") };
        let sides = pairs.map(|(before, after)| compare::diff(before, after, after, &Json::clone));
        sides.map(|(before, after)| (separated(before), separated(after))).unzip()
    }

    fn twin(&self, object: &Json, namespace: &str) -> Option<&Json> {
        let identity = |object: &Json| describe(object).replacen(&format!(" {namespace}/"), " ", 1);
        let wanted = identity(object);
        self.objects.iter().find(|own| identity(own) == wanted)
    }
}

fn objects(text: &str) -> Result<Vec<Json>> {
    let documents = manifest::documents(&Source::new("helm's manifest", text))?;
    let objects = documents.iter().filter(|it| it.is_truthy()).map(Value::to_json);
    let opened = objects.flat_map(|object| match object["items"].as_array() {
        Some(items) if object["kind"] == "List" => items.clone(),
        _ => vec![object],
    });
    Ok(opened.collect())
}

fn lists_agree(own: &[Json], first: &[Json], second: &[Json]) -> bool {
    first.len() != second.len()
        || own.len() == first.len()
            && (0..own.len()).all(|at| agrees(&own[at], &first[at], &second[at]))
}

/// Whether `own` is like `first` wherever `second` is too.
fn agrees(own: &Json, first: &Json, second: &Json) -> bool {
    match (own, first, second) {
        _ if first == second => own == first,
        (Json::Array(own), Json::Array(first), Json::Array(second)) => {
            lists_agree(own, first, second)
        }
        (_, Json::Object(_), Json::Object(_)) => entries(own)
            .chain(entries(first))
            .all(|(name, _)| agrees(&own[name], &first[name], &second[name])),
        _ => !own.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rendering(manifest: &str) -> Rendering {
        Rendering::of(&json!({"manifest": manifest})).unwrap()
    }

    #[test]
    fn a_random_value_is_no_change_but_an_edit_beside_it_is() {
        let with =
            |random: &str, plain: &str| rendering(&format!("data: {{random: {random}, {plain}}}"));
        let deployed = with("r0", "a: 1");
        assert!(deployed.has_steady_parts_of([&with("r1", "a: 1"), &with("r2", "a: 1")]));
        for edit in ["a: 2", "", "a: 1, b: 1"] {
            assert!(
                !deployed.has_steady_parts_of([&with("r1", edit), &with("r2", edit)]),
                "{edit}"
            );
        }
    }

    #[test]
    fn a_claim_that_goes_is_a_loss_unless_helm_keeps_it() {
        let claim = |more: &str| {
            rendering(&format!(
                "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: d, {more}}}}}"
            ))
        };
        let none = Rendering::default();
        assert!(matches!(claim("").effect(&none, "web"), Effect::Destroy { .. }));
        assert_eq!(claim("").effect(&claim("namespace: web"), "web"), Effect::Update);
        assert_eq!(
            claim("annotations: {helm.sh/resource-policy: keep}").effect(&none, "web"),
            Effect::Update
        );
    }
}
