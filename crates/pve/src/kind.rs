//! The two kinds of guest, and PVE's words for each.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GuestKind {
    #[default]
    Vm,
    Container,
}

impl GuestKind {
    fn either(self, vm: &'static str, container: &'static str) -> &'static str {
        if self == Self::Vm { vm } else { container }
    }

    /// As in the API's paths.
    pub fn segment(self) -> &'static str {
        self.either("qemu", "lxc")
    }

    /// The program that manages it on a node.
    pub fn tool(self) -> &'static str {
        self.either("qm", "pct")
    }

    pub(crate) fn name_option(self) -> &'static str {
        self.either("name", "hostname")
    }

    pub(crate) fn mac_property(self) -> &'static str {
        self.either("macaddr", "hwaddr")
    }

    /// What a storage must take to hold its disks.
    pub(crate) fn content(self) -> &'static str {
        self.either("images", "rootdir")
    }
}

impl fmt::Display for GuestKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.either("VM", "container"))
    }
}
