//! Storage definitions, the pools beneath them, and container images from a registry.

use serde_json::json;
use stead_core::Diagnostic;
use stead_pve_api::{Client, Json, Loose, Method, Params, Result};

use super::plain::{self, fetch, fetch_all, send_some, with};
use super::table::{Clearing, PLAIN, SETTINGS, Table, fill};
use super::wire::text;

/// `generated-key` is what `encryption-key=autogen` made, and only the creation gives it.
pub const STORAGE: Table = Table {
    noun: "storage",
    path: "/storage/{storage}",
    texts: "type path server export share datastore vgname thinpool pool blocksize domain encryption-key \
        fingerprint namespace options password preallocation subdir username is_mountpoint \
            base bwlimit comstar_hg comstar_tg data-pool format fs-name iscsiprovider keyring lio_tpg \
            master-pubkey mountpoint portal saferemove_throughput smbversion target zfs-base-path",
    flags: "create-base-path create-subdirs disable saferemove shared snapshot-as-volume-chain sparse \
            fuse krbd nocow nowritecache skip-cert-verification tagged_only",
    numbers: "max-protected-backups port saferemove-stepsize",
    lists: "content monhost nodes",
    properties: "prune-backups",
    others: "generated-key key-fingerprint",
    fixed: "type path server export share datastore vgname thinpool pool encryption-key snapshot-as-volume-chain \
            base fs-name iscsiprovider portal target",
    respell: |name, value| match (name, value.as_str()) {
        ("path", Some(path)) => path.trim_end_matches('/').into(),
        ("sparse", Some("0")) => Json::Null,
        ("prune-backups", _) if value["keep-all"] == "0" => {
            with(&value, [("keep-all", Json::Null)])
        }
        _ => value,
    },
    read: |table, client, key| {
        let name =
            |found: Json| with(&found, [("key-fingerprint", found["encryption-key"].clone())]);
        Ok(plain::read(table, client, key)?.map(name))
    },
    create: |table, client, new| {
        let made = plain::create(table, client, &respelt(table, new))?;
        Ok(
            json!({ "generated-key": (new["encryption-key"] == "autogen").then_some(&made["config"]["encryption-key"]) }),
        )
    },
    update: |table, client, old, new| plain::update(table, client, old, &respelt(table, new)),
    ..PLAIN
};

/// A `keep-all=0` on its own would replace the default retention by none.
fn respelt(table: &Table, storage: &Json) -> Json {
    with(
        storage,
        [("prune-backups", (table.respell)("prune-backups", storage["prune-backups"].clone()))],
    )
}

/// Nothing of it can change, and how it was made cannot be read.
pub const ZFS_POOL: Table = Table {
    noun: "ZFS pool",
    path: "/nodes/{node}/disks/zfs/{name}",
    texts: "compression raidlevel",
    flags: "add_storage",
    numbers: "ashift",
    lists: "devices",
    properties: "draid-config",
    others: "errors state",
    ordered: "devices",
    fixed: "compression raidlevel add_storage ashift devices draid-config",
    on_delete: "cleanup-config cleanup-disks",
    // Asking for a missing pool fails only with the exit code of `zpool`.
    read: |table, client, key| {
        let exists = table.list(client, key)?.iter().any(|pool| pool["name"] == key["name"]);
        if exists { plain::read(table, client, key) } else { Ok(None) }
    },
    ..PLAIN
};

pub const CEPH_POOL: Table = Table {
    noun: "Ceph pool",
    path: "/nodes/{node}/ceph/pool/{name}",
    texts: "application crush_rule erasure-coding pg_autoscale_mode target_size",
    flags: "add_storages",
    numbers: "min_size pg_num pg_num_min size target_size_ratio",
    fixed: "add_storages erasure-coding",
    on_delete: "force remove_ecprofile remove_storages",
    clearing: Clearing::Empty,
    read: |table, client, key| {
        if !table.list(client, key)?.iter().any(|pool| pool["pool_name"] == key["name"]) {
            return Ok(None);
        }
        let found = fetch(
            client,
            &table.path_of(key).join("status"),
            &Params::new().with("verbose", true),
        )?;
        Ok(found.map(|found| {
            let first = found["application_list"].items().iter().filter_map(Json::as_str).min();
            with(&found, [("application", first.unwrap_or("rbd").into())])
        }))
    },
    update: |table, client, old, new| {
        let size = Some(text(new, "target_size")).filter(|size| !size.is_empty());
        let size = size.or(old["target_size"].as_str().map(|_| "0"));
        plain::update(table, client, old, &with(new, [("target_size", size.into())]))
    },
    ..PLAIN
};

const TEMPLATE: &str = "/nodes/{node}/storage/{storage}/content/{volid}";

/// A container template pulled from an OCI registry. `file` ends in `.tar`.
pub const OCI_IMAGE: Table = Table {
    noun: "image",
    written_at: "/nodes/{node}/storage",
    others: "node storage reference file volid size timeout overwrite",
    fixed: "reference node storage file",
    read: |_, client, key| read_image(client, key),
    create: |table, client, new| {
        if let Some(present) = read_image(client, new)? {
            if new["overwrite"] != "1" {
                let error =
                    Diagnostic::error(format!("{} already exists", text(&present, "volid")));
                return Err(error.hint("import it, or allow it to be overwritten").into());
            }
            table.delete(client, new)?;
        }
        let pull = with(new, [("filename", text(new, "file").trim_end_matches(".tar").into())]);
        let path = "/nodes/{node}/storage/{storage}/oci-registry-pull";
        send_some(client, Method::Post, path, "reference filename", &pull).map(|()| Json::Null)
    },
    update: |_, _, _, _| Ok(()),
    delete: |_, client, old| {
        let path = fill(TEMPLATE, &with(old, [("volid", image_id(old).into())]));
        plain::send(client, Method::Delete, &path, &Params::new(), old).map(drop)
    },
    ..SETTINGS
};

fn image_id(image: &Json) -> String {
    format!("{}:vztmpl/{}", text(image, "storage"), text(image, "file"))
}

fn read_image(client: &Client, key: &Json) -> Result<Option<Json>> {
    let all = fetch_all(client, "/nodes/{node}/storage/{storage}/content", key)?;
    Ok(all.into_iter().find(|volume| volume["volid"] == image_id(key).as_str()))
}
