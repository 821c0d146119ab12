//! A user namespace and a network with no way out.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sched::{CloneFlags, unshare};
use stead_core::fs::make_folder;
use stead_core::{Diagnostic, Result};

use super::{Doing, helper_command, helper_failure, ids, mounts, network};
use crate::Ids;

/// Moves this process, which must have no other thread yet, into a new enclosure as its root.
/// If the system does not allow guests, the process stays as it was.
pub fn enclose() -> Result<Ids> {
    // There is no way back out of a namespace, so a child tries everything first.
    let trial = helper_command("probe").stdin(Stdio::null()).output().to("start a helper")?;
    if trial.status.success() { enter() } else { Err(explain(helper_failure(&trial.stderr))) }
}

pub(super) fn enter() -> Result<Ids> {
    let ids = ids::become_root_of_new_namespace()?;
    unshare(CloneFlags::CLONE_NEWNET).to("make a network namespace")?;
    network::make_bridge()?;
    Ok(ids)
}

pub(super) fn probe() -> Result<()> {
    enter()?;
    mounts::unshare_mounts()?;
    let scratch = mounts::scratch(&[])?;
    let lower = scratch.join("lower");
    make_folder(&lower)?;
    mounts::overlay(&[&lower], &scratch.join("layer"), &lower)
}

/// Adds what to change on this system, where that can be told.
pub(super) fn explain(refusal: Diagnostic) -> Diagnostic {
    let settings = [
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_user_namespaces", "0", "1000"),
    ];
    let in_the_way = settings.into_iter().find(|(name, blocking, _)| {
        std::fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/")))
            .is_ok_and(|value| value.trim() == *blocking)
    });
    match in_the_way {
        Some((name, _, allowing)) => {
            refusal.hint(format!("allow user namespaces with `sudo sysctl {name}={allowing}`"))
        }
        None => refusal.hint(
            "guests need Linux 5.11 or later with user namespaces, overlayfs, bridges and veth; \
             most containers forbid these unless they are privileged",
        ),
    }
}

/// `program`, to be started from inside the enclosure with the ids that the user has outside.
pub fn as_invoking_user(program: &OsString) -> Command {
    let mut command = helper_command("as-invoking-user");
    command.arg(program);
    command
}

pub(super) fn exec_unmapped(program: &OsString, args: &[OsString]) -> Result<()> {
    ids::return_to_outer_ids()?;
    Err(Command::new(program).args(args).exec()).to(format_args!("run {}", program.display()))
}
