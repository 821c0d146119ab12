//! The access and modification times that `file` sets.

use jiff::fmt::strtime;
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Args, Plan};
use stead_template::dict;

use crate::Result;
use crate::fs::Look;
use crate::remote::{Remote, with_properties};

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

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the commands that set the times.
    pub(super) fn apply(&self, script: Script, operand: &str) -> Script {
        self.0.iter().fold(script, |script, (_, flag, time)| {
            let script = script.then_command(["touch", "-c", flag]);
            match time {
                Time::Now => script,
                Time::At(time) => script.words(["-t", &time.strftime("%Y%m%d%H%M.%S").to_string()]),
            }
            .words([operand])
            .or_exit()
        })
    }

    /// Adds a step if what is at `look` has other times.
    pub(super) fn plan<'a>(&self, plan: &mut Plan<'a>, remote: Remote<'a>, look: &Look) {
        let Some(entry) = &look.entry else { return };
        let (mut before, mut after) =
            (dict! { "path" => &look.path }, dict! { "path" => &look.path });
        for (name, _, time) in &self.0 {
            let current = if *name == "atime" { &entry.accessed } else { &entry.modified };
            before.insert(*name, &current.local);
            match time {
                Time::Now => after.insert(*name, "now"),
                Time::At(time) => after.insert(*name, time.strftime(LOCAL).to_string()),
            };
        }
        if before != after {
            let change = with_properties(Change::new(&look.path, Effect::Update), before, after);
            let doing = format!("set the times of {}", look.path);
            let script = self.apply(Script::default(), &look.operand());
            plan.step(change, move |_| remote.run(&doing, &script).map(drop));
        }
    }
}
