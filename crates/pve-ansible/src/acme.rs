//! ACME accounts, DNS plugins, and the certificates that nodes order with them.

use std::rc::Rc;

use serde_json::json;
use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::acme::{self, ACCOUNT, DOMAIN_SLOTS, PLUGIN};
use stead_pve_api::{Json, Loose, Method, Params, PropertyString, list_items, path};
use stead_template::{Dict, Value};

use crate::arguments::{at, text};
use crate::definition::{Definition, STATE, info, module};
use crate::node::certificate;
use crate::object::{Object, spell};
use crate::result::{fields, listing};
use crate::task::Task;

const ACCOUNT_ARGS: &[Arg] = &[
    Arg::str("name").default("default"),
    Arg::str("contact"),
    Arg::str("directory"),
    Arg::str("eab_hmac_key").secret(),
    Arg::str("eab_kid").secret(),
    Arg::str("tos").aliases(&["tos_url"]),
    STATE,
];

const PLUGIN_NAME: Arg = Arg::str("name").required().aliases(&["id"]);
const PLUGIN_ARGS: &[Arg] = &[
    PLUGIN_NAME,
    Arg::str("plugin"),
    Arg::dict("data").secret(),
    Arg::bool("disable").default("false"),
    Arg::int("validation_delay").default("30"),
    STATE,
];

const NODE: Arg = Arg::str("node_name").required();
const CERTIFICATE_ARGS: &[Arg] = &[
    NODE,
    Arg::str("account"),
    Arg::list("domains", Kind::Dict).options(&[
        Arg::str("domain").required(),
        Arg::str("plugin"),
        Arg::str("alias"),
    ]),
    Arg::bool("force").default("false"),
    STATE,
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_acme_account", ACCOUNT_ARGS, account),
    info!("proxmox_acme_account_info", &[Arg::str("name").required()], read_account),
    info!("proxmox_acme_accounts_info", &[], |task| {
        let mut names: Vec<_> = task
            .list(&path!["cluster", "acme", "account"])?
            .iter()
            .filter_map(|it| it["name"].text())
            .collect();
        names.sort();
        Ok(Dict::new().with("accounts", names))
    }),
    module!("proxmox_acme_plugin_dns", PLUGIN_ARGS, plugin)
        .rules(|spec| spec.required_if("state", "present", &["plugin"])),
    info!("proxmox_acme_plugin_info", &[PLUGIN_NAME], read_plugin),
    info!(
        "proxmox_acme_plugins_info",
        &[Arg::str("type").aliases(&["plugin_type"]).choices(&["dns", "standalone"])],
        |task| {
            let all = task.select(
                &path!["cluster", "acme", "plugins"],
                &Params::new().maybe("type", text(task.args, "type")),
            )?;
            Ok(listing("plugins", all.iter().map(shown_plugin)))
        }
    ),
    module!("proxmox_acme_certificate", CERTIFICATE_ARGS, certificate)
        .rules(|spec| spec.required_if("state", "present", &["account", "domains"])),
    info!("proxmox_acme_certificates_info", &[NODE], |task| {
        Ok(fields(&read_order(task)?).with(
            "certificates",
            certificates(task)?.iter().map(shown_certificate).collect::<Value>(),
        ))
    }),
];

fn or_empty(value: &Json) -> String {
    value.text().unwrap_or_default()
}

fn account<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let account = Object::of(task, &ACCOUNT, "tos=tos_url")?.keeping_fixed(task);
    let mut plan = account.plan(task)?;
    plan.set("name", task.args.text("name"));
    if !task.wants_absent() {
        if account.old.is_some() {
            plan.report.fields.extend(read_account(task)?);
        } else {
            task.required("contact", "for a new account")?;
        }
        task.report_afterwards(&mut plan, read_account);
    }
    Ok(plan)
}

fn read_account(task: &Task<'_>) -> Result<Dict> {
    let name = task.args.text("name");
    let found = task.get(&path!["cluster", "acme", "account", name])?;
    let own = &found["account"];
    let contacts: Vec<_> = own["contact"]
        .items()
        .iter()
        .filter_map(Json::as_str)
        .map(|it| it.trim_start_matches("mailto:"))
        .collect();
    let account = json!({ "contact": contacts, "created_at": or_empty(&own["createdAt"]), "status": or_empty(&own["status"]) });
    let texts =
        ["directory", "location", "tos"].into_iter().map(|field| (field, or_empty(&found[field])));
    Ok(texts.collect::<Dict>().with("name", name).with("account", account))
}

fn plugin<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let mut plugin =
        Object::of(task, &PLUGIN, "name=id plugin=api")?.assuming("validation-delay=30");
    plugin.wanted["type"] = "dns".into();
    let mut plan = plugin.plan(task)?;
    plan.set("name", task.args.text("name"));
    if !task.wants_absent() {
        if plugin.old.is_some() && plan.changes().next().is_none() {
            plan.report.fields.extend(read_plugin(task)?);
        }
        // It holds the keys to a DNS provider, even where the task does not give them.
        plan.report.shown.insert("data", "********");
        task.report_afterwards(&mut plan, read_plugin);
    }
    Ok(plan)
}

fn read_plugin(task: &Task<'_>) -> Result<Dict> {
    Ok(fields(&shown_plugin(&task.get(&path![
        "cluster",
        "acme",
        "plugins",
        task.args.text("name")
    ])?)))
}

fn shown_plugin(found: &Json) -> Json {
    json!({
        "type": found["type"],
        "name": found["plugin"],
        "plugin": or_empty(&found["api"]),
        "disable": found["disable"].flag() == Some(true),
        "validation_delay": found["validation-delay"].integer().unwrap_or(30),
        "data": acme::plugin(found)["data"],
        "digest": or_empty(&found["digest"]),
    })
}

