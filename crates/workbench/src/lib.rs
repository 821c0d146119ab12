//! For the tests of modules: a local shell in a scratch folder, and the contract that every
//! module is held to. Nothing but a test may depend on this crate.
#![expect(clippy::unwrap_used, clippy::panic, reason = "this is how a test fails")]

mod hostile;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stead_core::{Cancel, Env, Source};
use stead_host::{
    Connector, Exit, Host, Input, Script, Stream, SystemConnector, Target, Transport, quote,
};
use stead_module::{Outcome, Registry, Standalone};
use stead_template::{Dict, Value, yaml};

pub use hostile::hostile;

/// A local shell in a folder of its own, which is also its `HOME` and, as `bin`, starts its `PATH`.
pub struct Bench {
    dir: tempfile::TempDir,
    /// What the stand-ins were asked, kept out of the listing.
    log: tempfile::TempDir,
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

/// Arguments, from the inside of a YAML flow mapping.
pub fn args(text: &str) -> Dict {
    yaml::load_data(&Source::new("task.yml", format!("{{{text}}}")))
        .unwrap()
        .as_dict()
        .unwrap()
        .clone()
}

impl Bench {
    /// With the modules of `stead-builtins`.
    pub fn new() -> Self {
        Self::with(|_| ())
    }

    /// With those that `register` adds, too.
    pub fn with(register: impl FnOnce(&mut Registry)) -> Self {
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
        register(&mut registry);
        let host = Arc::new(Counting { inner, scripts: AtomicUsize::new(0) });
        Self { dir, log: tempfile::tempdir().unwrap(), host, registry }
    }

    pub fn outcome(&self, module: &str, given: &Dict, check: bool) -> Outcome {
        let mut context =
            Standalone { check, folder: self.path(""), ..Standalone::new(self.host.clone()) };
        context.vars.insert("playbook_dir", self.dir.path().to_str());
        context.run(&*self.registry.module(module).unwrap().code, given)
    }

    pub fn succeed(&self, module: &str, given: &Dict, check: bool) -> Outcome {
        let outcome = self.outcome(module, given, check);
        assert!(outcome.failure.is_none(), "{module} {given:?}: {:?}", outcome.report.fields);
        outcome
    }

    /// Holds a task to the contract of every module: check mode predicts the change and writes
    /// nothing, and a second run changes nothing and costs one round trip.
    pub fn converge_with(&self, module: &str, given: &Dict) -> Outcome {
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

    pub fn converge(&self, module: &str, text: &str) -> Outcome {
        self.converge_with(module, &args(text))
    }

    pub fn result(&self, module: &str, text: &str) -> Value {
        self.succeed(module, &args(text), false).report.fields.into()
    }

    /// The message of a task that must fail and leave everything as it was.
    pub fn refusal(&self, module: &str, text: &str) -> String {
        let before = self.listing();
        let failure = self.outcome(module, &args(text), false).failure;
        assert_eq!(self.listing(), before, "{module} {text}");
        failure.unwrap_or_else(|| panic!("{module} {text} did not fail")).message()
    }

    pub fn sh(&self, code: &'static str) -> String {
        let output = self.host.run(&Script::new("set -e").then(code)).unwrap();
        assert!(output.success(), "{}", output.stderr_text());
        output.stdout_text().into_owned()
    }

    /// The name, mode and size of everything, and the checksum of each file.
    pub fn listing(&self) -> String {
        self.sh("find . ! -type d -exec ls -ldi {} + -o -exec ls -di {} +; find . -type f -exec cksum {} +")
    }

    /// Puts a shell script on the `PATH` in place of `program`.
    pub fn stand_in(&self, program: &str, code: &str) {
        let log = quote(self.log.path().join(program).to_str().unwrap());
        std::fs::create_dir_all(self.path("bin")).unwrap();
        // The host writes it: a thread that forks while this process has it open would keep it busy.
        let text = format!("#!/bin/sh\nprintf '%s\\0' $# \"$@\" >>{log}\n{code}\n");
        let write = Script::new(r#"printf %s "$text" >"bin/$name" && chmod +x "bin/$name""#);
        assert!(self.host.run(&write.var("text", text).var("name", program)).unwrap().success());
    }

    /// The arguments of each call of a stand-in so far.
    pub fn calls(&self, program: &str) -> Vec<Vec<String>> {
        let log = std::fs::read_to_string(self.log.path().join(program)).unwrap_or_default();
        let mut words = log.split_terminator('\0');
        std::iter::from_fn(|| {
            let count = words.next()?.parse().unwrap();
            Some(words.by_ref().take(count).map(str::to_owned).collect())
        })
        .collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o7777
    }
}

impl Default for Bench {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(!hostile::has_run(self.dir.path()), "a name or a value was run as a command");
        }
    }
}
