//! Authentication realms.

use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    vec![get("/access/domains", list).public()]
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let entry = |(id, realm): (&String, &Fields)| {
        let default = realm.get("default").map(|on| numeric(on));
        compact(
            json!({ "realm": id, "type": realm.get("type"), "comment": realm.get("comment"), "default": default }),
        )
    };
    Ok(cx.access.realms.iter().map(entry).collect())
}
