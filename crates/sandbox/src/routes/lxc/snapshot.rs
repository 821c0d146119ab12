//! The snapshot routes of a container.

use super::{CT, KIND, ct, options, power};
use crate::api::Raw;
use crate::routes::prelude::*;
use crate::routes::snapshots;

pub(super) fn routes() -> Vec<Route> {
    const ALL: &str = "/nodes/{node}/lxc/{vmid}/snapshot";
    const ONE: &str = "/nodes/{node}/lxc/{vmid}/snapshot/{snapname}";
    const CONFIG: &str = "/nodes/{node}/lxc/{vmid}/snapshot/{snapname}/config";
    let named = |route: Route| route.params([snapshots::name_param().required()]);
    vec![
        get(ALL, |cx, args| ct(cx, args.vmid()).map(snapshots::list)).needs(CT, &["VM.Audit"]),
        named(post(ALL, take)).needs(CT, &["VM.Snapshot"]).params([text("description")]),
        named(get(ONE, |_, _| Ok(index("cmd", "rollback config")))).logged_in(),
        named(delete(ONE, remove)).needs(CT, &["VM.Snapshot"]).params([flag("force")]),
        named(get(CONFIG, read))
            .needs_any(CT, &["VM.Snapshot", "VM.Snapshot.Rollback", "VM.Audit"]),
        named(put(CONFIG, |cx, args| snapshots::describe(cx, KIND, &as_stored(args))))
            .needs(CT, &["VM.Snapshot"])
            .params([text("description")]),
        named(post("/nodes/{node}/lxc/{vmid}/snapshot/{snapname}/rollback", roll_back))
            .needs_any(CT, &["VM.Snapshot", "VM.Snapshot.Rollback"])
            .params([flag("start")]),
    ]
}

fn as_stored(args: &Args) -> Args {
    let mut args = args.clone();
    if let Some(Raw::One(text)) = args.values.get_mut("description") {
        *text = options::description(text).unwrap_or_default();
    }
    args
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    snapshots::find(ct(cx, args.vmid())?, args.text("snapname")).map(options::render_all)
}

fn take(cx: &mut Cx, args: &Args) -> Result<Value> {
    if let name @ ("current" | "vzdump") = args.text("snapname") {
        fail!("unable to use snapshot name '{name}' (reserved name)");
    }
    let args = as_stored(args);
    cx.fork("vzsnapshot", args.vmid(), move |cx| {
        snapshots::take(cx, KIND, &args, |_| Ok(Fields::new()))
    })
}

fn roll_back(cx: &mut Cx, args: &Args) -> Result<Value> {
    let args = args.clone();
    cx.fork("vzrollback", args.vmid(), move |cx| {
        snapshots::roll_back(cx, KIND, args.vmid(), args.text("snapname"))?;
        if args.flag("start") {
            power::fork_start(cx, args.vmid(), false).map(drop)
        } else {
            Ok(())
        }
    })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let args = args.clone();
    cx.fork("vzdelsnapshot", args.vmid(), move |cx| {
        snapshots::remove(cx, KIND, args.vmid(), args.text("snapname"))
    })
}
