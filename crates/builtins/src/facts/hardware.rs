use std::collections::BTreeSet;

use stead_template::{Dict, List, Value, dict};

use super::Probe;
use crate::remote::Sections;

/// Facts from `/sys/class/dmi/id`, where most have the same name.
const DMI: &[&str] = &[
    "bios_date",
    "bios_vendor",
    "bios_version",
    "board_asset_tag",
    "board_name",
    "board_serial",
    "board_vendor",
    "board_version",
    "chassis_asset_tag",
    "chassis_serial",
    "chassis_vendor",
    "chassis_version",
    "product_name",
    "product_serial",
    "product_uuid",
    "product_version",
    "system_vendor",
];

/// By the number of the chassis type in SMBIOS.
const FORMS: &str = "Unknown|Other|Unknown|Desktop|Low Profile Desktop|Pizza Box|Mini Tower|Tower|Portable|Laptop|\
    Notebook|Hand Held|Docking Station|All In One|Sub Notebook|Space-saving|Lunch Box|Main Server Chassis|\
    Expansion Chassis|Sub Chassis|Bus Expansion Chassis|Peripheral Chassis|RAID Chassis|Rack Mount Chassis|\
    Sealed-case PC|Multi-system|CompactPCI|AdvancedTCA|Blade|Blade Enclosure|Tablet|Convertible|Detachable|\
    IoT Gateway|Embedded PC|Mini PC|Stick PC";

pub(super) fn hardware(probe: &Probe<'_>) -> Dict {
    let macos: Vec<u64> =
        probe.text("macos").lines().skip(1).filter_map(|line| line.parse().ok()).collect();
    if let [memory, logical, physical] = macos[..] {
        return dict! { "memtotal_mb" => memory >> 20, "processor_vcpus" => logical, "processor_cores" => physical };
    }
    let mut facts = memory(probe);
    facts.extend(processors(probe));
    facts.extend(DMI.iter().map(|name| (*name, dmi(probe, name).unwrap_or("NA"))));
    let uptime =
        probe.line("/proc/uptime").and_then(|line| line.split('.').next()?.parse::<u64>().ok());
    facts.extend(uptime.map(|seconds| ("uptime_seconds", seconds)));
    facts.extend(super::storage::storage(probe));
    let form = dmi(probe, "chassis_type").and_then(|number| number.parse::<usize>().ok());
    let form = form.map_or("NA", |number| FORMS.split('|').nth(number).unwrap_or("unknown"));
    facts.with("mounts", mounts(probe)).with("form_factor", form)
}

fn dmi<'a>(probe: &Probe<'a>, name: &str) -> Option<&'a str> {
    let file = name.replace("system_", "sys_");
    probe.line(&format!("/sys/class/dmi/id/{file}")).filter(|text| !text.is_empty())
}

fn memory(probe: &Probe<'_>) -> Dict {
    let megabytes = |name: &str| {
        let line = probe
            .lines("/proc/meminfo")
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        line.and_then(|text| text.split_whitespace().next()?.parse::<i64>().ok())
            .unwrap_or_default()
            / 1024
    };
    let [total, free, swap, swap_free] =
        ["MemTotal", "MemFree", "SwapTotal", "SwapFree"].map(megabytes);
    let reclaimable = free + megabytes("Cached") + megabytes("Buffers");
    dict! {
        "memtotal_mb" => total, "memfree_mb" => free, "swaptotal_mb" => swap, "swapfree_mb" => swap_free,
        "memory_mb" => dict! {
            "real" => dict! { "total" => total, "free" => free, "used" => total - free },
            "nocache" => dict! { "free" => reclaimable, "used" => total - reclaimable },
            "swap" => dict! {
                "total" => swap, "free" => swap_free, "used" => swap - swap_free,
                "cached" => megabytes("SwapCached"),
            },
        },
    }
}

fn processors(probe: &Probe<'_>) -> Dict {
    let pairs = probe.lines("/proc/cpuinfo").filter_map(|line| line.split_once(':'));
    let pairs: Vec<(&str, &str)> = pairs.map(|(name, value)| (name.trim(), value.trim())).collect();
    let values = |wanted: &'static str| {
        pairs.iter().filter(move |(name, _)| *name == wanted).map(|(_, value)| *value)
    };
    let number =
        |name| values(name).next().and_then(|text| text.parse::<usize>().ok()).filter(|n| *n > 0);
    let logical = values("processor").count();
    let sockets = values("physical id").collect::<BTreeSet<_>>().len();
    let cores = number("cpu cores").unwrap_or(1);
    let described =
        pairs.iter().filter(|(name, _)| ["processor", "vendor_id", "model name"].contains(name));
    dict! {
        "processor" => described.map(|(_, value)| *value).collect::<Value>(),
        "processor_count" => if sockets == 0 { logical } else { sockets },
        "processor_cores" => cores,
        "processor_threads_per_core" => number("siblings").map_or(1, |siblings| siblings / cores),
        "processor_vcpus" => logical,
        "processor_nproc" => probe.text("nproc").parse().unwrap_or(logical),
        "flags" => values("flags").next().unwrap_or_default().split_whitespace().collect::<Value>(),
    }
}

