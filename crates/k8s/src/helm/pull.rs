//! `kubernetes.core.helm_pull`

use stead_core::{Change, Effect, Source};
use stead_host::Script;
use stead_module::{Arg, Failure, Plan};
use stead_template::{Value, yaml};

use super::command::Command;
use super::program::{Helm, record};
use crate::call::{Call, Definition, step};
use crate::report;

const ARGS: &[Arg] = &[
    Arg::str("chart_ref").required(),
    Arg::path("destination").required(),
    Arg::str("chart_version"),
    Arg::bool("chart_devel"),
    Arg::str("repo_url").aliases(&["url", "chart_repo_url"]),
    Arg::str("repo_username").aliases(&["username", "chart_repo_username"]),
    Arg::str("repo_password").secret().aliases(&["password", "chart_repo_password"]),
    Arg::bool("pass_credentials").default("false"),
    Arg::bool("plain_http").default("false"),
    Arg::bool("skip_tls_certs_check").default("false").aliases(&["insecure_skip_tls_verify"]),
    Arg::path("chart_ca_cert"),
    Arg::path("chart_ssl_cert_file"),
    Arg::path("chart_ssl_key_file"),
    Arg::bool("provenance").default("false"),
    Arg::bool("verify_chart").default("false"),
    Arg::path("verify_chart_keyring"),
    Arg::bool("untar_chart").default("false"),
    Arg::bool("force").default("false"),
];

const OPTIONS: &[(&str, &str)] = &[
    ("chart_devel", "devel"),
    ("chart_version", "version"),
    ("plain_http", "plain-http"),
    ("provenance", "prov"),
    ("untar_chart", "untar"),
    ("verify_chart", "verify"),
];
const REPOSITORY: &[(&str, &str)] = &[
    ("pass_credentials", "pass-credentials"),
    ("skip_tls_certs_check", "insecure-skip-tls-verify"),
];
const TLS_FILES: &[(&str, &str)] = &[
    ("chart_ca_cert", "ca-file"),
    ("chart_ssl_cert_file", "cert-file"),
    ("chart_ssl_key_file", "key-file"),
];

/// Makes helm keep a login only as long as the script runs.
const PRIVATE_SETTINGS: &str = r#"_scratch
export HELM_REPOSITORY_CONFIG="$scratch/repositories" HELM_REPOSITORY_CACHE="$scratch/cache"
export HELM_REGISTRY_CONFIG="$scratch/registries""#;

/// Helm unpacks over no folder. The old chart is put back if the new one does not arrive.
const SET_ASIDE: &str = r#"aside=
if [ -n "$old" ] && [ -f "$old/Chart.yaml" ]; then
    aside=$(mktemp -d "$old.XXXXXX") && mv "$old" "$aside/chart" || exit
fi"#;
const CLEAR_UP: &str = r#"status=$?
if [ -n "$aside" ]; then
    [ $status = 0 ] || { rm -rf "$old" && mv "$aside/chart" "$old"; } && rm -rf "$aside"
fi
exit $status"#;

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.helm_pull"])
            .args(ARGS)
            .required_together(&["repo_username", "repo_password"])
            .mutually_exclusive(&["chart_version", "chart_devel"])
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (args, helm) = (call.args, Helm::new(call)?);
    let reference = args.text("chart_ref").split(['?', '#']).next().unwrap_or_default();
    let name = reference.rsplit('/').next().unwrap_or_default().trim_end_matches(".tgz");
    if ["", ".", ".."].contains(&name) {
        return Err(args.error("chart_ref", "`chart_ref` names no chart").into());
    }
    let folder = format!("{}/{name}", helm.expand(args.text("destination")));
    let (login, command) = helm.pull_commands(name)?;
    let mut plan = helm.plan(&command);
    plan.set("rc", 0);
    if let Some(version) = call.given("chart_version").filter(|_| !args.flag("force")) {
        let place = if args.flag("untar_chart") {
            folder.clone()
        } else {
            format!("{folder}-{version}.tgz")
        };
        if helm.holds(&place, [name, version])? {
            plan.set("command", "");
            plan.set("msg", format!("{place} is that chart already"));
            return Ok(plan);
        }
    }
    if login.is_none() && args.is_given("repo_password") {
        plan.report.warnings.push(report::warning(
            "for a chart's own URL, helm takes the password only as an argument",
        ));
    }
    let old = if args.flag("untar_chart") && args.flag("force") { folder.as_str() } else { "" };
    let mut script: Script = helm.script().var("old", old);
    if let Some(login) = &login {
        script =
            script.then(PRIVATE_SETTINGS).then(">/dev/null").words(helm.words(login)).or_exit();
    }
    let script = script.then(SET_ASIDE).then_command(helm.words(&command)).then(CLEAR_UP);
    step(&mut plan, Change::new(folder, Effect::Create), move |report| {
        let output = helm.attempt(&script, login.and_then(|login| login.input).as_deref())?;
        helm.checked(&command, output).map(|output| record(&output, report))
    });
    Ok(plan)
}

impl Helm<'_> {
    /// `helm pull` reads no password from its input, so a login goes before it where one can.
    fn pull_commands(&self, name: &str) -> Result<(Option<Command>, Command), Failure> {
        let (args, chart) = (self.call.args, self.call.args.text("chart_ref"));
        let (user, password) = (args.str("repo_username"), args.str("repo_password"));
        let pull = self.with_paths(
            Command::new("pull").passing(args, OPTIONS).passing(args, REPOSITORY),
            TLS_FILES,
        );
        let pull = self.with_paths(
            pull,
            &[("destination", "destination"), ("verify_chart_keyring", "keyring")],
        );
        let login = |verb| self.with_paths(Command::new(verb).login(user, password), TLS_FILES);
        let repository = match (self.call.given("repo_url"), chart.split_once('/')) {
            _ if password.is_none() => None,
            (Some(url), _) => Some(url.to_owned()),
            (None, Some((known, _))) if !chart.contains("://") => self.repository_url(known)?,
            (None, _) => None,
        };
        Ok(match (repository, chart.strip_prefix("oci://").and_then(|it| it.split('/').next())) {
            (Some(url), _) => {
                let add =
                    login("repo add").passing(args, REPOSITORY).operand("private").operand(url);
                (Some(add), pull.operand(format!("private/{name}")))
            }
            (None, Some(registry)) if password.is_some() => {
                let options = [("plain_http", "plain-http"), ("skip_tls_certs_check", "insecure")];
                (
                    Some(login("registry login").passing(args, &options).operand(registry)),
                    pull.operand(chart),
                )
            }
            _ => {
                let pull =
                    pull.option("repo", self.call.given("repo_url")).option("username", user);
                (None, pull.option("password", password).operand(chart))
            }
        })
    }

    /// Whether the folder or archive `place` is the chart of this name and version.
    fn holds(&self, place: &str, wanted: [&str; 2]) -> Result<bool, Failure> {
        let place = if place.starts_with('/') { place.to_owned() } else { format!("./{place}") };
        let output = self.try_run(&Command::new("show chart").operand(place))?;
        let about = yaml::load_data(&Source::new("Chart.yaml", output.stdout_text()))
            .unwrap_or(Value::None);
        Ok(["name", "version"].map(|it| about.get(it).map(Value::to_string).unwrap_or_default())
            == wanted)
    }
}
