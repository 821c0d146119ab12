//! `/access`: logging in, and who may do what.

mod acl;
mod groups;
mod login;
mod realms;
mod roles;
mod tokens;
mod users;

use crate::api::Route;

pub(super) fn routes() -> Vec<Route> {
    [
        acl::routes(),
        groups::routes(),
        login::routes(),
        realms::routes(),
        roles::routes(),
        tokens::routes(),
        users::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
