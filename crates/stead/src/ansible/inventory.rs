//! `stead inventory`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::{Diagnostic, Result};
use stead_inventory::{Inventory, VarsFolder};
use stead_playbook::Setup;
use stead_template::json;

use super::flags::{HostFlags, refuse};
use super::{exit, reported};
use crate::context::Context;

/// Show an inventory, as ansible-inventory does
#[derive(clap::Parser)]
#[command(args_override_self = true, infer_long_args = true, version)]
struct Flags {
    /// The group that --graph starts at
    #[arg(default_value = "all")]
    group: String,
    /// Print all groups, hosts and variables as JSON
    #[arg(long)]
    list: bool,
    /// Print the variables of one host as JSON
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Print groups and hosts as a tree
    #[arg(long)]
    graph: bool,
    /// Also read the group_vars and host_vars in this folder
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    #[command(flatten)]
    hosts: HostFlags,
    #[arg(short, long, hide = true)]
    yaml: bool,
    #[arg(long, hide = true)]
    toml: bool,
    #[arg(long, hide = true)]
    vars: bool,
    #[arg(long, hide = true)]
    export: bool,
    #[arg(long, hide = true)]
    output: Option<PathBuf>,
}

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let flags: Flags = context.ui.parse(usage, args)?;
    for (is_given, name) in [
        (flags.yaml, "`--yaml`"),
        (flags.toml, "`--toml`"),
        (flags.vars, "`--vars`"),
        (flags.export, "`--export`"),
        (flags.output.is_some(), "`--output`"),
    ] {
        refuse(is_given, name, context)?;
    }
    if [flags.list, flags.graph, flags.host.is_some()].iter().filter(|given| **given).count() != 1 {
        context.ui.report([&Diagnostic::error("give one of --list, --host and --graph")]);
        return Err(exit::BAD_OPTIONS.into());
    }
    let setup = flags.hosts.setup(Path::new("."), context)?;
    let inventory = reported(setup.read_inventory(), 1, context)?;
    let text = describe(inventory, &flags, &setup).map_err(|error| context.ui.fail(error))?;
    context.ui.data(&(text + "\n"));
    Ok(ExitCode::SUCCESS)
}

fn describe(mut inventory: Inventory, flags: &Flags, setup: &Setup) -> Result<String> {
    let folder = flags.playbook_dir.as_deref().unwrap_or(Path::new("."));
    inventory.set_playbook_folder(VarsFolder::read(folder, &setup.vault)?)?;
    let shown = inventory.select(setup.limit()?.as_deref().unwrap_or("all"))?.hosts;
    let extra_vars = &setup.options.extra_vars;
    let described = match &flags.host {
        _ if flags.graph => return Ok(inventory.graph(&flags.group, &shown)?.join("\n")),
        None => inventory.describe(&shown, extra_vars),
        Some(host) if inventory.knows(host) => inventory.describe_host(host, extra_vars),
        Some(host) => {
            let error = Diagnostic::error(format!("the inventory has no host `{host}`"));
            return Err(error.suggest(host, inventory.host_names()));
        }
    };
    Ok(json::dump(&described.into(), Some(4)))
}
