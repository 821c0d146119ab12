//! The flags of `ansible-playbook`, and those that `ansible-inventory` shares with it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ArgAction;

use stead_playbook::{Config, Fallback, Options, Setup};

use super::passwords::VaultFlags;
use super::{exit, reported, wiring};
use crate::context::Context;

#[derive(clap::Args, Default)]
pub(crate) struct HostFlags {
    /// An inventory file or folder, or hosts with commas between them
    #[arg(short, long, alias = "inventory-file")]
    pub(crate) inventory: Vec<String>,
    /// Keep to the hosts that also match this pattern
    #[arg(short, long, value_name = "PATTERN")]
    pub(crate) limit: Option<String>,
    /// Variables that outrank all others: name=value, JSON or YAML in braces, or @file
    #[arg(short, long, value_name = "VARS")]
    pub(crate) extra_vars: Vec<String>,
    /// Show results; twice, also where each task is written
    #[arg(short, long, action = ArgAction::Count)]
    pub(crate) verbose: u8,
    /// Forget the cached facts of all hosts
    #[arg(long)]
    pub(crate) flush_cache: bool,
    #[command(flatten)]
    pub(crate) vault: VaultFlags,
}

/// Run playbooks, as ansible-playbook does
#[derive(clap::Parser, Default)]
#[command(args_override_self = true, infer_long_args = true, version)]
pub(crate) struct PlaybookFlags {
    #[arg(required = true, value_name = "PLAYBOOK")]
    pub(crate) playbooks: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) hosts: HostFlags,
    /// Change nothing, and predict what would change
    #[arg(short = 'C', long)]
    pub(crate) check: bool,
    /// Show how files and settings change
    #[arg(short = 'D', long)]
    pub(crate) diff: bool,
    /// Let tasks delete guests, disks and the like without asking [env: STEAD_ALLOW_DESTROY=1]
    #[arg(long)]
    pub(crate) allow_destroy: bool,
    /// Back each guest up there before it or one of its disks is destroyed
    #[arg(long, value_name = "STORAGE")]
    pub(crate) backup_before_destroy: Option<String>,
    /// Run only the tasks with one of these tags
    #[arg(short, long, value_delimiter = ',')]
    pub(crate) tags: Vec<String>,
    /// Leave out the tasks with one of these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    pub(crate) skip_tags: Vec<String>,
    /// Leave out the tasks before the one with this name
    #[arg(long, value_name = "NAME")]
    pub(crate) start_at_task: Option<String>,
    /// Run handlers on hosts that have failed, too
    #[arg(long)]
    pub(crate) force_handlers: bool,
    /// Work on at most this many hosts at once [default: 256]
    #[arg(short, long)]
    pub(crate) forks: Option<std::num::NonZeroUsize>,
    /// Refuse modules that are not built in, rather than run them through ansible-core
    #[arg(long)]
    pub(crate) no_fallback: bool,
    /// A further folder of modules for ansible-core
    #[arg(short = 'M', long, value_name = "DIR", value_delimiter = ':')]
    pub(crate) module_path: Vec<PathBuf>,
    /// Ask before each task
    #[arg(long)]
    pub(crate) step: bool,
    #[command(flatten, next_help_heading = "Instead of running")]
    pub(crate) listing: ListingFlags,
    #[command(flatten, next_help_heading = "Connecting")]
    pub(crate) login: LoginFlags,
}

#[derive(clap::Args, Default)]
pub(crate) struct ListingFlags {
    /// Check the playbooks, with their roles, modules and arguments
    #[arg(long)]
    pub(super) syntax_check: bool,
    /// List each play's hosts
    #[arg(long)]
    pub(super) list_hosts: bool,
    /// List each play's tasks
    #[arg(long)]
    pub(super) list_tasks: bool,
    /// List each play's tags
    #[arg(long)]
    pub(super) list_tags: bool,
}

#[derive(clap::Args, Default)]
pub(crate) struct LoginFlags {
    /// ssh or local
    #[arg(short, long)]
    connection: Option<String>,
    /// Log in as this user
    #[arg(short, long)]
    user: Option<String>,
    /// Log in with this key
    #[arg(long, alias = "key-file", value_name = "FILE")]
    private_key: Option<PathBuf>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    /// Read the login password from this file
    #[arg(long, alias = "conn-pass-file", value_name = "FILE")]
    connection_password_file: Option<PathBuf>,
    /// Give up connecting after this long
    #[arg(short = 'T', long, value_name = "SECONDS")]
    timeout: Option<u16>,
    /// Further arguments for ssh
    #[arg(long, allow_hyphen_values = true, value_name = "ARGS")]
    ssh_common_args: Option<String>,
    /// Further arguments for ssh, after the common ones
    #[arg(long, allow_hyphen_values = true, value_name = "ARGS")]
    ssh_extra_args: Option<String>,
    /// Files go through the shell, so this has nothing to act on
    #[arg(long, hide = true, allow_hyphen_values = true, alias = "sftp-extra-args")]
    scp_extra_args: Option<String>,
    /// Run tasks as another user
    #[arg(short, long = "become")]
    r#become: bool,
    /// sudo, su or doas
    #[arg(long, value_name = "METHOD")]
    become_method: Option<String>,
    /// The user to become [default: root]
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    /// Ask for the password for becoming that user
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    /// Read that password from this file
    #[arg(long, alias = "become-pass-file", value_name = "FILE")]
    become_password_file: Option<PathBuf>,
}

