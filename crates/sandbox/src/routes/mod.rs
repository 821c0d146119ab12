//! The routes, one family to a file. Each has a `routes()` that declares them, then their handlers.

#![expect(clippy::unnecessary_wraps, reason = "handlers share one signature")]
#![allow(clippy::wildcard_imports)]

mod access;
mod nodes;

use crate::api::Route;

/// What nearly every family needs.
mod prelude {
    pub(super) use serde_json::{Value, json};

    pub(super) use crate::api::param::*;
    pub(super) use crate::api::route::*;
    pub(super) use crate::api::{Args, Failure, Result, formats};
    pub(super) use crate::cx::Cx;
    pub(super) use crate::model::*;
}

pub(crate) fn all() -> Vec<Route> {
    [access::routes(), nodes::routes()].into_iter().flatten().collect()
}
