//! High availability: which guests are managed, and a manager that starts, stops and moves them.

mod groups;
mod manager;
mod rules;

use std::sync::LazyLock;

pub(super) use manager::{Wish, divert};

use super::collection::{Collection, Edit, Store};
use super::prelude::*;
use crate::faults::Fault;

const RESOURCES_FILE: &str = "ha/resources";

static RESOURCES: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        text("comment").max_len(4096),
        flag("failback").since_9(),
        text("group").format(formats::config_id),
        int("max_relocate").min(0),
        int("max_restart").min(0),
        one_of("state", "started stopped enabled disabled ignored"),
        one_of("type", "ct vm"),
    ],
    contexts: Some([
        "create resource failed",
        "update resources config failed",
        "delete resource failed",
    ]),
    exists: "resource ID '{}' already defined",
    missing: "no such resource '{}'",
    identify: Some(identify),
    check,
    saved: manager::enforce,
    release: |cx, sid, args| {
        if args.flag_or("purge", true) {
            rules::forget(cx, sid);
        }
        Ok(())
    },
    ..Collection::new(
        "/cluster/ha/resources",
        text("sid").format(
            |value| {
                if formats::is_digits(value) { Ok(()) } else { resource_id(value) }
            },
        ),
        Store::File(RESOURCES_FILE),
    )
});

fn resource_id(value: &str) -> formats::Verdict {
    let valid = value
        .split_once(':')
        .is_some_and(|(kind, name)| formats::is_word(kind, "") && !name.is_empty());
    formats::ensure(valid, || "value does not look like a valid ha resource id".into())
}

fn audit(route: Route) -> Route {
    route.needs("/", &["Sys.Audit"])
}

fn change(route: Route) -> Route {
    route.needs("/", &["Sys.Console"])
}

pub(super) fn routes() -> Vec<Route> {
    let moving = |path| {
        change(post(path, request_move))
            .params([RESOURCES.key.clone(), text("node").format(formats::node).required()])
    };
    let mut routes = vec![
        audit(RESOURCES.list_route()).params([one_of("type", "ct vm")]),
        audit(RESOURCES.read_route()),
        change(RESOURCES.for_creation(post(RESOURCES.path, create))),
        change(RESOURCES.update_route()),
        change(delete(RESOURCES.entry_path(), remove))
            .params([RESOURCES.key.clone(), flag("purge").since_9()]),
        moving("/cluster/ha/resources/{sid}/migrate"),
        moving("/cluster/ha/resources/{sid}/relocate"),
        audit(get("/cluster/ha/status/current", current)),
    ];
    routes.extend(groups::routes().into_iter().chain(rules::routes()));
    routes
}

fn sid_of(guest: &Guest) -> String {
    format!("{}:{}", if guest.kind == GuestKind::Qemu { "vm" } else { "ct" }, guest.vmid)
}

fn guest_of<'a>(world: &'a World, sid: &str) -> Option<&'a Guest> {
    world.guests.get(sid.split_once(':')?.1.parse().ok()?)
}

fn identify(cx: &Cx, args: &Args) -> Result<String> {
    if args.get("group").is_some() && !cx.is_pve8() {
        fail!("invalid parameter 'group': ha groups have been migrated to rules");
    }
    let sid = args.text("sid");
    match sid.parse().map(|vmid| cx.guests.get(vmid)) {
        Ok(Some(guest)) => Ok(sid_of(guest)),
        Ok(None) => fail!("unable to detect SID from VMID - VM/CT {sid} does not exist"),
        Err(_) => Ok(sid.to_owned()),
    }
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.require_quorum()?;
    let sid = identify(cx, args)?;
    match sid.split_once(':').unwrap_or_default().0 {
        kind if args.get("type").is_some_and(|given| given != kind) => {
            fail!("types does not match")
        }
        "vm" | "ct" if guest_of(cx, &sid).is_some() => RESOURCES.create(cx, args),
        "vm" | "ct" => fail!("resource '{sid}' does not exist in cluster"),
        kind => fail!("unknown section type '{kind}'"),
    }
}

