//! `storage.cfg`. Every path, volume group, pool and server that it names is taken to exist.

use std::sync::LazyLock;

use super::{MAY_SEE, STORAGE, content_type, id_param};
use crate::api::Param;
use crate::routes::collection::{Collection, Edit, Store};
use crate::routes::prelude::*;
use crate::routes::vzdump::retention::PRUNE;

macro_rules! kind {
    (files: $own:literal) => {
        kind!(concat!(
            $own,
            " format mkdir create-base-path create-subdirs prune-backups max-protected-backups"
        ))
    };
    ($own:expr) => {
        concat!($own, " nodes disable content")
    };
}

#[rustfmt::skip]
const KINDS: &[(&str, &str)] = &[
    ("btrfs", kind!(files: "path! shared is_mountpoint nocow preallocation")),
    ("cephfs", kind!(files: "path~ content-dirs monhost subdir options username fuse bwlimit fs-name")),
    ("cifs", kind!(files: "path~ content-dirs server! share! subdir username domain smbversion bwlimit preallocation options snapshot-as-volume-chain~")),
    ("dir", kind!(files: "path! content-dirs shared is_mountpoint bwlimit preallocation snapshot-as-volume-chain~")),
    ("esxi", kind!("shared server* username* skip-cert-verification port")),
    ("iscsi", kind!("portal! target! bwlimit")),
    ("iscsidirect", kind!("portal! target! bwlimit")),
    ("lvm", kind!("vgname! shared saferemove saferemove-stepsize saferemove_throughput base~ tagged_only bwlimit snapshot-as-volume-chain")),
    ("lvmthin", kind!("thinpool! vgname! bwlimit")),
    ("nfs", kind!(files: "path~ content-dirs server! export! options bwlimit preallocation snapshot-as-volume-chain~")),
    ("pbs", kind!("server! datastore! namespace port username prune-backups max-protected-backups fingerprint encryption-key master-pubkey")),
    ("rbd", kind!("monhost pool data-pool namespace username krbd bwlimit")),
    ("zfs", kind!("portal! target! pool! blocksize! iscsiprovider! nowritecache sparse comstar_hg comstar_tg lio_tpg bwlimit zfs-base-path")),
    ("zfspool", kind!("pool! blocksize sparse bwlimit mountpoint")),
];

const TYPES: &str =
    "btrfs cephfs cifs dir esxi iscsi iscsidirect lvm lvmthin nfs pbs rbd zfs zfspool";

/// What a type can hold, and what it holds by default.
fn contents(kind: &str) -> (&'static str, &'static str) {
    match kind {
        "dir" | "btrfs" => {
            ("images rootdir vztmpl iso backup snippets import none", "images,rootdir")
        }
        "nfs" | "cifs" => ("images rootdir vztmpl iso backup snippets import", "images"),
        "cephfs" => ("vztmpl iso backup snippets import", "backup"),
        "esxi" => ("import", "import"),
        "pbs" => ("backup none", "backup"),
        "lvm" | "rbd" => ("images rootdir", "images"),
        "lvmthin" | "zfspool" => ("images rootdir", "images,rootdir"),
        "zfs" => ("images", "images"),
        _ => ("images none", "images"),
    }
}

static BANDWIDTH: LazyLock<Props> = LazyLock::new(|| {
    Props::new(["clone", "default", "migration", "move", "restore"].map(|name| number(name).min(0)))
});

static STORAGES: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: options(),
    kinds: KINDS,
    unlisted: "password keyring",
    noun: "storage",
    exists: "storage ID '{}' already defined",
    missing: "storage '{}' does not exist",
    check,
    release,
    is_listed: |cx, _, id, _| cx.may_any(&format!("/storage/{id}"), MAY_SEE),
    show: |cx, id, shown| {
        if cx.storage(id).is_ok_and(Storage::is_shared) {
            shown["shared"] = 1.into();
        }
    },
    ..Collection::new("/storage", id_param(), Store::Model("storage_cfg", load, save))
});

fn load(world: &World) -> Sections {
    world.storages.iter().map(|(id, storage)| (id.clone(), storage.options.clone())).collect()
}

fn save(world: &mut World, all: Sections) {
    world.storages =
        all.into_iter().map(|(id, options)| (id.clone(), Storage { id, options })).collect();
}

fn options() -> Vec<Param> {
    let texts = "authsupported blocksize comstar_hg comstar_tg data-pool datastore encryption-key is_mountpoint \
        iscsiprovider keyring lio_tpg master-pubkey namespace pool saferemove_throughput share target username";
    let flags = "create-base-path create-subdirs disable fuse krbd mkdir nocow nowritecache saferemove shared \
        skip-cert-verification sparse tagged_only";
    let paths = ["export", "mountpoint", "path", "subdir", "zfs-base-path"];
    let mut options = vec![
        one_of("type", TYPES).required(),
        text("base").format(formats::volume_id),
        text("bwlimit").props(&BANDWIDTH),
        text("content").list(content_type),
        text("content-dirs").unmodelled(),
        text("domain").max_len(256),
        text("fingerprint").pattern("([A-Fa-f0-9]{2}:){31}[A-Fa-f0-9]{2}"),
        one_of("format", "raw qcow2 subvol vmdk"),
        text("fs-name").format(formats::config_id),
        int("max-protected-backups").min(-1),
        text("monhost").list(portal),
        text("nodes").list(formats::node),
        text("options").format(formats::anything),
        text("password").max_len(256),
        int("port").range(1, 65535),
        text("portal").format(portal),
        one_of("preallocation", "off metadata falloc full"),
        text("prune-backups").format(|value| PRUNE.parse_at("", value).map(drop)),
        int("saferemove-stepsize").choices("1 2 4 8 16 32"),
        text("server").format(formats::address),
        one_of("smbversion", "default 2.0 2.1 3 3.0 3.11"),
        flag("snapshot-as-volume-chain").since_9(),
    ];
    options.extend(texts.split_whitespace().map(text).chain(flags.split_whitespace().map(flag)));
    options.extend(paths.map(|name| text(name).format(absolute_path)));
    options.extend(["thinpool", "vgname"].map(|name| text(name).format(lvm_name)));
    options
}

