//! The attributes of the resource that are no devices.

use stead_hcl::{Type, Value};
use stead_provider::schema::{Field, Nesting, Syntax, blocks, boolean, number, set, string};
use stead_pve::{CLOUD_INIT, Want};

use super::{devices, drives};
use crate::binding::{Attr, Place, Table, block, nest, own, value};
use crate::fields::{count, integer, optional_choice, text_that};
use crate::mapping::{inner, option, property};
use crate::telmate::guests::{guest_id, startup_shutdown};
use crate::telmate::{Release, timeouts};
use crate::values::{Attributes, is_blank};

pub(super) fn table(release: Release) -> Table {
    let parts =
        [identity, behaviour, results, machine, processor, cloud_init, drives::all, devices::all];
    Table::legacy(parts.into_iter().flat_map(|part| part(release)).collect())
}

pub(super) fn flag(default: bool) -> Field {
    boolean().default(default)
}

fn identity(release: Release) -> Vec<Attr> {
    const NOTE: &str = "Managed by Terraform.";
    let desc = |field| value("desc", field, option("description"));
    let mut all = vec![
        own("id", string().computed()),
        own("vmid", guest_id()),
        value("name", string(), option("name").if_set()),
        value("tags", string(), option("tags")),
        own("pool", string()),
        own("hastate", optional_choice(&["started", "stopped", "enabled", "disabled", "ignored"])),
        own("hagroup", string()),
        own("clone", string().replaces()),
        own("full_clone", flag(true)),
        own("pxe", boolean()),
        own("force_recreate_on_change_of", string()),
    ];
    if release.is_two() {
        all.extend([own("target_node", string().required()), desc(string())]);
    } else {
        all.extend([
            own("target_node", string()),
            own("target_nodes", set(Type::String)),
            own("current_node", string().read_only()),
            own("clone_id", count().replaces()),
        ]);
    }
    match release {
        Release::FirstThree => all.push(desc(string())),
        Release::MiddleThree => all.push(desc(string().default(NOTE))),
        Release::Three => all.extend([
            desc(string().deprecated("use `description`")).when(|vm| !is_blank(vm.attr("desc"))),
            value("description", string().default(NOTE), option("description"))
                .when(|vm| is_blank(vm.attr("desc"))),
        ]),
        _ => {}
    }
    all
}

fn behaviour(release: Release) -> Vec<Attr> {
    let mut all = vec![
        own("automatic_reboot", flag(true)),
        own("define_connection_info", flag(true)),
        own("force_create", flag(false)),
        own("timeouts", timeouts()),
        // Fixed pauses. Here the task or the agent is waited for instead.
        own("additional_wait", count().default(5)),
        own("ci_wait", count().default(30)),
        own("clone_wait", count().default(10)),
        // Left over from a way of provisioning that upstream has dropped.
        own("os_type", string()),
        own("os_network_config", string().replaces()),
        own("ssh_forward_ip", string()),
        own("ssh_private_key", string().sensitive()),
        own("ssh_user", string().replaces()),
    ];
    if release <= Release::FirstThree {
        let idle = |name, field: Field| own(name, field.deprecated("remove it: it has no effect"));
        all.extend(
            ["storage", "storage_type", "nic", "bridge", "mac"].map(|it| idle(it, string())),
        );
        all.extend([
            idle("disk_gb", number()),
            idle("vlan", number().default(-1)),
            idle("preprovision", flag(true)),
            idle("guest_agent_ready_timeout", number().default(100)),
            own("oncreate", flag(true)),
            own("iso", string().replaces()),
        ]);
    }
    if !release.is_two() {
        let legacy = optional_choice(&["running", "stopped", "started"]);
        all.extend([
            own("agent_timeout", integer(1..=i64::MAX).default(90)),
            own(
                "automatic_reboot_severity",
                string().one_of(&["error", "warning"]).default("error"),
            ),
            own("power_state", optional_choice(&["running", "stopped"])),
            own("vm_state", outdated(legacy, release, "use `power_state`")),
            own("skip_ipv4", flag(false)),
            own("skip_ipv6", flag(false)),
        ]);
    }
    all
}

/// For what only the newest release has a better name for.
pub(super) fn outdated(field: Field, release: Release, advice: &'static str) -> Field {
    if release == Release::Three { field.deprecated(advice) } else { field }
}

