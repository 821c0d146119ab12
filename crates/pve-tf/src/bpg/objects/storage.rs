//! Storages, the pools beneath them, and images from a registry.

use stead_core::Diagnostic;
use stead_hcl::{Type, Value};
use stead_provider::{Impact, Note, PlanRequest, Planned, Problem};
use stead_pve::Expected;
use stead_pve::objects::storage::*;
use stead_pve_api::{Method, Params};

use super::prelude::*;
use crate::fields::{count, text_that};
use crate::session::Session;
use crate::values::Attributes as _;

const COUNTS: &str = "keep_last keep_hourly keep_daily keep_weekly keep_monthly keep_yearly";

pub(super) fn add(family: Family) -> Family {
    let files = || {
        all([
            flags("create_base_path create_subdirs").dashed().default(true),
            texts("preallocation"),
            backups(),
        ])
    };
    let mounted = || {
        all([
            files(),
            texts("options"),
            flags("snapshot_as_volume_chain").dashed(),
            shared().read_only(),
        ])
    };
    let login =
        || all([texts("server username").required(), texts("password").required().secret()]);
    let kinds = [
        ("directory", "dir", all([files(), texts("path").required(), shared().default(true)])),
        ("nfs", "nfs", all([mounted(), texts("server export").required()])),
        (
            "cifs",
            "cifs",
            all([
                mounted(),
                login(),
                texts("share").required(),
                texts("domain subdirectory=subdir"),
            ]),
        ),
        (
            "lvm",
            "lvm",
            all([
                texts("volume_group=vgname").required(),
                flags("shared wipe_removed_volumes=saferemove").default(false),
            ]),
        ),
        (
            "lvmthin",
            "lvmthin",
            all([texts("volume_group=vgname thin_pool=thinpool").required(), shared().read_only()]),
        ),
        (
            "zfspool",
            "zfspool",
            all([
                texts("zfs_pool=pool").required(),
                texts("blocksize"),
                flags("thin_provision=sparse"),
                shared().read_only(),
            ]),
        ),
        ("pbs", "pbs", all([login(), backups(), shared().read_only(), backup_server()])),
    ];
    kinds
        .into_iter()
        .fold(family, |family, (name, kind, own)| {
            family.resource(Both, &format!("storage_{name}"), &storage(kind, own))
        })
        .data(Both, "datastores", &datastores())
        .resource(Short, "node_disk_zfs", &zfs_pool())
        .resource(Short, "ceph_pool", &ceph_pool())
        .data(Short, "ceph_status", &ceph_status())
        .resource(Both, "oci_image", &oci_image())
}

fn shared() -> Attributes {
    flags("shared").when_unset(false)
}

fn backups() -> Attributes {
    let keep = all([of(&count(), COUNTS), flags("keep_all").default(false)])
        .dashed()
        .within("prune-backups");
    blocks("backups=.", Single, [numbers("max_protected_backups").dashed(), keep]).if_managed()
}

fn backup_server() -> Attributes {
    let generate: Codec = (|on| (on == "1").then_some("autogen").into(), Json::clone);
    all([
        texts("datastore").required(),
        texts("fingerprint"),
        texts("namespace").replaces(),
        texts("encryption_key=encryption-key").secret(),
        flags("generate_encryption_key=encryption-key").coded(generate).unread(),
        texts("encryption_key_fingerprint=key-fingerprint").read_only(),
        texts("generated_encryption_key=generated-key").read_only().secret(),
    ])
}

fn storage(kind: &'static str, own: Attributes) -> Plain {
    let common = [
        texts("id=storage").required(),
        sets("content nodes").computed().when_unset(Value::set(Type::String, [])),
        flags("disable").default(false),
    ];
    Plain {
        imports: &["{storage}"],
        rules: &[
            Rule::AtMostOne("encryption_key generate_encryption_key"),
            Rule::Own(keeps_all_or_some),
        ],
        refine: |session, request, _| expect(session, request, Expected::Storage, "id"),
        consequence: |storage, deleting| match (deleting, storage["encryption-key"].is_null()) {
            (false, _) => None,
            (true, true) => Some(Note::new(
                Impact::Disruption,
                "cuts guests off from their volumes on it; the data stays",
            )),
            (true, false) => Some(Note::new(
                Impact::Loss,
                "removes the key without which its backups cannot be read",
            )),
        },
        ..Plain::new(&STORAGE, "", [all(common), own]).constant("type", kind)
    }
}

fn keeps_all_or_some(config: &Value) -> Result<(), Problem> {
    let backups = config.attr("backups");
    match COUNTS
        .split(' ')
        .find(|name| backups.is_on("keep_all") && backups.attr(name).as_i64().is_some())
    {
        Some(name) => {
            Err(Diagnostic::error(format!("`{name}` cannot be set together with `keep_all`"))
                .into())
        }
        None => Ok(()),
    }
}

