//! The options of the cluster's firewall, and of a node's.

use std::rc::Rc;

use serde_json::json;
use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::firewall::{CLUSTER_OPTIONS, NODE_OPTIONS};
use stead_pve_api::{Json, Loose, PropertyString};
use stead_template::{Dict, Value};

use super::LOG_LEVELS;
use crate::definition::{Definition, info, module};
use crate::object::Object;
use crate::result::{fields, renamed};
use crate::task::Task;

const SWITCH: Arg = Arg::str("state").choices(&["enabled", "disabled"]);
const POLICIES: &[&str] = &["ACCEPT", "REJECT", "DROP"];

const CLUSTER_ARGS: &[Arg] = &[
    SWITCH.default("disabled"),
    Arg::bool("ebtables").default("true"),
    Arg::str("input_policy").choices(POLICIES).default("DROP"),
    Arg::str("output_policy").choices(POLICIES).default("ACCEPT"),
    Arg::str("forward_policy").choices(&["ACCEPT", "DROP"]).default("ACCEPT"),
    Arg::dict("log_ratelimit").options(&[
        Arg::bool("enabled").default("true"),
        Arg::int("burst").default("5"),
        Arg::str("rate").default("1/second"),
    ]),
];

const NODE_NAME: Arg = Arg::str("node_name").aliases(&["node"]).required();

/// Their defaults are PVE's own.
const NODE_ARGS: &[Arg] = &[
    Arg::str("log_level_in").choices(LOG_LEVELS).default("nolog"),
    Arg::str("log_level_out").choices(LOG_LEVELS).default("nolog"),
    Arg::str("log_level_forward").choices(LOG_LEVELS).default("nolog"),
    Arg::str("smurf_log_level").choices(LOG_LEVELS).default("nolog"),
    Arg::str("tcp_flags_log_level").choices(LOG_LEVELS).default("nolog"),
    Arg::bool("ndp").default("true"),
    Arg::bool("nftables").default("false"),
    Arg::bool("nosmurfs").default("true"),
    Arg::bool("tcpflags").default("false"),
    Arg::bool("nf_conntrack_allow_invalid").default("false"),
    Arg::str("nf_conntrack_helpers"),
    Arg::int("nf_conntrack_max").default("262144"),
    Arg::int("nf_conntrack_tcp_timeout_established").default("432000"),
    Arg::int("nf_conntrack_tcp_timeout_syn_recv").default("60"),
    Arg::bool("protection_synflood").default("false"),
    Arg::int("protection_synflood_burst").default("1000"),
    Arg::int("protection_synflood_rate").default("200"),
];

pub(super) const CLUSTER: Definition =
    module!("proxmox_cluster_firewall_options", CLUSTER_ARGS, cluster)
        .rules(|spec| spec.formerly(&["community.proxmox.proxmox_cluster_firewall"]));
pub(super) const NODE: Definition =
    module!("proxmox_node_firewall_options", &[NODE_NAME, SWITCH.default("enabled")], node)
        .rules(|spec| spec.args(NODE_ARGS).formerly(&["community.proxmox.proxmox_node_firewall"]));
pub(super) const NODE_INFO: Definition = info!(
    "proxmox_node_firewall_options_info",
    &[NODE_NAME],
    |task| Ok(shown(task, &read_node(task)?, Object::current))
)
.rules(|spec| spec.formerly(&["community.proxmox.proxmox_node_firewall_info"]));

fn is_enabled(task: &Task<'_>) -> bool {
    task.args.text("state") == "enabled"
}

fn cluster<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let names = "input_policy=policy_in output_policy=policy_out forward_policy=policy_forward";
    let mut options = Object::of(task, &CLUSTER_OPTIONS, names)?
        .assuming_defaults_of(CLUSTER_ARGS, names)
        .assuming("enable=0");
    options.wanted["enable"] = u8::from(is_enabled(task)).to_string().into();
    if let Some(limit) = options.wanted.get_mut("log_ratelimit") {
        *limit = renamed(limit.take(), "enabled=enable");
    }
    let mut plan = options.plan(task)?;
    plan.set("enabled", is_enabled(task));
    for name in CLUSTER_ARGS[1..].iter().map(Arg::name) {
        plan.report.fields.extend(task.args.get(name).map(|value| (name, value)));
    }
    let kept = PropertyString::parse(&crate::object::spell(&options.current("log_ratelimit")), "");
    if !kept.is_empty() && !task.args.is_given("log_ratelimit") {
        let burst = kept.get("burst").and_then(|burst| burst.parse::<i64>().ok());
        let limit = json!({ "enabled": kept.get("enable") != Some("0"), "burst": burst.unwrap_or(5), "rate": kept.get("rate").unwrap_or("1/second") });
        plan.set("log_ratelimit", fields(&limit));
    }
    Ok(plan)
}

fn read_node(task: &Task<'_>) -> Result<Object> {
    task.node("node_name")?;
    Ok(Object::of(task, &NODE_OPTIONS, "node_name=node")?
        .assuming_defaults_of(NODE_ARGS, "")
        .assuming("enable=1"))
}

fn node<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let mut options = read_node(task)?;
    options.wanted["enable"] = u8::from(is_enabled(task)).to_string().into();
    let mut plan = options.plan(task)?;
    let after = |options: &Object, name: &str| {
        options.wanted.get(name).cloned().unwrap_or_else(|| options.current(name))
    };
    plan.report.fields.extend(shown(task, &options, after));
    Ok(plan)
}

fn shown(task: &Task<'_>, options: &Object, get: fn(&Object, &str) -> Json) -> Dict {
    let field = |arg: &Arg| {
        let value = get(options, arg.name());
        let value: Value = match arg.kind() {
            Kind::Bool => value.flag().into(),
            Kind::Int => value.integer().into(),
            _ => value.into(),
        };
        (arg.name(), value)
    };
    let all: Dict = NODE_ARGS.iter().map(field).collect();
    all.with("node_name", task.args.text("node_name"))
        .with("enabled", get(options, "enable").flag())
}
