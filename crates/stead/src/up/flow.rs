//! The steps of `up`: plan, dry run, preview, approval, apply, playbooks.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use stead_core::{Diagnostic, Diagnostics};
use stead_guests::Ids;
use stead_infra::{Plan, Tally};
use stead_playbook::Recap;
use stead_pve::Cluster;

use super::arrival::Arrival;
use super::flags::UpFlags;
use super::guests::Provisioned;
use super::newcomers::Newcomers;
use super::preview::Preview;
use super::{Outcome, Plays, open, or_report};
use crate::ansible::{Forecast, PlaybookFlags};
use crate::context::Context;
use crate::sandbox::Rehearsal;
use crate::tofu::{Pending, Stream};
use crate::ui::Ui;

/// As for `plan -detailed-exitcode`.
const DRIFT: u8 = 2;
const QUESTION: &str = "perform these actions";

struct Flow<'a> {
    context: &'a Context,
    /// Masks the playbooks' secrets.
    ui: Ui,
    stream: Option<Stream>,
    rehearsal: Option<&'a Rehearsal>,
    arrival: Arc<Arrival>,
    patience: Duration,
    started: Instant,
}

pub(super) fn run(flags: UpFlags, rehearsal: Option<&Rehearsal>, context: &Context) -> Outcome {
    let UpFlags { project: shared, check, wait_timeout, hosts, diff, allow_destroy, login, .. } =
        flags;
    let (started, project) = (Instant::now(), or_report(open(&shared, context), context)?);
    let patience = Duration::from_secs(wait_timeout.into());
    // The sandbox's guests take a login as soon as they are started.
    let arrival = Arc::new(Arrival::new(rehearsal.map_or(patience, |_| Duration::ZERO), context));
    let context = &Context { connector: arrival.clone(), ..project.context.clone() };

    // A mistake in a playbook shows before any guest is made.
    let flags = PlaybookFlags { hosts, diff, allow_destroy, login, ..PlaybookFlags::default() };
    let mut plays = Plays::load(&project, flags, context)?;
    if plays.is_none() && project.terraform.is_none() {
        return Err(context.ui.fail(project.layout.nothing_found("Terraform files or playbook")));
    }
    let ui = plays.as_ref().map_or_else(|| context.ui.clone(), |it| it.loaded.masking(&context.ui));
    let open_stream = if project.terraform.is_some() { Stream::resume } else { Stream::start };
    let stream = shared.json.then(|| open_stream(ui.clone()));
    let flow = Flow { context, ui, stream, rehearsal, arrival, patience, started };

    let state = rehearsal.map(Rehearsal::state_path);
    let root =
        project.root().map(|root| root.with(state.as_deref(), shared.auto_approve, shared.json));
    let pending = flow.or_report(root.map(|root| root.plan(context)).transpose())?;
    if check {
        return flow.report_drift(pending.as_ref(), plays.as_mut());
    }
    flow.seek_approval(pending.as_ref(), plays.as_mut(), shared.auto_approve)?;

    let tally = pending.as_ref().map(|pending| pending.plan.tally());
    let record = root.filter(|_| rehearsal.is_none() && plays.is_some()).map(|root| root.dir);
    let provision = |pending: Pending<'_>| -> Result<_, Diagnostics> {
        let newcomers = Newcomers::announce(&pending.plan, record)?;
        Ok(Provisioned::of(&pending.apply()?, newcomers)?)
    };
    let provisioned = flow.or_report(pending.map(provision).transpose())?.unwrap_or_default();
    plays.map_or(Ok(ExitCode::SUCCESS), |plays| flow.configure(plays, provisioned, tally))
}

