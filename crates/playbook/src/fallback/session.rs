//! One run of the real `ansible-playbook`, and the requests that `plugin.py` makes during it.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Instant;

use stead_core::Diagnostic;
use stead_host::{Host, Input, Output, Script, Target};
use stead_module::Failure;
use stead_template::{Dict, Value, dict, json};

use crate::Setup;

pub(super) const SOCKET_VARIABLE: &str = "STEAD_FALLBACK_SOCKET";
const PLUGIN: &str = include_str!("plugin.py");

/// Each takes some 70 MB, and most of a processor while it starts.
const AT_A_TIME: usize = 8;

pub(super) struct Session<'a> {
    pub(super) setup: &'a Setup,
    pub(super) host: Option<&'a dyn Host>,
    pub(super) search: &'a [PathBuf],
    pub(super) deadline: Option<Instant>,
}

/// What the plugin has said.
#[derive(Default)]
struct Heard {
    answer: Option<Value>,
    /// Why the last command did not reach the host.
    error: Option<stead_host::Error>,
}

impl Session<'_> {
    /// Runs a play with these keywords, and gives what its action `stead` answered.
    pub(super) fn run(&self, play: Dict) -> Result<Value, Failure> {
        self.setup.fallback.running.with("", AT_A_TIME, || self.run_now(play))
    }

    fn run_now(&self, play: Dict) -> Result<Value, Failure> {
        let play = play.with("hosts", "all").with("gather_facts", false);
        let (folder, listener) = prepare(&play.into()).map_err(|error| {
            Diagnostic::io("prepare ansible-core's files in", &std::env::temp_dir(), &error)
        })?;
        let socket = folder.path().join("socket");
        // Through the connector, so that a rehearsal confines it as it does any local command.
        let controller = self.setup.connector.host(&Target::local("localhost"))?;
        let (output, heard) = std::thread::scope(|scope| {
            let serving = scope.spawn(|| self.serve(&listener));
            let output = controller.run(&self.command(folder.path(), &socket));
            drop(UnixStream::connect(&socket));
            (output, serving.join().unwrap_or_default())
        });
        match (heard, output?) {
            (Heard { error: Some(error), .. }, _) => Err(error.into()),
            (Heard { answer: Some(answer), .. }, _) => Ok(answer),
            (_, output) => {
                // What follows the first line of an error quotes the task, secrets and all.
                let said = output.stderr_text() + output.stdout_text();
                let reason =
                    said.lines().find(|line| line.contains("ERROR")).or(said.lines().last());
                let error = Diagnostic::error("ansible-core gave no result");
                Err(error.detail(reason.unwrap_or_default()).into())
            }
        }
    }

    /// The user's settings were applied already, so Ansible gets only those about its plugins.
    fn command(&self, folder: &Path, socket: &Path) -> Script {
        let Setup { fallback, config, env, .. } = self.setup;
        let text = |path: &Path| path.display().to_string();
        let list =
            |paths: &[PathBuf]| paths.iter().map(|at| text(at)).collect::<Vec<_>>().join(":");
        let with = |name, more: &[PathBuf]| list(&[&fallback.folders(name), more].concat());
        let search: Value = self.search.iter().map(|path| text(path)).collect();
        let variables = [
            ("ANSIBLE_CONFIG", text(&folder.join("ansible.cfg"))),
            ("ANSIBLE_LOCAL_TEMP", text(&folder.join("tmp"))),
            ("ANSIBLE_LIBRARY", with("library", &config.library)),
            ("ANSIBLE_MODULE_UTILS", with("module_utils", &config.module_utils)),
            ("ANSIBLE_ACTION_PLUGINS", with("action_plugins", &config.action_plugins)),
            ("ANSIBLE_LOOKUP_PLUGINS", with("lookup_plugins", &config.lookup_plugins)),
            ("ANSIBLE_FILTER_PLUGINS", with("filter_plugins", &config.filter_plugins)),
            ("ANSIBLE_TEST_PLUGINS", with("test_plugins", &config.test_plugins)),
            ("ANSIBLE_COLLECTIONS_PATH", list(&fallback.collection_paths(self.setup))),
            ("ANSIBLE_DEPRECATION_WARNINGS", "false".to_owned()),
            ("ANSIBLE_INJECT_INVOCATION", config.inject_invocation.to_string()),
            (SOCKET_VARIABLE, text(socket)),
            ("STEAD_FALLBACK_SEARCH", json::dumps(&search)),
        ];
        let inherited =
            env.iter().map(|(name, _)| name).filter(|name| name.starts_with("ANSIBLE_"));
        let mut script = Script::new("unset _none").words(inherited);
        for (name, value) in variables {
            script = script.then("export").words([format!("{name}={value}")]);
        }
        let program = text(fallback.program(env).unwrap_or(Path::new("ansible-playbook")));
        let words = [&program, "-i", "host,", "-c", "stead", &text(&folder.join("play.yml"))];
        let script = script.then("exec").words(words).users_own();
        let left = self.deadline.map(|end| end.saturating_duration_since(Instant::now()));
        left.into_iter().fold(script, Script::timeout)
    }

    /// Ends at a caller that says nothing.
    fn serve(&self, listener: &UnixListener) -> Heard {
        let mut heard = Heard::default();
        for link in listener.incoming().map_while(Result::ok) {
            let mut reader = BufReader::new(&link);
            let mut line = String::new();
            if reader.read_line(&mut line).unwrap_or(0) == 0 {
                break;
            }
            let request: Value = serde_json::from_str(&line).unwrap_or_default();
            let output = self.grant(&request, &mut reader);
            heard.answer = request.get("answer").cloned().or(heard.answer);
            if request.get("run").is_some() {
                heard.error = output.as_ref().err().cloned();
            }
            // An Ansible that no longer listens shows in its missing answer.
            let _ = reply(&link, output);
        }
        heard
    }

    fn grant(&self, request: &Value, data: &mut dyn Read) -> stead_host::Result<Output> {
        match (self.host, request.get("run").and_then(Value::as_str)) {
            (Some(host), Some(command)) => {
                let size = request.get("size").and_then(Value::as_int).unwrap_or(0).unsigned_abs();
                let script =
                    Script::new(r#"eval "$_command""#).var("_command", command).users_own();
                return host.run_with(&script, Input::Stream { reader: data, length: size });
            }
            (Some(host), None) if request.get("reset").is_some() => host.disconnect(),
            _ => {}
        }
        Ok(Output { status: 0, stdout: Vec::new(), stderr: Vec::new() })
    }
}

