//! `ini_file`.

use std::ops::Range;

use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::Value;

use super::{Edited, Target};
use crate::Result;
use crate::config::joined;
use crate::fs::ATTRIBUTE_ARGS;
use crate::remote::Remote;
use crate::words::one_line;

const CONDITION: &[Arg] =
    &[Arg::str("option").required(), Arg::str("value"), Arg::list("values", Kind::Str)];

const ARGS: &[Arg] = &[
    Arg::path("path").aliases(&["dest"]).required(),
    Arg::str("section"),
    Arg::list("section_has_values", Kind::Dict).options(CONDITION),
    Arg::str("option"),
    Arg::str("value"),
    Arg::list("values", Kind::Str),
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::bool("allow_no_value").default("false"),
    Arg::bool("backup").default("false"),
    Arg::bool("create").default("true"),
    Arg::bool("exclusive").default("true"),
    // A link is always followed, and never replaced by a file.
    Arg::bool("follow").default("false"),
    Arg::bool("ignore_spaces").default("false"),
    Arg::bool("modify_inactive_option").default("true"),
    Arg::bool("no_extra_spaces").default("false"),
];

pub(crate) struct IniFile;

/// An option with the values that a task names for it.
struct Wanted<'a> {
    option: &'a str,
    values: Vec<&'a str>,
}

/// A line that sets an option, or did before it was commented out.
struct Setting<'l> {
    is_active: bool,
    /// `None` if there is no `=`.
    value: Option<&'l str>,
}

struct Ini<'a> {
    args: &'a Args,
    wanted: Wanted<'a>,
    conditions: Vec<Wanted<'a>>,
}

impl Module for IniFile {
    fn spec(&self) -> Spec {
        let spec = Spec::new("community.general.ini_file").args(ARGS).args(ATTRIBUTE_ARGS);
        spec.mutually_exclusive(&["value", "values"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        one_line(args, &["section", "option"])?;
        let conditions =
            args.list("section_has_values").iter().map(|it| Wanted::read(|name| it.get(name)));
        let ini = Ini {
            args,
            wanted: Wanted::read(|name| args.get(name)),
            conditions: conditions.collect(),
        };
        if ini.is_present() && ini.wanted.values.is_empty() && !args.flag("allow_no_value") {
            let error =
                args.error("option", "the task needs `value`, `values` or `allow_no_value`");
            return Err(error.into());
        }
        let remote = Remote::of(context)?;
        let target = Target::read(remote, args.text("path"))?;
        if target.bytes.is_none() && !args.flag("create") {
            return Err(target.missing());
        }
        let look = target.look.clone();
        let (mut plan, _) =
            target.plan(args, remote, "backup_file", move |text| Ok(ini.edit(text)))?;
        let said = plan.report.fields.get("msg").map(Value::to_string).unwrap_or_default();
        let own = said
            .split(" and ownership")
            .next()
            .filter(|it| !it.is_empty() && !it.starts_with("owner"));
        plan.set("msg", own.unwrap_or("OK"));
        plan.set("path", &look.path);
        look.plan_description(&mut plan, remote);
        Ok(plan)
    }
}

impl<'a> Wanted<'a> {
    fn read(get: impl Fn(&str) -> Option<&'a Value>) -> Self {
        let listed =
            get("values").and_then(Value::as_list).into_iter().flat_map(|list| list.iter());
        let mut values = Vec::new();
        for value in get("value").into_iter().chain(listed).filter_map(Value::as_str) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        Self { option: get("option").and_then(Value::as_str).unwrap_or_default(), values }
    }

    fn in_line<'l>(&self, line: &'l str) -> Option<Setting<'l>> {
        let uncommented = line.trim_start().strip_prefix(['#', ';']);
        let rest = uncommented.unwrap_or(line).trim_start().strip_prefix(self.option)?.trim_start();
        let value = if rest.is_empty() { None } else { Some(rest.strip_prefix('=')?.trim_start()) };
        Some(Setting { is_active: uncommented.is_none(), value })
    }

    fn has(&self, setting: &Setting<'_>) -> bool {
        self.values.contains(&setting.value.unwrap_or_default())
    }
}

