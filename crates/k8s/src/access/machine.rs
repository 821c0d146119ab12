//! The files and environment of the machine that a task runs on.

use std::path::Path;
use std::sync::Arc;

use stead_core::{Env, Source};
use stead_host::{Host, Script};
use stead_module::{Context, Failure};

#[derive(Clone, Copy)]
pub(crate) struct Machine<'a> {
    pub(crate) host: &'a dyn Host,
    pub(crate) context: &'a dyn Context,
}

impl<'a> Machine<'a> {
    pub(crate) fn of(context: &'a dyn Context) -> Result<Self, Failure> {
        Ok(Self { host: context.host()?, context })
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        if self.host.is_controller() { "the controller" } else { self.host.name() }
    }

    /// These variables of the login, under the task's `environment`.
    pub(super) fn variables(&self, names: &[String]) -> Result<Env, Failure> {
        let print = r#"show() { for name; do eval "printf '%s\\0' \"\${$name-}\""; done; }"#;
        let output = self.host.run(&Script::new(print).then("show").words(names))?;
        let text = output.stdout_text();
        let values: Vec<&str> = text.split_terminator('\0').collect();
        if values.len() != names.len() {
            let (name, cause) = (self.name(), output.stderr_text());
            return Err(Failure::new(format!("cannot read the environment of {name}: {cause}")));
        }
        Ok(names.iter().zip(values).collect())
    }

    /// Where a file that the task names is. On the controller it is looked for in `files/` too.
    pub(crate) fn locate(&self, name: &str) -> String {
        let found = self.host.is_controller().then(|| self.on_controller(name));
        found.flatten().unwrap_or_else(|| name.to_owned())
    }

    pub(crate) fn text(&self, path: &str) -> Result<Option<Arc<Source>>, Failure> {
        let bytes = self.host.read_file(path)?;
        let shown = if self.host.is_controller() {
            path.to_owned()
        } else {
            format!("{}:{path}", self.host.name())
        };
        Ok(bytes.map(|bytes| Source::decode(Path::new(&shown), bytes)).transpose()?)
    }

    /// Says which machine was searched for `what`, and how to use a file of the other one.
    /// `send` is the way to hand a controller's file to a task on a host.
    pub(crate) fn not_found(&self, what: &str, path: &str, send: &str) -> Failure {
        let name = self.name();
        let error =
            Failure::new(format!("cannot find {what} {path} on {name}, where this task runs"));
        if self.host.is_controller() {
            return error.hint("for a file on a target host, run the task there, not on localhost");
        }
        let lead = match self.on_controller(path) {
            Some(found) => format!("the controller has {found}; to use that"),
            None => "for a file on the controller".to_owned(),
        };
        error.hint(format!("{lead}, add `delegate_to: localhost`, or {send}"))
    }

    fn on_controller(&self, name: &str) -> Option<String> {
        let name = self.context.controller_env().expand_home(name);
        let found = self.context.find_file("files", name.to_str()?).ok()?;
        // The controller's shell does not start in this process's folder.
        Some(std::path::absolute(found).ok()?.to_str()?.to_owned())
    }
}
