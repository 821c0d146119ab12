//! The firewall at all levels.

use stead_core::Diagnostic;
use stead_hcl::{Path, Step, Value};
use stead_provider::{PlanRequest, Planned, Problem};
use stead_pve::objects::firewall::*;

use super::prelude::*;
use crate::fields::{optional_choice, vmid};
use crate::session::Session;
use crate::values::{Attributes as _, is_blank};

const POLICIES: &[&str] = &["ACCEPT", "REJECT", "DROP"];
const LEVELS: &[&str] =
    &["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug", "nolog"];

const SELECTS_ONE: &[Rule] = &[
    Rule::AtMostOne("vm_id container_id"),
    Rule::Needs("vm_id", "node_name"),
    Rule::Needs("container_id", "node_name"),
    Rule::Own(rules_are_whole),
];

pub(super) fn add(family: Family) -> Family {
    let named = || all([texts("name").required(), texts("comment").default("")]);
    let entry = [
        texts("name=cidr").required(),
        texts("comment").default(""),
        flags("nomatch").default(false),
    ];
    let by_name = |table, own| Plain {
        imports: &["cluster/{name}", "vm/{node}/{qemu}/{name}", "container/{node}/{lxc}/{name}"],
        ..selected(Plain::new(table, "{name}", [named(), own]))
    };
    let list = Plain {
        own_id: Some(|rules| hashed_id("rule", "rules", rules)),
        imports: &["cluster", "node/{node}", "vm/{node}/{qemu}", "container/{node}/{lxc}"],
        ..selected(Plain::new(&RULES, "", [rules()]))
    };
    family
        .resource(Long, "firewall_alias", &by_name(&ALIAS, texts("cidr").required()))
        .resource(Long, "firewall_ipset", &by_name(&IPSET, blocks("cidr=entries", List, entry)))
        .resource(Long, "firewall_rules", &list)
        .resource(Long, "firewall_options", &guest_options())
        .resource(Long, "cluster_firewall_security_group", &security_group())
        .resource(Long, "cluster_firewall", &cluster_options())
        .resource(Both, "node_firewall", &node_options())
}

/// Adds the attributes that say whose firewall it is.
fn selected(mut plain: Plain) -> Plain {
    let node = if plain.table.path.ends_with("options") {
        texts("node_name=node").required()
    } else {
        texts("node_name=node")
    };
    plain.attributes = all([plain.attributes, node, of(&vmid(), "vm_id=qemu container_id=lxc")]);
    Plain { rules: SELECTS_ONE, refine: replace_unless_moved, ..plain.legacy() }
}

/// A guest's firewall goes where the guest goes, but a node's is its own.
fn replace_unless_moved(_: Option<&Session>, request: &PlanRequest<'_>, planned: &mut Planned) {
    let is_guests = |value: &Value| {
        ["vm_id", "container_id"].iter().any(|name| value.attr(name).as_i64() > Some(0))
    };
    if request.prior.is_some_and(|prior| !is_guests(&prior.value)) {
        planned.requires_replace.push(Path::root().attr("node_name"));
    }
}

/// Upstream's id is a checksum of the path.
fn hashed_id(kind: &str, tail: &str, object: &Json) -> String {
    let path = ["node", "qemu", "lxc"]
        .iter()
        .fold(format!("{}/{tail}", &prefix(object)[1..]), |path, name| {
            path.replace(&format!("{{{name}}}"), text(object, name))
        });
    let mut checksum = flate2::Crc::new();
    checksum.update(path.as_bytes());
    format!("{kind}-{}", checksum.sum())
}

fn rules() -> Attributes {
    let rule = [
        of(&optional_choice(POLICIES), "action"),
        of(&optional_choice(&["in", "out", "forward", "IN", "OUT", "FORWARD"]), "type"),
        texts("comment dest dport iface log macro proto security_group source sport").default(""),
        flags("enabled=enable").default(true).when_unset(false),
        numbers("pos").read_only(),
    ];
    blocks("rule=rules", List, rule).coded((
        |rules| rules.items().iter().map(naming_group).collect(),
        |rules| rules.items().iter().map(with_group_apart).collect(),
    ))
}

