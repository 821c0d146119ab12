//! Mounts, all made in namespaces of our own.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::statvfs::{FsFlags, statvfs};
use stead_core::fs::make_folder;
use stead_core::{Diagnostic, Result};

use super::Doing;

const NONE: Option<&str> = None;

pub(super) fn unshare_mounts() -> Result<()> {
    unshare(CloneFlags::CLONE_NEWNS).to("make a mount namespace")?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE).to("detach the mounts")
}

/// Memory to keep files in. It covers a folder that is already there, so none is left behind, and
/// one that holds nothing of `needed`.
pub(super) fn scratch(needed: &[&Path]) -> Result<PathBuf> {
    let place = ["/dev/shm", "/mnt", "/media", "/var/tmp"]
        .into_iter()
        .filter_map(|place| fs::canonicalize(place).ok())
        .find(|place| !needed.iter().any(|path| path.starts_with(place)))
        .ok_or_else(|| Diagnostic::error("found no folder to mount memory on"))?;
    tmpfs(&place, "mode=1777")?;
    Ok(place)
}

pub(super) fn tmpfs(target: &Path, options: &str) -> Result<()> {
    special("tmpfs", target, MsFlags::empty(), options)
}

/// A file system that has no device, such as `proc`.
pub(super) fn special(kind: &str, target: &Path, flags: MsFlags, options: &str) -> Result<()> {
    make_folder(target)?;
    mount(Some(kind), target, Some(kind), flags, Some(options))
        .to(format_args!("mount {kind} on {}", target.display()))
}

pub(super) fn bind(source: &Path, target: &Path) -> Result<()> {
    mount(Some(source), target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
        .to(format_args!("bind {}", source.display()))
}

/// Shows `lowers`, the topmost first, at `target`, and keeps what is written there in `layer`.
pub(super) fn overlay(lowers: &[&Path], layer: &Path, target: &Path) -> Result<()> {
    let (upper, work) = (layer.join("upper"), layer.join("work"));
    for dir in [&upper, &work, target] {
        make_folder(dir)?;
    }
    // By descriptor, since a comma or colon in a folder's name would end the option.
    let open = |dir: &Path| File::open(dir).map_err(|error| Diagnostic::io("open", dir, &error));
    let opened = lowers.iter().copied().map(open).collect::<Result<Vec<_>>>()?;
    let names: Vec<String> =
        opened.iter().map(|dir| format!("/proc/self/fd/{}", dir.as_raw_fd())).collect();
    let options = format!(
        "lowerdir={},upperdir={},workdir={},userxattr",
        names.join(":"),
        upper.display(),
        work.display()
    );
    special("overlay", target, MsFlags::empty(), &options)
}

/// Makes the mount at `target` read-only. A user namespace may not drop the flags it has.
pub(super) fn read_only(target: &Path) -> nix::Result<()> {
    let has = statvfs(target)?.flags();
    let kept = [
        (FsFlags::ST_NOSUID, MsFlags::MS_NOSUID),
        (FsFlags::ST_NODEV, MsFlags::MS_NODEV),
        (FsFlags::ST_NOEXEC, MsFlags::MS_NOEXEC),
    ];
    let flags = kept.into_iter().filter(|(flag, _)| has.contains(*flag)).map(|(_, flag)| flag);
    let flags = flags.fold(MsFlags::MS_BIND | MsFlags::MS_REMOUNT, MsFlags::union);
    mount(NONE, target, NONE, flags | MsFlags::MS_RDONLY, NONE)
}

/// Makes every mount at or below `top` read-only, except those that `spare` picks.
pub(super) fn read_only_below(top: &Path, spare: impl Fn(&Path) -> bool) -> Result<()> {
    for Mount { point, .. } in list()? {
        if point.starts_with(top) && !spare(&point) {
            match read_only(&point) {
                // A mount that is covered or out of reach cannot be written to either.
                Err(nix::Error::EACCES | nix::Error::ENOENT | nix::Error::EINVAL) => {}
                done => done.to(format_args!("make {} read-only", point.display()))?,
            }
        }
    }
    Ok(())
}

pub(super) struct Mount {
    pub(super) point: PathBuf,
    pub(super) kind: String,
}

pub(super) fn list() -> Result<Vec<Mount>> {
    let table = fs::read("/proc/self/mounts").to("list the mounts")?;
    Ok(table.split(|byte| *byte == b'\n').filter_map(parse_mount).collect())
}

fn parse_mount(line: &[u8]) -> Option<Mount> {
    use std::os::unix::ffi::OsStringExt;

    let mut fields = line.split(|byte| *byte == b' ').skip(1);
    // Spaces and backslashes in the path come as a backslash and three octal digits.
    let mut pieces = fields.next()?.split(|byte| *byte == b'\\');
    let mut point = pieces.next()?.to_vec();
    for piece in pieces {
        let (octal, rest) = piece.split_at_checked(3)?;
        point.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
        point.extend(rest);
    }
    let kind = String::from_utf8_lossy(fields.next()?).into_owned();
    Some(Mount { point: std::ffi::OsString::from_vec(point).into(), kind })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_mount_points_are_decoded() {
        let mount = parse_mount(br"/dev/sdb1 /media/my\040disk\134x ext4 rw 0 0").unwrap();
        assert_eq!(mount.point, Path::new(r"/media/my disk\x"));
        assert_eq!(mount.kind, "ext4");
    }
}
