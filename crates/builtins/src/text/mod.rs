//! Modules that edit text. Each is a pure function from the old text to the new; reading, diffs,
//! attributes and writing are done here.

mod block;
mod document;
mod ini;
mod line;
mod replace;
mod target;

use stead_module::{Arg, Args, Spec};
use stead_template::regex::{Flags, Regex};

pub(crate) use block::BlockInFile;
pub use document::Document;
pub(crate) use ini::IniFile;
pub(crate) use line::LineInFile;
pub(crate) use replace::Replace;

use crate::Result;
use crate::fs::{ATTRIBUTE_ARGS, WRITE_ARGS};
pub use target::{Edited, READ, Target, take_turn};

const ARGS: &[Arg] = &[
    Arg::path("path").aliases(&["dest", "destfile", "name"]).required(),
    Arg::str("encoding").default("utf-8"),
];

const PLACEMENT_ARGS: &[Arg] = &[
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::str("insertafter"),
    Arg::str("insertbefore"),
    Arg::bool("create").default("false"),
];

fn spec(name: &'static str, own: &[Arg]) -> Spec {
    Spec::new(name).args(own).args(ARGS).args(WRITE_ARGS).args(ATTRIBUTE_ARGS)
}

pub(crate) fn pattern(args: &Args, name: &str, flags: Flags) -> Result<Option<Regex>> {
    let compile = |text| {
        Regex::with_flags(text, flags)
            .map_err(|error| args.error(name, format!("`{name}`: {error}")))
    };
    Ok(args.str(name).map(compile).transpose()?)
}

/// The lines of `text`, each with its line end.
pub fn lines(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(str::to_owned).collect()
}

/// Inserts whole lines, and ends the line before them if it was the last and had no end.
fn insert(lines: &mut Vec<String>, index: usize, new: impl IntoIterator<Item = String>) {
    if let Some(previous) = lines[..index].last_mut().filter(|line| !line.ends_with('\n')) {
        previous.push('\n');
    }
    lines.splice(index..index, new);
}
