//! The commands that stand in for Ansible's.

use std::ffi::OsString;
use std::process::ExitCode;

use stead_core::Diagnostic;

use crate::context::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    /// `stead playbook`
    Playbook,
    /// The binary under the name `ansible-playbook`, whose callers expect no question.
    AnsiblePlaybook,
    Inventory,
}

/// `args` are what follows the command's name.
pub(crate) fn run(_tool: Tool, _args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.fail(Diagnostic::error("playbooks are not supported yet"))
}
