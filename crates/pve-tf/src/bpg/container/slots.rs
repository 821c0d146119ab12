//! Which slot each device block stands for. Upstream goes by position, so that dropping the first
//! mount point shifts the data of all others. Here a block is known by its path or name.

use std::collections::BTreeSet;

use stead_hcl::{Path, Step, Type, Value};
use stead_provider::schema::Block;
use stead_pve::Config;

use crate::values::Attributes;

#[derive(Clone, Copy)]
pub(super) struct List {
    pub(super) name: &'static str,
    pub(super) family: &'static str,
    /// The attribute that tells its blocks apart, and the property that it stands for.
    key: (&'static str, &'static str),
}

pub(super) const MOUNTS: List = List { name: "mount_point", family: "mp", key: ("path", "mp") };
pub(super) const NICS: List =
    List { name: "network_interface", family: "net", key: ("name", "name") };
pub(super) const LISTS: [List; 3] =
    [MOUNTS, NICS, List { name: "device_passthrough", family: "dev", key: ("path", "path") }];

/// Gives each item the first free candidate that a rule accepts, trying one rule after the other.
fn pair(
    items: usize,
    candidates: &[usize],
    rules: &[&dyn Fn(usize, usize) -> bool],
) -> Vec<Option<usize>> {
    let mut found = vec![None; items];
    for rule in rules {
        for item in 0..items {
            let fits =
                |candidate: &usize| !found.contains(&Some(*candidate)) && rule(item, *candidate);
            found[item] = found[item].or_else(|| candidates.iter().copied().find(fits));
        }
    }
    found
}

/// Whether the `volume` of a file is met by that of a state, which names the volume in full.
pub(super) fn is_same_volume(old: &Value, new: &Value) -> bool {
    let (old, new) = (Volume::of(old), Volume::of(new));
    old.storage == new.storage && new.file.is_none_or(|file| Some(file) == old.file)
}

/// `storage`, `storage:GiB`, `storage:name` or `/path`.
#[derive(Default)]
struct Volume<'a> {
    storage: Option<&'a str>,
    file: Option<&'a str>,
    gib: Option<&'a str>,
}

impl<'a> Volume<'a> {
    fn of(mount: &'a Value) -> Self {
        let Some(text) = mount.text("volume") else { return Self::default() };
        match text.split_once(':').unwrap_or((text, "")) {
            _ if text.starts_with('/') => Self { file: Some(text), ..Self::default() },
            (storage, "") => Self { storage: Some(storage), ..Self::default() },
            (storage, gib) if gib.parse::<f64>().is_ok() => {
                Self { storage: Some(storage), gib: Some(gib), file: None }
            }
            (storage, _) => Self { storage: Some(storage), file: Some(text), gib: None },
        }
    }
}

impl List {
    pub(super) fn key_of(self, item: &Value) -> Option<&str> {
        item.text(self.key.0).map(|key| key.trim_start_matches('/'))
    }

    pub(super) fn key_path(self, index: usize) -> Path {
        Path::root().attr(self.name).index(index).attr(self.key.0)
    }

    fn live(self, config: &Config, slot: usize, property: &str) -> Option<String> {
        config.property(&format!("{}{slot}", self.family), property)
    }

    fn has_key(self, config: &Config, slot: usize, item: &Value) -> bool {
        self.live(config, slot, self.key.1)
            .is_some_and(|live| self.key_of(item) == Some(live.trim_start_matches('/')))
    }

    /// For each block of `after`, the position of the one that it was in `before`.
    pub(super) fn partners(self, before: &Value, after: &Value) -> Vec<Option<usize>> {
        let (olds, news) = (before.attr(self.name).items(), after.attr(self.name).items());
        let by_key = |new: usize, old: usize| {
            self.key_of(&news[new]).is_some_and(|key| Some(key) == self.key_of(&olds[old]))
        };
        let by_volume = |new: usize, old: usize| {
            Volume::of(&news[new]).file.is_some() && is_same_volume(&olds[old], &news[new])
        };
        let renamed = |new: usize, old: usize| new == old && is_same_volume(&olds[old], &news[new]);
        pair(news.len(), &(0..olds.len()).collect::<Vec<_>>(), &[&by_volume, &by_key, &renamed])
    }

    /// The slots of a state's blocks.
    fn recorded(self, state: &Value, config: &Config) -> Vec<usize> {
        let items = state.attr(self.name).items();
        let by_volume = |item: usize, slot| {
            let recorded = items[item].text("path_in_datastore").or(Volume::of(&items[item]).file);
            recorded.is_some_and(|id| self.live(config, slot, "file").as_deref() == Some(id))
        };
        let by_key = |item: usize, slot| self.has_key(config, slot, &items[item]);
        let found = pair(
            items.len(),
            &config.slots(self.family),
            &[&by_volume, &by_key, &|item, slot| item == slot],
        );
        fill(&found, config.slots(self.family).into_iter().collect())
    }

