//! A job or a variable, in a user's crontab or a file of `/etc/cron.d`.

use stead_builtins::Result;
use stead_builtins::config::{Config, joined, read, reading};
use stead_builtins::remote::{Remote, script};
use stead_builtins::text::{Document, take_turn};
use stead_builtins::words::{needing, one_line};
use stead_core::{Change, Effect};
use stead_host::{Input, Output, Script};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value};

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    crate::STATE,
    Arg::str("user"),
    Arg::str("job").aliases(&["value"]),
    Arg::path("cron_file"),
    Arg::bool("backup").default("false"),
    Arg::str("minute").default("*"),
    Arg::str("hour").default("*"),
    Arg::str("day").aliases(&["dom"]).default("*"),
    Arg::str("month").default("*"),
    Arg::str("weekday").aliases(&["dow"]).default("*"),
    Arg::str("special_time")
        .choices(&["annually", "daily", "hourly", "monthly", "reboot", "weekly", "yearly"]),
    Arg::bool("disabled").default("false"),
    Arg::bool("env").default("false"),
    Arg::str("insertafter"),
    Arg::str("insertbefore"),
];

const TIMES: [&str; 5] = ["minute", "hour", "day", "month", "weekday"];

/// The comment that names the job in the next line.
const MARK: &str = "#Ansible: ";

/// Only root may name a user.
const USER: &str = r#"[ -z "$user" ] || [ "$user" = "$(id -un)" ] || set -- -u "$user""#;

/// Any failure but that of a user with no crontab must not pass for an empty one.
const LIST: &str = r#"_s rest; exec 3>&1; _said=$(crontab "$@" -l 2>&1 >&3) || case $_said in
*'no crontab'* | *'No such file'* | *unknown*) ;; *) printf '%s\n' "$_said" >&2; exit 1 ;; esac"#;

const RECEIVE: &str = r#"_t=$(mktemp "${TMPDIR:-/tmp}/crontabXXXXXXXX") && cat >"$_t" || exit
[ $(wc -c <"$_t") -eq "$size" ] || { rm -f "$_t"; echo 'the transfer was cut short' >&2; exit 1; }"#;

const INSTALL: &str = r#"crontab "$@" "$_t"; _rc=$?; rm -f "$_t"; exit $_rc"#;

pub(crate) struct Cron;

