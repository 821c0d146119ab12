//! Storages as a node sees them.

mod content;
mod definitions;
mod transfer;

use super::prelude::*;

const STORAGE: &str = "/storage/{storage}";
const MAY_SEE: &[&str] = &["Datastore.Audit", "Datastore.AllocateSpace"];

pub(super) fn routes() -> Vec<Route> {
    let own = vec![
        get("/nodes/{node}/storage/{storage}/status", status)
            .needs_any(STORAGE, MAY_SEE)
            .params([id_param().required()]),
        get("/nodes/{node}/storage", list).logged_in().params([
            text("content").list(content_type),
            flag("enabled"),
            flag("format").unmodelled(),
            id_param(),
            text("target").format(formats::node),
        ]),
    ];
    [own, content::routes(), definitions::routes(), transfer::routes()]
        .into_iter()
        .flatten()
        .collect()
}

fn id_param() -> crate::api::Param {
    text("storage").format(formats::storage_id)
}

fn content_type(value: &str) -> formats::Verdict {
    let known = ["images", "rootdir", "vztmpl", "iso", "backup", "snippets", "import", "none"];
    formats::ensure(known.contains(&value), || format!("invalid content type '{value}'"))
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    let usable = |storage: &Storage| !storage.is_disabled() && storage.is_on(&cx.node);
    let wanted = |storage: &&Storage| {
        args.get("storage").is_none_or(|id| id == storage.id)
            && (args.text("content").is_empty()
                || args.list("content").any(|content| storage.holds(content)))
            && args
                .get("target")
                .filter(|target| *target != cx.node)
                .is_none_or(|target| storage.is_shared() && storage.is_on(target))
            && (usable(storage) || !args.flag("enabled"))
            && cx.may_any(&format!("/storage/{}", storage.id), MAY_SEE)
    };
    let entry = |storage: &Storage| {
        let (total, used) = if usable(storage) {
            (STORAGE_SIZE, used_bytes(cx, storage, &cx.node))
        } else {
            (0, 0)
        };
        #[expect(clippy::cast_precision_loss, reason = "a figure for display")]
        let fraction = (total > 0).then(|| used as f64 / total as f64);
        compact(json!({
            "storage": storage.id, "type": storage.kind(), "content": storage.content(),
            "shared": u8::from(storage.is_shared()), "enabled": u8::from(usable(storage)), "active": u8::from(usable(storage)),
            "total": total, "used": used, "avail": total - used, "used_fraction": fraction,
        }))
    };
    Ok(cx.storages.values().filter(wanted).map(entry).collect())
}

fn status(cx: &mut Cx, args: &Args) -> Result<Value> {
    let storage = cx.active_storage(&cx.node, args.text("storage"))?;
    let used = used_bytes(cx, storage, &cx.node);
    Ok(json!({
        "type": storage.kind(), "content": storage.content(), "shared": u8::from(storage.is_shared()),
        "enabled": 1, "active": 1, "total": STORAGE_SIZE, "used": used, "avail": STORAGE_SIZE - used,
    }))
}

/// Volumes are thin: each is taken to be a hundredth full.
fn used_bytes(cx: &Cx, storage: &Storage, node: &str) -> u64 {
    let sizes = cx.volumes_on(storage, node, "").map(|(_, volume)| volume.size / 100);
    sizes.fold(0, u64::saturating_add).min(STORAGE_SIZE)
}

/// A storage on one node, as `/cluster/resources` and pools list it.
pub(super) fn cluster_entry(cx: &Cx, storage: &Storage, node: &str) -> Value {
    json!({
        "id": format!("storage/{node}/{}", storage.id), "type": "storage", "storage": storage.id, "node": node,
        "status": "available", "plugintype": storage.kind(), "content": storage.content(),
        "shared": u8::from(storage.is_shared()), "maxdisk": STORAGE_SIZE, "disk": used_bytes(cx, storage, node),
    })
}
