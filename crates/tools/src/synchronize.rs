//! `synchronize`: rsync runs on the controller or on a delegate, first as a dry run.

use stead_builtins::remote::{Remote, expand};
use stead_core::{Change, Effect};
use stead_host::{BecomeMethod, Host, Script, Ssh};
use stead_module::{Arg, Args, Context, Ends, Failure, Kind, Module, Plan, Report, Spec};

use crate::Result;
use stead_builtins::program::{LIST_WORDS, Ran, Shell, listed, script, shown};

const ARGS: &[Arg] = &[
    Arg::path("src").required(),
    Arg::path("dest").required(),
    Arg::str("mode").default("push").choices(&["pull", "push"]),
    Arg::bool("archive").default("true"),
    Arg::bool("recursive"),
    Arg::bool("links"),
    Arg::bool("perms"),
    Arg::bool("times"),
    Arg::bool("owner"),
    Arg::bool("group"),
    Arg::bool("checksum").default("false"),
    Arg::bool("compress").default("true"),
    Arg::bool("copy_links").default("false"),
    Arg::bool("delay_updates").default("true"),
    Arg::bool("delete").default("false"),
    Arg::bool("dirs").default("false"),
    Arg::bool("existing_only").default("false"),
    Arg::bool("partial").default("false"),
    Arg::list("link_dest", Kind::Path),
    Arg::list("rsync_opts", Kind::Str).default(""),
    Arg::str("rsync_path"),
    Arg::int("rsync_timeout").default("0"),
    Arg::int("dest_port"),
    Arg::path("private_key"),
    Arg::bool("set_remote_user").default("true"),
    Arg::bool("ssh_connection_multiplexing").default("false"),
    // The host's ssh arguments always apply.
    Arg::bool("use_ssh_args"),
    Arg::bool("verify_host"),
];

const OPTIONS: &[(&str, &str)] = &[
    ("delay_updates", "--delay-updates"),
    ("delay_updates", "-F"),
    ("compress", "--compress"),
    ("delete", "--delete-after"),
    ("existing_only", "--existing"),
    ("checksum", "--checksum"),
    ("copy_links", "--copy-links"),
    ("archive", "--archive"),
    ("dirs", "--dirs"),
    ("partial", "--partial"),
];

/// Tells the lines for files from whatever else `rsync_opts` makes rsync print.
const MARK: &str = "<<CHANGED>>";

pub(crate) struct Synchronize;

impl Module for Synchronize {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.synchronize").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let acting = context.host()?;
        // A job in the background knows of no other machine, and so fails here.
        let Ends { controller, delegator } = context.ends()?;
        let own = delegator.as_deref().unwrap_or(acting);
        let is_within = own.is_controller() && acting.is_controller()
            || delegator.is_some() && own.name() == acting.name();
        // `become` is meant for the far side.
        let controller =
            (!is_within && (delegator.is_none() || acting.is_controller())).then_some(controller);
        let is_here = controller.is_some() || acting.is_controller();

