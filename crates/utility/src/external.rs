//! hashicorp/external: a program that takes JSON and gives JSON.

use std::collections::BTreeMap;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::Schema;
use stead_provider::schema::string;

use crate::fields::{Attributes, at, string_map, strings, text_map, wrong};
use crate::program::Program;
use crate::run::Run;
use crate::table::{Outcome, Table, anything};

pub(crate) fn table() -> Table {
    let schema = Schema::new([
        ("program", strings().required()),
        ("working_dir", string()),
        ("query", string_map()),
        ("result", string_map().read_only()),
        ("id", string().read_only()),
    ]);
    Table::default().data("external", schema, anything, read)
}

fn read(run: &Run<'_>, config: &Value) -> Outcome {
    let mut words = config.texts("program").into_iter().filter(|word| !word.is_empty());
    let name = words.next().ok_or_else(|| wrong("program", "must name a program"))?;
    let query = text_map(config.pairs("query")).to_plain_json().unwrap_or_default();
    let program = Program {
        name,
        arguments: words.collect(),
        dir: config.text("working_dir"),
        input: query.as_bytes(),
        ..Program::default()
    };
    let finished = program.run(run).map_err(|error| at("program", error))?;
    if !finished.status.success() {
        return Err(at("program", finished.failure(name, "")));
    }
    let result: Option<BTreeMap<String, Option<String>>> = serde_json::from_str(&finished.stdout)
        .map_err(|error| {
        // The parser's own words could quote a secret.
        let (line, column) = (error.line(), error.column());
        let error = Diagnostic::error(format!("`{name}` must print a JSON object of strings"));
        at("program", error.detail(format!("Its output differs at line {line}, column {column}.")))
    })?;
    let pairs = result.into_iter().flatten().map(|(key, value)| (key, value.unwrap_or_default()));
    Ok(config.with("result", text_map(pairs)).with("id", "-".into()))
}
