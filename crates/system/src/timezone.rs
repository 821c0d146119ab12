//! The time zone, and whether the hardware clock keeps local time.

use stead_builtins::Result;
use stead_builtins::config::{Config, reading};
use stead_builtins::remote::{Remote, Sections};
use stead_builtins::words::operands;
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Report, Spec};
use stead_template::{Dict, dict};

const ARGS: &[Arg] =
    &[Arg::str("name"), Arg::str("hwclock").aliases(&["rtc"]).choices(&["local", "UTC"])];

/// Reads the files that `timedatectl` goes by, which saves starting its daemon.
const LOOK: &str = r#"_s link; readlink /etc/localtime; _s clock; sed -n 3p /etc/adjtime 2>/dev/null
[ -L /etc/localtime ] || ! cmp -s /etc/localtime "/usr/share/zoneinfo/$name" || _s copied
[ ! -f "/usr/share/zoneinfo/$name" ] || _s known
[ ! -d /run/systemd/system ] || { _s timedatectl; command -v timedatectl; }
_p=/etc/timezone; _read f"#;

const LINK: &str = r#"ln -sfn "/usr/share/zoneinfo/$name" /etc/.localtime.new && mv -f /etc/.localtime.new /etc/localtime"#;

pub(crate) struct Timezone;

impl Module for Timezone {
    fn spec(&self) -> Spec {
        Spec::new("community.general.timezone").args(ARGS).required_one_of(&["name", "hwclock"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        if name.split('/').any(|part| part == "..") {
            return Err(args.error("name", format!("`{name}` is not a time zone")).into());
        }
        let found = remote.ask("read the time zone", &reading().var("name", name).then(LOOK))?;
        let file = Config::found(&found, "f")?;
        let clock = if found.text("clock") == "LOCAL" { "local" } else { "UTC" };
        let mut plan = Plan::new();
        let (mut before, mut after) = (Dict::new(), Dict::new());
        for (key, current) in [("name", current_zone(name, &found, &file)), ("hwclock", clock)] {
            let Some(wanted) = args.str(key) else { continue };
            before.insert(key, current);
            after.insert(key, wanted);
            if wanted == current {
                continue;
            }
            let subject = if key == "name" { "the time zone" } else { "the hardware clock" };
            let change = Change::new(subject, Effect::Update)
                .with_diff(format!("{current}\n"), format!("{wanted}\n"));
            let (is_known, file) = (found.has("known"), file.clone());
            let timedatectl = found.text("timedatectl").to_owned();
            plan.step(change, move |report| match key {
                "hwclock" => set_clock(remote, &timedatectl, wanted == "local", report),
                // An earlier task may install the zones, so check mode lets this pass.
                _ if !is_known => {
                    Err(Failure::new(format!("given timezone \"{name}\" is not available"))
                        .hint("check the name, and that the package `tzdata` is installed"))
                }
                _ => set_zone(remote, &timedatectl, name, &file, report),
            });
        }
        plan.set("diff", dict! { "before" => before, "after" => after });
        Ok(plan)
    }
}

/// `wanted` only if all the files agree on it.
fn current_zone<'a>(wanted: &'a str, found: &'a Sections, file: &'a Config) -> &'a str {
    let linked = match found.text("link").split_once("zoneinfo/") {
        Some((_, zone)) => zone,
        None if found.has("copied") => wanted,
        None => "n/a",
    };
    if linked == wanted && file.exists() {
        file.text().lines().next().unwrap_or("n/a").trim()
    } else {
        linked
    }
}

fn say(report: &mut Report, line: &str) {
    let earlier = report.fields.get("msg").map(|text| format!("{text}\n")).unwrap_or_default();
    report.set("msg", earlier + line);
}

/// False where there is no systemd, or its daemon cannot run, as in some containers.
fn through_systemd(remote: Remote<'_>, words: [&str; 3], report: &mut Report) -> Result<bool> {
    let done = !words[0].is_empty() && remote.host.run(&Script::command(words))?.success();
    if done {
        say(report, &format!("executed `{}`", words.join(" ")));
    }
    Ok(done)
}

fn set_zone(
    remote: Remote<'_>,
    timedatectl: &str,
    name: &str,
    file: &Config,
    report: &mut Report,
) -> Result<()> {
    if !through_systemd(remote, [timedatectl, "set-timezone", name], report)? {
        remote.run("set the time zone", &Script::new(LINK).var("name", name))?;
    }
    if file.exists() {
        file.replace(Some(format!("{name}\n"))).apply(remote)?;
        say(report, "updated /etc/timezone");
    }
    Ok(())
}

fn set_clock(
    remote: Remote<'_>,
    timedatectl: &str,
    local: bool,
    report: &mut Report,
) -> Result<()> {
    let (answer, option) = if local { ("yes", "--localtime") } else { ("no", "--utc") };
    if !through_systemd(remote, [timedatectl, "set-local-rtc", answer], report)? {
        remote.run("set the hardware clock", &Script::command(["hwclock", "--systohc", option]))?;
    }
    Ok(())
}
