//! `ansible.cfg` and the `ANSIBLE_` environment variables.

mod display;
mod file;
mod lacking;
mod reader;
mod tools;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use stead_core::{Diagnostic, Diagnostics, Env, Source};

pub use self::display::{Display, Format};
use self::reader::Reader;
pub use self::tools::{AdhocSettings, GalaxyServer, GalaxySettings, VaultSettings};
use crate::model::Strategy;
use crate::search::{folder_of, tidy};
use crate::vars::{FactCache, Merging};

const FILE_NAME: &str = "ansible.cfg";
const SYSTEM_FOLDER: &str = "/etc/ansible";

/// A waiting host costs a thread and an `ssh` process, so this many are cheap.
const DEFAULT_FORKS: usize = 256;

#[derive(Clone, Debug)]
pub struct Config {
    pub file: Option<PathBuf>,
    /// Paths and host lists.
    pub inventory: Vec<String>,
    pub(crate) home: PathBuf,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
    /// These are for the fallback.
    pub library: Vec<PathBuf>,
    pub(crate) module_utils: Vec<PathBuf>,
    pub(crate) action_plugins: Vec<PathBuf>,
    pub(crate) lookup_plugins: Vec<PathBuf>,
    pub(crate) filter_plugins: Vec<PathBuf>,
    pub(crate) test_plugins: Vec<PathBuf>,
    pub(crate) interpreter: Option<String>,
    pub(crate) remote_tmp: Option<String>,
    pub(crate) async_dir: String,
    pub(crate) strategy: Strategy,
    pub(crate) merging: Merging,
    pub(crate) fact_cache: Option<FactCache>,
    pub(crate) task_timeout: u64,
    pub(crate) task_debugger: bool,
    pub(crate) inject_invocation: bool,
    pub(crate) pattern_mismatch: Strictness,
    pub(crate) duplicate_keys: Strictness,
    pub(crate) vars_root: VarsRoot,
    pub forks: usize,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub(crate) gathering: Gathering,
    pub(crate) inject_facts: bool,
    /// `None` keeps only those of `include_role` private.
    pub(crate) private_role_vars: Option<bool>,
    pub force_handlers: bool,
    pub(crate) any_errors_fatal: bool,
    pub(crate) error_on_missing_handler: bool,
    /// A condition need not come to a boolean.
    pub(crate) broken_conditions: bool,
    pub(crate) no_log: bool,
    pub(crate) ansible_managed: String,

    pub connection: String,
    pub remote_user: Option<String>,
    pub(crate) remote_port: Option<u16>,
    pub private_key_file: Option<PathBuf>,
    pub(crate) host_key_checking: bool,
    /// Seconds that connecting may take.
    pub timeout: u16,
    pub(crate) ssh_executable: Option<String>,
    pub(crate) ssh_args: Option<String>,
    pub ssh_common_args: Option<String>,
    pub ssh_extra_args: Option<String>,
    pub ask_pass: bool,
    pub connection_password_file: Option<PathBuf>,

    pub r#become: bool,
    pub become_method: String,
    pub become_user: String,
    pub(crate) become_exe: Option<String>,
    pub(crate) become_flags: Option<String>,
    pub become_ask_pass: bool,
    pub become_password_file: Option<PathBuf>,

    pub verbosity: u8,
    pub diff: bool,
    pub diff_context: usize,
    pub display_ok_hosts: bool,
    pub display_skipped_hosts: bool,
    /// Results are printed as YAML, not as JSON.
    pub yaml_results: bool,
    /// `None` leaves it to the terminal.
    pub color: Option<bool>,

    pub inventory_settings: stead_inventory::Settings,
    pub vault: VaultSettings,
    pub adhoc: AdhocSettings,
    pub galaxy: GalaxySettings,
    pub display: Display,
}

/// When a play that does not say gathers facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gathering {
    Always,
    Never,
    Once,
}