impl Ini<'_> {
    fn is_present(&self) -> bool {
        self.args.text("state") == "present"
    }

    fn edit(&self, text: &str) -> Edited {
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let old = lines.clone();
        // An empty file counts as one blank line.
        if lines.is_empty() && self.is_present() {
            lines.push(String::new());
        }
        let (has_option, has_header) = (!self.wanted.option.is_empty(), !self.name().is_empty());
        let message = match (self.section(&lines), self.is_present()) {
            (None, false) => "",
            (None, true) => self.append(&mut lines),
            (Some(body), false) if !has_option => {
                lines.drain(body.start - usize::from(has_header)..body.end);
                "section removed"
            }
            (Some(_), true) if !has_option => "",
            (Some(range), is_present) => {
                let mut body: Vec<String> = lines.drain(range.clone()).collect();
                let added = if is_present { self.set(&mut body) } else { self.remove(&mut body) };
                lines.splice(range.start..range.start, body);
                if added { "option added" } else { "option changed" }
            }
        };
        Edited::new(if lines == old { text.to_owned() } else { joined(lines) }, message)
    }

    fn name(&self) -> &str {
        self.args.text("section").trim()
    }

    /// The lines under the first header that has the name and meets the conditions.
    fn section(&self, lines: &[String]) -> Option<Range<usize>> {
        let is_named = |line: &str| {
            let rest =
                line.strip_prefix('[').and_then(|it| it.trim_start().strip_prefix(self.name()));
            rest.is_some_and(|rest| rest.trim_start().starts_with(']'))
        };
        let starts = (0..=lines.len()).filter(|start| match self.name() {
            "" => *start == 0,
            _ => *start > 0 && is_named(&lines[start - 1]),
        });
        let end = |start| (start..lines.len()).find(|index| lines[*index].starts_with('['));
        starts.map(|start| start..end(start).unwrap_or(lines.len())).find(|body| {
            self.conditions.iter().all(|condition| {
                let mut settings =
                    lines[body.clone()].iter().filter_map(|it| condition.in_line(it));
                settings.any(|setting| condition.values.is_empty() || condition.has(&setting))
            })
        })
    }

    fn line(&self, option: &str, value: Option<&str>) -> String {
        let equals = if self.args.flag("no_extra_spaces") { "=" } else { " = " };
        value.map_or_else(|| option.to_owned(), |value| format!("{option}{equals}{value}"))
    }

    /// The values that `wanted` needs a line for. `None` is the option by itself.
    fn needed<'w>(&self, wanted: &Wanted<'w>) -> Vec<Option<&'w str>> {
        match wanted.values[..] {
            [] if self.args.flag("allow_no_value") => vec![None],
            _ => wanted.values.iter().copied().map(Some).collect(),
        }
    }

    fn append(&self, lines: &mut Vec<String>) -> &'static str {
        lines.push(format!("[{}]", self.args.text("section")));
        let (same, others): (Vec<_>, Vec<_>) =
            self.conditions.iter().partition(|condition| condition.option == self.wanted.option);
        for condition in others {
            lines.extend(
                self.needed(condition).into_iter().map(|it| self.line(condition.option, it)),
            );
        }
        if self.wanted.option.is_empty() {
            return "only section added";
        }
        let mut values = self.needed(&self.wanted);
        for value in same.iter().flat_map(|it| &it.values).filter(|_| !self.args.flag("exclusive"))
        {
            values.extend(Some(Some(*value)).filter(|value| !values.contains(value)));
        }
        lines.extend(values.into_iter().map(|value| self.line(self.wanted.option, value)));
        "section and option added"
    }

    fn remove(&self, body: &mut Vec<String>) -> bool {
        let goes =
            |it: Setting<'_>| it.is_active && (self.args.flag("exclusive") || self.wanted.has(&it));
        body.retain(|line| !self.wanted.in_line(line).is_some_and(goes));
        false
    }

    /// Lines that have a wanted value keep their place. Others of the option are reused for the
    /// values that are left, or go. Says whether a line had to be added.
    fn set(&self, body: &mut Vec<String>) -> bool {
        let (args, option) = (self.args, self.wanted.option);
        let mut left = self.needed(&self.wanted);
        let mut spare = Vec::new();
        for (index, line) in body.iter_mut().enumerate() {
            let setting = self.wanted.in_line(line);
            let Some(setting) =
                setting.filter(|it| it.is_active || args.flag("modify_inactive_option"))
            else {
                continue;
            };
            let value = setting.value.unwrap_or_default();
            let Some(place) = left.iter().position(|it| it.is_none_or(|it| it == value)) else {
                // A comment that is just the option's name may be prose.
                spare.extend((setting.is_active || setting.value.is_some()).then_some(index));
                continue;
            };
            let new =
                left.remove(place).filter(|it| !it.is_empty() || !args.flag("allow_no_value"));
            if !(args.flag("ignore_spaces")
                && setting.is_active
                && new.unwrap_or_default() == value)
            {
                *line = self.line(option, new);
            }
        }
        if args.flag("exclusive") && !args.flag("allow_no_value") {
            let (reused, surplus) = spare.split_at(spare.len().min(left.len()));
            for (index, value) in reused.iter().zip(left.drain(..reused.len())) {
                body[*index] = self.line(option, value);
            }
            surplus.iter().rev().for_each(|index| drop(body.remove(*index)));
        }
        let is_content = |line: &String| line.trim_start().starts_with(|c| c != '#' && c != ';');
        let end = body.iter().rposition(is_content).map_or(0, |last| last + 1);
        body.splice(end..end, left.iter().map(|value| self.line(option, *value)));
        !left.is_empty()
    }
}
