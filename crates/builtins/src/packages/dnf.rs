//! `dnf`, `dnf5` and `yum`, through whichever of those programs the host has.

use std::cell::RefCell;
use std::collections::BTreeSet;

use stead_host::{Output, Script};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Report, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::remote::{Remote, Sections, script, switch};
use crate::words::{Words, operands};

use super::transaction::{Manager, Transaction, answered, ask_each, checked};
use super::{STATES, is_removal};

pub(super) const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str).aliases(&["pkg"]),
    Arg::str("state").choices(STATES),
    Arg::str("list"),
    Arg::bool("update_cache").aliases(&["expire-cache"]),
    Arg::bool("allow_downgrade"),
    Arg::bool("allowerasing"),
    Arg::bool("autoremove"),
    Arg::bool("best"),
    Arg::bool("nobest"),
    Arg::bool("bugfix"),
    Arg::bool("security"),
    Arg::bool("cacheonly"),
    Arg::str("conf_file"),
    Arg::str("disable_excludes"),
    Arg::bool("disable_gpg_check"),
    Arg::list("disable_plugin", Kind::Str),
    Arg::list("enable_plugin", Kind::Str),
    Arg::list("disablerepo", Kind::Str),
    Arg::list("enablerepo", Kind::Str),
    Arg::list("exclude", Kind::Str),
    Arg::bool("download_only"),
    Arg::str("download_dir"),
    Arg::str("installroot").default("/"),
    Arg::bool("install_weak_deps").default("true"),
    Arg::str("releasever"),
    Arg::bool("skip_broken"),
    Arg::bool("update_only"),
    Arg::bool("sslverify").default("true"),
    Arg::bool("validate_certs").default("true"),
    // Any value of these holds: the host's own program is used, and it waits for its lock.
    Arg::str("use_backend")
        .aliases(&["use"])
        .choices(&["auto", "dnf", "dnf4", "dnf5", "yum", "yum4"]),
    Arg::int("lock_timeout"),
    Arg::bool("auto_install_module_deps"),
];

/// A pattern may match more than is installed, so it counts only for a removal.
pub(super) const IS_INSTALLED: &str = r#"case $_name in
@* | *.rpm) false ;;
*[*?[]*) [ -n "$patterns" ] && [ -n "$(rpm --root "${root:-/}" -qa "$_name")" ] ;;
*) rpm --root "${root:-/}" -q "$_name" || rpm --root "${root:-/}" -q --whatprovides "$_name" ;;
esac"#;

const PROGRAM: &str = r#"for _dnf in dnf5 dnf yum ''; do ! _has "$_dnf" || break; done
[ -n "$_dnf" ] || { echo 'the host has neither dnf nor yum' >&2; exit 1; }; _s program; echo $_dnf"#;

const PACKAGES: &str = r#"_s packages; rpm --root "$root" -qa --qf '%{NAME}-%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}.%{ARCH}\n'"#;

/// `_try KEY WORDS...` prints the table of a transaction and declines it, which exits with 1.
const TRY: &str = r#"_try() { _s "$1"; shift; _said=$($_dnf --assumeno "$@" 2>&1) || case $_said in
*'Operation aborted'* | *'Exiting on user'*) ;; *) printf '%s\n' "$_said" >&2; exit 1 ;; esac; printf %s "$_said"; }"#;

pub(super) struct Dnf;

struct Task<'a> {
    args: Args,
    remote: Remote<'a>,
    /// What was installed before the commands ran.
    before: RefCell<String>,
}

