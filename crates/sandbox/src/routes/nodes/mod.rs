//! The nodes, and the version that they run.

mod certificates;
mod repositories;
mod settings;
mod x509;
mod zfs;

use super::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    let own = [
        get("/version", |cx, _| Ok(version(cx))).logged_in(),
        get("/nodes", list).logged_in(),
        get("/nodes/{node}/version", |cx, _| Ok(version(cx))).logged_in(),
        get("/nodes/{node}/status", status).needs("/nodes/{node}", &["Sys.Audit"]),
    ];
    let below = [certificates::routes(), repositories::routes(), settings::routes(), zfs::routes()];
    own.into_iter().chain(below.into_iter().flatten()).collect()
}

fn version(cx: &Cx) -> Value {
    let (release, version) = if cx.is_pve8() { ("8.3", "8.3.0") } else { ("9.2", "9.2.11") };
    json!({ "release": release, "version": version, "repoid": "14a22df35955d97d" })
}

fn uptime(cx: &Cx) -> u64 {
    3600 + cx.started.elapsed().as_secs()
}

/// A node as the cluster lists it. Its figures need Sys.Audit.
pub(super) fn cluster_entry(cx: &Cx, name: &str) -> Value {
    let online = !cx.faults.is_dead(name);
    let status = if online { "online" } else { "offline" };
    let mut entry = json!({ "id": format!("node/{name}"), "type": "node", "node": name, "status": status, "level": "" });
    if cx.may(&format!("/nodes/{name}"), "Sys.Audit") {
        entry = merged(
            entry,
            json!({ "maxcpu": cx.nodes[name].cpus, "maxmem": NODE_MEMORY, "maxdisk": NODE_DISK }),
        );
        if online {
            entry = merged(
                entry,
                json!({ "cpu": 0.01, "mem": NODE_MEMORY / 64, "disk": NODE_DISK / 16, "uptime": uptime(cx) }),
            );
        }
    }
    entry
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    Ok(cx
        .nodes
        .keys()
        .map(|name| merged(cluster_entry(cx, name), json!({ "ssl_fingerprint": cx.fingerprint })))
        .collect())
}

fn status(cx: &mut Cx, _: &Args) -> Result<Value> {
    let (cpus, version) = (cx.own_node().cpus, version(cx));
    let [number, repoid] =
        ["version", "repoid"].map(|key| version[key].as_str().unwrap_or_default());
    let (memory_free, disk_free) = (NODE_MEMORY - NODE_MEMORY / 64, NODE_DISK - NODE_DISK / 16);
    Ok(json!({
        "uptime": uptime(cx), "cpu": 0.01, "wait": 0, "idle": 0, "loadavg": ["0.00", "0.00", "0.00"],
        "cpuinfo": { "model": "Sandbox CPU", "cpus": cpus, "cores": cpus, "sockets": 1, "mhz": "2000.000", "hvm": "1", "flags": "", "user_hz": 100 },
        "memory": { "total": NODE_MEMORY, "used": NODE_MEMORY / 64, "free": memory_free, "available": memory_free },
        "rootfs": { "total": NODE_DISK, "used": NODE_DISK / 16, "free": disk_free, "avail": disk_free },
        "swap": { "total": 0, "used": 0, "free": 0 },
        "ksm": { "shared": 0 },
        "boot-info": { "mode": "efi", "secureboot": 0 },
        "current-kernel": { "sysname": "Linux", "release": "6.14.0-sandbox", "version": "#1", "machine": "x86_64" },
        "kversion": "Linux 6.14.0-sandbox #1",
        "pveversion": format!("pve-manager/{number}/{repoid}"),
    }))
}