/// Whose `group_vars` and `host_vars` a task sees, beside the inventory's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VarsRoot {
    Playbook,
    /// Those of its role, or else of its file's folder.
    Nearest,
    /// Those of its roles and of its file's folder.
    All,
}

/// What comes of something that may be a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strictness {
    Ignore,
    Warning,
    Error,
}

impl Strictness {
    pub(crate) fn apply(self, warning: Diagnostic) -> Option<Diagnostic> {
        match self {
            Self::Ignore => None,
            Self::Warning => Some(warning),
            Self::Error => Some(warning.into_error()),
        }
    }
}

impl Config {
    /// Reads the first of `$ANSIBLE_CONFIG`, `folder/ansible.cfg`, `~/.ansible.cfg` and the
    /// system's file, and puts the environment over it. Gives the warnings too.
    pub fn load(folder: &Path, env: &Env) -> Result<(Self, Diagnostics), Diagnostics> {
        Self::load_then(folder, env, lacking::report)
    }

    /// For a command that runs no task, and so need not tell of settings that tasks would lack.
    pub fn load_for_tool(folder: &Path, env: &Env) -> Result<Self, Diagnostics> {
        Self::load_then(folder, env, |_| {}).map(|(config, _)| config)
    }

    fn load_then(
        folder: &Path,
        env: &Env,
        finish: fn(&mut Reader<'_>),
    ) -> Result<(Self, Diagnostics), Diagnostics> {
        let mut found = Diagnostics::default();
        let file = find_file(folder, env, &mut found).map(|path| tidy(&path));
        let entries = file.as_deref().map(|path| file::parse(&Source::read(path)?)).transpose()?;
        let folder = file.as_deref().map(folder_of).unwrap_or_default();
        let entries = entries.unwrap_or_default();
        let mut reader = Reader { entries, folder: &folder, env, asked: Vec::new(), found };
        let config = Self::read(file, &mut reader);
        finish(&mut reader);
        Ok((config, reader.found.into_result()?))
    }

    #[rustfmt::skip]
    fn read(file: Option<PathBuf>, r: &mut Reader<'_>) -> Self {
        let home = r.path(&["defaults.home", "ANSIBLE_HOME"]).unwrap_or_else(|| r.env.expand_home("~/.ansible"));
        let usual = |kind: &str| vec![home.join(kind), Path::new("/usr/share/ansible").join(kind)];
        let (format, yaml_results) = display::format(r);
        Self {
            file,
            inventory: inventory(r),
            home: home.clone(),
            roles_path: r.paths(&["defaults.roles_path", "ANSIBLE_ROLES_PATH"], ':').unwrap_or_else(|| [usual("roles"), vec![Path::new(SYSTEM_FOLDER).join("roles")]].concat()),
            collections_path: r.paths(&["defaults.collections_paths", "defaults.collections_path", "ANSIBLE_COLLECTIONS_PATHS", "ANSIBLE_COLLECTIONS_PATH"], ':').unwrap_or_else(|| usual("collections")),
            library: r.paths(&["defaults.library", "ANSIBLE_LIBRARY"], ':').unwrap_or_else(|| usual("plugins/modules")),
            module_utils: r.paths(&["defaults.module_utils", "ANSIBLE_MODULE_UTILS"], ':').unwrap_or_else(|| usual("plugins/module_utils")),
            action_plugins: r.paths(&["defaults.action_plugins", "ANSIBLE_ACTION_PLUGINS"], ':').unwrap_or_else(|| usual("plugins/action")),
            lookup_plugins: r.paths(&["defaults.lookup_plugins", "ANSIBLE_LOOKUP_PLUGINS"], ':').unwrap_or_else(|| usual("plugins/lookup")),
            filter_plugins: r.paths(&["defaults.filter_plugins", "ANSIBLE_FILTER_PLUGINS"], ':').unwrap_or_else(|| usual("plugins/filter")),
            test_plugins: r.paths(&["defaults.test_plugins", "ANSIBLE_TEST_PLUGINS"], ':').unwrap_or_else(|| usual("plugins/test")),
            interpreter: r.take(&["defaults.interpreter_python", "ANSIBLE_PYTHON_INTERPRETER"]).map(|given| given.word().to_owned()),
            remote_tmp: r.text(&["defaults.remote_tmp", "ANSIBLE_REMOTE_TEMP", "ANSIBLE_REMOTE_TMP"]),
            async_dir: r.text(&["defaults.async_dir", "ANSIBLE_ASYNC_DIR"]).unwrap_or("~/.ansible_async".into()),
            strategy: r.parsed(&["defaults.strategy", "ANSIBLE_STRATEGY"], "linear, free or host_pinned", |name| Strategy::named(name).ok()).unwrap_or(Strategy::Linear),
            merging: r.parsed(&["defaults.hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR"], "replace or merge", Merging::named).unwrap_or_default(),
            fact_cache: fact_cache(r),
            task_timeout: r.number(&["defaults.task_timeout", "ANSIBLE_TASK_TIMEOUT"]).unwrap_or(0),
            task_debugger: r.flag(&["defaults.enable_task_debugger", "ANSIBLE_ENABLE_TASK_DEBUGGER"]).unwrap_or(false),
            pattern_mismatch: strictness(r, &["inventory.host_pattern_mismatch", "ANSIBLE_HOST_PATTERN_MISMATCH"]),
            duplicate_keys: strictness(r, &["defaults.duplicate_dict_key", "ANSIBLE_DUPLICATE_YAML_DICT_KEY"]),
            vars_root: vars_root(r),
            inject_invocation: r.flag(&["defaults.inject_invocation", "ANSIBLE_INJECT_INVOCATION"]).unwrap_or(false),
            forks: r.number(&["defaults.forks", "ANSIBLE_FORKS"]).unwrap_or(DEFAULT_FORKS),
            tags: r.list(&["tags.run", "ANSIBLE_RUN_TAGS"]),
            skip_tags: r.list(&["tags.skip", "ANSIBLE_SKIP_TAGS"]),
            gathering: gathering(r),
            inject_facts: r.flag(&["defaults.inject_facts_as_vars", "ANSIBLE_INJECT_FACT_VARS"]).unwrap_or(true),
            private_role_vars: r.flag(&["defaults.private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS"]),
            force_handlers: r.flag(&["defaults.force_handlers", "ANSIBLE_FORCE_HANDLERS"]).unwrap_or(false),
            any_errors_fatal: r.flag(&["defaults.any_errors_fatal", "ANSIBLE_ANY_ERRORS_FATAL"]).unwrap_or(false),
            error_on_missing_handler: r.flag(&["defaults.error_on_missing_handler", "ANSIBLE_ERROR_ON_MISSING_HANDLER"]).unwrap_or(true),
            broken_conditions: r.flag(&["defaults.allow_broken_conditionals", "ANSIBLE_ALLOW_BROKEN_CONDITIONALS"]).unwrap_or(true),
            no_log: r.flag(&["defaults.no_log", "ANSIBLE_NO_LOG"]).unwrap_or(false),
            ansible_managed: r.text(&["defaults.ansible_managed"]).unwrap_or("Ansible managed".into()),

            connection: r.text(&["defaults.transport", "ANSIBLE_TRANSPORT"]).unwrap_or("ssh".into()),
            remote_user: r.text(&["defaults.remote_user", "ANSIBLE_REMOTE_USER"]),
            remote_port: r.number(&["defaults.remote_port", "ANSIBLE_REMOTE_PORT"]),
            private_key_file: r.path(&["defaults.private_key_file", "ANSIBLE_PRIVATE_KEY_FILE"]),
            host_key_checking: r.flag(&["defaults.host_key_checking", "ssh_connection.host_key_checking", "ANSIBLE_HOST_KEY_CHECKING", "ANSIBLE_SSH_HOST_KEY_CHECKING"]).unwrap_or(true),
            timeout: r.number(&["defaults.timeout", "ssh_connection.timeout", "ANSIBLE_TIMEOUT", "ANSIBLE_SSH_TIMEOUT"]).unwrap_or(10),
            ssh_executable: r.text(&["ssh_connection.ssh_executable", "ANSIBLE_SSH_EXECUTABLE"]),
            ssh_args: r.text(&["ssh_connection.ssh_args", "ANSIBLE_SSH_ARGS"]),
            ssh_common_args: r.text(&["ssh_connection.ssh_common_args", "ANSIBLE_SSH_COMMON_ARGS"]),
            ssh_extra_args: r.text(&["ssh_connection.ssh_extra_args", "ANSIBLE_SSH_EXTRA_ARGS"]),
            ask_pass: r.flag(&["defaults.ask_pass", "ANSIBLE_ASK_PASS"]).unwrap_or(false),
            connection_password_file: r.path(&["defaults.connection_password_file", "ANSIBLE_CONNECTION_PASSWORD_FILE"]),

            r#become: r.flag(&["privilege_escalation.become", "ANSIBLE_BECOME"]).unwrap_or(false),
            become_method: r.text(&["privilege_escalation.become_method", "ANSIBLE_BECOME_METHOD"]).unwrap_or("sudo".into()),
            become_user: r.text(&["privilege_escalation.become_user", "ANSIBLE_BECOME_USER"]).unwrap_or("root".into()),
            become_exe: r.text(&["privilege_escalation.become_exe", "ANSIBLE_BECOME_EXE"]),
            become_flags: r.text(&["privilege_escalation.become_flags", "ANSIBLE_BECOME_FLAGS"]),
            become_ask_pass: r.flag(&["privilege_escalation.become_ask_pass", "ANSIBLE_BECOME_ASK_PASS"]).unwrap_or(false),
            become_password_file: r.path(&["defaults.become_password_file", "ANSIBLE_BECOME_PASSWORD_FILE"]),

            verbosity: r.number(&["defaults.verbosity", "ANSIBLE_VERBOSITY"]).unwrap_or(0),
            diff: r.flag(&["diff.always", "ANSIBLE_DIFF_ALWAYS"]).unwrap_or(false),
            diff_context: r.number(&["diff.context", "ANSIBLE_DIFF_CONTEXT"]).unwrap_or(3),
            display_ok_hosts: r.flag(&["defaults.display_ok_hosts", "ANSIBLE_DISPLAY_OK_HOSTS"]).unwrap_or(true),
            display_skipped_hosts: r.flag(&["defaults.display_skipped_hosts", "ANSIBLE_DISPLAY_SKIPPED_HOSTS"]).unwrap_or(true),
            yaml_results,
            color: color(r),

            inventory_settings: tools::inventory(r),
            vault: VaultSettings::read(r),
            adhoc: AdhocSettings::read(r),
            galaxy: GalaxySettings::read(r),
            display: Display::read(format, r),
        }
    }
}

fn find_file(folder: &Path, env: &Env, found: &mut Diagnostics) -> Option<PathBuf> {
    if let Some(named) = env.non_empty("ANSIBLE_CONFIG") {
        let path = env.expand_home(named);
        let path = if path.is_dir() { path.join(FILE_NAME) } else { path };
        if path.exists() {
            return Some(path);
        }
        found.push(Diagnostic::warning(format!(
            "ANSIBLE_CONFIG names {named}, which does not exist"
        )));
    }
    let near = folder.join(FILE_NAME);
    if near.exists() {
        // Whoever can write there could have the run execute a program of their choice.
        if folder.metadata().is_ok_and(|about| about.permissions().mode() & 0o002 == 0) {
            return Some(near);
        }
        let text =
            format!("{} is not read, because anyone may write to its folder", near.display());
        found.push(Diagnostic::warning(text).hint("name it in ANSIBLE_CONFIG if you trust it"));
    }
    [env.expand_home("~/.ansible.cfg"), Path::new(SYSTEM_FOLDER).join(FILE_NAME)]
        .into_iter()
        .find(|path| path.exists())
}

fn inventory(reader: &mut Reader<'_>) -> Vec<String> {
    let system = || Some(Path::new(SYSTEM_FOLDER).join("hosts")).into_iter().filter(|p| p.exists());
    let paths = reader.paths(&["defaults.inventory", "ANSIBLE_INVENTORY"], ',');
    paths
        .unwrap_or_else(|| system().collect())
        .iter()
        .map(|path| path.display().to_string())
        .collect()
}

fn fact_cache(reader: &mut Reader<'_>) -> Option<FactCache> {
    let kind = reader.take(&["defaults.fact_caching", "ANSIBLE_CACHE_PLUGIN"]);
    let folder =
        reader.path(&["defaults.fact_caching_connection", "ANSIBLE_CACHE_PLUGIN_CONNECTION"]);
    let prefix = reader.text(&["defaults.fact_caching_prefix", "ANSIBLE_CACHE_PLUGIN_PREFIX"]);
    let seconds = reader.number(&["defaults.fact_caching_timeout", "ANSIBLE_CACHE_PLUGIN_TIMEOUT"]);
    let kind = kind?;
    let problem = match (kind.word().rsplit('.').next(), folder) {
        (Some("memory"), _) => return None,
        (Some("jsonfile"), Some(folder)) => {
            let lifetime = Duration::from_secs(seconds.unwrap_or(86_400));
            return Some(FactCache { folder, prefix: prefix.unwrap_or_default(), lifetime });
        }
        (Some("jsonfile"), None) => {
            "the fact cache needs a folder in `fact_caching_connection`".into()
        }
        _ => format!("the fact cache `{}` is not supported, but `jsonfile` is", kind.word()),
    };
    reader
        .found
        .push(kind.locate(Diagnostic::warning(problem + "; facts are kept for this run only")));
    None
}

fn strictness(reader: &mut Reader<'_>, keys: &[&'static str]) -> Strictness {
    let parse = |text: &str| match text {
        "ignore" => Some(Strictness::Ignore),
        "warn" | "warning" => Some(Strictness::Warning),
        "error" => Some(Strictness::Error),
        _ => None,
    };
    reader.parsed(keys, "ignore, warning or error", parse).unwrap_or(Strictness::Warning)
}

