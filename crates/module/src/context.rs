//! What a module may know of the task that runs it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_host::Host;
use stead_template::{Dict, RenderOptions, Value};
use stead_vault::Keyring;

/// The machines between which a task may copy, apart from the one that it acts on.
#[derive(Clone)]
pub struct Ends {
    /// As the user who runs the program.
    pub controller: Arc<dyn Host>,
    /// The host that the task is for, if it is delegated.
    pub delegator: Option<Arc<dyn Host>>,
}

pub trait Context: Sync {
    /// The machine that the task acts on, after `delegate_to`, with `become` and `environment`
    /// applied. It logs in when it is first given a script.
    fn host(&self) -> stead_host::Result<&dyn Host>;

    /// The same, for work that outlasts the task, such as a tunnel that later tasks use too.
    fn lasting_host(&self) -> Option<Arc<dyn Host>> {
        None
    }

    /// Ends every login to [`Context::host`], whichever user it became.
    fn log_out(&self) {
        if let Ok(host) = self.host() {
            host.disconnect();
        }
    }

    fn ends(&self) -> Result<Ends> {
        Err(Diagnostic::error("a copy between machines cannot run in the background"))
    }

    /// The task's `environment`, over the controller's variables if the host is the controller.
    /// Arguments fall back on these.
    fn env(&self) -> &Env;

    /// The variables of this process, wherever the task acts.
    fn controller_env(&self) -> &Env;

    /// Finds a file on the controller as `src` does: in `folder` (`files`, `templates`) of the
    /// role, beside the task's file, then beside the playbook. It may be a directory.
    fn find_file(&self, folder: &str, name: &str) -> Result<PathBuf>;

    /// Reads the controller's files that may be encrypted.
    fn vault(&self) -> &Keyring;

    /// Renders a template file with the task's variables. `options` may hold what the `template`
    /// module takes (`trim_blocks`, `variable_start_string`, `src`, `dest`); other keys are passed over.
    fn render_file(&self, path: &Path, options: &Dict) -> Result<String>;

    /// A variable of the task, resolved. `ansible_facts` are those of [`Context::host`].
    fn variable(&self, name: &str) -> Result<Option<Value>>;

    /// Whether diffs are shown. If not, a module need not fetch text only for a diff.
    fn shows_diff(&self) -> bool;

    /// Tells the user what a long step is waiting for.
    fn progress(&self, text: &str);

    fn cancel(&self) -> &Cancel;
}

/// Reads the options of [`Context::render_file`].
pub fn render_options(given: &Dict) -> RenderOptions {
    let mut options = RenderOptions::default();
    let flags =
        [("trim_blocks", &mut options.trim_blocks), ("lstrip_blocks", &mut options.lstrip_blocks)];
    for (name, flag) in flags {
        *flag = given.get(name).and_then(Value::to_bool).unwrap_or(*flag);
    }
    for (name, text) in [
        ("newline_sequence", &mut options.newline_sequence),
        ("block_start_string", &mut options.block_start_string),
        ("block_end_string", &mut options.block_end_string),
        ("variable_start_string", &mut options.variable_start_string),
        ("variable_end_string", &mut options.variable_end_string),
        ("comment_start_string", &mut options.comment_start_string),
        ("comment_end_string", &mut options.comment_end_string),
    ] {
        if let Some(value) = given.get(name).and_then(Value::as_str) {
            *text = value.replace(r"\r", "\r").replace(r"\n", "\n");
        }
    }
    options
}
