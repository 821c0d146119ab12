use crate::error::Result;
use crate::library::call::string;
use crate::library::{Builtin, Call, ok};
use crate::regex::{self, Flags, Match, Regex};
use crate::{Error, List, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new(
        "regex_replace",
        "pattern replacement ignorecase multiline count mandatory_count",
        replace,
    ),
    Builtin::new("regex_search", "regex * ignorecase multiline", search),
    Builtin::new("regex_findall", "regex multiline ignorecase", |call| {
        let text = call.text();
        Ok(compile(call, call.need_string("regex")?)?.find_all(&text)?.iter().map(groups).collect())
    }),
    Builtin::new("regex_escape", "re_type", |call| {
        match call.choice("re_type", &["python", "posix_basic"])? {
            "python" => ok(regex::escape(&call.text())),
            _ => ok(regex::escape_these(&call.text(), r"].[^$*\")),
        }
    }),
];

/// With the call's `ignorecase` and `multiline`.
pub(in crate::library) fn compile(call: &Call<'_>, pattern: &str) -> Result<Regex> {
    let flags = Flags {
        ignore_case: call.flag("ignorecase"),
        multiline: call.flag("multiline"),
        dot_all: false,
    };
    Ok(Regex::with_flags(pattern, flags)?)
}

fn replace(call: &Call<'_>) -> Result<Value> {
    let regex = compile(call, call.string("pattern")?.unwrap_or_default())?;
    let replacement = call.string("replacement")?.unwrap_or_default();
    let (text, count) =
        regex.replace(&call.text(), replacement, call.size("count")?.unwrap_or(0))?;
    match call.size("mandatory_count")? {
        Some(wanted) if wanted != 0 && wanted != count => {
            Err(Error::new(format!("the pattern matched {count} times, not {wanted}")))
        }
        _ => ok(text),
    }
}

fn search(call: &Call<'_>) -> Result<Value> {
    let text = call.text();
    let Some(found) = compile(call, call.need_string("regex")?)?.search(&text)? else {
        return Ok(Value::None);
    };
    if call.rest().is_empty() {
        return ok(found.group(0));
    }
    let group = |reference| {
        let name = string(reference)?.strip_prefix('\\');
        let name = name.ok_or_else(|| Error::new(r"name a group as `\1` or `\g<name>`"))?;
        Ok(found.reference(name.strip_prefix("g<").unwrap_or(name).trim_end_matches('>'))?)
    };
    call.rest().iter().map(group).collect()
}

fn groups(found: &Match<'_>) -> Value {
    let group = |index| found.group(index).unwrap_or_default();
    match found.group_count() {
        count @ (0 | 1) => group(count).into(),
        count => List::tuple((1..=count).map(group)),
    }
}
