//! `stead new`: the example lab, as a project of one's own.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics};

use crate::context::Context;

macro_rules! example {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../../examples/lab/", $name)))
    };
}

const FILES: &[(&str, &str)] = &[
    (".gitignore", include_str!("gitignore")),
    ("README.md", include_str!("readme.md")),
    ("stead.toml", include_str!("settings.toml")),
    example!("main.tf"),
    example!("variables.tf"),
    example!("site.yml"),
    example!("group_vars/all.yml"),
    example!("files/lab-status"),
    example!("templates/motd.j2"),
    example!("templates/site.conf.j2"),
];

/// Start a project: three VMs and a playbook for them
#[derive(clap::Parser)]
struct Flags {
    /// A new folder, or one that holds none of the project's files yet
    dir: PathBuf,
}

pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.run("stead new", args, |flags| write(&flags, context))
}

fn write(Flags { dir }: &Flags, context: &Context) -> Result<ExitCode, Diagnostics> {
    let paths = FILES.iter().map(|(name, text)| (dir.join(name), text));
    if let Some((path, _)) = paths.clone().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let error =
            Diagnostic::error(format!("{} exists already, so nothing was written", path.display()));
        return Err(error.hint("name a new folder").into());
    }
    for (path, text) in paths {
        std::fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| std::fs::write(&path, text))
            .map_err(|error| Diagnostic::io("write", &path, &error))?;
    }
    let dir = stead_host::quote(&dir.to_string_lossy());
    context.ui.out(&format!(
        "Made the project {dir}. Rehearse it, with no cluster:\n\n  stead up {dir} --sandbox\n\n\
         Its README.md leads on to a real one.\n"
    ));
    Ok(ExitCode::SUCCESS)
}
