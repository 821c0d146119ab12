//! Hardware mappings, and the devices of a node.

use stead_pve::objects::Table;
use stead_pve::objects::cluster::{DIRECTORY_MAPPING, PCI_MAPPING, USB_MAPPING};
use stead_pve_api::{Client, Method, Params, Result};

use super::prelude::*;

pub(super) fn add(family: Family) -> Family {
    let pci = [
        texts("id node path").required(),
        texts("comment=description subsystem_id=subsystem-id"),
        numbers("iommu_group=iommugroup"),
    ];
    let mut pci = mapping(&PCI_MAPPING, pci);
    pci.attributes = all([pci.attributes, flags("mediated_devices=mdev").default(false)]);
    let usb =
        mapping(&USB_MAPPING, [texts("id node").required(), texts("comment=description path")]);
    let directory = mapping(&DIRECTORY_MAPPING, [texts("node path").required()]);
    let checks = nested("checks", List, [texts("mapping_id message severity")]);
    let mappings = [
        choices("type", &["dir", "pci", "usb"]).required(),
        texts("check_node"),
        all([sets("ids=id"), checks]).read_only(),
    ];
    family
        .both(Both, "hardware_mapping_pci", &pci, "name")
        .both(Both, "hardware_mapping_usb", &usb, "name")
        .both(Both, "hardware_mapping_dir", &directory, "name")
        .data(Both, "hardware_mappings", &Lookup::new(mappings, list_mappings).with_id())
        .data(Short, "hardware_pci", &devices())
}

fn mapping(table: &'static Table, entry: impl IntoIterator<Item = Attributes>) -> Plain {
    Plain::new(
        table,
        "{id}",
        [
            texts("name=id").required(),
            texts("comment=description"),
            nested("map", Set, entry).required(),
        ],
    )
}

fn list_mappings(client: &Client, key: &Json) -> Result<Json> {
    let query = Params::new().maybe("check-node", key["check_node"].as_str());
    let mut all = client
        .request(Method::Get, &path!["cluster", "mapping", text(key, "type")], &query)?
        .items()
        .to_vec();
    all.sort_by_key(|mapping| mapping["id"].text());
    let checks = all.iter().flat_map(|mapping| {
        let own = mapping["checks"].items().iter().chain(mapping["errors"].items());
        own.map(|check| json!({ "mapping_id": mapping["id"], "severity": check["severity"], "message": text(check, "message").trim_end() }))
    });
    let mut found = columns("hardware_mappings", &all, "id");
    found["checks"] = Some(checks.collect::<Vec<_>>()).filter(|checks| !checks.is_empty()).into();
    Ok(found)
}

fn devices() -> Lookup {
    let names = "id class device device_name subsystem_device subsystem_device_name subsystem_vendor subsystem_vendor_name vendor vendor_name";
    let attributes = [
        texts("node_name=node").required(),
        lists("pci_class_blacklist"),
        nested("filters", Single, [texts("id class device_id=device vendor_id=vendor")]),
        nested("devices", List, [texts(names), numbers("iommu_group=iommugroup"), flags("mdev")])
            .read_only(),
    ];
    Lookup::new(attributes, |client, key| {
        let hidden = key["pci_class_blacklist"]
            .as_array()
            .map(|classes| classes.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(";"));
        let query = Params::new().maybe("pci-class-blacklist", hidden);
        let all = client.request(
            Method::Get,
            &path!["nodes", text(key, "node"), "hardware", "pci"],
            &query,
        )?;
        let digits = |object: &Json, name| {
            text(object, name).to_lowercase().trim_start_matches("0x").to_owned()
        };
        let fits = |device: &&Json| {
            ["id", "class", "device", "vendor"]
                .into_iter()
                .all(|name| digits(device, name).starts_with(&digits(&key["filters"], name)))
        };
        Ok(json!({ "devices": all.items().iter().filter(fits).collect::<Vec<_>>() }))
    })
    .zeroed()
}
