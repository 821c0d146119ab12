//! systemd needs a control group that it can manage.

use std::fs;
use std::path::{Path, PathBuf};

use super::mounts;

/// A new group below this process's own, where the system lets this user make one.
pub(super) fn create() -> Option<PathBuf> {
    let hierarchy = mounts::list().ok()?.into_iter().find(|mount| mount.kind == "cgroup2")?.point;
    let membership = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = hierarchy.join(membership.lines().find_map(|line| line.strip_prefix("0::/"))?);
    // Moving a process takes the right to write to the group that it leaves.
    fs::OpenOptions::new().write(true).open(own.join("cgroup.procs")).ok()?;
    let group = own.join(format!("stead-sandbox-{:08x}", fastrand::u32(..)));
    fs::create_dir(&group).ok().map(|()| group)
}

/// Removes a group whose processes have ended, and the groups below it.
pub(super) fn remove(group: &Path) {
    for entry in fs::read_dir(group).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove(&entry.path());
        }
    }
    let _ = fs::remove_dir(group);
}
