//! YAML as Ansible reads and writes it: version 1.1, with merges, `!unsafe` and `!vault`.

mod emit;
mod load;
mod scalar;
mod strings;
mod tags;

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result, Source};
use stead_vault::Keyring;

pub(crate) use emit::Style;

use crate::Value;

/// Reads one of the user's own files, whose strings may be templates. An empty file is none.
pub fn load(source: &Arc<Source>) -> Result<Value> {
    load_with(source, &Keyring::default())
}

/// Like [`load`], with the passwords for its `!vault` values. If `source` is the text of an
/// encrypted file, all its values become secrets.
pub fn load_with(source: &Arc<Source>, keyring: &Keyring) -> Result<Value> {
    load_noting(source, keyring, &mut Diagnostics::default())
}

/// Like [`load_with`], and adds a warning to `found` for each key that a mapping has twice.
pub fn load_noting(
    source: &Arc<Source>,
    keyring: &Keyring,
    found: &mut Diagnostics,
) -> Result<Value> {
    let value =
        only_document(source, load::documents(source, Some(keyring), scalar::with_dates, found)?)?;
    if source.is_secret() {
        value.add_to(keyring.secrets());
    }
    Ok(value)
}

/// Like [`load_with`], for text that is kept out of messages but is not secret as a whole.
pub fn load_unmasked(source: &Arc<Source>, keyring: &Keyring) -> Result<Value> {
    let unheard = &mut Diagnostics::default();
    only_document(source, load::documents(source, Some(keyring), scalar::with_dates, unheard)?)
}

/// Like [`load`], for text whose strings must never be run as templates.
pub fn load_data(source: &Arc<Source>) -> Result<Value> {
    only_document(source, load_all_data(source)?)
}

pub fn load_all_data(source: &Arc<Source>) -> Result<Vec<Value>> {
    load_all_data_with(source, scalar::implicit)
}

/// For `from_yaml` and `from_yaml_all`, which give dates.
pub(crate) fn load_for_filter(text: &str, all: bool) -> Result<Value> {
    let source = &Source::new("", text);
    let documents = load_all_data_with(source, scalar::with_dates)?;
    Ok(if all { documents.into() } else { only_document(source, documents)? }.with_dates())
}

/// For another dialect: `plain` gives the value of an unquoted scalar, or `None` for a string.
pub fn load_all_data_with(
    source: &Arc<Source>,
    plain: fn(&str) -> Option<Value>,
) -> Result<Vec<Value>> {
    load::documents(source, None, plain, &mut Diagnostics::default())
}

/// Block style, indented by two, with keys in their own order and no line folded. Dates are
/// strings, as modules get them.
pub fn dump(value: &Value) -> String {
    let undated = value.map_leaves(&|leaf| leaf.as_str().map(Value::from));
    Style { flow: Some(false), sort_keys: false, width: usize::MAX, ..Style::default() }
        .dump(&undated)
}

/// As Ansible prints a task's result: for reading, not for loading again.
pub fn dump_result(value: &Value, indent: usize) -> String {
    Style { indent: indent.max(2), flow: Some(false), literal: true, ..Style::default() }
        .dump(value)
}

/// Block style with sorted keys, as `ansible-inventory` writes. `!vault` values stay encrypted.
pub fn dump_sorted(value: &Value) -> String {
    Style { flow: Some(false), keep_encrypted: true, ..Style::default() }.dump(value)
}

fn only_document(source: &Arc<Source>, mut documents: Vec<Value>) -> Result<Value> {
    if let Some(second) = documents.get(1) {
        let end = source.text().trim_end().len();
        let span = second.span().cloned().unwrap_or_else(|| source.span(end..end));
        let error = Diagnostic::error("expected one YAML document, but here is a second");
        return Err(error.at(&span).hint("remove the `---` between them"));
    }
    Ok(documents.pop().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    fn read(text: &str) -> Result<Value> {
        load(&Source::new("a.yml", text))
    }

    #[test]
    fn keys_values_and_mappings_know_their_place() {
        let tasks = read("# é\r\n- name: é\r\n  copy: {dest: \"/x\"}\r\n  n: 1\r\n").unwrap();
        let task = tasks.as_list().unwrap()[0].as_dict().unwrap();
        assert_eq!(task.span().unwrap().to_string(), "a.yml:2:3");
        assert_eq!(task.span_of_key("copy").unwrap().text(), "copy");
        assert_eq!(task.span_of("copy").unwrap().text(), "{dest: \"/x\"}");
        assert_eq!(task.span_of("n").unwrap().to_string(), "a.yml:4:3");
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (text, expected) in [
            ("a: 1\nb: {{ x }}\n", "a.yml:2:5: a mapping cannot be a key\nhint: put quotes"),
            ("a: 1\nb: !vault [x]\n", "a.yml:2:11: `!vault` must be followed by encrypted text"),
            ("a:\n\tb: 1\n", "indent with spaces"),
            ("```yaml\na: 1\n```\n", "the page it was copied from"),
            ("a:\u{a0}1\nb: 2\n", "a no-break or wide space"),
            ("a: &x [*x]\n", "a.yml:1:8: this alias is inside"),
            (&"- ".repeat(200), "nested more than 100 levels"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn aliases_cannot_exhaust_memory() {
        let mut text = "- &a0 x\n".to_owned();
        for level in 1..30 {
            writeln!(text, "- &a{level} [*a{0}, *a{0}, *a{0}]", level - 1).unwrap();
        }
        assert!(read(&text).unwrap_err().summary().starts_with("the aliases expand"));
    }

    #[test]
    fn data_and_unsafe_aliases_hold_no_templates() {
        let source = Source::new("a.yml", "a: &a '{{ x }}'\nb: !unsafe [*a]");
        assert!(!load_data(&source).unwrap().has_templates());
        let value = load(&source).unwrap();
        assert!(value.get("a").unwrap().has_templates());
        assert!(!value.get("b").unwrap().has_templates());
    }
}
