//! High availability: resources, the rules of PVE 9 and the groups of PVE 8.

use std::rc::Rc;

use serde_json::json;
use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::cluster::{HA_GROUP, HA_RESOURCE, HA_RULE};
use stead_pve_api::{Json, Loose, Params, path};
use stead_template::{Dict, dict};

use crate::arguments::text;
use crate::definition::{Definition, REQUIRED_STATE, info, module};
use crate::object::{Object, spell};
use crate::options::options;
use crate::result::{listing, merged, with_flags, with_lists, without};
use crate::task::Task;

const NAME: Arg = Arg::str("name").required();
const RULE_TYPE: Arg = Arg::str("type").choices(&["node-affinity", "resource-affinity"]);

const GROUP_ARGS: &[Arg] = &[
    NAME,
    REQUIRED_STATE,
    Arg::str("comment"),
    Arg::list("nodes", Kind::Str),
    Arg::bool("nofailback").default("false"),
    Arg::bool("restricted").default("false"),
];

const RESOURCE_ARGS: &[Arg] = &[
    NAME,
    REQUIRED_STATE,
    Arg::str("comment").default(""),
    Arg::str("group"),
    Arg::int("max_relocate").default("1"),
    Arg::int("max_restart").default("1"),
    Arg::str("hastate").default("started").choices(&["started", "stopped", "disabled", "ignored"]),
];

const RULE_ARGS: &[Arg] = &[
    NAME,
    REQUIRED_STATE,
    RULE_TYPE,
    Arg::str("affinity").choices(&["positive", "negative"]),
    Arg::str("comment"),
    Arg::bool("disable"),
    Arg::bool("force").default("false"),
    Arg::list("nodes", Kind::Str),
    Arg::list("resources", Kind::Str),
    Arg::bool("strict"),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_cluster_ha_groups", GROUP_ARGS, group)
        .rules(|spec| spec.required_if("state", "present", &["nodes"])),
    module!("proxmox_cluster_ha_resources", RESOURCE_ARGS, resource),
    module!("proxmox_cluster_ha_rules", RULE_ARGS, rule).rules(|spec| {
        spec.required_if("state", "present", &["type", "resources"])
            .required_if("type", "node-affinity", &["nodes"])
            .required_if("type", "resource-affinity", &["affinity"])
    }),
    info!(
        "proxmox_cluster_ha_rules_info",
        &[Arg::str("rule").aliases(&["name"]), RULE_TYPE, Arg::str("resource")],
        rules
    )
    .rules(|spec| {
        spec.mutually_exclusive(&["rule", "type"]).mutually_exclusive(&["rule", "resource"])
    }),
];

/// Asks, since a cluster that is half-way to PVE 9 still has its groups.
fn require_groups(task: &Task<'_>, argument: &str) -> Result<()> {
    match task.client().get(&path!["cluster", "ha", "groups"]) {
        Err(error) if error.says("migrated to rules") => Err(task.args
            .error(argument, "this cluster has no HA groups: Proxmox VE 9 has replaced them with HA rules")
            .hint("use `proxmox_cluster_ha_rules` with `type: node-affinity`, the group's `nodes`, and its guests as `resources`")
            .hint("`restricted` has become `strict`")),
        other => Ok(other.map(drop)?),
    }
}

fn group<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    require_groups(task, "name")?;
    Object::of(task, &HA_GROUP, "name=group")?.plan(task)
}

fn resource<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    if text(task.args, "group").is_some() && !task.wants_absent() {
        require_groups(task, "group")?;
    }
    Object::of(task, &HA_RESOURCE, "name=sid hastate=state")?
        .assuming("max_relocate=1 max_restart=1 state=started")
        .plan(task)
}

fn rule<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, name) = (task.args, task.args.text("name"));
    if !task.cluster.is_at_least(9, 0) {
        return Err(args
            .error("name", "HA rules need Proxmox VE 9")
            .hint("use `proxmox_cluster_ha_groups`"));
    }
    let mut foreign = if args.text("type") == "node-affinity" {
        vec!["affinity"]
    } else {
        vec!["nodes", "strict"]
    };
    foreign.retain(|name| args.is_given(name) && !task.wants_absent());
    task.not_applied(&foreign, "a rule of this type has no such option", "leave them out");
    let wanted = without(options(&HA_RULE, args.all(), "name=rule force=")?, &foreign.join(" "));
    let (mut rule, mut plan) = (Object::read(task, &HA_RULE, wanted)?, Plan::new());
    if !task.wants_absent() && rule.differing().iter().any(|option| option == "type") {
        if !args.flag("force") {
            let summary = format!(
                "{} is of the type {}, which cannot change",
                rule.describe(),
                spell(&rule.current("type"))
            );
            return Err(args
                .error("type", summary)
                .hint("add `force: true` to remove it and make it again"));
        }
        rule.add_to(task, &mut plan, true)?;
        rule.old = None;
    }
    rule.add_to(task, &mut plan, task.wants_absent())?;
    rule.conclude(task, &mut plan);
    if task.wants_absent() {
        return Ok(plan);
    }
    let path = path!["cluster", "ha", "rules", name];
    let old = match rule.old {
        Some(_) => merged(&json!({ "comment": "", "disable": 0 }), &task.get(&path)?),
        None => Json::Null,
    };
    let asked = rule.wanted.as_object().into_iter().flatten().map(|(option, value)| {
        match option.as_str() {
            "disable" | "strict" => (option, Json::from(value.integer())),
            _ => (option, spell(value).into()),
        }
    });
    plan.set("rule", merged(&old, &asked.collect()));
    if rule.old.is_none() {
        task.report_afterwards(&mut plan, move |task| Ok(dict! { "rule" => task.get(&path)? }));
    }
    Ok(plan)
}

fn rules(task: &Task<'_>) -> Result<Dict> {
    let (args, all) = (task.args, path!["cluster", "ha", "rules"]);
    let mut found = match text(args, "rule") {
        Some(name) => vec![task.get(&all.join(name))?],
        None => task.select(
            &all,
            &Params::new()
                .maybe("type", text(args, "type"))
                .maybe("resource", text(args, "resource")),
        )?,
    };
    found.sort_by_key(|rule| rule["order"].integer());
    let shown = |rule: Json| {
        let mut usual = json!({ "disable": 0, "resources": "" });
        if rule["type"] == "node-affinity" {
            usual["strict"] = 0.into();
        }
        with_lists(
            with_flags(merged(&usual, &without(rule, "digest")), "disable strict"),
            "nodes resources",
        )
    };
    Ok(listing("rules", found.into_iter().map(shown)))
}
