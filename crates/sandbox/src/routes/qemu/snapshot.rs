//! The snapshot routes of a VM.

use super::{VM, edit_vm, options, power, start, vm, volumes};
use crate::routes::prelude::*;
use crate::routes::snapshots;

const KIND: GuestKind = GuestKind::Qemu;

pub(super) fn routes() -> Vec<Route> {
    const ALL: &str = "/nodes/{node}/qemu/{vmid}/snapshot";
    const ONE: &str = "/nodes/{node}/qemu/{vmid}/snapshot/{snapname}";
    const CONFIG: &str = "/nodes/{node}/qemu/{vmid}/snapshot/{snapname}/config";
    let named = |route: Route| route.params([snapshots::name_param().required()]);
    vec![
        get(ALL, |cx, args| vm(cx, args.vmid()).map(snapshots::list)).needs(VM, &["VM.Audit"]),
        named(post(ALL, take))
            .needs(VM, &["VM.Snapshot"])
            .params([text("description"), flag("vmstate")]),
        named(get(ONE, |_, _| Ok(index("cmd", "rollback config")))).logged_in(),
        named(delete(ONE, remove)).needs(VM, &["VM.Snapshot"]).params([flag("force")]),
        named(get(CONFIG, read))
            .needs_any(VM, &["VM.Snapshot", "VM.Snapshot.Rollback", "VM.Audit"]),
        named(put(CONFIG, |cx, args| snapshots::describe(cx, KIND, args)))
            .needs(VM, &["VM.Snapshot"])
            .params([text("description")]),
        named(post("/nodes/{node}/qemu/{vmid}/snapshot/{snapname}/rollback", roll_back))
            .needs_any(VM, &["VM.Snapshot", "VM.Snapshot.Rollback"])
            .params([flag("start")]),
    ]
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    snapshots::find(vm(cx, args.vmid())?, args.text("snapname")).map(options::render_all)
}

fn take(cx: &mut Cx, args: &Args) -> Result<Value> {
    snapshots::require_unreserved(args.text("snapname"))?;
    let (vmid, args) = (args.vmid(), args.clone());
    cx.fork("qmsnapshot", vmid, move |cx| {
        snapshots::take(cx, KIND, &args, |cx| {
            if !args.flag("vmstate") || vm(cx, vmid)?.run.is_none() {
                return Ok(Fields::new());
            }
            Ok(fields([(
                "vmstate",
                &volumes::allocate_state(cx, vmid, None, args.text("snapname"))?,
            )]))
        })
    })
}

fn roll_back(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, name, then_start) =
        (args.vmid(), args.text("snapname").to_owned(), args.flag("start"));
    if then_start {
        cx.require(&rights::acl_path(vmid), "VM.PowerMgmt")?;
    }
    cx.fork("qmrollback", vmid, move |cx| {
        snapshots::roll_back(cx, KIND, vmid, &name)?;
        let guest = edit_vm(cx, vmid)?;
        if let Some(id) = guest.config.get_mut("vmgenid") {
            *id = new_uuid();
        }
        if snapshots::find(guest, &name)?.contains_key("vmstate") {
            start::start(cx, vmid, false)?;
        } else if then_start {
            power::fork_start(cx, vmid, false)?;
        }
        Ok(())
    })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, name) = (args.vmid(), args.text("snapname").to_owned());
    cx.fork("qmdelsnapshot", vmid, move |cx| snapshots::remove(cx, KIND, vmid, &name))
}
