//! HA groups, which PVE 9 has replaced by rules.

use std::sync::LazyLock;

use super::{RESOURCES_FILE, audit, change};
use crate::Version;
use crate::api::Param;
use crate::routes::collection::{Collection, Store};
use crate::routes::prelude::*;

pub(super) const FILE: &str = "ha/groups";

static GROUPS: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        text("comment").max_len(4096),
        nodes_param().required(),
        flag("nofailback"),
        flag("restricted"),
        one_of("type", "group"),
    ],
    kinds: &[("group", "nodes* comment nofailback restricted")],
    default_kind: Some("group"),
    noun: "ha group",
    exists: "ha group ID '{}' already defined",
    missing: "no such ha group '{}'",
    missing_on_delete: Some(""),
    check: |_, edit| {
        edit.sort("nodes");
        Ok(())
    },
    release: |cx, id, _| match cx
        .file(RESOURCES_FILE)
        .iter()
        .find(|(_, entry)| has(entry, "group", id))
    {
        Some((sid, _)) => fail!("ha group is used by service '{sid}'"),
        None => Ok(()),
    },
    ..Collection::new(
        "/cluster/ha/groups",
        text("group").format(formats::config_id),
        Store::File(FILE),
    )
});

/// Nodes, each with an optional priority.
pub(super) fn nodes_param() -> Param {
    text("nodes").list(|value| {
        let (node, priority) = value.split_once(':').unwrap_or((value, "0"));
        formats::ensure(formats::node(node).is_ok() && formats::is_digits(priority), || {
            format!("unable to parse HA node entry '{value}'")
        })
    })
}

pub(super) fn routes() -> Vec<Route> {
    let (all, one, key) = (GROUPS.path, GROUPS.entry_path(), || [GROUPS.key.clone()]);
    let refusal = |method, path, action: &'static str| {
        Route::new(method, path, move |_, _| {
            fail!("cannot {action}: ha groups have been migrated to rules")
        })
    };
    let old = [
        audit(GROUPS.list_route()),
        audit(GROUPS.read_route()),
        change(GROUPS.create_route()),
        change(GROUPS.update_route()),
        change(GROUPS.delete_route()),
    ];
    let new = [
        audit(refusal("GET", all, "index groups")),
        audit(refusal("GET", one, "read group")).params(key()),
        change(GROUPS.for_creation(refusal("POST", all, "create group"))),
        change(GROUPS.for_update(refusal("PUT", one, "update group"))),
        change(refusal("DELETE", one, "delete group")).params(key()),
    ];
    let old = old.map(|route| route.only_in(Version::Pve8));
    old.into_iter().chain(new.map(|route| route.only_in(Version::Pve9))).collect()
}
