//! What is wanted.

use std::collections::BTreeMap;

use crate::config::{is_cloud_init, parse, split_volume};
use crate::options::{Shape, spec};
use crate::{CLOUD_INIT, GuestKind, Origin, State};

/// The front ends differ mostly in which of these an omitted option means.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Want<T = String> {
    #[default]
    Keep,
    Unset,
    Set(T),
    /// Not known until the plan is applied. It counts as a change.
    Unknown,
}

impl Want {
    pub fn text(&self) -> Option<&str> {
        if let Self::Set(text) = self { Some(text) } else { None }
    }
}

/// By default, that everything about a VM stays as it is.
#[derive(Clone, Default)]
pub struct Wanted {
    pub(crate) kind: GuestKind,
    pub(crate) options: BTreeMap<String, Setting>,
    /// Where the VM is migrated to, if it is elsewhere.
    pub node: Option<String>,
    pub pool: Want,
    /// Turn it into a template. There is no way back.
    pub template: bool,
    pub running: Option<bool>,
    /// Otherwise changes that need a restart stay pending, and are reported.
    pub may_restart: bool,
    /// The cloud-init password cannot be read back, so one that is there is otherwise kept.
    pub replace_password: bool,
    /// Options whose default is written if they are absent: the real providers misread their absence.
    pub spelt_out: &'static [&'static str],
    /// For a new container that is no clone.
    pub origin: Option<Origin>,
}

#[derive(Clone)]
pub(crate) enum Setting {
    Whole(Want),
    Properties(Properties),
}

#[derive(Clone, Default)]
pub(crate) struct Properties {
    pub(crate) wants: BTreeMap<String, Want>,
    /// Those not named are removed, except what identifies the device: its MAC address or volume.
    pub(crate) exact: bool,
    /// As the user wrote it. PVE gives some options back as they were sent.
    pub(crate) spelling: Option<String>,
}

impl Wanted {
    pub fn new(kind: GuestKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// `state`, with what a new container has from its origin.
    pub fn starting_from(&self, state: &State) -> State {
        let mut state = state.clone();
        if self.origin.as_ref().is_some_and(|origin| origin.unprivileged != Some(false)) {
            state.config.options.insert("unprivileged".into(), "1".into());
        }
        state
    }

    /// A whole option, written as for `qm set`; SSH keys are plain text. Empty text unsets it.
    ///
    /// `local-lvm:8` for a slot that has a disk means that disk, on that storage and of that size.
    pub fn option(&mut self, option: &str, want: Want) {
        let (mut option, want) = match (option, want) {
            ("cdrom", Want::Set(file)) => ("ide2", Want::Set(format!("{file},media=cdrom"))),
            ("cdrom", want) => ("ide2", want),
            (_, Want::Set(text)) if text.trim().is_empty() => (option, Want::Unset),
            other => other,
        };
        let format = spec(self.kind, option).and_then(|spec| Some((spec.shape, spec.format()?)));
        let setting = match (want, format) {
            (Want::Set(text), Some((shape, format))) => {
                let mut properties = Properties {
                    wants: BTreeMap::new(),
                    exact: true,
                    spelling: Some(text.clone()),
                };
                for (name, value) in parse(shape, format, &text).iter() {
                    properties.set(name, value);
                }
                if shape == Shape::Drive && properties.split_file() {
                    properties.set("slot", std::mem::replace(&mut option, CLOUD_INIT));
                }
                Setting::Properties(properties)
            }
            (want, _) => Setting::Whole(want),
        };
        self.options.insert(option.to_owned(), setting);
    }

    /// One property, named as in [`Config::property`](crate::Config::property); the others stay.
    pub fn property(&mut self, option: &str, property: &str, want: Want) {
        let mut properties = match self.options.remove(option) {
            Some(Setting::Properties(properties)) => properties,
            Some(Setting::Whole(want)) => {
                Properties { exact: want == Want::Unset, ..<_>::default() }
            }
            None => Properties::default(),
        };
        properties.wants.insert(property.to_owned(), want);
        self.options.insert(option.to_owned(), Setting::Properties(properties));
    }

    pub fn mentions_property(&self, option: &str, property: &str) -> bool {
        matches!(self.options.get(option), Some(Setting::Properties(all)) if all.wants.contains_key(property))
    }

    pub fn mentions(&self, option: &str) -> bool {
        self.options.contains_key(option)
    }
}

impl Properties {
    pub(crate) fn get(&self, property: &str) -> Option<&str> {
        self.wants.get(property)?.text()
    }

    pub(crate) fn is_unknown(&self, property: &str) -> bool {
        self.wants.get(property) == Some(&Want::Unknown)
    }

    pub(crate) fn has_unknown(&self) -> bool {
        self.wants.values().any(|want| *want == Want::Unknown)
    }

    fn set(&mut self, property: &str, value: &str) {
        self.wants.insert(property.to_owned(), Want::Set(value.to_owned()));
    }

    /// Turns a request for a new volume into `storage` and `size`. True for the cloud-init drive.
    fn split_file(&mut self) -> bool {
        let file = self.get("file").unwrap_or_default().to_owned();
        // Next to a volume, `size=` is only a remark.
        self.wants.remove("size");
        let (Some(storage), path) = split_volume(&file) else { return false };
        let gib = path.parse::<f64>().ok();
        if gib.is_some() || is_cloud_init(&file) {
            self.wants.remove("file");
            self.set("storage", storage);
        }
        if gib.is_some_and(|gib| gib != 0.0) {
            self.set("size", &format!("{path}G"));
        }
        is_cloud_init(&file)
    }
}
