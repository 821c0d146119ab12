//! A node's own settings and package sources.

use serde_json::json;
use stead_pve_api::{Client, Json, Loose, Method, Params, Result};

use super::plain::{self, fetch, send_some, with};
use super::table::{Clearing, LASTING, SETTINGS, Table, fill};
use super::wire::text;

pub const CONFIG: Table = Table {
    noun: "configuration of",
    path: "/nodes/{node}/config",
    texts: "description",
    ..SETTINGS
};

/// `servers` stands for `dns1` to `dns3`.
pub const DNS: Table = Table {
    noun: "DNS settings of",
    path: "/nodes/{node}/dns",
    texts: "search dns1 dns2 dns3",
    others: "servers",
    ordered: "servers",
    repeated: "*",
    clearing: Clearing::Omission,
    read: |table, client, key| {
        let listed = |found: Json| {
            let servers = SERVERS.iter().filter_map(|name| found.get(name)).cloned().collect();
            with(&found, [("servers", servers)])
        };
        Ok(plain::read(table, client, key)?.map(listed))
    },
    create: |table, client, new| table.update(client, &Json::Null, new).map(|()| Json::Null),
    update: |table, client, old, new| {
        let numbered =
            |dns: &Json| with(dns, [0, 1, 2].map(|at| (SERVERS[at], dns["servers"][at].clone())));
        plain::update(table, client, &numbered(old), &numbered(new))
    },
    ..LASTING
};

const SERVERS: [&str; 3] = ["dns1", "dns2", "dns3"];

pub const TIME: Table = Table {
    noun: "time zone of",
    path: "/nodes/{node}/time",
    texts: "timezone",
    others: "time localtime",
    ..LASTING
};

/// The `entries` of `/etc/hosts`, each an `address` with `names`. Comments are not kept.
pub const HOSTS: Table = Table {
    noun: "hosts file of",
    path: "/nodes/{node}/hosts",
    others: "entries digest",
    ordered: "entries",
    read: |table, client, key| {
        let entry = |line: &str| {
            let mut words = line.split('#').next()?.split_whitespace();
            Some(json!({ "address": words.next()?, "names": words.collect::<Vec<_>>() }))
        };
        let parsed = |found: Json| {
            with(&found, [("entries", text(&found, "data").lines().filter_map(entry).collect())])
        };
        Ok(plain::read(table, client, key)?.map(parsed))
    },
    create: |table, client, new| table.update(client, &Json::Null, new).map(|()| Json::Null),
    update: |table, client, _, new| {
        let line = |entry: &Json| {
            let names = entry["names"].items().iter().filter_map(Json::as_str);
            [text(entry, "address")].into_iter().chain(names).collect::<Vec<_>>().join(" ") + "\n"
        };
        let data: String = new["entries"].items().iter().map(line).collect();
        send_some(client, Method::Post, table.path, "data", &with(new, [("data", data.into())]))
    },
    ..LASTING
};

const SOURCES: &str = "/nodes/{node}/apt/repositories";

fn sources(client: &Client, key: &Json) -> Result<Json> {
    Ok(fetch(client, &fill(SOURCES, key), &Params::new())?.unwrap_or_default())
}

/// The entry at `index` in the file at `path`, which can only be turned on and off.
pub const REPOSITORY: Table = Table {
    noun: "repository in",
    written_at: "/nodes/{node}/apt",
    others: "node path index Enabled Comment Components FileType Suites Types URIs",
    fixed: "path node index",
    read: |_, client, key| {
        let all = sources(client, key)?;
        let file = all["files"].items().iter().find(|file| file["path"] == key["path"]);
        let entry = file
            .zip(text(key, "index").parse::<usize>().ok())
            .and_then(|(file, at)| file["repositories"].get(at));
        Ok(entry.map(|entry| {
            with(entry, [("Comment", entry["Comment"].as_str().map(str::trim_end).into())])
        }))
    },
    create: |table, client, new| table.update(client, &Json::Null, new).map(|()| Json::Null),
    update: |_, client, _, new| {
        send_some(client, Method::Post, SOURCES, "path index enabled=Enabled", new)
    },
    ..LASTING
};

/// One of Proxmox's own repositories, by its `handle`. The API cannot remove one.
pub const STANDARD_REPOSITORY: Table = Table {
    noun: "repository",
    written_at: "/nodes/{node}/apt",
    others: "node handle description name status path index",
    fixed: "handle node",
    read: |_, client, key| {
        let all = sources(client, key)?;
        let mut known = all["standard-repos"].items().iter();
        let found =
            known.find(|known| known["handle"] == key["handle"] && !known["status"].is_null());
        Ok(found.map(|found| {
            let (path, index) = locate(&all, text(key, "handle")).unzip();
            with(
                found,
                [("path", path.into()), ("index", index.map(|index| index.to_string()).into())],
            )
        }))
    },
    create: |_, client, new| {
        send_some(client, Method::Put, SOURCES, "handle", new).map(|()| Json::Null)
    },
    update: |_, _, _, _| Ok(()),
    ..LASTING
};

/// A handle is a channel such as `no-subscription`, after `ceph-RELEASE-` for Ceph's.
fn locate<'a>(all: &'a Json, handle: &str) -> Option<(&'a str, usize)> {
    let ceph = handle.strip_prefix("ceph-").and_then(|rest| rest.split_once('-'));
    let is_it = |entry: &Json| {
        let any = |list: &str, test: &dyn Fn(&str) -> bool| {
            entry[list].items().iter().filter_map(Json::as_str).any(test)
        };
        match ceph {
            Some((release, channel)) => {
                any("URIs", &|uri| uri.contains(release))
                    && any("Components", &|own| own == channel)
            }
            None => any("Components", &|own| {
                own.strip_prefix("pve").is_some_and(|own| own.trim_start_matches('-') == handle)
            }),
        }
    };
    all["files"].items().iter().find_map(|file| {
        Some((text(file, "path"), file["repositories"].items().iter().position(is_it)?))
    })
}
