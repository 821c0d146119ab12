//! OSDs, and the disks that they are made on.

use super::{audit, modify, require_monitor};
use crate::routes::prelude::*;

const OSDS: &str = "ceph/osd";
/// Each node has these. The first holds its system.
const DISKS: [&str; 4] = ["/dev/sda", "/dev/sdb", "/dev/sdc", "/dev/sdd"];

pub(super) fn routes() -> Vec<Route> {
    let id = || [int("osdid").required()];
    let service = |path, handler| {
        modify(post(path, handler))
            .params([text("service").pattern(r"(ceph|mon|mds|osd|mgr)(\.[a-zA-Z0-9\-]+)?")])
    };
    vec![
        get("/nodes/{node}/disks/list", disks)
            .guarded(|cx, args| {
                cx.require("/", "Sys.Audit")
                    .or_else(|_| cx.require(&format!("/nodes/{}", args.text("node")), "Sys.Audit"))
            })
            .params([
                flag("include-partitions").unmodelled(),
                flag("skipsmart"),
                text("type").unmodelled(),
            ]),
        audit(get("/nodes/{node}/ceph/osd", tree)),
        post("/nodes/{node}/ceph/osd", create)
            .params([text("dev").required(), text("crush-device-class"), flag("encrypted")])
            .params(
                ["db_dev", "db_dev_size", "wal_dev", "wal_dev_size", "osds-per-device"]
                    .map(|name| text(name).unmodelled()),
            ),
        delete("/nodes/{node}/ceph/osd/{osdid}", destroy).params(id()).params([flag("cleanup")]),
        modify(post("/nodes/{node}/ceph/osd/{osdid}/in", |cx, args| {
            set(cx, args.text("osdid"), "in", "1")
        }))
        .params(id()),
        modify(post("/nodes/{node}/ceph/osd/{osdid}/out", |cx, args| {
            set(cx, args.text("osdid"), "in", "0")
        }))
        .params(id()),
        modify(post("/nodes/{node}/ceph/osd/{osdid}/scrub", |cx, args| {
            find(cx, args.text("osdid")).map(|_| Value::Null)
        }))
        .params(id())
        .params([flag("deep")]),
        service("/nodes/{node}/ceph/start", |cx, args| switch(cx, args, "srvstart", "up")),
        service("/nodes/{node}/ceph/restart", |cx, args| switch(cx, args, "srvrestart", "up")),
        service("/nodes/{node}/ceph/stop", |cx, args| switch(cx, args, "srvstop", "down")),
    ]
}

fn find<'a>(cx: &'a Cx, id: &str) -> Result<&'a Fields> {
    require_monitor(cx)?;
    cx.file(OSDS).get(id).ok_or_else(|| Failure::new(format!("no such OSD '{id}'")))
}

fn set(cx: &mut Cx, id: &str, name: &str, value: &str) -> Result<Value> {
    find(cx, id)?;
    cx.file_mut(OSDS).entry(id.to_owned()).or_default().insert(name.to_owned(), value.to_owned());
    Ok(Value::Null)
}

fn osd_on(cx: &Cx, disk: &str) -> Option<i64> {
    cx.file(OSDS)
        .iter()
        .find(|(_, osd)| has(osd, "host", &cx.node) && has(osd, "dev", disk))?
        .0
        .parse()
        .ok()
}

fn is_used(cx: &Cx, disk: &str) -> bool {
    disk == DISKS[0] || cx.file("ceph/disks").contains_key(&format!("{}{disk}", cx.node))
}

fn disks(cx: &mut Cx, _: &Args) -> Result<Value> {
    let disk = |path: &&str| {
        let id = osd_on(cx, path);
        compact(json!({
            "devpath": path, "size": NODE_DISK, "gpt": u8::from(*path == DISKS[0]), "mounted": 0,
            "osdid": id.unwrap_or(-1), "osdid-list": Vec::from_iter(id), "used": is_used(cx, path).then_some("LVM"),
        }))
    };
    Ok(DISKS.iter().map(disk).collect())
}

fn tree(cx: &mut Cx, _: &Args) -> Result<Value> {
    require_monitor(cx)?;
    let osd = |(id, osd): (&String, &Fields)| {
        json!({
            "id": id, "name": format!("osd.{id}"), "type": "osd", "leaf": 1, "host": osd.get("host"), "status": osd.get("status"),
            "in": u8::from(has(osd, "in", "1")), "device_class": osd.get("class"),
        })
    };
    let host = |name: &String| {
        let own: Vec<_> =
            cx.file(OSDS).iter().filter(|(_, osd)| has(osd, "host", name)).map(osd).collect();
        (!own.is_empty())
            .then(|| json!({ "name": name, "type": "host", "leaf": 0, "children": own }))
    };
    let hosts: Value = cx.nodes.keys().filter_map(host).collect();
    Ok(
        json!({ "flags": "sortbitwise", "root": { "leaf": 0, "children": [{ "name": "default", "type": "root", "children": hosts }] } }),
    )
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    require_monitor(cx)?;
    let disk = args.text("dev").to_owned();
    if !DISKS.contains(&disk.as_str()) {
        fail!("unable to get device info for '{disk}'");
    } else if is_used(cx, &disk) {
        fail!("device '{disk}' is already in use");
    }
    let class = args.get("crush-device-class").unwrap_or("hdd");
    let osd = fields([
        ("host", &cx.node),
        ("dev", &disk),
        ("in", "1"),
        ("status", "up"),
        ("class", class),
    ]);
    cx.fork("cephcreateosd", disk.replace("/dev/", ""), move |cx| {
        cx.work(0.3)?;
        let (place, all) = (format!("{}{disk}", cx.node), cx.file_mut(OSDS));
        let id = (0..=all.len()).map(|id| id.to_string()).find(|id| !all.contains_key(id));
        all.extend(id.map(|id| (id, osd)));
        cx.file_mut("ceph/disks").insert(place, Fields::new());
        Ok(())
    })
}

fn destroy(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (id, cleans) = (args.text("osdid").to_owned(), args.flag("cleanup"));
    let osd = find(cx, &id)?;
    if !has(osd, "host", &cx.node) {
        fail!("OSD osd.{id} does not belong to node {}!", cx.node);
    } else if has(osd, "in", "1") {
        fail!("osd is in use (in == 1)");
    } else if has(osd, "status", "up") {
        fail!("osd is still running (up == 1)");
    }
    let place = format!("{}{}", cx.node, osd["dev"]);
    cx.fork("cephdestroyosd", format!("osd.{id}"), move |cx| {
        cx.file_mut(OSDS).remove(&id);
        cx.file_mut("ceph/disks").retain(|disk, _| !cleans || *disk != place);
        Ok(())
    })
}

fn switch(cx: &mut Cx, args: &Args, task: &'static str, status: &'static str) -> Result<Value> {
    let Some(id) = args.text("service").strip_prefix("osd.").map(str::to_owned) else {
        return Err(Failure::unmodelled("a Ceph service other than one OSD"));
    };
    cx.fork(task, format!("osd.{id}"), move |cx| set(cx, &id, "status", status).map(drop))
}
