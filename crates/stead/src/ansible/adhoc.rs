//! `stead adhoc`: one task from the command line, with Ansible's short output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::{Diagnostic, Result, Source};
use stead_playbook::{Event, Format, Playbook, Setup, TaskResult};
use stead_template::{Dict, Str, Value, dict, json, yaml};
use stead_vault::Secrets;

use super::flags::{HostFlags, LoginFlags, PlaybookFlags};
use super::playbook::Loaded;
use super::{brief, exit, misuse, reported};
use crate::context::Context;

const COMMANDS: [&str; 4] = ["command", "shell", "raw", "script"];

/// Run one task on some hosts, as ansible does
#[derive(clap::Parser)]
#[command(args_override_self = true, infer_long_args = true)]
struct Flags {
    /// The hosts to run on
    pattern: String,
    /// The module [default: command]
    #[arg(short, long, value_name = "NAME")]
    module_name: Option<String>,
    /// Its arguments: name=value words, JSON, or a command line
    #[arg(short, long, allow_hyphen_values = true)]
    args: Option<String>,
    #[command(flatten)]
    hosts: HostFlags,
    /// Change nothing, and predict what would change
    #[arg(short = 'C', long)]
    check: bool,
    /// Show how files and settings change
    #[arg(short = 'D', long)]
    diff: bool,
    /// Let the task delete guests, disks and the like without asking [env: STEAD_ALLOW_DESTROY=1]
    #[arg(long)]
    allow_destroy: bool,
    /// Work on at most this many hosts at once
    #[arg(short, long)]
    forks: Option<std::num::NonZeroUsize>,
    /// Run in the background, and give up after this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u32>,
    /// With -B, look this often; 0 does not wait
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u32>,
    /// Fail the task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u32>,
    /// Print one line for each host
    #[arg(short, long)]
    one_line: bool,
    /// Also write each host's result to a file in this folder
    #[arg(short, long, value_name = "FOLDER")]
    tree: Option<PathBuf>,
    /// Where roles, group_vars and host_vars are looked for
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    /// A folder with modules of your own
    #[arg(short = 'M', long, value_name = "FOLDER")]
    module_path: Vec<PathBuf>,
    /// List the hosts, and run nothing
    #[arg(long)]
    list_hosts: bool,
    #[command(flatten, next_help_heading = "Connecting")]
    login: LoginFlags,
}

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let mut flags: Flags = context.ui.parse(usage, args)?;
    if flags.pattern.contains(',') && flags.pattern.trim_matches([',', ' ']).is_empty() {
        flags.pattern = "all".into();
    }
    let common = PlaybookFlags {
        hosts: std::mem::take(&mut flags.hosts),
        login: std::mem::take(&mut flags.login),
        module_path: std::mem::take(&mut flags.module_path),
        check: flags.check,
        diff: flags.diff,
        forks: flags.forks,
        allow_destroy: flags.allow_destroy || super::is_shim(usage),
        ..PlaybookFlags::default()
    };
    let mut loaded = Loaded::new(&common, Path::new("."), context)?;
    let inventory = loaded.read_inventory(context)?;
    let setup = &loaded.setup;
    let failed = |error| context.ui.fail(error);
    let mut hosts = inventory.select(&flags.pattern).map_err(failed)?.hosts;
    if let Some(limit) = setup.limit().map_err(failed)? {
        let within = inventory.select(&limit).map_err(failed)?.hosts;
        hosts.retain(|host| within.contains(host));
        if hosts.is_empty() {
            return Err(failed(Diagnostic::error("--limit leaves no host")));
        }
    }
    if flags.list_hosts {
        let lines: Vec<String> = hosts.iter().map(|host| format!("    {host}\n")).collect();
        context.ui.out(&format!("  hosts ({}):\n{}", hosts.len(), lines.concat()));
        return Ok(ExitCode::SUCCESS);
    }
    let module = flags.module_name.clone().unwrap_or_else(|| setup.config.adhoc.module.clone());
    let play = play(&flags, &module, setup).map_err(|error| misuse(&error, context))?;
    let folder = setup.config.adhoc.folder(flags.playbook_dir.as_deref());
    let playbook =
        reported(Playbook::from_plays(&[play.into()], folder, setup), exit::BAD_FILE, context)?;
    let format = match setup.config.display.format {
        _ if flags.one_line => Format::OneLine,
        Format::Default => Format::Minimal,
        chosen if setup.config.adhoc.follows_format => chosen,
        _ => Format::Minimal,
    };
    let secrets = setup.vault.secrets().clone();
    loaded.playbooks.push(playbook);
    Ok(loaded.run_showing(inventory, context, &|event, output| {
        let problem = match (&event, &flags.tree) {
            (Event::Result(result), Some(folder)) => save(result, folder, &secrets).err(),
            (Event::NoHostsMatched, _) => {
                Some(Diagnostic::warning("No hosts matched, so there is nothing to do"))
            }
            _ => None,
        };
        brief::show(event, format, output);
        context.ui.report(&problem);
    }))
}

fn short_name(module: &str) -> &str {
    module.rsplit('.').next().unwrap_or(module)
}

fn play(flags: &Flags, module: &str, setup: &Setup) -> Result<Dict> {
    let text =
        flags.args.as_ref().or(setup.config.adhoc.args.as_ref()).map_or("", |text| text.trim());
    let name = short_name(module);
    if text.is_empty() && COMMANDS.contains(&name) {
        let error = Diagnostic::error(format!("the module `{module}` needs arguments"));
        let is_file = Path::new(&flags.pattern).extension().is_some_and(|ending| ending == "yml");
        return Err(error.hint(if is_file {
            "run a playbook with `stead playbook`"
        } else {
            "give them with -a"
        }));
    } else if name == "import_playbook" {
        return Err(Diagnostic::error("`import_playbook` is not a task"));
    }
    let args = match serde_json::from_str(text) {
        Ok(serde_json::Value::Object(_)) => {
            yaml::load_with(&Source::new("--args", text), &setup.vault)?
        }
        _ if text.is_empty() => Value::None,
        _ => Str::written("--args", text).into(),
    };
    let module = Str::written("--module-name", module);
    let place = module.span().cloned();
    let mut task = if module.is_template() {
        dict! { "action" => dict! { "module" => module, "args" => args } }
    } else {
        dict! { module => args }
    };
    let poll = flags.poll.filter(|_| flags.background.is_some());
    let numbers = [("async", flags.background), ("poll", poll), ("timeout", flags.task_timeout)];
    task.extend(numbers.into_iter().filter_map(|(key, number)| Some((key, number?))));
    let placed = |dict: Dict| place.clone().into_iter().fold(dict, Dict::at);
    Ok(placed(dict! {
        "name" => "Ansible Ad-Hoc",
        "hosts" => Str::written("the pattern", &flags.pattern),
        "gather_facts" => false,
        "tasks" => [placed(task)],
    }))
}

fn save(result: &TaskResult, folder: &Path, secrets: &Secrets) -> Result<()> {
    stead_core::fs::make_folder(folder)?;
    let text = json::dump(&result.fields.clone().into(), None);
    let text = secrets.mask(&text, Secrets::PLACEHOLDER);
    super::write_private(&folder.join(result.host.replace('/', "_")), text.as_bytes())
}
