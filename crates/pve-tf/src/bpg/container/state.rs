//! From a container to a state.

use std::net::IpAddr;

use stead_hcl::{Path, Type, Value};
use stead_pve::{Config, Interface, Vm};

use super::slots::{self, LISTS, MOUNTS, NICS};
use super::{
    IMPLIED, SCHEMA, TABLE, inside, is_clone, with_default_block, with_id, with_implied_blocks,
};
use crate::container::{at, size};
use crate::values::{Attributes, is_blank, without_noise};
use crate::vm::Reporter;

pub(super) fn refresh(vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Value {
    let mut value = state_of(vm, prior);
    if let Some(declared) = prior.text("node_name").filter(|node| *node != vm.state.node) {
        reporter.warn_of_move(vm, declared, "change `node_name` to match");
        value = value.with("node_name", declared.into());
    }
    match reporter.ask_agent(vm) {
        Some(interfaces) => with_addresses(&value, &interfaces),
        None if vm.state.running => value,
        None => with_addresses(&value, &[]),
    }
}

/// All but the addresses.
pub(super) fn state_of(vm: &Vm, prior: &Value) -> Value {
    let (state, config) = (&vm.state, &vm.state.config);
    let outline = with_implied_blocks(prior);
    let mut value = with_volumes(
        config,
        &TABLE.read(config, &slots::of_state(&outline, config), is_clone(prior)),
    );
    // A block that the file leaves out shows only once the container departs from it.
    for name in IMPLIED.into_iter().filter(|name| is_blank(prior.attr(name))) {
        let unmoved = without_noise(outline.block(name), value.block(name));
        let departs =
            |(key, old): &(stead_hcl::Name, Value)| &**key != "units" && unmoved.attr(key) != old;
        let entries = outline.block(name).as_entries().unwrap_or_default();
        if !entries.iter().any(departs) {
            value = value.with(name, SCHEMA.block.empty().attr(name).clone());
        }
    }
    for path in left_alone(prior) {
        value = prior
            .at(&path)
            .map_or(value.clone(), |old| value.update(path.steps(), &|_| old.clone()));
    }
    if !is_clone(prior) || prior.is_on("unprivileged") {
        value = value.with("unprivileged", config.is_on("unprivileged").into());
    }
    // Membership may be managed by another resource.
    if prior.text("pool_id").is_some() {
        value = value.with("pool_id", state.pool.as_deref().unwrap_or_default().into());
    }
    if !config.is_template() {
        value = value.with("started", state.running.into());
    }
    with_id(&value, vm.id)
        .with("node_name", state.node.as_str().into())
        .with("template", config.is_template().into())
}

/// What an image, an administrator or a clone's source has set, and the file does not speak of.
fn left_alone(prior: &Value) -> Vec<Path> {
    let mut paths =
        vec![at("environment_variables"), at("idmap"), inside("initialization", "entrypoint")];
    paths.retain(|path| prior.at(path).is_some_and(is_blank));
    let defaults = [
        (inside("disk", "datastore_id"), Value::from("local")),
        (inside("disk", "size"), 4.into()),
    ];
    let inherited = defaults
        .into_iter()
        .filter(|(path, default)| is_clone(prior) && prior.at(path) == Some(default));
    paths.extend(inherited.map(|(path, _)| path));
    paths
}

/// Names each volume in full, as upstream does, and drops the slots.
fn with_volumes(config: &Config, value: &Value) -> Value {
    let property = |slot: &str, name| config.property(slot, name).unwrap_or_default();
    let mount = |item: &Value| {
        let slot = item.text("slot").unwrap_or_default();
        let (volume, live) = (Value::from(property(slot, "file")), property(slot, "size"));
        let is_resized = !live.is_empty()
            && item.text("size").is_some_and(|recorded| size(recorded) != size(&live));
        let item = item.with("volume", volume.clone()).with("path_in_datastore", volume);
        if is_resized { item.with("size", live.into()) } else { item }
    };
    let root = |disk: &Value| disk.with("path_in_datastore", property("rootfs", "file").into());
    let value =
        value.with(MOUNTS.name, Value::tuple(value.attr(MOUNTS.name).items().iter().map(mount)));
    slots::without_slots(
        &SCHEMA.block,
        &value.with("disk", Value::tuple(value.attr("disk").items().iter().map(root))),
    )
}

pub(super) fn import(vm: &Vm) -> Value {
    let config = &vm.state.config;
    let has = |options: &[&str]| options.iter().any(|option| config.raw(option).is_some());
    let mut outline = SCHEMA.block.with_defaults(&SCHEMA.block.empty());
    for name in ["disk", "initialization", "operating_system"]
        .into_iter()
        .chain(has(&["startup"]).then_some("startup"))
    {
        outline = with_default_block(&outline, name);
    }
    let add = |outline: &Value, names: &[&str], known: &[(&str, Value)]| {
        super::PLAIN.with_block(outline, names, known)
    };
    if has(&["nameserver", "searchdomain"]) {
        outline = add(&outline, &["initialization", "dns"], &[]);
    }
    for (list, slot) in LISTS
        .into_iter()
        .flat_map(|list| config.slots(list.family).into_iter().map(move |slot| (list, slot)))
    {
        let part = |name| config.property(&format!("{}{slot}", list.family), name);
        let known = |pairs: &[(&'static str, &'static str)]| -> Vec<_> {
            pairs
                .iter()
                .filter_map(|(name, property)| Some((*name, part(*property)?.into())))
                .collect()
        };
        let pairs: &[_] = match list.family {
            "mp" => &[("path", "mp"), ("volume", "file"), ("size", "size")],
            "net" => &[("name", "name")],
            _ => &[("path", "path")],
        };
        outline = add(&outline, &[list.name], &known(pairs));
        if list.name == NICS.name {
            outline = add(&outline, &["initialization", "ip_config"], &[]);
            for (name, _) in
                [("ipv4", "ip"), ("ipv6", "ip6")].into_iter().filter(|(_, it)| part(it).is_some())
            {
                outline = add(&outline, &["initialization", "ip_config", name], &[]);
            }
        }
    }
    let read = with_volumes(config, &TABLE.import(config, &slots::of_state(&outline, config)));
    state_of(vm, &read).with("pool_id", vm.state.pool.as_deref().unwrap_or_default().into())
}

/// The first address of each family on each interface but the loopback.
pub(super) fn with_addresses(value: &Value, interfaces: &[Interface]) -> Value {
    let first = |is_of: fn(&IpAddr) -> bool| {
        let found = interfaces.iter().filter(|it| it.name != "lo").filter_map(|interface| {
            Some((
                interface.name.as_str(),
                interface.addresses.iter().find(|it| is_of(it))?.to_string().into(),
            ))
        });
        Value::map(Type::String, found)
    };
    value.with("ipv4", first(IpAddr::is_ipv4)).with("ipv6", first(IpAddr::is_ipv6))
}