fn results(release: Release) -> Vec<Attr> {
    let unused = [("file", string()), ("slot", number()), ("storage", string())];
    let mut all = vec![
        own("default_ipv4_address", string().read_only()),
        own("ssh_host", string().read_only()),
        own("ssh_port", string().read_only()),
        own("reboot_required", boolean().read_only()),
        own("unused_disk", stead_provider::schema::of_type(blocks(unused).ty).read_only()),
    ];
    if !release.is_two() {
        all.extend([
            own("default_ipv6_address", string().read_only()),
            own("linked_vmid", number().read_only()),
        ]);
    }
    all
}

fn machine(release: Release) -> Vec<Attr> {
    const CONTROLLERS: &[&str] =
        &["lsi", "lsi53c810", "megasas", "pvscsi", "virtio-scsi-pci", "virtio-scsi-single"];
    let (boot, controller, system) = if release == Release::FirstTwo {
        (string().default("c"), string().computed(), string().default("l26"))
    } else {
        (string().computed(), string().default("lsi"), string())
    };
    let vga = [
        value("type", string().default("std"), inner("type")),
        value("memory", count(), inner("memory").absent_as(0)),
    ];
    // 3.0 turns ballooning off with 0, and 2.9 leaves it to PVE.
    let balloon = if release.is_two() { option("balloon").absent_as(0) } else { option("balloon") };
    let mut all = vec![
        value("agent", integer(0..=1).default(0), property("agent", "enabled")),
        value("args", string(), option("args")),
        value("balloon", count().default(0), balloon),
        value("bios", string().one_of(&["ovmf", "seabios"]).default("seabios"), option("bios")),
        value("boot", boot, option("boot").if_set()),
        // PVE drops it once there is a boot order.
        value("bootdisk", string().computed(), option("bootdisk"))
            .when(|vm| vm.text("boot").is_none_or(|boot| !boot.contains("order="))),
        value("hotplug", string().default("network,disk,usb"), option("hotplug")),
        value("kvm", flag(true), option("kvm")),
        value("machine", string(), option("machine").if_set()),
        value("memory", integer(16..=i64::MAX).default(512), property("memory", "current")),
        value("qemu_os", system, option("ostype").if_set()),
        value("scsihw", controller.one_of(CONTROLLERS), option("scsihw")),
        value("tablet", flag(true), option("tablet")),
        nest("vga", (Syntax::Block, Nesting::Set), Place::Option("vga".into()), vga),
    ];
    all.extend(start_at_boot(release));
    if !release.is_two() {
        let texts = ["family", "manufacturer", "product", "serial", "sku", "version"];
        let smbios = texts.map(|name| value(name, string(), inner(name)));
        let smbios = smbios.into_iter().chain([value("uuid", string().computed(), inner("uuid"))]);
        all.extend([
            value("protection", flag(false), option("protection")),
            crate::binding::blocks("smbios", Place::Option("smbios1".into()), smbios)
                .refined(Field::computed),
        ]);
    }
    all
}

fn start_at_boot(release: Release) -> Vec<Attr> {
    let onboot = |name, field| value(name, field, option("onboot"));
    let startup = |field| value("startup", field, option("startup"));
    if release < Release::Three {
        return vec![onboot("onboot", flag(false)), startup(string())];
    }
    vec![
        onboot("onboot", boolean().deprecated("use `start_at_node_boot`"))
            .when(|vm| vm.is_on("onboot")),
        onboot("start_at_node_boot", boolean()).when(|vm| !vm.is_on("onboot")),
        startup(string().deprecated("use `startup_shutdown`"))
            .when(|vm| !is_blank(vm.attr("startup"))),
        startup_shutdown(),
    ]
}

/// The attributes that the `cpu` block has replaced.
pub(super) const FLAT_CPU: [&str; 5] = ["cores", "cpu_type", "numa", "sockets", "vcpus"];

pub(super) fn has_flat_cpu(vm: &Value) -> bool {
    FLAT_CPU.iter().any(|name| !crate::values::is_alike(vm.attr(name), &Value::NULL))
}

