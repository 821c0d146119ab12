//! `proxmox_vm_info`

use std::collections::BTreeSet;

use stead_core::{Diagnostic, Result, parallel_map};
use stead_module::Arg;
use stead_pve::Watcher;
use stead_pve::objects::Listing;
use stead_pve_api::{Client, Error, ErrorKind, Json, Loose, Method, Params, Path, path};
use stead_template::Dict;

use crate::arguments::text;
use crate::connection::blindness;
use crate::definition::{Definition, info};
use crate::result::{listing, merged};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("node"),
    Arg::str("type").default("all").choices(&["lxc", "qemu", "all"]),
    Arg::int("vmid"),
    Arg::str("name"),
    Arg::str("config").default("none").choices(&["none", "current", "pending"]),
    Arg::bool("network").default("false"),
];

const CONCURRENCY: usize = 8;

pub(super) const VM_INFO: Definition =
    info!("proxmox_vm_info", ARGS, read).listing(&[Listing::Guests]);

fn read(task: &Task<'_>) -> Result<Dict> {
    let (args, id) = (task.args, task.id("vmid")?.map(|id| i64::from(id.get())));
    if let Some(node) = text(args, "node")
        .filter(|node| task.cluster.nodes().is_ok_and(|all| !all.contains_key(*node)))
    {
        return Err(task.missing("node", format!("the node `{node}`")));
    }
    let mut guests = task.resources("vm")?;
    if let Some(blindness) = guests.is_empty().then(|| blindness(task.client())).flatten() {
        task.warn(blindness.into_warning());
    }
    guests.retain(|guest| {
        (args.text("type") == "all" || guest["type"] == args.text("type"))
            && text(args, "node").is_none_or(|node| guest["node"] == node)
            && id.is_none_or(|id| guest["vmid"].integer() == Some(id))
    });
    // Names come from the nodes, as the cluster's list lags.
    let mut guests = with_live_entries(task, guests)?;
    guests.retain(|guest| args.str("name").is_none_or(|name| guest["name"] == name));
    guests.sort_by_key(|guest| guest["vmid"].integer());
    let (client, config, network) = (task.client(), args.text("config"), args.flag("network"));
    for outcome in
        parallel_map(&mut guests, CONCURRENCY, |guest| add_details(client, guest, config, network))
    {
        outcome?.into_iter().for_each(|warning| task.warn(warning));
    }
    Ok(listing("proxmox_vms", guests))
}

fn home(guest: &Json) -> Path {
    path![
        "nodes",
        guest["node"].text().unwrap_or_default(),
        guest["type"].text().unwrap_or_default()
    ]
}

fn with_live_entries(task: &Task<'_>, mut guests: Vec<Json>) -> Result<Vec<Json>> {
    let mut seen = BTreeSet::new();
    let homes: Vec<Path> =
        guests.iter().map(home).filter(|home| seen.insert(home.to_string())).collect();
    let client = task.client();
    let mut live = std::collections::BTreeMap::new();
    for list in parallel_map(&homes, CONCURRENCY, |home| client.get(home)) {
        match list {
            Err(error) if error.kind() == ErrorKind::Unreachable => {
                task.warn(Diagnostic::from(error).into_warning());
            }
            list => live
                .extend(list?.items().iter().map(|guest| (guest["vmid"].integer(), guest.clone()))),
        }
    }
    for guest in &mut guests {
        let id = guest["vmid"].integer();
        let own = live.get(&id);
        let is_template = own.unwrap_or(guest)["template"].flag() == Some(true);
        *guest = merged(guest, own.unwrap_or(&Json::Null));
        (guest["vmid"], guest["template"]) = (id.into(), is_template.into());
    }
    Ok(guests)
}

/// Gives a warning for what a guest that is booting, or on a dead node, cannot tell.
fn add_details(
    client: &Client,
    guest: &mut Json,
    config: &str,
    network: bool,
) -> Result<Option<Diagnostic>> {
    let id = guest["vmid"].text().unwrap_or_default();
    let path = home(guest).join(&id);
    let mut ask = || -> Result<(), Error> {
        if config != "none" {
            let query = Params::new().with("current", config == "current");
            guest["config"] = client.request(Method::Get, &path.clone().join("config"), &query)?;
        }
        if network && guest["status"] == "running" {
            guest["network"] = Json::Array(Vec::new());
            guest["network"] = if guest["type"] == "lxc" {
                client.get(&path.clone().join("interfaces"))?
            } else {
                client.get(&path.clone().join("agent").join("network-get-interfaces"))?["result"]
                    .take()
            };
        }
        Ok(())
    };
    match ask() {
        Err(error) if error.says("guest agent") || error.kind() == ErrorKind::Unreachable => {
            Ok(Some(Diagnostic::from(error).context(format!("guest {id}")).into_warning()))
        }
        other => Ok(other.map(|()| None)?),
    }
}
