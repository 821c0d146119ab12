//! Ceph's daemons. Ceph is taken to be installed, and holds no data.

mod osds;
mod pools;

use super::prelude::*;
use crate::api::Param;

const CONFIG: &str = "ceph/config";
const NAME: &str = r"[a-zA-Z0-9]([a-zA-Z0-9\-]*[a-zA-Z0-9])?";

fn audit(route: Route) -> Route {
    route.needs_any("/", &["Sys.Audit", "Datastore.Audit"])
}

fn modify(route: Route) -> Route {
    route.needs("/", &["Sys.Modify"])
}

pub(super) fn routes() -> Vec<Route> {
    let network = |name| text(name).format(formats::cidr).max_len(128);
    let init = modify(post("/nodes/{node}/ceph/init", init)).params([
        network("network"),
        network("cluster-network").requires("network"),
        flag("disable_cephx"),
        int("min_size").range(1, 7).unmodelled(),
        int("size").range(1, 7).unmodelled(),
        int("pg_bits").range(6, 14),
    ]);
    let daemons = [
        daemon("mon", "monid", Some(text("mon-address").list(formats::ip))),
        daemon("mgr", "id", None),
        daemon("mds", "name", Some(flag("hotstandby"))),
    ];
    daemons
        .into_iter()
        .flatten()
        .chain([init])
        .chain(osds::routes())
        .chain(pools::routes())
        .collect()
}

fn init(cx: &mut Cx, _: &Args) -> Result<Value> {
    cx.require_quorum()?;
    cx.file_mut(CONFIG).insert("global".into(), Fields::new());
    Ok(Value::Null)
}

fn require_configured(cx: &Cx) -> Result<()> {
    if cx.file(CONFIG).is_empty() {
        fail!("pveceph configuration not initialized - missing '/etc/pve/ceph.conf'");
    }
    Ok(())
}

/// Nothing but a first monitor can be made without one.
fn require_monitor(cx: &Cx) -> Result<()> {
    require_configured(cx)?;
    if cx.file("ceph/mon").is_empty() {
        fail!("rados_connect failed - No such file or directory");
    }
    Ok(())
}

fn daemon(kind: &'static str, key: &'static str, option: Option<Param>) -> [Route; 3] {
    let all: &'static str = format!("/nodes/{{node}}/ceph/{kind}").leak();
    let (one, file): (&str, &'static str) =
        (format!("{all}/{{{key}}}").leak(), format!("ceph/{kind}").leak());
    let [made, destroyed] =
        ["create", "destroy"].map(|verb| -> &'static str { format!("ceph{verb}{kind}").leak() });
    let list = move |cx: &mut Cx, _: &Args| {
        require_configured(cx)?;
        let state = if kind == "mon" { "running" } else { "standby" };
        Ok(cx
            .file(file)
            .iter()
            .map(|(name, own)| json!({ "name": name, "host": own.get("host"), "state": state }))
            .collect())
    };
    let create = move |cx: &mut Cx, args: &Args| {
        if kind == "mon" { require_configured(cx) } else { require_monitor(cx) }?;
        let name = args.text(key).to_owned();
        cx.fork(made, format!("{kind}.{name}"), move |cx| {
            let own = fields([("host", &cx.node)]);
            if cx.file(file).contains_key(&name) {
                fail!("{kind} '{name}' already exists");
            }
            cx.work(0.3)?;
            // The first monitor brings a manager.
            if kind == "mon" && cx.file(file).is_empty() {
                cx.file_mut("ceph/mgr").insert(name.clone(), own.clone());
            }
            cx.file_mut(file).insert(name, own);
            Ok(())
        })
    };
    let destroy = move |cx: &mut Cx, args: &Args| {
        require_monitor(cx)?;
        let name = args.text(key).to_owned();
        if kind == "mon" && cx.file(file).len() == 1 {
            fail!("can't remove last monitor");
        }
        cx.fork(destroyed, format!("{kind}.{name}"), move |cx| {
            match cx.file_mut(file).remove(&name) {
                Some(_) => Ok(()),
                None => fail!("no such {kind} id '{name}'"),
            }
        })
    };
    [
        audit(Route::new("GET", all, list)),
        modify(Route::new("POST", one, create))
            .params([text(key).pattern(NAME).max_len(200)])
            .params(option),
        modify(Route::new("DELETE", one, destroy)).params([text(key).pattern(NAME).required()]),
    ]
}