impl HostFlags {
    /// Reads the `ansible.cfg` of `folder`, and puts these flags over it.
    pub(super) fn setup(&self, folder: &Path, context: &Context) -> Result<Setup, ExitCode> {
        let mut config = reported(Config::load(folder, &context.env), exit::BAD_OPTIONS, context)?;
        if let Some(color) = config.color {
            context.ui.set_color(color);
        }
        if !self.inventory.is_empty() {
            config.inventory.clone_from(&self.inventory);
        }
        config.verbosity = config.verbosity.max(self.verbose);
        let vault =
            self.vault.keyring(&config.vault, context).map_err(|error| context.ui.fail(error))?;
        let mut options = Options {
            limit: self.limit.clone(),
            flush_cache: self.flush_cache,
            ..Options::default()
        };
        for vars in &self.extra_vars {
            options
                .add_extra_vars(vars, &config, &context.env, &vault)
                .map_err(|error| context.ui.fail(error))?;
        }
        let context = &context.within([folder]).map_err(|error| context.ui.fail(error))?;
        Ok(assemble(config, options, vault, context))
    }
}

pub(super) fn assemble(
    config: Config,
    options: Options,
    vault: stead_vault::Keyring,
    context: &Context,
) -> Setup {
    Setup {
        config,
        options,
        vault,
        warnings: stead_playbook::Warnings::default(),
        registry: wiring::registry(context),
        fallback: Fallback::default(),
        connector: stead_pve_ansible::with_guest_agents(
            context.connector.clone(),
            &context.clusters,
        ),
        env: context.env.clone(),
        cancel: context.cancel.clone(),
    }
}

impl PlaybookFlags {
    /// Under the safeguards of the flags, of `folder`, and of each playbook's own folder.
    fn guarded(&self, folder: &Path, context: &Context) -> stead_core::Result<Context> {
        let folders = self.playbooks.iter().filter_map(|path| path.parent()).chain([folder]);
        context.backing_up_to(self.backup_before_destroy.as_deref())?.within(folders)
    }

    pub(super) fn setup(&self, folder: &Path, context: &Context) -> Result<Setup, ExitCode> {
        let context = &self.guarded(folder, context).map_err(|error| context.ui.fail(error))?;
        let mut setup = self.hosts.setup(folder, context)?;
        setup.options.check = self.check;
        setup.options.step = self.step;
        setup.options.only_lists = self.listing.lists() && !self.listing.syntax_check;
        setup.options.no_fallback = self.no_fallback;
        setup.options.start_at_task.clone_from(&self.start_at_task);
        let config = &mut setup.config;
        config.diff |= self.diff;
        config.library.splice(..0, self.module_path.iter().cloned());
        config.force_handlers |= self.force_handlers;
        config.tags.extend(self.tags.iter().map(|tag| tag.trim().to_owned()));
        config.skip_tags.extend(self.skip_tags.iter().map(|tag| tag.trim().to_owned()));
        config.forks = self.forks.map_or(config.forks, usize::from);
        self.login.apply(config, context);
        Ok(setup)
    }
}

impl LoginFlags {
    fn apply(&self, config: &mut Config, context: &Context) {
        fn set<T: Clone, S: From<T>>(setting: &mut S, flag: Option<&T>) {
            if let Some(value) = flag {
                *setting = value.clone().into();
            }
        }
        let key =
            self.private_key.as_ref().map(|path| context.env.expand_home(&path.to_string_lossy()));
        set(&mut config.connection, self.connection.as_ref());
        set(&mut config.remote_user, self.user.as_ref());
        set(&mut config.private_key_file, key.as_ref());
        set(&mut config.connection_password_file, self.connection_password_file.as_ref());
        set(&mut config.timeout, self.timeout.as_ref());
        set(&mut config.ssh_common_args, self.ssh_common_args.as_ref());
        set(&mut config.ssh_extra_args, self.ssh_extra_args.as_ref());
        set(&mut config.become_method, self.become_method.as_ref());
        set(&mut config.become_user, self.become_user.as_ref());
        set(&mut config.become_password_file, self.become_password_file.as_ref());
        config.ask_pass |= self.ask_pass;
        config.r#become |= self.r#become;
        config.become_ask_pass |= self.ask_become_pass;
    }
}
