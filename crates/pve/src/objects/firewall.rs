//! The firewall. An object is a guest's if it has `qemu` or `lxc`, else a node's if it has `node`,
//! and else the cluster's.

use ipnet::IpNet;
use serde_json::json;
use stead_pve_api::{Client, Json, Loose, Method, Result};

use super::plain::{self, fetch_all, send_some, with};
use super::rules;
use super::table::{Clearing, LASTING, PLAIN, SETTINGS, Table, fill};
use super::wire::{is_unset, text};

/// The path of the object's level.
pub fn prefix(object: &Json) -> &'static str {
    let has = |name| !matches!(text(object, name), "" | "0");
    match (has("node"), has("qemu"), has("lxc")) {
        (false, ..) => "/cluster/firewall",
        (_, true, _) => "/nodes/{node}/qemu/{qemu}/firewall",
        (_, _, true) => "/nodes/{node}/lxc/{lxc}/firewall",
        _ => "/nodes/{node}/firewall",
    }
}

pub const CLUSTER_OPTIONS: Table = Table {
    noun: "cluster's firewall",
    path: "/cluster/firewall/options",
    texts: "policy_forward policy_in policy_out",
    flags: "ebtables",
    numbers: "enable",
    properties: "log_ratelimit=enable",
    ..LASTING
};

pub const NODE_OPTIONS: Table = Table {
    noun: "firewall of",
    path: "/nodes/{node}/firewall/options",
    texts: "log_level_forward log_level_in log_level_out smurf_log_level tcp_flags_log_level \
            nf_conntrack_helpers",
    flags: "enable ndp nftables nosmurfs nf_conntrack_allow_invalid protection_synflood tcpflags",
    numbers: "nf_conntrack_max nf_conntrack_tcp_timeout_established \
              nf_conntrack_tcp_timeout_syn_recv protection_synflood_burst protection_synflood_rate",
    ..SETTINGS
};

pub const GUEST_OPTIONS: Table = Table {
    noun: "firewall of the guest",
    path: "{firewall}/options",
    texts: "log_level_in log_level_out policy_in policy_out",
    flags: "dhcp enable ipfilter macfilter ndp radv",
    fixed: "qemu lxc",
    ..LASTING
};

/// All `rules` of a level, in their order.
pub const RULES: Table = Table {
    noun: "list of firewall rules",
    path: "{firewall}/rules",
    others: "rules",
    ordered: "rules",
    fixed: "qemu lxc",
    respell,
    read: |table, client, key| {
        Ok(Some(json!({ "rules": rules::read(client, &table.path_of(key))? })))
    },
    create: |table, client, new| {
        rules::require_no_others(client, &table.path_of(new), new["rules"].items())?;
        rules::sync(client, &table.path_of(new), new["rules"].items()).map(|()| Json::Null)
    },
    update: |table, client, _, new| rules::sync(client, &table.path_of(new), new["rules"].items()),
    delete: |table, client, old| rules::sync(client, &table.path_of(old), &[]),
    ..SETTINGS
};

pub const ALIAS: Table = Table {
    noun: "alias",
    path: "{firewall}/aliases/{name}",
    texts: "cidr comment",
    others: "name",
    fixed: "qemu lxc",
    repeated: "*",
    clearing: Clearing::Omission,
    respell,
    update: |table, client, old, new| {
        let renaming = with(new, [("name", old["name"].clone()), ("rename", new["name"].clone())]);
        let path = "{firewall}/aliases/{name}";
        if table.same("name", &old["name"], &new["name"]) {
            return plain::update(table, client, old, new);
        }
        send_some(client, Method::Put, path, "cidr comment rename", &renaming)
    },
    ..PLAIN
};

pub const SECURITY_GROUP: Table = Table {
    noun: "security group",
    path: "/cluster/firewall/groups/{group}",
    others: "group comment rules",
    ordered: "rules",
    respell,
    read: |table, client, key| {
        let key = &lowered(key, "group");
        let Some(found) = find_list(client, "/cluster/firewall/groups", "group", key)? else {
            return Ok(None);
        };
        Ok(Some(with(&found, [("rules", rules::read(client, &table.path_of(key))?.into())])))
    },
    create: |table, client, new| table.update(client, &Json::Null, new).map(|()| Json::Null),
    update: |table, client, old, new| {
        let new = &lowered(new, "group");
        name_list(client, "/cluster/firewall/groups", "group", old, new)?;
        rules::sync(client, &table.path_of(new), new["rules"].items())
    },
    delete: |table, client, old| {
        let old = &lowered(old, "group");
        rules::sync(client, &table.path_of(old), &[])?;
        plain::delete(table, client, old)
    },
    ..PLAIN
};

