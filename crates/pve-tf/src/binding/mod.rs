//! A table for resources whose blocks may name any device: by a key, a number or their own name.
//!
//! A value is flattened into what it says of each option (its meaning). Two values are compared
//! there, so a block that moves, or an attribute that gives way to its newer name, changes nothing.

mod meaning;
mod read;
mod write;

use std::sync::Arc;

use stead_hcl::{Step, Value};
use stead_provider::Schema;
use stead_provider::schema::{Block, Field, Nesting, Syntax, nested};
use stead_pve::{CLOUD_INIT, Config, GuestKind};

use crate::fields::integer;
use crate::mapping::{Link, inner};

pub(crate) struct Table {
    kind: GuestKind,
    attrs: Vec<Attr>,
    pub(crate) schema: Arc<Schema>,
    /// A device that leaves the file stays on the VM.
    keeps_devices: bool,
}

impl Table {
    /// For a provider built on SDKv2, in which null stands for any zero value.
    pub(crate) fn legacy(attrs: Vec<Attr>) -> Self {
        let schema = Arc::new(Schema::new(fields(&attrs)).legacy_nulls());
        Self { kind: GuestKind::Vm, attrs, schema, keeps_devices: false }
    }

    pub(crate) fn strict(attrs: Vec<Attr>) -> Self {
        Self {
            kind: GuestKind::Vm,
            schema: Arc::new(Schema::new(fields(&attrs))),
            attrs,
            keeps_devices: false,
        }
    }

