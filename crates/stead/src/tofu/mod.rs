//! The commands that stand in for `tofu`.

use std::ffi::OsString;
use std::process::ExitCode;

use stead_core::Diagnostic;

use crate::context::Context;

pub(crate) const COMMANDS: &[&str] = &[];

/// `args` start with the global options or the command's name.
pub(crate) fn run(_args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.fail(Diagnostic::error("Terraform files are not supported yet"))
}
