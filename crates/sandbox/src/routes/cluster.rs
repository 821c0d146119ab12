//! The cluster as a whole: its resources, membership, options and free ids.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::prelude::*;
use super::{guests, nodes, storage};

static NEXT_ID: LazyLock<Props> = LazyLock::new(|| Props::new([int("lower"), int("upper")]));

static TAG_STYLE: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        flag("case-sensitive"),
        text("color-map")
            .pattern(r"[\w+.-]+(:[0-9a-fA-F]{6}){1,2}(;[\w+.-]+(:[0-9a-fA-F]{6}){1,2})*"),
        one_of("ordering", "config alphabetical"),
        one_of("shape", "full circle dense none"),
    ])
});

pub(super) const KEYBOARDS: &str = "de de-ch da en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sv sl tr";

pub(super) fn routes() -> Vec<Route> {
    vec![
        get("/cluster/resources", resources)
            .logged_in()
            .params([one_of("type", "vm storage node sdn")]),
        get("/cluster/nextid", next_id).logged_in().params([vmid("vmid")]),
        get("/cluster/status", status).needs("/", &["Sys.Audit"]),
        get("/cluster/options", options).logged_in(),
        put("/cluster/options", set_options)
            .needs("/", &["Sys.Modify"])
            .params(datacenter_options()),
    ]
}

fn datacenter_options() -> Vec<Param> {
    let mac_prefix = r"[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){0,2}:?";
    let mut params = vec![
        text("consent-text").max_len(65536),
        one_of("console", "applet vv html5 xtermjs"),
        text("delete").list(formats::config_id),
        text("description").max_len(65536),
        text("email_from").format(formats::optional_email),
        one_of("fencing", "watchdog hardware both"),
        text("http_proxy").pattern("http://.*"),
        one_of("keyboard", KEYBOARDS),
        one_of(
            "language",
            "ar ca da de en es eu fa fr hr he it ja ka kr nb nl nn pl pt_BR ru sl sv tr ukr zh_CN zh_TW",
        ),
        text("mac_prefix").pattern(mac_prefix),
        int("max_workers").min(1),
        text("next-id").props(&NEXT_ID),
        text("tag-style").props(&TAG_STYLE),
        flag("migration_unsecure").unmodelled(),
    ];
    let others =
        "bwlimit crs ha migration notify registered-tags replication u2f user-tag-access webauthn";
    params.extend(others.split(' ').map(|name| text(name).unmodelled()));
    params
}

fn resources(cx: &mut Cx, args: &Args) -> Result<Value> {
    let wants = |kind| args.get("type").is_none_or(|wanted| wanted == kind);
    let mut list = Vec::new();
    if args.get("type").is_none() {
        let pools =
            cx.access.pools.keys().filter(|id| cx.may(&format!("/pool/{id}"), "Pool.Audit"));
        list.extend(
            pools.map(|id| json!({ "id": format!("/pool/{id}"), "type": "pool", "pool": id })),
        );
    }
    if wants("vm") {
        let visible =
            cx.guests.iter().filter(|guest| cx.may(&rights::acl_path(guest.vmid), "VM.Audit"));
        list.extend(visible.map(|guest| guest_resource(cx, guest)));
    }
    for node in cx.nodes.keys() {
        if wants("node") {
            list.push(merged(nodes::cluster_entry(cx, node), json!({ "cgroup-mode": 2 })));
        }
        let usable = cx
            .storages
            .values()
            .filter(|storage| wants("storage") && storage.is_on(node) && !storage.is_disabled());
        let visible =
            usable.filter(|storage| cx.may(&format!("/storage/{}", storage.id), "Datastore.Audit"));
        list.extend(visible.map(|storage| storage::cluster_entry(cx, storage, node)));
        // PVE 9 lists zones as networks, which no filter selects.
        if wants(if cx.is_pve8() { "sdn" } else { "network" }) {
            let zones = super::sdn::zones_on(cx, node);
            let visible = zones.filter(|zone| cx.may(&format!("/sdn/zones/{zone}"), "SDN.Audit"));
            list.extend(visible.map(|zone| zone_resource(cx, node, zone)));
        }
    }
    Ok(list.into())
}

