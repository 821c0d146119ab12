//! What cloud-init does with the settings that Proxmox VE gives it. Runs inside the guest.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;
use std::process::{Command, Stdio};

use stead_core::fs::make_folder;
use stead_core::{Diagnostic, Result};

use super::accounts::{self, Account};
use super::{Doing, enter, helper_failure, init};
use crate::Guest;

const INSTANCE_ID: &str = "/var/lib/cloud/data/instance-id";

pub(super) fn apply(guest: &Guest, short_name: &str, has_services: bool) -> Result<()> {
    // Cloud-init acts once for each set of settings, so a restart keeps what tasks have changed.
    let instance = instance_id(guest);
    if fs::read_to_string(INSTANCE_ID).is_ok_and(|seen| seen == instance) {
        return Ok(());
    }
    write("/etc/hostname", &format!("{short_name}\n"), 0o644)?;
    let hosts = format!("127.0.1.1 {} {short_name}\n127.0.0.1 localhost\n", guest.hostname);
    write("/etc/hosts", &hosts, 0o644)?;
    write("/etc/machine-id", &format!("{:032x}\n", fastrand::u128(..)), 0o444)?;
    set_up_user(guest)?;
    guest.folders.iter().try_for_each(|folder| make_folder(folder))?;
    if has_services && Path::new(init::SSHD).exists() {
        set_up_sshd(guest)?;
    }
    write("/var/lib/cloud/instance/boot-finished", "", 0o644)?;
    write(INSTANCE_ID, &instance, 0o644)
}

fn instance_id(guest: &Guest) -> String {
    use std::hash::{DefaultHasher, Hash, Hasher};

    let mut hasher = DefaultHasher::new();
    let Guest { id, hostname, user, password, ssh_keys, .. } = guest;
    (id, hostname, user, password, ssh_keys).hash(&mut hasher);
    format!("{:016x}\n", hasher.finish())
}

fn set_up_user(guest: &Guest) -> Result<()> {
    let account = match accounts::find(&guest.user)? {
        Some(account) => account,
        None => accounts::add(&guest.user)?,
    };
    let home = Path::new(&account.home);
    let keys_file = home.join(".ssh/authorized_keys");
    let mut keys: Vec<String> =
        fs::read_to_string(&keys_file).unwrap_or_default().lines().map(str::to_owned).collect();
    for key in &guest.ssh_keys {
        if !keys.contains(key) {
            keys.push(key.clone());
        }
    }
    write(&keys_file, &keys.iter().flat_map(|key| [key, "\n"]).collect::<String>(), 0o600)?;
    fs::set_permissions(home.join(".ssh"), Permissions::from_mode(0o700))
        .and_then(|()| give(&account, &[home, &home.join(".ssh"), &keys_file]))
        .to("set up the user's home")?;
    let rule = format!("{} ALL=(ALL) NOPASSWD:ALL\n", account.name);
    write("/etc/sudoers.d/90-cloud-init-users", &rule, 0o440)
}

fn set_up_sshd(guest: &Guest) -> Result<()> {
    // Every guest gets host keys of its own. One kind is enough, and RSA takes a second.
    for entry in fs::read_dir("/etc/ssh").to("read /etc/ssh")?.flatten() {
        if entry.file_name().to_string_lossy().starts_with("ssh_host_") {
            fs::remove_file(entry.path()).to("remove a host key")?;
        }
    }
    let key = "/etc/ssh/ssh_host_ed25519_key";
    run(&["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], "")?;
    let Some(password) = &guest.password else { return Ok(()) };
    let chpasswd: &[&str] =
        if password.starts_with('$') { &["chpasswd", "-e"] } else { &["chpasswd"] };
    run(chpasswd, &format!("{}:{}\n", guest.user, password.replace('\n', "")))?;
    if guest.user == "root" {
        write("/etc/ssh/sshd_config.d/50-root-login.conf", "PermitRootLogin yes\n", 0o644)?;
    }
    Ok(())
}

fn give(account: &Account, paths: &[&Path]) -> io::Result<()> {
    paths.iter().try_for_each(|path| chown(path, Some(account.uid), Some(account.gid)))
}

fn write(path: impl AsRef<Path>, text: &str, mode: u32) -> Result<()> {
    let path = path.as_ref();
    path.parent().map_or(Ok(()), make_folder)?;
    fs::write(path, text)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)))
        .map_err(|error| Diagnostic::io("write", path, &error))
}

fn run(argv: &[&str], input: &str) -> Result<()> {
    let finish = || {
        let mut child = Command::new(argv[0])
            .args(&argv[1..])
            .env("PATH", enter::PATH)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input.as_bytes()))?;
        child.wait_with_output()
    };
    let output = finish().to(format_args!("run {}", argv[0]))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(helper_failure(&output.stderr).context(argv[0]))
    }
}
