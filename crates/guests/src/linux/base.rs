//! A guest's root when there is no image: this machine's programs and public settings, with none
//! of its users, secrets or data.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use stead_core::Result;

use super::Doing;
use super::accounts::{self, FIRST_ORDINARY_ID};
use super::init::Root;

/// Shown to guests beneath a layer of their own: programs, and the lists of installed packages.
const BORROWED: [&str; 11] = [
    "usr",
    "bin",
    "sbin",
    "lib",
    "lib32",
    "lib64",
    "libx32",
    "nix",
    "var/lib/dpkg",
    "var/lib/rpm",
    "var/lib/pacman",
];
const EMPTY: [&str; 16] = [
    "etc/cron.d",
    "etc/logrotate.d",
    "etc/profile.d",
    "etc/ssh/sshd_config.d",
    "etc/sudoers.d",
    "etc/systemd/system",
    "home",
    "mnt",
    "opt",
    "root",
    "srv",
    "tmp",
    "var/cache",
    "var/log",
    "var/mail",
    "var/tmp",
];
/// What in `/etc` describes this machine or its users rather than the system.
const PERSONAL: [&str; 12] = [
    "fstab",
    "group-",
    "hostname",
    "hosts",
    "machine-id",
    "motd",
    "passwd-",
    "resolv.conf",
    "subgid",
    "subgid-",
    "subuid",
    "subuid-",
];
const NOBODY: u32 = 65534;

pub(super) fn build(base: &Path) -> Result<Root> {
    let folders = lay_out(base).to("lay out the guests' root")?;
    copy_accounts(&base.join("etc"))?;
    Ok(Root::Borrowed { base: base.to_owned(), folders })
}

fn lay_out(base: &Path) -> io::Result<Vec<String>> {
    let etc = Path::new("/etc");
    copy_public(etc, &base.join("etc"), etc.metadata()?.dev())?;
    for folder in EMPTY {
        fs::create_dir_all(base.join(folder))?;
    }
    for (folder, mode) in [("root", 0o700), ("tmp", 0o1777), ("var/tmp", 0o1777)] {
        fs::set_permissions(base.join(folder), Permissions::from_mode(mode))?;
    }
    fs::write(base.join("etc/fstab"), "")?;
    fs::create_dir_all(base.join("var/lib"))?;
    symlink("/run", base.join("var/run"))?;

    let mut folders = Vec::new();
    for folder in BORROWED {
        let real = Path::new("/").join(folder);
        if let Ok(target) = fs::read_link(&real) {
            symlink(target, base.join(folder))?;
        } else if real.is_dir() {
            mirror_folders(&real, &base.join(folder), if folder == "usr" { 2 } else { 0 })?;
            folders.push(folder.to_owned());
        }
    }
    Ok(folders)
}

/// Empty folders laid over the real ones make those the guest's root's own, so that it can add
/// files to `/usr/local/bin` even when it is not the real root.
fn mirror_folders(real: &Path, copy: &Path, depth: u8) -> io::Result<()> {
    fs::create_dir_all(copy)?;
    if depth > 0 {
        for entry in fs::read_dir(real).into_iter().flatten().flatten() {
            if entry.file_type()?.is_dir() {
                mirror_folders(&entry.path(), &copy.join(entry.file_name()), depth - 1)?;
            }
        }
    }
    Ok(())
}

/// Copies what every user may read. It stays on one device, which leaves out `/etc/pve`.
fn copy_public(from: &Path, to: &Path, device: u64) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let (path, name, Ok(about)) = (entry.path(), entry.file_name(), entry.metadata()) else {
            continue;
        };
        let personal = from == Path::new("/etc") && PERSONAL.iter().any(|file| name == *file);
        if personal || about.mode() & 0o004 == 0 {
            continue;
        }
        let copy = to.join(name);
        if about.is_symlink() {
            symlink(fs::read_link(&path)?, copy)?;
        } else if about.is_dir() && about.dev() == device {
            copy_public(&path, &copy, device)?;
        } else if about.is_file() {
            // A file that vanishes, or that a security module withholds, is not missed.
            let _ = fs::copy(&path, copy);
        }
    }
    Ok(())
}

/// Keeps the system's own accounts, without passwords or members.
fn copy_accounts(etc: &Path) -> Result<()> {
    let system = |file| -> Result<Vec<Vec<String>>> {
        let rows = accounts::rows(file)?.into_iter();
        let rows = rows.filter(|(id, _)| (1..FIRST_ORDINARY_ID).contains(id) || *id == NOBODY);
        Ok(rows.map(|(_, fields)| fields).collect())
    };
    let mut passwd = vec![format!("root:x:0:0:root:/root:{}", accounts::login_shell())];
    let mut shadow = vec![accounts::shadow_line("root")];
    for user in system("/etc/passwd")? {
        passwd.push(format!("{}:x:{}", user[0], user[2..].join(":")));
        shadow.push(accounts::shadow_line(&user[0]));
    }
    let mut group = vec!["root:x:0:".to_owned()];
    group.extend(system("/etc/group")?.iter().map(|row| format!("{}:x:{}:", row[0], row[2])));
    for (name, lines, mode) in
        [("passwd", passwd, 0o644), ("shadow", shadow, 0o600), ("group", group, 0o644)]
    {
        let file = etc.join(name);
        // The copy may be a link, which would lead out of the guests' root.
        let _ = fs::remove_file(&file);
        fs::write(&file, lines.join("\n") + "\n")
            .and_then(|()| fs::set_permissions(&file, Permissions::from_mode(mode)))
            .to("write the guests' accounts")?;
    }
    Ok(())
}
