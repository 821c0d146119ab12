//! A node's power, certificate, DNS and subscription, and what can be read of nodes.

pub(crate) mod certificate;
mod network;
mod network_checks;

use std::rc::Rc;

use serde_json::json;
use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::node::DNS;
use stead_pve_api::{Json, Loose, Method, Params, path};
use stead_template::{Dict, Value};

use crate::arguments::text;
use crate::definition::{Definition, info, module};
use crate::object::Object;
use crate::result::listing;
use crate::task::Task;

const PRESENCE: Arg = Arg::str("state").choices(&["present", "absent"]);

const ARGS: &[Arg] = &[
    Arg::str("node_name").aliases(&["node"]).required(),
    Arg::str("power_state").choices(&["online", "offline"]),
    Arg::dict("certificates").options(certificate::ARGS),
    Arg::dict("dns").options(&[
        Arg::str("dns1"),
        Arg::str("dns2"),
        Arg::str("dns3"),
        Arg::str("search").required(),
    ]),
    Arg::dict("subscription").options(&[PRESENCE, Arg::str("key").secret()]),
];

const TASKS_ARGS: &[Arg] = &[
    Arg::str("node").required(),
    Arg::str("task").aliases(&["upid", "name"]),
    Arg::str("source").default("archive").choices(&["archive", "active", "all"]),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_node", ARGS, plan),
    info!("proxmox_node_info", &[], nodes).listing(&[Listing::Nodes]),
    info!("proxmox_tasks_info", TASKS_ARGS, tasks).listing(&[Listing::Nodes]),
    network::INFO,
    network::MODULE,
];

/// Adds the steps for one argument of a node.
type Part = for<'a> fn(&Rc<Task<'a>>, &mut Plan<'a>, &str, &Value) -> Result<()>;

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, mut plan) = (task.args, Plan::new());
    // The certificate comes late, since changing it ends connections, and the power comes last.
    let parts: [(&str, Part); 4] = [
        ("dns", dns),
        ("subscription", subscription),
        ("certificates", certificate::plan),
        ("power_state", power),
    ];
    for (name, part) in parts {
        let Some(value) = args.get(name) else { continue };
        let node =
            if name == "power_state" { args.text("node_name") } else { task.node("node_name")? };
        let steps = plan.changes().count();
        part(task, &mut plan, node, value)?;
        plan.set(name, if plan.changes().count() > steps { "Changed" } else { "Unchanged" });
    }
    Ok(plan)
}

fn power<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, node: &str, state: &Value) -> Result<()> {
    let subject = format!("the node {node}");
    let is_online =
        *task.cluster.nodes()?.get(node).ok_or_else(|| task.missing("node_name", &subject))?;
    if is_online && *state == "offline" {
        let change = Change::new(subject, Effect::Disrupt).with_diff("online\n", "offline\n");
        task.request(
            plan,
            change,
            Method::Post,
            path!["nodes", node, "status"],
            Params::new().with("command", "shutdown"),
        );
    } else if !is_online && *state == "online" {
        let change = Change::new(subject, Effect::Update).with_diff("offline\n", "online\n");
        task.request(plan, change, Method::Post, path!["nodes", node, "wakeonlan"], Params::new());
    }
    Ok(())
}

fn dns<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, node: &str, given: &Value) -> Result<()> {
    let given = given.to_json();
    let servers: Vec<_> = ["dns1", "dns2", "dns3"]
        .iter()
        .filter_map(|name| given[name].text())
        .filter(|it| !it.is_empty())
        .collect();
    Object::read(
        task,
        &DNS,
        json!({ "node": node, "search": given["search"], "servers": servers }),
    )?
    .add_to(task, plan, false)
}

fn subscription<'a>(
    task: &Rc<Task<'a>>,
    plan: &mut Plan<'a>,
    node: &str,
    given: &Value,
) -> Result<()> {
    let (path, given) = (path!["nodes", node, "subscription"], given.to_json());
    let (old, change) =
        (task.get(&path)?, Change::new(format!("the subscription of {node}"), Effect::Update));
    match (given["state"].as_str(), given["key"].as_str().map(str::trim)) {
        (Some("present"), Some(key)) if old["key"] != key => {
            task.request(
                plan,
                change.with_diff("", "key: (new, hidden)\n"),
                Method::Put,
                path,
                Params::new().with("key", key),
            );
        }
        (Some("absent"), _) if old["status"] != "notfound" => {
            task.request(
                plan,
                change.with_diff("key: (hidden)\n", ""),
                Method::Delete,
                path,
                Params::new(),
            );
        }
        (Some("present"), None) | (None, Some(_)) => {
            return Err(task
                .args
                .error("subscription", "a subscription needs both `state: present` and `key`")
                .without_quote());
        }
        _ => {}
    }
    Ok(())
}

fn nodes(task: &Task<'_>) -> Result<Dict> {
    let mut nodes = task.list(&path!["nodes"])?;
    for node in nodes.iter_mut().filter(|node| node["status"] != "offline") {
        for part in ["network", "version"] {
            node[part] =
                task.get(&path!["nodes", node["node"].text().unwrap_or_default(), part])?;
        }
    }
    Ok(listing("proxmox_nodes", nodes))
}

fn tasks(task: &Task<'_>) -> Result<Dict> {
    let args = task.args;
    let mut tasks = task.select(
        &path!["nodes", args.text("node"), "tasks"],
        &Params::new().with("source", args.text("source")),
    )?;
    if let Some(upid) = text(args, "task") {
        tasks.retain(|entry| entry["upid"] == upid);
        if tasks.is_empty() {
            return Err(args
                .error("task", format!("{} does not list the task {upid}", args.text("node")))
                .hint("one that still runs needs `source: all`"));
        }
    }
    let shown = |mut entry: Json| {
        if entry["status"].as_str().is_some_and(|status| status != "OK") {
            entry["failed"] = true.into();
        }
        entry
    };
    Ok(listing("proxmox_tasks", tasks.into_iter().map(shown)))
}
