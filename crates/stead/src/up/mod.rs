//! `stead up` and `stead down`: the Terraform files and the playbooks of a project, joined.

mod arrival;
mod flags;
mod flow;
mod guests;
mod newcomers;
mod plays;
mod preview;

use std::ffi::OsString;
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics};
use stead_pve_api::Mode;

use self::flags::{ProjectFlags, UpFlags};
pub(crate) use self::plays::Plays;
use crate::context::Context;
use crate::project::Project;
use crate::sandbox::{self, Rehearsal};

/// An exit code, for a failure that has been reported.
type Outcome<T = ExitCode> = Result<T, ExitCode>;

pub(crate) fn up(args: Vec<OsString>, context: &Context) -> ExitCode {
    context
        .ui
        .parse("stead up", args)
        .and_then(|flags| start(flags, context))
        .unwrap_or_else(|code| code)
}

pub(crate) fn down(args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.run("stead down", args, |flags: ProjectFlags| {
        let Project { layout, terraform, context } = &open(&flags, context.cancel_on_signals())?;
        let dir = terraform.as_deref().ok_or_else(|| layout.nothing_found("Terraform files"))?;
        crate::tofu::Root::at(dir).with(None, flags.auto_approve, flags.json).destroy(context)?;
        Ok(ExitCode::SUCCESS)
    })
}

fn open(flags: &ProjectFlags, context: &Context) -> Result<Project, Diagnostic> {
    Project::open(
        &flags.dir,
        Mode::Work,
        &context.backing_up_to(flags.backup_before_destroy.as_deref())?,
    )
}

fn start(mut flags: UpFlags, context: &Context) -> Outcome {
    if !flags.sandbox {
        if flags.sandbox_options != sandbox::Options::default() {
            let error = Diagnostic::error("the sandbox's options were given without `--sandbox`");
            return Err(context.ui.fail(error.hint("add `--sandbox`, or the run would be real")));
        } else if flags.project.json && !flags.project.auto_approve && !flags.check {
            return Err(context
                .ui
                .fail(Diagnostic::error("`--json` needs `--auto-approve` or `--check`")));
        }
        return flow::run(flags, None, context.cancel_on_signals());
    }
    let terraform = or_report(
        crate::project::Layout::read(&flags.project.dir).and_then(|it| it.terraform()),
        context,
    )?;
    let rehearsal =
        Rehearsal::start(&flags.sandbox_options, &flags.project.dir, terraform.as_deref(), context);
    let rehearsal = or_report(rehearsal, context)?;
    context.ui.err("Rehearsing in a sandbox. Nothing is kept.\n");
    flags.project.auto_approve = true;
    flags.allow_destroy = true;
    flow::run(flags, Some(&rehearsal), rehearsal.context.cancel_on_signals())
}

fn or_report<T>(result: Result<T, impl Into<Diagnostics>>, context: &Context) -> Outcome<T> {
    result.map_err(|found| context.ui.fail(found))
}