fn guest_resource(cx: &Cx, guest: &Guest) -> Value {
    let pool =
        cx.access.pool_of(guest.vmid).filter(|pool| cx.may(&format!("/pool/{pool}"), "Pool.Audit"));
    let tags = guest.get("tags").filter(|tags| !tags.trim().is_empty());
    merged(
        guests::cluster_entry(cx, guest),
        json!({ "pool": pool, "tags": tags, "lock": guest.get("lock"), "hastate": super::ha::state(cx, guest) }),
    )
}

fn zone_resource(cx: &Cx, node: &str, zone: &str) -> Value {
    let entry = if cx.is_pve8() {
        json!({ "id": format!("sdn/{node}/{zone}"), "type": "sdn", "sdn": zone })
    } else {
        json!({ "id": format!("network/{node}/zone/{zone}"), "type": "network", "network-type": "zone", "network": zone })
    };
    merged(entry, json!({ "node": node, "status": "ok" }))
}

fn next_id(cx: &mut Cx, args: &Args) -> Result<Value> {
    let is_free = |vmid: &u32| cx.guests.get(*vmid).is_none();
    if let Some(vmid) = args.parsed("vmid") {
        let taken = || Failure::param("vmid", format!("VM {vmid} already exists"));
        return is_free(&vmid).then(|| vmid.to_string().into()).ok_or_else(taken);
    }
    let range = NEXT_ID.read(cx.datacenter.get("next-id").map_or("", String::as_str));
    let bound =
        |key, default| range.get(key).and_then(|value| value.parse().ok()).unwrap_or(default);
    let (lower, upper) = (bound("lower", 100), bound("upper", 1_000_000));
    match (lower..upper).find(is_free) {
        Some(vmid) => Ok(vmid.to_string().into()),
        None => fail!("unable to get any free VMID in range [{lower}, {upper}]"),
    }
}

fn status(cx: &mut Cx, _: &Args) -> Result<Value> {
    let cluster = cx.is_cluster().then(|| {
        json!({
            "id": "cluster", "type": "cluster", "name": cx.cluster_name, "version": 1,
            "nodes": cx.nodes.len(), "quorate": u8::from(cx.is_quorate()),
        })
    });
    let members = cx.nodes.iter().zip(usize::from(cx.is_cluster())..).map(|((name, node), number)| {
        json!({
            "id": format!("node/{name}"), "type": "node", "name": name, "nodeid": number, "level": "",
            "ip": node.address.to_string(), "local": u8::from(*name == cx.node), "online": u8::from(!cx.faults.is_dead(name)),
        })
    });
    Ok(cluster.into_iter().chain(members).collect())
}

fn options(cx: &mut Cx, _: &Args) -> Result<Value> {
    let visible =
        cx.guests.iter().filter(|guest| cx.may(&rights::acl_path(guest.vmid), "VM.Audit"));
    let tags: BTreeSet<_> =
        visible.filter_map(|guest| guest.get("tags")).flat_map(formats::split_list).collect();
    let mut answer = json!({ "allowed-tags": tags });
    let auditor = cx.may("/", "Sys.Audit");
    if auditor {
        answer = merged(answer, json!({ "description": "", "mac_prefix": "BC:24:11" }));
    }
    for (name, value) in cx
        .datacenter
        .iter()
        .filter(|(name, _)| auditor || matches!(name.as_str(), "console" | "tag-style"))
    {
        answer[name] = match name.as_str() {
            "next-id" => json!(NEXT_ID.read(value)),
            "tag-style" => json!(TAG_STYLE.read(value)),
            "max_workers" => numeric(value),
            _ => json!(value),
        };
    }
    Ok(answer)
}

fn set_options(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.edit_cluster_file("datacenter_cfg", "setting options failed", |cx| {
        for (name, value) in
            args.iter().filter(|(name, _)| !matches!(*name, "delete" | "migration_unsecure"))
        {
            let value = if name == "tag-style" {
                TAG_STYLE.print(&TAG_STYLE.read(value))
            } else {
                value.to_owned()
            };
            cx.datacenter.insert(name.to_owned(), value);
        }
        cx.datacenter.retain(|name, _| !args.list("delete").any(|doomed| doomed == name));
        Ok(Value::Null)
    })
}
