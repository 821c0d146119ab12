use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::dict;
use stead_template::regex::{Flags, Regex};

use super::{Edited, PLACEMENT_ARGS, Target, insert, lines, pattern, spec};
use crate::Result;
use crate::remote::Remote;

const ARGS: &[Arg] = &[
    Arg::str("line").aliases(&["value"]),
    Arg::str("regexp").aliases(&["regex"]),
    Arg::str("search_string"),
    Arg::bool("backrefs").default("false"),
    Arg::bool("firstmatch").default("false"),
];

pub(crate) struct LineInFile;

struct Edit<'a> {
    args: &'a Args,
    regexp: Option<Regex>,
    /// From `insertafter` or `insertbefore`.
    anchor: Option<Regex>,
}

impl Module for LineInFile {
    fn spec(&self) -> Spec {
        spec("ansible.builtin.lineinfile", ARGS)
            .args(PLACEMENT_ARGS)
            .mutually_exclusive(&["insertbefore", "insertafter"])
            .mutually_exclusive(&["regexp", "search_string"])
            .required_one_of(&["line", "regexp", "search_string"])
            .required_if("state", "present", &["line"])
            .required_if("backrefs", "true", &["regexp"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let anchor = match (args.str("insertafter"), args.str("insertbefore")) {
            (Some("BOF" | "EOF" | "") | None, Some("BOF" | "") | None) => None,
            (Some(_), _) => pattern(args, "insertafter", Flags::default())?,
            (None, _) => pattern(args, "insertbefore", Flags::default())?,
        };
        let edit = Edit { args, regexp: pattern(args, "regexp", Flags::default())?, anchor };
        let remote = Remote::of(context)?;
        let target = Target::read(remote, args.text("path"))?;
        let present = args.text("state") == "present";
        if target.bytes.is_none() && !present {
            return Ok(Plan::reporting(dict! { "msg" => "file not present" }));
        }
        if target.bytes.is_none() && !args.flag("create") {
            return Err(Failure::new(format!("Destination {} does not exist !", target.look.path))
                .with("rc", 257)
                .hint("`create: true` makes the file"));
        }
        let edit = move |text: &str| if present { edit.ensure(text) } else { edit.remove(text) };
        let (mut plan, count) = target.plan(args, remote, "backup", edit)?;
        plan.set("backup", "");
        if !present {
            plan.set("found", count);
        }
        if args.str("regexp").or(args.str("search_string")) == Some("") {
            plan.report.warn("the pattern is empty, so it matches every line");
        }
        Ok(plan)
    }
}

impl Edit<'_> {
    /// `None` if the task has no pattern.
    fn matches(&self, line: &str) -> Result<Option<bool>> {
        Ok(match &self.regexp {
            Some(regexp) => Some(regexp.is_found(line)?),
            None => self.args.str("search_string").map(|needle| line.contains(needle)),
        })
    }

    fn is_the_line(&self, line: &str) -> bool {
        line.trim_end_matches(['\r', '\n']) == self.args.text("line")
    }

    /// The last line that passes `test`, or the first with `firstmatch`.
    fn find(&self, lines: &[String], test: impl Fn(&str) -> Result<bool>) -> Result<Option<usize>> {
        let mut found = None;
        for (index, line) in lines.iter().enumerate() {
            if test(line)? {
                found = Some(index);
                if self.args.flag("firstmatch") {
                    break;
                }
            }
        }
        Ok(found)
    }

    fn ensure(&self, text: &str) -> Result<Edited> {
        let mut lines = lines(text);
        let ended = |line: &str| format!("{}\n", line.strip_suffix('\n').unwrap_or(line));
        let mut wanted = self.args.text("line").to_owned();
        let matched = self.find(&lines, |line| Ok(self.matches(line)? == Some(true)))?;
        if let (Some(index), Some(regexp), true) =
            (matched, &self.regexp, self.args.flag("backrefs"))
            && let Some(found) = regexp.search(&lines[index])?
        {
            wanted = found.expand(&wanted)?;
        }

        let mut message = "line replaced";
        let index = self.insertion_point(&lines)?;
        // With `firstmatch`, the same line further down, as in a later section, does not count.
        let is_bounded = self.args.flag("firstmatch") && self.anchor.is_some();
        let searched = &lines[..if is_bounded { lines.len().min(index + 1) } else { lines.len() }];
        if let Some(index) =
            matched.or_else(|| searched.iter().rposition(|line| self.is_the_line(line)))
        {
            lines[index] = ended(&wanted);
        } else if !self.args.flag("backrefs") {
            insert(&mut lines, index, [format!("{wanted}\n")]);
            message = "line added";
        }
        Ok(Edited { text: lines.concat(), message: message.to_owned(), count: 0 })
    }

    fn insertion_point(&self, lines: &[String]) -> Result<usize> {
        let (after, before) = (self.args.str("insertafter"), self.args.str("insertbefore"));
        let Some(anchor) = &self.anchor else {
            return Ok(if after.or(before) == Some("BOF") { 0 } else { lines.len() });
        };
        let found = self.find(lines, |line| Ok(anchor.is_found(line)?))?;
        Ok(found.map_or(lines.len(), |index| index + usize::from(after.is_some())))
    }

    fn remove(&self, text: &str) -> Result<Edited> {
        let (mut kept, mut count) = (String::new(), 0);
        for line in text.split_inclusive('\n') {
            if self.matches(line)?.unwrap_or_else(|| self.is_the_line(line)) {
                count += 1;
            } else {
                kept.push_str(line);
            }
        }
        Ok(Edited { text: kept, message: format!("{count} line(s) removed"), count })
    }
}
