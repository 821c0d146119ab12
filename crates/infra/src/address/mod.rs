//! The names of modules, resources and their instances. Each displays as users write it, and they
//! sort as `state list` shows them.

mod provider;
mod target;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

pub use stead_hcl::literal as quote;
use stead_hcl::{Name, Step, Value};
use stead_provider::Mode;

pub use self::provider::{ProviderAddr, ProviderSource};
pub use self::target::Target;

/// Tells the instances of one block apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    #[default]
    None,
    Index(usize),
    Name(Name),
}

impl Key {
    pub(crate) fn from_value(value: &Value) -> Option<Self> {
        let index = || Some(Self::Index(value.as_i64()?.try_into().ok()?));
        value.as_name().cloned().map(Self::Name).or_else(index)
    }

    pub(crate) fn from_step(step: &Step) -> Option<Self> {
        match step {
            Step::Attr(_) => None,
            Step::Key(name) => Some(Self::Name(name.clone())),
            Step::Index(index) => Some(Self::Index(*index)),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", quote(name)),
        }
    }
}

/// One instance of a module. The default is the root module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleAddr(pub Arc<[(Name, Key)]>);

impl ModuleAddr {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn child(&self, name: &Name, key: &Key) -> Self {
        self.join(&[(name.clone(), key.clone())])
    }

    pub(crate) fn join(&self, steps: &[(Name, Key)]) -> Self {
        Self(self.0.iter().chain(steps).cloned().collect())
    }

    /// The `module` blocks that lead here, with no keys.
    pub fn unkeyed(&self) -> Self {
        if self.0.iter().all(|(_, key)| *key == Key::None) {
            return self.clone();
        }
        Self(self.0.iter().map(|(name, _)| (name.clone(), Key::None)).collect())
    }

    /// Whether `other` is this module or lies in it. A last step with no key covers every key.
    fn contains(&self, other: &Self) -> bool {
        let Some(((name, key), outer)) = self.0.split_last() else { return true };
        let covers =
            |(other, its): &(Name, Key)| name == other && (*key == Key::None || key == its);
        other.0.starts_with(outer) && other.0.get(outer.len()).is_some_and(covers)
    }

    /// What goes before the name of something in this module: `module.web[0].`
    pub(crate) fn prefix(&self) -> String {
        if self.is_root() { String::new() } else { format!("{self}.") }
    }
}

impl Ord for ModuleAddr {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for ModuleAddr {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ModuleAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, (name, key))| {
            write!(f, "{}module.{name}{key}", if position == 0 { "" } else { "." })
        })
    }
}

/// A `resource` or `data` block in one instance of its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceAddr {
    pub module: ModuleAddr,
    pub mode: Mode,
    pub type_name: Name,
    pub name: Name,
}

impl ResourceAddr {
    pub(crate) fn in_module(&self, module: ModuleAddr) -> Self {
        Self { module, ..self.clone() }
    }

    /// The block in the files, whichever instance of its module this is.
    pub fn block(&self) -> Self {
        self.in_module(self.module.unkeyed())
    }
}

impl fmt::Display for ResourceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "{}{}.{}", self.mode.prefix(), self.type_name, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceAddr {
    pub resource: Arc<ResourceAddr>,
    pub key: Key,
}

impl InstanceAddr {
    pub(crate) fn current(&self) -> ObjectAddr {
        ObjectAddr { instance: self.clone(), deposed: None }
    }
}

impl fmt::Display for InstanceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.resource, self.key)
    }
}

/// An instance's object, or an earlier one that `create_before_destroy` has yet to destroy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectAddr {
    pub instance: InstanceAddr,
    pub deposed: Option<Name>,
}

impl ObjectAddr {
    pub fn resource(&self) -> &ResourceAddr {
        &self.instance.resource
    }
}

impl fmt::Display for ObjectAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instance.fmt(f)?;
        self.deposed.iter().try_for_each(|key| write!(f, " (deposed object {key})"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_target_without_a_key_covers_every_instance() {
        let addr: InstanceAddr = r#"module.a[0].module.b["x"].t.n[1]"#.parse().unwrap();
        let covers = |target: &str| target.parse::<Target>().unwrap().contains(&addr);
        assert!(covers("module.a") && covers("module.a[0].module.b"));
        assert!(covers(r#"module.a[0].module.b["x"].t.n"#));
        assert!(!covers("module.a[1]") && !covers("t.n") && !covers("module.a.module.b"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_key_reads_back(key in r#"[a-z "\\$%{}\n\x01名.\[\]]{0,8}"#) {
            let key = Key::Name(key.into());
            let addr: InstanceAddr = format!("module.m{key}.data.t.n{key}").parse().unwrap();
            prop_assert_eq!(&addr.key, &key);
            prop_assert_eq!(&addr.resource.module.0[0].1, &key);
        }
    }
}
