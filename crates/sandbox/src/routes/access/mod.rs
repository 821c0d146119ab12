//! `/access`: logging in, and who may do what.

mod login;

use crate::api::Route;

pub(super) fn routes() -> Vec<Route> {
    [login::routes()].into_iter().flatten().collect()
}
