//! Reading a module's arguments.

use std::time::Duration;

use stead_core::Diagnostic;
use stead_module::Args;

/// An empty argument counts as none: it is what `lookup('env', …)` gives for an unset variable.
pub(crate) fn text<'a>(args: &'a Args, name: &str) -> Option<&'a str> {
    args.str(name).filter(|text| !text.is_empty())
}

pub(crate) fn seconds(args: &Args, name: &str) -> Duration {
    Duration::from_secs(args.int(name).unwrap_or_default().clamp(1, u32::MAX.into()).unsigned_abs())
}

/// Points `error` at the argument `name`.
pub(crate) fn at(args: &Args, name: &str, error: Diagnostic) -> Diagnostic {
    error.maybe_at(args.error(name, "").span())
}
