//! `stead shims`: links under which the binary behaves as the tools that it stands in for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::{Diagnostic, Result};

use crate::context::Context;
use crate::{ansible, tofu};

pub(crate) const TOFU_NAMES: [&str; 2] = ["tofu", "terraform"];

/// Make links to stead under the names of tofu, ansible-playbook and the rest
#[derive(clap::Parser)]
struct Flags {
    /// The folder for the links; put it first in PATH
    dir: PathBuf,
}

pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    let flags: Flags = match context.ui.parse("stead shims", args) {
        Ok(flags) => flags,
        Err(code) => return code,
    };
    let names: Vec<&str> = ansible::programs().chain(TOFU_NAMES).collect();
    if let Err(error) = link(&flags.dir, &names) {
        return context.ui.fail(error);
    }
    context.ui.out(&format!(
        "In {}, these now run stead: {}\n",
        flags.dir.display(),
        names.join(", ")
    ));
    ExitCode::SUCCESS
}

fn link(folder: &Path, names: &[&str]) -> Result<()> {
    let binary = std::env::current_exe()
        .map_err(|error| Diagnostic::error(format!("cannot find stead's own file: {error}")))?;
    let paths: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
    let is_shim = |path: &Path| {
        path.read_link().is_ok_and(|target| target == binary || target.ends_with("stead"))
    };
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok() && !is_shim(path))
    {
        return Err(Diagnostic::error(format!("{} is there already", taken.display()))
            .hint("name an empty folder, and put it first in PATH"));
    }
    stead_core::fs::make_folder(folder)?;
    paths.iter().try_for_each(|path| {
        // An earlier link may point at another release.
        let _ = std::fs::remove_file(path);
        std::os::unix::fs::symlink(&binary, path)
            .map_err(|error| Diagnostic::io("make", path, &error))
    })
}

/// The binary under one of [`TOFU_NAMES`]. Wrappers read the first line of its version.
pub(crate) fn tofu(name: &str, args: Vec<OsString>, context: &Context) -> ExitCode {
    let asks_version = matches!(&args[..], [only] if ["version", "-v", "-version", "--version"].iter().any(|word| only == word));
    if asks_version {
        let product = if name == "tofu" { "OpenTofu" } else { "Terraform" };
        context.ui.out(&format!("{product} v{}\n", stead_infra::LANGUAGE_VERSION));
    }
    tofu::run(args, context.cancel_on_signals())
}
