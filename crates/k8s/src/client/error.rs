//! Why a request gave no object.

use serde_json::Value as Json;
use stead_module::Failure;

/// A refusal may quote an object, and those are smaller than this.
const LONGEST_REFUSAL: usize = 8 << 20;

pub(crate) enum Error {
    /// The server answered, and did nothing.
    Refused(Refusal),
    /// There was no answer, or no request could be made.
    Failed(Failure),
}

pub(crate) struct Refusal {
    pub(crate) code: u16,
    /// Such as `NotFound` or `AlreadyExists`.
    pub(crate) reason: String,
    pub(crate) message: String,
    /// The plural name of the kind that the refusal is about.
    pub(crate) about: String,
}

impl Refusal {
    pub(super) fn new(code: u16, body: &[u8]) -> Self {
        let body = &body[..body.len().min(LONGEST_REFUSAL)];
        let status: Json = serde_json::from_slice(body).unwrap_or_default();
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let message = status["message"].as_str().map_or_else(
            || {
                let start: String = String::from_utf8_lossy(body).chars().take(200).collect();
                format!("HTTP status {code} {}", start.trim())
            },
            str::to_owned,
        );
        let (reason, about) = (text(&status["reason"]), text(&status["details"]["kind"]));
        Self { code, reason, message, about }
    }

    /// Whether something that was just installed is not up yet: a webhook, an aggregated API,
    /// or the service account that a new namespace gets.
    pub(crate) fn is_passing(&self) -> bool {
        let says = |text| self.message.contains(text);
        match self.code {
            403 => says("error looking up service account"),
            500 => says("failed calling webhook") || says("conversion webhook"),
            429 | 503 => true,
            _ => false,
        }
    }

    pub(super) fn is_for_another_namespace(&self) -> bool {
        self.code == 400
            && self.message.starts_with("the namespace of the provided object does not")
    }

    /// Whether a webhook or a policy said no. They may look at other objects.
    pub(crate) fn is_from_admission(&self) -> bool {
        ["admission webhook", "AdmissionPolicy"].iter().any(|text| self.message.contains(text))
    }
}

impl Error {
    /// Says what was being done. `doing` completes "cannot …".
    pub(crate) fn during(self, doing: impl std::fmt::Display) -> Failure {
        let failure = Failure::from(self);
        Failure { diagnostic: failure.diagnostic.context(format!("cannot {doing}")), ..failure }
    }

    /// Whether the object has changed since the version that a write was meant for.
    pub(crate) fn is_race(&self) -> bool {
        matches!(self, Self::Refused(it) if it.code == 409 && it.message.contains("has been modified"))
    }

    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(refusal) => Some(refusal.code),
            Self::Failed(_) => None,
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(failure) => failure,
            Error::Refused(refusal) => {
                Failure::new(refusal.message).with("reason", phrase(refusal.code))
            }
        }
    }
}

/// The collection's `reason`, which playbooks test.
fn phrase(code: u16) -> &'static str {
    match code {
        400 => "Bad Request",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "Not Found",
        405 => "Method Not Allowed",
        409 => "Conflict",
        415 => "Unsupported Media Type",
        422 => "Unprocessable Entity",
        429 => "Too Many Requests",
        500 => "Internal Server Error",
        503 => "Service Unavailable",
        _ => "",
    }
}
