//! States of other releases. Telmate has changed the types of attributes and never the version of
//! its schema, so each is told by its shape.

use serde_json::{Value as Json, json};
use stead_core::Result;
use stead_hcl::{Type, Value};
use stead_provider::Schema;

pub(super) fn decode(schema: &Schema, version: u64, text: &str) -> Result<Value> {
    let has = |name: &str, inner: &str| {
        let nested = schema.block.field(name).and_then(|field| field.nested.as_ref());
        nested.is_some_and(|nested| nested.block.field(inner).is_some())
    };
    let Ok(Json::Object(mut state)) = serde_json::from_str(text) else {
        return schema.decode(version, text);
    };
    if has("cpu", "type") && state.get("cpu").is_some_and(Json::is_string) {
        let kind = state.remove("cpu").unwrap_or_default();
        state.insert("cpu_type".into(), kind);
    }
    for name in ["network", "usb"].into_iter().filter(|name| has(name, "id")) {
        for (index, item) in items(state.get_mut(name)).iter_mut().enumerate() {
            item.as_object_mut().map(|item| item.entry("id").or_insert(json!(index)));
        }
    }
    let backup =
        schema.block.field("disk").and_then(|it| it.nested.as_ref()?.block.field("backup"));
    for (index, disk) in items(state.get_mut("disk")).iter_mut().enumerate() {
        let Some(bus) = disk["type"].as_str().filter(|_| disk.get("storage_type").is_some()) else {
            continue;
        };
        if has("disk", "disk_file") {
            let slot = format!("{bus}{}", disk["slot"].as_u64().unwrap_or(index as u64));
            *disk = json!({"slot": slot, "type": "disk", "storage": disk["storage"], "size": disk["size"]});
        } else if disk["backup"].is_number() && backup.is_some_and(|it| it.ty == Type::Bool) {
            disk["backup"] = json!(disk["backup"] != 0);
        }
    }
    schema.decode(version, &Json::Object(state).to_string())
}

fn items(list: Option<&mut Json>) -> &mut [Json] {
    list.and_then(Json::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}
