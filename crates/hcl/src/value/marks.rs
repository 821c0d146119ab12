//! Marks follow a value through every expression that uses it.

use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use super::{Repr, Value};
use crate::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    /// Never shown.
    pub const SENSITIVE: Self = Self(1);
    /// Never stored.
    pub const EPHEMERAL: Self = Self(2);

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn is_sensitive(self) -> bool {
        self.0 & Self::SENSITIVE.0 != 0
    }

    pub fn is_ephemeral(self) -> bool {
        self.0 & Self::EPHEMERAL.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Value {
    /// The marks on the value itself.
    pub fn marks(&self) -> Marks {
        if let Repr::Marked(marks, _) = self.0 { marks } else { Marks::NONE }
    }

    /// The marks on the value and on anything inside it. Takes constant time.
    pub fn deep_marks(&self) -> Marks {
        self.summary().marks
    }

    /// Whether the value itself is sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.marks().is_sensitive()
    }

    /// Whether a message must not quote the value: it is sensitive or ephemeral.
    pub(crate) fn is_secret(&self) -> bool {
        !self.marks().is_empty()
    }

    /// Adds `marks` to those already there.
    pub fn marked(self, marks: Marks) -> Self {
        match self.0 {
            _ if marks.is_empty() => self,
            Repr::Marked(own, inner) => Self(Repr::Marked(own | marks, inner)),
            _ => Self(Repr::Marked(marks, Arc::new(self))),
        }
    }

    /// Without the marks on the value itself.
    pub fn unmarked(&self) -> Self {
        Self(self.bare().clone())
    }

    /// Without any marks, inside too.
    pub fn deep_unmarked(&self) -> Self {
        let bare = self.unmarked();
        if bare.deep_marks().is_empty() {
            bare
        } else {
            bare.map_children(|_, child| child.deep_unmarked())
        }
    }

    /// Where the marks are, so that [`Value::marked_at`] can put them back.
    pub fn marked_paths(&self) -> Vec<(Path, Marks)> {
        let mut found = Vec::new();
        self.walk(&mut |path, value| {
            if !value.marks().is_empty() {
                found.push((path.clone(), value.marks()));
            }
            !value.deep_marks().is_empty()
        });
        found
    }

    /// Adds `marks` at `path`. A path that leads nowhere changes nothing.
    pub fn marked_at(&self, path: &Path, marks: Marks) -> Self {
        self.update(path.steps(), &|value| value.clone().marked(marks))
    }
}
