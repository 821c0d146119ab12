//! `stead inventory`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::{Diagnostic, Result};
use stead_inventory::{Inventory, Report, VarsFolder};
use stead_playbook::Setup;
use stead_template::{Value, json, yaml};

use super::flags::HostFlags;
use super::{misuse, reported};
use crate::context::Context;

/// Show an inventory, as ansible-inventory does
#[derive(clap::Parser)]
#[command(args_override_self = true, infer_long_args = true)]
struct Flags {
    /// The group that --graph starts at
    #[arg(default_value = "all")]
    group: String,
    /// Print all groups, hosts and variables
    #[arg(long)]
    list: bool,
    /// Print the variables of one host
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Print groups and hosts as a tree
    #[arg(long)]
    graph: bool,
    /// Show variables in the tree
    #[arg(long)]
    vars: bool,
    /// Print YAML and not JSON
    #[arg(short, long)]
    yaml: bool,
    /// Print TOML and not JSON
    #[arg(long)]
    toml: bool,
    /// Leave the groups' variables with the groups, as an inventory file has them
    #[arg(long)]
    export: bool,
    /// Write to this file, which only you can read
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also read the group_vars and host_vars in this folder
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    #[command(flatten)]
    hosts: HostFlags,
}

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let flags: Flags = context.ui.parse(usage, args)?;
    if [flags.list, flags.graph, flags.host.is_some()].iter().filter(|given| **given).count() != 1 {
        return Err(misuse(&Diagnostic::error("give one of --list, --host and --graph"), context));
    }
    let failed = |error| context.ui.fail(error);
    let setup = flags.hosts.setup(Path::new("."), context)?;
    let mut inventory = reported(setup.read_inventory(), 1, context)?;
    let folder = setup.config.adhoc.folder(flags.playbook_dir.as_deref());
    (VarsFolder::read(folder, &setup.vault).and_then(|vars| inventory.set_playbook_folder(vars)))
        .map_err(failed)?;
    let export = flags.export || setup.config.inventory_settings.export;
    let facts =
        Some(setup.cached_facts(&inventory)).filter(|facts| !export && !facts.hosts.is_empty());
    if facts.is_some() {
        inventory.extend(facts).map_err(failed)?;
    }
    let limit = setup.limit().map_err(failed)?.filter(|_| flags.list);
    let selection = inventory.select(limit.as_deref().unwrap_or("all")).map_err(failed)?;
    context.ui.report(&selection.warnings);
    let report = Report {
        inventory: &inventory,
        shown: &selection.hosts,
        extra_vars: &setup.options.extra_vars,
        export,
    };
    let text = if flags.graph {
        let show = |value: &Value| value.opened().to_string();
        let lines = report.graph(&flags.group, flags.vars.then_some(&show));
        lines.map_err(|error| misuse(&error, context))?.join("\n")
    } else {
        let host = flags.host.as_ref().map(|pattern| only_host(&inventory, pattern)).transpose();
        let host = host.map_err(|error| misuse(&error, context))?;
        document(&report, host.as_deref(), &flags).map_err(failed)?
    };
    deliver(&text, &flags, &setup, context).map_err(failed)?;
    Ok(ExitCode::SUCCESS)
}

fn only_host(inventory: &Inventory, pattern: &str) -> Result<String> {
    match &Vec::from_iter(inventory.select(pattern)?.hosts)[..] {
        [host] => Ok(host.clone()),
        [] => Err(Diagnostic::error(format!("the inventory has no host `{pattern}`"))
            .suggest(pattern, inventory.host_names())),
        _ => {
            Err(Diagnostic::error(format!("--host takes one host, and `{pattern}` names several")))
        }
    }
}

fn document(report: &Report<'_>, host: Option<&str>, flags: &Flags) -> Result<String> {
    let host = host.map(|host| report.host(host));
    if flags.yaml {
        Ok(yaml::dump_sorted(&host.unwrap_or_else(|| report.for_yaml()).into()))
    } else if flags.toml {
        let value = Value::from(host.unwrap_or_else(|| report.for_toml()));
        toml::to_string(&value.with_vault_keys()).map_err(|error| {
            Diagnostic::error(format!("cannot write TOML: {error}"))
                .hint("TOML has no empty value; use --yaml")
        })
    } else {
        let value = host
            .map_or_else(|| report.for_json().into(), |vars| Value::from(vars).with_vault_keys());
        Ok(json::dump(&value, Some(4)))
    }
}

/// As in Ansible, secrets are masked on stdout and not in a file.
fn deliver(text: &str, flags: &Flags, setup: &Setup, context: &Context) -> Result<()> {
    if let Some(path) = &flags.output {
        return super::write_private(path, text.as_bytes());
    }
    let masked = setup.vault.secrets().mask(text, stead_vault::Secrets::PLACEHOLDER);
    context.ui.data(&format!("{}\n", masked.trim_end_matches('\n')));
    Ok(())
}
