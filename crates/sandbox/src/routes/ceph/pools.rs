//! Replicated Ceph pools.

use super::{audit, modify, require_monitor};
use crate::api::Param;
use crate::routes::prelude::*;

const POOLS: &str = "ceph/pool";

fn options() -> Vec<Param> {
    vec![
        one_of("application", "rbd cephfs rgw"),
        text("crush_rule"),
        int("min_size").range(1, 7),
        one_of("pg_autoscale_mode", "on off warn"),
        int("pg_num").range(1, 32768),
        int("pg_num_min").max(32768),
        int("size").range(1, 7),
        text("target_size").pattern(r"(\d+(\.\d+)?)([KMGT])?"),
        number("target_size_ratio"),
    ]
}

pub(super) fn routes() -> Vec<Route> {
    let settable = |route: Route| {
        modify(route).params(options()).params([text("name").pattern(r"[^:/\s]+").required()])
    };
    let name = || text("name").required();
    vec![
        audit(get("/nodes/{node}/ceph/pool", list)),
        settable(post("/nodes/{node}/ceph/pool", create))
            .params([flag("add_storages").unmodelled(), text("erasure-coding").unmodelled()]),
        settable(put("/nodes/{node}/ceph/pool/{name}", update)),
        audit(get("/nodes/{node}/ceph/pool/{name}/status", status))
            .params([name(), flag("verbose")]),
        modify(delete("/nodes/{node}/ceph/pool/{name}", destroy)).params([
            name(),
            flag("force"),
            flag("remove_ecprofile"),
            flag("remove_storages").unmodelled(),
        ]),
    ]
}

fn find<'a>(cx: &'a Cx, name: &str) -> Result<&'a Fields> {
    require_monitor(cx)?;
    cx.file(POOLS)
        .get(name)
        .ok_or_else(|| Failure::new(format!("mon_cmd failed - unrecognized pool '{name}'")))
}

/// The settings that both views share.
fn shown(pool: &Fields) -> Value {
    let mut pool = pool.clone();
    pool.remove("application");
    typed(&pool, &options())
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    require_monitor(cx)?;
    let entry = |((name, pool), id): ((&String, &Fields), u32)| {
        let applications: Value =
            list_of(pool, "application").map(|name| (name, json!({}))).collect();
        merged(
            shown(pool),
            json!({
                "pool": id, "pool_name": name, "type": "replicated", "bytes_used": 0, "percent_used": 0, "crush_rule": 0,
                "crush_rule_name": pool.get("crush_rule"), "application_metadata": applications,
                "target_size": pool.get("target_size").map(|size| numeric(size)),
            }),
        )
    };
    Ok(cx.file(POOLS).iter().zip(1..).map(entry).collect())
}

fn status(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (name, pool) = (args.text("name"), find(cx, args.text("name"))?);
    let flags = "fast_read hashpspool nodeep-scrub nodelete nopgchange noscrub nosizechange use_gmt_hitset write_fadvise_dontneed";
    let applications =
        args.flag("verbose").then(|| list_of(pool, "application").collect::<Value>());
    let own = json!({ "id": cx.file(POOLS).keys().position(|own| own == name).map(|at| at + 1), "name": name, "pgp_num": numeric(&pool["pg_num"]), "application_list": applications });
    Ok(merged(merged(shown(pool), own), flags.split(' ').map(|flag| (flag, 0)).collect()))
}

fn store(cx: &mut Cx, task: &'static str, args: &Args, mut pool: Fields) -> Result<Value> {
    let (name, mut changes) = (args.text("name").to_owned(), given(args, &options()));
    if let Some(size) = changes.get_mut("target_size") {
        *size = formats::parse_size(size).unwrap_or_default().to_string();
    }
    // An application is only ever added.
    if let Some(new) = changes.get_mut("application") {
        let all: std::collections::BTreeSet<_> =
            list_of(&pool, "application").chain([new.as_str()]).collect();
        *new = Vec::from_iter(all).join(",");
    }
    pool.extend(changes);
    cx.fork(task, name.clone(), move |cx| {
        if !has(&pool, "crush_rule", "replicated_rule") || pool["min_size"] > pool["size"] {
            fail!(
                "Could not set: {}",
                if pool["min_size"] > pool["size"] { "min_size" } else { "crush_rule" }
            );
        }
        cx.file_mut(POOLS).insert(name, pool);
        Ok(())
    })
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    require_monitor(cx)?;
    let mut usual = fields([
        ("size", "3"),
        ("min_size", "2"),
        ("pg_num", "128"),
        ("pg_autoscale_mode", "warn"),
        ("crush_rule", "replicated_rule"),
    ]);
    usual.insert("application".into(), args.get("application").unwrap_or("rbd").into());
    store(cx, "cephcreatepool", args, usual)
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let old = find(cx, args.text("name"))?.clone();
    store(cx, "cephsetpool", args, old)
}

fn destroy(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("name").to_owned();
    find(cx, &name)?;
    cx.fork("cephdestroypool", name.clone(), move |cx| {
        cx.file_mut(POOLS).remove(&name);
        Ok(())
    })
}
