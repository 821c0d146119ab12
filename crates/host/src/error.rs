use stead_core::Diagnostic;

use crate::causes::{DENIED, KEY_REFUSALS, TURNED_AWAY};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a script gave no result. A script that ran and failed is an [`Output`](crate::Output).
#[derive(Clone, Debug, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Error {
    pub kind: ErrorKind,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// There was no login, so nothing ran.
    Unreachable,
    /// The connection ended after the script was sent. It may have run in full, in part or not.
    Lost,
    /// The host is there, but the work failed: sudo refused, time ran out, a file is unreadable.
    Failed,
}

impl Error {
    pub fn unreachable(diagnostic: Diagnostic) -> Self {
        Self { kind: ErrorKind::Unreachable, diagnostic }
    }

    pub fn failed(diagnostic: Diagnostic) -> Self {
        Self { kind: ErrorKind::Failed, diagnostic }
    }

    /// Whether sshd hung up before a login could begin, as it does when many come at once.
    pub(crate) fn is_turned_away(&self) -> bool {
        self.has_cause(TURNED_AWAY)
    }

    /// Whether sshd refused the user. It holds that against this machine for some seconds.
    pub fn is_denied_login(&self) -> bool {
        self.has_cause(DENIED)
    }

    /// Whether `ssh` did not trust the host's key, which no waiting will mend.
    pub fn is_host_key_refusal(&self) -> bool {
        KEY_REFUSALS.iter().any(|cause| self.has_cause(cause))
    }

    fn has_cause(&self, cause: &str) -> bool {
        self.diagnostic.summary().ends_with(cause)
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic
    }
}
