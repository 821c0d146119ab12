//! Python's packages, through the host's `pip`.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::dict;

use crate::Result;
use crate::config::joined;
use crate::remote::{Remote, Sections, expand, script};
use crate::words::Words;

use super::transaction::checked;

const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str),
    Arg::str("version"),
    Arg::str("requirements"),
    Arg::str("state").default("present").choices(&[
        "absent",
        "forcereinstall",
        "latest",
        "present",
    ]),
    Arg::path("virtualenv"),
    Arg::path("virtualenv_command").default("virtualenv"),
    Arg::str("virtualenv_python"),
    Arg::bool("virtualenv_site_packages").default("false"),
    Arg::str("extra_args"),
    Arg::bool("editable").default("false"),
    Arg::path("chdir"),
    Arg::path("executable"),
    Arg::str("umask"),
    Arg::bool("break_system_packages").default("false"),
];

/// Options that have no bearing on whether a requirement is met.
const HARMLESS: &[&str] = &[
    "--break-system-packages",
    "--extra-index-url",
    "--find-links",
    "--index-url",
    "--no-cache-dir",
    "--no-deps",
    "--no-index",
    "--pre",
    "--proxy",
    "--trusted-host",
    "--user",
    "-f",
    "-i",
];

const FOLDER: &str = r#"_from=$_p; [ -z "$mask" ] || umask "$mask""#;
const VIRTUALENV: &str = r#"_env=$_p; case $_env in '' | /*) ;; *) _env=$(cd -- "${_from:-.}" && pwd)/$_env || exit ;; esac
cd -- "${_from:-${TMPDIR:-/tmp}}" || exit; [ -z "$_env" ] || PATH=$_env/bin:$PATH"#;

/// Leaves the command for pip in `$@`. `$_p` is the task's `executable`.
const LOCATE: &str = r#"if [ -n "$_env" ]; then set -- "$_env/bin/pip3"; [ -x "$1" ] || set -- "$_env/bin/pip"
elif [ -n "$_p" ]; then set -- "$(command -v "$_p" || printf %s "$_p")"
else set -- "$(command -v "$python" || printf %s "$python")" -m pip; fi"#;

const LOOK: &str = r#"_s env; printf %s "$_env"; [ -z "$_env" ] || [ -e "$_env/bin/activate" ] || { _s new; exit 0; }
export PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1; _s pip; printf '%s\n' "$@""#;

pub(super) struct Pip;

