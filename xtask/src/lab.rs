//! Where a check runs things.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;

use crate::command::SYSTEM_PATH;
use crate::rigs::{HostKind, Hosts};
use crate::{Cmd, Context, Running};

/// A scratch folder and a network with no way out. Its commands start in that folder, with an
/// empty home. Dropping it stops its servers and hosts and deletes the folder.
pub struct Lab<'a> {
    context: &'a Context,
    variables: BTreeMap<String, String>,
    servers: Vec<Running>,
    network: Network,
    scratch: TempDir,
}

enum Network {
    Loopback(Running),
    Hosts(Hosts),
}

impl<'a> Lab<'a> {
    pub(crate) fn new(
        context: &'a Context,
        hosts: Option<(u8, HostKind, &[&str])>,
    ) -> Result<Self> {
        context.rigs().namespaces()?;
        // Not TMPDIR: the paths of ssh's control sockets must be short.
        let scratch = TempDir::with_prefix_in("stead-", "/tmp")?;
        fs::create_dir(scratch.path().join("work"))?;
        fs::create_dir(scratch.path().join("home"))?;
        let network = match hosts {
            Some((count, kind, packages)) => {
                Network::Hosts(Hosts::up(context, count, kind, packages)?)
            }
            None => Network::Loopback(loopback()?),
        };
        Ok(Self { context, variables: BTreeMap::new(), servers: Vec::new(), network, scratch })
    }

    pub fn context(&self) -> &'a Context {
        self.context
    }

    pub fn hosts(&self) -> Result<&Hosts> {
        match &self.network {
            Network::Hosts(hosts) => Ok(hosts),
            Network::Loopback(_) => anyhow::bail!("this lab has no hosts; use `lab_with_hosts`"),
        }
    }

    /// A path in the scratch folder.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join("work").join(path)
    }

    /// Writes a file in the scratch folder, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(path);
        fs::create_dir_all(path.parent().context("a file needs a name")?)?;
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<String> {
        let path = self.path(path);
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Copies what is in the repository's folder `from` into the scratch folder `to`.
    pub fn copy(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<PathBuf> {
        let to = self.path(to);
        fs::create_dir_all(&to)?;
        Cmd::new("cp").arg("-R").arg(self.context.repo(from).join(".")).arg(&to).ok()?;
        Ok(to)
    }

    fn network_pid(&self) -> u32 {
        match &self.network {
            Network::Loopback(holder) => holder.pid(),
            Network::Hosts(hosts) => hosts.network_pid(),
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        self.command_beside(self.network_pid(), program)
    }

    /// A port on the lab's loopback, for a server in this process.
    pub fn listen(&self) -> Result<TcpListener> {
        let network = fs::File::open(format!("/proc/{}/ns/net", self.network_pid()))?;
        let bind = move || -> Result<_> {
            #[cfg(target_os = "linux")]
            nix::sched::setns(&network, nix::sched::CloneFlags::CLONE_NEWNET)?;
            drop(network);
            Ok(TcpListener::bind("127.0.0.1:0")?)
        };
        std::thread::spawn(bind).join().ok().context("cannot enter the lab's network")?
    }

    /// A command in the network of the process `pid`.
    pub(crate) fn command_beside(&self, pid: u32, program: impl AsRef<OsStr>) -> Cmd {
        Cmd::new("/usr/bin/nsenter")
            .args([&format!("--net=/proc/{pid}/ns/net"), "--"])
            .arg(program)
            .dir(self.path(""))
            .env("HOME", self.scratch.path().join("home"))
            .envs(&self.variables)
    }

    pub fn stead(&self) -> Cmd {
        self.command(self.context.stead())
    }

    /// The real OpenTofu.
    pub fn tofu(&self) -> Result<Cmd> {
        let tofu = self.context.rigs().opentofu()?.join("tofu");
        Ok(self.command(tofu).env("CHECKPOINT_DISABLE", "1"))
    }

    /// A program of the real Ansible: `ansible-playbook`, `ansible-inventory`, its `python`.
    pub fn ansible(&self, program: &str) -> Result<Cmd> {
        let programs = self.context.rigs().ansible()?;
        let path = format!("{SYSTEM_PATH}:{}", programs.display());
        Ok(self.command(programs.join(program)).env("PATH", path))
    }

    /// Runs a shell script as root on the host `h{number}`.
    pub fn ssh(&self, number: u8, script: &str) -> Result<Cmd> {
        let ssh = self.command("ssh").arg("-F").arg(self.hosts()?.ssh_config());
        // Debian's default key exchange costs 0.2 s of processor time.
        Ok(ssh.args(["-oKexAlgorithms=curve25519-sha256", &format!("root@h{number}"), script]))
    }

    /// Starts stead's sandbox with `options`. The lab's later commands get its variables.
    pub fn start_sandbox(&mut self, options: &[&str]) -> Result<()> {
        let file = self.scratch.path().join("sandbox.env");
        ensure!(!file.exists(), "a lab has one sandbox");
        let hold = r#"env >"$1.new" && mv "$1.new" "$1" && exec sleep infinity"#;
        let sandbox = self.stead().args(["sandbox", "run"]).args(options);
        let sandbox = sandbox.args(["--", "sh", "-c", hold, "sh"]).arg(&file).spawn()?;
        sandbox.until(|| file.exists())?;
        self.servers.push(sandbox);
        let text = fs::read_to_string(file)?;
        let variables = text.lines().filter_map(|line| line.split_once('='));
        self.variables.extend(
            variables
                .filter(|(name, _)| name.starts_with("PROXMOX_") || name.starts_with("PM_"))
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        Ok(())
    }

    /// Runs a shell script under `stead sandbox run`, with `stead` on its PATH.
    pub fn script_beside_sandbox(
        &self,
        script: &str,
        options: impl FnOnce(Cmd) -> Cmd,
    ) -> Result<()> {
        fs::create_dir(self.path("bin"))?;
        fs::copy(self.context.stead(), self.path("bin/stead"))?;
        let sandbox = options(self.command("bin/stead").args(["sandbox", "run"]));
        sandbox.args(["sh", "-c", r#"PATH=$PWD/bin:$PATH exec sh -e "$0""#, script]).ok().map(drop)
    }

    /// A variable of the sandbox, such as `PROXMOX_VE_ENDPOINT`.
    pub fn variable(&self, name: &str) -> Result<&str> {
        self.variables.get(name).map(String::as_str).with_context(|| format!("{name} is not set"))
    }
}

/// A process that holds a new network namespace open.
fn loopback() -> Result<Running> {
    let hold = "ip link set lo up && echo up && exec sleep infinity";
    let holder = Cmd::new("unshare").args(["--net", "sh", "-c", hold]).spawn()?;
    holder.until(|| !holder.so_far().stdout.is_empty())?;
    Ok(holder)
}
