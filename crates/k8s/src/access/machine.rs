//! The files and environment of the machine that a task runs on.

use std::path::Path;
use std::sync::Arc;

use stead_core::{Env, Source};
use stead_host::{Host, Input, Output, Script};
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
    pub(crate) fn variables(&self, names: &[impl AsRef<str>]) -> Result<Env, Failure> {
        let print = r#"show() { for name; do eval "printf '%s\\0' \"\${$name-}\""; done; }"#;
        let output = self.host.run(&Script::new(print).then("show").words(names))?;
        let text = output.stdout_text();
        let values: Vec<&str> = text.split_terminator('\0').collect();
        if values.len() != names.len() {
            let (name, cause) = (self.name(), output.stderr_text());
            return Err(Failure::new(format!("cannot read the environment of {name}: {cause}")));
        }
        Ok(names.iter().map(AsRef::as_ref).zip(values).collect())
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
        let Some(bytes) = bytes else { return Ok(None) };
        let source = Source::decode(Path::new(&shown), bytes)?;
        // A host must not get the controller to decrypt for it.
        Ok(Some(if self.host.is_controller() {
            self.context.vault().reveal(source)?
        } else {
            source
        }))
    }

    /// The paths and texts of the kubeconfigs that exist among the colon-separated `paths`.
    pub(crate) fn kubeconfigs(
        &self,
        paths: &str,
        is_argument: bool,
    ) -> Result<Vec<(String, Arc<Source>)>, Failure> {
        if paths.contains('\n') || paths.starts_with('{') {
            // Not shown: it is likely a whole kubeconfig, with its keys.
            return Err(Failure::new("the kubeconfig's path looks like its content")
                .hint("pass the content through `from_yaml`"));
        }
        let mut files = Vec::new();
        for path in paths.split(':').filter(|path| !path.is_empty()) {
            let path = if is_argument { self.locate(path) } else { path.to_owned() };
            files.extend(self.text(&path)?.map(|source| (path, source)));
        }
        if files.is_empty() {
            let send = "give `kubeconfig: \"{{ lookup('file', PATH) | from_yaml }}\"`";
            return Err(self
                .not_found("the kubeconfig", paths, send)
                .hint("name another with `kubeconfig`, or KUBECONFIG in `environment`"));
        }
        Ok(files)
    }

    /// A script in which `$path` is `path`, with a leading `~` made the home folder.
    pub(crate) fn with_path(path: &str) -> Script {
        Script::new("case $path in '~' | '~/'*) path=$HOME${path#?} ;; -*) path=./$path ;; esac")
            .var("path", path)
    }

    /// Runs a script that must succeed. `doing` completes "cannot …".
    pub(crate) fn run(
        &self,
        doing: &str,
        script: &Script,
        input: Input<'_>,
    ) -> Result<Output, Failure> {
        let output = self.host.run_with(script, input)?;
        if output.success() { Ok(output) } else { Err(self.failed(doing, &output.stderr)) }
    }

    pub(crate) fn failed(&self, doing: &str, stderr: &[u8]) -> Failure {
        let cause = String::from_utf8_lossy(stderr);
        Failure::new(format!("cannot {doing} on {}: {}", self.name(), cause.trim()))
    }

    /// Replaces a file in one move, and keeps its mode and owner. A new one is made under the
    /// umask `new_mask`, and a link is followed.
    pub(crate) fn write(
        &self,
        path: &str,
        content: &mut dyn std::io::Read,
        length: u64,
        new_mask: Option<&str>,
    ) -> Result<(), Failure> {
        let script = Self::with_path(path)
            .var("length", length.to_string())
            .var("mask", new_mask.unwrap_or_default());
        let script = script.then(
            r#"[ ! -d "$path" ] || { echo 'it is a folder' >&2; exit 1; }
            [ ! -L "$path" ] || path=$(readlink -f "$path") || exit
            [ -z "$mask" ] || umask "$mask"
            mkdir -p "$(dirname "$path")" || exit
            new=$(mktemp "$path.XXXXXX") || exit
            trap 'rm -f "$new"' EXIT
            if [ -e "$path" ]; then cp -p "$path" "$new"; else chmod =rw "$new"; fi || exit
            cat >"$new" && [ "$(wc -c <"$new")" -eq "$length" ] && mv -f "$new" "$path""#,
        );
        self.run(&format!("write {path}"), &script, Input::Stream { reader: content, length })?;
        Ok(())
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
