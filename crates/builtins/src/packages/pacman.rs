//! Arch's packages.

use stead_host::{Output, Script};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Report, Spec};

use crate::Result;
use crate::remote::{Remote, Sections};
use crate::words::{Words, needing, operands};

use super::transaction::{Manager, Transaction, keep_output, run};
use super::{STATES, is_removal};

pub(super) const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str).aliases(&["package", "pkg"]),
    Arg::str("state").default("present").choices(STATES),
    Arg::bool("force").default("false"),
    Arg::bool("remove_nosave").default("false"),
    Arg::bool("update_cache"),
    Arg::bool("upgrade"),
    Arg::str("executable").default("pacman"),
    Arg::str("extra_args"),
    Arg::str("update_cache_extra_args"),
    Arg::str("upgrade_extra_args"),
    Arg::path("root"),
    Arg::path("cachedir"),
    Arg::path("config"),
    Arg::str("reason").choices(&["dependency", "explicit"]),
    Arg::str("reason_for").default("new").choices(&["all", "new"]),
];

/// `$@` is the command. An empty answer has the status 1.
const LOOK: &str = r#"_s installed; "$@" -Qq; _s explicit; "$@" -Qqe; _s upgrades; "$@" -Qu; _s groups; "$@" -Sgg; exit 0"#;

pub(super) struct Pacman;

struct Task<'a>(Args, Remote<'a>);

