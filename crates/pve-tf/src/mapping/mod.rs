//! A table that ties a resource's attributes to the options of a VM. Each attribute is one
//! [`Entry`], from which come its schema, its reading, its writing and its comparison.

mod compare;
mod link;
mod read;
mod write;

pub(crate) use compare::{keep_equivalent, refusals, replacing};
pub(crate) use link::{Link, inner, option, property};
pub(crate) use read::{Reach, Reader};
use stead_hcl::Value;
use stead_provider::schema::{Block, Field, Nesting, Syntax, nested};
use stead_pve::Config;
pub(crate) use write::{Writer, Written};

use crate::values::Attributes;

pub(crate) struct Entry {
    name: &'static str,
    field: Field,
    role: Role,
}

enum Role {
    /// No option: the resource's own code reads it or fills it in.
    Own,
    /// In the schema so that states open, but an error when it is set.
    Refused,
    Value(Link),
    Blocks(Group),
}

pub(crate) fn own(name: &'static str, field: Field) -> Entry {
    Entry { name, field, role: Role::Own }
}

pub(crate) fn refused(name: &'static str, field: Field) -> Entry {
    Entry { name, field: field.observed(), role: Role::Refused }
}

pub(crate) fn value(name: &'static str, field: Field, link: Link) -> Entry {
    Entry { name, field, role: Role::Value(link) }
}

pub(crate) fn fields(entries: &[Entry]) -> impl Iterator<Item = (&'static str, Field)> {
    entries.iter().map(|entry| (entry.name, entry.field.clone()))
}

/// A list of nested blocks.
pub(crate) struct Group {
    place: Place,
    entries: Vec<Entry>,
    block: Block,
    /// Leaving the block out asks for its defaults, which are not always PVE's.
    implied: bool,
    /// A clone keeps none of its source's, once one is declared.
    exclusive: bool,
    /// Every VM has these, so they are read only for a block that is there.
    only_declared: bool,
    /// The attribute that, when false, leaves the slot empty.
    switch: Option<&'static str>,
}

/// Which option a block stands for, and so which one [`inner`] links lead to.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// That of the enclosing block.
    Enclosing,
    /// Settings, which a VM has whether or not this option is there.
    Settings(&'static str),
    /// A volume with one possible slot.
    Volume(&'static str),
    /// Any other device with one possible slot.
    Single(&'static str),
    /// Devices of this family, numbered by their position.
    Devices(&'static str),
    /// Settings of this family, numbered by their position.
    Numbered(&'static str),
    /// Devices whose slot this attribute names.
    Slots(&'static str, Device),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Device {
    Disk,
    Cd,
    Pci,
    Numa,
}

pub(crate) fn group(place: Place, entries: impl IntoIterator<Item = Entry>) -> Group {
    let entries: Vec<Entry> = entries.into_iter().collect();
    let block = Block::new(fields(&entries));
    Group {
        place,
        entries,
        block,
        implied: false,
        exclusive: false,
        only_declared: false,
        switch: None,
    }
}

impl Group {
    pub(crate) fn implied(self) -> Self {
        Self { implied: true, ..self }
    }

    pub(crate) fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    pub(crate) fn only_declared(self) -> Self {
        Self { only_declared: true, ..self }
    }

    pub(crate) fn switched_by(self, attribute: &'static str) -> Self {
        Self { switch: Some(attribute), ..self }
    }

    /// At most one block.
    pub(crate) fn once(self, name: &'static str) -> Entry {
        self.named(name, Syntax::Block, |field| field.max(1))
    }

    pub(crate) fn named(
        self,
        name: &'static str,
        syntax: Syntax,
        refine: impl FnOnce(Field) -> Field,
    ) -> Entry {
        let field = refine(nested(syntax, Nesting::List, self.block.clone()));
        let field = match self.place {
            Place::Slots(key, _) => field.keyed_by(key),
            _ => field,
        };
        Entry { name, field, role: Role::Blocks(self) }
    }

    fn defaults(&self) -> Value {
        self.block.with_defaults(&self.block.empty())
    }

    fn list(&self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::list(self.block.ty().clone(), items)
    }

    fn is_off(&self, item: &Value) -> bool {
        self.switch.is_some_and(|switch| item.attr(switch).as_bool() == Some(false))
    }

    fn turned_on(&self, item: Value) -> Value {
        self.switch.iter().fold(item, |item, switch| item.with(*switch, true.into()))
    }

    /// The option of the block at `index`. `None` while its slot is unknown.
    fn slot(&self, enclosing: &str, index: usize, item: &Value) -> Option<String> {
        match self.place {
            Place::Enclosing => Some(enclosing.to_owned()),
            Place::Settings(option) | Place::Volume(option) | Place::Single(option) => {
                Some(option.to_owned())
            }
            Place::Devices(family) | Place::Numbered(family) => Some(format!("{family}{index}")),
            Place::Slots(key, _) => item.text(key).map(str::to_owned),
        }
    }

    /// The block in `others` for the same slot as `item`, which lies at `index`.
    fn partner<'a>(&self, index: usize, item: &Value, others: &'a Value) -> Option<&'a Value> {
        match self.place {
            Place::Slots(key, _) => others
                .items()
                .iter()
                .find(|other| item.text(key).is_some_and(|it| other.text(key) == Some(it))),
            _ => others.items().get(index),
        }
    }
}

impl Device {
    fn is_in(self, config: &Config, slot: &str) -> bool {
        match self {
            Self::Disk => config.volume(slot).is_some(),
            Self::Cd => {
                config.property(slot, "media").as_deref() == Some("cdrom")
                    && config.property(stead_pve::CLOUD_INIT, "slot").as_deref() != Some(slot)
            }
            Self::Pci | Self::Numa => config.raw(slot).is_some(),
        }
    }

    fn slots_in(self, config: &Config) -> Vec<String> {
        let families: &[&str] = match self {
            Self::Disk | Self::Cd => &["ide", "sata", "scsi", "virtio"],
            Self::Pci => &["hostpci"],
            Self::Numa => &["numa"],
        };
        let slots = families.iter().flat_map(|family| {
            config.slots(family).into_iter().map(move |number| format!("{family}{number}"))
        });
        slots.filter(|slot| self.is_in(config, slot)).collect()
    }
}