impl Module for Cron {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.cron")
            .args(ARGS)
            .mutually_exclusive(&["insertafter", "insertbefore"])
            .required_if("state", "present", &["job"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check(args)?;
        let remote = Remote::of(context)?;
        let file = args.str("cron_file").filter(|path| !path.is_empty()).map(|path| {
            let folder = if path.starts_with(['/', '~', '$']) { "" } else { "/etc/cron.d/" };
            let probe = read(reading(), "f", &format!("{folder}{path}"));
            Config::found(&remote.ask(&format!("read {path}"), &probe)?, "f")
        });
        let file = file.transpose()?;
        let old = match &file {
            Some(file) => file.text().to_owned(),
            None => list(args, remote)?.text,
        };
        let new = edited(args, &old)?;
        let mut plan = Plan::reporting(describe(args, &old, &new));
        let mut names = args.text("cron_file").rsplit('/').take(1).flat_map(str::chars);
        if names.any(|c| !c.is_ascii_alphanumeric() && !"_-".contains(c)) {
            plan.report.warn(
                "cron passes over a file whose name has more than letters, digits, `_` and `-`",
            );
        }
        if new == old {
            return Ok(plan);
        }
        let subject = file.as_ref().map_or("the crontab", Config::path);
        let change = Change::new(subject, Effect::Update).with_diff(&old, new);
        plan.step(change, move |report| {
            if args.flag("backup") {
                let keep = script().then(RECEIVE).then(r#"printf %s "$_t""#);
                report.set("backup_file", send(remote, keep, old.as_bytes())?.stdout_text());
            }
            let Some(file) = file else {
                let _turn = take_turn(remote, args.text("user"));
                let document = list(args, remote)?;
                let bytes = document.encode(&edited(args, &document.text)?);
                return send(remote, for_user(args).then(RECEIVE).then(INSTALL), &bytes).map(drop);
            };
            let edit = file.rewrite(|old| {
                let old = old.unwrap_or_default();
                let new = edited(args, old).unwrap_or_else(|_| old.to_owned());
                Some(new).filter(|new| args.flag("env") || !new.trim().is_empty())
            });
            // cron passes over a file that others may write.
            let mode = (!file.exists()).then_some(stead_builtins::fs::Mode::Bits(0o644));
            edit.mode(mode).apply(remote).map(drop)
        });
        Ok(plan)
    }
}

fn job(args: &Args) -> &str {
    args.text("job").trim_matches(['\r', '\n'])
}

fn check(args: &Args) -> Result<()> {
    one_line(args, &["name", "user"])?;
    one_line(args, &TIMES)?;
    let present = args.text("state") == "present";
    let is_placed = args.is_given("insertafter") || args.is_given("insertbefore");
    let (name, problem) = if args.text("cron_file") == "/etc/crontab" {
        ("cron_file", "/etc/crontab belongs to the system; name a file for /etc/cron.d")
    } else if args.is_given("special_time") && TIMES.iter().any(|name| args.text(name) != "*") {
        ("special_time", "`special_time` takes the place of the time and the day")
    } else if present && !args.text("cron_file").is_empty() && args.text("user").is_empty() {
        ("cron_file", "`cron_file` needs `user`")
    } else if present && is_placed && !args.flag("env") {
        ("name", "`insertafter` and `insertbefore` need `env: true`")
    } else if args.flag("env") && args.text("name").contains([' ', '=']) {
        ("name", "the name of a variable must not hold a space or `=`")
    } else if present && job(args).contains(['\r', '\n']) {
        ("job", "`job` must be one line")
    } else {
        return Ok(());
    };
    Err(args.error(name, problem).into())
}

fn for_user(args: &Args) -> Script {
    needing("crontab").var("user", args.text("user")).then(USER)
}

fn list(args: &Args, remote: Remote<'_>) -> Result<Document> {
    let found = remote.ask("read the crontab", &for_user(args).then(LIST))?;
    let mut document = Document::decode(&found.rest.unwrap_or_default());
    // Some versions list the three lines that they add when a table is installed.
    if document.text.starts_with("# DO NOT EDIT THIS FILE") {
        document.text =
            joined(document.text.lines().skip(1).skip_while(|line| line.starts_with("# (")));
    }
    Ok(document)
}

fn send(remote: Remote<'_>, script: Script, bytes: &[u8]) -> Result<Output> {
    remote.run_with(
        "write the crontab",
        &script.var("size", bytes.len().to_string()),
        Input::Bytes(bytes),
    )
}

fn describe(args: &Args, old: &str, new: &str) -> Dict {
    let mut fields: Dict =
        args.str("cron_file").map(|path| ("cron_file", path)).into_iter().collect();
    if !fields.is_empty() && new != old && new.trim().is_empty() && !args.flag("env") {
        return fields.with("state", "absent");
    }
    let variables = new.lines().filter_map(|line| Some(line.split_once('=')?.0));
    let variables =
        variables.filter(|name| !name.is_empty() && !name.contains(char::is_whitespace));
    fields.insert("envs", variables.collect::<Value>());
    fields.with("jobs", new.lines().filter_map(|line| line.strip_prefix(MARK)).collect::<Value>())
}

/// cron passes over a last line that has no end, so that is mended too.
fn edited(args: &Args, text: &str) -> Result<String> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    if args.flag("env") {
        set_variable(args, &mut lines)?;
    } else {
        set_job(args, &mut lines);
    }
    if !lines.iter().eq(text.lines()) {
        while lines.pop_if(|line| line.is_empty()).is_some() {}
    }
    Ok(joined(lines))
}

fn set_variable(args: &Args, lines: &mut Vec<String>) -> Result<()> {
    let sets = |line: &str, name: &str| line.split_once('=').is_some_and(|(key, _)| key == name);
    let name = args.text("name");
    let wanted = format!("{name}=\"{}\"", job(args));
    if args.text("state") == "absent" {
        lines.retain(|line| !sets(line, name));
    } else if lines.iter().any(|line| sets(line, name)) {
        lines.iter_mut().filter(|line| sets(line, name)).for_each(|line| line.clone_from(&wanted));
    } else if let Some(other) = args.str("insertafter").or(args.str("insertbefore")) {
        let index = lines.iter().position(|line| sets(line, other));
        let index =
            index.ok_or_else(|| Failure::new(format!("the crontab has no variable `{other}`")))?;
        lines.insert(index + usize::from(args.is_given("insertafter")), wanted);
    } else {
        lines.insert(0, wanted);
    }
    Ok(())
}

fn set_job(args: &Args, lines: &mut Vec<String>) {
    let mark = format!("{MARK}{}", args.text("name"));
    let usual = || TIMES.map(|name| args.text(name)).join(" ");
    let mut wanted = args.str("special_time").map_or_else(usual, |time| format!("@{time}"));
    if args.flag("disabled") {
        wanted.insert(0, '#');
    }
    if !args.text("cron_file").is_empty() {
        wanted = format!("{wanted} {}", args.text("user"));
    }
    let wanted = format!("{wanted} {}", job(args));
    let marks: Vec<usize> = (0..lines.len()).filter(|index| lines[*index] == mark).collect();
    let entry = (args.text("state") == "present").then_some([mark, wanted]);
    for start in marks.iter().rev() {
        // A mark may have lost its job to an edit by hand.
        let has_job = lines.get(start + 1).is_some_and(|line| !line.starts_with(MARK));
        lines.splice(*start..=start + usize::from(has_job), entry.iter().flatten().cloned());
    }
    if let (Some([mark, wanted]), []) = (entry, &marks[..]) {
        // The same job without a name is adopted, and does not run twice.
        let is_unnamed = |index: usize| index == 0 || !lines[index - 1].starts_with(MARK);
        match (0..lines.len()).find(|index| lines[*index] == wanted && is_unnamed(*index)) {
            Some(index) => lines.insert(index, mark),
            None => lines.extend([mark, wanted]),
        }
    }
}