        let program =
            context.variable("ansible_rsync_path")?.map_or("rsync".into(), |path| path.to_string());
        let mut command = options(script().var("rsync", program).then(r#"_need "$rsync""#), args)?;
        let mut far = None;
        if !is_within {
            let (with_login, place) = login(command, args, own, is_here)?;
            (command, far) = (with_login, Some(place));
        }
        command = command.push([&format!("--out-format={MARK}%i %n%L"), "--"]);
        let far_side = if args.text("mode") == "push" { "dest" } else { "src" };
        for name in ["src", "dest"] {
            let path = args.text(name);
            if path.is_empty() {
                return Err(args.error(name, format!("`{name}` is empty")).into());
            }
            command = match far.as_ref().filter(|_| name == far_side) {
                _ if path.starts_with("rsync://") => command.push([path]),
                Some(place) if path.starts_with('-') => command.push([format!("{place}:./{path}")]),
                Some(place) => command.push([format!("{place}:{path}")]),
                None => {
                    let found = context.find_file("files", path).ok().filter(|_| is_here);
                    let slash = if path.ends_with('/') || path.ends_with("/.") { "/" } else { "" };
                    let found = found.map(|found| format!("{}{slash}", found.display()));
                    let command = match found {
                        Some(found) => command.var("found", found).then("_p=$found"),
                        None => expand(command, path),
                    };
                    command.then(r#"_absolute; set -- "$@" "$_p""#)
                }
            };
        }

        let run = move |script: Script, report: &mut Report| {
            let remote = Remote { host: controller.as_deref().unwrap_or(acting), context };
            transfer(remote, &script, report)
        };
        let mut plan = Plan::new();
        let foreseen = run(command.clone().then("dry=--dry-run"), &mut plan.report)?;
        if !foreseen.is_empty() {
            let change = Change::new(args.text("dest"), Effect::Update).with_diff("", foreseen);
            plan.step(change, move |report| run(command, report).map(drop));
        }
        Ok(plan)
    }
}

fn options(mut script: Script, args: &Args) -> Result<Script> {
    script =
        script.push(OPTIONS.iter().filter(|(flag, _)| args.flag(flag)).map(|(_, option)| option));
    for name in ["recursive", "links", "perms", "times", "owner", "group"] {
        script = script.push(
            args.bool(name).map(|is_on| format!("--{}{name}", if is_on { "" } else { "no-" })),
        );
    }
    script = script.push(
        args.int("rsync_timeout")
            .filter(|limit| *limit > 0)
            .map(|limit| format!("--timeout={limit}")),
    );
    // Each may be several words, as in "--exclude .git".
    for option in args.strings("rsync_opts") {
        let unclosed =
            || args.error("rsync_opts", format!("`{option}` has a quote that is not closed"));
        script = script.push(stead_builtins::remote::split_words(option).ok_or_else(unclosed)?);
    }
    for path in args.strings("link_dest") {
        script = expand(script, path).then(r#"_absolute; set -- "$@" -H "--link-dest=$_p""#);
    }
    Ok(script)
}

/// Adds how rsync reaches `host`, and gives what goes before the colon of a path there.
fn login(
    mut script: Script,
    args: &Args,
    host: &dyn Host,
    from_controller: bool,
) -> Result<(Script, String)> {
    let Some((own, becoming)) = host.ssh() else {
        return Err(Failure::new(format!("rsync needs SSH to reach {}", host.name())));
    };
    // The controller's keys, options and password mean nothing on a delegate.
    let mut ssh = if from_controller {
        own.clone()
    } else {
        Ssh {
            port: own.port,
            user: own.user.clone(),
            check_host_key: false,
            ..Ssh::new(&own.address)
        }
    };
    ssh.port = args.int("dest_port").and_then(|port| port.try_into().ok()).or(ssh.port);
    ssh.key_file = args.str("private_key").map(Into::into).or(ssh.key_file);
    ssh.user = ssh.user.filter(|_| args.flag("set_remote_user"));
    ssh.check_host_key = args.bool("verify_host").unwrap_or(ssh.check_host_key);
    let unshared = ["-S", "none"].into_iter().filter(|_| !args.flag("ssh_connection_multiplexing"));
    let unchecked =
        ["-o", "UserKnownHostsFile=/dev/null"].into_iter().filter(|_| !ssh.check_host_key);
    ssh.args.splice(..0, unshared.chain(unchecked).map(str::to_owned));
    let (command, environment) = (ssh.remote_shell(), ssh.environment()?);
    if !args
        .strings("rsync_opts")
        .iter()
        .any(|option| option.contains("--rsh") || option.starts_with("-e"))
    {
        // rsync splits this at spaces, and takes a doubled quote for one.
        let quoted: Vec<String> =
            command.iter().map(|word| format!("'{}'", word.replace('\'', "''"))).collect();
        script = script.envs(environment).push([format!("--rsh={}", quoted.join(" "))]);
    }
    let program = match (args.str("rsync_path"), becoming) {
        (Some(program), _) => Some(program.to_owned()),
        (None, Some(r#become)) if r#become.method != BecomeMethod::Su => {
            let method = if r#become.method == BecomeMethod::Sudo { "sudo" } else { "doas" };
            Some(shown([
                r#become.executable.as_deref().unwrap_or(method),
                "-n",
                "-u",
                &r#become.user,
                "rsync",
            ]))
        }
        (None, Some(_)) => {
            return Err(
                Failure::new("rsync cannot become another user with su").hint("set `rsync_path`")
            );
        }
        (None, None) => None,
    };
    let place = if ssh.address.contains(':') { format!("[{}]", ssh.address) } else { ssh.address };
    Ok((script.push(program.map(|program| format!("--rsync-path={program}"))), place))
}

/// Runs rsync, and gives the list of what it changed.
fn transfer(remote: Remote<'_>, script: &Script, report: &mut Report) -> Result<String> {
    let script = script.clone().then(LIST_WORDS).then(r#"_try rsync "$rsync" $dry "$@"; exit 0"#);
    let found = remote.ask("run rsync", &script.users_own())?;
    let line = format!("rsync {}", shown(listed(&found, "word")));
    let ran = Ran::succeeded(&found, "rsync", "synchronize")
        .map_err(|failure| failure.with("cmd", &line))?;
    let message = ran.stdout.replace(MARK, "");
    report.set(
        "stdout_lines",
        message.lines().filter(|line| !line.is_empty()).collect::<stead_template::Value>(),
    );
    report.set("msg", message);
    report.set("rc", 0);
    report.set("cmd", line);
    // With `-vv` or `-ii` rsync also lists, with a dot and blanks, what it left alone.
    let changes = ran.stdout.lines().filter_map(|line| line.strip_prefix(MARK));
    let changes = changes.filter(|line| !(line.starts_with('.') && line.get(2..3) == Some(" ")));
    Ok(changes.flat_map(|line| [line, "\n"]).collect())
}