impl Module for Pip {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.pip")
            .args(ARGS)
            .required_one_of(&["name", "requirements"])
            .mutually_exclusive(&["name", "requirements"])
            .mutually_exclusive(&["executable", "virtualenv"])
            .mutually_exclusive(&["editable", "requirements"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, state, python) = (Remote::of(context)?, args.text("state"), python(context)?);
        let (wanted, extra) = (requirements(args)?, Words::split(args, "extra_args")?);
        let verb: &[&str] = match state {
            "absent" => &["uninstall", "-y"],
            "latest" => &["install", "-U"],
            "forcereinstall" => &["install", "-U", "--force-reinstall"],
            _ => &["install"],
        };
        let named = wanted.iter().fold(Words::default(), |words, one| {
            words.flag("-e", args.flag("editable")).with([one])
        });
        let words =
            Words::of(verb).with(&extra.0).with(named.0).value("-r", args.str("requirements"));
        let has_names = !wanted.is_empty() || args.is_given("requirements");
        // To learn what a path or a URL holds, pip would have to fetch and build it.
        let are_plain = !wanted.is_empty()
            && !args.flag("editable")
            && wanted.iter().all(|one| !one.contains('/') && !one.starts_with('.'));
        let is_harmless = |word: &String| {
            !word.starts_with('-')
                || word.split('=').next().is_some_and(|option| HARMLESS.contains(&option))
        };

        let start = start(args, &python)?;
        let mut probe = expand(start.clone(), args.text("executable")).then(LOCATE).then(LOOK);
        if are_plain && state == "absent" {
            probe = probe.then(
                r#"_said=$("$@" list --format=freeze) && _s installed && printf %s "$_said""#,
            );
        } else if are_plain && state == "present" && extra.0.iter().all(is_harmless) {
            probe = probe
                .then(r#"_s rehearsal; "$@""#)
                .words(&words.0)
                .words(["--dry-run", "--no-index"])
                .then("[ $? != 0 ] || _s met");
        }
        let found = remote.ask("ask pip", &probe.then("exit 0"))?;
        let echoed = ["name", "version", "state", "requirements"].into_iter();
        let mut plan = Plan::reporting(echoed.map(|name| (name, args.get(name))).collect());
        plan.report.fields.extend(dict! {
            "virtualenv" => found.get("env").filter(|path| !path.is_empty()), "stdout" => found.get("rehearsal").unwrap_or_default(),
            "stderr" => "", "cmd" => Words::of(found.text("pip").lines()).with(&words.0).0,
        });
        let is_installed = |one: &String| {
            found.text("installed").lines().any(|line| project(line) == project(one))
        };
        let is_met = found.has("met") && !found.text("rehearsal").contains("Would install");
        let is_new = found.has("new");
        if !is_new
            && (!has_names || is_met || found.has("installed") && !wanted.iter().any(is_installed))
        {
            return Ok(plan);
        }

        let script = if is_new { create(start, args, &python)? } else { start };
        let mut script = expand(script, args.text("executable")).then(LOCATE);
        // pip says that it installed such a one each time, so only the list tells of a change.
        let compares = state != "absent"
            && (args.is_given("requirements")
                || wanted.iter().any(|one| one.contains('+') && one.contains("://")));
        let list = |script: Script, key| {
            if compares {
                script.then_command(["_s", key]).then(r#""$@" list --format=freeze 2>/dev/null"#)
            } else {
                script
            }
        };
        if has_names {
            script = list(script.then(r#"_s pip; printf '%s\n' "$@""#), "before")
                .then(r#"_s output; "$@""#)
                .words(&words.0)
                .or_exit();
            script = list(script, "after");
        }
        let change =
            Change::new("Python's packages", Effect::Update).with_diff("", joined(&wanted));
        plan.step(change, move |report| {
            let mut output = remote.host.run(&script.then("exit 0").may_leave_children())?;
            let found = Sections::parse(&output.stdout);
            let said =
                [found.get("made"), found.get("output")].map(Option::unwrap_or_default).concat();
            let done = if state == "absent" {
                "Successfully uninstalled"
            } else {
                "Successfully installed"
            };
            let changed = if compares {
                found.text("before") != found.text("after")
            } else {
                said.contains(done)
            };
            output.stdout = said.into();
            super::transaction::keep_output(&checked("run pip", output)?, report);
            report.set("cmd", Words::of(found.text("pip").lines()).with(words.0).0);
            report.changed = Some(changed || is_new);
            Ok(())
        });
        Ok(plan)
    }
}

/// The interpreter that Ansible would run the module with.
pub(super) fn python(context: &dyn Context) -> Result<String> {
    let named = context.variable("ansible_python_interpreter")?.map(|path| path.to_string());
    Ok(named
        .filter(|path| !path.starts_with("auto") && !path.contains(' '))
        .unwrap_or_else(|| "python3".into()))
}

/// The name in a requirement, in the form in which names are compared.
pub(super) fn project(requirement: &str) -> String {
    let name = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_lowercase().replace(['_', '.'], "-")
}

/// Commas also part the extras and the versions of one requirement.
fn requirements(args: &Args) -> Result<Vec<String>> {
    let mut all: Vec<String> = Vec::new();
    for part in args.strings("name").into_iter().flat_map(|names| names.split(',')).map(str::trim) {
        match all.last_mut() {
            Some(last)
                if part.starts_with(['<', '>', '=', '!', '~'])
                    || last.contains('[') && !last.contains(']') =>
            {
                last.extend([",", part]);
            }
            _ if part.starts_with('-') => {
                let error = args.error("name", format!("`{part}` is not the name of a package"));
                return Err(error.hint("options go into `extra_args`").into());
            }
            _ => all.extend((!part.is_empty()).then(|| part.to_owned())),
        }
    }
    match (args.text("version").trim(), &mut all[..]) {
        ("", _) | (_, []) => {}
        (version, [only]) if args.text("state") != "latest" && !only.contains(['<', '>', '=']) => {
            only.extend([
                if version.starts_with(|c: char| c.is_ascii_digit()) { "==" } else { "" },
                version,
            ]);
        }
        _ => {
            return Err(args
                .error(
                    "version",
                    "`version` is for one name that has none, and not for `state: latest`",
                )
                .into());
        }
    }
    Ok(all)
}

/// Goes to the task's folder, and leaves the path of its environment in `$_env`.
fn start(args: &Args, python: &str) -> Result<Script> {
    if args.str("umask").is_some_and(|mask| u32::from_str_radix(mask, 8).is_err()) {
        return Err(args.error("umask", "`umask` must be an octal number").into());
    }
    let script = script().var("python", python).var("mask", args.text("umask"));
    let script = script
        .envs(args.flag("break_system_packages").then_some(("PIP_BREAK_SYSTEM_PACKAGES", "1")));
    Ok(expand(expand(script, args.text("chdir")).then(FOLDER), args.text("virtualenv"))
        .then(VIRTUALENV))
}

fn create(script: Script, args: &Args, python: &str) -> Result<Script> {
    let words = Words::split(args, "virtualenv_command")?;
    let is_venv = words.0.iter().any(|word| matches!(word.as_str(), "venv" | "-mvenv" | "pyvenv"));
    if is_venv && args.is_given("virtualenv_python") {
        return Err(args
            .error(
                "virtualenv_python",
                "`venv` takes no `virtualenv_python`; run it with that Python",
            )
            .into());
    }
    let python =
        (!is_venv).then(|| format!("-p{}", args.str("virtualenv_python").unwrap_or(python)));
    let words =
        words.flag("--system-site-packages", args.flag("virtualenv_site_packages")).with(python);
    Ok(script.then(r#"_make() { "$@" "$_env"; }; _s made; _make"#).words(words.0).or_exit())
}