fn vars_root(reader: &mut Reader<'_>) -> VarsRoot {
    let parse = |text: &str| match text {
        "top" => Some(VarsRoot::Playbook),
        "bottom" => Some(VarsRoot::Nearest),
        "all" => Some(VarsRoot::All),
        _ => None,
    };
    let keys = ["defaults.playbook_vars_root", "ANSIBLE_PLAYBOOK_VARS_ROOT"];
    reader.parsed(&keys, "top, bottom or all", parse).unwrap_or(VarsRoot::Playbook)
}

fn gathering(reader: &mut Reader<'_>) -> Gathering {
    let parse = |text: &str| match text {
        "implicit" => Some(Gathering::Always),
        "explicit" => Some(Gathering::Never),
        "smart" => Some(Gathering::Once),
        _ => None,
    };
    let keys = ["defaults.gathering", "ANSIBLE_GATHERING"];
    reader.parsed(&keys, "implicit, explicit or smart", parse).unwrap_or(Gathering::Always)
}

fn color(reader: &mut Reader<'_>) -> Option<bool> {
    let never = reader.flag(&["defaults.nocolor", "ANSIBLE_NOCOLOR"]) == Some(true);
    let always = reader.flag(&["defaults.force_color", "ANSIBLE_FORCE_COLOR"]) == Some(true);
    (never || always).then_some(always)
}
