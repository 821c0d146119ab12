//! `kubernetes.core.helm`

use serde_json::{Value as Json, json};
use stead_core::{Change, Effect, Source};
use stead_module::{Arg, Failure, Plan};
use stead_template::yaml;

use super::command::Command;
use super::info::{Release, STATES};
use super::program::{Helm, record};
use super::rendering::Rendering;
use super::{RELEASE, chart};
use crate::access::Machine;
use crate::call::{Call, Definition, step};
use crate::json::text;
use crate::report;

const ARGS: &[Arg] = &[
    Arg::str("release_state")
        .default("present")
        .choices(&["present", "absent"])
        .aliases(&["state"]),
    Arg::path("chart_ref"),
    Arg::bool("atomic").default("false"),
    Arg::bool("cleanup_on_fail").default("false"),
    Arg::bool("create_namespace").default("false"),
    Arg::bool("force").default("false"),
    Arg::bool("force_conflicts").default("false"),
    Arg::int("history_max"),
    Arg::bool("insecure_skip_tls_verify").default("false").aliases(&["skip_tls_certs_check"]),
    Arg::str("post_renderer"),
    Arg::bool("purge").default("true"),
    Arg::bool("replace").default("false"),
    Arg::bool("reset_then_reuse_values").default("false"),
    Arg::bool("reset_values").default("true"),
    Arg::bool("reuse_values"),
    Arg::str("server_side").choices(&["auto", "true", "false"]),
    Arg::bool("skip_crds").default("false"),
    Arg::bool("skip_schema_validation").default("false"),
    Arg::bool("take_ownership").default("false"),
    Arg::str("timeout"),
    Arg::bool("wait").default("false"),
    Arg::bool("wait_for_jobs").default("false"),
    Arg::str("wait_timeout"),
];

/// Arguments with helm's options for them: those that decide what is rendered, and the others.
const RENDERING: &[(&str, &str)] = &[
    ("disable_hook", "no-hooks"),
    ("post_renderer", "post-renderer"),
    ("skip_crds", "skip-crds"),
    ("skip_schema_validation", "skip-schema-validation"),
    ("take_ownership", "take-ownership"),
];
const DEPLOYING: &[(&str, &str)] = &[
    ("cleanup_on_fail", "cleanup-on-fail"),
    ("create_namespace", "create-namespace"),
    ("force_conflicts", "force-conflicts"),
    ("history_max", "history-max"),
    ("server_side", "server-side"),
    ("wait_for_jobs", "wait-for-jobs"),
];
const WAITING: &[(&str, &str)] =
    &[("wait", "wait"), ("timeout", "timeout"), ("wait_timeout", "timeout")];
