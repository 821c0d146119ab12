//! The settings that have no counterpart here, and what is said about each.

use stead_core::Diagnostic;
use stead_template::Value;

use super::reader::Reader;

/// Settings that would change what tasks do: their keys, and the values that change nothing.
const REFUSED: &[(&[&str], &[&str])] = &[
    (&["defaults.hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR"], &["replace"]),
    (&["defaults.strategy", "ANSIBLE_STRATEGY"], &["linear", "mitogen_linear"]),
    (&["defaults.error_on_undefined_vars", "ANSIBLE_ERROR_ON_UNDEFINED_VARS"], &["true"]),
    (&["defaults.precedence", "ANSIBLE_PRECEDENCE"], &[]),
    (&["defaults.playbook_vars_root", "ANSIBLE_PLAYBOOK_VARS_ROOT"], &["top"]),
    (&["defaults.task_timeout", "ANSIBLE_TASK_TIMEOUT"], &["0"]),
    (&["defaults.inventory_ignore_patterns", "inventory.ignore_patterns"], &[]),
    (
        &["defaults.force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS"],
        &["never", "ignore"],
    ),
];

/// Settings that a run can do without.
const WARNED: &[(&[&str], &[&str])] = &[
    (&["defaults.fact_caching", "ANSIBLE_CACHE_PLUGIN"], &["memory"]),
    (&["defaults.log_path", "ANSIBLE_LOG_PATH"], &[]),
    (&["defaults.callbacks_enabled", "ANSIBLE_CALLBACKS_ENABLED"], &[]),
    (&["defaults.vars_plugins_enabled", "ANSIBLE_VARS_ENABLED"], &["host_group_vars"]),
    (&["defaults.jinja2_extensions", "ANSIBLE_JINJA2_EXTENSIONS"], &[]),
    (&["defaults.retry_files_enabled", "ANSIBLE_RETRY_FILES_ENABLED"], &["false"]),
    (&["defaults.executable", "ANSIBLE_EXECUTABLE"], &["/bin/sh"]),
];

/// Keys that concern Python, the shipping of modules or Ansible's own notices, and those that
/// ansible-core no longer reads.
const MOOT_KEYS: &str = "action_warnings allow_broken_conditionals allow_world_readable_tmpfiles \
    bin_ansible_callbacks callback_whitelist collections_path collections_paths command_warnings \
    control_path control_path_dir cow_selection deprecation_warnings devel_warning enable_plugins \
    fact_caching_connection fact_caching_prefix fact_caching_timeout gather_subset gather_timeout \
    internal_poll_interval interpreter_python inventory_unparsed_warning jinja2_native library \
    local_tmp localhost_warning module_compression module_utils no_target_syslog nocows pipelining \
    poll_interval remote_tmp retry_files_save_path scp_if_ssh sftp_batch_mode system_warnings \
    transfer_method use_persistent_connections usetty";
const MOOT_SECTIONS: [&str; 5] =
    ["colors", "galaxy", "paramiko_connection", "persistent_connection", "selinux"];

/// Reports these settings, and every entry of the file that nothing has asked for.
pub(super) fn report(reader: &mut Reader<'_>) {
    for (table, is_error) in [(REFUSED, true), (WARNED, false)] {
        for (keys, harmless) in table {
            let Some(given) = reader.take(keys) else { continue };
            let truth = Value::from(given.word()).to_bool().map(|truth| truth.to_string());
            if harmless
                .iter()
                .any(|value| *value == given.word() || Some(*value) == truth.as_deref())
            {
                continue;
            }
            let text =
                format!("the setting `{} = {}` is not supported yet", given.name, given.word());
            let found = if is_error {
                Diagnostic::error(text)
            } else {
                Diagnostic::warning(text + " and has no effect")
            };
            reader.found.push(given.locate(found));
        }
    }
    for (name, entry) in &reader.entries {
        let (section, key) = name.rsplit_once('.').unwrap_or_default();
        let is_moot = MOOT_KEYS.split(' ').any(|moot| moot == key)
            || key.ends_with("_plugins")
            || MOOT_SECTIONS.iter().any(|moot| section.starts_with(moot));
        if !is_moot {
            let known = reader
                .asked
                .iter()
                .filter_map(|name| name.strip_prefix(section)?.strip_prefix('.'));
            let warning = Diagnostic::warning(format!(
                "the setting `{key}` of [{section}] has no effect here"
            ));
            reader.found.push(warning.suggest(key, known).at(&entry.span).without_quote());
        }
    }
}