impl Module for Pacman {
    fn spec(&self) -> Spec {
        Spec::new("community.general.pacman")
            .args(ARGS)
            .required_one_of(&["name", "update_cache", "upgrade"])
            .mutually_exclusive(&["name", "upgrade"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        plan(args.clone(), Remote::of(context)?)
    }
}

pub(super) fn plan(args: Args, remote: Remote<'_>) -> Result<Plan<'_>> {
    operands(&args, &["name", "executable"])?;
    let (list, force) = (pacman(&args).with(["-Sl"]), args.flag("force"));
    let update = pacman(&args)
        .with([if force { "-Syy" } else { "-Sy" }])
        .with(Words::split(&args, "update_cache_extra_args")?.0);
    let refresh = move |report: &mut Report| {
        let listing = || remote.host.run(&Script::command(&list.0)).map(|output| output.stdout);
        let before = listing()?;
        keep_output(&run(remote, &[update])?, report);
        let changed = force || listing()? != before;
        report.set("cache_updated", changed);
        Ok(changed)
    };
    let refresh = args.flag("update_cache").then(|| (Box::new(refresh) as _, true));
    Task(args, remote).plan(remote, refresh)
}

fn pacman(args: &Args) -> Words {
    let places = [("config", "--config"), ("root", "--root"), ("cachedir", "--cachedir")];
    Words::of([args.text("executable")]).options(args, &places)
}

fn lists(found: &Sections, key: &str, name: &str) -> bool {
    found
        .text(key)
        .lines()
        .any(|line| line.split(' ').next() == Some(name) && !line.ends_with("[ignored]"))
}

impl Task<'_> {
    fn command(&self, verb: &[&str], extra: &str) -> Result<Words> {
        Ok(pacman(&self.0)
            .with(verb)
            .with(["--noconfirm", "--noprogressbar"])
            .with(Words::split(&self.0, extra)?.0))
    }

    /// The packages that `words` would touch. Other lines have spaces in them.
    fn rehearse(&self, words: &Words, format: &str) -> Result<Vec<String>> {
        let output = run(self.1, &[words.clone().with(["--print-format", format])])?;
        Ok(Words::of(output.stdout_text().lines().filter(|line| !line.contains(' '))).0)
    }

    fn remove(&self, names: &[&str], found: &Sections, work: &mut Transaction) -> Result<String> {
        let open: Vec<&&str> =
            names.iter().filter(|name| lists(found, "installed", name)).collect();
        if open.is_empty() {
            return Ok("package(s) already absent".into());
        }
        let words =
            self.command(&["-R"], "extra_args")?.flag("-dd", self.0.flag("force")).with(open);
        work.lines = self.rehearse(&words, "%n-%v")?;
        work.commands.push(words.flag("--nosave", self.0.flag("remove_nosave")));
        Ok(format!("Removed {} package(s)", work.lines.len()))
    }

    fn install(&self, names: &[&str], found: &Sections, work: &mut Transaction) -> Result<String> {
        let args = &self.0;
        let is_open = |name: &&&str| {
            !lists(found, "installed", name)
                || args.text("state") == "latest" && lists(found, "upgrades", name)
        };
        let (files, listed): (Vec<&str>, Vec<&str>) =
            names.iter().filter(is_open).partition(|name| name.contains(".pkg.tar"));
        for (verb, open) in
            [("-S", listed), ("-U", files)].into_iter().filter(|(_, open)| !open.is_empty())
        {
            let words = self.command(&[verb, "--needed"], "extra_args")?.with(open);
            let packages = self.rehearse(&words, "%n")?;
            work.commands.extend((!packages.is_empty()).then_some(words));
            work.lines.extend(packages);
        }
        if let Some(explicit) = args.str("reason").map(|reason| reason == "explicit") {
            let differs = |name: &&str| {
                if lists(found, "installed", name) {
                    args.text("reason_for") == "all" && lists(found, "explicit", name) != explicit
                } else {
                    work.lines.iter().any(|new| new == name)
                }
            };
            let marked: Vec<&str> = names.iter().copied().filter(differs).collect();
            let words = pacman(args)
                .with(["-D", if explicit { "--asexplicit" } else { "--asdeps" }])
                .with(&marked);
            work.commands.extend((!marked.is_empty()).then_some(words));
            work.lines.extend(Words::of(marked).0);
        }
        work.lines.sort();
        work.lines.dedup();
        Ok(match work.lines.len() {
            0 => "package(s) already installed".into(),
            count => format!("Installed {count} package(s)"),
        })
    }
}

impl<'a> Manager<'a> for Task<'a> {
    fn resolve(&self) -> Result<Transaction> {
        let args = &self.0;
        let probe =
            needing(args.text("executable")).then("set --").words(pacman(args).0).then(LOOK);
        let found = self.1.ask("list the packages", &probe)?;
        let members = |name| {
            let pairs = found.text("groups").lines().filter_map(|line| line.split_once(' '));
            let members: Vec<&str> =
                pairs.filter(|(group, _)| *group == name).map(|(_, member)| member).collect();
            if members.is_empty() { vec![name] } else { members }
        };
        let names: Vec<&str> = args.strings("name").into_iter().flat_map(members).collect();
        let mut work = Transaction::default();
        let message = if args.flag("upgrade") {
            let old = found
                .text("upgrades")
                .lines()
                .filter(|line| line.contains(" -> ") && !line.ends_with("[ignored]"));
            work.lines = Words::of(old.filter_map(|line| line.split(' ').next())).0;
            work.commands.extend(
                (!work.lines.is_empty()).then_some(self.command(&["-Suq"], "upgrade_extra_args")?),
            );
            Some(
                if work.lines.is_empty() { "Nothing to upgrade" } else { "System upgraded" }
                    .to_owned(),
            )
        } else if names.is_empty() {
            (!args.flag("update_cache")).then(|| "Nothing to do".to_owned())
        } else if is_removal(args) {
            Some(self.remove(&names, &found, &mut work)?)
        } else {
            Some(self.install(&names, &found, &mut work)?)
        };
        let message =
            Words::default().flag("Updated package db", args.flag("update_cache")).with(message);
        work.fields.insert("msg", message.0.join("\n"));
        if !names.is_empty() || !work.lines.is_empty() {
            work.fields.insert("packages", work.lines.clone());
        }
        Ok(work)
    }

    fn conclude(&self, output: &Output, report: &mut Report) -> Result<()> {
        keep_output(output, report);
        Ok(())
    }
}
