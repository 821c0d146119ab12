//! The routes that read and write a VM's configuration.

use super::update::Update;
use super::{VM, options, vm};
use crate::routes::guests;
use crate::routes::prelude::*;

const ANY_CONFIG_RIGHT: &[&str] = &[
    "VM.Config.Disk",
    "VM.Config.CDROM",
    "VM.Config.CPU",
    "VM.Config.Memory",
    "VM.Config.Network",
    "VM.Config.HWType",
    "VM.Config.Options",
    "VM.Config.Cloudinit",
];

pub(super) fn routes() -> Vec<Route> {
    const PATH: &str = "/nodes/{node}/qemu/{vmid}/config";
    let write = |route: Route| {
        route.needs_any(VM, ANY_CONFIG_RIGHT).params(options::params()).params([
            text("delete").list(formats::config_id),
            text("digest").max_len(40),
            flag("force").requires("delete"),
            text("revert").list(formats::config_id),
            flag("skiplock"),
        ])
    };
    vec![
        get(PATH, read)
            .needs(VM, &["VM.Audit"])
            .params([flag("current"), text("snapshot").format(formats::config_id).max_len(40)]),
        write(put(PATH, update_now)),
        write(post(PATH, update_in_task)).params([
            int("background_delay").range(1, 30),
            text("import-working-storage").format(formats::storage_id),
        ]),
        get("/nodes/{node}/qemu/{vmid}/pending", pending).needs(VM, &["VM.Audit"]),
        put("/nodes/{node}/qemu/{vmid}/unlink", unlink)
            .needs(VM, &["VM.Config.Disk"])
            .params([text("idlist").list(formats::config_id).required(), flag("force")]),
    ]
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    Ok(options::render_all(&guests::requested_config(cx, GuestKind::Qemu, args)?))
}

fn pending(cx: &mut Cx, args: &Args) -> Result<Value> {
    Ok(guests::pending_list(vm(cx, args.vmid())?, options::render))
}

fn update_now(cx: &mut Cx, args: &Args) -> Result<Value> {
    Update::checked(cx, args)?.apply(cx).map(|()| Value::Null)
}

fn update_in_task(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, update) = (args.vmid(), Update::checked(cx, args)?);
    let upid = cx.fork("qmconfig", vmid, move |cx| update.apply(cx))?;
    let Some(seconds) = args.parsed("background_delay") else { return Ok(upid) };
    match cx.await_task(upid.as_str().unwrap_or_default(), seconds)? {
        None => Ok(upid),
        Some(status) if status == "OK" || status.starts_with("WARNINGS") => Ok(Value::Null),
        Some(status) => fail!("failed to update VM {vmid}: {status}"),
    }
}

fn unlink(cx: &mut Cx, args: &Args) -> Result<Value> {
    let mut args = args.clone();
    args.append("delete".into(), args.text("idlist").to_owned());
    update_now(cx, &args)
}
