//! The nodes, and the version that they run.

use super::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    vec![get("/version", version).logged_in(), get("/nodes/{node}/version", version).logged_in()]
}

fn version(cx: &mut Cx, _: &Args) -> Result<Value> {
    let (release, version) = if cx.is_pve8() { ("8.3", "8.3.0") } else { ("9.2", "9.2.11") };
    Ok(json!({ "release": release, "version": version, "repoid": "14a22df35955d97d" }))
}
