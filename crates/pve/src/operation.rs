//! The steps of a plan, and what each means for the user.

use std::fmt;

use stead_core::{Change, Effect};
use stead_pve_api::Size;

use crate::options::family;
use crate::{Config, GuestKind, Vm, Volume, Want};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub operations: Vec<Operation>,
    /// Options that may wait for a restart which the plan is not allowed to make.
    pub deferred: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// One write to the configuration.
    Configure(Vec<Edit>),
    /// Copies the disk, then deletes the original.
    MoveDisk {
        slot: String,
        storage: String,
        format: Option<String>,
    },
    GrowDisk {
        slot: String,
        size: Size,
    },
    Migrate {
        node: String,
    },
    ChangePool {
        from: Option<String>,
        to: Option<String>,
    },
    MakeTemplate,
    Start,
    /// Graceful first. `needed_for` is empty when the VM is to stay off.
    Stop {
        needed_for: Vec<String>,
    },
    /// Unless it is `certain`, it happens only if PVE lists one of the options as pending.
    Restart {
        options: Vec<String>,
        certain: bool,
    },
}

#[derive(Clone, PartialEq, Eq)]
pub struct Edit {
    pub(crate) kind: GuestKind,
    pub option: String,
    pub before: Option<String>,
    /// As it is sent. Never [`Want::Keep`].
    pub after: Want,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    pub fn changes(&self, vm: &Vm) -> Vec<Change> {
        self.operations.iter().map(|operation| operation.change(vm)).collect()
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.operations.iter().flat_map(|operation| match operation {
            Operation::Configure(edits) => edits.as_slice(),
            _ => &[],
        })
    }
}

impl Operation {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Configure(edits) => {
                let lost: Vec<String> =
                    edits.iter().filter_map(Edit::destroys).map(|disk| disk.to_string()).collect();
                if lost.is_empty() { Effect::Update } else { Effect::Destroy { lost } }
            }
            Self::Stop { .. } | Self::Restart { .. } => Effect::Disrupt,
            _ => Effect::Update,
        }
    }

    fn change(&self, vm: &Vm) -> Change {
        let change = Change::new(vm.to_string(), self.effect());
        let Self::Configure(edits) = self else {
            return change.with_diff("", self.phrase(vm.kind()) + "\n");
        };
        let before: Vec<_> = edits.iter().map(|edit| edit.line(edit.before.as_deref())).collect();
        let after: Vec<_> = edits.iter().map(|edit| edit.line(edit.shown_after())).collect();
        change.with_diff(before.concat(), after.concat())
    }

    /// With the guest as its object: `restarts the VM to apply cores`.
    pub fn phrase(&self, kind: GuestKind) -> String {
        match self {
            Self::Configure(edits) => {
                let options: Vec<&str> = edits.iter().map(|edit| edit.option.as_str()).collect();
                format!("changes {}", options.join(", "))
            }
            Self::MoveDisk { slot, storage, format: None } => {
                format!("moves {slot} to {storage}")
            }
            Self::MoveDisk { slot, storage, format: Some(format) } => {
                format!("moves {slot} to {storage}, as {format}")
            }
            Self::GrowDisk { slot, size } => format!("grows {slot} to {size}"),
            Self::Migrate { node } => format!("migrates the {kind} to {node}"),
            Self::ChangePool { to: Some(pool), .. } => {
                format!("puts the {kind} in the pool {pool}")
            }
            Self::ChangePool { to: None, .. } => format!("takes the {kind} out of its pool"),
            Self::MakeTemplate => format!("turns the {kind} into a template, for good"),
            Self::Start => format!("starts the {kind}"),
            Self::Stop { needed_for } if needed_for.is_empty() => format!("shuts the {kind} down"),
            Self::Stop { needed_for } => {
                format!("restarts the {kind}: it must be off to change {}", needed_for.join(", "))
            }
            Self::Restart { options, certain: true } => {
                format!("restarts the {kind} to apply {}", options.join(", "))
            }
            Self::Restart { options, certain: false } => {
                format!("restarts the {kind} if {} cannot change while it runs", options.join(", "))
            }
        }
    }
}

impl Edit {
    /// The disk that leaves its slot. PVE keeps it, with its data, as `unusedN`.
    pub fn detaches(&self) -> Option<Volume> {
        let old = self.volume(self.before.as_deref()?)?;
        let stays = match &self.after {
            Want::Set(text) => self.volume(text).is_some_and(|new| new.id == old.id),
            other => *other != Want::Unset,
        };
        (!stays && family(&self.option) != "unused").then_some(old)
    }

    /// Removing an `unusedN` option deletes the volume.
    pub fn destroys(&self) -> Option<Volume> {
        let old = self.volume(self.before.as_deref()?)?;
        (family(&self.option) == "unused").then_some(old)
    }

    fn volume(&self, text: &str) -> Option<Volume> {
        self.alone(text).volume(&self.option)
    }

    /// A configuration of just this option, to read `text` in parts.
    pub(crate) fn alone(&self, text: &str) -> Config {
        Config { kind: self.kind, ..Config::from_iter([(self.option.as_str(), text)]) }
    }

    fn shown_after(&self) -> Option<&str> {
        match &self.after {
            Want::Set(_) if self.option == "cipassword" => Some("(a new password)"),
            Want::Set(text) => Some(text),
            Want::Unknown => Some("(known after apply)"),
            Want::Unset | Want::Keep => None,
        }
    }

    fn line(&self, value: Option<&str>) -> String {
        value.map(|value| format!("{}: {value}\n", self.option)).unwrap_or_default()
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?} -> {:?}", self.option, self.before, self.shown_after())
    }
}