    pub(crate) fn of(self, kind: GuestKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn keeping_devices(self) -> Self {
        Self { keeps_devices: true, ..self }
    }
}

#[derive(Clone)]
pub(crate) struct Attr {
    name: String,
    field: Field,
    role: Role,
    /// Given the block that it is in. Otherwise it is neither written nor read.
    applies: fn(&Value) -> bool,
}

#[derive(Clone)]
enum Role {
    Own,
    Value(Link),
    /// When true, whatever is in the enclosing slot is left alone.
    Ignore,
    Nest(Place, Arc<[Attr]>),
}

/// Which option the blocks of an attribute stand for.
#[derive(Clone)]
pub(crate) enum Place {
    Enclosing,
    /// Settings in this option, or blocks that each describe a device in this slot.
    Option(String),
    /// Settings of a device that another block describes.
    Named(fn(At<'_>) -> String),
    /// The block is the device in this slot.
    Slot(String),
    /// `None` while its slot is unknown.
    Device(fn(At<'_>) -> Option<Device>),
}

/// One block, and where it stands.
#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    pub(crate) item: &'a Value,
    pub(crate) enclosing: &'a str,
    step: Option<&'a Step>,
}

impl<'a> At<'a> {
    pub(crate) fn index(self) -> usize {
        if let Some(Step::Index(index)) = self.step { *index } else { 0 }
    }

    pub(crate) fn key(self) -> &'a str {
        if let Some(Step::Key(key)) = self.step { key } else { "" }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Device {
    slot: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Disk,
    Cd,
    CloudInit,
    /// Whatever is in the slot is somebody else's business.
    Ignored,
    /// A USB port that SPICE redirects.
    Spice,
    Other,
}

impl Kind {
    pub(crate) fn at(self, slot: impl Into<String>) -> Device {
        Device { slot: slot.into(), kind: self }
    }

    /// That of the drive in `slot`.
    pub(crate) fn of_drive(config: &Config, slot: &str) -> Self {
        match config.volume(slot) {
            Some(_) => Self::Disk,
            None if config.cloud_init_slot() == Some(slot) => Self::CloudInit,
            None => Self::Cd,
        }
    }
}

impl Device {
    fn option(&self) -> &str {
        if self.kind == Kind::CloudInit { CLOUD_INIT } else { &self.slot }
    }

    /// The property that makes it a device of its kind.
    fn hallmark(&self) -> Option<(&'static str, &str)> {
        match self.kind {
            Kind::Cd => Some(("media", "cdrom")),
            Kind::CloudInit => Some(("slot", &self.slot)),
            Kind::Spice => Some(("host", "spice")),
            _ => None,
        }
    }

    fn is_in(&self, config: &Config) -> bool {
        match self.kind {
            Kind::Ignored => true,
            _ if config.raw(&self.slot).is_none() => false,
            Kind::Other => true,
            Kind::Spice => config.property(&self.slot, "host").as_deref() == Some("spice"),
            drive => Kind::of_drive(config, &self.slot) == drive,
        }
    }
}

fn fields(attrs: &[Attr]) -> impl Iterator<Item = (&str, Field)> {
    attrs.iter().map(|attr| (attr.name.as_str(), attr.field.clone()))
}

/// No option: the resource's own code reads it or fills it in.
pub(crate) fn own(name: &str, field: Field) -> Attr {
    Attr { name: name.to_owned(), field, role: Role::Own, applies: |_| true }
}

pub(crate) fn value(name: &str, field: Field, link: Link) -> Attr {
    Attr { role: Role::Value(link), ..own(name, field) }
}

/// An attribute for a property of `startup`. All the providers write its absence as -1.
pub(crate) fn startup_part((name, property): (&str, &'static str)) -> Attr {
    value(name, integer(-1..=i64::MAX).default(-1), inner(property).absent_as(-1))
}

pub(crate) fn ignore(name: &str) -> Attr {
    Attr { role: Role::Ignore, ..own(name, stead_provider::schema::boolean()) }
}

pub(crate) fn nest(
    name: &str,
    (syntax, nesting): (Syntax, Nesting),
    place: Place,
    attrs: impl IntoIterator<Item = Attr>,
) -> Attr {
    let attrs: Arc<[Attr]> = attrs.into_iter().collect();
    let field = nested(syntax, nesting, Block::new(fields(&attrs)));
    Attr { role: Role::Nest(place, attrs), ..own(name, field) }
}

/// A list of blocks.
pub(crate) fn blocks(name: &str, place: Place, attrs: impl IntoIterator<Item = Attr>) -> Attr {
    nest(name, (Syntax::Block, Nesting::List), place, attrs)
}

/// At most one block.
pub(crate) fn block(name: &str, place: Place, attrs: impl IntoIterator<Item = Attr>) -> Attr {
    blocks(name, place, attrs).refined(|field| field.max(1))
}

impl Attr {
    pub(crate) fn when(self, applies: fn(&Value) -> bool) -> Self {
        Self { applies, ..self }
    }

    pub(crate) fn refined(self, refine: impl FnOnce(Field) -> Field) -> Self {
        Self { field: refine(self.field), ..self }
    }

    /// Leaving it out leaves the option as it is.
    pub(crate) fn if_set(self) -> Self {
        let role = match self.role {
            Role::Value(link) if !link.is_write_only() => Role::Value(link.if_set()),
            Role::Nest(place, attrs) => {
                Role::Nest(place, attrs.iter().cloned().map(Self::if_set).collect())
            }
            other => other,
        };
        Self { role, ..self }
    }

    /// The blocks in `value`, each with the step to it.
    fn items<'v>(&self, value: &'v Value) -> Vec<(Option<Step>, &'v Value)> {
        self.field.nested.as_ref().map(|nested| nested.items(value)).unwrap_or_default()
    }
}

impl Place {
    /// The option that the links inside the block lead to, and its device. `None` while unknown.
    fn of(&self, at: At<'_>) -> Option<(String, Option<Device>)> {
        Some(match self {
            Self::Enclosing => (at.enclosing.to_owned(), None),
            Self::Option(option) => (option.clone(), None),
            Self::Named(name) => (name(at), None),
            Self::Slot(slot) => (slot.clone(), Some(Kind::Other.at(slot))),
            Self::Device(find) => {
                find(at).map(|device| (device.option().to_owned(), Some(device)))?
            }
        })
    }
}
