//! The access and modification times that `file` sets.

use jiff::fmt::strtime;
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Args, Plan};
use stead_template::{Dict, dict};

use crate::Result;
use crate::fs::{Entry, Found, Kind, Look, listing, walk};
use crate::remote::{Remote, with_properties};
use crate::words::Words;

const LOCAL: &str = "%Y-%m-%d %H:%M:%S";

enum Time {
    Now,
    /// By the host's clock.
    At(jiff::civil::DateTime),
}

/// Each time that is to be set, with its name and its flag for `touch`.
pub(super) struct Times(Vec<(&'static str, &'static str, Time)>);

impl Times {
    pub(super) fn from_args(args: &Args) -> Result<Self> {
        let default = if args.str("state") == Some("touch") { "now" } else { "preserve" };
        let mut times = Vec::new();
        for (arg, name, flag) in
            [("access_time", "atime", "-a"), ("modification_time", "mtime", "-m")]
        {
            let format = args.text(&format!("{arg}_format"));
            let time = match args.str(arg).unwrap_or(default) {
                "preserve" => continue,
                "now" => Time::Now,
                text => strtime::parse(format, text)
                    .and_then(|parsed| parsed.to_datetime())
                    .map(Time::At)
                    .map_err(|_| {
                        args.error(arg, format!("`{text}` is not a time of the form {format}"))
                    })?,
            };
            times.push((name, flag, time));
        }
        Ok(Self(times))
    }

    /// Adds the commands that set the times.
    pub(super) fn apply(&self, script: Script, operand: &str) -> Script {
        self.touches()
            .fold(script, |script, touch| script.then_command(touch).words([operand]).or_exit())
    }

    fn touches(&self) -> impl Iterator<Item = Vec<String>> {
        // Whoever may write to a file may set both of its times to now, but not one alone.
        let is_plain = matches!(self.0[..], [(.., Time::Now), (.., Time::Now)]);
        self.0.iter().skip(is_plain.into()).map(move |(_, flag, time)| {
            let stamp = match time {
                Time::Now => None,
                Time::At(time) => Some(time.strftime("%Y%m%d%H%M.%S")),
            };
            Words::of(["touch", "-c"]).flag(flag, !is_plain).value("-t", stamp).0
        })
    }

    /// Adds a step if anything below `root`, other than a link, has other times.
    pub(super) fn plan_below<'a>(
        &self,
        plan: &mut Plan<'a>,
        remote: Remote<'a>,
        root: &Look,
    ) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (operand, mut differs) = (format!("{}/", root.operand()), false);
        walk(remote, &listing(Script::default().var("_p", &operand), None, false), |found| {
            if let Found::Entry { entry, .. } = found {
                let (before, after) = self.compared(&root.path, &entry);
                differs |= entry.kind != Kind::Link && before != after;
            }
        })?;
        if differs {
            let script = self.touches().fold(Script::default(), |script, touch| {
                let find = ["find", &operand, "-mindepth", "1", "!", "-type", "l", "-exec"];
                script.then_command(find).words(touch).words(["{}", "+"]).or_exit()
            });
            let change = Change::new(format!("the times below {}", root.path), Effect::Update);
            plan.step(change, move |_| remote.run("set the times", &script).map(drop));
        }
        Ok(())
    }

    /// The two sides of a diff.
    fn compared(&self, path: &str, entry: &Entry) -> (Dict, Dict) {
        let (mut before, mut after) = (dict! { "path" => path }, dict! { "path" => path });
        for (name, _, time) in &self.0 {
            let current = if *name == "atime" { &entry.accessed } else { &entry.modified };
            before.insert(*name, &current.local);
            match time {
                Time::Now => after.insert(*name, "now"),
                Time::At(time) => after.insert(*name, time.strftime(LOCAL).to_string()),
            };
        }
        (before, after)
    }

    /// Adds a step if what is at `look` has other times.
    pub(super) fn plan<'a>(&self, plan: &mut Plan<'a>, remote: Remote<'a>, look: &Look) {
        let Some(entry) = &look.entry else { return };
        let (before, after) = self.compared(&look.path, entry);
        if before != after {
            let change = with_properties(Change::new(&look.path, Effect::Update), before, after);
            let doing = format!("set the times of {}", look.path);
            let script = self.apply(Script::default(), &look.operand());
            plan.step(change, move |_| remote.run(&doing, &script).map(drop));
        }
    }
}
