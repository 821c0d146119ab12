//! Systems without namespaces.

use std::ffi::OsString;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use stead_core::{Diagnostic, Env, Result};

use crate::{Client, Ids, Options};

pub enum Keeper {}

impl Keeper {
    pub fn start(_options: &Options) -> Result<Self> {
        Err(unsupported())
    }

    pub fn client(&self) -> &Client {
        match *self {}
    }
}

pub fn enclose() -> Result<Ids> {
    Err(unsupported())
}

pub fn shield_files(_project: &Path, _env: &Env) -> Result<()> {
    Err(unsupported())
}

pub fn as_invoking_user(program: &OsString) -> Command {
    Command::new(program)
}

pub fn helper(_args: &[OsString]) -> Result<()> {
    Err(unsupported())
}

pub(crate) fn connect(_socket: &str) -> io::Result<UnixStream> {
    Err(io::ErrorKind::Unsupported.into())
}

fn unsupported() -> Diagnostic {
    Diagnostic::error("guests are Linux namespaces, and this system is not Linux")
        .hint("run stead in a Linux virtual machine to rehearse playbooks too")
}
