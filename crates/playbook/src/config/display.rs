//! The settings that add to the default output, or send it elsewhere.

use std::path::PathBuf;

use stead_core::Diagnostic;

use super::reader::Reader;

/// The setting `stdout_callback`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Default,
    /// The default, with a command's output apart from its result.
    Debug,
    Minimal,
    OneLine,
}

#[derive(Clone, Debug)]
pub struct Display {
    pub format: Format,
    pub included_hosts: bool,
    pub failed_to_stderr: bool,
    pub path_on_failure: bool,
    pub check_markers: bool,
    pub custom_stats: bool,
    pub indentation: usize,
    /// Gets a copy of all output.
    pub log: Option<PathBuf>,
    /// The callbacks `timer` and `profile_tasks`.
    pub total_time: bool,
    pub task_times: bool,
}

impl Display {
    #[rustfmt::skip]
    pub(super) fn read(format: Format, r: &mut Reader<'_>) -> Self {
        let callbacks = callbacks(r);
        Self {
            format,
            included_hosts: r.flag(&["defaults.display_included_hosts", "ANSIBLE_DISPLAY_INCLUDED_HOSTS"]).unwrap_or(true),
            failed_to_stderr: r.flag(&["defaults.display_failed_stderr", "ANSIBLE_DISPLAY_FAILED_STDERR"]).unwrap_or(false),
            path_on_failure: r.flag(&["defaults.show_task_path_on_failure", "ANSIBLE_SHOW_TASK_PATH_ON_FAILURE"]).unwrap_or(false),
            check_markers: r.flag(&["defaults.check_mode_markers", "ANSIBLE_CHECK_MODE_MARKERS"]).unwrap_or(false),
            custom_stats: r.flag(&["defaults.show_custom_stats", "ANSIBLE_SHOW_CUSTOM_STATS"]).unwrap_or(false),
            indentation: r.number::<u8>(&["defaults.callback_result_indentation", "ANSIBLE_CALLBACK_RESULT_INDENTATION"]).map_or(4, usize::from),
            log: r.path(&["defaults.log_path", "ANSIBLE_LOG_PATH"]),
            total_time: callbacks.contains(&"timer"),
            task_times: callbacks.contains(&"profile_tasks"),
        }
    }
}

/// Also says whether results are printed as YAML.
pub(super) fn format(reader: &mut Reader<'_>) -> (Format, bool) {
    let keys = ["defaults.callback_result_format", "ANSIBLE_CALLBACK_RESULT_FORMAT"];
    let yaml = reader.text(&keys).is_some_and(|format| format == "yaml");
    let Some(callback) = reader.take(&["defaults.stdout_callback", "ANSIBLE_STDOUT_CALLBACK"])
    else {
        return (Format::Default, yaml);
    };
    let format = match callback.word().rsplit('.').next() {
        Some("yaml") => return (Format::Default, true),
        Some("default") => Format::Default,
        Some("debug") => Format::Debug,
        Some("minimal") => Format::Minimal,
        Some("oneline") => Format::OneLine,
        _ => {
            let text = format!("the output format `{}` is not supported yet", callback.word());
            reader.found.push(callback.locate(Diagnostic::warning(text + "; the default is used")));
            Format::Default
        }
    };
    (format, yaml)
}

fn callbacks(reader: &mut Reader<'_>) -> Vec<&'static str> {
    let mut enabled = Vec::new();
    let given = reader.take(&["defaults.callbacks_enabled", "ANSIBLE_CALLBACKS_ENABLED"]);
    let Some(given) = given else { return enabled };
    for name in given.word().split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let short = name.strip_prefix("ansible.posix.").unwrap_or(name);
        if let Some(known) = ["timer", "profile_tasks"].into_iter().find(|known| *known == short) {
            enabled.push(known);
        } else {
            let text = format!("the callback `{name}` is not supported and has no effect");
            reader.found.push(given.locate(Diagnostic::warning(text)));
        }
    }
    enabled
}
