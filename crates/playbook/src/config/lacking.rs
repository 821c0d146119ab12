//! The settings that have no counterpart here, and what is said about each.

use stead_core::Diagnostic;
use stead_template::Value;

use super::reader::Reader;

/// Settings that a run can do without: their keys, and the values that change nothing.
const WARNED: &[(&[&str], &[&str])] = &[
    (&["defaults.vars_plugins_enabled", "ANSIBLE_VARS_ENABLED"], &["host_group_vars"]),
    (&["defaults.jinja2_extensions", "ANSIBLE_JINJA2_EXTENSIONS"], &[]),
    (&["defaults.retry_files_enabled", "ANSIBLE_RETRY_FILES_ENABLED"], &["false"]),
    (&["defaults.executable", "ANSIBLE_EXECUTABLE"], &["/bin/sh"]),
];

/// Keys that concern Python, the shipping of modules or Ansible's own notices, and those that
/// ansible-core no longer reads.
const MOOT_KEYS: &str = "\
    action_warnings allow_world_readable_tmpfiles \
    ansible_python_interpreter become_allow_same_user callback_whitelist \
    collections_on_ansible_version_mismatch collections_scan_sys_path command_warnings \
    control_path control_path_dir cow_selection deprecation_warnings devel_warning \
    display_traceback enable_plugins error_on_undefined_vars gather_subset gather_timeout \
    internal_poll_interval inventory_unparsed_warning jinja2_native keep_remote_files local_tmp \
    localhost_warning module_compression no_target_syslog nocows pipelining poll_interval \
    retry_files_save_path scp_if_ssh sftp_batch_mode system_warnings transfer_method \
    use_persistent_connections usetty";
const MOOT_SECTIONS: [&str; 5] =
    ["colors", "galaxy", "paramiko_connection", "persistent_connection", "selinux"];

/// Reports these settings, and every entry of the file that nothing has asked for.
pub(super) fn report(reader: &mut Reader<'_>) {
    for (keys, harmless) in WARNED {
        let Some(given) = reader.take(keys) else { continue };
        let truth = Value::from(given.word()).to_bool().map(|truth| truth.to_string());
        if !harmless.iter().any(|value| *value == given.word() || Some(*value) == truth.as_deref())
        {
            let (name, word) = (given.name, given.word());
            let text =
                format!("the setting `{name} = {word}` is not supported yet and has no effect");
            reader.found.push(given.locate(Diagnostic::warning(text)));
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
