//! hashicorp/null.

use stead_core::Result;
use stead_hcl::Value;
use stead_provider::Schema;
use stead_provider::schema::string;

use crate::entropy;
use crate::fields::{Attributes, deprecated, preset, string_map};
use crate::table::{Resource, Table, anything};

pub(crate) fn table() -> Table {
    let resource =
        Schema::new([("id", string().read_only()), ("triggers", string_map().replaces())]);
    let data = Schema::new([
        ("has_computed_default", preset(string(), "default")),
        ("id", string().read_only().deprecated("it is always `static`")),
        ("inputs", string_map()),
        ("outputs", string_map().read_only()),
        ("random", string().read_only()),
    ]);
    let create = Resource::made_by(|_, planned| Ok(planned.with("id", random_id()?)));
    Table::default().resource("null_resource", resource.state_only(), create).data(
        "null_data_source",
        deprecated(data),
        anything,
        |_, config| {
            let outputs = config.attr("inputs").clone();
            Ok(config.with_all([
                ("id", "static".into()),
                ("outputs", outputs),
                ("random", random_id()?),
            ]))
        },
    )
}

fn random_id() -> Result<Value> {
    Ok((entropy::number()? >> 1).to_string().into())
}
