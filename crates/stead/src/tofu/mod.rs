//! The commands that stand in for `tofu`, with its flags and exit codes.

mod approval;
mod backend;
mod check;
mod console;
mod flags;
mod fmt;
mod init;
mod json;
mod output;
mod plan_options;
mod progress;
mod providers;
mod render;
mod replace_provider;
mod root;
mod run;
mod schema_json;
mod session;
mod show;
mod state;
mod stream;
mod undo;
mod wiring;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics};
use stead_infra::{InstanceAddr, State};
use stead_pve_tf::Guest;

pub(crate) use self::approval::ask_for_yes;
use self::flags::{Args, Flag};
pub(crate) use self::root::{Pending, Root};
use self::session::Session;
pub(crate) use self::stream::Stream;
pub(crate) use self::undo::{OWN_FOLDER, own_folder};
use crate::context::Context;

pub(crate) const COMMANDS: &[&str] = &[
    "init",
    "get",
    "validate",
    "plan",
    "apply",
    "destroy",
    "refresh",
    "show",
    "output",
    "state",
    "taint",
    "untaint",
    "workspace",
    "force-unlock",
    "import",
    "console",
    "graph",
    "fmt",
    "providers",
];

const TABLES: &[&[Command]] = &[
    init::COMMANDS,
    check::COMMANDS,
    run::COMMANDS,
    show::COMMANDS,
    output::COMMANDS,
    state::COMMANDS,
    replace_provider::COMMANDS,
    workspace::COMMANDS,
    console::COMMANDS,
    fmt::COMMANDS,
    providers::COMMANDS,
];

type Outcome = Result<ExitCode, Diagnostics>;

struct Command {
    /// One word, or two for those under `state` and `workspace`.
    name: &'static str,
    /// As the help shows them. `[X]` is optional, and `X...` may be repeated.
    operands: &'static [&'static str],
    about: &'static str,
    flags: &'static [&'static [Flag]],
    run: fn(&Session<'_>) -> Outcome,
}

/// `args` start with the global options or the command's name.
pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    dispatch(args, context).unwrap_or_else(|found| context.ui.fail(found))
}

fn dispatch(args: Vec<OsString>, context: &Context) -> Outcome {
    let words: Result<Vec<String>, _> = args.into_iter().map(OsString::into_string).collect();
    let words = words.map_err(|_| Diagnostic::error("an argument is not UTF-8"))?;
    let (dir, words) =
        match words.first().and_then(|it| it.trim_start_matches('-').strip_prefix("chdir=")) {
            Some(dir) => (PathBuf::from(dir), &words[1..]),
            None => (PathBuf::from("."), &words[..]),
        };
    let all = || TABLES.iter().copied().flatten();
    let is_meant = |command: &&Command| {
        let given = words.iter().take(command.name.split(' ').count());
        command.name.split(' ').eq(given)
    };
    let Some(command) = all().find(is_meant) else { return without_command(words, context) };
    let given = &words[command.name.split(' ').count()..];
    if given.iter().any(|word| is_help(word)) {
        context.ui.out(&flags::help(command));
        return Ok(ExitCode::SUCCESS);
    }
    let args = Args::parse(command, &context.env, given)?;
    if args.flag("no-color") == Some(true) {
        context.ui.set_color(false);
    }
    let context = &context.backing_up_to(args.value("backup-before-destroy"))?.within([&*dir])?;
    let session = Session::new(context, &dir, args)?;
    match ((command.run)(&session), &session.progress.stream) {
        (Err(found), Some(stream)) => Ok(stream.fail(&found)),
        (outcome, _) => outcome,
    }
}

pub(crate) fn guests_in(state: &State) -> Result<Vec<(InstanceAddr, Guest)>, Diagnostic> {
    let guests = state.managed().filter(|(address, _)| Guest::is_type(&address.resource.type_name));
    let guests = guests.map(|(address, record)| {
        let guest = Guest::from_state(&address.resource.type_name, &record.attributes()?);
        Ok(guest.map(|guest| (address.clone(), guest)))
    });
    guests.filter_map(Result::transpose).collect()
}

fn is_help(word: &str) -> bool {
    matches!(word, "-h" | "-help" | "--help")
}

fn without_command(words: &[String], context: &Context) -> Outcome {
    let first = words.first().map_or("", String::as_str);
    if matches!(first, "-v" | "-version" | "--version") {
        return dispatch(vec!["version".into()], context);
    }
    let group = if COMMANDS.contains(&first) { format!("{first} ") } else { String::new() };
    let commands = || TABLES.iter().copied().flatten().filter(|it| it.name.starts_with(&group));
    let Some(unknown) = words.get(usize::from(!group.is_empty())).filter(|word| !is_help(word))
    else {
        let lines: Vec<String> =
            commands().map(|it| format!("  {:16}  {}\n", it.name, it.about)).collect();
        context
            .ui
            .out(&format!("Usage: stead [-chdir=DIR] COMMAND [OPTIONS]\n\n{}", lines.concat()));
        return Ok(ExitCode::from(u8::from(!words.iter().any(|word| is_help(word)))));
    };
    let name = format!("{group}{unknown}");
    let error = Diagnostic::error(format!("`{name}` is not a command of stead"));
    if unknown.starts_with('-') {
        return Err(error.hint("only -chdir=DIR goes before the command").into());
    }
    Err(error.suggest(&name, commands().map(|command| command.name)).into())
}
