//! Running helm on the task's host.

use std::cell::OnceCell;

use serde_json::Value as Json;
use stead_core::{Change, Env};
use stead_host::{Input, Output, Script};
use stead_module::{Failure, Plan, Report};
use stead_template::dict;

use super::cluster::Cluster;
use super::command::Command;
use crate::call::{Call, step};

/// `_scratch` makes `$scratch`, a private folder that lasts as long as the script.
const HELPERS: &str = r#"_scratch() {
    [ -n "$scratch" ] || scratch=$(mktemp -d) || exit
    trap 'rm -rf "$scratch"' EXIT
}
_kubeconfig() {
    _scratch
    file=$(mktemp "$scratch/XXXXXX") && printf %s "$1" >"$file" || exit
    export KUBECONFIG="${kubeconfigs:+$kubeconfigs:}$file"
    kubeconfigs=$KUBECONFIG
}
scratch= kubeconfigs="#;

pub(super) struct Helm<'a> {
    pub(super) call: Call<'a>,
    /// Such as `helm`, or `microk8s helm3`.
    program: Vec<String>,
    env: Env,
    cluster: Cluster,
    version: OnceCell<[u32; 2]>,
}

impl<'a> Helm<'a> {
    pub(super) fn new(call: Call<'a>) -> Result<Self, Failure> {
        let env = call.machine.variables(&["HOME"])?;
        let mut helm = Self {
            call,
            program: Vec::new(),
            env,
            cluster: Cluster::default(),
            version: OnceCell::new(),
        };
        let words = stead_core::split_words(call.given("binary_path").unwrap_or("helm"))
            .filter(|it| !it.is_empty());
        let words = words
            .ok_or_else(|| call.args.error("binary_path", "`binary_path` names no program"))?;
        helm.program = words.iter().map(|word| helm.expand(word)).collect();
        Ok(helm)
    }

    /// For a module that reaches a cluster.
    pub(super) fn with_cluster(call: Call<'a>) -> Result<Self, Failure> {
        let helm = Self::new(call)?;
        Ok(Self { cluster: Cluster::of(call, |path| helm.expand(path))?, ..helm })
    }

    pub(super) fn expand(&self, path: &str) -> String {
        self.env.expand_home(path).to_string_lossy().into_owned()
    }

    /// Adds an option for each `(argument, option)` that names a file.
    pub(super) fn with_paths(&self, command: Command, table: &[(&str, &str)]) -> Command {
        table.iter().fold(command, |command, (argument, name)| {
            command.option(name, self.call.given(argument).map(|path| self.expand(path)))
        })
    }

    /// The major and the minor number.
    pub(super) fn version(&self) -> Result<[u32; 2], Failure> {
        if let Some(version) = self.version.get() {
            return Ok(*version);
        }
        let said = self.text(&Command::new("version --short"))?;
        let mut numbers = said.trim_start_matches('v').split('.').map_while(|it| it.parse().ok());
        match numbers.next().zip(numbers.next()) {
            Some(version @ (3.., _)) => Ok(*self.version.get_or_init(|| version.into())),
            _ => Err(Failure::new(format!("helm 3 or later is needed, not `{}`", said.trim()))),
        }
    }

    /// The result's `command`.
    pub(super) fn line(&self, command: &Command) -> String {
        stead_host::shown(self.words(command))
    }

    pub(super) fn words<'b>(&'b self, command: &'b Command) -> impl Iterator<Item = &'b str> {
        self.program.iter().map(String::as_str).chain(command.words())
    }

    /// The start of any script that runs helm.
    pub(super) fn script(&self) -> Script {
        let script = Script::new(HELPERS).envs(self.cluster.variables.clone());
        let texts = self.cluster.kubeconfig_texts.iter();
        texts.fold(script, |script, text| script.then_command(["_kubeconfig", text]))
    }

    /// Whatever its status, if only helm is there.
    pub(super) fn attempt(&self, script: &Script, input: Option<&str>) -> Result<Output, Failure> {
        let machine = self.call.machine;
        let input = input.map_or(Input::None, |text| Input::Bytes(text.as_bytes()));
        let output = machine.host.run_with(script, input)?;
        if output.is_not_found() {
            let (program, name) = (self.program.join(" "), machine.name());
            return Err(Failure::new(format!(
                "cannot find `{program}` on {name}, where this task runs"
            ))
            .hint("install helm there, name it in `binary_path`, or use `delegate_to`"));
        }
        Ok(output)
    }

    pub(super) fn try_run(&self, command: &Command) -> Result<Output, Failure> {
        self.attempt(&self.script().then_command(self.words(command)), command.input.as_deref())
    }

    pub(super) fn run(&self, command: &Command) -> Result<Output, Failure> {
        self.checked(command, self.try_run(command)?)
    }

    pub(super) fn checked(&self, command: &Command, output: Output) -> Result<Output, Failure> {
        if output.success() {
            return Ok(output);
        }
        let (machine, said) = (self.call.machine.name(), output.stderr_text());
        let mut failure = Failure::new(format!("helm failed on {machine}: {}", said.trim()));
        if said.contains("localhost:8080") {
            failure = failure.hint(format!(
                "{machine} has no kubeconfig in the usual place; name one in `kubeconfig`"
            ));
        }
        let fields = dict! {
            "command" => self.line(command), "stdout" => output.stdout_text(), "stderr" => said, "rc" => output.status,
        };
        Err(Failure { fields, ..failure })
    }

    pub(super) fn text(&self, command: &Command) -> Result<String, Failure> {
        Ok(without_pull_notes(&self.run(command)?.stdout_text()).to_owned())
    }

    pub(super) fn json(&self, command: Command) -> Result<Json, Failure> {
        let text = self.text(&command.option("output", Some("json")))?;
        // Plugins and registries may have their say first.
        let last_line = text.trim_end().rsplit('\n').next().unwrap_or_default();
        let read = serde_json::from_str(&text).or_else(|_| serde_json::from_str(last_line));
        read.map_err(|_| Failure::new("helm printed no JSON"))
    }

    /// A plan that is about `command`, with the result of not having run it.
    pub(super) fn plan(&self, command: &Command) -> Plan<'a> {
        Plan::reporting(dict! { "command" => self.line(command), "stdout" => "", "stderr" => "" })
    }

    /// Like [`Helm::plan`], with the step that runs it.
    pub(super) fn planned(self, change: Change, command: Command) -> Plan<'a> {
        let mut plan = self.plan(&command);
        step(&mut plan, change, move |report| self.run(&command).map(|it| record(&it, report)));
        plan
    }
}

pub(super) fn record(output: &Output, report: &mut Report) {
    report.set("stdout", without_pull_notes(&output.stdout_text()));
    report.set("stderr", output.stderr_text());
}

/// Helm 4 says on its standard output what it took from a registry.
fn without_pull_notes(mut text: &str) -> &str {
    while text.starts_with("Pulled: ") || text.starts_with("Digest: ") {
        text = text.split_once('\n').unwrap_or_default().1;
    }
    text
}
