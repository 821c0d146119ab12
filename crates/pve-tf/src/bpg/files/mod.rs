//! Files on a storage. Their ids are known in the plan, so a new content for the same name does
//! not replace the VMs that refer to it.

mod download;
mod listing;
mod upload;

use stead_hcl::Value;
use stead_pve::FilePlace;

use crate::catalog::Catalog;
use crate::values::Attributes;

pub(super) fn register(catalog: Catalog) -> Catalog {
    let catalog = catalog
        .resource("proxmox_virtual_environment_file", upload::UploadedFile::new())
        .data_source("proxmox_files", listing::Files::new());
    ["proxmox_virtual_environment", "proxmox"].iter().fold(catalog, |catalog, prefix| {
        catalog
            .resource(&format!("{prefix}_download_file"), download::DownloadedFile::new())
            .data_source(&format!("{prefix}_file"), listing::OneFile::new())
    })
}

/// That of a file in the state.
fn recorded_place(value: &Value) -> Option<FilePlace> {
    FilePlace::parse(value.text("node_name")?, value.text("id")?)
}

fn with_place(value: &Value, place: &FilePlace) -> Value {
    let FilePlace { node, storage, content, name } = place;
    let name = value.text("file_name").unwrap_or(name);
    let parts = [
        ("id", &*place.id()),
        ("node_name", node),
        ("datastore_id", storage),
        ("content_type", content),
        ("file_name", name),
    ];
    parts.into_iter().fold(value.clone(), |value, (name, text)| value.with(name, text.into()))
}