    /// The slots of the blocks that are to be. A slot that a block has just left is not used again.
    fn planned(self, before: &Value, after: &Value, config: &Config) -> Vec<usize> {
        let (old, items) = (self.recorded(before, config), after.attr(self.name).items());
        let partners = self.partners(before, after);
        let mut others = config.slots(self.family);
        others.retain(|slot| !old.contains(slot));
        let inherited = pair(
            items.len(),
            &others,
            &[&|item, slot| partners[item].is_none() && self.has_key(config, slot, &items[item])],
        );
        let found: Vec<_> = partners
            .iter()
            .zip(inherited)
            .map(|(partner, slot)| partner.map(|at| old[at]).or(slot))
            .collect();
        // A clone's NICs give way to those of its file; nothing else does.
        others.retain(|_| self.name != NICS.name || !before.is_null());
        fill(&found, old.into_iter().chain(others).collect())
    }
}

/// Gives the rest free slots, in the order of the blocks where that can be kept.
fn fill(found: &[Option<usize>], mut taken: BTreeSet<usize>) -> Vec<usize> {
    taken.extend(found.iter().flatten());
    let mut next = 0;
    let assign = |slot: &Option<usize>| {
        let slot = slot.unwrap_or_else(|| {
            (next..usize::MAX).find(|slot| taken.insert(*slot)).unwrap_or_default()
        });
        next = slot + 1;
        slot
    };
    found.iter().map(assign).collect()
}

pub(super) fn of_state(state: &Value, config: &Config) -> Value {
    with_slots(state, config, |list| list.recorded(state, config))
}

/// `value` is `after`, or the file that it comes from. `before` is null for a new container.
pub(super) fn of_plan(value: &Value, (before, after): (&Value, &Value), config: &Config) -> Value {
    with_slots(value, config, |list| list.planned(before, after, config))
}

fn amended(list: &Value, amend: impl Fn(usize, &Value) -> Value) -> Value {
    let amend = |(index, item): (usize, &Value)| {
        if item.is_unknown() { item.clone() } else { amend(index, item) }
    };
    list.as_items()
        .map_or_else(|| list.clone(), |items| Value::tuple(items.iter().enumerate().map(amend)))
}

fn with_slots(value: &Value, config: &Config, slots_of: impl Fn(List) -> Vec<usize>) -> Value {
    let placed = LISTS.into_iter().fold(value.clone(), |value, list| {
        let slots = slots_of(list);
        let place = |index: usize, item: &Value| {
            let item = if list.name == MOUNTS.name { with_volume(item) } else { item.clone() };
            item.with(
                "slot",
                slots
                    .get(index)
                    .map_or(Value::NULL, |slot| format!("{}{slot}", list.family).into()),
            )
        };
        value.with(list.name, amended(value.attr(list.name), place))
    });
    // An `ip_config` is that of the NIC at its position, which a clone may have inherited.
    let slot_of_nic = |index: usize| match placed.attr(NICS.name).as_items() {
        Some([]) => config.slots("net").get(index).map(|slot| format!("net{slot}")),
        nics => nics?
            .get(index)
            .filter(|nic| nic.attr("enabled").as_bool() != Some(false))?
            .text("slot")
            .map(str::to_owned),
    };
    let address = |_, block: &Value| {
        let place = |index, item: &Value| {
            item.with("slot", slot_of_nic(index).map_or(Value::NULL, Value::from))
        };
        block.with("ip_config", amended(block.attr("ip_config"), place))
    };
    placed.with("initialization", amended(placed.attr("initialization"), address))
}

fn with_volume(mount: &Value) -> Value {
    let Volume { storage, file, gib } = Volume::of(mount);
    let part = |text: Option<&str>| match mount.attr("volume") {
        open if open.is_unknown() => Value::unknown(Type::String),
        _ => text.unwrap_or_default().into(),
    };
    let capacity = gib
        .filter(|_| mount.text("size").is_none())
        .map_or_else(|| mount.attr("size").clone(), Value::from);
    mount.with("storage", part(storage)).with("file", part(file)).with("capacity", capacity)
}

/// The value as the schema has it.
pub(super) fn without_slots(schema: &Block, value: &Value) -> Value {
    schema.build(|name, field| match (&field.nested, value.attr(name)) {
        (Some(nested), list) if list.as_items().is_some() => {
            let ty = nested.block.ty();
            let plain = |(_, item): (Step, &Value)| {
                if item.is_unknown() {
                    Value::unknown(ty.clone())
                } else {
                    without_slots(&nested.block, item)
                }
            };
            Value::list(ty.clone(), list.children().map(plain))
        }
        (_, other) => other.clone(),
    })
}