fn reply(mut link: &UnixStream, output: stead_host::Result<Output>) -> io::Result<()> {
    let (head, body) = match output {
        Ok(Output { status, stdout, stderr }) => (
            dict! { "status" => status, "stdout" => stdout.len(), "stderr" => stderr.len() },
            [stdout, stderr].concat(),
        ),
        Err(error) => (dict! { "error" => error.diagnostic.summary() }, Vec::new()),
    };
    link.write_all((json::dumps(&head.into()) + "\n").as_bytes())?;
    link.write_all(&body)
}

/// A folder that only this user can enter, since the play may hold secrets.
fn prepare(play: &Value) -> io::Result<(tempfile::TempDir, UnixListener)> {
    let private = std::fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("stead-").permissions(private).tempdir()?;
    for kind in ["action_plugins", "callback_plugins", "connection_plugins"] {
        std::fs::create_dir(folder.path().join(kind))?;
        std::fs::write(folder.path().join(kind).join("stead.py"), PLUGIN)?;
    }
    std::fs::write(folder.path().join("ansible.cfg"), "")?;
    std::fs::write(folder.path().join("play.yml"), format!("- {}\n", inert_yaml(play)))?;
    let listener = UnixListener::bind(folder.path().join("socket"))?;
    Ok((folder, listener))
}

/// YAML in which nothing is a template: the text may have come from a host.
fn inert_yaml(value: &Value) -> String {
    match value {
        Value::None | Value::Bool(_) | Value::Int(_) => json::dumps(value),
        Value::Float(_) => format!("!!float \"{value}\""),
        Value::List(items) => {
            format!("[{}]", items.iter().map(inert_yaml).collect::<Vec<_>>().join(", "))
        }
        Value::Dict(entries) => {
            let entry = |(key, value)| format!("? {} : {}", inert_yaml(key), inert_yaml(value));
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        _ => {
            let text = value.to_string();
            let mut quoted = if text.contains('{') { "!unsafe \"" } else { "\"" }.to_owned();
            for c in text.chars() {
                if matches!(c, ' '..='~') && !matches!(c, '"' | '\\') {
                    quoted.push(c);
                } else {
                    let _ = write!(quoted, "\\U{:08x}", u32::from(c));
                }
            }
            quoted + "\""
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use stead_core::Source;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_reaches_ansible_whole_and_as_no_template(text in "([{}%#\"'\\\\\n\t: ]|\\PC){0,20}") {
            let value = Value::from(dict! { "a" => [Value::from(&text), 1e16.into(), Value::None] });
            let read = stead_template::yaml::load(&Source::new("a.yml", inert_yaml(&value))).unwrap();
            prop_assert!(!read.has_templates());
            prop_assert_eq!(read, value);
        }
    }
}
