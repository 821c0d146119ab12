//! Software-defined networks. Edits are staged, and take effect when the whole is applied.

mod controllers;
mod fabrics;
mod lock;
mod subnets;
mod vnets;
mod zones;

pub(super) use lock::with_lock;
pub(super) use vnets::{require_vnet, vnet_param, zone_of};

use super::collection::{Collection, Store};
use super::prelude::*;
use crate::api::Param;

const ZONES: &str = "sdn/zones";
const VNETS: &str = "sdn/vnets";
const SUBNETS: &str = "sdn/subnets";
const CONTROLLERS: &str = "sdn/controllers";
const FABRICS: &str = "sdn/fabrics";
const FABRIC_NODES: &str = "sdn/fabric-nodes";
const FILES: [&str; 6] = [ZONES, VNETS, SUBNETS, CONTROLLERS, FABRICS, FABRIC_NODES];

const MAY_SEE: &[&str] = &["SDN.Audit", "SDN.Allocate"];

pub(super) fn routes() -> Vec<Route> {
    let whole = |route: Route| {
        route.needs("/sdn", &["SDN.Allocate"]).params([lock_token(), flag("release-lock")])
    };
    let own = vec![
        whole(put("/cluster/sdn", apply)),
        whole(post("/cluster/sdn/rollback", roll_back)).only_in(crate::Version::Pve9),
    ];
    [
        own,
        controllers::routes(),
        fabrics::routes(),
        subnets::routes(),
        vnets::routes(),
        zones::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn lock_token() -> Param {
    text("lock-token").since_9()
}

/// A short id that starts with a letter.
fn short_id(value: &str, what: &str) -> formats::Verdict {
    formats::ensure(formats::is_identifier(value, ""), || {
        format!("{what} ID '{value}' contains illegal characters")
    })
}

fn running<'a>(world: &'a World, file: &str) -> &'a Sections {
    world.file(&format!("{file}.running"))
}

/// The zones that are in effect on a node.
pub(super) fn zones_on<'a>(world: &'a World, node: &'a str) -> impl Iterator<Item = &'a str> {
    let is_here = move |zone| {
        list_of(zone, "nodes").next().is_none() || list_of(zone, "nodes").any(|own| own == node)
    };
    let zones = running(world, ZONES).iter().filter(move |(_, zone)| is_here(zone));
    zones.map(|(id, _)| id.as_str()).chain(["localnetwork"])
}

/// It reloads every node's network, and so applies their staged interfaces too.
fn apply(cx: &mut Cx, _: &Args) -> Result<Value> {
    cx.require_quorum()?;
    for file in FILES {
        let staged = cx.file(file).clone();
        *cx.file_mut(&format!("{file}.running")) = staged;
    }
    cx.fork("reloadnetworkall", "", |cx| {
        cx.work(0.3)?;
        for name in cx.nodes.keys().cloned().collect::<Vec<_>>() {
            let vnets = running(cx, VNETS)
                .iter()
                .filter_map(|(id, vnet)| Some((id.clone(), vnet.get("zone")?.clone())));
            let vnets =
                vnets.filter(|(_, zone)| zones_on(cx, &name).any(|here| here == zone)).collect();
            cx.nodes[&name].vnets = vnets;
            super::network::apply(&mut cx.nodes[&name]);
        }
        Ok(())
    })
}

fn roll_back(cx: &mut Cx, _: &Args) -> Result<Value> {
    cx.require_quorum()?;
    for file in FILES {
        let running = running(cx, file).clone();
        *cx.file_mut(file) = running;
    }
    Ok(Value::Null)
}

/// The routes that list and read a collection as it is staged, as it runs, or as the two differ.
fn views(collection: &'static Collection) -> [Route; 2] {
    let list = Route::new("GET", collection.path, |cx, args| {
        let mut list = collection.list(cx, args, &viewed(collection, cx, args))?;
        for entry in list.as_array_mut().into_iter().flatten() {
            mark_pending(collection, cx, args, entry);
        }
        Ok(list)
    });
    let read = Route::new("GET", collection.entry_path(), |cx, args| {
        let mut entry = collection.read(cx, args, &viewed(collection, cx, args))?;
        mark_pending(collection, cx, args, &mut entry);
        Ok(entry)
    });
    [list, read.params([collection.key.clone()])]
        .map(|route| route.params([flag("pending"), flag("running")]))
}

fn file_of(collection: &Collection) -> &'static str {
    let (Store::File(file) | Store::Model(file, ..)) = collection.store;
    file
}

fn viewed(collection: &Collection, cx: &Cx, args: &Args) -> Sections {
    let (staged, running) = (cx.file(file_of(collection)), running(cx, file_of(collection)));
    match (args.flag("pending"), args.flag("running")) {
        (true, _) => staged.clone().into_iter().chain(running.clone()).collect(),
        (false, true) => running.clone(),
        (false, false) => staged.clone(),
    }
}

/// Leaves the running values in an entry, and puts those that are staged under `pending`.
fn mark_pending(collection: &Collection, cx: &Cx, args: &Args, entry: &mut Value) {
    let Some(entry) = entry.as_object_mut().filter(|_| args.flag("pending")) else { return };
    entry.insert("digest".into(), Value::Null);
    let (file, id) = (file_of(collection), entry[collection.key.name].as_str().unwrap_or_default());
    let (state, mut pending) = match (running(cx, file).get(id), cx.file(file).get(id)) {
        (None, Some(staged)) => ("new", staged.clone()),
        (Some(running), Some(staged)) if running != staged => {
            let gone = running.keys().filter(|name| !staged.contains_key(*name));
            let mut changed = staged.clone();
            changed.retain(|name, value| running.get(name) != Some(value));
            changed.extend(gone.map(|name| (name.clone(), "deleted".to_owned())));
            ("changed", changed)
        }
        (_, None) => ("deleted", Fields::new()),
        _ => return,
    };
    pending.retain(|name, _| name != "type" && name != "vnet");
    if state == "new" {
        entry.retain(|name, _| !pending.contains_key(name));
    }
    entry.insert("state".into(), state.into());
    entry.insert("pending".into(), typed(&pending, &collection.options));
}
