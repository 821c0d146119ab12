//! A node's interfaces. Edits are staged until `state: apply`.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::network::STAGED_INTERFACE;
use stead_pve_api::{Json, Loose, Method, Params, Path, path};
use stead_template::{Dict, dict};

use super::network_checks::check;
use crate::arguments::text;
use crate::definition::{Definition, info, module};
use crate::object::Object;
use crate::result::{listing, merged, renamed, with_flags};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("node").required(),
    Arg::str("state").default("present").choices(&["present", "absent", "apply", "revert"]),
    Arg::str("iface"),
    Arg::str("iface_type").choices(&[
        "bridge",
        "bond",
        "eth",
        "vlan",
        "OVSBridge",
        "OVSBond",
        "OVSIntPort",
    ]),
];

const ADDRESSED: &str = "eth bridge bond vlan OVSBridge OVSIntPort";

/// With the types of interface that take each. No type stands for all.
pub(super) const OPTIONS: &[(Arg, &str)] = &[
    (Arg::str("cidr"), ADDRESSED),
    (Arg::str("gateway"), ADDRESSED),
    (Arg::str("cidr6"), ADDRESSED),
    (Arg::str("gateway6"), ADDRESSED),
    (Arg::bool("autostart"), "eth bridge bond vlan OVSBridge"),
    (Arg::str("comments"), ""),
    (Arg::int("mtu"), ""),
    (Arg::str("bridge_ports"), "bridge"),
    (Arg::str("bridge_vids"), "bridge"),
    (Arg::bool("bridge_vlan_aware"), "bridge"),
    (Arg::str("bond_primary"), "bond"),
    (Arg::str("bond_mode").choices(BOND_MODES), "bond OVSBond"),
    (Arg::str("bond_xmit_hash_policy").choices(&["layer2", "layer2+3", "layer3+4"]), "bond"),
    (Arg::str("slaves"), "bond"),
    (Arg::str("vlan_raw_device"), "vlan"),
    (Arg::str("ovs_ports"), "OVSBridge"),
    (Arg::str("ovs_options"), "OVSBridge OVSBond OVSIntPort"),
    (Arg::str("ovs_bonds"), "OVSBond"),
    (Arg::str("ovs_bridge"), "OVSBond OVSIntPort"),
    (Arg::int("ovs_tag"), "OVSBond OVSIntPort"),
];

const BOND_MODES: &[&str] = &[
    "balance-rr",
    "active-backup",
    "balance-xor",
    "broadcast",
    "802.3ad",
    "balance-tlb",
    "balance-alb",
    "balance-slb",
    "lacp-balance-slb",
    "lacp-balance-tcp",
];

const INFO_ARGS: &[Arg] = &[
    Arg::str("node").required(),
    Arg::str("iface"),
    Arg::str("iface_type").choices(&[
        "bridge",
        "bond",
        "eth",
        "vlan",
        "OVSBridge",
        "OVSBond",
        "OVSPort",
        "OVSIntPort",
    ]),
    Arg::bool("check_changes").default("false"),
];

const FLAGS: &str = "active autostart bridge_vlan_aware exists";

/// What a dry run notes of a node whose edits it would have staged.
const STAGED: &str = "staged network";

pub(super) const MODULE: Definition = module!("proxmox_node_network", ARGS, plan)
    .per_node()
    .listing(&[Listing::Networks])
    .rules(|spec| {
        let spec = spec.required_if("state", "present", &["iface", "iface_type"]).required_if(
            "state",
            "absent",
            &["iface"],
        );
        OPTIONS.iter().fold(spec, |spec, (arg, _)| spec.args(&[*arg]))
    });
pub(super) const INFO: Definition =
    info!("proxmox_node_network_info", INFO_ARGS, read).listing(&[Listing::Networks]);

fn network(task: &Task<'_>) -> Result<Path> {
    Ok(path!["nodes", task.node("node")?, "network"])
}

/// As a diff of `/etc/network/interfaces`.
fn staged(task: &Task<'_>) -> Result<Option<String>> {
    Ok(task.client().get_beside(&network(task)?, "changes")?.text())
}

