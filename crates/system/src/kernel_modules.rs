//! Loading kernel modules, now and at boot, and keeping them from being loaded.

use stead_builtins::Result;
use stead_builtins::config::{Config, joined, read, reading, with_line};
use stead_builtins::remote::{Remote, Sections, script};
use stead_builtins::words::{Words, file_names, one_line, operands, require};
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::{Value, dict};

const MODPROBE_ARGS: &[Arg] = &[
    Arg::str("name").required(),
    crate::STATE,
    Arg::str("params").default(""),
    Arg::str("persistent").default("disabled").choices(&["absent", "disabled", "present"]),
];

const BLACKLIST_ARGS: &[Arg] = &[
    Arg::str("name").required(),
    crate::STATE,
    Arg::str("blacklist_file").default("/etc/modprobe.d/blacklist-ansible.conf"),
];

const LOADED: &str =
    r#"_s loaded; cat /proc/modules "/lib/modules/$(uname -r)/modules.builtin" 2>/dev/null; :"#;

const AT_BOOT: &str = r"_read_all load /etc/modules-load.d/*; _p=/etc/modules-load.d/$name.conf; _read load
_read_all options /etc/modprobe.d/*; _p=/etc/modprobe.d/$name.conf; _read options";

pub(crate) struct Modprobe;
pub(crate) struct Blacklist;

impl Module for Modprobe {
    fn spec(&self) -> Spec {
        Spec::new("community.general.modprobe").args(MODPROBE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name"])?;
        file_names(args, &["name"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        let mut probe = require(reading(), "modprobe").var("name", name).then(LOADED);
        let persistent = args.text("persistent");
        if persistent != "disabled" {
            probe = probe.then(AT_BOOT);
        }
        let found = remote.ask("list the kernel's modules", &probe)?;
        let echoed = ["name", "params", "state"].into_iter().map(|name| (name, args.text(name)));
        let mut plan = Plan::reporting(echoed.collect());
        let change = Change::new(format!("kernel module {name}"), Effect::Update);
        match (args.text("state"), is_loaded(&found, name)) {
            ("present", false) => {
                let load = script().then_command(["modprobe", name]);
                let load = load.words(Words::split(args, "params")?.0).or_exit().then(LOADED);
                plan.step(change.with_diff("absent\n", "loaded\n"), move |report| {
                    // An alias never shows under its own name.
                    if !is_loaded(&remote.ask(&format!("load {name}"), &load)?, name) {
                        report.changed.get_or_insert(false);
                    }
                    Ok(())
                });
            }
            ("absent", true) => {
                let change = change.with_diff("loaded\n", "absent\n");
                Words::of(["modprobe", "-r", name]).step(
                    &mut plan,
                    remote,
                    change,
                    format!("unload {name}"),
                );
            }
            _ => {}
        }
        if persistent != "disabled" && plan_boot(&mut plan, args, remote, &found)? {
            plan.report.changed = Some(true);
        }
        Ok(plan)
    }
}

/// The kernel takes `-` and `_` in a name for the same.
fn is_loaded(found: &Sections, name: &str) -> bool {
    let (name, listing) = (name.replace('-', "_"), found.text("loaded").replace('-', "_"));
    let (loaded, built_in) = (format!("{name} "), format!("/{name}.ko"));
    listing.lines().any(|line| line.starts_with(&loaded) || line.ends_with(&built_in))
}

/// A line without its comment.
fn words(line: &str) -> Vec<&str> {
    line.split(['#', ';']).next().unwrap_or_default().split_whitespace().collect()
}

/// Says whether a file has to change.
fn plan_boot<'a>(
    plan: &mut Plan<'a>,
    args: &'a Args,
    remote: Remote<'a>,
    found: &Sections,
) -> Result<bool> {
    let (name, present) = (args.text("name"), args.text("persistent") == "present");
    let options =
        args.text("params").split_whitespace().map(|param| format!("options {name} {param}"));
    let mut changed = false;
    for (key, wanted) in [("load", vec![name.to_owned()]), ("options", options.collect())] {
        let is_own = move |line: &str| match words(line)[..] {
            [module] => key == "load" && module == name,
            ["options", module, param] => module == name && param.contains('='),
            _ => false,
        };
        let wanted = if present { wanted } else { Vec::new() };
        let (files, home) = (Config::all(found, key)?, Config::found(found, key)?);
        let lines = files.iter().flat_map(|file| file.text().lines()).filter(|line| is_own(line));
        let current: std::collections::BTreeSet<String> =
            lines.map(|line| words(line).join(" ")).collect();
        if current == wanted.iter().cloned().collect() {
            continue;
        }
        changed = true;
        for file in files.iter().filter(|file| wanted.is_empty() || file.path() != home.path()) {
            let disable =
                move |line: &str| format!("{}{line}", if is_own(line) { "#" } else { "" });
            file.edit(move |text| text.split_inclusive('\n').map(disable).collect())
                .plan(plan, remote)?;
        }
        if !wanted.is_empty() {
            let is_old = move |line: &str| is_own(line.trim_start_matches('#'));
            let edit = home.edit(move |text| {
                joined(text.lines().filter(|line| !is_old(line))) + &joined(&wanted)
            });
            edit.plan(plan, remote)?;
        }
    }
    Ok(changed)
}

impl Module for Blacklist {
    fn spec(&self) -> Spec {
        Spec::new("community.general.kernel_blacklist").args(BLACKLIST_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        one_line(args, &["name"])?;
        let (remote, name, path) =
            (Remote::of(context)?, args.text("name"), args.text("blacklist_file"));
        let found = remote.ask(&format!("read {path}"), &read(reading(), "f", path))?;
        let (file, present) = (Config::found(&found, "f")?, args.text("state") == "present");
        let is_own = move |line: &str| {
            let entry = line.trim().split_once(char::is_whitespace);
            entry.is_some_and(|(verb, module)| verb == "blacklist" && module.trim() == name.trim())
        };
        let mut plan = Plan::new();
        let mut text = file.text().to_owned();
        if text.lines().any(is_own) != present {
            let line = present.then(|| format!("blacklist {name}"));
            let edit = file.edit(move |text| with_line(text, is_own, line.as_deref()));
            text = edit.result().unwrap_or_default();
            edit.plan(&mut plan, remote)?;
        }
        plan.report.fields = dict! {
            "name" => name, "state" => args.text("state"), "filename" => path,
            "is_blacklisted" => present, "lines" => text.lines().map(str::trim_end).collect::<Value>(),
        };
        Ok(plan)
    }
}