fn check(cx: &Cx, edit: &mut Edit) -> Result<()> {
    edit.set("type", edit.id.split(':').next().unwrap_or_default());
    match edit.get("group") {
        Some(group) if edit.changes("group") && !cx.file(groups::FILE).contains_key(group) => {
            fail!("HA group '{group}' does not exist")
        }
        _ => Ok(()),
    }
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let sid = identify(cx, args)?;
    if !cx.file(RESOURCES_FILE).contains_key(&sid) {
        fail!("cannot delete service '{sid}', not HA managed!");
    }
    RESOURCES.remove(cx, args)
}

fn request_move(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (sid, node) = (identify(cx, args)?, args.text("node"));
    if !guest_of(cx, &sid).is_some_and(|guest| is_managed(cx, guest)) {
        fail!("resource '{sid}' is not HA managed");
    }
    manager::relocate(cx, &sid, node);
    Ok(json!({ "sid": sid, "requested-node": node }))
}

fn is_managed(world: &World, guest: &Guest) -> bool {
    let entry = world.file(RESOURCES_FILE).get(&sid_of(guest));
    entry.is_some_and(|entry| !has(entry, "state", "ignored"))
}

/// What the manager says of a guest.
pub(super) fn state(world: &World, guest: &Guest) -> Option<&'static str> {
    if is_configured(world, guest) && !is_managed(world, guest) {
        return Some("ignored");
    }
    let known = is_managed(world, guest) && !world.faults.has(&Fault::NoHaManager);
    known.then(|| if guest.run.is_some() { "started" } else { "stopped" })
}

/// The `ha` member of a guest's status.
pub(super) fn status(world: &World, guest: &Guest) -> Value {
    let Some(entry) =
        world.file(RESOURCES_FILE).get(&sid_of(guest)).filter(|_| is_managed(world, guest))
    else {
        return json!({ "managed": 0 });
    };
    merged(
        json!({ "managed": 1, "state": state(world, guest) }),
        json!({ "group": entry.get("group") }),
    )
}

/// Whether the guest has an entry, even an ignored one, which stands in the way of destroying it.
pub(super) fn is_configured(world: &World, guest: &Guest) -> bool {
    world.file(RESOURCES_FILE).contains_key(&sid_of(guest))
}

/// The right to the parameter `ha-managed` of a new guest.
pub(super) fn require_enlisting(cx: &Cx, args: &Args) -> Result<()> {
    if args.flag("ha-managed") { cx.require("/", "Sys.Console") } else { Ok(()) }
}

/// Makes a new or restored guest a resource, if its request asks for that.
pub(super) fn enlist(world: &mut World, args: &Args) {
    let Some(sid) = world.guests.get(args.vmid()).filter(|_| args.flag("ha-managed")).map(sid_of)
    else {
        return;
    };
    let state = if args.flag("start") { "started" } else { "stopped" };
    let entry = fields([("type", &sid[..2]), ("state", state)]);
    world.file_mut(RESOURCES_FILE).entry(sid).or_default().extend(entry);
}

/// Takes a guest out of the resources, rules and jobs, and says whether it was a resource.
pub(super) fn purge(world: &mut World, vmid: u32) -> bool {
    super::jobs::purge(world, vmid);
    let mut found = false;
    for sid in [format!("vm:{vmid}"), format!("ct:{vmid}")] {
        found |= world.file_mut(RESOURCES_FILE).remove(&sid).is_some();
        rules::forget(world, &sid);
    }
    found
}

fn current(cx: &mut Cx, _: &Args) -> Result<Value> {
    let quorate = cx.is_quorate();
    let quorum = json!({
        "id": "quorum", "type": "quorum", "node": cx.node, "quorate": u8::from(quorate),
        "status": if quorate { "OK".to_owned() } else { format!("No quorum on node '{}'!", cx.node) },
    });
    let services = cx.file(RESOURCES_FILE).iter().filter_map(|(sid, entry)| {
        let guest = guest_of(cx, sid)?;
        let state = state(cx, guest).unwrap_or(if is_managed(cx, guest) { "queued" } else { "ignored" });
        Some(json!({
            "id": format!("service:{sid}"), "type": "service", "sid": sid, "node": guest.node, "state": state,
            "status": format!("{sid} ({}, {state})", guest.node),
            "request_state": entry.get("state").map_or("started", String::as_str),
        }))
    });
    Ok([quorum].into_iter().chain(services).collect())
}
