//! What the user has forbidden or demanded, whatever the files say.

use std::fmt;
use std::ops::RangeInclusive;

use stead_core::{Diagnostic, Result};

use crate::{Fingerprint, VmId, list_items};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Safeguards {
    /// A guest must be inside every one.
    pub fences: Vec<Fence>,
    /// Where a guest is backed up before it or one of its disks is destroyed.
    pub backup_storage: Option<String>,
    /// If there are any, no other certificate is accepted.
    pub fingerprints: Vec<Fingerprint>,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Work,
    /// Every write is refused.
    ReadOnly,
    /// Also, a missing privilege ends nothing, so that all of them are found.
    Examine,
}

/// The guests that may be written to. An empty list sets no limit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fence {
    /// The file that says so.
    pub origin: String,
    pub vmids: Vec<IdRange>,
    pub pools: Vec<String>,
    pub protected_tags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange(RangeInclusive<u32>);

impl IdRange {
    /// `100-199`, or one id.
    pub fn parse(text: &str) -> Result<Self> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = first.parse::<VmId>()?.get()..=last.parse::<VmId>()?.get();
        if range.is_empty() {
            return Err(Diagnostic::error(format!("the range {text} ends before it starts")));
        }
        Ok(Self(range))
    }
}

impl fmt::Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.start(), self.0.end()) {
            (first, last) if first == last => write!(f, "{first}"),
            (first, last) => write!(f, "{first}-{last}"),
        }
    }
}

impl Fence {
    fn has_id(&self, id: u32) -> bool {
        self.vmids.is_empty() || self.vmids.iter().any(|range| range.0.contains(&id))
    }

    pub(crate) fn refusal(&self, what: impl fmt::Display, why: &str) -> Diagnostic {
        Diagnostic::error(format!("{what} is outside the fence: {why}"))
            .hint(format!("the fence is set in {}, and no flag lifts it", self.origin))
    }

    pub(crate) fn check_id(&self, id: VmId) -> Result<()> {
        if self.has_id(id.get()) {
            return Ok(());
        }
        let ranges: Vec<String> = self.vmids.iter().map(IdRange::to_string).collect();
        let why = format!("the allowed VMIDs are {}", ranges.join(", "));
        Err(self.refusal(format!("guest {id}"), &why))
    }

    /// A pool includes those nested in it.
    pub(crate) fn check_pool(&self, what: &str, pool: Option<&str>) -> Result<()> {
        let holds = |allowed: &String| {
            let below = pool.and_then(|pool| pool.strip_prefix(allowed.as_str()));
            below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
        };
        if self.pools.is_empty() || self.pools.iter().any(holds) {
            return Ok(());
        }
        let own = pool.map_or_else(|| "no pool".to_owned(), |pool| format!("the pool `{pool}`"));
        let why = format!("it is in {own}, and the allowed pools are {}", self.pools.join(", "));
        Err(self.refusal(what, &why))
    }

    pub(crate) fn check_tags(&self, id: VmId, tags: &str) -> Result<()> {
        let is_protected =
            |tag: &&str| self.protected_tags.iter().any(|it| it.eq_ignore_ascii_case(tag));
        list_items(tags).find(is_protected).map_or(Ok(()), |tag| {
            Err(self.refusal(format!("guest {id}"), &format!("it has the protected tag `{tag}`")))
        })
    }
}

impl Safeguards {
    pub fn allows_id(&self, id: u32) -> bool {
        self.fences.iter().all(|fence| fence.has_id(id))
    }

    /// The VMIDs that new guests may get, if a fence limits them.
    pub fn allowed_ids(&self) -> Option<impl Iterator<Item = u32>> {
        let fence = self.fences.iter().find(|fence| !fence.vmids.is_empty())?;
        Some(fence.vmids.iter().flat_map(|range| range.0.clone()).filter(|id| self.allows_id(*id)))
    }
}
