//! Founding a cluster, and joining one.

use std::rc::Rc;

use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::Watcher;
use stead_pve_api::{ErrorKind, Json, Loose, Method, Params, Upid, path};
use stead_template::{Dict, dict};

use crate::arguments::text;
use crate::definition::{Definition, info, module};
use crate::result::{listing, with_flags};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("state").choices(&["present"]),
    Arg::str("cluster_name"),
    Arg::str("link0"),
    Arg::str("link1"),
    Arg::str("master_ip"),
    Arg::str("master_api_password").secret(),
    Arg::str("fingerprint"),
    Arg::int("nodeid"),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_cluster", ARGS, plan),
    info!("proxmox_cluster_join_info", &[], join_information),
    info!("proxmox_cluster_status_info", &[], |task| {
        let entries = task.list(&path!["cluster", "status"])?;
        Ok(listing(
            "cluster_status",
            entries.into_iter().map(|entry| with_flags(entry, "quorate local online")),
        ))
    }),
];

fn join_information(task: &Task<'_>) -> Result<Dict> {
    match task.client().get(&path!["cluster", "config", "join"]) {
        Err(error) if error.says("not in a cluster") => {
            Err(Diagnostic::error("this node is in no cluster, so there is none to join")
                .hint("make one with `proxmox_cluster`"))
        }
        answer => Ok(dict! { "cluster_join" => answer? }),
    }
}

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    if !args.is_given("state") {
        task.warn(Diagnostic::warning("nothing is done without `state: present`"));
        return Ok(Plan::reporting(dict! { "proxmox_cluster" => Dict::new() }));
    } else if args.int("nodeid").is_some_and(|id| id < 1) {
        return Err(args.error("nodeid", "`nodeid` must be 1 or more"));
    }
    let status = task.list(&path!["cluster", "status"])?;
    let master = text(args, "master_ip").zip(text(args, "fingerprint"));
    let mut plan = Plan::new();
    if master.is_none() {
        plan.set("cluster", name(task)?);
    }
    let params = Params::new()
        .maybe("link0", text(args, "link0"))
        .maybe("link1", text(args, "link1"))
        .maybe("nodeid", args.int("nodeid"));
    match (status.iter().find(|entry| entry["type"] == "cluster"), master) {
        (Some(cluster), _) => {
            let own = cluster["name"].text().unwrap_or_default();
            require_same(task, &own, &status, master.map(|(address, _)| address))?;
            plan.set("msg", format!("the node is in the cluster {own}"));
        }
        (None, Some((address, fingerprint))) => {
            task.require_root("master_ip")?;
            let password = text(args, "master_api_password").or(text(args, "api_password"));
            let password = password
                .ok_or_else(|| args.error("master_ip", "joining needs `master_api_password`"))?;
            let params = params
                .with("hostname", address)
                .with("fingerprint", fingerprint)
                .with("password", password);
            let lost = vec!["its own storage definitions, users and other settings, which the cluster's replace".to_owned()];
            let change = Change::new("the node", Effect::Destroy { lost })
                .with_diff("", format!("member of the cluster of {address}\n"));
            task.step(&mut plan, change, move |task, _| join(task, &params));
            plan.set("msg", format!("the node joins the cluster of {address}"));
        }
        (None, None) => {
            task.require_root("cluster_name")?;
            let name = name(task)?;
            let change = Change::new(format!("the cluster {name}"), Effect::Create)
                .with_diff("", format!("name: {name}\n"));
            task.request(
                &mut plan,
                change,
                Method::Post,
                path!["cluster", "config"],
                params.with("clustername", name),
            );
            plan.set("msg", format!("the cluster {name} is created"));
        }
    }
    Ok(plan)
}

fn name<'a>(task: &Task<'a>) -> Result<&'a str> {
    let name = task.required(
        "cluster_name",
        "to make a cluster, or `master_ip` and `fingerprint` to join one",
    )?;
    if name.len() > 15 || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(task
            .args
            .error("cluster_name", "a cluster's name has at most 15 letters, digits and `-`"));
    }
    Ok(name)
}

fn require_same(
    task: &Task<'_>,
    cluster: &str,
    status: &[Json],
    master: Option<&str>,
) -> Result<()> {
    let (argument, is_it) = match master {
        Some(master) => (
            "master_ip",
            status.iter().any(|entry| entry["ip"] == master || entry["name"] == master),
        ),
        None => ("cluster_name", cluster == task.args.text("cluster_name")),
    };
    if !is_it {
        return Err(task
            .args
            .error(argument, format!("the node is already in another cluster, `{cluster}`")));
    }
    let own = status
        .iter()
        .find(|entry| entry["local"].flag() == Some(true))
        .and_then(|node| node["nodeid"].integer());
    match own.zip(task.args.int("nodeid")) {
        Some((own, wanted)) if own != wanted => Err(task.args.error(
            "nodeid",
            format!("the node has the id {own} in its cluster, which cannot change"),
        )),
        _ => Ok(()),
    }
}

/// Half-way through, the node takes the cluster's keys and certificate, and our login ends.
fn join(task: &Task<'_>, params: &Params) -> Result<()> {
    let started =
        task.client().request(Method::Post, &path!["cluster", "config", "join"], params)?;
    let Some(upid) = started.as_str().and_then(Upid::parse) else { return Ok(()) };
    match task.client().wait(&upid, task.job().timeouts.task) {
        Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
            let summary =
                "the join has begun, but its end cannot be seen with the node's old login";
            task.warn(
                Diagnostic::warning(summary)
                    .hint("check it with `proxmox_cluster_status_info` on another node"),
            );
            Ok(())
        }
        other => Ok(other.map(drop)?),
    }
}
