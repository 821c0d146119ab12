//! The way from a value to one inside it.

use std::fmt;

use crate::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// Into an object.
    Attr(Name),
    /// Into a map.
    Key(Name),
    /// Into a list or tuple, or by position into a set.
    Index(usize),
}

/// Displays as `disk[0].size`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// The value itself.
    pub fn root() -> Self {
        Self::default()
    }

    pub fn attr(&self, name: impl Into<Name>) -> Self {
        self.join(Step::Attr(name.into()))
    }

    pub fn key(&self, key: impl Into<Name>) -> Self {
        self.join(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(Step::Index(index))
    }

    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Attr(name) if position == 0 => f.write_str(name),
            Step::Attr(name) => write!(f, ".{name}"),
            Step::Key(key) => write!(f, "[{key:?}]"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}
