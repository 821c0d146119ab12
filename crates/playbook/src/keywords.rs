//! The keywords that a task takes over from the play, roles, imports and blocks around it.

use std::path::PathBuf;
use std::sync::Arc;

use stead_inventory::VarsFolder;
use stead_template::{Dict, Value};

use crate::Config;
use crate::model::Role;

/// A keyword of which the nearest value holds.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub(crate) name: &'static str,
    pub(crate) is_flag: bool,
}

macro_rules! settings {
    ($($constant:ident = $name:literal, $is_flag:literal;)*) => {
        impl Setting {
            $(pub(crate) const $constant: Self = Self { name: $name, is_flag: $is_flag };)*
            pub(crate) const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

settings! {
    ANY_ERRORS_FATAL = "any_errors_fatal", true;
    BECOME = "become", true;
    BECOME_EXE = "become_exe", false;
    BECOME_FLAGS = "become_flags", false;
    BECOME_METHOD = "become_method", false;
    BECOME_USER = "become_user", false;
    CHECK_MODE = "check_mode", true;
    CONNECTION = "connection", false;
    DEBUGGER = "debugger", false;
    DELEGATE_FACTS = "delegate_facts", true;
    DELEGATE_TO = "delegate_to", false;
    DIFF = "diff", true;
    IGNORE_ERRORS = "ignore_errors", true;
    IGNORE_UNREACHABLE = "ignore_unreachable", true;
    NO_LOG = "no_log", true;
    NOTIFY = "notify", false;
    PORT = "port", false;
    REMOTE_USER = "remote_user", false;
    RUN_ONCE = "run_once", true;
    THROTTLE = "throttle", false;
    TIMEOUT = "timeout", false;
}

/// Values are as written, templates and all. Lists have the outermost entry first.
#[derive(Clone, Default)]
pub(crate) struct Keywords {
    pub(crate) settings: Dict,
    /// What held before a template replaced a setting, in case that comes to `omit`.
    pub(crate) replaced: Option<Arc<Keywords>>,
    pub(crate) when: Vec<Value>,
    pub(crate) tags: Vec<String>,
    pub(crate) environment: Vec<Value>,
    /// By the module's full name, or `group/name`.
    pub(crate) module_defaults: Dict,
    /// Where short names of modules and roles are looked for, the nearest first.
    pub(crate) collections: Vec<String>,
    /// A block around it has a `rescue`.
    pub(crate) is_rescued: bool,
    pub(crate) roles: Vec<Arc<Role>>,
    pub(crate) role_defaults: Dict,
    pub(crate) role_vars: Dict,
    /// The `vars` of blocks, imports and the task.
    pub(crate) vars: Dict,
    /// The parameters of roles and the `vars` of includes, which outrank `set_fact`.
    pub(crate) params: Dict,
    /// The folders of the files that included this one.
    pub(crate) include_folders: Vec<PathBuf>,
    /// `group_vars` and `host_vars`, if they are not those beside the playbook.
    pub(crate) vars_folders: Option<Vec<VarsFolder>>,
}

impl Keywords {
    pub(crate) fn get(&self, setting: Setting) -> Option<&Value> {
        self.settings.get(setting.name)
    }

    /// Whether `--tags` and `--skip-tags` leave the task in.
    pub(crate) fn is_selected(&self, config: &Config) -> bool {
        let has = |tag: &str| self.tags.iter().any(|own| own == tag);
        let named = |tag: &str| match tag {
            "untagged" => self.tags.is_empty(),
            "tagged" => !self.tags.is_empty() && !has("never"),
            _ => has(tag),
        };
        let wanted = |tag: &str| if tag == "all" { !has("never") } else { named(tag) };
        let skipped = |tag: &str| if tag == "all" { !has("always") } else { named(tag) };
        let is_wanted = has("always")
            || config.tags.is_empty() && wanted("all")
            || config.tags.iter().any(|tag| wanted(tag));
        is_wanted && !config.skip_tags.iter().any(|tag| skipped(tag))
    }
}
