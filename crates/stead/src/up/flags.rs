use std::path::PathBuf;

use crate::ansible::{HostFlags, LoginFlags};
use crate::sandbox;

/// Provision a project's guests, wait for them, and run its playbooks
#[derive(clap::Parser)]
pub(super) struct UpFlags {
    #[command(flatten)]
    pub(super) project: ProjectFlags,
    /// Only preview. Exit with 2 if anything would change, and with 1 if that cannot be told
    #[arg(long)]
    pub(super) check: bool,
    /// Rehearse on a throw-away cluster, with no way to a real one or to a real host
    #[arg(long)]
    pub(super) sandbox: bool,
    /// How long a guest may take to get an address, and then to accept a login
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    pub(super) wait_timeout: u32,
    #[command(flatten, next_help_heading = "Playbooks")]
    pub(super) hosts: HostFlags,
    /// Show how files and settings change
    #[arg(short = 'D', long)]
    pub(super) diff: bool,
    /// Let tasks delete guests, disks and the like without asking [env: STEAD_ALLOW_DESTROY=1]
    #[arg(long)]
    pub(super) allow_destroy: bool,
    #[command(flatten, next_help_heading = "Connecting")]
    pub(super) login: LoginFlags,
    #[command(flatten)]
    pub(super) sandbox_options: sandbox::Options,
}

/// Destroy what a project's Terraform files made
#[derive(clap::Parser)]
pub(super) struct ProjectFlags {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(super) dir: PathBuf,
    /// Carry the plan out without asking
    #[arg(long)]
    pub(super) auto_approve: bool,
    /// Back each guest up there before it or one of its disks is destroyed
    #[arg(long, value_name = "STORAGE")]
    pub(super) backup_before_destroy: Option<String>,
    /// Print a JSON message for each step, and never ask
    #[arg(long)]
    pub(super) json: bool,
}