/// Its `entries` have `cidr`, `comment` and `nomatch`.
pub const IPSET: Table = Table {
    noun: "IP set",
    path: "{firewall}/ipset/{name}",
    others: "name comment entries",
    fixed: "qemu lxc",
    on_delete: "force",
    respell,
    read: |table, client, key| {
        let key = &lowered(key, "name");
        let Some(found) = find_list(client, "{firewall}/ipset", "name", key)? else {
            return Ok(None);
        };
        Ok(Some(with(
            &found,
            [("entries", respell("entries", fetch_all(client, table.path, key)?.into()))],
        )))
    },
    create: |table, client, new| table.update(client, &Json::Null, new).map(|()| Json::Null),
    update: |table, client, old, new| {
        let new = &lowered(new, "name");
        name_list(client, "{firewall}/ipset", "name", old, new)?;
        sync_entries(table, client, new)
    },
    delete: |table, client, old| {
        plain::delete(table, client, &with(&lowered(old, "name"), [("force", "1".into())]))
    },
    ..PLAIN
};

fn respell(name: &str, value: Json) -> Json {
    let entry = |entry: &Json| {
        let cidr = text(entry, "cidr");
        let network = cidr
            .parse::<IpNet>()
            .map_or_else(|_| cidr.to_lowercase(), |net| net.trunc().to_string());
        json!({
            "cidr": without_host_mask(&network), "comment": text(entry, "comment"),
            "nomatch": if entry["nomatch"] == "1" { "1" } else { "0" },
        })
    };
    match (name, value.as_str()) {
        ("name" | "group", Some(name)) => name.to_lowercase().into(),
        ("cidr", Some(cidr)) => without_host_mask(cidr).into(),
        ("entries", _) => value.items().iter().map(entry).collect(),
        ("rules", _) => value.items().iter().map(rules::meaning).collect(),
        _ => value,
    }
}

fn without_host_mask(cidr: &str) -> &str {
    cidr.strip_suffix(if cidr.contains(':') { "/128" } else { "/32" }).unwrap_or(cidr)
}

/// The server saves these names in lower case, but looks them up as they are given.
fn lowered(object: &Json, key: &str) -> Json {
    with(object, [(key, text(object, key).to_lowercase().into())])
}

fn find_list(client: &Client, all: &str, key: &str, object: &Json) -> Result<Option<Json>> {
    Ok(fetch_all(client, all, object)?.into_iter().find(|list| list[key] == object[key]))
}

/// Makes or renames a group or IP set, and sets its comment.
fn name_list(client: &Client, all: &str, key: &str, old: &Json, new: &Json) -> Result<()> {
    let old_name = old[key].as_str().map(str::to_lowercase);
    if new[key].as_str() == old_name.as_deref() && text(old, "comment") == text(new, "comment") {
        return Ok(());
    }
    let request =
        with(new, [("rename", old_name.into()), ("comment", text(new, "comment").into())]);
    send_some(client, Method::Post, all, &format!("{key} comment rename"), &request)
}

/// Adds before it removes, so that the rules that use the set never see less than both lists share.
fn sync_entries(table: &Table, client: &Client, set: &Json) -> Result<()> {
    let live = fetch_all(client, table.path, set)?;
    let (present, wanted) =
        (respell("entries", live.clone().into()), respell("entries", set["entries"].clone()));
    let path = fill(table.path, set);
    let find = |list: &Json, entry: &Json| {
        list.items().iter().position(|other| other["cidr"] == entry["cidr"])
    };
    for entry in wanted.items().iter().filter(|entry| !present.items().contains(entry)) {
        let mut params: Vec<_> =
            ["comment", "nomatch"].map(|name| (name, text(entry, name))).into();
        params.retain(|(name, _)| !is_unset(&entry[name]));
        let (method, path) = if let Some(at) = find(&present, entry) {
            (Method::Put, path.clone().join(text(&live[at], "cidr")))
        } else {
            params.push(("cidr", text(entry, "cidr")));
            (Method::Post, path.clone())
        };
        plain::send(client, method, &path, &params.into_iter().collect(), set)?;
    }
    for (_, entry) in
        present.items().iter().zip(&live).filter(|(entry, _)| find(&wanted, entry).is_none())
    {
        let path = path.clone().join(text(entry, "cidr"));
        plain::send(client, Method::Delete, &path, &stead_pve_api::Params::new(), set)?;
    }
    Ok(())
}
