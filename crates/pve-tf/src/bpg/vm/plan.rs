//! The value that is to be, and what forces a replacement.

use stead_hcl::{Path, Type, Value};
use stead_pve::Vm;

use super::{TABLE, addresses, at, is_clone};
use crate::mapping::{keep_equivalent, replacing};
use crate::values::{Attributes, is_blank};
use crate::vm::Transition;

pub(super) fn next_value(before: &Value, proposed: &Value, file: &Value) -> Value {
    let mut after = keep_equivalent(&TABLE, "", before, proposed);
    if after.is_on("template") {
        after = after.with("started", before.attr("started").clone());
    }
    if is_blank(after.attr("pool_id")) {
        after = after.with("pool_id", before.attr("pool_id").clone());
    }
    // A volume that moves gets a new name, and the format of its new storage.
    for (name, key) in [("disk", "interface"), ("efi_disk", "type"), ("initialization", "")] {
        for (index, block) in after.attr(name).clone().items().iter().enumerate() {
            let old = before.attr(name).items().iter().find(|old| old.attr(key) == block.attr(key));
            let differs = |part| old.is_some_and(|old| old.attr(part) != block.attr(part));
            for part in ["path_in_datastore", "file_format"] {
                let path = Path::root().attr(name).index(index).attr(part);
                if (differs("datastore_id") || differs("file_format"))
                    && file.at(&path).is_some_and(Value::is_null)
                {
                    after = after.update(path.steps(), &|_| Value::unknown(Type::String));
                }
            }
        }
    }
    let transition = Transition { file, before: Some(before), after: &after };
    let has_agent = |value: &Value| value.block("agent").attr("enabled").clone();
    if has_agent(before) != has_agent(&after)
        || ["started", "template", "network_device", "initialization"]
            .iter()
            .any(|it| transition.changes(it))
    {
        for name in addresses::NAMES {
            after = after.with(name, Value::unknown(after.attr(name).ty()));
        }
    }
    after
}

pub(super) fn replacement(transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
    let Transition { before: Some(before), after, .. } = transition else { return Vec::new() };
    let paths = replacing(&TABLE, &Path::root(), before, after).into_iter();
    let mut causes: Vec<_> = paths.map(|path| (path, None)).collect();
    if is_clone(before) && !is_clone(after) {
        causes.push((at(&["clone"]), Some("its `clone` block is gone".into())));
    }
    if transition.changes("node_name")
        && !after.is_on("migrate")
        && after.text("node_name") != Some(&vm.state.node)
    {
        let cause = "`node_name` changes; `migrate = true` would move it";
        causes.push((at(&["node_name"]), Some(cause.into())));
    }
    causes
}

/// The slots whose `file_id` or `import_from` is new, each with that image.
pub(super) fn new_images<'v>(
    before: Option<&Value>,
    after: &'v Value,
) -> Vec<(&'v str, &'v Value)> {
    let olds = before.map_or(&[][..], |before| before.attr("disk").items());
    let of_disk = |disk: &'v Value| {
        let slot = disk.text("interface")?;
        let old = olds.iter().find(|old| old.text("interface") == Some(slot));
        let is_new = |name: &&str| {
            !is_blank(disk.attr(name)) && old.is_none_or(|old| old.attr(name) != disk.attr(name))
        };
        Some((slot, disk.attr(["import_from", "file_id"].into_iter().find(is_new)?)))
    };
    after.attr("disk").items().iter().filter_map(of_disk).collect()
}
