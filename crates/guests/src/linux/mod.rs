mod accounts;
mod base;
mod cgroup;
mod cloud_init;
mod enclosure;
mod enter;
mod handle;
mod ids;
mod init;
mod keeper;
mod machine;
mod mounts;
mod netlink;
mod network;
mod server;
mod shield;

use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use enclosure::{as_invoking_user, enclose};
pub use handle::Keeper;
pub use shield::shield_files;
use stead_core::{Diagnostic, Result};

use crate::HELPER_COMMAND;

/// Runs the helper that `args` name. Its caller reads a failure from stderr.
pub fn helper(args: &[OsString]) -> Result<()> {
    let [role, rest @ ..] = args else { return Err(Diagnostic::error("no helper is named")) };
    match (role.to_str(), rest) {
        (Some("probe"), []) => enclosure::probe(),
        (Some("map-ids"), []) => ids::map_parent(),
        (Some("as-invoking-user"), [program, args @ ..]) => enclosure::exec_unmapped(program, args),
        (Some("launch"), []) => keeper::launch(),
        (Some("keeper"), []) => keeper::run(),
        (Some("init"), []) => init::run(),
        _ => Err(Diagnostic::error(format!("{} is not a helper", role.display()))),
    }
}

/// This program, started again as a helper.
fn helper_command(role: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("stead").args([HELPER_COMMAND, role]);
    command
}

/// Abstract sockets leave no file behind, and guests, with networks of their own, cannot see them.
fn socket_address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name)
}

pub(crate) fn connect(socket: &str) -> io::Result<UnixStream> {
    UnixStream::connect_addr(&socket_address(socket)?)
}

/// The last words of a helper that failed.
fn helper_failure(stderr: &[u8]) -> Diagnostic {
    match String::from_utf8_lossy(stderr).trim() {
        "" => Diagnostic::error("a helper process ended without saying why"),
        text => Diagnostic::error(text),
    }
}

trait Doing<T> {
    /// Turns a failure into `cannot {what}: {cause}`.
    fn to(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn to(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Diagnostic::error(format!("cannot {what}: {cause}")))
    }
}
