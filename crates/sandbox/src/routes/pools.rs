//! Resource pools.

use super::prelude::*;
use super::{guests, storage};

pub(super) fn routes() -> Vec<Route> {
    let id = || text("poolid").format(formats::pool_id);
    let kind = || one_of("type", "qemu lxc storage");
    let change =
        |route: Route| route.needs("/pool/{poolid}", &["Pool.Allocate"]).params([id().required()]);
    let members = || {
        [
            flag("allow-move"),
            text("comment"),
            flag("delete"),
            text("storage").list(formats::storage_id),
            text("vms").list(formats::vmid),
        ]
    };
    vec![
        get("/pools", list).logged_in().params([id(), kind().requires("poolid")]),
        get("/pools/{poolid}", read)
            .needs("/pool/{poolid}", &["Pool.Audit"])
            .params([id().required(), kind()]),
        change(post("/pools", create)).params([text("comment")]),
        change(put("/pools", update)).params(members()),
        change(put("/pools/{poolid}", update)).params(members()),
        change(delete("/pools", remove)),
        change(delete("/pools/{poolid}", remove)),
    ]
}

fn find<'a>(world: &'a World, id: &str) -> Result<&'a Pool> {
    world.access.pools.get(id).ok_or_else(|| Failure::new(format!("pool '{id}' does not exist")))
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    // The server does not enforce Pool.Audit on this form.
    if args.get("poolid").is_some() {
        return Ok(json!([read(cx, args)?]));
    }
    let visible =
        cx.access.pools.iter().filter(|(id, _)| cx.may(&format!("/pool/{id}"), "Pool.Audit"));
    Ok(visible
        .map(|(id, pool)| compact(json!({ "poolid": id, "comment": pool.comment })))
        .collect())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("poolid");
    let pool = find(cx, id)?;
    let guests = pool
        .guests
        .iter()
        .filter_map(|vmid| cx.guests.get(*vmid))
        .map(|guest| guests::cluster_entry(cx, guest));
    let storages =
        pool.storages.iter().filter_map(|id| cx.storages.get(id)).filter_map(|storage| {
            let node =
                [&cx.node].into_iter().chain(cx.nodes.keys()).find(|node| storage.is_on(node))?;
            Some(storage::cluster_entry(cx, storage, node))
        });
    let wanted = |member: &Value| args.get("type").is_none_or(|kind| member["type"] == kind);
    let members: Vec<_> = guests.chain(storages).filter(wanted).collect();
    Ok(compact(json!({ "poolid": id, "comment": pool.comment, "members": members })))
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("poolid");
    cx.edit_cluster_file("user_cfg", "create pool failed", |cx| {
        if cx.access.pools.contains_key(id) {
            fail!("pool '{id}' already exists");
        }
        if let Some((parent, _)) =
            id.rsplit_once('/').filter(|(parent, _)| !cx.access.pools.contains_key(*parent))
        {
            fail!("parent '{parent}' of pool '{id}' does not exist");
        }
        let comment = args.non_empty("comment");
        cx.access.pools.insert(id.to_owned(), Pool { comment, ..Pool::default() });
        Ok(Value::Null)
    })
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (id, removing) = (args.text("poolid"), args.flag("delete"));
    cx.edit_cluster_file("user_cfg", "update pools failed", |cx| {
        let mut pool = find(cx, id)?.clone();
        if args.get("comment").is_some() {
            pool.comment = args.non_empty("comment");
        }
        for vmid in args.list("vms").filter_map(|vmid| vmid.parse().ok()) {
            cx.require_any(&rights::acl_path(vmid), &["Permissions.Modify", "VM.Allocate"])?;
            match (removing, cx.access.pool_of(vmid)) {
                (true, _) if !pool.guests.remove(&vmid) => fail!("VM {vmid} is not a pool member"),
                (false, _) if !pool.guests.insert(vmid) => {
                    fail!("VM {vmid} is already a pool member")
                }
                (false, Some(other)) if !args.flag("allow-move") => {
                    fail!("VM {vmid} belongs already to pool '{other}' and 'allow-move' is not set")
                }
                (false, Some(other)) => cx.require(&format!("/pool/{other}"), "Pool.Allocate")?,
                _ => {}
            }
        }
        for storage in args.list("storage") {
            cx.require_any(
                &format!("/storage/{storage}"),
                &["Permissions.Modify", "Datastore.Allocate"],
            )?;
            match removing {
                true if !pool.storages.remove(storage) => {
                    fail!("Storage '{storage}' is not a pool member")
                }
                false if !pool.storages.insert(storage.to_owned()) => {
                    fail!("Storage '{storage}' is already a pool member")
                }
                _ => {}
            }
        }
        for other in cx.access.pools.values_mut() {
            other.guests.retain(|vmid| !pool.guests.contains(vmid));
        }
        cx.access.pools.insert(id.to_owned(), pool);
        Ok(Value::Null)
    })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("poolid");
    cx.edit_cluster_file("user_cfg", "delete pool failed", |cx| {
        let pool = find(cx, id)?;
        let child = cx.access.pools.keys().find(|other| other.starts_with(&format!("{id}/")));
        let guest = pool.guests.iter().find(|vmid| cx.guests.get(**vmid).is_some());
        let storage = pool.storages.iter().find(|storage| cx.storages.contains_key(*storage));
        let held = [
            child.map(|id| format!("pool '{id}'")),
            guest.map(|id| format!("VM {id}")),
            storage.map(|id| format!("storage '{id}'")),
        ];
        if let Some(member) = held.into_iter().flatten().next() {
            fail!("pool '{id}' is not empty (contains {member})");
        }
        cx.access.pools.remove(id);
        cx.access.revoke(|path, _| path.strip_prefix("/pool/") == Some(id));
        Ok(Value::Null)
    })
}
