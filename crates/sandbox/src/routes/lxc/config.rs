//! The routes that read and write a container's configuration.

use super::{CT, KIND, ct, edit_ct, lock, options, pending, permissions, power};
use crate::routes::guests;
use crate::routes::prelude::*;
use crate::routes::rights::Scope;

const ANY_CONFIG_RIGHT: &[&str] = &[
    "VM.Config.Disk",
    "VM.Config.CPU",
    "VM.Config.Memory",
    "VM.Config.Network",
    "VM.Config.Options",
];

pub(super) fn routes() -> Vec<Route> {
    const PATH: &str = "/nodes/{node}/lxc/{vmid}/config";
    vec![
        get(PATH, read)
            .needs(CT, &["VM.Audit"])
            .params([flag("current"), text("snapshot").format(formats::config_id).max_len(40)]),
        put(PATH, update).needs_any(CT, ANY_CONFIG_RIGHT).params(options::params()).params([
            text("delete").list(formats::config_id),
            text("digest").max_len(40),
            text("revert").list(formats::config_id),
        ]),
        get("/nodes/{node}/lxc/{vmid}/pending", list_pending).needs(CT, &["VM.Audit"]),
    ]
}

fn may_read_environment(cx: &Cx, args: &Args) -> bool {
    cx.may(&rights::acl_path(args.vmid()), "VM.Config.Options")
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let mut config = guests::requested_config(cx, KIND, args)?;
    config.retain(|name, _| name != "env" || may_read_environment(cx, args));
    Ok(options::render_all(&config))
}

fn list_pending(cx: &mut Cx, args: &Args) -> Result<Value> {
    let mut list = guests::pending_list(ct(cx, args.vmid())?, options::render);
    if let Some(entries) = list.as_array_mut().filter(|_| !may_read_environment(cx, args)) {
        entries.retain(|entry| entry["key"] != "env");
    }
    Ok(list)
}

/// Unlike a VM's, a refused change leaves the configuration as it was.
fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, set) = (args.vmid(), options::requested(cx, args)?);
    if set.is_empty() && args.get("delete").or(args.get("revert")).is_none() {
        fail!("no options specified");
    }
    cx.locked(lock(vmid), |cx| {
        let mut guest = ct(cx, vmid)?.clone();
        guest.require_unlocked()?;
        guests::require_unmodified(&guest, args.get("digest"))?;
        check(cx, args, &guest, &set)?;
        args.list("revert").for_each(|name| drop(guest.pending.remove(name)));
        args.list("delete").try_for_each(|name| stage_deletion(&mut guest, name))?;
        for (name, value) in &set {
            if matches!(family(name), "rootfs" | "mp") {
                guest.require_unprotected(&format!("can't update CT {vmid} drive '{name}'"))?;
            }
            pending::stage(&mut guest, name, options::staged(cx, name, value)?);
        }
        edit_ct(cx, vmid)?;
        let is_named = |name: &str| {
            set.contains_key(name) || args.list("delete").any(|deleted| deleted == name)
        };
        let errors = pending::apply(cx, &mut guest, is_named);
        if !errors.is_empty() {
            return Err(Failure::params(errors));
        }
        cx.guests.insert(guest);
        power::follow_network(cx, vmid).map(|()| Value::Null)
    })
}

fn check(cx: &Cx, args: &Args, guest: &Guest, set: &Fields) -> Result<()> {
    let require = |name, value| {
        permissions::require_option(cx, Scope::of(guest.vmid), &guest.config, name, value)
    };
    args.list("delete").chain(args.list("revert")).try_for_each(|name| require(name, None))?;
    for (list, name) in
        ["revert", "delete"].iter().flat_map(|list| args.list(list).map(move |name| (*list, name)))
    {
        let complaint = match list {
            _ if options::find(name).is_none() => format!("unknown option '{name}'"),
            "revert" if set.contains_key(name) => {
                format!("you can't use '-{name}' and '-revert {name}' at the same time")
            }
            "delete" if set.contains_key(name) => {
                format!("you can't use '-{name}' and -delete {name}' at the same time")
            }
            "delete" if args.list("revert").any(|other| other == name) => {
                format!("you can't use '-delete {name}' and '-revert {name}' at the same time")
            }
            _ => continue,
        };
        return Err(Failure::param(list, complaint));
    }
    set.iter().try_for_each(|(name, value)| require(name, Some(value)))
}

fn stage_deletion(guest: &mut Guest, name: &str) -> Result<()> {
    match family(name) {
        _ if guest.get(name).is_none() && !guest.pending.contains_key(name) => {}
        "memory" | "rootfs" | "ostype" => fail!("unable to delete required option '{name}'"),
        "unprivileged" => fail!("unable to delete read-only option: '{name}'"),
        "mp" | "unused" => {
            guest.require_unprotected(&format!("can't remove CT {} drive '{name}'", guest.vmid))?;
        }
        _ => {}
    }
    pending::stage(guest, name, None);
    Ok(())
}
