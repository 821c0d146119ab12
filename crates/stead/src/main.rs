//! The command line. It wires the engines together and does all printing and prompting.

mod adopt;
mod ansible;
mod context;
mod doctor;
mod new;
mod project;
mod restore;
mod sandbox;
mod shims;
mod tofu;
mod ui;
mod up;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use stead_core::{Diagnostic, Env};
use stead_host::Askpass;

use crate::context::Context;

const HELP: &str = include_str!("help.txt");

type Command = fn(Vec<OsString>, &Context) -> ExitCode;

/// The commands that stand in for no other tool's.
const OWN: &[(&str, Command)] = &[
    ("up", up::up),
    ("down", up::down),
    ("new", new::run),
    ("doctor", doctor::run),
    ("adopt", adopt::run),
    ("restore", restore::run),
    ("sandbox", sandbox::run),
    ("shims", shims::run),
];

fn main() -> ExitCode {
    let mut args = std::env::args_os();
    let program = args.next().unwrap_or_default();
    let args: Vec<OsString> = args.collect();
    let context = sandbox::with_guests(Context::new(Env::from_process()));
    if let Some(code) = run_as_helper(&args, &context) {
        return code;
    }
    match Path::new(&program).file_name().and_then(|name| name.to_str()) {
        Some(name) if shims::TOFU_NAMES.contains(&name) => shims::tofu(name, args, &context),
        Some(name) if ansible::programs().any(|program| program == name) => {
            ansible::run(name, args, &context)
        }
        _ => dispatch(args, &context),
    }
}

/// The program is also started by itself, for the sandbox's guests, and by `ssh`, for a password.
fn run_as_helper(args: &[OsString], context: &Context) -> Option<ExitCode> {
    let first = args.first().map(|first| first.to_string_lossy()).unwrap_or_default();
    if first == stead_guests::HELPER_COMMAND {
        let failure = stead_guests::helper(&args[1..]).err();
        let failure = failure.inspect(|failure| context.ui.err(&format!("{failure}\n")));
        return Some(ExitCode::from(u8::from(failure.is_some())));
    }
    Some(match stead_host::askpass(&context.env, &first)? {
        Askpass::Answer(password) => {
            context.ui.data(&format!("{password}\n"));
            ExitCode::SUCCESS
        }
        Askpass::Decline => ExitCode::FAILURE,
    })
}

fn dispatch(args: Vec<OsString>, context: &Context) -> ExitCode {
    let command = args.first().map(|first| first.to_string_lossy().into_owned());
    let rest = || args[1..].to_vec();
    match command.as_deref() {
        None => {
            context.ui.err(HELP);
            ExitCode::FAILURE
        }
        Some("help" | "-h" | "-help" | "--help") => {
            context.ui.out(HELP);
            ExitCode::SUCCESS
        }
        Some("version") if args.len() > 1 => tofu::run(args, context),
        Some("version" | "-v" | "-V" | "-version" | "--version") => {
            context.ui.out(concat!("stead ", env!("CARGO_PKG_VERSION"), "\n"));
            ExitCode::SUCCESS
        }
        Some(name) if let Some((_, run)) = OWN.iter().find(|(own, _)| *own == name) => {
            run(rest(), context)
        }
        Some(name) if ansible::commands().any(|command| command == name) => {
            ansible::run(name, rest(), context)
        }
        Some(name) if name.starts_with('-') || tofu::COMMANDS.contains(&name) => {
            tofu::run(args, context.cancel_on_signals())
        }
        Some(name) => {
            let own = OWN.iter().map(|(name, _)| *name).chain(["version", "help"]);
            context.ui.fail(
                Diagnostic::error(format!("`{name}` is not a command of stead"))
                    .suggest(
                        name,
                        own.chain(ansible::commands()).chain(tofu::COMMANDS.iter().copied()),
                    )
                    .hint("`stead help` lists the commands"),
            )
        }
    }
}