impl Module for Dnf {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.dnf")
            .also_named(&["ansible.builtin.dnf5", "ansible.builtin.yum"])
            .args(ARGS)
            .mutually_exclusive(&["name", "list"])
            .mutually_exclusive(&["best", "nobest"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        plan(args.clone(), Remote::of(context)?)
    }
}

pub(super) fn plan(args: Args, remote: Remote<'_>) -> Result<Plan<'_>> {
    operands(&args, &["list"])?;
    let is_odd = |name: &&str| {
        name.starts_with('-')
            || name.contains('\n')
            || name.contains(' ') && !name.contains(['@', '<', '>', '=', '/'])
    };
    if let Some(name) = names(&args).into_iter().find(is_odd) {
        let error = args.error("name", format!("`{name}` is not the name of one package"));
        return Err(error.hint("give several as a list").into());
    }
    if args.flag("autoremove") && args.is_given("state") && !is_removal(&args) {
        return Err(args
            .error("autoremove", "`autoremove` goes alone or with `state: absent`")
            .into());
    }
    let task = Task { args, remote, before: RefCell::default() };
    if let Some(what) = task.args.str("list") {
        return Ok(Plan::reporting(dict! { "msg" => "", "results" => task.list(what)? }));
    }
    let update =
        task.start().then("$_dnf -y").words(task.options().with(["makecache", "--refresh"]).0);
    let refresh =
        move |_: &mut Report| remote.run("update the package lists", &update).map(|_| false);
    let refresh = task.args.flag("update_cache").then(|| (Box::new(refresh) as _, false));
    task.plan(remote, refresh)
}

fn names(args: &Args) -> Vec<&str> {
    let names = args.strings("name").into_iter().flat_map(|names| names.split(','));
    names.map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// The rows of a transaction's table: the heading, the name, and the whole name of the package.
fn rows(table: &str) -> Vec<(&str, &str, String)> {
    let table = table.split("Transaction Summary").next().filter(|start| start.len() < table.len());
    let (mut rows, mut heading, mut words) = (Vec::new(), "", Vec::new());
    for line in table.unwrap_or_default().lines() {
        if !line.starts_with(' ') {
            heading = line.strip_suffix(':').unwrap_or_default();
            words.clear();
        } else if !heading.is_empty()
            && !heading.starts_with("Skipping")
            && !heading.contains("Groups")
            && !line.starts_with("  ")
            || words.len() == 1
        {
            words.extend(line.split_whitespace());
            // A long name has a line to itself.
            match words[..] {
                [name, arch, version, ..] => rows.push((
                    heading,
                    name,
                    format!("{name}-{}.{arch}", version.trim_start_matches("0:")),
                )),
                [name, stream] => rows.push((heading, name, format!("{name}:{stream}"))),
                _ => continue,
            }
            words.clear();
        }
    }
    rows
}

impl Task<'_> {
    fn start(&self) -> Script {
        script().var("root", self.args.text("installroot")).then(PROGRAM).then(TRY)
    }

    /// Those that every command takes.
    fn options(&self) -> Words {
        let args = &self.args;
        let set = |name: &str, value: Option<bool>| {
            value.map(|value| format!("--setopt={name}={}", u8::from(value)))
        };
        let has_url = names(args).into_iter().any(crate::web::is_url);
        let lists = [
            ("disablerepo", "disablerepo"),
            ("enablerepo", "enablerepo"),
            ("exclude", "exclude"),
            ("disable_plugin", "disableplugin"),
            ("enable_plugin", "enableplugin"),
        ];
        let lists = lists.into_iter().flat_map(|(name, option)| {
            args.strings(name)
                .into_iter()
                .filter(|item| !item.is_empty())
                .map(move |item| format!("--{option}={item}"))
        });
        Words::default()
            .options(
                args,
                &[
                    ("conf_file", "--config"),
                    ("releasever", "--releasever"),
                    ("cacheonly", "--cacheonly"),
                    ("disable_gpg_check", "--nogpgcheck"),
                ],
            )
            .value("--installroot", args.str("installroot").filter(|root| *root != "/"))
            .with(lists)
            .with(args.str("disable_excludes").map(|which| format!("--disableexcludes={which}")))
            .with(set("best", args.bool("best").or(args.bool("nobest").map(|no| !no))))
            .with(set("strict", args.flag("skip_broken").then_some(false)))
            .with(set(
                "sslverify",
                (!args.flag("sslverify") || has_url && !args.flag("validate_certs"))
                    .then_some(false),
            ))
            .with(set("localpkg_gpgcheck", Some(!args.flag("disable_gpg_check"))))
            .with(set("install_weak_deps", args.bool("install_weak_deps")))
            .with(set("clean_requirements_on_remove", Some(args.flag("autoremove"))))
    }

    fn operation(&self, verb: &str, names: &[&str]) -> Words {
        let mut words = self.options().with([verb]);
        if matches!(verb, "install" | "upgrade") {
            words = words.options(
                &self.args,
                &[("allowerasing", "--allowerasing"), ("download_only", "--downloadonly")],
            );
            words = words.value(
                "--destdir",
                self.args.str("download_dir").filter(|_| self.args.flag("download_only")),
            );
        }
        if verb == "upgrade" {
            words =
                words.options(&self.args, &[("bugfix", "--bugfix"), ("security", "--security")]);
        }
        words.with(names.iter().filter(|name| verb != "upgrade" || **name != "*"))
    }

    fn rehearse(&self, verb: &str, names: &[&str]) -> Result<String> {
        let script = self.start().then("_try table").words(self.operation(verb, names).0);
        let output =
            checked(&format!("{verb} {}", names.join(", ")), self.remote.host.run(&script)?)?;
        Ok(Sections::parse(&output.stdout).text("table").to_owned())
    }

    fn list(&self, what: &str) -> Result<Vec<Dict>> {
        const FIELDS: [&str; 6] = ["name", "arch", "epoch", "version", "release", "repo"];
        let dnf = |script: Script| script.then("$_dnf -q").words(self.options().0);
        let query =
            ["repoquery", "--qf", "%{name}|%{arch}|%{epoch}|%{version}|%{release}|%{repoid}\n"];
        let start = self.start().then("_s list");
        let script = match what {
            "repos" | "repositories" => dnf(start).words(["repolist"]),
            "installed" | "available" | "upgrades" | "updates" => dnf(start)
                .words(query)
                .words([format!("--{}", what.replace("updates", "upgrades"))]),
            name => dnf(dnf(start).words(query).words(["--installed", name]).or_exit())
                .words(query)
                .words([name]),
        };
        let found = self.remote.ask("list the packages", &script)?;
        let lines = found
            .text("list")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("repo id"));
        let entries = lines.map(|line| match line.split('|').collect::<Vec<_>>()[..] {
            [name, arch, epoch, version, release, repo] => {
                let whole = format!("{epoch}:{name}-{version}-{release}.{arch}");
                let state = if repo == "@System" { "installed" } else { "available" };
                let fields: Dict = FIELDS.into_iter().zip(line.split('|')).collect();
                fields.with("envra", &whole).with("nevra", whole).with("yumstate", state)
            }
            _ => dict! { "repoid" => line.split(' ').next(), "state" => "enabled" },
        });
        Ok(entries.collect())
    }
}

impl<'a> Manager<'a> for Task<'a> {
    fn resolve(&self) -> Result<Transaction> {
        let (args, names) = (&self.args, names(&self.args));
        let (absent, latest) =
            (is_removal(args) || args.flag("autoremove"), args.text("state") == "latest");
        let patterns = absent || args.flag("update_only") || latest && names == ["*"];
        let probe = self.start().var("patterns", switch(patterns)).then(PACKAGES);
        let mut probe = ask_each(probe, "installed", &names, IS_INSTALLED);
        if latest && !names.is_empty() {
            probe = probe
                .then(r#"[ -n "$_lacks" ] || _try upgrade"#)
                .words(self.operation("upgrade", &names).0);
        } else if args.flag("autoremove") {
            probe = probe.then("_try autoremove").words(self.operation("autoremove", &[]).0);
        }
        let found = self.remote.ask("list the packages", &probe)?;
        self.before.replace(found.text("packages").to_owned());
        let [mut had, mut lacked] =
            [true, false].map(|wanted| answered(&found, "installed", &names, wanted));
        if absent || latest {
            had.extend(lacked.iter().filter(|name| name.starts_with('@')));
        }
        if absent || args.flag("update_only") {
            lacked.clear();
        }
        let mut work = Transaction::default();
        let operations = [
            ("remove", had.clone(), absent && !had.is_empty()),
            ("autoremove", Vec::new(), args.flag("autoremove")),
            ("install", lacked.clone(), !lacked.is_empty()),
            ("upgrade", had.clone(), latest && !had.is_empty()),
        ];
        for (verb, mut names, _) in operations.into_iter().filter(|(.., needed)| *needed) {
            let mut table = found
                .get(verb)
                .map_or_else(|| self.rehearse(verb, &names), |table| Ok(table.to_owned()))?;
            let (count, newer) = (names.len(), rows(&table));
            let is_older = |spec: &str| {
                newer.iter().any(|(heading, name, _)| {
                    *heading == "Downgrading"
                        && spec
                            .rsplit('/')
                            .next()
                            .is_some_and(|spec| spec.starts_with(&format!("{name}-")))
                })
            };
            names.retain(|spec| args.flag("allow_downgrade") || !is_older(spec));
            if names.len() < count {
                table = if names.is_empty() { String::new() } else { self.rehearse(verb, &names)? };
            }
            let rows = rows(&table);
            work.commands.extend((!rows.is_empty()).then(|| {
                Words::of([found.text("program"), "-y"]).with(self.operation(verb, &names).0)
            }));
            work.lines.extend(rows.into_iter().map(|(heading, _, package)| match heading {
                _ if args.flag("download_only") => format!("Downloaded: {package}"),
                _ if heading.starts_with("Removing") => format!("Removed: {package}"),
                _ => format!("Installed: {package}"),
            }));
        }
        let message =
            match (names.is_empty() && args.flag("update_cache"), work.commands.is_empty()) {
                (true, _) => "Cache updated",
                (false, true) => "Nothing to do",
                (false, false) => "",
            };
        work.fields = dict! { "msg" => message, "rc" => 0, "results" => work.lines.clone() };
        Ok(work)
    }

    fn conclude(&self, _output: &Output, report: &mut Report) -> Result<()> {
        if self.args.flag("download_only") {
            return Ok(());
        }
        let (found, before) = (
            self.remote.ask("list the packages", &self.start().then(PACKAGES))?,
            self.before.take(),
        );
        let [before, after] = [&before, found.text("packages")].map(|text| {
            text.lines().filter(|line| !line.starts_with("gpg-pubkey-")).collect::<BTreeSet<_>>()
        });
        let installed = after.difference(&before).map(|package| format!("Installed: {package}"));
        let removed = before.difference(&after).map(|package| format!("Removed: {package}"));
        report.set("results", installed.chain(removed).collect::<Value>());
        Ok(())
    }
}
