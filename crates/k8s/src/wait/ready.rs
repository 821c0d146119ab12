//! When an object counts as ready.

use serde_json::Value as Json;

use crate::client::is_built_in;
use crate::json::{count, items, text};

/// A task's `wait_condition`.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub(crate) name: String,
    /// `True`, `False` or `Unknown`.
    pub(crate) status: String,
    pub(crate) reason: Option<String>,
}

impl Condition {
    /// Whether an object of this kind could ever have the condition.
    pub(crate) fn suits(&self, object: &Json) -> bool {
        if !is_built_in(text(&object["apiVersion"])) {
            return true;
        }
        let possible: &[&str] = match text(&object["kind"]) {
            "Pod" | "Node" => return true,
            "APIService" => &["Available"],
            "CertificateSigningRequest" => &["Approved", "Denied", "Failed"],
            "CustomResourceDefinition" => &["Established", "NamesAccepted"],
            "Deployment" => &["Available", "Progressing", "ReplicaFailure"],
            "HorizontalPodAutoscaler" => &["AbleToScale", "ScalingActive", "ScalingLimited"],
            "Job" => &["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended"],
            "PersistentVolumeClaim" => &["FileSystemResizePending", "Resizing"],
            "PodDisruptionBudget" => &["DisruptionAllowed"],
            _ => &[],
        };
        possible.contains(&self.name.as_str())
    }

    pub(crate) fn holds(&self, object: &Json) -> bool {
        let found = conditions(object).find(|found| found["type"] == self.name);
        found.is_some_and(|found| {
            found["status"] == self.status
                && self.reason.as_ref().is_none_or(|reason| found["reason"] == *reason)
                && !is_stale(found, object)
                && !is_stale(&object["status"], object)
        })
    }
}

/// Whether a workload has rolled out. Kinds with no such notion are ready once they exist.
pub(crate) fn is_ready(object: &Json) -> bool {
    let is =
        |name, status| conditions(object).any(|is| is["type"] == name && is["status"] == status);
    if !is_built_in(text(&object["apiVersion"])) {
        return object["kind"] != "ClusterOperator"
            || is("Available", "True") && is("Degraded", "False") && is("Progressing", "False");
    }
    let (spec, status) = (&object["spec"], &object["status"]);
    let current = status["observedGeneration"] == object["metadata"]["generation"];
    let all = |wanted: &Json, counts: &[&str]| {
        current && counts.iter().all(|name| count(&status[name]) == count(wanted))
    };
    let has = |name| is(name, "True");
    match text(&object["kind"]) {
        "CustomResourceDefinition" => has("Established"),
        "DaemonSet" => {
            all(&status["desiredNumberScheduled"], &["updatedNumberScheduled", "numberReady"])
        }
        "Deployment" => {
            all(&spec["replicas"], &["replicas", "availableReplicas"])
                && (spec["paused"] == true || all(&spec["replicas"], &["updatedReplicas"]))
                && count(&status["unavailableReplicas"]) == 0
        }
        "Job" => has("Complete") || has("Failed"),
        "Pod" => status["containerStatuses"]
            .as_array()
            .is_some_and(|containers| containers.iter().all(|is| is["ready"] == true)),
        "StatefulSet" if spec["updateStrategy"]["type"] == "OnDelete" => {
            all(&spec["replicas"], &["replicas"])
        }
        "StatefulSet" => {
            all(&spec["replicas"], &["replicas", "updatedReplicas", "readyReplicas"])
                && status["updateRevision"] == status["currentRevision"]
        }
        _ => true,
    }
}

/// How far it has come, in a few words.
pub(super) fn progress(object: &Json) -> Option<String> {
    let status = &object["status"];
    let of =
        |done: &str, all: &Json| Some(format!("{} of {} ready", count(&status[done]), count(all)));
    match text(&object["kind"]) {
        "DaemonSet" => of("numberReady", &status["desiredNumberScheduled"]),
        "Deployment" | "StatefulSet" => of("readyReplicas", &object["spec"]["replicas"]),
        _ => {
            let mut stuck =
                items(&status["containerStatuses"]).map(|it| &it["state"]["waiting"]["reason"]);
            stuck.find_map(Json::as_str).or(status["phase"].as_str()).map(str::to_owned)
        }
    }
}

