//! The `config` lookup: the settings that stead has, by ansible-core's names for them.

use std::path::PathBuf;

use stead_core::Diagnostic;
use stead_template::{Dict, Value, dict};

use super::{Found, Query, mistake};
use crate::Config;
use crate::config::{Gathering, VarsRoot};
use crate::model::Strategy;
use crate::vars::Merging;

pub(super) const OPTIONS: [&str; 3] = ["on_missing", "plugin_type", "plugin_name"];

pub(super) fn config(query: &Query<'_>) -> Found {
    let config = &query.library.setup.config;
    let on_missing = query.choice("on_missing", &["error", "warn", "skip"])?;
    let settings = match (query.text("plugin_type"), query.text("plugin_name")) {
        (None, None) => general(config),
        (Some(kind), Some(name)) => {
            of_plugin(config, &kind, name.rsplit('.').next().unwrap_or_default()).ok_or_else(
                || mistake(format!("stead has no {kind} plugin `{name}` with settings")),
            )?
        }
        _ => return Err(mistake("give both `plugin_type` and `plugin_name`, or neither")),
    };
    let mut found = Vec::new();
    for term in query.terms {
        let name = term
            .as_str()
            .ok_or_else(|| mistake(format!("a setting's name cannot be {}", term.kind())))?;
        let missing = || {
            Diagnostic::error(format!("stead has no setting `{name}`"))
                .suggest(name, settings.names())
        };
        match (settings.get(name), on_missing) {
            (Some(value), _) => found.push(value.clone()),
            (None, "error") => return Err(missing().into()),
            (None, "warn") => query.templar.warn(missing()),
            (None, _) => {}
        }
    }
    Ok(found)
}

fn path(path: Option<&PathBuf>) -> Value {
    path.map(|path| path.display().to_string()).into()
}

fn paths(paths: &[PathBuf]) -> Value {
    paths.iter().map(Some).map(path).collect()
}

