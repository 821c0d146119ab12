//! `(what is there, what is wanted) -> operations`, with no I/O. Each family of options adds to a
//! [`Draft`]; `sequence` then puts the work in an order that PVE accepts.

mod cloud_init;
mod container;
mod device;
mod drive;
mod scalar;
mod sequence;
pub(crate) mod smbios;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use stead_core::Diagnostic;
use stead_pve_api::Size;

pub(crate) use self::scalar::check_keys;
pub use self::scalar::check_tag;
use crate::options::{Shape, spec};
use crate::wanted::Setting;
use crate::{CLOUD_INIT, Config, Edit, GuestKind, Plan, State, Want, Wanted};

/// Why a plan cannot be carried out, with the option at fault so that a front end can point at it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// An option, or `node`, `pool` or `template`.
    pub option: String,
    pub property: Option<&'static str>,
    pub diagnostic: Diagnostic,
}

impl Fault {
    pub(crate) fn new(option: &str, diagnostic: Diagnostic) -> Self {
        Self { option: option.to_owned(), property: None, diagnostic }
    }

    pub(crate) fn of(option: &str, property: &'static str, diagnostic: Diagnostic) -> Self {
        Self { property: Some(property), ..Self::new(option, diagnostic) }
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.diagnostic
    }
}

/// The work that the options need, in no order yet.
#[derive(Default)]
struct Draft {
    /// Where the cloud-init drive is wanted.
    cloud_init_slot: Option<String>,
    /// Ends the VM's protection, in a write of its own.
    unprotect: Option<Edit>,
    /// Must be written before the other edits are accepted.
    preliminary: Vec<Edit>,
    edits: BTreeMap<String, Edit>,
    /// The storage and the format, by slot.
    moves: BTreeMap<String, (String, Option<String>)>,
    growths: BTreeMap<String, Size>,
    /// Options that cannot change while the VM runs, not even as pending.
    offline: Vec<String>,
}

impl Draft {
    fn edit(&mut self, config: &Config, option: &str, after: Want) {
        let before = config.raw(option).map(str::to_owned);
        if before.is_some() || after != Want::Unset {
            self.edits.insert(
                option.to_owned(),
                Edit { kind: config.kind, option: option.to_owned(), before, after },
            );
        }
    }
}

/// Only what differs is written: each option needs its own privilege, and some need root.
pub fn plan(state: &State, wanted: &Wanted) -> Result<Plan, Fault> {
    let mut draft = Draft::default();
    // The cloud-init drive goes first, since it may free a slot for another drive.
    let config = &match wanted.options.get(CLOUD_INIT) {
        Some(setting) => cloud_init::reconcile(&state.config, setting, &mut draft)?,
        None => state.config.clone(),
    };
    for (option, setting) in wanted.options.iter().filter(|(option, _)| *option != CLOUD_INIT) {
        let spec = spec(config.kind, option).ok_or_else(|| {
            Fault::new(
                option,
                Diagnostic::error(format!("a {} has no option or slot `{option}`", config.kind)),
            )
        })?;
        match (setting, spec.format()) {
            (Setting::Whole(Want::Keep), _) => {}
            (_, _) if spec.shape == Shape::Drive => {
                drive::reconcile(config, option, setting, &mut draft)?;
            }
            (Setting::Whole(Want::Set(_)), _)
                if spec.shape == Shape::Secret
                    && config.raw(option).is_some()
                    && !wanted.replace_password => {}
            (Setting::Whole(want), _) => scalar::reconcile(config, option, spec, want, &mut draft)?,
            (Setting::Properties(properties), Some(format)) => {
                device::reconcile(config, option, format, properties, &mut draft)?;
            }
            (Setting::Properties(_), None) => {
                let summary = format!("the option `{option}` has no properties");
                return Err(Fault::new(option, Diagnostic::error(summary)));
            }
        }
    }
    for option in wanted.spelt_out.iter().filter(|it| config.raw(it).is_none()) {
        if let Some(default) = config.value(option).filter(|_| !draft.edits.contains_key(*option)) {
            draft.edit(config, option, Want::Set(default));
        }
    }
    if config.kind == GuestKind::Container {
        container::complete(state, wanted, &mut draft)?;
    }
    sequence::order(state, wanted, draft)
}
