//! Alpine's packages.

use stead_host::Output;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::{Value, dict};

use crate::Result;
use crate::remote::Remote;
use crate::words::{Words, needing, operands};

use super::transaction::{Manager, Transaction, answered, ask_each, keep_output, run};
use super::{STATES, is_removal};

pub(super) const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str),
    Arg::str("state").default("present").choices(STATES),
    Arg::bool("update_cache").default("false"),
    Arg::bool("upgrade").default("false"),
    Arg::bool("available").default("false"),
    Arg::bool("no_cache").default("false"),
    Arg::list("repository", Kind::Str),
    Arg::str("world").default("/etc/apk/world"),
];

pub(super) struct Apk;

struct Task<'a>(Args, Remote<'a>);

impl Module for Apk {
    fn spec(&self) -> Spec {
        Spec::new("community.general.apk").args(ARGS).mutually_exclusive(&["name", "upgrade"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        plan(args.clone(), Remote::of(context)?)
    }
}

pub(super) fn plan(args: Args, remote: Remote<'_>) -> Result<Plan<'_>> {
    operands(&args, &["name"])?;
    let only_updates = args.list("name").is_empty() && !args.flag("upgrade");
    let update = apk(&args).with(["update"]);
    let refresh = move |report: &mut Report| {
        let output = run(remote, &[update])?;
        if only_updates {
            keep_output(&output, report);
        }
        Ok(only_updates)
    };
    let refresh = args.flag("update_cache").then(|| (Box::new(refresh) as _, only_updates));
    Task(args, remote).plan(remote, refresh)
}

fn apk(args: &Args) -> Words {
    let words = Words::of(["apk"]).flag("--no-cache", args.flag("no_cache"));
    let add =
        |words: Words, url| words.with(["--repository", url, "--repositories-file", "/dev/null"]);
    args.strings("repository").into_iter().fold(words, add)
}

/// The names in lines such as `(1/2) Installing curl (8.5.0-r0)`.
fn packages(output: &str) -> Vec<&str> {
    let steps = output.lines().filter(|line| line.starts_with('('));
    steps.filter_map(|line| line.split_once(") ")?.1.split(' ').nth(1)).collect()
}

impl Task<'_> {
    fn upgrade(&self) -> Result<Transaction> {
        let words = apk(&self.0).with(["upgrade"]).flag("--available", self.0.flag("available"));
        let output = run(self.1, &[words.clone().with(["--simulate"])])?;
        let lines = Words::of(packages(&output.stdout_text())).0;
        let message =
            if lines.is_empty() { "packages already upgraded" } else { "upgraded packages" };
        let fields = dict! {
            "msg" => message, "packages" => lines.clone(), "stdout" => output.stdout_text(), "stderr" => output.stderr_text(),
        };
        Ok(Transaction {
            commands: if lines.is_empty() { Vec::new() } else { vec![words] },
            lines,
            fields,
        })
    }
}

impl<'a> Manager<'a> for Task<'a> {
    fn resolve(&self) -> Result<Transaction> {
        let (args, names) = (&self.0, self.0.strings("name"));
        if args.flag("upgrade") {
            return self.upgrade();
        }
        let mut probe =
            ask_each(needing("apk"), "installed", &names, r#"apk info --installed "$_name""#);
        probe = probe.var("world", args.text("world")).then(r#"_s world; cat <"$world" || exit"#);
        if args.text("state") == "latest" {
            probe =
                probe.then("_s versions").then_command(apk(args).with(["version"]).with(&names).0);
        }
        let found = self.1.ask("list the packages", &probe.then("exit 0"))?;
        let (open, done, words) = if is_removal(args) {
            (answered(&found, "installed", &names, true), "removed", vec!["del", "--purge"])
        } else {
            // Only what is in the world file is safe from being removed as no longer needed.
            let is_kept = |name: &str| {
                let mut entries = found.text("world").split_whitespace();
                entries.any(|entry| {
                    entry == name || entry.split(['@', '=', '<', '>', '~']).next() == Some(name)
                })
            };
            let is_old = |name: &str| {
                let mut old =
                    found.text("versions").lines().filter_map(|line| line.split_once(" < "));
                old.any(|(package, _)| package.rsplitn(3, '-').nth(2) == Some(name))
            };
            let (mut open, kept): (Vec<&str>, Vec<&str>) =
                names.iter().partition(|name| !is_kept(name));
            let missing = open.len();
            open.extend(kept.into_iter().filter(|name| is_old(name)));
            let words = if open.len() > missing { vec!["add", "--upgrade"] } else { vec!["add"] };
            (open, "installed", words)
        };
        let message = match (&names[..], &open[..]) {
            ([], _) if args.flag("update_cache") => "updated repository indexes".to_owned(),
            (_, []) => format!("package(s) already {done}"),
            _ => format!("{done} {} package(s)", Value::from(open.clone())),
        };
        let commands =
            if open.is_empty() { Vec::new() } else { vec![apk(args).with(words).with(&open)] };
        Ok(Transaction { commands, lines: Words::of(open).0, fields: dict! { "msg" => message } })
    }

    fn conclude(&self, output: &Output, report: &mut Report) -> Result<()> {
        keep_output(output, report);
        report.set("packages", packages(&output.stdout_text()));
        // apk exits with 0 when it keeps a package that another one needs.
        if is_removal(&self.0) && !self.resolve()?.commands.is_empty() {
            return Err(Failure::new(format!(
                "apk kept a package: {}",
                output.stdout_text().trim()
            )));
        }
        Ok(())
    }
}
