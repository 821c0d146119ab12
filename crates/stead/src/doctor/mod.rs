//! `stead doctor`: all that would stop these files, found in one run that changes nothing.

mod cluster;
mod findings;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics};
use stead_infra::Plan;
use stead_pve::Cluster;
use stead_pve_api::{Client, Mode, path};

use self::findings::Findings;
use crate::ansible::{HostFlags, LoginFlags, PlaybookFlags};
use crate::context::Context;
use crate::project::{Project, no_cluster};
use crate::up::Plays;

/// Check a project's set-up, and print the privileges that it lacks. Nothing is changed.
#[derive(clap::Parser)]
struct Flags {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Also look for what backups to this storage would need
    #[arg(long, value_name = "STORAGE")]
    backup_before_destroy: Option<String>,
    #[command(flatten, next_help_heading = "Playbooks")]
    hosts: HostFlags,
    #[command(flatten, next_help_heading = "Connecting")]
    login: LoginFlags,
}

pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.run("stead doctor", args, |flags| examine(flags, context))
}

fn examine(flags: Flags, context: &Context) -> Result<ExitCode, Diagnostics> {
    let Flags { dir, backup_before_destroy, hosts, login } = flags;
    let context = context.cancel_on_signals().backing_up_to(backup_before_destroy.as_deref())?;
    let project = Project::open(&dir, Mode::Examine, &context)?;
    let (context, mut findings) = (&project.context, Findings::new(&context.ui));
    let connected = project.connect();
    let known = context.clusters.connected();
    let reached = known.iter().filter(|client| cluster::examine(client, &mut findings)).count();
    let can_plan = reached == known.len() && connected.is_ok();
    if let Some(errors) = connected.err().filter(|_| reached == known.len()) {
        errors.iter().for_each(|error| findings.fail("Settings", error));
    }

    let plan = project.root().filter(|_| can_plan).map(|root| root.forecast(context));
    let flags = PlaybookFlags { hosts, login, ..PlaybookFlags::default() };
    examine_playbooks(
        &project,
        flags,
        plan.as_ref().and_then(|it| it.as_ref().ok()),
        &mut findings,
    )?;

    // The playbooks may have named further clusters.
    let all = context.clusters.connected();
    for (at, client) in all.iter().enumerate().skip(known.len()) {
        let is_alike = |other: &Client| {
            (other.endpoint(), other.identity(), other.is_insecure())
                == (client.endpoint(), client.identity(), client.is_insecure())
        };
        // The same login may still have another secret.
        if !all[..at].iter().any(is_alike) || client.get(&path!["version"]).is_err() {
            cluster::examine(client, &mut findings);
        }
    }
    if all.is_empty() && can_plan {
        findings.warn("Endpoint", &no_cluster());
    }
    let mut commands = Vec::new();
    for client in all.into_iter().filter(|_| can_plan) {
        commands.extend(cluster::examine_privileges(&Cluster::new(client), &mut findings));
    }
    report_plan(plan, !commands.is_empty(), &mut findings);
    report_safeguards(context, &mut findings);
    if !commands.is_empty() {
        context.ui.out(&format!(
            "\nAs root on a node, grant what is missing:\n\n{}\n\n{}",
            commands.join("\n"),
            cluster::CAUTION
        ));
    }
    Ok(findings.conclude())
}

fn report_plan(
    plan: Option<Result<Plan, Diagnostics>>,
    lacks_privileges: bool,
    findings: &mut Findings<'_>,
) {
    const TOPIC: &str = "Resources";
    match plan {
        None => {}
        // What a login may not use looks as if it were missing.
        Some(plan) if lacks_privileges => {
            let unsure = Diagnostic::error(
                "templates, storages and bridges cannot be checked without those privileges",
            );
            let errors = plan.err().unwrap_or_default();
            let causes: Vec<&str> = errors.iter().map(Diagnostic::summary).collect();
            let unsure = if causes.is_empty() { unsure } else { unsure.detail(causes.join("\n")) };
            findings.warn(TOPIC, &unsure.hint("run `stead doctor` again once they are granted"));
        }
        Some(Ok(_)) => findings.pass(
            TOPIC,
            "the nodes, templates, storages, bridges and node logins that the plan needs are there",
        ),
        Some(Err(errors)) => errors.iter().for_each(|error| findings.fail(TOPIC, error)),
    }
}

fn examine_playbooks(
    project: &Project,
    flags: PlaybookFlags,
    plan: Option<&Plan>,
    findings: &mut Findings<'_>,
) -> Result<(), Diagnostic> {
    let context = &project.context;
    // Loading says which modules would run through ansible-core, and fails if they cannot.
    let mut plays = match Plays::load(project, flags, context) {
        Ok(Some(plays)) => plays,
        Ok(None) => return Ok(()),
        Err(_) => {
            findings
                .fail("Playbooks", &Diagnostic::error("they do not load, for the reasons above"));
            return Ok(());
        }
    };
    findings.pass(
        "Playbooks",
        "they load, and each module is built in or can run through ansible-core",
    );
    let has_ssh = context.env.programs("ssh").next().is_some();
    // The tasks may all be for this machine. A host that is out of reach fails below.
    if !has_ssh {
        findings.warn(
            "SSH",
            &Diagnostic::error("there is no `ssh` on the PATH").hint("install the OpenSSH client"),
        );
    }
    let forecast = plays.forecast(plan, true, context)?;
    for (host, cause) in &forecast.unreachable {
        let error = Diagnostic::error(format!("{host}: {cause}"));
        // It may be a guest that the plan makes.
        if plan.is_some_and(Plan::has_changes) {
            findings.warn("SSH", &error);
        } else {
            findings.fail("SSH", &error);
        }
    }
    for (host, cause) in &forecast.stopped {
        let unseen = Diagnostic::error(format!("on {host} a dry run stops at {cause}"));
        findings.warn("Playbooks", &unseen.hint("what the tasks after it need is not known"));
    }
    if has_ssh && forecast.unreachable.is_empty() {
        findings.pass("SSH", "`ssh` is installed, and the hosts that exist take a login");
    }
    Ok(())
}

fn report_safeguards(context: &Context, findings: &mut Findings<'_>) {
    let safeguards = context.clusters.safeguards();
    for fence in &safeguards.fences {
        findings.pass(
            "Fence",
            &format!(
                "set in {}; plugins, fallback modules and shell tasks are outside its reach",
                fence.origin
            ),
        );
    }
    if let Some(storage) = &safeguards.backup_storage {
        findings.pass(
            "Undo",
            &format!("guests are backed up to `{storage}` before they are destroyed"),
        );
    }
}
