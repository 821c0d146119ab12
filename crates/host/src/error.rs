use stead_core::Diagnostic;

use crate::ssh::{KEY_CHANGED, KEY_UNKNOWN};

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
        let said = self.diagnostic.detail_text().unwrap_or_default();
        let has_any = |texts: &[&str]| texts.iter().any(|text| said.contains(text));
        // A jump host hangs up too when it gets no further.
        let has_cause = has_any(&[
            "open failed",
            "Permission denied",
            "Host key",
            "connect to host",
            "resolve",
            "Too many",
        ]);
        self.kind == ErrorKind::Unreachable
            && has_any(&["_exchange_identification", "Connection closed by", "Connection reset by"])
            && !has_cause
    }

    /// Whether `ssh` did not trust the host's key, which no waiting will mend.
    pub fn is_host_key_refusal(&self) -> bool {
        let causes = [KEY_CHANGED, KEY_UNKNOWN];
        causes.iter().any(|cause| self.diagnostic.summary().ends_with(cause))
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic
    }
}
