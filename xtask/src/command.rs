//! Commands with a clean environment, a time limit and a useful failure report.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::teardown::Teardown;

pub(crate) const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
/// Long enough for a busy machine: it is there to end a hang, not to measure.
const DEFAULT_LIMIT: Duration = Duration::from_mins(5);
const REPORTED_LINES: usize = 60;

#[must_use]
pub struct Cmd {
    command: Command,
    input: Vec<u8>,
    limit: Duration,
}

impl Cmd {
    /// A command on this machine's own network. Checks get theirs from a [`crate::Lab`].
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", SYSTEM_PATH).env("LANG", "C.UTF-8").process_group(0);
        Self { command, input: Vec::new(), limit: DEFAULT_LIMIT }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        self.command.envs(variables);
        self
    }

    /// A relative `folder` starts at the lab's scratch folder.
    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        let folder = self.command.get_current_dir().unwrap_or(Path::new("")).join(folder);
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Runs the command and fails unless it succeeds.
    pub fn ok(self) -> Result<Output> {
        self.exits(0)
    }

    /// Runs the command and fails unless it ends with `code`.
    pub fn exits(self, code: i32) -> Result<Output> {
        let output = self.output()?;
        ensure!(output.code == Some(code), "expected exit code {code} from {}", output.report());
        Ok(output)
    }

    /// Runs the command, whatever its exit code.
    pub fn output(self) -> Result<Output> {
        self.spawn()?.wait()
    }

    /// Starts the command in the background.
    pub fn spawn(mut self) -> Result<Running> {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        // Files, not pipes: a daemon that the command leaves behind would hold a pipe open.
        let streams = TempDir::with_prefix("stead-command-")?;
        fs::write(streams.path().join("in"), &self.input)?;
        self.command.stdin(File::open(streams.path().join("in"))?);
        self.command.stdout(File::create(streams.path().join("out"))?);
        self.command.stderr(File::create(streams.path().join("err"))?);

        let started = Instant::now();
        let mut child = self.command.spawn().with_context(|| format!("cannot run `{line}`"))?;
        let pid = child.id();
        let kill = r#"kill -s KILL -- "-$1" 2>/dev/null; rm -rf "$2""#;
        let teardown = Teardown::new(kill, &[pid.to_string().as_ref(), streams.path().as_ref()])?;
        let (send, ended) = mpsc::channel();
        thread::spawn(move || child.wait().map(|status| send.send((status, started.elapsed()))));
        Ok(Running { line, pid, limit: self.limit, ended, _teardown: teardown, streams })
    }
}

/// A command in the background. Dropping it kills its process group.
#[must_use]
pub struct Running {
    line: String,
    pid: u32,
    limit: Duration,
    ended: Receiver<(ExitStatus, Duration)>,
    _teardown: Teardown,
    streams: TempDir,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn wait(self) -> Result<Output> {
        match self.ended.recv_timeout(self.limit) {
            Ok((status, elapsed)) => Ok(Output { code: status.code(), elapsed, ..self.so_far() }),
            Err(_) => bail!("no end after {:?} to {}", self.limit, self.so_far().report()),
        }
    }

    /// Polls until `ready`. Fails if the command ends or its time limit passes first.
    pub fn until(&self, mut ready: impl FnMut() -> bool) -> Result<()> {
        let deadline = Instant::now() + self.limit;
        while !ready() {
            if let Ok((status, _)) = self.ended.recv_timeout(Duration::from_millis(50)) {
                bail!("{status} before it was ready, from {}", self.so_far().report());
            }
            ensure!(Instant::now() < deadline, "never ready: {}", self.so_far().report());
        }
        Ok(())
    }

    /// What the command has printed until now.
    pub fn so_far(&self) -> Output {
        let read = |name| {
            let bytes = fs::read(self.streams.path().join(name)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let (stdout, stderr) = (read("out"), read("err"));
        Output { line: self.line.clone(), code: None, stdout, stderr, elapsed: Duration::ZERO }
    }
}

pub struct Output {
    line: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Output {
    /// Fails unless stdout or stderr holds `text`.
    pub fn has(&self, text: &str) -> Result<&Self> {
        ensure!(self.contains(text), "expected `{text}` from {}", self.report());
        Ok(self)
    }

    /// Fails if stdout or stderr holds `text`.
    pub fn lacks(&self, text: &str) -> Result<&Self> {
        ensure!(!self.contains(text), "expected no `{text}` from {}", self.report());
        Ok(self)
    }

    pub fn json(&self) -> Result<serde_json::Value> {
        serde_json::from_str(&self.stdout)
            .with_context(|| format!("expected JSON from {}", self.report()))
    }

    /// The command line, the exit code and the end of each stream.
    pub fn report(&self) -> String {
        let mut lines = vec![format!("`{}`", self.line)];
        lines.extend(self.code.map(|code| format!("exit code {code}")));
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let cut = text.lines().count().saturating_sub(REPORTED_LINES);
            lines.extend((cut > 0).then(|| format!("{name}| ({cut} lines left out)")));
            lines.extend(text.lines().skip(cut).map(|line| format!("{name}| {line}")));
        }
        lines.join("\n")
    }

    fn contains(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Cmd {
        Cmd::new("/bin/sh").args(["-c", script])
    }

    #[test]
    fn the_environment_is_clean() {
        let output = shell("echo \"[$CARGO_MANIFEST_DIR$HOME]\"; cat").stdin("in").ok().unwrap();
        assert_eq!(output.stdout, "[]\nin");
    }

    #[test]
    fn a_failure_reports_the_code_and_the_output() {
        let report = shell("echo why >&2; exit 3").ok().err().unwrap().to_string();
        assert!(report.contains("exit code 3") && report.contains("stderr| why"), "{report}");
    }

    #[test]
    fn a_hang_ends_at_the_limit() {
        let hang = shell("sleep 1000").limit(Duration::from_millis(10));
        assert!(hang.output().err().unwrap().to_string().starts_with("no end after"));
    }
}
