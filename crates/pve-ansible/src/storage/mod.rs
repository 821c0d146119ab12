//! Storages and what is on them.

mod template;
mod types;

use std::rc::Rc;

use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::storage::STORAGE;
use stead_pve_api::{Json, Params, PropertyString, path};
use stead_template::Dict;

use self::types::TYPES;
use crate::arguments::text;
use crate::definition::{Definition, STATE, info, module};
use crate::object::{Object, UNREADABLE};
use crate::options::options;
use crate::result::{listing, with_flags, with_lists};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    STATE,
    Arg::str("type").choices(&[
        "btrfs",
        "cephfs",
        "cifs",
        "dir",
        "esxi",
        "iscsi",
        "iscsidirect",
        "lvm",
        "lvmthin",
        "nfs",
        "pbs",
        "rbd",
        "zfs",
        "zfspool",
    ]),
    Arg::list("content", Kind::Str)
        .choices(&["backup", "images", "import", "iso", "rootdir", "snippets", "vztmpl", "none"]),
    Arg::list("nodes", Kind::Str),
    Arg::bool("shared"),
    Arg::bool("disable"),
    Arg::str("bwlimit"),
    Arg::bool("update").default("false"),
];

const CONTENTS_ARGS: &[Arg] = &[
    Arg::str("storage").required().aliases(&["name"]),
    Arg::str("node").required(),
    Arg::str("content")
        .default("all")
        .choices(&["all", "backup", "rootdir", "images", "iso", "import"]),
    Arg::int("vmid"),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_storage", ARGS, plan).rules(|spec| {
        let spec = spec.required_if("state", "present", &["type"]);
        TYPES
            .iter()
            .fold(spec, |spec, (name, options)| spec.args(&[Arg::dict(name).options(options)]))
    }),
    info!(
        "proxmox_storage_info",
        &[Arg::str("storage").aliases(&["name"]), Arg::str("type")],
        storages
    )
    .listing(&[Listing::Storages])
    .rules(|spec| spec.mutually_exclusive(&["storage", "type"])),
    info!("proxmox_storage_contents_info", CONTENTS_ARGS, contents),
    template::TEMPLATE,
];

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, own) = (task.args, format!("{}_options", task.args.text("type")));
    let mut given: Dict = ARGS.iter().map(Arg::name).map(|name| (name, args.get(name))).collect();
    given.extend(args.dict(&own).into_iter().flatten());
    if let Some(monitors) = given.get_mut("monhost").and_then(stead_template::Value::as_list_mut) {
        monitors.items_mut().sort_by_key(ToString::to_string);
    }
    let foreign: Vec<&str> = TYPES
        .iter()
        .map(|(name, _)| *name)
        .filter(|name| *name != own && args.is_given(name))
        .collect();
    task.not_applied(&foreign, "they are for another type of storage", "leave them out");
    let mut storage = Object::read(
        task,
        &STORAGE,
        options(&STORAGE, &given, "name=storage update=")?,
    )?
    .assuming("is_mountpoint=no")
    .losing(
        "its definition and its secrets, such as a key for encrypted backups; the data on it stays",
    );
    if storage.old.is_some() && args.flag("update") {
        remove_omitted(task, &mut storage, &own)?;
        if storage.differing().is_empty() {
            let secrets: Vec<&str> = UNREADABLE
                .iter()
                .copied()
                .filter(|name| storage.wanted.get(name).is_some())
                .collect();
            task.not_applied(
                &secrets,
                "they cannot be compared, and nothing else changes",
                "to replace one, run `pvesm set` on a node",
            );
        }
    }
    if storage.differing().iter().all(|option| option != "type") {
        storage = storage.unless_kept(task);
    }
    storage.plan(task)
}

/// An update takes away the options that the task leaves out, but none that PVE or a secret set.
fn remove_omitted(task: &Task<'_>, storage: &mut Object, own: &str) -> Result<()> {
    let of_type = TYPES
        .iter()
        .filter(|(name, _)| *name == own && task.args.is_given(own))
        .flat_map(|(_, all)| all.iter().map(Arg::name));
    let empty: Dict = of_type.chain(["nodes", "bwlimit"]).map(|name| (name, "")).collect();
    for (option, nothing) in options(&STORAGE, &empty, "")?.as_object().into_iter().flatten() {
        let stays = STORAGE.is_fixed(option)
            || UNREADABLE.contains(&option.as_str())
            || option == "mountpoint";
        if !stays && storage.wanted.get(option).is_none() {
            storage.wanted[option] = nothing.clone();
        }
    }
    Ok(())
}

fn storages(task: &Task<'_>) -> Result<Dict> {
    let found = match text(task.args, "storage") {
        Some(id) => vec![task.get(&path!["storage", id])?],
        None => {
            task.select(&path!["storage"], &Params::new().maybe("type", text(task.args, "type")))?
        }
    };
    let shown = |mut storage: Json| {
        if let Some(retention) =
            storage["prune-backups"].as_str().map(|it| PropertyString::parse(it, ""))
        {
            storage["prune-backups"] = retention.iter().collect();
        }
        with_lists(with_flags(storage, "shared"), "content nodes")
    };
    Ok(listing("proxmox_storages", found.into_iter().map(shown)))
}

fn contents(task: &Task<'_>) -> Result<Dict> {
    let args = task.args;
    let query = Params::new()
        .maybe("content", args.str("content").filter(|it| *it != "all"))
        .maybe("vmid", args.int("vmid"));
    let path = path!["nodes", args.text("node"), "storage", args.text("storage"), "content"];
    Ok(listing("proxmox_storage_content", task.select(&path, &query)?))
}
