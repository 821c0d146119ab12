//! Results, warnings and failures that show no secret.

use serde_json::Value as Json;
use stead_core::Diagnostic;
use stead_module::{Failure, Report};
use stead_template::Dict;

use crate::client::Api;
use crate::secret;

/// Gives an object whole, or masked.
pub(crate) type View = fn(&Json) -> Json;

/// Sets the result that `build` makes, given a way to view each object. `register` gets them
/// whole; what is printed has the values of Secrets masked.
pub(crate) fn publish(report: &mut Report, build: impl Fn(View) -> Dict) {
    report.fields = build(Json::clone);
    report.shown = build(secret::masked);
}

/// The task's line is not quoted: it may hold a Secret or a kubeconfig.
pub(crate) fn unquoted(failure: Failure) -> Failure {
    Failure { diagnostic: failure.diagnostic.without_quote(), ..failure }
}

pub(crate) fn warning(text: impl Into<String>) -> Diagnostic {
    Diagnostic::warning(text).without_quote()
}

pub(crate) fn warnings(api: &Api<'_>) -> Vec<Diagnostic> {
    api.warnings().into_iter().map(warning).collect()
}
