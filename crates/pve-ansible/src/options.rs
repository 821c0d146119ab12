//! From a task's arguments to a table's options.

use stead_core::{Diagnostic, Result};
use stead_module::Arg;
use stead_pve::objects::Table;
use stead_pve_api::Json;
use stead_template::Dict;

use crate::connection;

/// Arguments as the table's options. One is named as its option is, but for `_` in place of `-`,
/// unless `names` has it as `argument=option`, or as `argument=` because it is none.
pub(crate) fn options(table: &Table, args: &Dict, names: &str) -> Result<Json> {
    let mut options = serde_json::Map::new();
    for (argument, value) in args.iter().filter(|(_, value)| !value.is_none()) {
        let argument = argument.to_string();
        let renaming =
            |pair: &'_ str| Some(pair.strip_prefix(&argument)?.strip_prefix('=')?.to_owned());
        let option = match names.split_whitespace().find_map(renaming) {
            Some(option) => option,
            None if argument == "state" => continue,
            None if connection::ARGS.iter().map(Arg::name).any(|name| name == argument) => continue,
            None if table.has(&argument) => argument.clone(),
            None => argument.replace('_', "-"),
        };
        if table.has(&option) {
            options.insert(option, value.to_json());
        } else if !option.is_empty() {
            return Err(Diagnostic::error(format!(
                "the {} has no option `{argument}`",
                table.noun
            )));
        }
    }
    Ok(table.parse(&options.into()))
}