/// To the API, a reference to a group is a rule whose action is the group's name.
fn naming_group(rule: &Json) -> Json {
    match text(rule, "security_group") {
        "" => rule.clone(),
        group => json!({
            "type": "group", "action": group, "enable": rule["enable"], "comment": rule["comment"], "iface": rule["iface"],
        }),
    }
}

fn with_group_apart(rule: &Json) -> Json {
    let mut rule = rule.clone();
    if rule["type"] == "group" {
        rule["security_group"] = rule["action"].take();
        rule["type"].take();
    }
    rule
}

fn rules_are_whole(config: &Value) -> Result<(), Problem> {
    let lacks = |rule: &Value, name| is_blank(rule.attr(name));
    let is_partial = |rule: &Value| {
        !rule.is_unknown()
            && lacks(rule, "security_group")
            && (lacks(rule, "action") || lacks(rule, "type"))
    };
    match config.attr("rule").children().find(|(_, rule)| is_partial(rule)) {
        Some((step, _)) => Err(Problem::at(
            Path(vec![Step::Attr("rule".into()), step]),
            Diagnostic::error("a rule needs `security_group`, or both `type` and `action`"),
        )),
        None => Ok(()),
    }
}

/// Upstream takes the selectors here too, though a group is always the cluster's.
fn security_group() -> Plain {
    let attributes = [
        texts("name=group").required(),
        texts("comment").default(""),
        rules(),
        texts("node_name="),
        numbers("vm_id= container_id="),
    ];
    Plain {
        rules: &[Rule::Own(rules_are_whole)],
        ..Plain::new(&SECURITY_GROUP, "{group}", attributes).legacy()
    }
}

fn policies() -> Attributes {
    all([
        choices("input_policy=policy_in", POLICIES).default("DROP"),
        choices("output_policy=policy_out", POLICIES).default("ACCEPT"),
    ])
}

fn guest_options() -> Plain {
    let attributes = [
        policies(),
        choices("log_level_in log_level_out", LEVELS).default("nolog"),
        flags("dhcp enabled=enable ndp").default(false),
        flags("macfilter radv").default(true),
        flags("ipfilter"),
    ];
    Plain {
        own_id: Some(|options| hashed_id("options", "options", options)),
        imports: &["vm/{node}/{qemu}", "container/{node}/{lxc}"],
        rules: &[Rule::ExactlyOne("vm_id container_id")],
        ..selected(Plain::new(&GUEST_OPTIONS, "", attributes))
    }
}

fn cluster_options() -> Plain {
    let limit = [
        flags("enabled=enable").default(true),
        numbers("burst").default(5),
        texts("rate").default("1/second"),
    ];
    let attributes = [
        policies(),
        choices("forward_policy=policy_forward", &["ACCEPT", "DROP"]).default("ACCEPT"),
        flags("ebtables enabled=enable"),
        blocks("log_ratelimit", List, limit)
            .between(0, Some(1))
            .if_managed()
            .coded((|one| one[0].clone(), |one| json!([one]))),
    ];
    Plain {
        imports: &["{any}"],
        ..Plain::new(&CLUSTER_OPTIONS, "cluster-firewall", attributes).legacy()
    }
}

fn node_options() -> Plain {
    let attributes = [
        texts("node_name=node").required(),
        choices(
            "log_level_forward log_level_in log_level_out smurf_log_level tcp_flags_log_level",
            LEVELS,
        )
        .default("nolog"),
        flags("enabled=enable ndp nosmurfs").default(true),
        flags("nftables").default(false),
        numbers("nf_conntrack_max").default(262_144),
        numbers("nf_conntrack_tcp_timeout_established").default(432_000),
    ];
    Plain::new(&NODE_OPTIONS, "{node}", attributes)
}
