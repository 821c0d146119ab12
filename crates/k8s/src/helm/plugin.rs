//! `kubernetes.core.helm_plugin` and `helm_plugin_info`

use stead_core::{Change, Effect, Source};
use stead_module::{Arg, Failure, Plan};
use stead_template::{Dict, Value, yaml};

use super::cluster;
use super::command::Command;
use super::program::{Helm, record};
use crate::call::{Call, Definition, step};
use crate::report;

const NAME: Arg = Arg::str("plugin_name");

const ARGS: &[Arg] = &[
    NAME,
    Arg::str("plugin_path"),
    Arg::str("plugin_version"),
    Arg::str("state").default("present").choices(&["present", "absent", "latest"]),
    Arg::bool("verify").default("true"),
    Arg::path("keyring"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.helm_plugin", "community.kubernetes.helm_plugin"])
            .args(&[cluster::ARGS, ARGS].concat())
            .required_if("state", "present", &["plugin_path"])
            .required_if("state", "absent", &["plugin_name"])
            .required_if("state", "latest", &["plugin_name"])
            .mutually_exclusive(&["plugin_name", "plugin_path"])
    },
    plan,
};

pub(super) const INFO: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.helm_plugin_info", "community.kubernetes.helm_plugin_info"])
            .args(&[cluster::ARGS, &[NAME]].concat())
    },
    plan: info,
};

fn info(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (mut plan, plugins) = Helm::with_cluster(call)?.plugins(call.given("plugin_name"))?;
    plan.set("plugin_list", plugins);
    // As in the collection.
    plan.report.changed = Some(true);
    Ok(plan)
}

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let helm = Helm::with_cluster(call)?;
    let (verb, outcome) = match call.args.text("state") {
        "present" => return install(helm),
        "absent" => ("plugin uninstall", "uninstalled"),
        _ => ("plugin update", "updated"),
    };
    let name = call.args.text("plugin_name");
    let (mut plan, found) = helm.plugins(Some(name))?;
    plan.set("msg", "the plugin is not installed");
    if !found.is_empty() {
        let change = Change::new(format!("the helm plugin {name}"), Effect::Update);
        plan = helm.planned(change, Command::new(verb).operand(name));
        plan.set("msg", format!("the plugin is {outcome}"));
        plan.set("rc", 0);
    }
    Ok(plan)
}

fn install(helm: Helm<'_>) -> Result<Plan<'_>, Failure> {
    const ALREADY: &str = "the plugin is already installed";
    let (call, path) = (helm.call, helm.expand(helm.call.args.text("plugin_path")));
    let mut command =
        Command::new("plugin install").option("version", call.given("plugin_version"));
    let mut warnings = Vec::new();
    if helm.version()? >= [4, 0] {
        command = helm.with_paths(
            command.flag("verify=false", !call.args.flag("verify")),
            &[("keyring", "keyring")],
        );
    } else if call.given("keyring").is_some() {
        warnings.push(report::warning("helm 3 verifies no plugin, so `keyring` has no effect"));
    }
    let command = command.operand(&path);
    let mut plan = helm.plan(&command);
    plan.report.warnings = warnings;
    plan.set("rc", 0);
    plan.set("msg", ALREADY);
    if let Some(name) = helm.name_of_local_plugin(&path)
        && !helm.plugins(Some(&name))?.1.is_empty()
    {
        return Ok(plan);
    }
    plan.set("msg", "the plugin is installed");
    // The name of any other is known only once it is fetched.
    step(
        &mut plan,
        Change::new(format!("the helm plugin {path}"), Effect::Create),
        move |report| {
            let output = helm.try_run(&command)?;
            record(&output, report);
            if !output.success() && output.stderr_text().contains("already exists") {
                report.changed = Some(false);
                report.set("msg", ALREADY);
                return Ok(());
            }
            helm.checked(&command, output).map(drop)
        },
    );
    Ok(plan)
}

impl<'a> Helm<'a> {
    /// The result of listing the plugins, and those that have `name`, if one is given.
    fn plugins(&self, name: Option<&str>) -> Result<(Plan<'a>, Vec<Dict>), Failure> {
        let command = Command::new("plugin list");
        let (output, mut plan) = (self.run(&command)?, self.plan(&command));
        record(&output, &mut plan.report);
        plan.set("rc", 0);
        let table = output.stdout_text();
        let mut lines = table.lines().skip_while(|line| !line.starts_with("NAME"));
        let columns = lines.next().unwrap_or_default().to_lowercase();
        let rows = lines.map(|line| cells(&columns).zip(cells(line)).collect::<Dict>());
        let is_wanted = |row: &Dict| {
            let own = row.get("name").and_then(Value::as_str).unwrap_or_default();
            !own.is_empty() && name.is_none_or(|name| name == own)
        };
        Ok((plan, rows.filter(is_wanted).collect()))
    }

    fn name_of_local_plugin(&self, path: &str) -> Option<String> {
        let bytes = self.call.machine.host.read_file(&format!("{path}/plugin.yaml")).ok()??;
        let about =
            yaml::load_data(&Source::new("plugin.yaml", String::from_utf8(bytes).ok()?)).ok()?;
        about.get("name").map(Value::to_string)
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split('\t').map(str::trim)
}