/// The object's status in a few lines, for a timeout's message.
pub(crate) fn summary(object: &Json) -> String {
    let scalars = object["status"].as_object().into_iter().flatten();
    let scalars = scalars.filter(|(_, value)| !value.is_object() && !value.is_array());
    let mut facts: Vec<String> = scalars.map(|(name, value)| format!("{name}={value}")).collect();
    if let Some(finalizers) = object["metadata"].get("finalizers") {
        facts.push(format!("finalizers={finalizers}"));
    }
    let facts = if facts.is_empty() { "none".to_owned() } else { facts.join(", ") };
    let conditions = conditions(object).map(|is| {
        let [name, status, reason, message] =
            ["type", "status", "reason", "message"].map(|field| text(&is[field]));
        format!("\n{name}={status} {reason} {message}").trim_end().to_owned()
    });
    format!("Last status: {facts}{}", conditions.collect::<String>())
}

/// Whether `report` speaks of an earlier spec than the object has now.
fn is_stale(report: &Json, object: &Json) -> bool {
    let observed = report["observedGeneration"].as_i64();
    observed.is_some_and(|observed| observed < count(&object["metadata"]["generation"]))
}

fn conditions(object: &Json) -> impl Iterator<Item = &Json> {
    items(&object["status"]["conditions"])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::compare::merged;

    fn object(kind: &str, status: &Json) -> Json {
        json!({
            "apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 2},
            "spec": {"replicas": 2}, "status": merged(&json!({"observedGeneration": 2}), status),
        })
    }

    fn condition(name: &str, reason: Option<&str>) -> Condition {
        Condition { name: name.into(), status: "True".into(), reason: reason.map(Into::into) }
    }

    #[test]
    fn a_workload_needs_every_count_at_the_current_generation() {
        for (kind, counts) in [
            ("Deployment", ["replicas", "updatedReplicas", "availableReplicas"]),
            ("StatefulSet", ["replicas", "updatedReplicas", "readyReplicas"]),
            ("DaemonSet", ["desiredNumberScheduled", "updatedNumberScheduled", "numberReady"]),
        ] {
            let ready = object(kind, &counts.map(|name| (name, 2)).into_iter().collect());
            assert!(is_ready(&ready), "{kind}");
            for behind in counts.into_iter().chain(["observedGeneration"]) {
                assert!(!is_ready(&merged(&ready, &json!({"status": {behind: 1}}))), "{behind}");
            }
        }
    }

    #[test]
    fn other_kinds_have_their_own_rules() {
        let has = |name| json!({"conditions": [{"type": name, "status": "True"}]});
        for (kind, status) in [
            ("Job", has("Complete")),
            ("CustomResourceDefinition", has("Established")),
            ("Pod", json!({"containerStatuses": [{"ready": true}]})),
        ] {
            assert!(is_ready(&object(kind, &status)) && !is_ready(&object(kind, &json!({}))));
        }
        assert!(is_ready(&object("Service", &json!({}))));
        assert!(is_ready(&json!({"apiVersion": "example.com/v1", "kind": "Deployment"})));
    }

    #[test]
    fn a_condition_must_match_and_be_current() {
        let found = json!([{"type": "Available", "status": "True", "reason": "Enough"}]);
        let available = object("Deployment", &json!({"conditions": found}));
        assert!(condition("Available", Some("Enough")).holds(&available));
        assert!(!condition("Available", Some("Other")).holds(&available));
        assert!(!condition("Progressing", None).holds(&available));
        let edited = merged(&available, &json!({"metadata": {"generation": 3}}));
        assert!(!condition("Available", None).holds(&edited));
        assert_eq!(summary(&edited), "Last status: observedGeneration=2\nAvailable=True Enough");
    }

    #[test]
    fn a_condition_suits_the_kinds_that_can_have_it() {
        let available = condition("Available", None);
        assert!(available.suits(&json!({"apiVersion": "apps/v1", "kind": "Deployment"})));
        assert!(available.suits(&json!({"apiVersion": "example.com/v1", "kind": "Service"})));
        assert!(!available.suits(&json!({"apiVersion": "v1", "kind": "Service"})));
    }
}