fn datastores() -> Lookup {
    let store = [
        texts("id=storage node_name=node type").required(),
        sets("content_types=content").read_only(),
        flags("active enabled shared"),
        numbers(
            "space_available=avail space_total=total space_used=used space_used_fraction=used_fraction",
        ),
    ];
    let attributes = [
        texts("node_name=node").required(),
        nested("filters", Single, [sets("content_types=content"), texts("id=storage target")]),
        nested("datastores", List, store),
    ];
    Lookup::new(attributes, |client, key| {
        let (node, filters) = (text(key, "node"), &key["filters"]);
        let content: Vec<_> = filters["content"].items().iter().filter_map(Json::as_str).collect();
        let query = Params::new()
            .maybe("content", Some(content.join(",")).filter(|content| !content.is_empty()))
            .maybe("storage", filters["storage"].as_str())
            .maybe("target", filters["target"].as_str());
        let mut all =
            client.request(Method::Get, &path!["nodes", node, "storage"], &query)?.items().to_vec();
        all.sort_by_key(|store| store["storage"].text());
        for store in &mut all {
            store["node"] = node.into();
        }
        Ok(json!({ "datastores": all }))
    })
    .zeroed()
}

fn zfs_pool() -> Plain {
    let levels =
        &["single", "mirror", "raid10", "raidz", "raidz2", "raidz3", "draid", "draid2", "draid3"];
    let making = [
        lists("devices").required(),
        choices("raidlevel", levels).required(),
        choices("compression", &["on", "off", "gzip", "lz4", "lzjb", "zle", "zstd"]),
        numbers("ashift"),
        flags("add_storage"),
        nested("draid_config=draid-config", Single, [numbers("data spares").required()]),
        flags("cleanup_config cleanup_disks").dashed().default(false),
    ];
    let attributes = [
        texts("node_name=node name").required(),
        texts("errors state").read_only(),
        all(making).unread(),
    ];
    Plain { consequence: destroys_pool, ..Plain::new(&ZFS_POOL, "{node}/{name}", attributes) }
}

fn destroys_pool(pool: &Json, deleting: bool) -> Option<Note> {
    deleting.then(|| {
        Note::new(
            Impact::Loss,
            format!("destroys the pool {} with all its data", text(pool, "name")),
        )
    })
}

fn ceph_pool() -> Plain {
    let unread = [
        texts("erasure_coding=erasure-coding target_size"),
        numbers("target_size_ratio"),
        flags("add_storages"),
        flags("force_destroy=force remove_storages").default(false),
        flags("remove_ecprofile").default(true),
    ];
    let attributes = [
        texts("node_name=node name").required(),
        choices("application", &["rbd", "cephfs", "rgw"]).computed(),
        choices("pg_autoscale_mode", &["on", "off", "warn"]).computed(),
        texts("crush_rule").computed(),
        numbers("min_size pg_num pg_num_min size").computed(),
        all(unread).unread(),
    ];
    Plain { consequence: destroys_pool, ..Plain::new(&CEPH_POOL, "{node}/{name}", attributes) }
}

fn ceph_status() -> Lookup {
    let attributes = [
        texts("node_name"),
        texts("fsid id=fsid health_status=health.status").read_only(),
        lists("quorum_names").read_only(),
    ];
    Lookup::new(attributes, |client, key| match key["node_name"].as_str() {
        Some(node) => client.get(&path!["nodes", node, "ceph", "status"]),
        None => client.get(&path!["cluster", "ceph", "status"]),
    })
    .zeroed()
}

fn oci_image() -> Plain {
    let file = text_that(|name| name.strip_suffix(".tar").is_some(), "must end in `.tar`".into());
    let attributes = [
        texts("node_name=node datastore_id=storage").required(),
        of(&file, "file_name=file").computed(),
        texts("reference").required().unread(),
        numbers("size").read_only(),
        numbers("upload_timeout=timeout").default(600).unread(),
        flags("overwrite=").default(true),
        flags("overwrite_unmanaged=overwrite").default(false).unread(),
    ];
    Plain {
        imports: &["{node}/{storage}:vztmpl/{file}"],
        refine: name_the_image,
        ..Plain::new(&OCI_IMAGE, "{storage}:vztmpl/{file}", attributes)
    }
}

/// `docker.io/library/alpine:3.20` becomes `alpine_3.20.tar`.
fn name_the_image(_: Option<&Session>, _: &PlanRequest<'_>, planned: &mut Planned) {
    let value = &mut planned.object.value;
    let last = value.text("reference").and_then(|reference| reference.rsplit('/').next());
    if let Some(last) = last.filter(|_| value.attr("file_name").is_unknown()) {
        *value = value.with("file_name", format!("{}.tar", last.replace(':', "_")).into());
    }
}
