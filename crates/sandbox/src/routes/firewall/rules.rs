//! Ordered lists of rules: each level's own, and those of security groups.

use super::{Lists, Open, Site, rule, with_digest};
use crate::routes::prelude::*;

const GROUPS: Lists =
    Lists { key: "group", longest: 18, noun: "Security group", missing: "security group" };

pub(super) fn routes(site: Site) -> Vec<Route> {
    list_routes(site, "rules").into()
}

pub(super) fn group_routes() -> Vec<Route> {
    let site = Site::Cluster;
    let mut routes = vec![
        site.route("GET", "groups", |open| Ok(GROUPS.list(&open.own.groups))).logged_in(),
        site.route("POST", "groups", |open| GROUPS.create(&mut open.own.groups, open.args))
            .params(GROUPS.params()),
        site.route("DELETE", "groups/{group}", |open| {
            GROUPS.remove(&mut open.own.groups, open.args)
        })
        .params([GROUPS.key()]),
    ];
    routes.extend(list_routes(site, "groups/{group}").map(|route| route.params([GROUPS.key()])));
    routes
}

fn list_routes(site: Site, all: &str) -> [Route; 5] {
    let (one, pos) = (format!("{all}/{{pos}}"), || int("pos").min(0));
    let is_required = |name| name == "action" || name == "type";
    let new = rule::params()
        .into_iter()
        .map(|param| if is_required(param.name) { param.required() } else { param });
    [
        site.route("GET", all, list),
        site.route("POST", all, create).params(new).params([pos(), digest_param()]),
        site.route("GET", &one, |open| {
            let at = position(open)?;
            // As text here, which bpg/proxmox relies on.
            Ok(merged(list(open)?[at].take(), json!({ "pos": at.to_string() })))
        })
        .params([pos()]),
        site.route("PUT", &one, update).params(rule::params()).params([
            pos(),
            digest_param(),
            int("moveto").min(0),
            text("delete").list(formats::config_id),
        ]),
        site.route("DELETE", &one, |open| {
            let at = position(open)?;
            rules(open)?.remove(at);
            Ok(Value::Null)
        })
        .params([pos(), digest_param()]),
    ]
}

fn rules<'a>(open: &'a mut Open) -> Result<&'a mut Vec<Fields>> {
    match open.args.get("group") {
        Some(_) => GROUPS.find(&mut open.own.groups, open.args),
        None => Ok(&mut open.own.rules),
    }
}

fn position(open: &mut Open) -> Result<usize> {
    let args = open.args;
    let rules = rules(open)?;
    require_unchanged(args, rules)?;
    match args.parsed("pos").filter(|at| *at < rules.len()) {
        Some(at) => Ok(at),
        None => fail!("no rule at position {}", args.text("pos")),
    }
}

fn list(open: &mut Open) -> Result<Value> {
    let rules = &*rules(open)?;
    let show = |(at, rule): (usize, &Fields)| {
        let number = |name| rule.get(name).map(|value| numeric(value));
        merged(
            json!(rule),
            json!({ "pos": at, "enable": number("enable"), "ipversion": number("ipversion") }),
        )
    };
    Ok(with_digest(rules.iter().enumerate().map(show), rules))
}

/// The rule with the request's changes. An empty value or a dash clears a property.
fn changed(open: &Open, mut rule: Fields) -> Result<Fields> {
    rule.extend(given(open.args, &rule::params()));
    for name in open.args.list("delete") {
        if !rule::params().iter().any(|param| param.name == name) {
            return Err(Failure::param("delete", format!("no such property ('{name}')")));
        }
        if name == "type" || name == "action" {
            return Err(Failure::param(
                "delete",
                format!("unable to delete required property '{name}'"),
            ));
        }
        rule.remove(name);
    }
    rule.retain(|_, value| !value.is_empty() && value != "-");
    let enabled = rule.get("enable").is_some_and(|enable| enable != "0");
    rule.insert("enable".into(), u8::from(enabled).to_string());
    rule::verify(open, &mut rule)?;
    Ok(rule)
}

/// A new rule goes to the top, whatever `pos` says.
fn create(open: &mut Open) -> Result<Value> {
    rules(open)?;
    let rule = changed(open, Fields::new())?;
    rules(open)?.insert(0, rule);
    Ok(Value::Null)
}

/// A move puts the rule before the one that is now at `moveto`, and ignores other changes.
fn update(open: &mut Open) -> Result<Value> {
    let at = position(open)?;
    let rule = rules(open)?.remove(at);
    let (to, rule) = match open.args.parsed::<usize>("moveto").filter(|to| *to != at) {
        Some(to) => (to - usize::from(to > at), rule),
        None => (at, changed(open, rule)?),
    };
    let rules = rules(open)?;
    rules.insert(to.min(rules.len()), rule);
    Ok(Value::Null)
}
