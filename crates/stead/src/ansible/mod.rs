//! The commands that stand in for Ansible's.

mod adhoc;
mod brief;
mod changes;
mod doc;
mod flags;
mod forecast;
mod galaxy;
mod galaxy_flags;
mod inventory;
mod operator;
mod outline;
mod output;
mod passwords;
mod playbook;
mod recap;
mod stream;
mod terraform_hosts;
mod timing;
mod vault;
mod wiring;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics};
use stead_playbook::Config;

pub(crate) use self::flags::{HostFlags, LoginFlags, PlaybookFlags};
pub(crate) use self::forecast::Forecast;
pub(crate) use self::playbook::Loaded;
pub(crate) use self::stream::change as change_as_json;
use crate::context::Context;

#[derive(Clone, Copy)]
enum Tool {
    Playbook,
    Inventory,
    Vault,
    Adhoc,
    Doc,
    Galaxy,
}

/// Each tool's command, and its name in ansible-core.
const TOOLS: &[(Tool, &str, &str)] = &[
    (Tool::Playbook, "playbook", "ansible-playbook"),
    (Tool::Inventory, "inventory", "ansible-inventory"),
    (Tool::Vault, "vault", "ansible-vault"),
    (Tool::Adhoc, "adhoc", "ansible"),
    (Tool::Doc, "doc", "ansible-doc"),
    (Tool::Galaxy, "galaxy", "ansible-galaxy"),
];

pub(crate) fn commands() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|(_, command, _)| *command)
}

pub(crate) fn programs() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|(.., program)| *program)
}

/// Ansible's exit codes, beside 0 and 1.
mod exit {
    pub(super) const HOST_FAILED: u8 = 2;
    pub(super) const HOST_UNREACHABLE: u8 = 4;
    pub(super) const BAD_FILE: u8 = 4;
    pub(super) const BAD_OPTIONS: u8 = 5;
    pub(super) const INTERRUPTED: u8 = 99;
}

/// `name` is one of [`commands`] or [`programs`], and `args` are what follows it.
pub(crate) fn run(name: &str, args: Vec<OsString>, context: &Context) -> ExitCode {
    let context = &Context { ui: context.ui.for_ansible(), ..context.clone() };
    let is_named =
        |(_, command, program): &&(Tool, &str, &str)| [command, program].contains(&&name);
    let Some(&(tool, command, program)) = TOOLS.iter().find(is_named) else {
        return ExitCode::FAILURE;
    };
    if args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--version") {
        return version(program, context).unwrap_or_else(|code| code);
    }
    let usage = if name == command { format!("stead {command}") } else { program.to_owned() };
    let ended = match tool {
        Tool::Playbook => playbook::command(&usage, args, context.cancel_on_signals()),
        Tool::Inventory => inventory::command(&usage, args, context.cancel_on_signals()),
        Tool::Adhoc => adhoc::command(&usage, args, context.cancel_on_signals()),
        Tool::Galaxy => galaxy::command(&usage, args, context.cancel_on_signals()),
        Tool::Doc => doc::command(&usage, args, context),
        Tool::Vault => vault::command(&usage, args, context),
    };
    ended.unwrap_or_else(|code| code)
}

/// Scripts read the first line, so it has ansible-core's form.
fn version(program: &str, context: &Context) -> Result<ExitCode, ExitCode> {
    let [major, minor, revision] = stead_playbook::ANSIBLE_VERSION;
    let file = settings(context)?.file.map_or("None".into(), |path| path.display().to_string());
    let own = env!("CARGO_PKG_VERSION");
    let location = std::env::current_exe().unwrap_or_default();
    context.ui.out(&format!(
        "{program} [core {major}.{minor}.{revision}]\n  implemented by = stead {own}\n  \
         config file = {file}\n  executable location = {}\n",
        location.display()
    ));
    Ok(ExitCode::SUCCESS)
}

/// The settings, for a command that runs no task.
fn settings(context: &Context) -> Result<Config, ExitCode> {
    let config = Config::load_for_tool(Path::new("."), &context.env);
    reported(config.map(|config| (config, Diagnostics::default())), exit::BAD_OPTIONS, context)
}

/// Replaces a file atomically with one that only its owner can read.
fn write_private(path: &Path, bytes: &[u8]) -> stead_core::Result<()> {
    if path.metadata().is_ok_and(|about| !about.is_file()) {
        // A pipe or a device such as /dev/null must stay what it is.
        return std::fs::write(path, bytes).map_err(|error| Diagnostic::io("write", path, &error));
    }
    stead_core::fs::write_atomically(path, bytes)
}

/// Reports flags that do not go together.
fn misuse(error: &Diagnostic, context: &Context) -> ExitCode {
    context.ui.report([error]);
    exit::BAD_OPTIONS.into()
}

/// Prints the warnings of a step that succeeded, or the errors of one that did not.
fn reported<T>(
    step: Result<(T, Diagnostics), Diagnostics>,
    code: u8,
    context: &Context,
) -> Result<T, ExitCode> {
    context.ui.report(step.as_ref().map_or_else(|found| found, |(_, warnings)| warnings).iter());
    step.map(|(value, _)| value).map_err(|_| code.into())
}

/// Whether the binary runs under one of Ansible's own names. Their callers expect no question.
fn is_shim(usage: &str) -> bool {
    programs().any(|program| program == usage)
}