fn read(task: &Task<'_>) -> Result<Dict> {
    let (args, name) = (task.args, text(task.args, "iface"));
    if args.flag("check_changes") {
        if name.is_some() || args.is_given("iface_type") {
            return Err(args.error(
                "check_changes",
                "`check_changes` is about the whole node, and takes no `iface` or `iface_type`",
            ));
        }
        let changes = staged(task)?;
        return Ok(
            dict! { "has_pending_changes" => changes.as_ref().is_some_and(|it| !it.trim().is_empty()), "pending_changes" => changes },
        );
    }
    let all =
        task.select(&network(task)?, &Params::new().maybe("type", text(args, "iface_type")))?;
    let meant = all.into_iter().filter(|found| name.is_none_or(|name| found["iface"] == name));
    Ok(listing("proxmox_node_networks", meant.map(|found| with_flags(found, FLAGS))))
}

fn find(task: &Task<'_>) -> Result<Option<Json>> {
    Ok(task
        .list(&network(task)?)?
        .into_iter()
        .find(|found| found["iface"] == task.args.text("iface")))
}

fn shown(mut interface: Json) -> Dict {
    if let Some(comments) = interface["comments"].text() {
        interface["comments"] = comments.trim().into();
    }
    let names =
        "type=iface_type bond-primary=bond_primary vlan-raw-device=vlan_raw_device vlan-id=vlan_id";
    dict! { "interface" => renamed(with_flags(interface, FLAGS), names) }
}

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    if matches!(args.text("state"), "apply" | "revert") {
        return settle(task);
    } else if !task.wants_absent() {
        check(args)?;
    }
    let mut wanted = crate::options::options(&STAGED_INTERFACE, args.all(), "iface_type=type")?;
    for name in ["mtu", "ovs_tag"].into_iter().filter(|name| args.int(name) == Some(-1)) {
        wanted[name] = "".into();
    }
    // A card stays in the list when its settings are gone.
    let is_bare = |it: &Json| {
        it["type"] == "eth" && it["priority"].is_null() && it["autostart"].flag() != Some(true)
    };
    let found = find(task)?.filter(|found| !(task.wants_absent() && is_bare(found)));
    if found.is_none() && args.text("iface_type") == "eth" && !task.wants_absent() {
        return Err(task.missing("iface", format!("the network card `{}`", args.text("iface"))));
    }
    let old = found.as_ref().map(|old| {
        merged(&STAGED_INTERFACE.parse(old), &serde_json::json!({ "node": args.text("node") }))
    });
    let interface = Object::known(&STAGED_INTERFACE, old, wanted);
    let mut plan = interface.plan(task)?;
    let changes = plan.changes().next().is_some();
    if changes {
        task.expect(&mut plan, STAGED, args.text("node"));
    }
    if !task.wants_absent() {
        plan.report.fields.extend(shown(found.filter(|_| !changes).unwrap_or(interface.wanted)));
        task.report_afterwards(&mut plan, |task| Ok(shown(find(task)?.unwrap_or_default())));
    }
    Ok(plan)
}

/// Applies or drops all that is staged on the node.
fn settle<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, node, state) = (task.args, task.args.text("node"), task.args.text("state"));
    let mut names = OPTIONS.iter().map(|(arg, _)| arg.name()).chain(["iface", "iface_type"]);
    if let Some(name) = names.find(|name| args.is_given(name)) {
        return Err(args.error(
            name,
            format!("`state: {state}` is about the whole node, and takes no `{name}`"),
        ));
    }
    let (mut plan, subject) = (Plan::new(), format!("the network of {node}"));
    plan.set("msg", format!("{subject} has no staged changes left"));
    let changes = staged(task)?.filter(|changes| !changes.trim().is_empty());
    if changes.is_some() || task.is_expected(STAGED, node) {
        let diff = changes.unwrap_or_default();
        let side = |own: char| {
            let lines = diff.lines().skip(2).filter_map(|line| line.strip_prefix([own, ' ']));
            lines.flat_map(|line| [line, "\n"]).collect::<String>()
        };
        let (method, change) = match state {
            "apply" => {
                (Method::Put, Change::new(subject, Effect::Disrupt).with_diff(side('-'), side('+')))
            }
            _ => (
                Method::Delete,
                Change::new(subject, Effect::Update).with_diff(side('+'), side('-')),
            ),
        };
        task.request(&mut plan, change, method, network(task)?, Params::new());
    }
    Ok(plan)
}
