//! Throw-away SSH hosts. `hosts.sh` makes them; its head says what they are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use tempfile::TempDir;

use super::install::{announce, installer};
use crate::Context;
use crate::teardown::Teardown;

#[derive(Clone, Copy)]
pub enum HostKind {
    /// Debian with Python, which the real Ansible needs.
    Python,
    NoPython,
    /// Debian with systemd as process 1.
    Systemd {
        python: bool,
    },
    /// BusyBox and Dropbear, with no sudo.
    BusyBox,
}

pub struct Hosts {
    network_pid: u32,
    _teardown: Teardown,
    folder: TempDir,
}

impl Hosts {
    pub(crate) fn up(
        context: &Context,
        count: u8,
        kind: HostKind,
        packages: &[&str],
    ) -> Result<Self> {
        let rigs = context.rigs();
        rigs.debian_packages(&[("ssh", "openssh-client"), ("debootstrap", "debootstrap")])?;
        let cache = rigs.cache.join("hosts");
        if !cache.join("debian").exists() {
            announce("a Debian system for the SSH hosts", &cache);
        }
        let options: &[&str] = match kind {
            HostKind::Python => &[],
            HostKind::NoPython => &["--no-python"],
            HostKind::Systemd { python: true } => &["--systemd"],
            HostKind::Systemd { python: false } => &["--systemd", "--no-python"],
            HostKind::BusyBox => &["--busybox"],
        };
        let script = context.repo("xtask/src/rigs/hosts.sh");
        let folder = TempDir::with_prefix_in("stead-hosts-", "/tmp")?;
        let down = r#"[ ! -d "$2/run" ] || "$1" down "$2""#;
        let teardown = Teardown::new(down, &[script.as_ref(), folder.path().as_ref()])?;
        let up = installer(&script).env("HOSTS_CACHE", &cache).args(["up", &count.to_string()]);
        let with = (!packages.is_empty()).then(|| format!("--with={}", packages.join(",")));
        up.arg(folder.path()).args(options).args(with).ok().with_context(|| {
            format!("the hosts did not start; the base's log is in {}", cache.display())
        })?;
        Ok(Self { network_pid: pid(folder.path(), "net")?, _teardown: teardown, folder })
    }

    /// The root file system that the hosts are made from, with sshd, sudo, systemd and Python.
    pub fn debian_system(context: &Context) -> Result<PathBuf> {
        let system = context.rigs().cache.join("hosts/debian");
        if !system.exists() {
            context.lab_with_hosts(1, HostKind::Python)?;
        }
        Ok(system)
    }

    /// An INI inventory with the login, the key and the host keys.
    pub fn inventory(&self) -> PathBuf {
        self.folder.path().join("inventory.ini")
    }

    pub fn ssh_config(&self) -> PathBuf {
        self.folder.path().join("ssh_config")
    }

    /// The folder that holds all that the host `h{number}` has written to its root file system.
    pub fn written(&self, number: u8) -> Result<String> {
        Ok(format!(
            "/proc/{}/root{}/mnt/upper",
            self.host_pid(number)?,
            self.folder.path().display()
        ))
    }

    /// A process in the controller's network.
    pub(crate) fn network_pid(&self) -> u32 {
        self.network_pid
    }

    /// A process in the network of the host `h{number}`.
    pub(crate) fn host_pid(&self, number: u8) -> Result<u32> {
        pid(self.folder.path(), &format!("h{number}"))
    }
}

fn pid(folder: &Path, name: &str) -> Result<u32> {
    let text = fs::read_to_string(folder.join(format!("run/{name}.pid")))
        .with_context(|| format!("{name} is not running"))?;
    Ok(text.split(' ').next().unwrap_or_default().parse()?)
}
