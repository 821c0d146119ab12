//! High availability.

use stead_core::Diagnostic;
use stead_hcl::{Type, Value};
use stead_provider::{Problem, schema};
use stead_pve::objects::cluster::{HA_GROUP, HA_RESOURCE, HA_RULE};

use super::prelude::*;
use crate::fields::text_that;
use crate::values::Attributes as _;

pub(super) fn add(family: Family) -> Family {
    let group = [
        texts("group").required(),
        texts("comment"),
        nodes().required(),
        flags("no_failback=nofailback restricted").default(false),
    ];
    let groups = Lookup::new([sets("group_ids=group").read_only()], |client, key| {
        Ok(columns("hagroups", &HA_GROUP.list(client, key)?, "group"))
    });
    let resources = Lookup::new(
        [choices("type", &["ct", "vm"]), sets("resource_ids=sid").read_only()],
        |client, key| {
            let mut all = HA_RESOURCE.list(client, key)?;
            all.retain(|resource| key["type"].is_null() || resource["type"] == key["type"]);
            let id = key["type"]
                .as_str()
                .map_or("haresources".into(), |kind| format!("haresources:{kind}"));
            Ok(columns(&id, &all, "sid"))
        },
    );
    family
        .both(Both, "hagroup", &Plain::new(&HA_GROUP, "{group}", group), "group")
        .both(Both, "haresource", &resource(), "resource_id")
        .resource(Both, "harule", &rule())
        .data(Both, "hagroups", &groups.with_id())
        .data(Both, "haresources", &resources.with_id())
}

/// Each node with its priority, or null.
fn nodes() -> Attributes {
    of(&schema::map(Type::Number), "nodes").coded((
        |nodes| {
            let entry = |(name, priority): (&String, &Json)| {
                priority.text().map_or(name.clone(), |it| format!("{name}:{it}"))
            };
            nodes.as_object().into_iter().flatten().map(entry).collect()
        },
        |nodes| {
            let nodes = nodes.items().iter().filter_map(Json::as_str);
            nodes
                .map(|node| {
                    node.split_once(':').map_or((node, None), |(name, it)| (name, Some(it)))
                })
                .collect()
        },
    ))
}

fn resource() -> Plain {
    let is_id = |id: &str| {
        id.strip_prefix("vm:")
            .or(id.strip_prefix("ct:"))
            .is_some_and(|id| id.parse::<u32>().is_ok())
    };
    let attributes = [
        of(&text_that(is_id, "must be `vm:VMID` or `ct:VMID`".into()), "resource_id=sid")
            .required(),
        choices("state", &["started", "stopped", "enabled", "disabled", "ignored"])
            .default("started"),
        choices("type", &["vm", "ct"]).computed(),
        texts("comment group"),
        flags("failback"),
        numbers("max_relocate max_restart"),
    ];
    Plain::new(&HA_RESOURCE, "{sid}", attributes)
}

fn rule() -> Plain {
    let attributes = [
        texts("rule").required(),
        choices("type", &["node-affinity", "resource-affinity"]).required(),
        sets("resources").required(),
        choices("affinity", &["positive", "negative"]),
        texts("comment"),
        nodes(),
        flags("disable strict").default(false),
    ];
    Plain {
        rules: &[Rule::AtMostOne("nodes affinity"), Rule::Own(fits_its_type)],
        ..Plain::new(&HA_RULE, "{rule}", attributes)
    }
}

fn fits_its_type(config: &Value) -> Result<(), Problem> {
    let text = match config.text("type") {
        Some("node-affinity") if config.attr("nodes").is_null() => {
            "a node affinity rule needs `nodes`"
        }
        Some("resource-affinity") if config.attr("affinity").is_null() => {
            "a resource affinity rule needs `affinity`"
        }
        Some("resource-affinity") if config.is_on("strict") => {
            "only a node affinity rule can be `strict`"
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::error(text).into())
}
