//! To and from JSON and YAML.

use stead_core::Diagnostic;

use crate::error::Result;
use crate::eval::Form;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value, json, yaml};

/// JMESPath's parser recurses without a bound of its own.
const MOST_QUERY_STEPS: usize = 200;
const JSON_OPTIONS: &str =
    "indent sort_keys ensure_ascii separators vault_to_text preprocess_unsafe";
const YAML_OPTIONS: &str = "indent width sort_keys default_flow_style explicit_start explicit_end allow_unicode vault_behavior";

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("to_json", JSON_OPTIONS, |call| ok(to_json(call, None, false)?)),
    Builtin::new("to_nice_json", JSON_OPTIONS, |call| ok(to_json(call, Some(4), true)?)),
    Builtin::new("tojson", "indent", |call| {
        let escape = |text: String, c| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
        ok("<>&'".chars().fold(to_json(call, None, true)?, escape))
    }),
    Builtin::new("from_json", "", |call| {
        serde_json::from_str(call.str()?)
            .map_err(|error| Error::new(format!("invalid JSON: {error}")))
    }),
    Builtin::new("to_yaml", YAML_OPTIONS, |call| to_yaml(call, 2, None)),
    Builtin::new("to_nice_yaml", YAML_OPTIONS, |call| to_yaml(call, 4, Some(false))),
    Builtin::new("from_yaml", "", |call| match call.input.as_str() {
        Some(text) => yaml::load_for_filter(text, false).map_err(|error| in_input(&error)),
        None => ok(&call.input),
    }),
    Builtin::new("from_yaml_all", "", |call| match &call.input {
        Value::Str(text) => yaml::load_for_filter(text, true).map_err(|error| in_input(&error)),
        Value::None => ok(Vec::<Value>::new()),
        other => ok(other),
    }),
    Builtin::new("community.general.json_query", "expr", |call| {
        let failed = |error: jmespath::JmespathError| Error::new(error.reason.to_string());
        let text = call.need_string("expr")?;
        if text.matches(['(', '[', '{', '!', '&', '|', '.']).count() > MOST_QUERY_STEPS {
            return Err(Error::new(format!("the query has more than {MOST_QUERY_STEPS} steps")));
        }
        let query = jmespath::compile(text).map_err(failed)?;
        ok(serde_json::to_value(query.search(&call.input).map_err(failed)?).unwrap_or_default())
    }),
];

/// The error belongs at the filter, not in a text that is no file.
fn in_input(error: &Diagnostic) -> Error {
    let line = error.span().map_or(1, stead_core::Span::line);
    Error::new(format!("line {line} of the text: {}", error.summary()))
}

fn to_json(call: &Call<'_>, indent: Option<usize>, sort_keys: bool) -> Result<String> {
    let mut style = json::Style::indented(if call.get("indent").is_some() {
        call.size("indent")?.map(check_indent).transpose()?
    } else {
        indent
    });
    style.sort_keys = call.flag_or("sort_keys", sort_keys);
    style.ensure_ascii = call.flag_or("ensure_ascii", true);
    if let Some(separators) = call.given("separators") {
        let Some([item, key]) = separators.as_list().map(|list| &list[..]) else {
            return Err(Error::expected("two separators", separators));
        };
        (style.item_separator, style.key_separator) = (item.to_string(), key.to_string());
    }
    Ok(style.dump(&call.templar.finish(&call.input, Form::Result)?))
}

fn to_yaml(call: &Call<'_>, indent: usize, flow: Option<bool>) -> Result<Value> {
    if !call.flag_or("allow_unicode", true) {
        return Err(Error::new("`allow_unicode=false` is not supported"));
    }
    let indent =
        Some(call.size("indent")?.unwrap_or(indent)).filter(|it| (2..10).contains(it)).unwrap_or(2);
    let width = call.integer("width")?.map(|width| usize::try_from(width).unwrap_or(usize::MAX));
    let vaulted =
        call.choice("vault_behavior", &["decrypt", "keep_encrypted", "redact", "fail"])?;
    let style = yaml::Style {
        literal: false,
        indent,
        width: width.filter(|width| *width > indent * 2).unwrap_or(80),
        flow: call.given("default_flow_style").map(Value::is_truthy).or(flow),
        sort_keys: call.flag_or("sort_keys", true),
        explicit_start: call.flag("explicit_start"),
        explicit_end: call.flag("explicit_end"),
        keep_encrypted: vaulted == "keep_encrypted",
    };
    let value = call.templar.finish(&call.input, Form::Result)?;
    let redacted = || value.map_leaves(&|leaf| leaf.ciphertext().map(|_| "<redacted>".into()));
    match vaulted {
        "redact" => ok(style.dump(&redacted())),
        "fail" if redacted() != value => Err(Error::new("a value comes from a vault")),
        _ => ok(style.dump(&value)),
    }
}

/// Each line of the text gets it once for each level.
fn check_indent(width: usize) -> Result<usize> {
    if width > 100 { Err(Error::new("`indent` is over 100")) } else { Ok(width) }
}
