//! Users, groups, roles, tokens, ACLs, realms and pools.

use serde_json::json;
use stead_pve_api::{Client, Json, Loose, Method, Params, Result, path};

use super::plain::{self, fetch, fetch_all, send, send_some, with};
use super::table::{Clearing, Creation, LASTING, PLAIN, SETTINGS, Table};
use super::wire::{is_unset, text};

/// `acl` lists its own entries. It is read only where the key has one, as reading needs more rights.
pub const USER: Table = Table {
    noun: "user",
    path: "/access/users/{userid}",
    texts: "comment email firstname keys lastname password",
    flags: "enable",
    numbers: "expire",
    lists: "groups",
    others: "acl",
    clearing: Clearing::Empty,
    respell: respell_acl,
    read: |table, client, key| read_with_acl(table, client, key, "user"),
    create: |table, client, new| create_with_acl(table, client, new, "user"),
    update: |table, client, old, new| {
        let unchanged = with(new, [("password", old["password"].clone())]);
        plain::update(table, client, old, &unchanged)?;
        if !is_unset(&new["password"]) && old["password"] != new["password"] {
            send_some(client, Method::Put, "/access/password", "userid password", new)?;
        }
        sync_acl(client, old, new, "user")
    },
    ..PLAIN
};

pub const GROUP: Table = Table {
    noun: "group",
    path: "/access/groups/{groupid}",
    texts: "comment",
    others: "acl members",
    clearing: Clearing::Empty,
    respell: respell_acl,
    read: |table, client, key| read_with_acl(table, client, key, "group"),
    create: |table, client, new| create_with_acl(table, client, new, "group"),
    update: |table, client, old, new| {
        plain::update(table, client, old, new)?;
        sync_acl(client, old, new, "group")
    },
    ..PLAIN
};

pub const ROLE: Table = Table {
    noun: "role",
    path: "/access/roles/{roleid}",
    lists: "privs",
    clearing: Clearing::Empty,
    read: |table, client, key| {
        let names = |held: Json| {
            held.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect::<Json>()
        };
        Ok(plain::read(table, client, key)?.map(|held| json!({ "privs": names(held) })))
    },
    ..PLAIN
};

/// `secret` is `user@realm!name=value`, and only the creation gives it.
pub const TOKEN: Table = Table {
    noun: "token",
    path: "/access/users/{userid}/token/{tokenid}",
    creation: Creation::AtPath,
    texts: "comment",
    flags: "privsep",
    numbers: "expire",
    others: "secret",
    clearing: Clearing::Empty,
    read: |table, client, key| {
        let never = |found: Json| {
            if found["expire"] == "0" { with(&found, [("expire", Json::Null)]) } else { found }
        };
        Ok(plain::read(table, client, key)?.map(never))
    },
    create: |table, client, new| {
        let made = plain::create(table, client, new)?;
        Ok(json!({ "secret": format!("{}={}", text(&made, "full-tokenid"), text(&made, "value")) }))
    },
    ..PLAIN
};

/// One role on one path, for one `user`, `group` or `token`.
pub const ACL: Table = Table {
    noun: "ACL entry on",
    written_at: "/access/acl",
    others: "path roleid user group token propagate",
    fixed: "path roleid user group token",
    read: |_, client, key| {
        let is_it = |entry: &Json| {
            entry["ugid"] == key[text(entry, "type")]
                && entry["roleid"] == key["roleid"]
                && text(entry, "path") == acl_path(text(key, "path"))
        };
        let entry = fetch_all(client, "/access/acl", key)?.into_iter().find(is_it);
        Ok(entry.map(|entry| with(key, [("propagate", entry["propagate"].clone())])))
    },
    create: |_, client, new| grant(client, new, false).map(|()| Json::Null),
    update: |_, client, _, new| grant(client, new, false),
    delete: |_, client, old| grant(client, old, true),
    ..SETTINGS
};

pub const REALM: Table = Table {
    noun: "realm",
    path: "/access/domains/{realm}",
    texts: "type comment server1 server2 base_dn bind_dn password user_attr capath cert certkey filter group_dn \
        group_filter group_classes group_name_attr mode sslversion user_classes sync_attributes \
        sync-defaults-options domain issuer-url client-id client-key username-claim groups-claim scopes prompt \
        acr-values audiences",
    flags: "default secure verify case-sensitive autocreate groups-autocreate groups-overwrite query-userinfo",
    numbers: "port",
    fixed: "type username-claim",
    respell: |name, value| match (name, value.as_str()) {
        ("sync-defaults-options", Some(options)) => options.split(',').collect(),
        _ => value,
    },
    ..PLAIN
};

/// Setting it synchronises the realm.
pub const REALM_SYNC: Table = Table {
    noun: "synchronisation of the realm",
    path: "/access/domains/{realm}",
    others: SYNC_OPTIONS,
    create: |_, client, new| sync_realm(client, new).map(|()| Json::Null),
    update: |_, client, _, new| sync_realm(client, new),
    ..LASTING
};

