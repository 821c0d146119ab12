use std::fmt;

use stead_core::{Diagnostic, Diagnostics};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request did not arrive: at the endpoint, or at the node that it was passed on to.
    Unreachable,
    /// The login was rejected.
    Unauthorized,
    /// A privilege is missing.
    Forbidden,
    /// The guest has no configuration on that node. It may be on another.
    NoSuchGuest,
    /// Another guest has the VMID.
    VmIdTaken,
    /// Somebody else holds a lock. Nothing was done, so trying again is safe.
    Busy,
    /// The configuration changed after its digest was read.
    Stale,
    /// A write may or may not have happened, or a task is still running. Look before going on.
    OutcomeUnknown,
    Other,
}

/// A failed request or task. `?` turns it into a [`Diagnostic`].
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    reason: String,
    diagnostic: Diagnostic,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        Self { kind, reason: diagnostic.summary().to_owned(), diagnostic }
    }

    /// A refusal in PVE's own words. `action` says what was asked.
    pub(crate) fn refusal(action: impl fmt::Display, reason: &str) -> Self {
        let says = |texts: &[&str]| texts.iter().any(|text| reason.contains(text));
        let mut diagnostic = Diagnostic::error(format!("{action}: {reason}"));
        let kind = if says(&["unable to find configuration file for VM"])
            || says(&["Configuration file '"]) && says(&["does not exist"])
        {
            ErrorKind::NoSuchGuest
        } else if says(&["config file already exists", "already exists on node"])
            || says(&["vmid: "]) && says(&["already exists"])
        {
            ErrorKind::VmIdTaken
        } else if says(&["can't lock file", "got lock request timeout"]) {
            ErrorKind::Busy
        } else if says(&["checksum mismatch (file change", "detected modified configuration"]) {
            ErrorKind::Stale
        } else {
            ErrorKind::Other
        };
        if says(&["no quorum"]) || says(&["unable to open file '/etc/pve/"]) {
            diagnostic = diagnostic
                .hint("a cluster without quorum takes no changes; check `pvecm status` on a node");
        } else if kind == ErrorKind::Stale {
            diagnostic = diagnostic.hint("something else changed it meanwhile; run again");
        } else if says(&["Method '"]) && says(&["' not implemented"]) {
            diagnostic = diagnostic.hint("this version of Proxmox VE has no such request");
        } else if says(&["only root can"]) {
            diagnostic = diagnostic.hint(
                "log in as root@pam with its password; no token may do this, not even root's",
            );
        } else if says(&["hostname lookup '"]) {
            diagnostic = diagnostic.hint("the cluster has no node of that name");
        }
        Self { kind, reason: reason.to_owned(), diagnostic }
    }

    pub(crate) fn explained(mut self, explain: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        self.diagnostic = explain(self.diagnostic);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether PVE's own words contain `text`, for the cases that have no [`ErrorKind`].
    pub fn says(&self, text: &str) -> bool {
        self.reason.contains(text)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(ErrorKind::Other, diagnostic)
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic
    }
}

impl From<Error> for Diagnostics {
    fn from(error: Error) -> Self {
        error.diagnostic.into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::ErrorKind::*;
    use super::*;

    /// The texts are those of a PVE 9.2 server.
    #[test]
    fn kinds_come_from_the_text() {
        for (text, kind) in [
            ("Configuration file 'nodes/pve1/qemu-server/555.conf' does not exist", NoSuchGuest),
            ("unable to find configuration file for VM 555 on node 'pve1'", NoSuchGuest),
            ("unable to create VM 100: config file already exists", VmIdTaken),
            ("unable to create VM 100 - VM 100 already exists on node 'pve1'", VmIdTaken),
            ("vmid: VM 110 already exists", VmIdTaken),
            ("disk image '/srv/data/images/100/vm-100-cloudinit.qcow2' already exists", Other),
            ("can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout", Busy),
            ("checksum mismatch (file change by other user?)", Stale),
            ("detected modified configuration - file changed by other user? Try again.", Stale),
            ("storage 'nosuch' does not exist", Other),
        ] {
            assert_eq!(Error::refusal("GET /", text).kind(), kind, "{text}");
        }
    }
}