fn certificates(task: &Task<'_>) -> Result<Vec<Json>> {
    task.list(&path!["nodes", task.args.text("node_name"), "certificates", "info"])
}

fn shown_certificate(found: &Json) -> Json {
    json!({
        "certificate": or_empty(&found["pem"]),
        "fingerprint": or_empty(&found["fingerprint"]),
        "issuer": or_empty(&found["issuer"]),
        "subject": or_empty(&found["subject"]),
        "not_before": found["notbefore"].integer(),
        "not_after": found["notafter"].integer(),
        "subject_alternative_names": found["san"].items(),
    })
}

/// The `account` and the `domains` that the node is set to order with.
fn read_order(task: &Task<'_>) -> Result<Json> {
    let config = task.get(&path!["nodes", task.args.text("node_name"), "config"])?;
    let main = PropertyString::parse(&or_empty(&config["acme"]), "");
    let slots = (0..DOMAIN_SLOTS).filter_map(|slot| config[format!("acmedomain{slot}")].as_str());
    let domains = slots.chain(list_items(main.get("domains").unwrap_or_default())).map(|text| {
        let entry = PropertyString::parse(text, "domain");
        json!({ "domain": entry.get("domain"), "plugin": entry.get("plugin"), "alias": entry.get("alias") })
    });
    Ok(json!({ "account": main.get("account"), "domains": domains.collect::<Json>() }))
}

/// In one spelling, for comparing and for the diff.
fn order_lines(account: Option<&str>, domains: &[Json]) -> String {
    let mut lines: Vec<_> =
        domains.iter().map(|domain| format!("{}\n", spell(domain).to_lowercase())).collect();
    lines.extend(account.map(|account| format!("account={account}\n")));
    lines.sort();
    lines.concat()
}

/// The node's options for these, and the deletion of all its others about ACME.
fn order_params(account: Option<&str>, domains: &[Json]) -> Result<Params> {
    let mut params =
        Params::new().maybe("acme", account.map(|account| format!("account={account}")));
    for (slot, domain) in domains.iter().enumerate() {
        let mut entry = PropertyString::parse("", "");
        for name in ["domain", "plugin", "alias"] {
            domain[name]
                .as_str()
                .filter(|it| !it.is_empty())
                .map_or(Ok(()), |it| entry.set(name, it))?;
        }
        params = params.with(&format!("acmedomain{slot}"), entry.to_string());
    }
    let unused = (domains.len()..DOMAIN_SLOTS).map(|slot| format!("acmedomain{slot}"));
    let unused: Vec<_> = unused.chain(account.is_none().then(|| "acme".to_owned())).collect();
    Ok(params.maybe("delete", (!unused.is_empty()).then(|| unused.join(","))))
}

fn certificate<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, node, absent) = (task.args, task.node("node_name")?, task.wants_absent());
    let (old, served) = (read_order(task)?, certificate::served(task, node)?);
    let account = text(args, "account").filter(|_| !absent);
    let domains: Vec<Json> =
        args.list("domains").iter().filter(|_| !absent).map(Value::to_json).collect();
    if domains.len() > DOMAIN_SLOTS {
        return Err(args.error("domains", format!("a node takes at most {DOMAIN_SLOTS} domains")));
    }
    let (before, after) = (
        order_lines(old["account"].as_str(), old["domains"].items()),
        order_lines(account, &domains),
    );
    let (subject, ordering) = (
        format!("the ACME certificate of {node}"),
        path!["nodes", node, "certificates", "acme", "certificate"],
    );
    let mut plan = Plan::new();
    plan.set("node_name", node);
    plan.set("msg", format!("{subject} is {}", args.text("state")));
    if absent && served.is_some() && !before.is_empty() {
        let change = Change::new(&subject, Effect::Update).with_diff("served\n", "revoked\n");
        task.request(&mut plan, change, Method::Delete, ordering.clone(), Params::new());
    } else if !absent && served.is_some() && before.is_empty() && !args.flag("force") {
        return Err(args
            .error("node_name", format!("{node} serves a certificate that it did not order"))
            .hint("add `force: true` to replace it"));
    }
    if before != after {
        let params = order_params(account, &domains).map_err(|error| at(args, "domains", error))?;
        task.request(
            &mut plan,
            Change::new(&subject, Effect::Update).with_diff(&before, &after),
            Method::Put,
            path!["nodes", node, "config"],
            params,
        );
    }
    if absent {
        return Ok(plan);
    }
    // The settings alone would hide an order that failed last time.
    let covers = |found: &Json| {
        domains
            .iter()
            .all(|it| found["san"].items().contains(&or_empty(&it["domain"]).to_lowercase().into()))
    };
    if let Some(found) =
        served.as_ref().filter(|found| before == after && covers(found) && !args.flag("force"))
    {
        plan.report.fields.extend(fields(&shown_certificate(found)));
    } else {
        let change = Change::new(subject, Effect::Create).with_diff("", "ordered\n");
        task.request(
            &mut plan,
            change,
            Method::Post,
            ordering,
            Params::new().with("force", served.is_some()),
        );
        task.report_afterwards(&mut plan, move |task| {
            Ok(certificate::served(task, node)?
                .map(|it| fields(&shown_certificate(&it)))
                .unwrap_or_default())
        });
    }
    plan.set("account", account);
    let whole =
        |it: &Json| json!({ "domain": it["domain"], "plugin": it["plugin"], "alias": it["alias"] });
    plan.set("domains", domains.iter().map(whole).collect::<Value>());
    Ok(plan)
}
