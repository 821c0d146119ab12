//! ZFS pools on a node's disks. Every device that is named is taken to exist.

use std::sync::LazyLock;

use crate::routes::prelude::*;

const LEVELS: &str = "single mirror raid10 raidz raidz2 raidz3 draid draid2 draid3";

static DRAID: LazyLock<Props> =
    LazyLock::new(|| Props::new([int("data").min(1).required(), int("spares").min(0).required()]));

pub(super) fn routes() -> Vec<Route> {
    let (all, one) = ("/nodes/{node}/disks/zfs", "/nodes/{node}/disks/zfs/{name}");
    let name = || text("name").format(formats::storage_id).required();
    vec![
        get(all, list).needs("/", &["Sys.Audit"]),
        get(one, read).needs("/", &["Sys.Audit"]).params([name()]),
        post(all, create).needs("/", &["Sys.Modify"]).params([
            name(),
            text("devices").list(formats::anything).required(),
            one_of("raidlevel", LEVELS).required(),
            flag("add_storage").unmodelled(),
            int("ashift").range(9, 16),
            one_of("compression", "on off gzip lz4 lzjb zle zstd"),
            text("draid-config").props(&DRAID),
        ]),
        delete(one, destroy).needs("/", &["Sys.Modify"]).params([
            name(),
            flag("cleanup-config").unmodelled(),
            flag("cleanup-disks"),
        ]),
    ]
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let pool = |name| json!({ "name": name, "health": "ONLINE", "size": NODE_DISK, "free": NODE_DISK, "alloc": 0, "frag": 0, "dedup": 1 });
    Ok(cx.own_node().zfs_pools.keys().map(pool).collect())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("name");
    let Some(devices) = cx.own_node().zfs_pools.get(name) else {
        fail!("command '/sbin/zpool status -P {name}' failed: exit code 1")
    };
    let child = |device| json!({ "name": device, "state": "ONLINE", "msg": "", "leaf": 1 });
    let children: Value = devices.iter().map(child).collect();
    Ok(
        json!({ "name": name, "state": "ONLINE", "errors": "No known data errors", "children": children }),
    )
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (name, node) = (args.text("name").to_owned(), cx.node.clone());
    let devices: Vec<_> = args.list("devices").map(str::to_owned).collect();
    let pools = &cx.own_node().zfs_pools;
    if let Some(used) = pools.values().flatten().find(|used| devices.contains(used)) {
        fail!("device '{used}' is already in use");
    }
    if pools.contains_key(&name) {
        fail!("pool '{name}' already exists on node '{node}'");
    }
    match (args.text("raidlevel"), devices.len()) {
        ("single", 2..) => fail!("please give only one disk for single disk mode"),
        ("mirror", ..2) => fail!("mirror needs at least 2 disks"),
        (level @ "raidz", ..3) => fail!("{level} needs at least 3 disks"),
        (level @ ("raid10" | "raidz2"), ..4) => fail!("{level} needs at least 4 disks"),
        (level @ "raidz3", ..5) => fail!("{level} needs at least 5 disks"),
        _ => {}
    }
    cx.fork("zfscreate", name.clone(), move |cx| {
        cx.own_node_mut().zfs_pools.insert(name, devices);
        Ok(())
    })
}

fn destroy(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("name").to_owned();
    cx.fork("zfsremove", name.clone(), move |cx| match cx.own_node_mut().zfs_pools.remove(&name) {
        Some(_) => Ok(()),
        None => fail!("command 'zpool destroy {name}' failed: exit code 1"),
    })
}
