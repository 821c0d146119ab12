//! `kubernetes.core.helm_template`

use stead_core::{Change, Effect, Source};
use stead_module::{Arg, Failure, Kind, Plan};
use stead_template::Value;

use super::chart;
use super::command::Command;
use super::program::{Helm, record};
use crate::call::{Call, Definition, step};
use crate::{manifest, secret};

const ARGS: &[Arg] = &[
    Arg::path("chart_ref").required(),
    Arg::str("release_name").aliases(&["name"]),
    Arg::str("release_namespace"),
    Arg::bool("include_crds").default("false"),
    Arg::bool("insecure_registry").default("false"),
    Arg::path("output_dir"),
    Arg::list("show_only", Kind::Str).default(""),
];

const OPTIONS: &[(&str, &str)] = &[
    ("dependency_update", "dependency-update"),
    ("disable_hook", "no-hooks"),
    ("include_crds", "include-crds"),
    ("release_namespace", "namespace"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.helm_template", "community.kubernetes.helm_template"])
            .args(&[chart::ARGS, ARGS].concat())
    },
    plan,
};

/// As in the collection it always counts as a change, and check mode renders nothing.
fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let helm = Helm::new(call)?;
    let command = Command::new("template")
        .passing(call.args, OPTIONS)
        .each("show-only", call.args.strings("show_only"));
    let command = helm.with_values(helm.with_paths(command, &[("output_dir", "output-dir")]));
    let command =
        helm.with_chart(call.given("release_name").into_iter().fold(command, Command::operand));
    let mut plan = helm.plan(&command);
    plan.set("rc", 0);
    step(&mut plan, Change::new(helm.chart(), Effect::Update), move |report| {
        helm.refresh_repositories()?;
        let output = helm.run(&command)?;
        record(&output, report);
        let rendered =
            manifest::documents(&Source::new("", output.stdout_text())).unwrap_or_default();
        if rendered.iter().map(Value::to_json).any(|object| secret::is_secret(&object)) {
            report.shown.extend([("stdout", secret::MASK), ("stdout_lines", secret::MASK)]);
        }
        Ok(())
    });
    Ok(plan)
}
