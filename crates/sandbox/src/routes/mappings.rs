//! Names for PCI devices, USB devices and directories, which stand for one on each node.

use std::sync::LazyLock;

use super::collection::{Collection, Store, Verb};
use super::prelude::*;
use crate::api::Param;

const MAY_SEE: &[&str] = &["Mapping.Modify", "Mapping.Use", "Mapping.Audit"];
const DEVICE_ID: &str = "[0-9A-Fa-f]{4}:[0-9A-Fa-f]{4}";
const PCI_PATH: &str =
    r"([a-f0-9]{4,}(:[a-f0-9]{2}){2}(\.[a-f0-9])?;)*[a-f0-9]{4,}(:[a-f0-9]{2}){2}(\.[a-f0-9])?";

fn node() -> Param {
    text("node").format(formats::node).required()
}

fn description() -> Param {
    text("description").max_len(4096)
}

static PCI_DEVICE: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        description(),
        text("id").pattern(DEVICE_ID).required(),
        int("iommugroup"),
        node(),
        text("path").pattern(PCI_PATH).required(),
        text("subsystem-id").pattern(DEVICE_ID),
    ])
});

static USB_DEVICE: LazyLock<Props> = LazyLock::new(|| {
    let path = text("path").pattern(r"\d+-\d+(\.\d+)*");
    Props::new([description(), text("id").pattern(DEVICE_ID).required(), node(), path])
});

static FOLDER: LazyLock<Props> = LazyLock::new(|| {
    let is_path = |path: &str| {
        formats::ensure(path.starts_with('/') && !path.contains([';', ',', '=', '(', ')']), || {
            "Value does not look like a valid absolute path. These symbols are currently not \
                allowed in path: ;,=()"
                .into()
        })
    };
    Props::new([node(), text("path").format(is_path).required()])
});

/// The three differ in their words. `$what` is in the contexts of errors.
macro_rules! mapping {
    ($kind:literal, $what:literal, $entry:expr, $more:expr) => {
        Collection {
            options: [description(), array("map").props($entry).required()]
                .into_iter()
                .chain($more)
                .collect(),
            default_kind: Some($kind),
            contexts: Some([
                concat!("create ", $what, " mapping failed"),
                concat!("update ", $what, " mapping failed"),
                concat!("delete ", $kind, " mapping failed"),
            ]),
            exists: concat!($kind, " ID '{}' already defined"),
            missing: concat!($kind, " ID '{}' does not exist"),
            missing_on_read: Some("mapping '{}' not found"),
            missing_on_delete: Some(""),
            is_listed: |cx, _, id, _| cx.may_any(&format!("/mapping/{}/{id}", $kind), MAY_SEE),
            ..Collection::new(
                concat!("/cluster/mapping/", $kind),
                text("id").format(formats::config_id),
                Store::File(concat!("mapping/", $kind)),
            )
        }
    };
}

static PCI: LazyLock<Collection> = LazyLock::new(|| Collection {
    check: |_, edit| match edit.args.array("map") {
        [] => fail!("missing value for required option 'map'"),
        _ => Ok(()),
    },
    ..mapping!("pci", "hardware", &PCI_DEVICE, [flag("live-migration-capable"), flag("mdev")])
});

static USB: LazyLock<Collection> = LazyLock::new(|| Collection {
    required_in_update: "map",
    ..mapping!("usb", "hardware", &USB_DEVICE, [])
});

static DIRECTORIES: LazyLock<Collection> = LazyLock::new(|| Collection {
    admit: one_for_each_node,
    ..mapping!("dir", "directory", &FOLDER, [])
});

fn one_for_each_node(_: &Cx, args: &Args, _: Verb) -> Result<()> {
    let nodes = args.array("map").iter().filter_map(|entry| FOLDER.read(entry).remove("node"));
    let nodes: Vec<_> = nodes.collect();
    for node in &nodes {
        if let times @ 2.. = nodes.iter().filter(|other| *other == node).count() {
            fail!("Node '{node}' is specified {times} times.");
        }
    }
    Ok(())
}

pub(super) fn routes() -> Vec<Route> {
    let family = |collection: &'static Collection, all: &'static str, one: &'static str| {
        let kind = collection.default_kind.unwrap_or_default();
        let read = Route::new("GET", collection.entry_path(), move |cx, args| {
            cx.require_any(&format!("{all}/{}", args.text("id")), MAY_SEE)?;
            Ok(without(collection.read(cx, args, &collection.load(cx))?, &["id"]))
        });
        [
            Route::new("GET", collection.path, move |cx, args| list(collection, kind, cx, args))
                .logged_in()
                .params([text("check-node").format(formats::node)]),
            read.guarded(|_, _| Ok(())).params([collection.key.clone()]),
            collection.create_route().needs(all, &["Mapping.Modify"]),
            collection.update_route().needs(one, &["Mapping.Modify"]),
            collection.delete_route().needs(all, &["Mapping.Modify"]),
        ]
    };
    let devices = get("/nodes/{node}/hardware/pci", |_, _| Ok(json!([])))
        .needs_any("/", &["Sys.Audit", "Sys.Modify"])
        .params([text("pci-class-blacklist").list(formats::anything), flag("verbose")]);
    let families = [
        family(&PCI, "/mapping/pci", "/mapping/pci/{id}"),
        family(&USB, "/mapping/usb", "/mapping/usb/{id}"),
        family(&DIRECTORIES, "/mapping/dir", "/mapping/dir/{id}"),
    ];
    families.into_iter().flatten().chain([devices]).collect()
}

fn list(collection: &Collection, kind: &str, cx: &Cx, args: &Args) -> Result<Value> {
    let mut all = collection.list(cx, args, &collection.load(cx))?;
    let Some(node) = args.get("check-node") else { return Ok(all) };
    for mapping in all.as_array_mut().into_iter().flatten() {
        let id = mapping["id"].as_str().unwrap_or_default();
        let entries = entries_on(cx, kind, id, node).unwrap_or_default();
        let errors = entries.iter().filter_map(|entry| fault(kind, entry));
        let mut checks: Vec<_> = errors
            .map(|fault| json!({ "severity": "error", "message": format!("Invalid configuration: {fault}\n") }))
            .collect();
        if entries.is_empty() {
            let message = format!("No mapping for node {node}.");
            checks.push(json!({ "severity": "warning", "message": message }));
        }
        mapping[if kind == "usb" { "errors" } else { "checks" }] = checks.into();
    }
    Ok(all)
}

/// What a mapping stands for on a node, if there is such a mapping.
pub(super) fn entries_on(world: &World, kind: &str, id: &str, node: &str) -> Option<Vec<Fields>> {
    let props = match kind {
        "pci" => &PCI_DEVICE,
        "usb" => &USB_DEVICE,
        _ => &FOLDER,
    };
    let all = world.file(&format!("mapping/{kind}")).get(id)?.get("map")?.lines();
    Some(all.map(|entry| props.read(entry)).filter(|entry| entry["node"] == node).collect())
}

/// The nodes have no devices, and every directory.
pub(super) fn fault(kind: &str, entry: &Fields) -> Option<String> {
    match kind {
        "pci" => Some(format!("pci device '{}' not found", entry["path"])),
        "usb" => Some(format!("usb device '{}' not found", entry["id"])),
        _ => None,
    }
}
