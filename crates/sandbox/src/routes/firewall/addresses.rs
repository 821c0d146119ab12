//! Aliases and IP sets.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{Lists, Open, Site, name_param, with_digest};
use crate::routes::prelude::*;

const IPSETS: Lists = Lists { key: "name", longest: 64, noun: "IPSet", missing: "IPSet" };

pub(super) fn routes(site: Site) -> Vec<Route> {
    let (name, comment) = (|| IPSETS.key(), || text("comment"));
    let cidr = || text("cidr").format(address).required();
    let member = || {
        text("cidr")
            .format(|value| alias_name(value).map_or_else(|| address(value), |_| Ok(())))
            .required()
    };
    let entry = "ipset/{name}/{cidr*}";
    vec![
        site.route("GET", "aliases", |open| {
            Ok(with_digest(open.own.aliases.values().map(show_alias), &open.own.aliases))
        }),
        site.route("POST", "aliases", |open| put_alias(open, open.args.text("name"))).params([
            name(),
            cidr(),
            comment(),
        ]),
        site.route("GET", "aliases/{name}", |open| Ok(show_alias(&take_alias(open)?)))
            .params([name()]),
        site.route("PUT", "aliases/{name}", update_alias).params([
            name(),
            cidr(),
            comment(),
            digest_param(),
            name_param("rename", 64),
        ]),
        site.route("DELETE", "aliases/{name}", |open| {
            require_unchanged(open.args, &open.own.aliases)?;
            open.own.aliases.remove(&open.args.text("name").to_lowercase());
            Ok(Value::Null)
        })
        .params([name(), digest_param()]),
        site.route("GET", "ipset", |open| Ok(IPSETS.list(&open.own.ipsets))),
        site.route("POST", "ipset", |open| IPSETS.create(&mut open.own.ipsets, open.args))
            .params(IPSETS.params()),
        site.route("DELETE", "ipset/{name}", |open| IPSETS.remove(&mut open.own.ipsets, open.args))
            .params([name(), flag("force")]),
        site.route("GET", "ipset/{name}", members).params([name()]),
        site.route("POST", "ipset/{name}", add_member).params([
            name(),
            member(),
            comment(),
            flag("nomatch"),
        ]),
        site.route("GET", entry, |open| {
            let at = position(open)?;
            Ok(members(open)?[at].take())
        })
        .params([name(), member()]),
        site.route("PUT", entry, update_member).params([
            name(),
            member(),
            comment(),
            digest_param(),
            flag("nomatch"),
        ]),
        site.route("DELETE", entry, |open| {
            let entries = IPSETS.find(&mut open.own.ipsets, open.args)?;
            require_unchanged(open.args, entries)?;
            entries.retain(|entry| !has(entry, "cidr", open.args.text("cidr")));
            Ok(Value::Null)
        })
        .params([name(), member(), digest_param()]),
    ]
}

pub(super) fn network(value: &str) -> Option<IpNet> {
    value.parse().ok().or_else(|| Some(value.parse::<IpAddr>().ok()?.into()))
}

pub(super) fn ip_version(value: &str) -> u8 {
    if value.contains(':') { 6 } else { 4 }
}

fn address(value: &str) -> formats::Verdict {
    formats::ensure(network(value).is_some(), || {
        "value does not look like a valid IP address or CIDR network".into()
    })
}

/// The name in a reference to an alias or IP set, without its scope.
pub(super) fn alias_name(value: &str) -> Option<&str> {
    let name =
        ["dc/", "guest/"].iter().find_map(|scope| value.strip_prefix(scope)).unwrap_or(value);
    formats::is_identifier(name, "-_").then_some(name)
}

/// The address behind a reference to an alias.
pub(super) fn resolve<'a>(open: &'a Open, reference: &str) -> Option<&'a str> {
    let name = alias_name(reference)?.to_lowercase();
    let own = open.own.aliases.get(&name).filter(|_| !reference.starts_with("dc/"));
    Some(own.or(open.cluster.aliases.get(&name))?.get("cidr")?)
}

/// A single address reads back without its prefix length.
fn saved(cidr: &str) -> &str {
    cidr.strip_suffix(if ip_version(cidr) == 4 { "/32" } else { "/128" }).unwrap_or(cidr)
}

fn show_alias(alias: &Fields) -> Value {
    merged(json!(alias), json!({ "ipversion": alias.get("cidr").map(|cidr| ip_version(cidr)) }))
}

fn take_alias(open: &mut Open) -> Result<Fields> {
    let alias = open.own.aliases.remove(&open.args.text("name").to_lowercase());
    alias.ok_or_else(|| Failure::param("name", "no such alias"))
}

fn put_alias(open: &mut Open, name: &str) -> Result<Value> {
    let mut alias = fields([("name", name), ("cidr", saved(open.args.text("cidr")))]);
    alias.extend(open.args.non_empty("comment").map(|comment| ("comment".into(), comment)));
    match open.own.aliases.insert(name.to_lowercase(), alias) {
        Some(_) => Err(Failure::param("name", format!("alias '{name}' already exists"))),
        None => Ok(Value::Null),
    }
}

fn update_alias(open: &mut Open) -> Result<Value> {
    require_unchanged(open.args, &open.own.aliases)?;
    take_alias(open)?;
    put_alias(open, open.args.get("rename").unwrap_or(open.args.text("name")))
}

fn members(open: &mut Open) -> Result<Value> {
    let entries = &*IPSETS.find(&mut open.own.ipsets, open.args)?;
    Ok(with_digest(entries.iter().map(|entry| typed(entry, &[flag("nomatch")])), entries))
}

fn position(open: &mut Open) -> Result<usize> {
    let entries = IPSETS.find(&mut open.own.ipsets, open.args)?;
    let at = entries.iter().position(|entry| has(entry, "cidr", open.args.text("cidr")));
    at.ok_or_else(|| Failure::param("cidr", "no such IP/Network"))
}

fn member(cidr: &str, args: &Args) -> Fields {
    let mut entry = fields([("cidr", cidr)]);
    entry.extend(args.non_empty("comment").map(|comment| ("comment".into(), comment)));
    entry.extend(args.flag("nomatch").then(|| ("nomatch".into(), "1".into())));
    entry
}

fn add_member(open: &mut Open) -> Result<Value> {
    let given = open.args.text("cidr");
    let cidr = match network(given) {
        Some(net) if net.prefix_len() == 0 => {
            return Err(Failure::param("cidr", "a zero prefix is not allowed in ipset entries"));
        }
        Some(net) => saved(&net.trunc().to_string()).to_owned(),
        None if resolve(open, given).is_some() => given.to_lowercase(),
        None => fail!("no such alias '{}'", alias_name(given).unwrap_or(given)),
    };
    let entries = IPSETS.find(&mut open.own.ipsets, open.args)?;
    if entries.iter().any(|entry| has(entry, "cidr", &cidr)) {
        return Err(Failure::param("cidr", format!("address '{cidr}' already exists")));
    }
    entries.push(member(&cidr, open.args));
    entries.sort();
    Ok(Value::Null)
}

fn update_member(open: &mut Open) -> Result<Value> {
    let at = position(open)?;
    let entries = IPSETS.find(&mut open.own.ipsets, open.args)?;
    require_unchanged(open.args, entries)?;
    entries[at] = member(open.args.text("cidr"), open.args);
    Ok(Value::Null)
}