const SYNC_OPTIONS: &str = "scope remove-vanished enable-new full purge dry-run";

fn sync_realm(client: &Client, options: &Json) -> Result<()> {
    send_some(client, Method::Post, "/access/domains/{realm}/sync", SYNC_OPTIONS, options)
}

/// The id is a parameter, as a nested one does not fit in the path.
pub const POOL: Table = Table {
    noun: "pool",
    path: "/pools",
    texts: "poolid comment",
    others: "members",
    fixed: "poolid",
    repeated: "poolid",
    on_delete: "poolid",
    clearing: Clearing::Empty,
    read: |_, client, key| {
        let found =
            fetch(client, &path!["pools"], &Params::new().with("poolid", text(key, "poolid")))?;
        Ok(found.and_then(|found| found.items().first().cloned()))
    },
    ..PLAIN
};

/// A `vmid` or a `storage` in a pool. A guest leaves any other pool for it.
pub const POOL_MEMBER: Table = Table {
    noun: "member of the pool",
    written_at: "/pools",
    others: "poolid vmid storage type",
    fixed: "poolid vmid storage",
    read: read_member,
    create: |table, client, new| {
        if read_member(table, client, new)?.is_none() {
            let moving = with(new, [("allow-move", "1".into())]);
            send_some(
                client,
                Method::Put,
                "/pools",
                "poolid vms=vmid storage allow-move",
                &moving,
            )?;
        }
        Ok(Json::Null)
    },
    update: |_, _, _, _| Ok(()),
    delete: |_, client, old| {
        let leaving = with(old, [("delete", "1".into())]);
        send_some(client, Method::Put, "/pools", "poolid vms=vmid storage delete", &leaving)
    },
    ..SETTINGS
};

fn read_member(_: &Table, client: &Client, key: &Json) -> Result<Option<Json>> {
    let (name, kind) = if key["vmid"].is_null() { ("storage", "storage") } else { ("vmid", "vm") };
    let pool = POOL.read(client, key)?.unwrap_or_default();
    let is_member = pool["members"].items().iter().any(|member| member[name] == key[name]);
    Ok(is_member.then(|| with(key, [("type", kind.into())])))
}

/// As the server keeps it: one slash before each part, and none after.
fn acl_path(path: &str) -> String {
    format!("/{}", path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
}

fn respell_acl(name: &str, value: Json) -> Json {
    let respell = |entry: &Json| with(entry, [("path", acl_path(text(entry, "path")).into())]);
    if name == "acl" { value.items().iter().map(respell).collect() } else { value }
}

fn grant(client: &Client, entry: &Json, revoking: bool) -> Result<()> {
    let names = [
        ("path", "path"),
        ("roles", "roleid"),
        ("users", "user"),
        ("groups", "group"),
        ("tokens", "token"),
    ];
    let given = names.into_iter().filter(|(_, name)| !is_unset(&entry[name]));
    let params: Params = given.map(|(parameter, name)| (parameter, text(entry, name))).collect();
    let params = params.with("propagate", entry["propagate"] != "0").with("delete", revoking);
    send(client, Method::Put, &path!["access", "acl"], &params, entry).map(drop)
}

fn read_with_acl(table: &Table, client: &Client, key: &Json, kind: &str) -> Result<Option<Json>> {
    let Some(mut found) = plain::read(table, client, key)? else { return Ok(None) };
    if !is_unset(&key["acl"]) {
        let all = fetch_all(client, "/access/acl", key)?;
        let own = all
            .iter()
            .filter(|entry| entry["type"] == kind && entry["ugid"] == key[format!("{kind}id")]);
        found["acl"] = own
            .map(|entry| json!({ "path": entry["path"], "roleid": entry["roleid"], "propagate": entry["propagate"] }))
            .collect();
    }
    Ok(Some(found))
}

fn create_with_acl(table: &Table, client: &Client, new: &Json, kind: &str) -> Result<Json> {
    plain::create(table, client, new)?;
    sync_acl(client, &Json::Null, new, kind).map(|()| Json::Null)
}

/// Grants before it revokes, and leaves alone what stays, so that nobody is locked out meanwhile.
fn sync_acl(client: &Client, old: &Json, new: &Json, kind: &str) -> Result<()> {
    let [before, after] = [old, new].map(|object| respell_acl("acl", object["acl"].clone()));
    let own = |entry| with(entry, [(kind, new[format!("{kind}id")].clone())]);
    for entry in after.items().iter().filter(|entry| !before.items().contains(entry)) {
        grant(client, &own(entry), false)?;
    }
    let stays = |entry: &&Json| {
        after
            .items()
            .iter()
            .any(|other| other["path"] == entry["path"] && other["roleid"] == entry["roleid"])
    };
    before
        .items()
        .iter()
        .filter(|entry| !stays(entry))
        .try_for_each(|entry| grant(client, &own(entry), true))
}
