//! The real community.proxmox collection and stead, each on a sandbox of its own.

mod connections;
mod specs;
mod twins;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Check, Cmd, Context, Lab, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("community-proxmox/same-results-and-inventory", compare),
    Check::new("community-proxmox/specs-match-ansible-doc", specs::compare),
    Check::new("community-proxmox/hosts-and-containers-over-ssh", connections::over_ssh),
    Check::new("community-proxmox/vms-through-the-agent", connections::through_the_agent),
    Check::new("community-proxmox/twins-access", |context| twins::compare(context, "access")),
    Check::new("community-proxmox/twins-ceph", |context| twins::compare(context, "ceph")),
    Check::new("community-proxmox/twins-cluster", |context| twins::compare(context, "cluster")),
    Check::new("community-proxmox/twins-containers", |context| {
        twins::compare(context, "containers")
    }),
    Check::new("community-proxmox/twins-disks", |context| twins::compare(context, "disks")),
    Check::new("community-proxmox/twins-firewall", |context| twins::compare(context, "firewall")),
    Check::new("community-proxmox/twins-network", |context| twins::compare(context, "network")),
    Check::new("community-proxmox/twins-nodes", |context| twins::compare(context, "nodes")),
    Check::new("community-proxmox/twins-pve8", |context| twins::compare(context, "pve8")),
    Check::new("community-proxmox/twins-storage", |context| twins::compare(context, "storage")),
];

const PLAYBOOK: &str = include_str!("community_proxmox/site.yml");

const INVENTORIES: [&str; 3] = [
    "want_facts: true",
    "group_prefix: g-\nfacts_prefix: f_\nwant_proxmox_nodes_ansible_host: true\nwant_post_filter_facts: true\n\
     filters: [not f_template, f_vmid != 200]\nqemu_hostname: '{{ name }}-{{ vmid }}'",
    "url: \"{{ lookup('env', 'PROXMOX_URL') }}/\"\npassword: sandbox\nwant_facts: true\n\
     qemu_extended_statuses: true\n\
     compose:\n  ansible_host: proxmox_ipconfig0.ip | regex_replace('/\\d+', '')\n  ansible_user: \"'me'\"\n\
     groups: {big: proxmox_cores > 2}\n\
     keyed_groups: [{key: proxmox_tags_parsed, separator: '', prefix: tag_}, {key: proxmox_status}]",
];

/// What PVE makes up for each VM, and what differs between two sandboxes.
const RANDOM: &[&str] = &["proxmox_digest", "proxmox_meta", "proxmox_smbios1", "proxmox_vmgenid"];

fn compare(context: &Context) -> Result<()> {
    let (theirs, ours) = (cluster(context)?, cluster(context)?);
    theirs.ansible("ansible-playbook")?.arg("site.yml").env("ANSIBLE_PIPELINING", "1").ok()?;
    ours.stead().args(["playbook", "site.yml", "--allow-destroy"]).ok()?;
    ensure_same(&results(&theirs)?, &results(&ours)?)?;

    let mut listings = Vec::new();
    for options in INVENTORIES {
        let real = list(&theirs, theirs.ansible("ansible-inventory")?, options)?;
        ensure_same(
            &format!("{real:#}"),
            &format!("{:#}", list(&theirs, theirs.stead().arg("inventory"), options)?),
        )?;
        listings.push(real);
    }
    let made_by_stead = list(&ours, ours.stead().arg("inventory"), INVENTORIES[0])?;
    // A listed departure: stead spells out an option's default key.
    let made_by_stead = guests(&made_by_stead).replace(r#"{"enabled":"1"}"#, r#""1""#);
    ensure_same(&guests(&listings[0]), &made_by_stead)
}

fn cluster(context: &Context) -> Result<Lab<'_>> {
    let mut lab = context.lab()?;
    lab.start_sandbox(&["--nodes", "2", "--time-scale", "0.01"])?;
    lab.write("site.yml", PLAYBOOK)?;
    let add_pools = "import os, proxmoxer\n\
        api = proxmoxer.ProxmoxAPI(os.environ['PROXMOX_HOST'], port=os.environ['PROXMOX_PORT'], \
            user='root@pam', password='sandbox', verify_ssl=False)\n\
        for name in 'dev-team', 'empty': api.pools.post(poolid=name)";
    lab.ansible("python")?.args(["-c", add_pools]).ok()?;
    Ok(lab)
}

/// The one departure that shows here: upstream gives an id that it chose itself as text.
fn results(lab: &Lab<'_>) -> Result<String> {
    let all: Vec<Value> = serde_json::from_str(&lab.read("results.json")?)?;
    let line = |result: &Value| {
        let id = result["vmid"].as_str().map_or(result["vmid"].to_string(), str::to_owned);
        let fields =
            ["changed", "msg", "status", "mac", "devices"].map(|name| sorted(result[name].clone()));
        format!("{id} {}\n", json!(fields))
    };
    Ok(all.iter().map(line).collect::<Vec<_>>().concat())
}

fn list(lab: &Lab<'_>, inventory: Cmd, options: &str) -> Result<Value> {
    lab.write(
        "pve.proxmox.yml",
        format!("plugin: community.proxmox.proxmox\nvalidate_certs: false\n{options}\n"),
    )?;
    let mut listing = inventory
        .args(["-i", "pve.proxmox.yml", "--list"])
        .env("ANSIBLE_INVENTORY_UNPARSED_FAILED", "1")
        .ok()?
        .json()?;
    // A listed departure.
    for variables in listing["_meta"]["hostvars"]
        .as_object_mut()
        .into_iter()
        .flat_map(|hosts| hosts.values_mut())
    {
        variables.as_object_mut().map(|all| all.shift_remove("stead_fallback_address"));
    }
    // PVE lists in no fixed order.
    for group in listing.as_object_mut().into_iter().flat_map(|groups| groups.values_mut()) {
        for names in group
            .as_object_mut()
            .into_iter()
            .flat_map(|it| it.values_mut())
            .filter_map(Value::as_array_mut)
        {
            names.sort_by_key(Value::to_string);
        }
    }
    Ok(sorted(listing))
}

/// With keys in order, and without the mark that Ansible puts on text from outside.
fn sorted(value: Value) -> Value {
    match value {
        Value::Object(mut entries) => entries.remove("__ansible_unsafe").unwrap_or_else(|| {
            entries.sort_keys();
            entries.into_iter().map(|(key, value)| (key, sorted(value))).collect()
        }),
        Value::Array(items) => items.into_iter().map(sorted).collect(),
        other => other,
    }
}

/// The guests' options, less what is random.
fn guests(listing: &Value) -> String {
    let hosts = listing["_meta"]["hostvars"].as_object().into_iter().flatten();
    let variables = hosts
        .flat_map(|(host, vars)| vars.as_object().into_iter().flatten().map(move |it| (host, it)));
    let lines = variables.filter(|(_, (name, _))| !RANDOM.contains(&name.as_str())).map(
        |(host, (name, value))| {
            let has_random_mac =
                host != "db" && (name == "proxmox_net0" || name == "proxmox_agent_interfaces");
            format!("{host} {name} {}\n", if has_random_mac { &value["bridge"] } else { value })
        },
    );
    lines.collect::<Vec<_>>().concat()
}
