//! A node's package sources: Proxmox's own, each in a file of its own.

use crate::routes::prelude::*;

const PATH: &str = "/nodes/{node}/apt/repositories";

/// Handle, name, file below `sources.list.d`, folder on the server, and component.
const STANDARD: [[&str; 5]; 6] = [
    ["enterprise", "Enterprise", "pve-enterprise", "pve", "pve-enterprise"],
    ["no-subscription", "No-Subscription", "proxmox", "pve", "pve-no-subscription"],
    ["test", "Test", "proxmox", "pve", "pve-test"],
    ["ceph-squid-enterprise", "Ceph Squid Enterprise", "ceph", "ceph-squid", "enterprise"],
    [
        "ceph-squid-no-subscription",
        "Ceph Squid No-Subscription",
        "ceph",
        "ceph-squid",
        "no-subscription",
    ],
    ["ceph-squid-test", "Ceph Squid Test", "ceph", "ceph-squid", "test"],
];

pub(super) fn routes() -> Vec<Route> {
    let modify = |route: Route| {
        route.needs("/nodes/{node}", &["Sys.Modify"]).params([text("digest").max_len(80)])
    };
    vec![
        get(PATH, list).needs("/nodes/{node}", &["Sys.Audit"]),
        modify(put(PATH, add)).params([text("handle").required()]),
        modify(post(PATH, switch)).params([
            text("path").required(),
            int("index").required(),
            flag("enabled"),
        ]),
    ]
}

fn standard(handle: &str) -> Option<[&'static str; 5]> {
    STANDARD.into_iter().find(|[own, ..]| *own == handle)
}

fn file_of(handle: &str) -> String {
    let [_, _, file, ..] = standard(handle).unwrap_or_default();
    format!("/etc/apt/sources.list.d/{file}.sources")
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let sources = &cx.own_node().repositories;
    let entry = |(handle, enabled): (&String, &bool)| {
        let [.., folder, component] = standard(handle).unwrap_or_default();
        let site =
            if handle.ends_with("enterprise") { "https://enterprise" } else { "http://download" };
        json!({
            "Types": ["deb"], "URIs": [format!("{site}.proxmox.com/debian/{folder}")], "Suites": ["trixie"],
            "Components": [component], "Enabled": u8::from(*enabled), "FileType": "sources",
        })
    };
    let paths: std::collections::BTreeSet<_> = sources.keys().map(|own| file_of(own)).collect();
    let files = paths.iter().map(|path| {
        let entries = sources.iter().filter(|(handle, _)| file_of(handle) == *path).map(entry);
        json!({ "path": path, "file-type": "sources", "digest": [], "repositories": entries.collect::<Value>() })
    });
    let known = STANDARD.map(|[handle, name, ..]| {
        let status = sources.get(handle).copied().map(u8::from);
        compact(json!({ "handle": handle, "name": name, "description": format!("The {name} repository."), "status": status }))
    });
    Ok(json!({
        "digest": digest(sources), "errors": [], "infos": [],
        "files": files.collect::<Value>(), "standard-repos": known,
    }))
}

fn require_digest(cx: &Cx, args: &Args) -> Result<()> {
    require_unchanged(args, &cx.own_node().repositories)
}

fn add(cx: &mut Cx, args: &Args) -> Result<Value> {
    require_digest(cx, args)?;
    let handle = args.text("handle");
    if standard(handle).is_none() {
        fail!("unknown repository handle '{handle}'");
    }
    cx.own_node_mut().repositories.insert(handle.to_owned(), true);
    Ok(Value::Null)
}

fn switch(cx: &mut Cx, args: &Args) -> Result<Value> {
    require_digest(cx, args)?;
    let path = args.text("path");
    let all = cx.own_node_mut().repositories.iter_mut();
    let mut entries = all.filter(|(handle, _)| file_of(handle) == path).peekable();
    if entries.peek().is_none() {
        fail!("invalid path '{path}'");
    }
    let Some((_, enabled)) = args.parsed("index").and_then(|index| entries.nth(index)) else {
        fail!("invalid index {}", args.text("index"))
    };
    *enabled = args.flag_or("enabled", *enabled);
    Ok(Value::Null)
}
