use std::fmt;
use std::str::FromStr;

use stead_core::{Diagnostic, Result};

use crate::{Json, Loose};

/// The number of a guest. VMs and containers share one range across the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VmId(u32);

impl VmId {
    const RANGE: std::ops::RangeInclusive<u32> = 100..=999_999_999;

    pub fn new(number: i64) -> Result<Self> {
        u32::try_from(number)
            .ok()
            .filter(|number| Self::RANGE.contains(number))
            .map(Self)
            .ok_or_else(|| invalid_vmid(number))
    }

    /// Of an entry in one of the API's lists.
    pub fn of_entry(entry: &Json) -> Option<Self> {
        Self::new(entry["vmid"].integer()?).ok()
    }

    pub fn get(self) -> u32 {
        self.0
    }

    /// A disk or a backup belongs to the guest whose id it carries, whichever guests it is attached to.
    pub fn owning(volume: &str) -> Option<Self> {
        let path = volume.split_once(':').map_or(volume, |(_, path)| path);
        let owner = match path.split('/').collect::<Vec<_>>()[..] {
            [] | ["iso" | "vztmpl" | "import" | "snippets", ..] => return None,
            [.., folder, _] if folder.parse::<Self>().is_ok() => folder,
            [.., name] => match name.split('-').collect::<Vec<_>>()[..] {
                ["vm" | "base" | "subvol" | "basevol", id, _, ..] | ["vzdump", _, id, ..] => id,
                _ => return None,
            },
        };
        owner.parse().ok()
    }
}

fn invalid_vmid(text: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("`{text}` is not a VMID")).hint("use a number from 100 to 999999999")
}

impl FromStr for VmId {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text.trim().parse().map_err(|_| invalid_vmid(text))?)
    }
}

impl fmt::Display for VmId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The id of a task: `UPID:node:pid:pstart:start:type:id:user:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upid(String);

impl Upid {
    pub fn parse(text: &str) -> Option<Self> {
        (text.starts_with("UPID:") && text.split(':').count() >= 9).then(|| Self(text.to_owned()))
    }

    /// The only node that knows the task.
    pub fn node(&self) -> &str {
        self.field(1)
    }

    /// Such as `qmclone`.
    pub fn kind(&self) -> &str {
        self.field(5)
    }

    /// What the task works on. For a clone that is the source.
    pub fn subject(&self) -> &str {
        self.field(6)
    }

    fn field(&self, index: usize) -> &str {
        self.0.split(':').nth(index).unwrap_or_default()
    }
}

impl fmt::Display for Upid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vmids_have_a_range() {
        assert_eq!("100".parse::<VmId>().unwrap().get(), 100);
        for bad in ["99", "1000000000", "-1", "web", ""] {
            assert!(bad.parse::<VmId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_task_id_names_its_node() {
        let upid = Upid::parse("UPID:pve1:000027F5:0004C38B:6B2E0543:qmclone:9000:root@pam:");
        let upid = upid.unwrap();
        assert_eq!((upid.node(), upid.kind(), upid.subject()), ("pve1", "qmclone", "9000"));
        assert_eq!(Upid::parse("100"), None);
    }
}
