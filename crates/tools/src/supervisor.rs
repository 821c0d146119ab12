use std::time::Duration;

use stead_builtins::remote::{Remote, Sections, expand};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::dict;

use crate::Result;
use stead_builtins::program::{Shell, name, script};

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("state").required().choices(&[
        "present",
        "started",
        "restarted",
        "stopped",
        "absent",
        "signalled",
    ]),
    Arg::str("signal"),
    Arg::bool("stop_before_removing").default("false"),
    Arg::bool("wait").default("false"),
    Arg::path("config"),
    Arg::path("supervisorctl_path"),
    Arg::str("server_url"),
    Arg::str("username"),
    // supervisorctl takes it only as an argument, or from `config`.
    Arg::str("password").secret().unsupported(),
];

/// It ends with 3 if a process is not running.
const STATUS: &str = r#"_said=$("$@" status); case $? in 0 | 3) _s status; echo "$_said" ;; *) _die "$_said" ;; esac"#;

/// It reports most failures only in words.
const CONTROL: &str =
    r#"_control() { _said=$("$@") && case $_said in *ERROR*) false ;; esac || _die "$_said"; }"#;

pub(crate) struct Supervisorctl;

impl Module for Supervisorctl {
    fn spec(&self) -> Spec {
        Spec::new("community.general.supervisorctl").args(ARGS).required_if(
            "state",
            "signalled",
            &["signal"],
        )
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, given, state) =
            (Remote::of(context)?, name(args, "name")?, args.text("state"));
        // supervisorctl joins its arguments, and splits them again.
        if given.is_empty() || [given, args.text("signal")].concat().contains(char::is_whitespace) {
            return Err(args.error("name", "`name` and `signal` must be one word each").into());
        }
        let program = expand(script(), args.text("supervisorctl_path"))
            .then(r#"set -- "${_p:-supervisorctl}"; _need "$1""#)
            .then(CONTROL)
            .push_paths("-c", args.str("config"))
            .push_option("-s", args.str("server_url"))
            .push_option("-u", args.str("username"));
        let found = remote.ask("ask supervisor", &program.clone().then(STATUS))?;
        let (name, exists) = (given.trim_end_matches(':'), !processes(&found, given).is_empty());
        let mut plan = Plan::reporting(dict! { "name" => name, "state" => state });
        let needs_work = match state {
            "present" => !exists,
            "absent" => exists,
            "restarted" => true,
            _ => !affected(&found, given, state).is_empty() || !exists && given != "all",
        };
        if needs_work {
            let effect = if matches!(state, "present" | "started") {
                Effect::Update
            } else {
                Effect::Disrupt
            };
            let program = program.clone();
            plan.step(Change::new(format!("the process {name}"), effect), move |report| {
                let affected = act(args, remote, &program, found)?;
                report.fields.extend(affected.map(|names| ("affected", names)));
                Ok(())
            });
        }
        if args.flag("wait") && matches!(state, "started" | "restarted") {
            plan.afterwards(move |_| await_start(remote, &program, given));
        }
        Ok(plan)
    }
}

/// Each process that `name` stands for, and its status.
fn processes<'s>(found: &'s Sections, name: &str) -> Vec<(&'s str, &'s str)> {
    let is_meant = |process: &str| {
        name == "all" || process == name || name.ends_with(':') && process.starts_with(name)
    };
    let rows = found.text("status").lines().map(str::split_whitespace);
    rows.filter_map(|mut words| words.next().filter(|process| is_meant(process)).zip(words.next()))
        .collect()
}

fn affected(found: &Sections, name: &str, state: &str) -> Vec<String> {
    let is_affected = |status: &str| match state {
        "restarted" => true,
        "signalled" => status == "RUNNING",
        _ => matches!(status, "RUNNING" | "STARTING" | "BACKOFF") != (state == "started"),
    };
    processes(found, name)
        .into_iter()
        .filter(|(_, status)| is_affected(status))
        .map(|(name, _)| name.to_owned())
        .collect()
}

fn act(
    args: &Args,
    remote: Remote<'_>,
    program: &Script,
    mut found: Sections,
) -> Result<Option<Vec<String>>> {
    let (name, state) = (args.text("name"), args.text("state"));
    let control = |script: Script, words: &[&str]| script.then(r#"_control "$@""#).words(words);
    let run = |words: &[&str]| {
        remote.run(&format!("{} {name}", words[0]), &control(program.clone(), words))
    };
    if state == "restarted" {
        found =
            remote.ask("update supervisor", &control(program.clone(), &["update"]).then(STATUS))?;
    }
    let affected = affected(&found, name, state);
    let names: Vec<&str> = affected.iter().map(String::as_str).collect();
    let verb = match state {
        "present" | "absent" => {
            if state == "absent" && args.flag("stop_before_removing") && !names.is_empty() {
                run(&[&["stop"], &names[..]].concat())?;
            }
            run(&["reread"])?;
            return run(&[
                if state == "present" { "add" } else { "remove" },
                name.trim_end_matches(':'),
            ])
            .map(|_| None);
        }
        _ if names.is_empty() => {
            return Err(Failure::new(format!("supervisor has no process {name}")));
        }
        "started" => vec!["start"],
        "stopped" => vec!["stop"],
        "restarted" => vec!["restart"],
        _ => vec!["signal", args.text("signal")],
    };
    // `restart` calls it an error that a process was not running.
    let stopped = self::affected(&found, name, "started");
    let (cold, warm): (Vec<&str>, Vec<&str>) = names
        .iter()
        .partition(|name| state == "restarted" && stopped.iter().any(|other| other == *name));
    for (verb, names) in
        [(verb, warm), (vec!["start"], cold)].into_iter().filter(|(_, names)| !names.is_empty())
    {
        run(&[verb, names].concat())?;
    }
    Ok(Some(affected))
}

fn await_start(remote: Remote<'_>, program: &Script, name: &str) -> Result<()> {
    loop {
        let found = remote.ask("ask supervisor", &program.clone().then(STATUS))?;
        match processes(&found, name).into_iter().find(|(_, status)| *status != "RUNNING") {
            None => return Ok(()),
            Some((_, "STARTING" | "BACKOFF")) => {
                remote.context.cancel().sleep(Duration::from_secs(1))?;
            }
            Some((process, status)) => {
                return Err(Failure::new(format!("{process} did not start: it is {status}")));
            }
        }
    }
}
