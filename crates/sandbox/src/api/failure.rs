//! Errors as the server reports them.

use std::collections::BTreeMap;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// Returns a 500 with this text, or ends a task with it.
macro_rules! fail {
    ($($text:tt)*) => { return Err($crate::api::Failure::new(format!($($text)*))) };
}
pub(crate) use fail;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) status: u16,
    /// As in the body, so mostly with a final line feed. Its first line is the reason phrase.
    pub(crate) message: String,
    pub(crate) errors: BTreeMap<String, String>,
    pub(crate) body: Body,
}

/// Errors from before a handler is reached are not JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Body {
    Json,
    Text,
    Empty,
}

impl Failure {
    pub(crate) fn new(text: impl AsRef<str>) -> Self {
        Self::with_status(500, text)
    }

    pub(crate) fn with_status(status: u16, text: impl AsRef<str>) -> Self {
        Self::verbatim(status, format!("{}\n", text.as_ref()), Body::Json)
    }

    pub(crate) fn verbatim(status: u16, message: impl Into<String>, body: Body) -> Self {
        Self { status, message: message.into(), errors: BTreeMap::new(), body }
    }

    pub(crate) fn param(name: &str, text: impl Into<String>) -> Self {
        Self::params(BTreeMap::from([(name.to_owned(), text.into())]))
    }

    pub(crate) fn params(errors: BTreeMap<String, String>) -> Self {
        Self { errors, ..Self::with_status(400, "Parameter verification failed.") }
    }

    pub(crate) fn denied(detail: impl AsRef<str>) -> Self {
        Self::with_status(403, format!("Permission check failed ({})", detail.as_ref()))
    }

    /// A refusal that does not say which privilege is missing.
    pub(crate) fn forbidden() -> Self {
        Self::with_status(403, "Permission check failed")
    }

    /// Something that the real server would do and the sandbox does not.
    pub(crate) fn unmodelled(what: impl AsRef<str>) -> Self {
        Self::with_status(501, format!("{} is not modelled by the sandbox", what.as_ref()))
    }

    /// The failure as one text, as it shows in a task or inside another message.
    pub(crate) fn text(&self) -> String {
        let code = if self.status == 500 { String::new() } else { format!("{} ", self.status) };
        let mut lines = vec![format!("{code}{}", self.message.trim_end_matches('\n'))];
        lines.extend(self.errors.iter().map(|(name, text)| format!("{name}: {text}")));
        lines.join("\n")
    }

    /// A 500 that quotes this failure after `prefix`.
    pub(crate) fn prefixed(&self, prefix: &str) -> Self {
        Self::new(format!("{prefix}{}", self.text()))
    }
}
