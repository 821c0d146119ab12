//! Runs the user's programs. Arguments never pass through a shell.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use stead_core::fs::is_executable;
use stead_core::{Diagnostic, Result};

use crate::run::{Place, Run};

const LONGEST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Program<'a> {
    pub(crate) name: &'a str,
    /// What it is told its name is. stead takes on the tool that it is named after.
    pub(crate) called: Option<&'a str>,
    pub(crate) arguments: Vec<&'a str>,
    /// From the root module.
    pub(crate) dir: &'a str,
    pub(crate) input: &'a [u8],
    /// Both streams go to `stdout`, in the order written.
    pub(crate) merged: bool,
    pub(crate) limit: Option<Duration>,
}

pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Where a shell that is in `dir` would find `name`.
pub(crate) fn find(place: &Place, dir: &str, name: &str) -> Option<PathBuf> {
    let folders = if name.contains('/') { "" } else { place.env.get("PATH")? };
    let start = place.dir.join(dir);
    let found = folders
        .split(':')
        .map(|folder| start.join(folder).join(name))
        .find(|path| is_executable(path));
    std::path::absolute(found?).ok()
}

impl Program<'_> {
    pub(crate) fn run(&self, run: &Run<'_>) -> Result<Finished> {
        let name = self.name;
        run.place.reach.allow(&format!("running `{name}`"))?;
        let dir = run.place.dir.join(self.dir);
        std::fs::read_dir(&dir).map_err(|error| Diagnostic::io("open", &dir, &error))?;
        let path = find(run.place, self.dir, name).ok_or_else(|| {
            Diagnostic::error(format!("cannot find the program `{name}`"))
                .hint("it must be executable, and on PATH unless its name has a slash")
        })?;
        let failed = |error| Diagnostic::io("run", Path::new(name), &error);
        // Files in place of pipes: neither side can block, nor a daemon hold the output open.
        let file = || tempfile::tempfile().map_err(failed);
        let (mut stdin, stdout, stderr) = (file()?, file()?, file()?);
        stdin.write_all(self.input).and_then(|()| stdin.rewind()).map_err(failed)?;
        let mut child = Command::new(&path)
            .arg0(self.called.map_or(path.as_os_str(), AsRef::as_ref))
            .args(&self.arguments)
            .current_dir(dir)
            .env_clear()
            .envs(run.place.env.iter())
            .stdin(stdin)
            .stdout(stdout.try_clone().map_err(failed)?)
            .stderr(if self.merged { &stdout } else { &stderr }.try_clone().map_err(failed)?)
            .spawn()
            .map_err(failed)?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().map_err(failed)? {
                break status;
            }
            let waited = match self.limit {
                Some(limit) if started.elapsed() > limit => {
                    Err(Diagnostic::error(format!("`{name}` did not finish in {limit:?}")))
                }
                _ => run.call.cancel.sleep((started.elapsed() / 4).min(LONGEST_PAUSE)),
            };
            if let Err(reason) = waited {
                drop(child.kill().and_then(|()| child.wait()));
                return Err(reason);
            }
        };
        let text = |mut file: std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(failed)?;
            Ok::<_, Diagnostic>(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Finished { status, stdout: text(stdout)?, stderr: text(stderr)? })
    }
}

impl Finished {
    /// `exit status 2`
    pub(crate) fn ending(&self) -> String {
        self.status.to_string().replacen("status:", "status", 1)
    }

    /// With what the program said: its errors, or `otherwise`.
    pub(crate) fn failure(&self, name: &str, otherwise: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("`{name}` failed with {}", self.ending()));
        match [self.stderr.trim(), otherwise.trim()].into_iter().find(|text| !text.is_empty()) {
            Some(said) => error.detail(said),
            None => error,
        }
    }
}
