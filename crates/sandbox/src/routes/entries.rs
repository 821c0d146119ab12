//! The options of one entry of a configuration file, as requests give them and answers show them.

use super::prelude::*;

pub(super) const MODIFIED: &str =
    "detected modified configuration - file changed by other user? Try again.";

pub(super) fn list_of<'a>(
    entry: &'a Fields,
    name: &str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    formats::split_list(entry.get(name).map_or("", String::as_str))
}

pub(super) fn has(entry: &Fields, name: &str, value: &str) -> bool {
    entry.get(name).is_some_and(|own| own == value)
}

pub(super) fn delete_param() -> Param {
    text("delete").list(formats::config_id).max_len(4096)
}

pub(super) fn digest_param() -> Param {
    text("digest").max_len(64)
}

pub(super) fn require_unchanged(args: &Args, contents: &impl std::fmt::Debug) -> Result<()> {
    if args.non_empty("digest").is_some_and(|given| given != digest(contents)) {
        return Err(Failure::new(MODIFIED));
    }
    Ok(())
}

/// The options as the server reads them back: by their declared types. An array is kept as lines.
pub(super) fn typed(entry: &Fields, declared: &[Param]) -> Value {
    let value = |name: &str, text: &str| match declared
        .iter()
        .find(|param| param.answers_to(name))
        .map(|param| param.kind)
    {
        Some(Kind::Flag | Kind::Int) => numeric(text),
        Some(Kind::Number) => text.parse().unwrap_or_else(|_| text.into()),
        Some(Kind::Array) => text.lines().collect(),
        _ => text.into(),
    };
    entry.iter().map(|(name, text)| (name.clone(), value(name, text))).collect()
}

/// The values of those parameters that were given.
pub(super) fn given(args: &Args, declared: &[Param]) -> Fields {
    let names =
        args.values.keys().filter(|name| declared.iter().any(|param| param.answers_to(name)));
    let present = names.filter(|name| !args.array(name).is_empty());
    present.map(|name| (name.clone(), args.array(name).join("\n"))).collect()
}
