//! `stead up` and `stead down`: the Terraform files and the playbooks of a project, joined.

mod arrival;
mod guests;
mod layout;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use stead_core::{Diagnostic, Diagnostics};
use stead_guests::Ids;
use stead_inventory::Inventory;

use self::arrival::Arrival;
use self::guests::Provisioned;
use self::layout::Layout;
use crate::ansible::{HostFlags, Loaded, LoginFlags, PlaybookFlags};
use crate::context::Context;
use crate::sandbox::{self, Rehearsal};
use crate::tofu::session::Root;

/// Provision a project's guests, wait for them, and run its playbooks
#[derive(clap::Parser)]
struct UpFlags {
    #[command(flatten)]
    project: ProjectFlags,
    /// Rehearse on a throw-away cluster, with no way to a real one or to a real host
    #[arg(long)]
    sandbox: bool,
    /// How long a guest may take to get an address, and then to accept a login
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    wait_timeout: u32,
    #[command(flatten, next_help_heading = "Playbooks")]
    hosts: HostFlags,
    /// Show how files and settings change
    #[arg(short = 'D', long)]
    diff: bool,
    /// Let tasks delete guests, disks and the like without asking [env: STEAD_ALLOW_DESTROY=1]
    #[arg(long)]
    allow_destroy: bool,
    #[command(flatten, next_help_heading = "Connecting")]
    login: LoginFlags,
    #[command(flatten)]
    sandbox_options: sandbox::Options,
}

/// Destroy what a project's Terraform files made
#[derive(clap::Parser)]
struct ProjectFlags {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Carry the plan out without asking
    #[arg(long)]
    auto_approve: bool,
}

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
    let destroy = |flags: ProjectFlags| -> Result<_, Diagnostics> {
        let layout = Layout::read(&flags.dir)?;
        let dir = layout.terraform()?.ok_or_else(|| layout.nothing_found("Terraform files"))?;
        Root { dir: &dir, state: None, auto_approve: flags.auto_approve }.destroy(context)
    };
    let destroyed =
        context.ui.parse("stead down", args).and_then(|flags| or_report(destroy(flags), context));
    destroyed.map_or_else(|code| code, |_| ExitCode::SUCCESS)
}

fn start(mut flags: UpFlags, context: &Context) -> Outcome {
    let layout = or_report(Layout::read(&flags.project.dir), context)?;
    if !flags.sandbox {
        if flags.sandbox_options != sandbox::Options::default() {
            let error = Diagnostic::error("the sandbox's options were given without `--sandbox`");
            return Err(context.ui.fail(error.hint("add `--sandbox`, or the run would be real")));
        }
        return run(flags, &layout, None, context.cancel_on_signals());
    }
    let rehearsal = Rehearsal::start(&flags.sandbox_options, &flags.project.dir, context);
    let rehearsal = or_report(rehearsal, context)?;
    context.ui.err("Rehearsing in a sandbox. Nothing is kept.\n");
    flags.project.auto_approve = true;
    flags.allow_destroy = true;
    run(flags, &layout, Some(&rehearsal), rehearsal.context.cancel_on_signals())
}

fn run(
    flags: UpFlags,
    layout: &Layout,
    rehearsal: Option<&Rehearsal>,
    context: &Context,
) -> Outcome {
    let terraform = or_report(layout.terraform(), context)?;
    let playbooks = or_report(layout.playbooks(), context)?;
    if terraform.is_none() && playbooks.is_empty() {
        return Err(context.ui.fail(layout.nothing_found("Terraform files or playbook")));
    }
    let (auto_approve, patience) =
        (flags.project.auto_approve, Duration::from_secs(flags.wait_timeout.into()));
    // The sandbox's guests take a login as soon as they are started.
    let login_patience = if rehearsal.is_some() { Duration::ZERO } else { patience };
    let arrival = Arc::new(Arrival::new(login_patience, context));
    let context = &Context { connector: arrival.clone(), ..context.clone() };

    // A mistake in a playbook shows before any guest is made.
    let ansible_dir = playbooks.first().map(|first| layout.ansible_dir(first));
    let loaded =
        ansible_dir.as_ref().map(|dir| load(flags, playbooks, dir, layout, context)).transpose()?;

    let state = rehearsal.map(Rehearsal::state_path);
    let root = terraform.as_deref().map(|dir| Root { dir, state: state.as_deref(), auto_approve });
    let provisioned = root.map(|root| Provisioned::by(&root, context)).transpose();
    let mut provisioned = or_report(provisioned, context)?.unwrap_or_default();

    let (Some(mut loaded), Some(ansible_dir)) = (loaded, ansible_dir) else {
        return Ok(ExitCode::SUCCESS);
    };
    rehearsal.map_or(Ok(()), |rehearsal| require_guests(rehearsal, context))?;
    let inventory =
        if let Some(inventory) = users_inventory(&mut loaded, &ansible_dir, layout, context)? {
            inventory
        } else {
            provisioned.wait_for_addresses(patience, context);
            or_report(provisioned.inventory(), context)?
        };
    arrival.expect(provisioned);
    Ok(loaded.run(inventory, context))
}

fn load(
    flags: UpFlags,
    playbooks: Vec<PathBuf>,
    ansible_dir: &Path,
    layout: &Layout,
    context: &Context,
) -> Outcome<Loaded> {
    let UpFlags { mut hosts, login, diff, allow_destroy, .. } = flags;
    if hosts.inventory.is_empty() {
        hosts.inventory = texts(or_report(layout.named_inventory(), context)?);
    }
    let flags =
        PlaybookFlags { playbooks, hosts, diff, allow_destroy, login, ..PlaybookFlags::default() };
    Loaded::new(&flags, ansible_dir, context)
}

/// Read after the apply, since it may list the new guests or have been written by it.
fn users_inventory(
    loaded: &mut Loaded,
    ansible_dir: &Path,
    layout: &Layout,
    context: &Context,
) -> Outcome<Option<Inventory>> {
    if !loaded.has_inventory() {
        let Some(path) = or_report(layout.usual_inventory(ansible_dir), context)? else {
            return Ok(None);
        };
        context.ui.err(&format!("\nUsing the inventory {}.\n", path.display()));
        loaded.set_inventory(texts([path]));
    }
    loaded.read_inventory(context).map(Some)
}

fn require_guests(rehearsal: &Rehearsal, context: &Context) -> Outcome<()> {
    match &rehearsal.guests {
        Ok(Ids::Many) => {}
        Ok(Ids::One) => context.ui.report([&Diagnostic::warning(
            "in these guests root owns every file and runs every task",
        )
        .detail("This user has a single id to map into them.")
        .hint(
            "for real owners, install `uidmap` (Debian, Ubuntu) or `shadow-utils` (Fedora), then run \
             `sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER`",
        )]),
        Err(reason) => {
            return Err(context.ui.fail(reason.clone().context("stopped before the playbook")));
        }
    }
    Ok(())
}

fn texts(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

fn or_report<T>(result: Result<T, impl Into<Diagnostics>>, context: &Context) -> Outcome<T> {
    result.map_err(|found| context.ui.fail(found))
}
