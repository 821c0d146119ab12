//! The value that is to be, what it asks of the container, and what forces a replacement.

use stead_hcl::{Path, Type, Value};
use stead_pve::{Config, GuestKind, Origin, State, Vm, Want};

use super::slots::{self, LISTS, List, MOUNTS, NICS};
use super::{BpgContainer, IMPLIED, SCHEMA, TABLE, inside, is_clone, with_implied_blocks};
use crate::container::{self, are_same_keys, at, size};
use crate::mapping::Written;
use crate::values::{Attributes, is_alike, is_blank, without_noise};
use crate::vm::Transition;

fn account(value: &Value) -> &Value {
    value.block("initialization").block("user_account")
}

fn keys(value: &Value) -> String {
    account(value).attr("keys").texts().collect::<Vec<_>>().join("\n")
}

pub(super) fn wanted(transition: Transition<'_>, state: &State) -> Written {
    let (config, is_new) = (&state.config, transition.before.is_none());
    let before = transition.before.filter(|_| !transition.adopts_clone(&BpgContainer));
    let (old, mut after) = (before.map(with_implied_blocks), with_implied_blocks(transition.after));
    if is_new && !is_clone(&after) && is_blank(after.attr("disk")) {
        after = super::with_default_block(&after, "disk");
    }
    let step = (old.as_ref().unwrap_or(&Value::NULL), &after);
    let (file, after) =
        (slots::of_plan(transition.file, step, config), slots::of_plan(&after, step, config));
    let old = old.map(|old| slots::of_state(&old, config));
    // What a new container's file leaves blank may come from its source, or from an OCI image.
    let mut written =
        TABLE.write(Transition { file: &file, before: old.as_ref(), after: &after }, true);
    container::want_pool(transition, "pool_id", &mut written);
    for (option, path) in [
        ("node", at("node_name")),
        ("template", at("template")),
        ("ostemplate", inside("operating_system", "template_file_id")),
        ("password", inside("initialization", "user_account")),
        ("ssh-public-keys", inside("initialization", "user_account")),
    ] {
        written.add_origin(option, None, path);
    }
    let wanted = &mut written.wanted;
    let nics = after.attr(NICS.name).items();
    if old.as_ref().is_none_or(|old| is_blank(old.attr(NICS.name))) && !nics.is_empty() {
        let declared: Vec<String> =
            nics.iter().filter_map(|nic| Some(nic.text("slot")?.to_owned())).collect();
        container::replace_nics(&declared, config, wanted);
    }
    for slot in nics
        .iter()
        .filter(|nic| nic.attr("enabled").as_bool() == Some(false))
        .filter_map(|nic| nic.text("slot"))
    {
        wanted.option(slot, Want::Unset);
    }
    let disk = file.block("disk");
    for (name, property) in [("datastore_id", "storage"), ("size", "size")] {
        if is_clone(&after) && !disk.is_null() && disk.attr(name).is_null() {
            wanted.property("rootfs", property, Want::Keep);
        }
    }
    if disk.attr("replicate").as_bool() == Some(false)
        && old.as_ref().is_none_or(|old| old.block("disk").is_on("replicate"))
    {
        wanted.property("rootfs", "replicate", Want::Set("0".into()));
    }
    wanted.template = after.is_on("template");
    wanted.running = after
        .attr("started")
        .as_bool()
        .filter(|_| transition.changes("started") && !wanted.template);
    wanted.may_restart = true;
    if is_new {
        wanted.spelt_out = &["console"];
    }
    wanted.origin = (is_new && !is_clone(&after)).then(|| Origin {
        archive: after.block("operating_system").text("template_file_id").map(str::to_owned),
        password: account(&after).text("password").map(str::to_owned),
        ssh_keys: Some(keys(&after)),
        unprivileged: after.attr("unprivileged").as_bool(),
        ..Origin::default()
    });
    written
}

pub(super) fn next_value(before: &Value, proposed: &Value, file: &Value) -> Value {
    let bare = Config::empty(GuestKind::Container);
    let by_position = |value: &Value| slots::of_state(&with_implied_blocks(value), &bare);
    let plain = |value: &Value| slots::without_slots(&SCHEMA.block, value);
    let mut after =
        plain(&TABLE.next_value(&by_position(before), &by_position(proposed), &by_position(file)));
    let implied_before = with_implied_blocks(before);
    for name in IMPLIED.into_iter().filter(|name| is_blank(proposed.attr(name))) {
        let is_as_before = after.attr(name) == implied_before.attr(name);
        after = after.with(name, if is_as_before { before } else { proposed }.attr(name).clone());
    }
    for list in LISTS.into_iter().filter(|list| proposed.attr(list.name).as_items().is_some()) {
        after = after.with(list.name, next_devices(list, before, proposed, file));
    }
    let kept = [
        ("disk", is_blank(proposed.attr("disk"))),
        ("started", after.is_on("template")),
        ("unprivileged", is_clone(&after) && file.attr("unprivileged").is_null()),
        ("vm_id", after.attr("vm_id").as_i64() == Some(-1)),
    ];
    for (name, _) in kept.into_iter().filter(|(_, is_kept)| *is_kept) {
        after = after.with(name, before.attr(name).clone());
    }
    with_unknowns(before, &with_same_account(before, after))
}