/// The file system's UUID on a device, from lines that end in `UUID -> ../../sda1`.
pub(super) fn uuid<'a>(found: &'a Sections, device: &str) -> Option<&'a str> {
    let mut links = found
        .text("links")
        .lines()
        .filter_map(|line| line.split_once("/by-uuid/")?.1.split_once(" -> "));
    let (uuid, _) =
        links.find(|(_, target)| target.rsplit('/').next() == device.rsplit('/').next())?;
    Some(uuid)
}

fn mounts(probe: &Probe<'_>) -> List {
    let describe = |line: &str| {
        let [device, point, kind, options, dump, pass] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        if !device.starts_with('/') && !device.contains(":/") {
            return None;
        }
        let point = point.replace(r"\040", " ");
        let mut mount = dict! {
            "device" => device, "mount" => &point, "fstype" => kind, "options" => options,
            "dump" => dump.parse::<u32>().ok(), "passno" => pass.parse::<u32>().ok(),
            "uuid" => uuid(probe.sections, device).unwrap_or("N/A"),
        };
        mount.extend(space(probe.sections, &point));
        Some(mount)
    };
    probe.lines("/proc/mounts").filter_map(describe).collect()
}

/// The sizes of the file system at `point`, from the lines of `stat -f`.
pub(super) fn space(found: &Sections, point: &str) -> Dict {
    let line = found.text("space").lines().find(|line| line.splitn(7, ' ').last() == Some(point));
    let numbers = line.unwrap_or_default().split(' ').take(6).filter_map(|word| word.parse().ok());
    let [unit, block_size, blocks, free, inodes, free_inodes] = numbers.collect::<Vec<u64>>()[..]
    else {
        return Dict::new();
    };
    dict! {
        "size_total" => unit.saturating_mul(blocks), "size_available" => unit.saturating_mul(free),
        "block_size" => block_size, "block_total" => blocks, "block_available" => free,
        "block_used" => blocks.saturating_sub(free),
        "inode_total" => inodes, "inode_available" => free_inodes,
        "inode_used" => inodes.saturating_sub(free_inodes),
    }
}

pub(super) fn loadavg(probe: &Probe<'_>) -> Dict {
    let loads = probe
        .line("/proc/loadavg")
        .unwrap_or_default()
        .split(' ')
        .map_while(|word| word.parse::<f64>().ok());
    dict! { "loadavg" => ["1m", "5m", "15m"].into_iter().zip(loads).collect::<Dict>() }
}

pub(super) fn virtualization(probe: &Probe<'_>) -> Dict {
    let vendor = dmi(probe, "system_vendor").unwrap_or_default();
    let detected = probe.line("/run/systemd/container").unwrap_or(probe.text("virtual"));
    let guest = match detected {
        "lxc" | "lxc-libvirt" => Some("lxc"),
        "docker" | "podman" | "xen" => Some(detected),
        "other" | "container-other" | "systemd-nspawn" => Some("container"),
        _ if probe.has_path("/.dockerenv") => Some("docker"),
        "kvm" | "qemu" | "amazon" | "google" => Some("kvm"),
        "vmware" => Some("VMware"),
        "oracle" => Some("virtualbox"),
        "microsoft" => Some("VirtualPC"),
        _ => (vendor == "QEMU").then_some("kvm"),
    };
    let host = probe.has_path("/dev/kvm").then_some("kvm");
    let is_container = matches!(guest, Some("lxc" | "docker" | "podman" | "container"));
    let mut technologies: Vec<&str> =
        guest.into_iter().chain(is_container.then_some("container")).collect();
    technologies.extend(probe.line("/run/systemd/container"));
    technologies.sort_unstable();
    technologies.dedup();
    dict! {
        "virtualization_tech_guest" => technologies,
        "virtualization_tech_host" => Vec::from_iter(host),
        "virtualization_type" => guest.or(host).unwrap_or("NA"),
        "virtualization_role" => guest.and(Some("guest")).or(host.and(Some("host"))).unwrap_or("NA"),
    }
}
