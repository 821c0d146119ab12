//! `stead up` and `stead down`: the Terraform files and the playbooks of a project, joined.

mod arrival;
mod flags;
mod guests;
mod newcomers;
mod plays;
mod preview;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use stead_core::{Diagnostic, Diagnostics};
use stead_guests::Ids;
use stead_infra::Tally;
use stead_playbook::Recap;
use stead_pve_api::Mode;

use self::arrival::Arrival;
use self::flags::{ProjectFlags, UpFlags};
use self::guests::Provisioned;
use self::newcomers::Newcomers;
pub(crate) use self::plays::Plays;
use self::preview::Preview;
use crate::ansible::{Forecast, PlaybookFlags};
use crate::context::Context;
use crate::project::Project;
use crate::sandbox::{self, Rehearsal};
use crate::tofu::{Pending, Stream};

/// As for `plan -detailed-exitcode`.
const DRIFT: u8 = 2;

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
        let Project { layout, terraform, context } = &open(&flags, context)?;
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
        return run(flags, None, context.cancel_on_signals());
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
    run(flags, Some(&rehearsal), rehearsal.context.cancel_on_signals())
}

fn run(flags: UpFlags, rehearsal: Option<&Rehearsal>, context: &Context) -> Outcome {
    let UpFlags { project: shared, check, wait_timeout, hosts, diff, allow_destroy, login, .. } =
        flags;
    let (started, project) = (Instant::now(), or_report(open(&shared, context), context)?);
    let patience = Duration::from_secs(wait_timeout.into());
    // The sandbox's guests take a login as soon as they are started.
    let arrival = Arc::new(Arrival::new(
        if rehearsal.is_some() { Duration::ZERO } else { patience },
        context,
    ));
    let context = &Context { connector: arrival.clone(), ..project.context.clone() };

    // A mistake in a playbook shows before any guest is made.
    let flags = PlaybookFlags { hosts, diff, allow_destroy, login, ..PlaybookFlags::default() };
    let mut plays = Plays::load(&project, flags, context)?;
    if plays.is_none() && project.terraform.is_none() {
        return Err(context.ui.fail(project.layout.nothing_found("Terraform files or playbook")));
    }
    let ui = plays.as_ref().map_or_else(|| context.ui.clone(), |it| it.loaded.masking(&context.ui));
    let stream = shared.json.then(
        || if project.terraform.is_some() { Stream::resume } else { Stream::start }(ui.clone()),
    );
    let reported = |found: Diagnostics| match &stream {
        Some(stream) => stream.fail(&found),
        None => ui.fail(found),
    };

    let state = rehearsal.map(Rehearsal::state_path);
    let root =
        project.root().map(|root| root.with(state.as_deref(), shared.auto_approve, shared.json));
    let pending = root.map(|root| root.plan(context)).transpose().map_err(reported)?;
    let plan = pending.as_ref().map(|pending| &pending.plan);
    // With nobody to ask, playbooks run as they do under `stead playbook`.
    let asks = !shared.auto_approve
        && !check
        && (ui.is_interactive() || plan.is_some_and(stead_infra::Plan::has_changes));
    let dry_run =
        |plays: &mut Plays<'_>| plays.forecast(plan, !check, &context.with_fresh_clients()?);
    let forecast = plays
        .as_mut()
        .filter(|_| asks || check)
        .map(dry_run)
        .transpose()
        .map_err(|it| reported(it.into()))?;
    or_report(context.cancel.check(), context)?;

    let preview = Preview {
        pending: pending.as_ref(),
        forecast: forecast.as_ref().zip(plays.as_ref().map(|it| &it.loaded)),
    };
    stream.as_ref().map_or_else(|| preview.show(&ui), |stream| preview.send(stream));
    if check {
        let is_incomplete = forecast.as_ref().is_some_and(Forecast::is_incomplete);
        return Ok(ExitCode::from(if preview.has_changes() {
            DRIFT
        } else {
            u8::from(is_incomplete)
        }));
    } else if asks
        && (preview.has_changes() || forecast.as_ref().is_some_and(Forecast::may_do_anything))
    {
        or_report(approve(pending.as_ref(), context), context)?;
        // A `yes` from a pipe is no consent to a playbook's deletions.
        if let Some((plays, forecast)) =
            plays.as_mut().zip(forecast).filter(|_| ui.is_interactive())
        {
            plays.loaded.approve(forecast.losses().cloned().collect());
        }
    }

    let tally = plan.map(stead_infra::Plan::tally);
    let record = root.filter(|_| rehearsal.is_none() && plays.is_some()).map(|root| root.dir);
    let provision = |pending: Pending<'_>| -> Result<_, Diagnostics> {
        let newcomers = Newcomers::announce(&pending.plan, record)?;
        Ok(Provisioned::of(&pending.apply()?, newcomers)?)
    };
    let mut provisioned = pending.map(provision).transpose().map_err(reported)?.unwrap_or_default();
    let Some(mut plays) = plays else { return Ok(ExitCode::SUCCESS) };

    rehearsal.map_or(Ok(()), |rehearsal| require_guests(rehearsal, context))?;
    let inventory = if let Some(inventory) = plays.users_inventory(context)? {
        inventory
    } else {
        provisioned.wait_for_addresses(patience, context);
        or_report(provisioned.inventory(), context)?
    };
    arrival.expect(provisioned);
    let (code, recap) = plays.loaded.run_reporting(inventory, stream.as_ref(), context);
    let text = summary(code == ExitCode::SUCCESS, tally, &recap, started.elapsed());
    stream.map_or_else(
        || ui.out(&format!("{text}\n")),
        |it| it.send("summary", &text, json!({"success": code == ExitCode::SUCCESS})),
    );
    Ok(code)
}

fn approve(pending: Option<&Pending<'_>>, context: &Context) -> Result<(), Diagnostic> {
    const WHAT: &str = "perform these actions";
    pending.map_or_else(|| crate::tofu::ask_for_yes(&context.ui, WHAT, true), |it| it.confirm(WHAT))
}

fn summary(has_succeeded: bool, tally: Option<Tally>, recap: &Recap, time: Duration) -> String {
    let resources =
        tally.map(|it| format!("resources +{} ~{} -{}; ", it.add, it.change, it.destroy));
    let changed = recap.values().filter(|host| host.changed > 0).count();
    let broken = recap.values().filter(|host| host.failed + host.unreachable > 0).count();
    let (lead, advice) = if has_succeeded {
        ("Up", "")
    } else {
        ("Not all up", " Run `up` again to go on from here.")
    };
    format!(
        "{lead} after {} s: {}{changed} of {} hosts changed, {broken} failed.{advice}",
        time.as_secs(),
        resources.unwrap_or_default(),
        recap.len()
    )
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

fn or_report<T>(result: Result<T, impl Into<Diagnostics>>, context: &Context) -> Outcome<T> {
    result.map_err(|found| context.ui.fail(found))
}
