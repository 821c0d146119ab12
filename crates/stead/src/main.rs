//! The command line. It wires the engines together and does all printing and prompting.
#![allow(dead_code, reason = "the commands that use the frame are not wired yet")]

mod ansible;
mod context;
mod tofu;
mod ui;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use stead_core::Diagnostic;

use crate::ansible::Tool;
use crate::context::Context;

const HELP: &str = include_str!("help.txt");

fn main() -> ExitCode {
    let mut args = std::env::args_os();
    let program = args.next().unwrap_or_default();
    let args: Vec<OsString> = args.collect();
    let context = Context::from_process();
    match Path::new(&program).file_name().and_then(|name| name.to_str()) {
        Some("tofu" | "terraform") => tofu::run(args, &context),
        Some("ansible-playbook") => ansible::run(Tool::AnsiblePlaybook, args, &context),
        Some("ansible-inventory") => ansible::run(Tool::Inventory, args, &context),
        _ => dispatch(args, &context),
    }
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
        Some("version" | "-v" | "-V" | "-version" | "--version") => {
            context.ui.out(concat!("stead ", env!("CARGO_PKG_VERSION"), "\n"));
            ExitCode::SUCCESS
        }
        Some("playbook") => ansible::run(Tool::Playbook, rest(), context),
        Some("inventory") => ansible::run(Tool::Inventory, rest(), context),
        Some(name) if name.starts_with('-') || tofu::COMMANDS.contains(&name) => {
            tofu::run(args, context)
        }
        Some(name) => {
            let own = ["playbook", "inventory", "up", "down", "sandbox", "version", "help"];
            context.ui.fail(
                Diagnostic::error(format!("`{name}` is not a command of stead"))
                    .suggest(name, own.into_iter().chain(tofu::COMMANDS.iter().copied()))
                    .hint("`stead help` lists the commands"),
            )
        }
    }
}