fn absolute_path(value: &str) -> formats::Verdict {
    formats::ensure(value.starts_with('/') && !value.contains([';', '(', ')']), || {
        "value does not look like a valid absolute path".into()
    })
}

fn lvm_name(value: &str) -> formats::Verdict {
    formats::ensure(formats::is_word(value, "-_.+") && !value.starts_with('-'), || {
        format!("lvm name '{value}' contains illegal characters")
    })
}

fn portal(value: &str) -> formats::Verdict {
    formats::ensure(formats::is_word(value, "-.:[]"), || {
        "value does not look like a valid portal address".into()
    })
}

pub(super) fn routes() -> Vec<Route> {
    let change = |route: Route| route.needs("/storage", &["Datastore.Allocate"]);
    let create =
        post("/storage", |cx, args| STORAGES.create(cx, args).and_then(|_| receipt(cx, args)));
    let update = put(STORAGE, |cx, args| STORAGES.update(cx, args).and_then(|_| receipt(cx, args)));
    vec![
        STORAGES.list_route().logged_in().params([one_of("type", TYPES)]),
        STORAGES.read_route().needs(STORAGE, &["Datastore.Allocate"]),
        change(STORAGES.for_creation(create)),
        change(STORAGES.for_update(update)),
        change(STORAGES.delete_route()),
    ]
}

/// A key that the server has made is shown this once.
fn receipt(cx: &Cx, args: &Args) -> Result<Value> {
    let storage = cx.storage(args.text("storage"))?;
    let made = (args.text("encryption-key") == "autogen").then(|| {
        let key = json!({
            "kdf": null, "created": "2026-01-01T00:00:00+00:00", "modified": "2026-01-01T00:00:00+00:00",
            "data": digest(&new_uuid()), "fingerprint": storage.get("encryption-key"),
        });
        json!({ "encryption-key": key.to_string() })
    });
    Ok(compact(json!({ "storage": storage.id, "type": storage.kind(), "config": made })))
}

fn check(_: &Cx, edit: &mut Edit) -> Result<()> {
    check_content(edit)?;
    edit.sort("nodes");
    match (edit.kind(), edit.get("path"), edit.get("mountpoint")) {
        ("dir" | "btrfs", Some(path), _) => {
            if !formats::is_word(path, "-/_.@") {
                fail!("illegal path for directory storage: {path}");
            }
            let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
            edit.set("path", format!("/{}", parts.collect::<Vec<_>>().join("/")));
        }
        ("nfs" | "cifs" | "cephfs", None, _) => edit.set("path", format!("/mnt/pve/{}", edit.id)),
        ("zfspool", _, None) => {
            edit.set("mountpoint", format!("/{}", edit.get("pool").unwrap_or_default()));
        }
        ("pbs", ..) => keep_fingerprints_only(edit)?,
        _ => {}
    }
    if edit.id == "local" {
        edit.new.remove("nodes");
    }
    Ok(())
}

/// Content that the type cannot hold is dropped without a word.
fn check_content(edit: &mut Edit) -> Result<()> {
    let (possible, default) = contents(edit.kind());
    if edit.get("content").is_none() {
        edit.set("content", default);
    }
    let can_hold = |content: &&str| possible.split(' ').any(|held| held == *content);
    let content: Vec<_> = list_of(&edit.new, "content").filter(can_hold).collect();
    match content[..] {
        [] if !can_hold(&"none") => fail!("storage does not support content type 'none'"),
        [] => edit.set("content", "none"),
        [_, _, ..] if content.contains(&"none") => {
            fail!("unable to combine 'none' with other content types")
        }
        _ => edit.set("content", content.join(",")),
    }
    edit.sort("content");
    Ok(())
}

fn keep_fingerprints_only(edit: &mut Edit) -> Result<()> {
    if let Some(key) = edit.args.non_empty("encryption-key") {
        let parsed = serde_json::from_str::<Value>(&key).ok().filter(|key| key["data"].is_string());
        if key != "autogen" && parsed.is_none() {
            fail!("Value does not seems like a valid, JSON formatted encryption key!");
        }
        let own = parsed.and_then(|key| Some(key["fingerprint"].as_str()?.to_owned()));
        edit.set("encryption-key", own.unwrap_or_else(|| ["5a"; 32].join(":")));
    }
    if edit.get("master-pubkey").is_some() {
        edit.set("master-pubkey", "1");
    }
    Ok(())
}

/// The volumes stay, and show again if the storage is defined anew.
fn release(cx: &mut Cx, id: &str, _: &Args) -> Result<()> {
    let rests_on = |base: &str| base.split(':').next() == Some(id);
    if cx.storages.values().any(|other| other.get("base").is_some_and(rests_on)) {
        fail!("can't remove storage - storage is used as base of another storage");
    }
    cx.access.revoke(|path, _| path.strip_prefix("/storage/") == Some(id));
    for pool in cx.access.pools.values_mut() {
        pool.storages.remove(id);
    }
    Ok(())
}
