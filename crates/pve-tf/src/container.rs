//! What the resources that stand for containers have in common.

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::Problem;
use stead_provider::schema::{Field, boolean};
use stead_pve::{Config, Want, Wanted};
use stead_pve_api::Size;

use crate::binding::{Attr, value};
use crate::fields::text_that;
use crate::mapping::{Written, inner};
use crate::values::{Attributes, is_alike};
use crate::vm::Transition;

/// An attribute for a flag of the enclosing block's option.
pub(crate) fn flag(name: &str, property: &'static str, default: bool) -> Attr {
    value(name, boolean().default(default), inner(property))
}

/// The same where PVE has no plain default, so that `absent` is left unsaid.
pub(crate) fn flag_unless(name: &str, property: &'static str, absent: bool) -> Attr {
    value(name, boolean().default(absent), inner(property).absent_as(absent))
}

pub(crate) fn size_field() -> Field {
    text_that(|text| size(text).is_some(), "must be a size such as `8G`".into())
}

/// Also `8GB` and `8gib`. A bare number is GiB.
pub(crate) fn size(text: &str) -> Option<Size> {
    let text = text.to_ascii_uppercase();
    Size::parse_gib(text.trim_end_matches('B').trim_end_matches('I'))
}

pub(crate) fn size_attr(name: &str, field: Field) -> Attr {
    let encode = |size_text: &Value| {
        size_text.as_str().and_then(size).map_or(Want::Keep, |it| Want::Set(with_unit(it)))
    };
    value(name, field, inner("size").coded(encode, |text| Some(text.into())))
}

/// Zero is printed bare, which would read as bytes.
pub(crate) fn with_unit(size: Size) -> String {
    if size == Size::from_gib(0) { "0G".to_owned() } else { size.to_string() }
}

/// White space and the order of lines mean nothing.
pub(crate) fn are_same_keys(old: &str, new: &str) -> bool {
    let keys = |text: &str| {
        let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        lines.filter(|line| !line.is_empty()).collect::<std::collections::BTreeSet<_>>()
    };
    keys(old) == keys(new)
}

pub(crate) fn at(name: &str) -> Path {
    Path::root().attr(name)
}

/// Those of the top-level attributes that change.
pub(crate) fn changed(transition: Transition<'_>, names: &[&str]) -> Vec<(Path, Option<String>)> {
    let differs = |name: &&&str| {
        transition.before.is_some_and(|it| !is_alike(it.attr(name), transition.after.attr(name)))
    };
    names.iter().filter(differs).map(|name| (at(name), None)).collect()
}

/// Follows the attribute `name`. A pool that the file has never named is somebody else's business.
pub(crate) fn want_pool(transition: Transition<'_>, name: &str, written: &mut Written) {
    written.add_origin("pool", None, at(name));
    written.wanted.pool = match transition.after.text(name) {
        _ if !transition.changes(name) || transition.after.attr(name).is_unknown() => Want::Keep,
        Some(pool) => Want::Set(pool.to_owned()),
        None if transition.before.is_some_and(|before| before.text(name).is_some()) => Want::Unset,
        None => Want::Keep,
    };
}

/// Declaring NICs replaces all of a template's, whose addresses its clones must not share.
pub(crate) fn replace_nics(declared: &[String], config: &Config, wanted: &mut Wanted) {
    for slot in config.slots("net").into_iter().map(|number| format!("net{number}")) {
        if !declared.contains(&slot) {
            wanted.option(&slot, Want::Unset);
            continue;
        }
        for property in ["ip", "gw", "ip6", "gw6"] {
            if !wanted.mentions_property(&slot, property) {
                wanted.property(&slot, property, Want::Unset);
            }
        }
    }
}

/// PVE writes these into a root file system only while it unpacks a template.
pub(crate) fn not_for_clones(path: Path) -> Problem {
    let error = Diagnostic::error(format!("`{path}` cannot be given to a clone"));
    Problem::at(
        path,
        error
            .without_quote()
            .hint("a clone has the system, the password and the keys of its source"),
    )
}
