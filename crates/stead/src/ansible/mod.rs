//! The commands that stand in for Ansible's.

mod flags;
mod inventory;
mod operator;
mod outline;
mod output;
mod playbook;
mod wiring;

use std::ffi::OsString;
use std::process::ExitCode;

use stead_core::Diagnostics;

pub(crate) use self::flags::{HostFlags, LoginFlags, PlaybookFlags};
pub(crate) use self::playbook::Loaded;
use crate::context::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    /// `stead playbook`
    Playbook,
    /// The binary under the name `ansible-playbook`, whose callers expect no question.
    AnsiblePlaybook,
    Inventory,
}

/// Ansible's exit codes, beside 0 and 1.
mod exit {
    pub(super) const HOST_FAILED: u8 = 2;
    pub(super) const HOST_UNREACHABLE: u8 = 4;
    pub(super) const BAD_FILE: u8 = 4;
    pub(super) const BAD_OPTIONS: u8 = 5;
    pub(super) const INTERRUPTED: u8 = 99;
}

/// `args` are what follows the command's name.
pub(crate) fn run(tool: Tool, args: Vec<OsString>, context: &Context) -> ExitCode {
    let ended = match tool {
        Tool::Playbook | Tool::AnsiblePlaybook => playbook::command(tool, args, context),
        Tool::Inventory => inventory::command(args, context),
    };
    ended.unwrap_or_else(|code| code)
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
