use std::ops::Range;

use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::regex::{Flags, Regex};

use super::{Edited, Target, pattern, spec};
use crate::Result;
use crate::remote::Remote;

const ARGS: &[Arg] = &[
    Arg::str("regexp").required(),
    Arg::str("replace").default(""),
    Arg::str("after"),
    Arg::str("before"),
];

pub(crate) struct Replace;

impl Module for Replace {
    fn spec(&self) -> Spec {
        spec("ansible.builtin.replace", ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let regexp = pattern(args, "regexp", Flags { multiline: true, ..Flags::default() })?;
        let bounds = bounds(args)?;
        let remote = Remote::of(context)?;
        let target = Target::read(remote, args.text("path"))?;
        if target.bytes.is_none() {
            return Err(target.missing());
        }
        let edit = move |text: &str| {
            let mut edited = Edited { text: text.to_owned(), message: String::new(), count: 0 };
            if let (Some(regexp), Some(range)) = (&regexp, section(text, bounds.as_ref())?) {
                let (new, count) = regexp.replace(&text[range.clone()], args.text("replace"), 0)?;
                edited.text.replace_range(range, &new);
                edited.message = format!("{count} replacements made");
            }
            Ok(edited)
        };
        let (mut plan, _) = target.plan(args, remote, "backup_file", edit)?;
        plan.set("rc", 0);
        Ok(plan)
    }
}

/// A pattern whose group `section` is the part of the file between `after` and `before`, and
/// whose group `tail` runs from the start of that to the end of the match.
fn bounds(args: &Args) -> Result<Option<Regex>> {
    let (name, pattern) = match (args.text("after"), args.text("before")) {
        ("", "") => return Ok(None),
        (after, "") => ("after", format!("{after}(?P<tail>(?P<section>.*))")),
        ("", before) => ("before", format!("(?P<tail>(?P<section>.*){before})")),
        (after, before) => ("after", format!("{after}(?P<tail>(?P<section>.*?){before})")),
    };
    let regex = Regex::with_flags(&pattern, Flags { dot_all: true, ..Flags::default() });
    Ok(Some(regex.map_err(|error| args.error(name, format!("`after` or `before`: {error}")))?))
}

fn section(text: &str, bounds: Option<&Regex>) -> Result<Option<Range<usize>>> {
    let Some(bounds) = bounds else { return Ok(Some(0..text.len())) };
    let Some(found) = bounds.search(text)? else { return Ok(None) };
    let start = found.range().end - found.expand(r"\g<tail>")?.len();
    Ok(Some(start..start + found.expand(r"\g<section>")?.len()))
}