fn processor(release: Release) -> Vec<Attr> {
    let kind = || property("cpu", "cputype").or("host");
    let topology = |vcpus, refine: &dyn Fn(Field, Value) -> Field| {
        [
            value("cores", refine(integer(1..=8192), 1.into()), option("cores").or("1")),
            value("sockets", refine(integer(1..=4), 1.into()), option("sockets").or("1")),
            value("numa", refine(boolean(), false.into()), option("numa")),
            value(vcpus, refine(count(), 0.into()), option("vcpus").absent_as(0)),
        ]
    };
    let with_default = |field: Field, usual: Value| field.default(usual);
    if release < Release::Three {
        let mut all = Vec::from(topology("vcpus", &with_default));
        if release == Release::MiddleThree {
            all.extend([
                value("cpu", string(), kind()).when(|vm| !is_blank(vm.attr("cpu"))),
                value("cpu_type", string(), kind()).when(|vm| is_blank(vm.attr("cpu"))),
            ]);
        } else {
            all.push(value("cpu", string().default("host"), kind()));
        }
        return all;
    }
    let old = |field: Field, _: Value| field.deprecated("use the `cpu` block");
    let flat = topology("vcpus", &old).into_iter();
    let flat = flat.chain([value("cpu_type", old(string(), Value::NULL), kind())]);
    let switches = CPU_FLAGS.map(|(name, _)| (name, optional_choice(&["on", "off"])));
    let is_list = |text: &str| text.chars().all(|c| c.is_ascii_digit() || ",-".contains(c));
    let cpu = topology("vcores", &with_default).into_iter().chain([
        value("type", string().default("host"), kind()),
        value(
            "affinity",
            text_that(is_list, "must be a list such as `0,2-4`".into()).default(""),
            option("affinity"),
        ),
        value("limit", integer(0..=128).default(0), option("cpulimit").absent_as(0)),
        value("units", integer(0..=262_144).default(0), option("cpuunits").absent_as(0)),
        value(
            "flags",
            blocks(switches).max(1),
            property("cpu", "flags").coded(flags_text, flags_block),
        ),
    ]);
    flat.map(|attr| attr.when(has_flat_cpu)).chain([block("cpu", Place::Enclosing, cpu)]).collect()
}

const CPU_FLAGS: [(&str, &str); 12] = [
    ("aes", "aes"),
    ("amd_no_ssb", "amd-no-ssb"),
    ("amd_ssbd", "amd-ssbd"),
    ("hv_evmcs", "hv-evmcs"),
    ("hv_tlbflush", "hv-tlbflush"),
    ("ibpb", "ibpb"),
    ("md_clear", "md-clear"),
    ("pbpe1gb", "pdpe1gb"),
    ("pcid", "pcid"),
    ("spec_ctrl", "spec-ctrl"),
    ("ssbd", "ssbd"),
    ("virt_ssbd", "virt-ssbd"),
];

fn flags_text(blocks: &Value) -> Want {
    let signed = |(name, flag): (&str, &str)| {
        let sign = if blocks.items().first()?.text(name)? == "on" { '+' } else { '-' };
        Some(format!("{sign}{flag}"))
    };
    let flags: Vec<String> = CPU_FLAGS.into_iter().filter_map(signed).collect();
    if flags.is_empty() { Want::Unset } else { Want::Set(flags.join(";")) }
}

fn flags_block(text: &str) -> Option<Value> {
    let block = Value::object(CPU_FLAGS.map(|(name, flag)| {
        let sign =
            text.split(';').find_map(|it| it.strip_suffix(flag).filter(|sign| sign.len() == 1));
        (name, sign.map_or("", |sign| if sign == "+" { "on" } else { "off" }).into())
    }));
    text.contains(['+', '-']).then(|| Value::list(block.ty(), [block]))
}

#[rustfmt::skip]
const IP_CONFIGS: [&str; 16] = [
    "ipconfig0", "ipconfig1", "ipconfig2", "ipconfig3", "ipconfig4", "ipconfig5",
    "ipconfig6", "ipconfig7", "ipconfig8", "ipconfig9", "ipconfig10", "ipconfig11",
    "ipconfig12", "ipconfig13", "ipconfig14", "ipconfig15",
];

fn cloud_init(release: Release) -> Vec<Attr> {
    let dns = || if release.is_two() { string().computed() } else { string() };
    let mut all = vec![
        value("cicustom", string().replaces(), option("cicustom")),
        value("cipassword", string().sensitive(), option("cipassword")),
        value("ciuser", string(), option("ciuser")),
        value("nameserver", dns(), option("nameserver")),
        value("searchdomain", dns(), option("searchdomain")),
        value("sshkeys", string(), option("sshkeys")),
    ];
    all.extend(IP_CONFIGS.map(|name| value(name, string(), option(name))));
    if release <= Release::FirstThree {
        all.push(value(
            "cloudinit_cdrom_storage",
            string(),
            property(CLOUD_INIT, "storage").if_set(),
        ));
    }
    if !release.is_two() {
        all.push(value("ciupgrade", flag(false), option("ciupgrade")));
    }
    all
}
