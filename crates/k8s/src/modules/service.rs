//! `kubernetes.core.k8s_service`

use stead_module::{Arg, Failure, Kind, Plan};

use super::definitions;
use crate::call::{Call, Definition};
use crate::compare;
use crate::converge::Task;
use crate::json::put;

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("namespace").required(),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::str("type").choices(&["NodePort", "ClusterIP", "LoadBalancer", "ExternalName"]),
    Arg::list("ports", Kind::Dict),
    Arg::dict("selector"),
    Arg::bool("apply").default("false"),
    Arg::bool("force").default("false"),
    Arg::list("merge_type", Kind::Str).choices(&["json", "merge", "strategic-merge"]),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_service", "community.kubernetes.k8s_service"])
            .args(&[definitions::ARGS, ARGS].concat())
    },
    plan,
};

/// The arguments go before the definition.
fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let mut manifests = definitions::read_as(call, Some("v1"), Some("Service"))?;
    let [manifest] = manifests.as_mut_slice() else {
        return Err(
            Failure::new("k8s_service takes the definition of one Service").hint("use `k8s`")
        );
    };
    if manifest.kind() != "Service" {
        return Err(Failure::new(format!("{manifest} is no Service")).hint("use `k8s`"));
    }
    for (part, names) in
        [("metadata", &["name", "namespace"][..]), ("spec", &["type", "ports", "selector"])]
    {
        for name in names {
            if let Some(value) = call.args.get(name).filter(|value| value.is_truthy()) {
                let value = compare::merged(&manifest.body[part][name], &value.to_json());
                put(&mut manifest.body, &[part, name], value);
            }
        }
    }
    Task::plan(call.api()?, call.args, manifests)
}