fn general(config: &Config) -> Dict {
    let cache = config.fact_cache.as_ref();
    dict! {
        "ALLOW_BROKEN_CONDITIONALS" => config.broken_conditions,
        "ANSIBLE_HOME" => path(Some(&config.home)),
        "ANY_ERRORS_FATAL" => config.any_errors_fatal,
        "BECOME_PASSWORD_FILE" => path(config.become_password_file.as_ref()),
        "CACHE_PLUGIN" => if cache.is_some() { "jsonfile" } else { "memory" },
        "CACHE_PLUGIN_CONNECTION" => path(cache.map(|cache| &cache.folder)),
        "CACHE_PLUGIN_TIMEOUT" => cache.map_or(86_400, |cache| cache.lifetime.as_secs()),
        "CONNECTION_PASSWORD_FILE" => path(config.connection_password_file.as_ref()),
        "COLLECTIONS_PATHS" => paths(&config.collections_path),
        "CONFIG_FILE" => path(config.file.as_ref()),
        "DEFAULT_ACTION_PLUGIN_PATH" => paths(&config.action_plugins),
        "DEFAULT_ASK_PASS" => config.ask_pass,
        "DEFAULT_ASK_VAULT_PASS" => config.vault.ask,
        "DEFAULT_BECOME" => config.r#become,
        "DEFAULT_BECOME_ASK_PASS" => config.become_ask_pass,
        "DEFAULT_BECOME_EXE" => config.become_exe.as_ref(),
        "DEFAULT_BECOME_METHOD" => &config.become_method,
        "DEFAULT_BECOME_USER" => &config.become_user,
        "DEFAULT_FILTER_PLUGIN_PATH" => paths(&config.filter_plugins),
        "DEFAULT_FORCE_HANDLERS" => config.force_handlers,
        "DEFAULT_FORKS" => config.forks,
        "DEFAULT_GATHERING" => match config.gathering {
            Gathering::Always => "implicit",
            Gathering::Never => "explicit",
            Gathering::Once => "smart",
        },
        "DEFAULT_HASH_BEHAVIOUR" => if config.merging == Merging::Deep { "merge" } else { "replace" },
        "DEFAULT_HOST_LIST" => config.inventory.clone(),
        "DEFAULT_LOG_PATH" => path(config.display.log.as_ref()),
        "DEFAULT_LOOKUP_PLUGIN_PATH" => paths(&config.lookup_plugins),
        "DEFAULT_MANAGED_STR" => &config.ansible_managed,
        "DEFAULT_MODULE_NAME" => &config.adhoc.module,
        "DEFAULT_MODULE_PATH" => paths(&config.library),
        "DEFAULT_MODULE_UTILS_PATH" => paths(&config.module_utils),
        "DEFAULT_NO_LOG" => config.no_log,
        "DEFAULT_PRIVATE_KEY_FILE" => path(config.private_key_file.as_ref()),
        "DEFAULT_PRIVATE_ROLE_VARS" => config.private_role_vars.unwrap_or(false),
        "DEFAULT_REMOTE_PORT" => config.remote_port,
        "DEFAULT_REMOTE_USER" => config.remote_user.as_ref(),
        "DEFAULT_ROLES_PATH" => paths(&config.roles_path),
        "DEFAULT_STRATEGY" => match config.strategy {
            Strategy::Linear => "linear",
            Strategy::Free => "free",
            Strategy::Pinned => "host_pinned",
        },
        "DEFAULT_TEST_PLUGIN_PATH" => paths(&config.test_plugins),
        "DEFAULT_TIMEOUT" => config.timeout,
        "DEFAULT_TRANSPORT" => &config.connection,
        "DEFAULT_VAULT_IDENTITY" => &config.vault.default_id,
        "DEFAULT_VAULT_IDENTITY_LIST" => config.vault.identities.clone(),
        "DEFAULT_VAULT_PASSWORD_FILE" => path(config.vault.password_file.as_ref()),
        "DEFAULT_VERBOSITY" => config.verbosity,
        "DIFF_ALWAYS" => config.diff,
        "DIFF_CONTEXT" => config.diff_context,
        "DISPLAY_SKIPPED_HOSTS" => config.display_skipped_hosts,
        "ENABLE_TASK_DEBUGGER" => config.task_debugger,
        "ERROR_ON_MISSING_HANDLER" => config.error_on_missing_handler,
        "HOST_KEY_CHECKING" => config.host_key_checking,
        "INJECT_FACTS_AS_VARS" => config.inject_facts,
        "INTERPRETER_PYTHON" => config.interpreter.as_deref().unwrap_or("auto"),
        "INVENTORY_ENABLED" => config.inventory_settings.enabled.clone(),
        "INVENTORY_EXPORT" => config.inventory_settings.export,
        "PLAYBOOK_DIR" => path(config.adhoc.playbook_dir.as_ref()),
        "PLAYBOOK_VARS_ROOT" => match config.vars_root {
            VarsRoot::Playbook => "top",
            VarsRoot::Nearest => "bottom",
            VarsRoot::All => "all",
        },
        "TASK_TIMEOUT" => config.task_timeout,
        "TAGS_RUN" => config.tags.clone(),
        "TAGS_SKIP" => config.skip_tags.clone(),
    }
}

fn of_plugin(config: &Config, kind: &str, name: &str) -> Option<Dict> {
    Some(match (kind, name) {
        ("connection", "ssh") => dict! {
            "host_key_checking" => config.host_key_checking,
            "port" => config.remote_port,
            "private_key_file" => path(config.private_key_file.as_ref()),
            "remote_user" => config.remote_user.as_ref(),
            "ssh_args" => config.ssh_args.as_ref(),
            "ssh_common_args" => config.ssh_common_args.as_deref().unwrap_or_default(),
            "ssh_executable" => config.ssh_executable.as_deref().unwrap_or("ssh"),
            "ssh_extra_args" => config.ssh_extra_args.as_deref().unwrap_or_default(),
            "timeout" => config.timeout,
        },
        ("connection", "local") => Dict::new(),
        ("become", "sudo" | "su" | "doas") => dict! {
            "become_exe" => config.become_exe.as_deref().unwrap_or(name),
            "become_user" => &config.become_user,
        },
        ("shell", "sh") => dict! {
            "async_dir" => &config.async_dir,
            "remote_tmp" => config.remote_tmp.as_deref().unwrap_or("~/.ansible/tmp"),
        },
        _ => return None,
    })
}
