//! A line of `fstab`, and the mount that it stands for.

use stead_builtins::Result;
use stead_builtins::config::{Config, Edit, read, reading, with_line};
use stead_builtins::fs::{Look, WriteOptions, look, operand};
use stead_builtins::remote::{Remote, Sections, expand, failure};
use stead_builtins::words::{Words, operands};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, dict};

const ARGS: &[Arg] = &[
    Arg::path("path").aliases(&["name"]).required(),
    Arg::str("state").required().choices(&[
        "absent",
        "absent_from_fstab",
        "ephemeral",
        "mounted",
        "present",
        "remounted",
        "unmounted",
    ]),
    Arg::path("src"),
    Arg::str("fstype"),
    Arg::str("opts").default("defaults"),
    Arg::bool("opts_no_log").default("false"),
    Arg::str("dump").default("0"),
    Arg::str("passno").default("0"),
    Arg::bool("boot").default("true"),
    Arg::str("fstab").default("/etc/fstab"),
    Arg::bool("backup").default("false"),
];

/// `$f` is the mount point and `$_p` the source, which a bind mount makes one and the same.
const LOOK: &str = r#"_s src; printf %s "$_p"; _s real; readlink -f "$f"
[ ! "$_p" -ef "$f" ] || _s bound
_s device; case $_p in /*) readlink -f "$_p" ;; esac
_s mounts; cat /proc/self/mounts"#;

/// What Ansible puts in place of a secret.
const HIDDEN: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";

pub(crate) struct Mount;

#[derive(Clone)]
struct Point<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    look: Look,
    source: String,
    options: String,
}

impl Module for Mount {
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.posix.mount").args(ARGS);
        let states = ["mounted", "present", "ephemeral"].into_iter();
        states.fold(spec, |spec, state| spec.required_if("state", state, &["src", "fstype"]))
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["fstype", "opts", "dump", "passno"])?;
        let (remote, state) = (Remote::of(context)?, args.text("state"));
        if args.str("src") == Some("") {
            return Err(args.error("src", "`src` is empty").into());
        }
        let probe = look(read(reading(), "fstab", args.text("fstab")), "f", args.text("path"));
        let found = remote.ask("list the mounts", &expand(probe, args.text("src")).then(LOOK))?;
        let point = Point {
            args,
            remote,
            look: Look::read(&found, "f")?,
            source: found.get("src").unwrap_or_default().to_owned(),
            options: args.text("opts").to_owned() + if args.flag("boot") { "" } else { ",noauto" },
        };
        let mut plan = Plan::reporting(point.describe());
        if args.flag("boot") && point.options.split(',').any(|option| option == "noauto") {
            plan.report.warn("`boot` has no effect, as `opts` holds `noauto`");
        }
        let (mounted, edit) =
            (mounted_source(&found), point.edit(&Config::found(&found, "fstab")?)?);
        let shows_diff = !args.flag("opts_no_log");
        match (state, mounted) {
            ("present" | "absent_from_fstab" | "absent", _) => {
                if edit.plan_showing(&mut plan, remote, shows_diff)? && state == "absent" {
                    point.plan_removal(&mut plan, mounted.is_some());
                }
            }
            ("unmounted", Some(_)) => plan.step(point.change(false), move |_| point.unmount()),
            ("unmounted", None) => {}
            ("ephemeral", Some(source))
                if !found.has("bound")
                    && ![&point.source, found.text("device")]
                        .map(escape)
                        .contains(&source.to_owned()) =>
            {
                let problem = format!("{} is already mounted from {source}", point.look.path);
                return Err(Failure::new(problem).hint("unmount it first, with `state: unmounted`"));
            }
            ("remounted", _) | ("ephemeral", Some(_)) => {
                plan.step(point.change(true), move |_| point.remount());
            }
            ("ephemeral", None) => plan.step(point.change(true), move |_| point.mount()),
            _ if edit.change().is_none() && mounted.is_some() => {}
            _ => {
                let mut change = point.change(true);
                change.diff = edit.change().and_then(|edit| edit.diff).filter(|_| shows_diff);
                let is_mounted = mounted.is_some();
                plan.step(change, move |report| {
                    let previous = edit.apply(remote)?;
                    report.set("backup_file", previous.backup.clone().unwrap_or_default());
                    // A line that cannot be mounted would stop the next boot.
                    let mounted = if is_mounted { point.remount() } else { point.mount() };
                    mounted.or_else(|failure| previous.restore(remote).and(Err(failure)))
                });
            }
        }
        Ok(plan)
    }
}

/// The source of the topmost mount at the path, as the kernel escapes it.
fn mounted_source(found: &Sections) -> Option<&str> {
    let real = found.get("real")?.strip_suffix('\n')?;
    let real = escape(real).replace(r"\046", "&").replace(r"\043", "#");
    found.text("mounts").lines().rev().find_map(|line| {
        let mut fields = line.split(' ');
        fields.next().filter(|_| fields.next() == Some(&real))
    })
}

fn escape(field: &str) -> String {
    let escaped = |c: char| match c {
        '\\' | ' ' | '\t' | '\n' | '\r' | '&' => format!("\\{:03o}", u32::from(c)),
        _ => c.to_string(),
    };
    let text: String = field.chars().map(escaped).collect();
    text.strip_prefix('#').map_or_else(|| text.clone(), |rest| format!(r"\043{rest}"))
}

/// The six fields of a line, if it is an entry.
fn fields(line: &str) -> Option<Vec<&str>> {
    let words = line.split_ascii_whitespace().take_while(|word| !word.starts_with('#'));
    let mut fields: Vec<&str> = words.collect();
    (4..=6).contains(&fields.len()).then(|| {
        fields.resize(6, "0");
        fields
    })
}

impl<'a> Point<'a> {
    fn describe(&self) -> Dict {
        let args = self.args;
        let mut fields = dict! {
            "name" => &self.look.path, "backup_file" => "",
            "opts" => if args.flag("opts_no_log") { HIDDEN } else { self.options.as_str() },
            "boot" => if args.flag("boot") { "yes" } else { "no" },
        };
        let echoed = ["dump", "passno", "fstab", "fstype"].into_iter();
        fields.extend(echoed.filter_map(|name| Some((name, args.str(name)?))));
        fields.extend(args.is_given("src").then_some(("src", &self.source)));
        fields
    }

    fn edit(&self, fstab: &Config) -> Result<Edit<'a>> {
        let args = self.args;
        let wanted = [
            &self.source,
            &self.look.path,
            args.text("fstype"),
            &self.options,
            args.text("dump"),
            args.text("passno"),
        ];
        let wanted = wanted.map(escape);
        let edit = fstab.edit(move |text| {
            // Swap areas all have the mount point `none`, and differ in their source.
            let is_old = |line: &str| {
                fields(line).is_some_and(|old| {
                    let is_swap = old[1..3] == ["none", "swap"] && args.is_given("src");
                    old[1] == wanted[1] && (!is_swap || old[0] == wanted[0])
                })
            };
            let same = text.lines().find(|line| fields(line).is_some_and(|old| old == wanted));
            let line = same.map_or_else(|| wanted.join(" "), str::to_owned);
            with_line(text, is_old, (!args.text("state").starts_with("absent")).then_some(&line))
        });
        Ok(edit.options(WriteOptions::from_args(args)?))
    }

    fn change(&self, mounts: bool) -> Change {
        let effect = if mounts { Effect::Update } else { Effect::Disrupt };
        Change::new(format!("the mount at {}", self.look.path), effect)
    }

    fn plan_removal(self, plan: &mut Plan<'a>, is_mounted: bool) {
        if self.look.entry.is_some() {
            plan.step(self.change(false), move |_| {
                if is_mounted {
                    self.unmount()?;
                }
                self.run("remove", &Script::command(["rmdir", &self.look.operand()]))
            });
        }
    }

    fn run(&self, verb: &str, script: &Script) -> Result<()> {
        let mut output = self.remote.host.run(&script.clone().may_leave_children())?;
        if self.args.flag("opts_no_log") {
            output.stderr = output.stderr_text().replace(self.args.text("opts"), "********").into();
        }
        let doing = format!("{verb} {}", self.look.path);
        if output.success() { Ok(()) } else { Err(failure(&doing, &output)) }
    }

    /// `mount` with `first` options, and all that it needs to find the file system.
    fn command(&self, first: &[&str]) -> Vec<String> {
        let (args, words) = (self.args, Words::of(["mount"]).with(first));
        let words = if args.text("state") == "ephemeral" {
            let options = Some(&self.options).filter(|options| *options != "defaults");
            words.with(["-t", args.text("fstype")]).value("-o", options).with(["--", &self.source])
        } else {
            let fstab = args.str("fstab").filter(|path| *path != "/etc/fstab");
            words.value("-T", fstab.map(operand)).with(["--"])
        };
        words.with([&self.look.path]).0
    }

    fn mount(&self) -> Result<()> {
        let mut made = self.look.missing_parents();
        made.extend(self.look.entry.is_none().then(|| self.look.operand()));
        let mut script = Script::default();
        if !made.is_empty() {
            script = script.then_command(["mkdir", "-p", &self.look.operand()]).or_exit();
        }
        let script = script.then_command(self.command(&[])).then("_rc=$?; [ $_rc != 0 ] || exit 0");
        let script =
            made.iter().rev().fold(script, |script, path| script.then_command(["rmdir", path]));
        self.run("mount", &script.then("exit $_rc"))
    }

    fn unmount(&self) -> Result<()> {
        self.run("unmount", &Script::command(["umount", &self.look.operand()]))
    }

    /// Mounting afresh would lose options that are not in `fstab`, so then it is not tried.
    fn remount(&self) -> Result<()> {
        let has_own = self.args.text("state") == "remounted" && self.options != "defaults";
        let options = if has_own { format!("remount,{}", self.options) } else { "remount".into() };
        match self.run("remount", &Script::command(self.command(&["-o", &options]))) {
            Err(failure) if !has_own && failure.kind == stead_module::FailureKind::Failed => {
                self.unmount()?;
                self.mount()
            }
            result => result,
        }
    }
}
