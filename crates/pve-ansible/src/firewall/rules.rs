//! Ordered lists of rules: single positions of any level, and whole security groups.

use std::rc::Rc;

use serde_json::json;
use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::{Arg, Kind, Plan};
use stead_pve::Needs;
use stead_pve::objects::firewall::SECURITY_GROUP;
use stead_pve::objects::rules::{self, meaning};
use stead_pve_api::{Json, Loose, Params, path};
use stead_template::{Dict, Value};

use super::{LOG_LEVELS, Level};
use crate::definition::{Definition, STATE, module};
use crate::object::{Object, spell};
use crate::result::{listing, merged, renamed, with_flags};
use crate::task::Task;

macro_rules! rule_with {
    ($($more:expr),*) => {
        &[
            Arg::str("action").required(),
            Arg::str("type").required().choices(&["in", "out", "forward", "group"]),
            Arg::str("comment"),
            Arg::str("dest"),
            Arg::str("dport"),
            Arg::str("icmp_type"),
            Arg::str("iface"),
            Arg::str("log").choices(LOG_LEVELS),
            Arg::str("macro"),
            Arg::str("proto"),
            Arg::str("source"),
            Arg::str("sport"),
            $($more),*
        ]
    };
}

pub(super) const PLACED: &[Arg] =
    rule_with![Arg::int("pos").required(), Arg::bool("enable"), Arg::str("digest")];

const GROUP_ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("comment"),
    Arg::list("rules", Kind::Dict).options(rule_with![Arg::bool("enabled").default("true")]),
    Arg::bool("purge_omitted_rule_fields"),
    STATE,
];

pub(super) const GROUP: Definition =
    module!("proxmox_cluster_firewall_security_group", GROUP_ARGS, group);

/// Under PVE's names, with every value as text.
fn given(task: &Task<'_>) -> Vec<Json> {
    let rule = |rule: &Value| {
        SECURITY_GROUP.parse(&renamed(rule.to_json(), "icmp_type=icmp-type enabled=enable"))
    };
    task.args.list("rules").iter().map(rule).collect()
}

fn live(task: &Task<'_>, level: &Level) -> Result<Vec<Json>> {
    Ok(if level.exists { rules::read(task.client(), &level.rules)? } else { Vec::new() })
}

pub(super) fn place<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, level: &Level) -> Result<()> {
    let (args, old, mut given) = (task.args, live(task, level)?, given(task));
    let mut new = old.clone();
    given.sort_by_key(|rule| rule["pos"].integer());
    for rule in &given {
        let at = rule["pos"].integer().and_then(|at| usize::try_from(at).ok());
        let at = at.ok_or_else(|| args.error("rules", "a rule's `pos` cannot be negative"))?;
        let Some(had) = old.get(at) else {
            // PVE puts a rule for a position past the end at the end, where a repeat must find it.
            if at == new.len() || !old.iter().any(|had| meaning(had) == meaning(rule)) {
                new.push(rule.clone());
            }
            continue;
        };
        new[at] = merged(had, rule);
        if meaning(had) == meaning(&new[at]) {
        } else if !args.flag("update") {
            return Err(args.error(
                "update",
                format!("the rule at position {at} differs, and `update` is off"),
            ));
        } else if new[at]["digest"] != had["digest"] {
            return Err(args.error("rules", "the rules have changed since `digest` was read"));
        }
    }
    replace(task, plan, level, &old, new);
    Ok(())
}

pub(super) fn remove<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, level: &Level) -> Result<()> {
    let old = live(task, level)?;
    let new =
        old.iter().filter(|rule| rule["pos"].integer() != task.args.int("pos")).cloned().collect();
    replace(task, plan, level, &old, new);
    Ok(())
}

fn replace<'a>(
    task: &Rc<Task<'a>>,
    plan: &mut Plan<'a>,
    level: &Level,
    old: &[Json],
    new: Vec<Json>,
) {
    let lines =
        |rules: &[Json]| rules.iter().map(|rule| spell(&meaning(rule)) + "\n").collect::<String>();
    let (before, after, list) = (lines(old), lines(&new), level.rules.clone());
    let needs = Needs::to_write(&list, &Params::new());
    task.cluster.note(&if before == after { needs.as_advice() } else { needs });
    if before != after {
        let change =
            Change::new(format!("the rules at {list}"), Effect::Update).with_diff(&before, after);
        task.step(plan, change, move |task, _| {
            // Positions mean something else once another has edited the list.
            if lines(&rules::read(task.client(), &list)?) != before {
                return Err(Diagnostic::error(format!(
                    "the rules at {list} have changed in the meantime"
                )));
            }
            Ok(rules::sync(task.client(), &list, &new)?)
        });
    }
}

fn group<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, name) = (task.args, task.args.text("name"));
    let mut group =
        Object::of(task, &SECURITY_GROUP, "name=group rules= purge_omitted_rule_fields=")?;
    if args.is_given("rules") {
        let (old, given) = (group.current("rules"), given(task));
        let mut wanted = given.clone();
        if !args.flag("purge_omitted_rule_fields") {
            wanted.iter_mut().zip(old.items()).for_each(|(rule, had)| *rule = merged(had, rule));
        }
        if !args.is_given("purge_omitted_rule_fields")
            && wanted.iter().map(meaning).ne(given.iter().map(meaning))
        {
            let summary =
                "a rule keeps fields that it leaves out, from the rule that was at its position";
            stead_pve::Watcher::warn(
                &**task,
                Diagnostic::warning(summary).hint("set `purge_omitted_rule_fields`"),
            );
        }
        group.wanted["rules"] = wanted.into();
    }
    let mut plan = group.plan(task)?;
    plan.set("name", name);
    if task.wants_absent() {
        return Ok(plan);
    }
    plan.set(
        "comment",
        merged(&json!({ "comment": group.current("comment") }), &group.wanted)["comment"].clone(),
    );
    let read = move |task: &Task<'_>| -> Result<Dict> {
        let mut rules = task.list(&path!["cluster", "firewall", "groups", name.to_lowercase()])?;
        rules.sort_by_key(|rule| rule["pos"].integer());
        Ok(listing(
            "rules",
            rules
                .into_iter()
                .map(|it| renamed(with_flags(it, "enable"), "enable=enabled icmp-type=icmp_type")),
        ))
    };
    if args.is_given("rules") {
        plan.set("rules", args.get("rules"));
        if plan.changes().next().is_none() {
            plan.report.fields.extend(read(task)?);
        }
        task.report_afterwards(&mut plan, read);
    }
    Ok(plan)
}
