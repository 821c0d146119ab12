//! `proxmox_firewall` and its `_info`, which work on one level, and the list of the firewall's modules.

mod addresses;
mod options;
mod rules;

use std::rc::Rc;

use serde_json::json;
use stead_core::Result;
use stead_module::{Arg, Kind, Plan, Spec};
use stead_pve::objects::firewall::SECURITY_GROUP;
use stead_pve::objects::text;
use stead_pve_api::{Json, Loose, Path, path};
use stead_template::{Dict, dict};

use crate::definition::{Definition, STATE, info, module};
use crate::object::Object;
use crate::result::{merged, with_flags};
use crate::task::Task;

const LOG_LEVELS: &[&str] =
    &["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug", "nolog"];

const LEVEL_ARGS: &[Arg] = &[
    Arg::str("level").default("cluster").choices(&["cluster", "node", "vm", "vnet", "group"]),
    Arg::str("node"),
    Arg::int("vmid"),
    Arg::str("vnet"),
    Arg::str("group"),
    Arg::int("pos"),
];

const ARGS: &[Arg] = &[
    STATE,
    Arg::bool("update").default("true"),
    Arg::bool("group_conf").default("false"),
    Arg::str("comment"),
    Arg::list("rules", Kind::Dict).options(rules::PLACED),
    Arg::list("aliases", Kind::Dict).options(&[
        Arg::str("name").required(),
        Arg::str("cidr"),
        Arg::str("comment"),
    ]),
    Arg::list("ip_sets", Kind::Dict).options(&[
        Arg::str("name").required(),
        Arg::str("comment"),
        Arg::list("cidrs", Kind::Dict).options(&[
            Arg::str("cidr").required(),
            Arg::bool("nomatch").default("false"),
            Arg::str("comment"),
        ]),
    ]),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_firewall", ARGS, plan).rules(|spec| {
        with_level(spec)
            .required_if("group_conf", "true", &["group"])
            .mutually_exclusive(&["aliases", "rules", "ip_sets"])
    }),
    info!("proxmox_firewall_info", &[], read).rules(with_level),
    options::CLUSTER,
    options::NODE,
    options::NODE_INFO,
    rules::GROUP,
];

fn with_level(spec: Spec) -> Spec {
    spec.args(LEVEL_ARGS)
        .required_if("level", "vm", &["vmid"])
        .required_if("level", "node", &["node"])
        .required_if("level", "vnet", &["vnet"])
        .required_if("level", "group", &["group"])
}

/// Whose firewall a task is about.
struct Level {
    rules: Path,
    /// Where it has aliases and IP sets: their parent, and the options that tell a table so.
    addresses: Option<(Path, Json)>,
    /// False for a guest that an earlier task of a dry run would have made.
    exists: bool,
}

impl Level {
    fn of(task: &Task<'_>) -> Result<Self> {
        let (args, mut exists) = (task.args, true);
        let (owner, key) = match args.text("level") {
            "group" => {
                return Ok(Self {
                    rules: path![
                        "cluster",
                        "firewall",
                        "groups",
                        args.text("group").to_lowercase()
                    ],
                    addresses: None,
                    exists,
                });
            }
            "node" => (path!["nodes", task.node("node")?], None),
            "vnet" => (path!["cluster", "sdn", "vnets", args.text("vnet")], None),
            "vm" => {
                let found = task.require()?;
                exists = found.is_real();
                let guest = found.vm;
                (
                    guest.path(),
                    Some(
                        json!({ "node": guest.state.node, guest.kind().segment(): guest.id.to_string() }),
                    ),
                )
            }
            _ => (path!["cluster"], Some(json!({}))),
        };
        let firewall = owner.join("firewall");
        Ok(Self {
            rules: firewall.clone().join("rules"),
            addresses: key.map(|key| (firewall, key)),
            exists,
        })
    }
}

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    let has = |name: &&str| {
        if *name == "pos" {
            args.is_given(name)
        } else {
            args.get(name).is_some_and(stead_template::Value::is_truthy)
        }
    };
    let choices =
        ["group_conf", "aliases", "ip_sets", if task.wants_absent() { "pos" } else { "rules" }];
    let mut plan = Plan::new();
    match choices.into_iter().filter(has).collect::<Vec<_>>()[..] {
        ["group_conf"] => return group(task),
        ["aliases"] => addresses::aliases(task, &mut plan, &Level::of(task)?)?,
        ["ip_sets"] => addresses::ip_sets(task, &mut plan, &Level::of(task)?)?,
        ["rules"] => rules::place(task, &mut plan, &Level::of(task)?)?,
        ["pos"] => rules::remove(task, &mut plan, &Level::of(task)?)?,
        _ => {
            return Err(args.error(
                "state",
                format!(
                    "`state: {}` needs exactly one of {}",
                    args.text("state"),
                    crate::task::quoted(&choices)
                ),
            ));
        }
    }
    plan.set(
        "msg",
        if plan.changes().next().is_some() {
            "the firewall is updated"
        } else {
            "the firewall is up to date"
        },
    );
    Ok(plan)
}

fn group<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let given = dict! { "group" => task.args.get("group"), "comment" => task.args.get("comment") };
    let group =
        Object::read(task, &SECURITY_GROUP, crate::options::options(&SECURITY_GROUP, &given, "")?)?;
    if task.wants_absent() && !group.current("rules").items().is_empty() {
        let summary = format!("{} still has rules", group.describe());
        return Err(task
            .args
            .error("group", summary)
            .hint("`proxmox_cluster_firewall_security_group` removes a group with its rules"));
    }
    let mut plan = group.unless_kept(task).plan(task)?;
    plan.set("group", task.args.text("group"));
    Ok(plan)
}

fn read(task: &Task<'_>) -> Result<Dict> {
    let level = Level::of(task)?;
    let rules = task.get(&task.args.int("pos").into_iter().fold(level.rules, Path::join))?;
    let groups: Vec<_> = task
        .list(&path!["cluster", "firewall", "groups"])?
        .iter()
        .filter_map(|it| it["group"].text())
        .collect();
    let (mut aliases, mut sets) = (Vec::new(), Vec::new());
    if let Some((firewall, _)) = level.addresses {
        aliases = task.list(&firewall.clone().join("aliases"))?;
        for set in task.list(&firewall.clone().join("ipset"))? {
            let entries = task.list(&firewall.clone().join("ipset").join(text(&set, "name")))?;
            let entries: Json = entries
                .iter()
                .map(|it| with_flags(merged(&json!({ "nomatch": 0 }), it), "nomatch"))
                .collect();
            sets.push(merged(&set, &json!({ "cidrs": entries })));
        }
    }
    Ok(
        dict! { "firewall_rules" => rules, "groups" => groups, "aliases" => aliases, "ip_sets" => sets },
    )
}