/// In the order in which helm lets them win.
const OLD_VALUES: &[(&str, &str)] = &[
    ("reset_values", "reset-values"),
    ("reuse_values", "reuse-values"),
    ("reset_then_reuse_values", "reset-then-reuse-values"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::grouped_spec(&["kubernetes.core.helm", "community.kubernetes.helm"])
            .args(&[RELEASE, chart::ARGS, ARGS].concat())
            .required_if("release_state", "present", &["chart_ref"])
            .mutually_exclusive(&["context", "ca_cert"])
            .mutually_exclusive(&["replace", "history_max"])
            .mutually_exclusive(&["wait_timeout", "timeout"])
            .mutually_exclusive(&["force", "server_side"])
            .mutually_exclusive(&["force", "force_conflicts"])
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (helm, mut plan) = (Helm::with_cluster(call)?, Plan::new());
    helm.refresh_repositories()?;
    let found = helm.release(STATES)?;
    let current = found.as_ref().filter(|it| !text(&it.status["status"]).starts_with("uninstall"));
    let work = match (call.args.text("release_state"), current) {
        ("absent", None) => None,
        ("absent", Some(current)) => Some(helm.uninstalling(current)),
        _ => helm.deploying(current, &mut plan)?,
    };
    let command = work.as_ref().map(|(_, command)| command.clone()).unwrap_or_default();
    plan.report.fields = helm.plan(&command).report.fields;
    let status = found.map(|release| release.status).unwrap_or_default();
    // Check mode has a result of its own shape.
    let or_empty = |value: &Json| if value.is_null() { json!({}) } else { value.clone() };
    let values = json!({"current": or_empty(&status["values"]), "declared": or_empty(&status)});
    plan.set("status", json!({"values": values, "release_values": values}));
    let Some((change, command)) = work else {
        plan.afterwards(move |report| {
            report.set("status", status);
            Ok(())
        });
        return Ok(plan);
    };
    let subject = change.subject.clone();
    step(&mut plan, change, move |report| {
        report.fields.remove("status");
        if call.args.flag("wait") || call.args.flag("atomic") {
            call.machine.context.progress(&format!("waiting for helm to finish with {subject}"));
        }
        record(&helm.run(&command)?, report);
        report.set("status", helm.release(STATES)?.map(|release| release.status));
        Ok(())
    });
    Ok(plan)
}

impl Helm<'_> {
    fn name(&self) -> &str {
        self.call.args.text("release_name")
    }

    fn change(&self, before: &Rendering, after: &Rendering) -> Change {
        let namespace = self.call.args.text("release_namespace");
        let change = Change::new(
            format!("the release {namespace}/{}", self.name()),
            before.effect(after, namespace),
        );
        if !self.call.machine.context.shows_diff() {
            return change;
        }
        let (before, after) = before.diff(after, namespace);
        change.with_diff(before, after)
    }

    fn uninstalling(&self, current: &Release) -> (Change, Command) {
        let args = self.call.args;
        let command = Command::new("uninstall").flag("keep-history", !args.flag("purge"));
        let command = command.flag("no-hooks", args.flag("disable_hook")).passing(args, WAITING);
        (self.change(&current.rendering, &Rendering::default()), command.operand(self.name()))
    }

    fn deploying(
        &self,
        current: Option<&Release>,
        plan: &mut Plan<'_>,
    ) -> Result<Option<(Change, Command)>, Failure> {
        let args = self.call.args;
        let mut asked = OLD_VALUES.iter().map(|(name, _)| *name).filter(|name| args.flag(name));
        if let Some(winner) = if args.flag("replace") { Some("replace") } else { asked.next() } {
            let losers = asked.filter(|name| *name != "reset_values");
            let warnings = losers.map(|it| {
                report::warning(format!("`{it}` has no effect unless `{winner}` is false"))
            });
            plan.report.warnings.extend(warnings);
        }
        let is_local = self.has_local_chart()?;
        if args.flag("dependency_update") && is_local {
            // Without them the chart cannot be rendered, in check mode either.
            self.run(&Command::new("dependency update").operand(self.chart()))?;
        }
        let change = match current {
            Some(current) => self.upgrade_of(current, is_local)?,
            None => Some(self.installation()?),
        };
        change
            .map(|change| Ok((change, self.deploy_command(current.is_some(), is_local)?)))
            .transpose()
    }

    fn has_local_chart(&self) -> Result<bool, Failure> {
        let script = Machine::with_path(&self.chart()).then(r#"test -e "$path""#);
        Ok(self.call.given("chart_repo_url").is_none()
            && self.call.machine.host.run(&script)?.success())
    }

    /// A dry run may fail where the install will not, as for a chart that brings its own kinds.
    fn installation(&self) -> Result<Change, Failure> {
        let shows_diff = self.call.machine.context.shows_diff();
        let after = match shows_diff.then(|| self.dry_run()) {
            Some(Ok(release)) => Rendering::of(&release)?,
            _ => self.chart_metadata().map(|_| Rendering::default())?,
        };
        Ok(Change { effect: Effect::Create, ..self.change(&Rendering::default(), &after) })
    }

    fn chart_metadata(&self) -> Result<Json, Failure> {
        let shown = self.text(&self.with_chart(Command::new("show chart")))?;
        Ok(yaml::load_data(&Source::new("Chart.yaml", shown))?.to_json())
    }

    /// `None` if the release is as wanted.
    fn upgrade_of(&self, current: &Release, is_local: bool) -> Result<Option<Change>, Failure> {
        let (release, before) = (self.dry_run()?, &current.rendering);
        let (after, chart) = (Rendering::of(&release)?, &release["chart"]["metadata"]);
        let is_same_chart = current.status["chart"]
            == format!("{}-{}", text(&chart["name"]), text(&chart["version"]))
            && current.status["app_version"] == text(&chart["appVersion"]);
        // A published chart is known by its version; a local one can be edited under it.
        let may_be_edited = is_local || self.call.given("post_renderer").is_some();
        let is_settled = !self.call.args.flag("force")
            && current.status["status"] == "deployed"
            && is_same_chart
            && before.values == after.values
            && (!may_be_edited
                || before.has_objects_of(&after)
                || before.has_steady_parts_of([&after, &Rendering::of(&self.dry_run()?)?]));
        Ok((!is_settled).then(|| self.change(before, &after)))
    }

    fn dry_run(&self) -> Result<Json, Failure> {
        // Only the former lets a template look at the cluster.
        let mode = if self.version()? >= [3, 13] { "dry-run=server" } else { "dry-run" };
        let command = self.rendering(self.upgrade().flag(mode, true));
        // What it prints holds the Secrets.
        self.json(command).map_err(|failure| failure.with("stdout", ""))
    }

    fn upgrade(&self) -> Command {
        Command::new("upgrade --install").passing(self.call.args, OLD_VALUES)
    }

    fn rendering(&self, command: Command) -> Command {
        self.with_chart(
            self.with_values(command.passing(self.call.args, RENDERING)).operand(self.name()),
        )
    }

    fn deploy_command(&self, exists: bool, is_local: bool) -> Result<Command, Failure> {
        let args = self.call.args;
        let (atomic, force) = (args.flag("atomic"), args.flag("force") && exists);
        let command =
            if args.flag("replace") { Command::new("install --replace") } else { self.upgrade() };
        let command =
            command.flag("dependency-update", args.flag("dependency_update") && !is_local);
        let command = self.rendering(command.passing(args, DEPLOYING).passing(args, WAITING));
        Ok(if (atomic || force) && self.version()? >= [4, 0] {
            command
                .flag("rollback-on-failure", atomic)
                .flag("force-replace", force)
                .flag("server-side=false", force)
        } else {
            command.flag("atomic", atomic).flag("force", force)
        })
    }
}
