//! HA affinity rules. They are checked, but the manager does not place guests by them.

use std::sync::LazyLock;

use super::{RESOURCES_FILE, audit, change, groups, resource_id};
use crate::Version;
use crate::api::param::{MISSING, UNKNOWN};
use crate::routes::collection::{Collection, Edit, Store};
use crate::routes::prelude::*;

const FILE: &str = "ha/rules";
const TYPES: &str = "node-affinity resource-affinity";

static RULES: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        one_of("affinity", "positive negative"),
        text("comment").max_len(4096),
        flag("disable"),
        groups::nodes_param(),
        text("resources").list(resource_id).required(),
        flag("strict"),
        one_of("type", TYPES).required(),
    ],
    kinds: &[
        ("node-affinity", "resources* nodes* strict disable comment"),
        ("resource-affinity", "resources* affinity* disable comment"),
    ],
    required_in_update: "type",
    contexts: Some(["create ha rule failed", "update HA rules failed", "delete ha rule failed"]),
    exists: "HA rule '{}' already defined",
    missing: "no such ha rule '{}'",
    missing_on_delete: Some(""),
    check,
    is_listed: |_, args, _, rule| {
        args.get("resource").is_none_or(|sid| list_of(rule, "resources").any(|own| own == sid))
    },
    show: |_, _, shown| shown["order"] = numeric(shown["order"].as_str().unwrap_or_default()),
    ..Collection::new(
        "/cluster/ha/rules",
        text("rule").format(formats::config_id),
        Store::File(FILE),
    )
});

pub(super) fn routes() -> Vec<Route> {
    let routes = [
        audit(RULES.list_route()).params([text("resource"), one_of("type", TYPES)]),
        audit(RULES.read_route()),
        change(RULES.create_route()).screened(require_type),
        change(RULES.update_route()).screened(require_type),
        change(RULES.delete_route()),
    ];
    routes.map(|route| route.only_in(Version::Pve9)).into()
}

/// Which options exist depends on the type, so without one, none does.
fn require_type(args: &Args) -> Result<()> {
    if args.get("type").is_some() {
        return Ok(());
    }
    let options =
        args.values.keys().filter(|name| !matches!(name.as_str(), "rule" | "digest" | "delete"));
    let errors = options.map(|name| (name.clone(), UNKNOWN.to_owned()));
    Err(Failure::params(errors.chain([("type".to_owned(), MISSING.to_owned())]).collect()))
}

fn check(cx: &Cx, edit: &mut Edit) -> Result<()> {
    edit.sort("resources");
    edit.sort("nodes");
    edit.new.retain(|name, value| name != "disable" || value == "1");
    if edit.get("resources").is_none() {
        fail!("no resources were specified");
    }
    let resources = list_of(&edit.new, "resources");
    let unmanaged: Vec<_> =
        resources.filter(|sid| !cx.file(RESOURCES_FILE).contains_key(*sid)).collect();
    if !unmanaged.is_empty() {
        fail!("cannot use unmanaged resource(s) {}.", unmanaged.join(", "));
    }
    let nodes = list_of(&edit.new, "nodes").filter_map(|node| node.split(':').next());
    let unknown: Vec<_> = nodes.filter(|node| !cx.nodes.contains_key(*node)).collect();
    if !unknown.is_empty() {
        fail!("cannot use non-existent node(s) {}.", unknown.join(", "));
    }
    if let Some(text) = conflict(cx, edit).filter(|_| edit.get("disable").is_none()) {
        fail!("400 Rule '{}' is invalid.\nresources: {text}", edit.id);
    }
    let last = edit.others.values().filter_map(|rule| rule.get("order")?.parse::<u32>().ok()).max();
    edit.new.entry("order".into()).or_insert((last.unwrap_or(0) + 1).to_string());
    Ok(())
}

fn conflict(cx: &Cx, edit: &Edit) -> Option<String> {
    let own: Vec<_> = list_of(&edit.new, "resources").collect();
    let peers = edit
        .others
        .values()
        .filter(|rule| has(rule, "type", edit.kind()) && !has(rule, "disable", "1"));
    let shared = |rule| list_of(rule, "resources").filter(|sid| own.contains(sid));
    let Some(affinity) = edit.get("affinity") else {
        let sid = peers.flat_map(shared).next()?;
        return Some(format!("resource '{sid}' is already used in another node affinity rule"));
    };
    let opposite = if affinity == "positive" { "negative" } else { "positive" };
    let mut opposed = peers.filter(|rule| has(rule, "affinity", opposite));
    if own.len() < 2 {
        Some("rule is ineffective as there are less than two resources".into())
    } else if affinity == "negative"
        && (own.len() > cx.nodes.len() || cx.faults.has(&crate::faults::Fault::NoHaManager))
    {
        Some("rule defines more resources than available nodes".into())
    } else {
        let text =
            format!("rule shares two or more resources with a {opposite} resource affinity rule");
        opposed.any(|rule| shared(rule).count() > 1).then_some(text)
    }
}

/// Takes a resource out of the rules, and drops those that have none left.
pub(super) fn forget(world: &mut World, sid: &str) {
    world.file_mut(FILE).retain(|_, rule| {
        let rest =
            list_of(rule, "resources").filter(|own| *own != sid).collect::<Vec<_>>().join(",");
        let is_left = !rest.is_empty();
        rule.insert("resources".into(), rest);
        is_left
    });
}
