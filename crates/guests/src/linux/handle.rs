//! The keeper, as the process that starts it holds it.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use stead_core::{Diagnostic, Result};

use super::{Doing, enclosure, helper_command, helper_failure, socket_address};
use crate::{Client, Options, wire};

/// Dropping it, or the end of this process however it comes, ends all guests.
pub struct Keeper {
    launcher: Child,
    client: Client,
}

impl Keeper {
    pub fn start(options: &Options) -> Result<Self> {
        let options = Options { image: checked_image(options)?, ..*options };
        let socket = format!("stead-sandbox-{:016x}", fastrand::u64(..));
        let listener = socket_address(&socket)
            .and_then(|address| UnixListener::bind_addr(&address))
            .to("listen for the guests' clients")?;
        // The keeper ends when its stdin does. A group of its own keeps Ctrl-C from ending it
        // sooner, while tasks are still being finished.
        let launcher = helper_command("launch")
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(listener))
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .to("start a helper")?;
        let mut keeper = Self { launcher, client: Client::new(socket) };
        let told = keeper.launcher.stdin.as_mut().map(|stdin| wire::send(stdin, &options));
        if matches!(told, Some(Ok(()))) && keeper.client.ids().is_ok() {
            return Ok(keeper);
        }
        drop(keeper.launcher.stdin.take());
        let mut last_words = Vec::new();
        if let Some(mut stderr) = keeper.launcher.stderr.take() {
            stderr.read_to_end(&mut last_words).to("hear from a helper")?;
        }
        Err(enclosure::explain(helper_failure(&last_words)))
    }

    pub fn client(&self) -> &Client {
        &self.client
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes stdin first.
        let _ = self.launcher.wait();
    }
}

fn checked_image(options: &Options) -> Result<Option<std::path::PathBuf>> {
    let Some(image) = &options.image else { return Ok(None) };
    let image = image.canonicalize().map_err(|error| Diagnostic::io("open", image, &error))?;
    if image.join("etc/passwd").is_file() {
        return Ok(Some(image));
    }
    Err(Diagnostic::error(format!("{} is not a root file system", image.display()))
        .detail("It has no etc/passwd.")
        .hint("make one with `debootstrap --include=openssh-server,sudo stable DIR`"))
}
