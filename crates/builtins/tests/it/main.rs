//! The modules, on a local shell. `cargo xtask conformance` compares them with Ansible's.
#![cfg(test)]

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stead_core::{Cancel, Env, Source};
use stead_host::{
    Connector, Exit, Host, Input, Script, Stream, SystemConnector, Target, Transport,
};
use stead_module::{Outcome, Registry, Standalone};
use stead_template::{Dict, Value, yaml};

mod commands;
mod files;
mod hostile;
mod packages;
mod text;

/// A local shell in a folder of its own, which is also its `HOME` and, as `bin`, starts its `PATH`.
struct Bench {
    dir: tempfile::TempDir,
    host: Arc<Counting>,
    registry: Registry,
}

struct Counting {
    inner: Arc<dyn Host>,
    scripts: AtomicUsize,
}

impl Host for Counting {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn is_controller(&self) -> bool {
        true
    }

    fn connect(&self) -> stead_host::Result<()> {
        self.inner.connect()
    }

    fn disconnect(&self) {
        self.inner.disconnect();
    }

    fn stream(
        &self,
        script: &Script,
        input: Input<'_>,
        stdout: &mut dyn Write,
    ) -> stead_host::Result<Exit> {
        self.scripts.fetch_add(1, Ordering::Relaxed);
        self.inner.stream(script, input, stdout)
    }

    fn open_tcp(&self, address: &str, port: u16) -> stead_host::Result<Stream> {
        self.inner.open_tcp(address, port)
    }
}

fn args(text: &str) -> Dict {
    yaml::load_data(&Source::new("task.yml", format!("{{{text}}}")))
        .unwrap()
        .as_dict()
        .unwrap()
        .clone()
}

impl Bench {
    fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("a bench ").tempdir().unwrap();
        let home = dir.path().to_str().unwrap();
        let env =
            Env::default().with("HOME", home).with("PATH", format!("{home}/bin:/usr/bin:/bin"));
        let target = Target {
            transport: Transport::Local { dir: Some(home.into()) },
            ..Target::local("here")
        };
        let inner = SystemConnector::new(env, Cancel::default()).host(&target).unwrap();
        let mut registry = Registry::default();
        stead_builtins::register(&mut registry);
        Self { dir, host: Arc::new(Counting { inner, scripts: AtomicUsize::new(0) }), registry }
    }

    fn outcome(&self, module: &str, given: &Dict, check: bool) -> Outcome {
        let mut context =
            Standalone { check, folder: self.path(""), ..Standalone::new(self.host.clone()) };
        context.vars.insert("playbook_dir", self.dir.path().to_str());
        context.run(&*self.registry.module(module).unwrap().code, given)
    }

    fn succeed(&self, module: &str, given: &Dict, check: bool) -> Outcome {
        let outcome = self.outcome(module, given, check);
        assert!(outcome.failure.is_none(), "{module} {given:?}: {:?}", outcome.report.fields);
        outcome
    }

    /// Holds a task to the contract of every module: check mode predicts the change and writes
    /// nothing, and a second run changes nothing and costs one round trip.
    fn converge_with(&self, module: &str, given: &Dict) -> Outcome {
        let before = self.listing();
        assert!(self.succeed(module, given, true).changed, "{module} {given:?} in check mode");
        assert_eq!(self.listing(), before, "{module} {given:?} wrote in check mode");
        let outcome = self.succeed(module, given, false);
        assert!(outcome.changed, "{module} {given:?}");
        self.host.scripts.store(0, Ordering::Relaxed);
        assert!(!self.succeed(module, given, false).changed, "{module} {given:?} again");
        assert_eq!(self.host.scripts.load(Ordering::Relaxed), 1, "{module} {given:?}");
        assert!(!self.listing().contains(".stead-"));
        outcome
    }

    fn converge(&self, module: &str, text: &str) -> Outcome {
        self.converge_with(module, &args(text))
    }

    fn result(&self, module: &str, text: &str) -> Value {
        self.succeed(module, &args(text), false).report.fields.into()
    }

    /// The message of a task that must fail and leave everything as it was.
    fn refusal(&self, module: &str, text: &str) -> String {
        let before = self.listing();
        let failure = self.outcome(module, &args(text), false).failure;
        assert_eq!(self.listing(), before, "{module} {text}");
        failure.unwrap_or_else(|| panic!("{module} {text} did not fail")).message()
    }

    fn sh(&self, code: &'static str) -> String {
        let output = self.host.run(&Script::new("set -e").then(code)).unwrap();
        assert!(output.success(), "{}", output.stderr_text());
        output.stdout_text().into_owned()
    }

    /// The name, mode and size of everything, and the checksum of each file.
    fn listing(&self) -> String {
        self.sh("find . ! -type d -exec ls -ldi {} + -o -exec ls -di {} +; find . -type f -exec cksum {} +")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o7777
    }
}
