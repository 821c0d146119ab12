//! How large a value is. Its parts are shared, so a short template can make one that could never be
//! printed, or that is too deep to drop.

use super::Value;
use crate::error::{Error, Result};

const DEEPEST: u32 = 500;
const MOST_VALUES: u32 = 50_000_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    depth: u32,
    values: u32,
}

impl Extent {
    pub(super) fn around<'a>(children: impl Iterator<Item = &'a Value>) -> Self {
        children.map(Value::extent).fold(Self::default(), |all, one| Self {
            depth: all.depth.max(one.depth + 1),
            values: all.values.saturating_add(one.values).saturating_add(1),
        })
    }
}

impl Value {
    fn extent(&self) -> Extent {
        match self {
            Self::List(list) => list.extent(),
            Self::Dict(dict) => dict.extent(),
            _ => Extent::default(),
        }
    }

    pub(crate) fn check_extent(&self) -> Result<()> {
        let Extent { depth, values } = self.extent();
        if depth > DEEPEST {
            Err(Error::exhausted(format!("a value is nested more than {DEEPEST} levels deep")))
        } else if values > MOST_VALUES {
            Err(Error::exhausted(format!("a value holds more than {MOST_VALUES} others")))
        } else {
            Ok(())
        }
    }
}
