//! The modules: their arguments and the shapes of their results.

mod definitions;
mod info;
mod k8s;

use serde_json::Value as Json;
use stead_core::Diagnostic;
use stead_module::{Arg, Args, Failure, Report, Spec};
use stead_template::Dict;

use crate::{access, secret, wait};
pub(crate) use info::K8sInfo;
pub(crate) use k8s::K8s;

const NAMING: &[Arg] = &[
    Arg::str("api_version").default("v1").aliases(&["api", "version"]),
    Arg::str("name"),
    Arg::str("namespace"),
];

/// What every module of the collection takes.
fn spec(name: &'static str) -> Spec {
    Spec::new(name)
        .action_group("kubernetes.core.k8s")
        .args(NAMING)
        .args(access::ARGS)
        .unsupported(access::UNSUPPORTED)
        .args(wait::ARGS)
}

/// An argument that is set to nothing counts as not given.
fn given<'a>(args: &'a Args, name: &str) -> Option<&'a str> {
    args.str(name).filter(|text| !text.is_empty())
}

/// The task's line is not quoted: it may hold a Secret or a kubeconfig.
fn unquoted(failure: Failure) -> Failure {
    Failure { diagnostic: failure.diagnostic.without_quote(), ..failure }
}

fn warning(text: String) -> Diagnostic {
    Diagnostic::warning(text).without_quote()
}

/// Sets the result that `build` makes, given a way to view each object. `register` gets them
/// whole; what is printed has the values of Secrets masked.
fn publish(report: &mut Report, build: impl Fn(fn(&Json) -> Json) -> Dict) {
    report.fields = build(Json::clone);
    report.shown = build(secret::masked);
}
