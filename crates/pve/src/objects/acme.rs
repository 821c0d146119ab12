//! ACME accounts and plugins, and the certificate that a node serves.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use stead_core::Diagnostic;
use stead_pve_api::{Client, Json, Loose, Method, Params, PropertyString, Result};

use super::plain::{self, fetch, fetch_all, send_some, with};
use super::table::{Clearing, PLAIN, SETTINGS, Table, fill};
use super::wire::{is_unset, property_string, text};

pub const ACCOUNT: Table = Table {
    noun: "ACME account",
    path: "/cluster/acme/account/{name}",
    texts: "contact directory eab-hmac-key eab-kid tos_url",
    others: "account created location tos",
    fixed: "directory eab-hmac-key eab-kid tos_url",
    clearing: Clearing::Omission,
    read: |table, client, key| {
        Ok(plain::read(table, client, key)?.map(|found| {
            // Some authorities do not keep the address.
            let contact = found["account"]["contact"][0].as_str().or(key["contact"].as_str());
            let contact = contact.map(|contact| contact.trim_start_matches("mailto:"));
            with(
                &found,
                [("contact", contact.into()), ("created", found["account"]["createdAt"].clone())],
            )
        }))
    },
    ..PLAIN
};

/// `data` is an object. It goes out in base64 and comes back as lines.
pub const PLUGIN: Table = Table {
    noun: "ACME plugin",
    path: "/cluster/acme/plugins/{id}",
    texts: "type api data",
    flags: "disable",
    numbers: "validation-delay",
    others: "digest plugin",
    fixed: "type",
    deleted_when_off: "disable",
    read: |table, client, key| Ok(plain::read(table, client, key)?.as_ref().map(plugin)),
    create: |table, client, new| plain::create(table, client, &encoded(new)),
    update: |table, client, old, new| plain::update(table, client, &encoded(old), &encoded(new)),
    ..PLAIN
};

/// A plugin as the API lists it, with its `data` taken apart.
pub fn plugin(found: &Json) -> Json {
    with(
        found,
        [("data", text(found, "data").lines().filter_map(|line| line.split_once('=')).collect())],
    )
}

fn encoded(plugin: &Json) -> Json {
    let Some(data) = plugin["data"].as_object() else { return plugin.clone() };
    let lines: Vec<_> =
        data.keys().map(|name| format!("{name}={}", text(&plugin["data"], name))).collect();
    with(plugin, [("data", BASE64_STANDARD.encode(lines.join("\n")).into())])
}

const CUSTOM: &str = "/nodes/{node}/certificates/custom";
const CONFIG: &str = "/nodes/{node}/config";
/// A node has the options `acmedomain0` to `acmedomain5`.
pub const DOMAIN_SLOTS: usize = 6;

fn served(client: &Client, key: &Json) -> Result<Option<Json>> {
    let all = fetch_all(client, "/nodes/{node}/certificates/info", key)?;
    Ok(all.into_iter().find(|found| found["filename"] == "pveproxy-ssl.pem"))
}

fn remove_served(client: &Client, old: &Json) -> Result<()> {
    send_some(client, Method::Delete, CUSTOM, "restart", &with(old, [("restart", "1".into())]))
}

/// A certificate of the user's own: `certificate`, then `chain`, with its `key`.
pub const CERTIFICATE: Table = Table {
    noun: "certificate of",
    written_at: "/nodes/{node}/certificates",
    others: "node certificate chain key force filename fingerprint issuer notafter notbefore public-key-bits \
        public-key-type san subject",
    fixed: "node",
    read: |_, client, key| {
        Ok(served(client, key)?.map(|found| {
            let is_ours = !is_unset(&key["certificate"])
                && text(&found, "pem").starts_with(text(key, "certificate").trim());
            let own = if is_ours { &key["certificate"] } else { &found["pem"] };
            with(&found, [("certificate", own.clone())])
        }))
    },
    create: |_, client, new| install(client, new).map(|()| Json::Null),
    update: |_, client, _, new| install(client, &with(new, [("force", "1".into())])),
    delete: |_, client, old| remove_served(client, old),
    ..SETTINGS
};

fn install(client: &Client, new: &Json) -> Result<()> {
    let chain = format!("{}\n{}", text(new, "certificate").trim(), text(new, "chain").trim());
    let request = with(
        new,
        [("certificates", format!("{}\n", chain.trim_end()).into()), ("restart", "1".into())],
    );
    send_some(client, Method::Post, CUSTOM, "certificates key force restart", &request)
}

/// A certificate that `account` orders for `domains`, each with `domain` and maybe `plugin` and `alias`.
pub const ORDER: Table = Table {
    noun: "ACME certificate of",
    written_at: "/nodes/{node}/certificates",
    others: "node account domains force pem fingerprint issuer notafter notbefore san subject",
    fixed: "node",
    read: |_, client, key| {
        let Some(found) = served(client, key)? else { return Ok(None) };
        let config = fetch(client, &fill(CONFIG, key), &Params::new())?.unwrap_or_default();
        let main = PropertyString::parse(text(&config, "acme"), "");
        let plain =
            main.get("domains").unwrap_or_default().split(';').filter(|domain| !domain.is_empty());
        let slots =
            (0..DOMAIN_SLOTS).filter_map(|slot| config[format!("acmedomain{slot}")].as_str());
        let slots = slots.map(|slot| PropertyString::parse(slot, "domain").iter().collect());
        let domains = plain.map(|domain| json!({ "domain": domain })).chain(slots).collect();
        Ok(Some(with(
            &found,
            [("account", main.get("account").unwrap_or("default").into()), ("domains", domains)],
        )))
    },
    create: |_, client, new| order(client, new).map(|()| Json::Null),
    update: |table, client, old, new| {
        let same =
            ["account", "domains"].iter().all(|name| table.same(name, &old[name], &new[name]));
        // The certificate that is there is this object's own, so it may be replaced.
        if same && new["force"] != "1" {
            Ok(())
        } else {
            order(client, &with(new, [("force", "1".into())]))
        }
    },
    delete: |_, client, old| {
        remove_served(client, old)?;
        configure(client, &with(old, [("account", Json::Null), ("domains", Json::Null)]))
    },
    ..SETTINGS
};

fn order(client: &Client, new: &Json) -> Result<()> {
    configure(client, new)?;
    send_some(client, Method::Post, "/nodes/{node}/certificates/acme/certificate", "force", new)
}

fn configure(client: &Client, new: &Json) -> Result<()> {
    let (plain, by_plugin): (Vec<_>, Vec<_>) =
        new["domains"].items().iter().partition(|domain| is_unset(&domain["plugin"]));
    if by_plugin.len() > DOMAIN_SLOTS {
        return Err(Diagnostic::error(format!(
            "a node takes at most {DOMAIN_SLOTS} domains with a plugin"
        ))
        .into());
    }
    let plain: Vec<_> = plain.iter().map(|domain| text(domain, "domain")).collect();
    let main =
        ("acme".to_owned(), json!({ "account": new["account"], "domains": plain.join(";") }));
    let slots =
        (0..DOMAIN_SLOTS).map(|slot| (format!("acmedomain{slot}"), json!(by_plugin.get(slot))));
    let (mut params, mut deleted) = (Params::new(), Vec::new());
    for (name, value) in slots.chain([main]) {
        if is_unset(&value) {
            deleted.push(name);
        } else {
            params = params.with(&name, property_string(&value)?);
        }
    }
    let params = params.maybe("delete", Some(deleted.join(",")).filter(|names| !names.is_empty()));
    plain::send(client, Method::Put, &fill(CONFIG, new), &params, new).map(drop)
}
