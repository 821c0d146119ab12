use crate::error::Result;
use crate::library::methods::string::{self, capitalized};
use crate::library::{Builtin, Call, format, ok};
use crate::regex::Regex;
use crate::{Dict, List, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("string safe", "", |call| ok(call.text())),
    Builtin::new("pprint", "", |call| ok(format!("{:?}", call.input))),
    Builtin::new("upper", "", |call| ok(call.text().to_uppercase())),
    Builtin::new("lower", "", |call| ok(call.text().to_lowercase())),
    Builtin::new("capitalize", "", |call| ok(capitalized(&call.text(), |_| false))),
    Builtin::new("title", "", |call| {
        ok(capitalized(&call.text(), |c| c.is_whitespace() || "-({[<".contains(c)))
    }),
    Builtin::new("trim", "chars", string::strip),
    Builtin::new("replace", "old new count", string::replace),
    Builtin::new("split", "sep maxsplit", string::split),
    Builtin::new("wordcount", "", |call| ok(Regex::new(r"\w+")?.find_all(&call.text())?.len())),
    Builtin::new("format", "* **", |call| {
        let named: Dict = call.other_named().collect();
        let values = if named.is_empty() { List::tuple(call.rest()) } else { named.into() };
        ok(format::percent(&call.text(), &values)?)
    }),
    Builtin::new("quote", "", quote),
    Builtin::new("escape e forceescape", "", |call| ok(escape(&call.text()))),
    Builtin::new("striptags", "", striptags),
    Builtin::new("xmlattr", "autospace", |call| {
        let set = call.dict()?.iter().filter(|(_, value)| !value.is_none());
        let quoted = |value: &Value| escape(&value.to_string());
        let all: Vec<_> =
            set.map(|(key, value)| format!(" {}=\"{}\"", quoted(key), quoted(value))).collect();
        let all = all.concat();
        ok(if call.flag_or("autospace", true) { &all } else { all.trim_start() })
    }),
];

/// For a POSIX shell.
fn quote(call: &Call<'_>) -> Result<Value> {
    let text = if call.input.is_none() { "".into() } else { call.text() };
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !text.is_empty() && text.chars().all(is_safe) {
        return ok(text);
    }
    ok(format!("'{}'", text.replace('\'', r#"'"'"'"#)))
}

const ENTITIES: [(&str, &str); 5] =
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")];

pub(super) fn escape(text: &str) -> String {
    ENTITIES.iter().fold(text.to_owned(), |text, (raw, entity)| text.replace(raw, entity))
}

fn striptags(call: &Call<'_>) -> Result<Value> {
    let (text, _) = Regex::new("(?s)<!--.*?-->|<.*?>")?.replace(&call.text(), "", 0)?;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace("&quot;", "\"");
    ok(ENTITIES.iter().rev().fold(text, |text, (raw, entity)| text.replace(entity, raw)))
}
