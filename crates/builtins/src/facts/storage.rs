//! Block devices, their names, and volume groups.

use stead_template::{Dict, Value, dict};

use super::Probe;
use super::hardware::uuid;

/// Facts, and the folders of `/dev/disk` that they list.
const LINKS: [(&str, &str); 4] =
    [("ids", "by-id"), ("labels", "by-label"), ("paths", "by-path"), ("uuids", "by-uuid")];

pub(super) fn storage(probe: &Probe<'_>) -> Dict {
    let disks = probe.names_between("/sys/block/", "/size");
    let parts =
        disks.iter().flat_map(|disk| probe.names_between(&format!("/sys/block/{disk}/"), "/start"));
    let mut by_kind: Dict = links(probe, "").names().map(|kind| (kind, Dict::new())).collect();
    for name in parts.chain(disks.iter().copied()) {
        for (kind, names) in links(probe, name).iter().filter(|(_, names)| names.is_truthy()) {
            if let Some(Value::Dict(all)) = by_kind.get_mut(&kind.to_string()) {
                all.insert(name, names);
            }
        }
    }
    dict! {
        "devices" => disks.iter().map(|name| (*name, disk(probe, name))).collect::<Dict>(),
        "device_links" => by_kind,
        "lvm" => lvm(probe).map_or(Value::from("N/A"), Value::from),
    }
}

/// The other names of a device, from lines of `ls -l` that end in `PATH -> ../../sda1`.
fn links(probe: &Probe<'_>, device: &str) -> Dict {
    let named = |folder: &str| {
        let all = probe.text("links").lines().filter_map(|line| line.split_once(" -> "));
        let own = all.filter(|(_, target)| target.rsplit('/').next() == Some(device));
        own.filter_map(|(start, _)| Some(start.split_once(&format!(" /dev/disk/{folder}/"))?.1))
            .collect::<Value>()
    };
    let links: Dict = LINKS.into_iter().map(|(kind, folder)| (kind, named(folder))).collect();
    links.with("masters", holders(probe, device).collect::<Value>())
}

fn holders<'a>(probe: &Probe<'a>, device: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let middle = format!("/{device}/holders/");
    probe.text("present").lines().filter_map(move |path| Some(path.split_once(&middle)?.1))
}

/// What a disk and a partition have alike. The kernel counts in units of 512 bytes.
fn extent(probe: &Probe<'_>, folder: &str, name: &str) -> Dict {
    let sectors = probe.line(&format!("{folder}size")).and_then(|text| text.parse::<u64>().ok());
    let mapped = |holder| probe.line(&format!("/sys/block/{holder}/dm/name")).unwrap_or(holder);
    dict! {
        "sectors" => sectors, "size" => readable_size(sectors.unwrap_or_default().saturating_mul(512)),
        "links" => links(probe, name), "holders" => holders(probe, name).map(mapped).collect::<Value>(),
    }
}

fn disk(probe: &Probe<'_>, name: &str) -> Dict {
    let folder = format!("/sys/block/{name}/");
    let read = |file: &str| probe.line(&format!("{folder}{file}"));
    let sector_size = read("queue/logical_block_size");
    let partitions = probe.names_between(&folder, "/start").into_iter().map(|part| {
        let facts = extent(probe, &format!("{folder}{part}/"), part)
            .with("start", read(&format!("{part}/start")))
            .with("sectorsize", 512)
            .with("uuid", uuid(probe.sections, part));
        (part, facts)
    });
    let scheduler = read("queue/scheduler").and_then(|all| all.split(['[', ']']).nth(1));
    let mut facts = extent(probe, &folder, name);
    facts.extend(dict! {
        "model" => read("device/model"), "vendor" => read("device/vendor"),
        "sas_address" => read("device/sas_address"), "sas_device_handle" => read("device/sas_device_handle"),
        "removable" => read("removable"), "rotational" => read("queue/rotational"),
        "support_discard" => read("queue/discard_granularity"),
        "scheduler_mode" => scheduler.unwrap_or_default(), "sectorsize" => sector_size,
        "partitions" => partitions.collect::<Dict>(),
    });
    facts.extend(read("device/serial").map(|serial| ("serial", serial)));
    facts
}

fn readable_size(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["Bytes", "KB", "MB", "GB", "TB", "PB", "EB"];
    let power = bytes.max(1).ilog(1024);
    let hundredths = ((u128::from(bytes) * 200) >> (10 * power)).div_ceil(2);
    format!("{}.{:02} {}", hundredths / 100, hundredths % 100, UNITS[power as usize])
}

fn lvm(probe: &Probe<'_>) -> Option<Dict> {
    let table = |name: &str, columns: &[&str]| {
        let rows = probe.text(name).lines().map(|line| {
            let mut fields = line.trim().split(',');
            (
                fields.next().unwrap_or_default(),
                columns.iter().copied().zip(fields).collect::<Dict>(),
            )
        });
        rows.collect::<Dict>()
    };
    probe.sections.has("vgs").then(|| {
        dict! {
            "vgs" => table("vgs", &["size_g", "free_g", "num_lvs", "num_pvs"]),
            "lvs" => table("lvs", &["size_g", "vg"]),
            "pvs" => table("pvs", &["size_g", "free_g", "vg"]),
        }
    })
}

pub(super) fn iscsi(probe: &Probe<'_>) -> Dict {
    dict! { "iscsi_iqn" => probe.setting("/etc/iscsi/initiatorname.iscsi", "InitiatorName").unwrap_or_default() }
}

pub(super) fn nvme(probe: &Probe<'_>) -> Dict {
    dict! { "hostnqn" => probe.lines("/etc/nvme/hostnqn").find(|it| it.starts_with("nqn.")).unwrap_or_default() }
}

pub(super) fn fibre_channel(probe: &Probe<'_>) -> Dict {
    let ports = probe.names_between("/sys/class/fc_host/", "/port_name").into_iter();
    let names =
        ports.filter_map(|port| probe.line(&format!("/sys/class/fc_host/{port}/port_name")));
    dict! { "fibre_channel_wwn" => names.map(|name| name.trim_start_matches("0x")).collect::<Value>() }
}