/// Upstream's older states hold stars for the password, so a change to it cannot be told.
fn with_same_account(before: &Value, after: Value) -> Value {
    let (old, new) = (account(before), account(&after));
    let is_masked = old.text("password").is_some_and(|it| it.chars().all(|c| c == '*'));
    let is_same = new.is_wholly_known()
        && are_same_keys(&keys(before), &keys(&after))
        && (is_masked || is_alike(old.attr("password"), new.attr("password")));
    let path = inside("initialization", "user_account");
    match before.at(&path).filter(|_| is_same) {
        Some(recorded) => after.update(path.steps(), &|_| recorded.clone()),
        None => after,
    }
}

fn with_unknowns(before: &Value, after: &Value) -> Value {
    let differs = |path: &Path| before.at(path) != after.at(path);
    let mut open = Vec::new();
    if ["started", "template", NICS.name, "initialization"]
        .into_iter()
        .any(|name| differs(&at(name)))
    {
        open.extend([at("ipv4"), at("ipv6")]);
    }
    if differs(&at("template")) || differs(&inside("disk", "datastore_id")) {
        open.push(inside("disk", "path_in_datastore"));
    }
    if differs(&at("template")) {
        let mounts = 0..after.attr(MOUNTS.name).items().len();
        open.extend(mounts.map(|index| at(MOUNTS.name).index(index).attr("path_in_datastore")));
    }
    open.retain(|path| after.at(path).is_some());
    open.iter().fold(after.clone(), |after, path| {
        after.update(path.steps(), &|it| Value::unknown(it.ty()))
    })
}

/// Each block with what is recorded of the one that it was, wherever that stood.
fn next_devices(list: List, before: &Value, proposed: &Value, file: &Value) -> Value {
    let (olds, partners) = (before.attr(list.name).items(), list.partners(before, proposed));
    let next = |keeps_spelling: &dyn Fn(usize) -> bool| {
        let mut positions = 0..;
        proposed.attr(list.name).map_children(|step, new| {
            let position: usize = positions.next().unwrap_or_default();
            let old = partners[position].map_or(&Value::NULL, |at| &olds[at]);
            let written = file.attr(list.name).child(step).unwrap_or(&Value::NULL);
            if new.is_unknown() {
                new.clone()
            } else {
                next_device(old, new, written, keeps_spelling(position))
            }
        })
    };
    let is_as_before =
        |(new, partner): (&Value, &Option<usize>)| partner.is_some_and(|at| olds[at] == *new);
    // The order of NICs matters, since `ip_config` goes by it.
    let is_reordered = list.name != NICS.name
        && olds.len() == partners.len()
        && next(&|_| true).items().iter().zip(&partners).all(is_as_before);
    if is_reordered {
        return before.attr(list.name).clone();
    }
    // A plan may depart from the file only for what the state has at the same position.
    next(&|position| partners[position] == Some(position))
}

fn next_device(old: &Value, new: &Value, file: &Value, keeps_spelling: bool) -> Value {
    let is_same_volume =
        !old.is_null() && !new.attr("volume").is_unknown() && slots::is_same_volume(old, new);
    Value::object(new.as_entries().unwrap_or_default().iter().map(|(name, value)| {
        let (was, texts) = (old.attr(name), old.text(name).zip(value.as_str()));
        let recorded =
            |is_valid: bool| if is_valid { was.clone() } else { Value::unknown(Type::String) };
        let value = match &**name {
            "mac_address" if is_blank(file.attr(name)) => {
                recorded(old.is_on("enabled") || !old.is_null() && !new.is_on("enabled"))
            }
            "path_in_datastore" => recorded(is_same_volume),
            _ if !keeps_spelling => value.clone(),
            "mac_address" if texts.is_some_and(|(a, b)| a.eq_ignore_ascii_case(b)) => was.clone(),
            "volume" if is_same_volume => was.clone(),
            "size" if texts.is_some_and(|(a, b)| b.is_empty() || size(a) == size(b)) => was.clone(),
            "path" if texts.is_some_and(|(a, b)| b.strip_prefix('/') == Some(a)) => was.clone(),

            _ => without_noise(was, value),
        };
        (name.clone(), value)
    }))
}

pub(super) fn replacement(transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
    let Transition { before: Some(before), after, .. } = transition else { return Vec::new() };
    let mut causes: Vec<_> =
        TABLE.replacing(before, after).into_iter().map(|path| (path, None)).collect();
    causes.extend(container::changed(transition, &["vm_id"]));
    let mut because = |applies: bool, path: Path, cause: &str| {
        causes.extend(applies.then(|| (path, Some(cause.to_owned()))));
    };
    // An imported container does not know what it was made from.
    let is_from_template = before.block("operating_system").text("template_file_id").is_some();
    because(
        is_from_template && !is_alike(account(before), account(after)),
        at("initialization"),
        "the keys or the password in `user_account` change, which PVE sets only in a new container",
    );
    because(is_from_template && is_clone(after), at("clone"), "it is to be a clone");
    because(is_clone(before) && !is_clone(after), at("clone"), "its `clone` block is gone");
    because(
        transition.changes("unprivileged")
            && after.attr("unprivileged").as_bool() != Some(vm.state.config.is_on("unprivileged")),
        at("unprivileged"),
        "`unprivileged` cannot change in place",
    );
    because(
        before.is_on("template") && !after.is_on("template"),
        at("template"),
        "a template cannot become a container again",
    );
    because(
        transition.changes("node_name") && after.text("node_name") != Some(&vm.state.node),
        at("node_name"),
        "`node_name` changes; to keep it, first move it with `pct migrate`",
    );
    causes
}
