use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::dict;
use stead_template::regex::{Flags, Regex};

use super::{Edited, PLACEMENT_ARGS, Target, insert, lines, pattern, spec};
use crate::Result;
use crate::remote::Remote;

const ARGS: &[Arg] = &[
    Arg::str("block").aliases(&["content"]).default(""),
    Arg::str("marker").default("# {mark} ANSIBLE MANAGED BLOCK"),
    Arg::str("marker_begin").default("BEGIN"),
    Arg::str("marker_end").default("END"),
    Arg::bool("prepend_newline").default("false"),
    Arg::bool("append_newline").default("false"),
];

pub(crate) struct BlockInFile;

struct Edit<'a> {
    args: &'a Args,
    /// From `insertafter` or `insertbefore`.
    anchor: Option<Regex>,
    is_new_file: bool,
}

impl Module for BlockInFile {
    fn spec(&self) -> Spec {
        spec("ansible.builtin.blockinfile", ARGS)
            .args(PLACEMENT_ARGS)
            .mutually_exclusive(&["insertbefore", "insertafter"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let anchor = match (args.str("insertafter"), args.str("insertbefore")) {
            (Some("EOF") | None, Some("BOF") | None) => None,
            (Some(_), _) => pattern(args, "insertafter", Flags::default())?,
            (None, _) => pattern(args, "insertbefore", Flags::default())?,
        };
        let remote = Remote::of(context)?;
        let target = Target::read(remote, args.text("path"))?;
        let is_new_file = target.bytes.is_none();
        if is_new_file && !args.flag("create") {
            return Err(target.missing().hint("`create: true` makes the file"));
        }
        if is_new_file && args.text("state") == "absent" {
            return Ok(Plan::reporting(
                dict! { "msg" => format!("File {} not present", target.look.path) },
            ));
        }
        let edit = Edit { args, anchor, is_new_file };
        Ok(target.plan(args, remote, "backup_file", move |text| edit.apply(text))?.0)
    }
}

impl Edit<'_> {
    fn apply(&self, text: &str) -> Result<Edited> {
        let args = self.args;
        let marker = |mark| args.text("marker").replace("{mark}", args.text(mark)) + "\n";
        let (begin, end) = (marker("marker_begin"), marker("marker_end"));
        let mut lines = lines(text);
        // An editor may have dropped the line end after the last marker.
        let place = |marker: &str| {
            lines
                .iter()
                .rposition(|line| line.trim_end_matches('\n') == marker.trim_end_matches('\n'))
        };
        let index = match (place(&begin), place(&end)) {
            (Some(one), Some(other)) => {
                lines.drain(one.min(other)..=one.max(other));
                one.min(other)
            }
            _ => self.insertion_point(text, &lines)?,
        };

        let block = args.text("block");
        if block.is_empty() || args.text("state") == "absent" {
            return Ok(Edited {
                text: lines.concat(),
                message: "Block removed".to_owned(),
                count: 0,
            });
        }
        let gap = |flag, neighbour: Option<&String>| {
            (args.flag(flag) && neighbour.is_some_and(|line| line != "\n")).then(|| "\n".to_owned())
        };
        let before = gap("prepend_newline", lines[..index].last());
        let after = gap("append_newline", lines.get(index));
        let body = format!("{}\n", block.strip_suffix('\n').unwrap_or(block));
        insert(&mut lines, index, before.into_iter().chain([begin, body, end]).chain(after));
        let message = if self.is_new_file { "File created" } else { "Block inserted" };
        Ok(Edited { text: lines.concat(), message: message.to_owned(), count: 0 })
    }

    fn insertion_point(&self, text: &str, lines: &[String]) -> Result<usize> {
        let after = self.args.str("insertafter");
        let Some(anchor) = &self.anchor else {
            return Ok(if self.args.is_given("insertbefore") { 0 } else { lines.len() });
        };
        let mut found = None;
        if is_multiline(after.unwrap_or(self.args.text("insertbefore"))) {
            found = anchor.search(text)?.map(|found| {
                let offset = if after.is_some() { found.range().end } else { found.range().start };
                text[..offset].matches('\n').count()
            });
        } else {
            for (index, line) in lines.iter().enumerate() {
                if anchor.is_found(line)? {
                    found = Some(index);
                }
            }
        }
        Ok(found
            .map_or(lines.len(), |index| (index + usize::from(after.is_some())).min(lines.len())))
    }
}

/// A pattern that starts with the flag `m` is matched against the whole file, not line by line.
fn is_multiline(pattern: &str) -> bool {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    flags.is_some_and(|(flags, _)| {
        flags.contains('m') && flags.chars().all(|c| c.is_ascii_alphabetic())
    })
}
