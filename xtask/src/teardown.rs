//! Clean-up that also happens when xtask is interrupted or killed.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// A shell that runs a script once its input closes: when this is dropped, or xtask ends.
pub(crate) struct Teardown(Child);

impl Teardown {
    pub(crate) fn new(script: &str, args: &[&OsStr]) -> Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", &format!("read -r _; {script}"), "teardown"])
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            // Out of reach of the terminal's Ctrl-C.
            .process_group(0)
            .spawn()
            .map(Self)
            .context("cannot run /bin/sh")
    }
}

impl Drop for Teardown {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        drop(self.0.wait());
    }
}
