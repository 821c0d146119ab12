//! User and group ids in the enclosure.

use std::fmt::Write as _;
use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{User, getegid, geteuid, getppid};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use stead_core::{Diagnostic, Result};

use super::{Doing, helper_command};
use crate::Ids;

/// Enough for `nobody`, which is 65534.
const WANTED_IDS: u64 = 65535;

pub(super) fn become_root_of_new_namespace() -> Result<Ids> {
    let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
    // Only a process that stays outside may map more than its own id.
    let mut mapper = helper_command("map-ids")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .to("start a helper")?;
    let made = unshare(CloneFlags::CLONE_NEWUSER);
    if let (Ok(()), Some(mut go)) = (made, mapper.stdin.take()) {
        go.write_all(b"!").to("reach a helper")?;
    }
    let has_range = mapper.wait().to("wait for a helper")?.success();
    made.to("make a user namespace")?;
    if has_range {
        return Ok(Ids::Many);
    }
    map_own_ids(&format!("0 {uid} 1"), &format!("0 {gid} 1"))?;
    Ok(Ids::One)
}

/// Makes the enclosure's root look like the user it stands for. The real root already does.
pub(super) fn return_to_outer_ids() -> Result<()> {
    let outer = |map: &str| {
        let root = own_ranges(map)?.into_iter().find(|range| range.inside == 0);
        root.map(|root| root.outside).ok_or("root is not mapped").to("read the id map")
    };
    let (uid, gid) = (outer("uid_map")?, outer("gid_map")?);
    if uid == 0 {
        return Ok(());
    }
    unshare(CloneFlags::CLONE_NEWUSER).to("make a user namespace")?;
    map_own_ids(&format!("{uid} 0 1"), &format!("{gid} 0 1"))
}

/// Writes whichever of this process's maps is still empty.
fn map_own_ids(uid_map: &str, gid_map: &str) -> Result<()> {
    let map = |file: &str, text: &str| {
        fs::write(format!("/proc/self/{file}"), text).to("map ids in a user namespace")
    };
    if own_ranges("uid_map")?.is_empty() {
        map("uid_map", uid_map)?;
    }
    if own_ranges("gid_map")?.is_empty() {
        map("setgroups", "deny")?;
        map("gid_map", gid_map)?;
    }
    Ok(())
}

/// The helper: once its parent has a user namespace, maps a full range of ids into it.
pub(super) fn map_parent() -> Result<()> {
    std::io::stdin().read_exact(&mut [0]).to("hear from the parent")?;
    let parent = getppid().to_string();
    if geteuid().is_root() {
        return ["uid_map", "gid_map"].into_iter().try_for_each(|map| pass_on_all(map, &parent));
    }
    let uid = geteuid();
    let name = User::from_uid(uid).ok().flatten().map(|user| user.name);
    let owners = [uid.to_string(), name.unwrap_or_default()];
    for (tool, grants, own) in [
        ("newuidmap", "/etc/subuid", uid.as_raw()),
        ("newgidmap", "/etc/subgid", getegid().as_raw()),
    ] {
        let grants = fs::read_to_string(grants).to("read the subordinate ids")?;
        let (first, count) = subordinate_range(&grants, &owners)
            .ok_or_else(|| Diagnostic::error("the user has no subordinate ids"))?;
        let ranges = [0, own.into(), 1, 1, first, count].map(|number: u64| number.to_string());
        let status = Command::new(tool).arg(&parent).args(ranges).status().to("map ids")?;
        status.success().then_some(()).ok_or(status).to("map ids")?;
    }
    Ok(())
}

/// Maps each id that root has to itself. Root of a container may have few.
fn pass_on_all(map: &str, pid: &str) -> Result<()> {
    let ranges = own_ranges(map)?;
    if ranges.iter().map(|range| range.count).sum::<u64>() < WANTED_IDS {
        return Err(Diagnostic::error("too few ids"));
    }
    let text = ranges.iter().fold(String::new(), |mut text, Range { inside, count, .. }| {
        let _ = writeln!(text, "{inside} {inside} {count}");
        text
    });
    fs::write(format!("/proc/{pid}/{map}"), text).to("map ids")
}

struct Range {
    inside: u64,
    outside: u64,
    count: u64,
}

fn own_ranges(map: &str) -> Result<Vec<Range>> {
    let text = fs::read_to_string(format!("/proc/self/{map}")).to("read the id map")?;
    let numbers: Vec<u64> = text.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    let rows = numbers.as_chunks().0.iter();
    Ok(rows.map(|&[inside, outside, count]| Range { inside, outside, count }).collect())
}

fn subordinate_range(grants: &str, owners: &[String]) -> Option<(u64, u64)> {
    grants.lines().find_map(|line| {
        let (owner, range) = line.split_once(':')?;
        let (first, count) = range.split_once(':')?;
        let (first, count) = (first.parse().ok()?, count.trim().parse().ok()?);
        (owners.iter().any(|name| name == owner) && count >= WANTED_IDS).then_some((first, count))
    })
}

/// With one id, `useradd` and `chown` would fail on every guest. This makes the calls that change
/// an owner or a user succeed and do nothing, in this thread and all that it starts.
pub(super) fn pretend_to_change_owners() -> Result<()> {
    let calls = [
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown,
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_setuid,
        libc::SYS_setgid,
        libc::SYS_setreuid,
        libc::SYS_setregid,
        libc::SYS_setresuid,
        libc::SYS_setresgid,
        libc::SYS_setgroups,
    ];
    let install = || -> Result<(), seccompiler::Error> {
        let filter = SeccompFilter::new(
            calls.into_iter().map(|call| (call as _, Vec::new())).collect(),
            SeccompAction::Allow,
            SeccompAction::Errno(0),
            std::env::consts::ARCH.try_into()?,
        )?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
    };
    install().to("run guests with a single user id")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_range_of_this_user_is_taken() {
        let grants = "other:100000:65536\nme:5000:10\n1000:165536:65536\n";
        let owners = ["1000".to_owned(), "me".to_owned()];
        assert_eq!(subordinate_range(grants, &owners), Some((165_536, 65536)));
        assert_eq!(subordinate_range("me:5000:10", &owners), None);
    }
}
