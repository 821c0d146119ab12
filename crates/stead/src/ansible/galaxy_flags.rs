//! The arguments of `stead galaxy`.

use std::path::PathBuf;

/// Install, list and start roles and collections, as ansible-galaxy does
#[derive(clap::Parser)]
#[command(args_override_self = true, infer_long_args = true)]
pub(super) struct Flags {
    #[command(subcommand)]
    pub(super) subject: Subject,
    /// The Galaxy server to ask
    #[arg(short, long, global = true, value_name = "URL")]
    pub(super) server: Option<String>,
    /// Its API token. Other users can see arguments: prefer ansible.cfg
    #[arg(long, alias = "api-key", global = true)]
    pub(super) token: Option<String>,
    /// Trust any TLS certificate
    #[arg(short = 'c', long, global = true)]
    pub(super) ignore_certs: bool,
    /// Give up on a server that is silent for this long
    #[arg(long, global = true, value_name = "SECONDS")]
    pub(super) timeout: Option<u64>,
    /// The folders for roles, or for collections, with colons between them
    #[arg(
        short = 'p',
        long = "roles-path",
        alias = "collections-path",
        global = true,
        value_name = "FOLDERS"
    )]
    pub(super) paths: Vec<String>,
    /// Accepted for scripts
    #[arg(short, long, action = clap::ArgAction::Count, global = true, hide = true)]
    verbose: u8,
}

#[derive(clap::Subcommand)]
pub(super) enum Subject {
    /// Work on roles; the word may be left out
    #[command(subcommand)]
    Role(RoleAction),
    /// Work on collections
    #[command(subcommand)]
    Collection(CollectionAction),
    #[command(flatten)]
    Implied(RoleAction),
}

#[derive(clap::Subcommand)]
pub(super) enum RoleAction {
    /// Install roles from Galaxy, git or archives
    Install(Install),
    /// List the installed roles
    List { name: Option<String> },
    /// Delete installed roles
    Remove {
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Make the folders and files of a new role
    Init(Init),
}

#[derive(clap::Subcommand)]
pub(super) enum CollectionAction {
    /// Install the collections that are not built in
    Install(Install),
    /// List the built-in and the installed collections
    List { name: Option<String> },
}

#[derive(clap::Args)]
pub(super) struct Install {
    /// Roles as SOURCE[,VERSION[,NAME]], or collections as NAME[:VERSION]
    pub(super) names: Vec<String>,
    /// A requirements.yml
    #[arg(short = 'r', long = "role-file", alias = "requirements-file", value_name = "FILE")]
    pub(super) file: Option<PathBuf>,
    /// Replace what is installed
    #[arg(short, long, short_alias = 'U', alias = "upgrade")]
    pub(super) force: bool,
    /// Replace its dependencies too
    #[arg(long)]
    pub(super) force_with_deps: bool,
    /// Install no dependencies
    #[arg(short, long, conflicts_with = "force_with_deps")]
    pub(super) no_deps: bool,
    /// Go on after one fails
    #[arg(short, long)]
    pub(super) ignore_errors: bool,
    /// Keep a role's .git folder
    #[arg(short = 'g', long)]
    pub(super) keep_scm_meta: bool,
    /// Download built-in collections too, for their modules that need ansible-core
    #[arg(long)]
    pub(super) download: bool,
    /// No cache is kept
    #[arg(long, alias = "clear-response-cache", hide = true)]
    no_cache: bool,
}

#[derive(clap::Args)]
pub(super) struct Init {
    pub(super) name: PathBuf,
    /// The folder to make it in
    #[arg(long = "init-path", default_value = "", hide_default_value = true, value_parser = |text: &str| Ok::<_, String>(PathBuf::from(text)), value_name = "FOLDER")]
    pub(super) parent: PathBuf,
    /// A folder to copy, whose .j2 files are rendered
    #[arg(long, value_name = "FOLDER")]
    pub(super) role_skeleton: Option<PathBuf>,
    /// Variables for the skeleton
    #[arg(short, long, value_name = "VARS")]
    pub(super) extra_vars: Vec<String>,
    /// Overwrite the files of a role that is there
    #[arg(short, long)]
    pub(super) force: bool,
    /// No server is asked anyway
    #[arg(long, hide = true)]
    offline: bool,
}