impl Flow<'_> {
    fn report_drift(
        &self,
        pending: Option<&Pending<'_>>,
        mut plays: Option<&mut Plays<'_>>,
    ) -> Outcome {
        let plan = pending.map(|pending| &pending.plan);
        let context = &self.or_report(self.context.with_fresh_clients())?;
        let forecast = plays.as_mut().map(|plays| plays.forecast(plan, false, context));
        let forecast = self.or_report(forecast.transpose())?;
        let has_changes = self.show(pending, forecast.as_ref().zip(plays.as_deref()))?;
        let is_incomplete = forecast.as_ref().is_some_and(Forecast::is_incomplete);
        Ok(ExitCode::from(if has_changes { DRIFT } else { u8::from(is_incomplete) }))
    }

    fn seek_approval(
        &self,
        pending: Option<&Pending<'_>>,
        mut plays: Option<&mut Plays<'_>>,
        is_approved: bool,
    ) -> Outcome<()> {
        let plan = pending.map(|pending| &pending.plan);
        // With nobody to ask, playbooks run as they do under `stead playbook`.
        let asks =
            !is_approved && (self.ui.is_interactive() || plan.is_some_and(Plan::has_changes));
        let tried = plays
            .as_mut()
            .filter(|plays| asks || self.rehearsal.is_none() && plays.loaded.has_proxmox_tasks());
        let forecast = tried.map(|plays| self.dry_run(plays, plan)).transpose();
        let forecast = self.or_report(forecast)?.filter(|_| asks);
        let has_changes = self.show(pending, forecast.as_ref().zip(plays.as_deref()))?;
        if !asks || !has_changes && !forecast.as_ref().is_some_and(Forecast::may_do_anything) {
            return Ok(());
        }
        let ask = || crate::tofu::ask_for_yes(&self.context.ui, QUESTION, true);
        or_report(pending.map_or_else(ask, |pending| pending.confirm(QUESTION)), self.context)?;
        // A `yes` from a pipe is no consent to a playbook's deletions.
        if let Some((plays, forecast)) = plays.zip(forecast).filter(|_| self.ui.is_interactive()) {
            plays.loaded.approve(forecast.losses().cloned().collect());
        }
        Ok(())
    }

    /// Fails if a login lacks privileges that the playbooks were found to need.
    fn dry_run(&self, plays: &mut Plays<'_>, plan: Option<&Plan>) -> Result<Forecast, Diagnostics> {
        let context = &plays.loaded.within(&self.context.with_fresh_clients()?)?;
        let forecast = plays.forecast(plan, true, context)?;
        let clusters = |of: &Context| of.clusters.connected().into_iter().map(Cluster::new);
        // A login that is able to may be about to grant what another lacks.
        let mut may_be_granted = clusters(self.context).any(|it| it.expects_change_of_access());
        let mut lacks = Diagnostics::default();
        for cluster in clusters(context) {
            match cluster.check_noted() {
                Ok(()) => may_be_granted |= cluster.expects_change_of_access(),
                Err(error) => lacks.push(error.context("in the playbooks")),
            }
        }
        if may_be_granted { Ok(forecast) } else { lacks.into_result().map(|_| forecast) }
    }

    /// Says whether anything would change.
    fn show(
        &self,
        pending: Option<&Pending<'_>>,
        forecast: Option<(&Forecast, &Plays<'_>)>,
    ) -> Outcome<bool> {
        or_report(self.context.cancel.check(), self.context)?;
        let preview =
            Preview { pending, forecast: forecast.map(|(it, plays)| (it, &plays.loaded)) };
        self.stream.as_ref().map_or_else(|| preview.show(&self.ui), |stream| preview.send(stream));
        Ok(preview.has_changes())
    }

    fn configure(
        self,
        mut plays: Plays<'_>,
        mut guests: Provisioned,
        tally: Option<Tally>,
    ) -> Outcome {
        let context = self.context;
        self.rehearsal.map_or(Ok(()), |rehearsal| require_guests(rehearsal, context))?;
        let inventory = if let Some(inventory) = plays.users_inventory(context)? {
            inventory
        } else {
            guests.wait_for_addresses(self.patience, context);
            or_report(guests.inventory(), context)?
        };
        self.arrival.expect(guests);
        let (code, recap) = plays.loaded.run_reporting(inventory, self.stream.as_ref(), context);
        let has_succeeded = code == ExitCode::SUCCESS;
        let text = summary(has_succeeded, tally, &recap, self.started.elapsed());
        match self.stream {
            Some(stream) => stream.send("summary", &text, json!({"success": has_succeeded})),
            None => self.ui.out(&format!("{text}\n")),
        }
        Ok(code)
    }

    fn or_report<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Outcome<T> {
        result.map_err(|found| match &self.stream {
            Some(stream) => stream.fail(&found.into()),
            None => self.ui.fail(found),
        })
    }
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
