//! Compares us with what ansible-core made of `tests/cases/templates`.
//!
//! A case is a line: a template, or `when: ` and a condition, `file: ` and a template file, or
//! `yaml: ` and a document. `␤` and `␍` stand for line ends. After a change, record again with
//! `cargo xtask conformance --record templates`.

use std::fs;

use serde_json::{Value as Json, json};
use stead_core::Source;
use stead_template::{Error, RenderOptions, Templar, Value, dict, yaml};

use crate::support::{World, cases, load, trusted};

fn run(templar: &Templar<'_>, line: &str) -> Result<Option<Value>, Error> {
    let text = line.replace('␤', "\n").replace('␍', "\r");
    Ok(match text.split_once(": ") {
        Some(("when", condition)) => Some(templar.condition(&trusted(condition))?.into()),
        Some(("file", text)) => {
            Some(templar.render(&Source::new("case", text), &RenderOptions::default())?.into())
        }
        Some(("yaml", text)) => Some(templar.resolve(&yaml::load(&Source::new("case", text))?)?),
        _ => templar.resolve_optional(&trusted(&text))?,
    })
}

#[test]
fn every_case_gives_what_ansible_gave() {
    let read = |name: &str| fs::read_to_string(cases().join(name)).unwrap();
    let recorded: Json = serde_json::from_str(&read("recorded.json")).unwrap();
    let vars = load(&read("vars.yml"));
    let templar = Templar::new(&vars).with_lookups(&World);
    let files = fs::read_dir(cases().join("templates")).unwrap();
    let text: String =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();

    let mut differences = Vec::new();
    for line in text.lines() {
        let result = run(&templar, line);
        let actual = match &result {
            Ok(Some(value)) => Value::from(dict! { "value" => value }).to_json(),
            Ok(None) => json!({}),
            Err(_) => json!("error"),
        };
        // As text, so that the order of keys counts.
        let (expected, actual) = (recorded[line].to_string(), actual.to_string());
        if actual != expected {
            differences.push(format!(
                "{line}\n  ansible: {expected}\n  stead:   {actual} {:?}",
                result.err().map(|it| it.to_string())
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(text.lines().count(), recorded.as_object().unwrap().len());
}
