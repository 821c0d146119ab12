//! Containers.

use super::guests;
use super::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    vec![get("/nodes/{node}/lxc", list).logged_in()]
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    Ok(guests::visible(cx, GuestKind::Lxc).map(|guest| guests::live_entry(cx, guest)).collect())
}
