//! A guest's first process: builds its root, sets it up, and starts its services.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::mount::{MntFlags, MsFlags, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{chdir, pivot_root, sethostname, setsid};
use serde::{Deserialize, Serialize};
use stead_core::Result;
use stead_core::fs::make_folder;

use super::{Doing, cloud_init, enter, mounts};
use crate::{Guest, wire};

const SYSTEMD: &str = "/lib/systemd/systemd";
pub(super) const SSHD: &str = "/usr/sbin/sshd";

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) guest: Guest,
    pub(super) root: Root,
    /// Where the guest's changes are kept.
    pub(super) data: PathBuf,
    pub(super) mount_point: PathBuf,
    pub(super) cgroup: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Root {
    Image(PathBuf),
    /// A bare system in `base`, and this machine's program folders, named without the first slash.
    Borrowed {
        base: PathBuf,
        folders: Vec<String>,
    },
}

enum Services {
    None,
    Sshd,
    Systemd,
}

pub(super) fn run() -> Result<()> {
    let plan: Plan = wire::receive(io::stdin()).to("read the guest's plan")?;
    let booted = boot(&plan);
    let answer = booted.as_ref().map(drop).map_err(ToString::to_string);
    wire::send(io::stdout(), &answer).to("report the boot")?;
    match booted? {
        Services::None => reap_orphans(),
        Services::Sshd => {
            make_folder(Path::new("/run/sshd"))?;
            service(SSHD).status().to("start sshd")?;
            reap_orphans()
        }
        Services::Systemd => {
            mask_kernel_mounts()?;
            Err(service(SYSTEMD).exec()).to("start systemd")
        }
    }
}

fn boot(plan: &Plan) -> Result<Services> {
    let root = &plan.mount_point;
    setsid().to("start a session")?;
    mounts::unshare_mounts()?;
    mount_layers(plan)?;
    mount_kernel_views(root)?;
    mount_devices(&root.join("dev"))?;
    mounts::tmpfs(&root.join("run"), "mode=755")?;
    let in_cgroup = plan.cgroup.as_ref().is_some_and(|group| join_cgroup(group, root).is_ok());

    chdir(root)
        .and_then(|()| pivot_root(".", "."))
        .and_then(|()| umount2(".", MntFlags::MNT_DETACH))
        .and_then(|()| chdir("/"))
        .to("enter the guest's root")?;

    let short_name = plan.guest.hostname.split('.').next().unwrap_or_default();
    sethostname(short_name).to("set the host name")?;
    let has_services = matches!(plan.root, Root::Image(_));
    cloud_init::apply(&plan.guest, short_name, has_services)?;
    Ok(if has_services && in_cgroup && Path::new(SYSTEMD).exists() {
        Services::Systemd
    } else if has_services && Path::new(SSHD).exists() {
        Services::Sshd
    } else {
        Services::None
    })
}

fn mount_layers(Plan { root, data, mount_point, .. }: &Plan) -> Result<()> {
    let (base, folders) = match root {
        Root::Image(image) => return mounts::overlay(&[image], &data.join("root"), mount_point),
        Root::Borrowed { base, folders } => (base, folders),
    };
    mounts::overlay(&[base], &data.join("root"), mount_point)?;
    for folder in folders {
        let (real, target) = (Path::new("/").join(folder), mount_point.join(folder));
        let layer = data.join(folder.replace('/', "-"));
        // A folder with mounts below it cannot be overlaid.
        if mounts::overlay(&[&base.join(folder), &real], &layer, &target).is_err() {
            mounts::bind(&real, &target)?;
            mounts::read_only_below(&target, |_| false)?;
        }
    }
    Ok(())
}

/// `/proc` and `/sys`, with all that would reach the real kernel read-only.
fn mount_kernel_views(root: &Path) -> Result<()> {
    let proc = root.join("proc");
    mounts::special("proc", &proc, MsFlags::empty(), "")?;
    // The network's settings are the guest's own.
    mounts::bind(&proc.join("sys/net"), &proc.join("sys/net"))?;
    for shared in ["sys", "sysrq-trigger", "irq", "bus"].map(|name| proc.join(name)) {
        if shared.exists() {
            mounts::bind(&shared, &shared)?;
            mounts::read_only(&shared).to("protect the kernel's settings")?;
        }
    }
    // Refused where a container hides parts of it. Only systemd cannot do without.
    let _ = mounts::special("sysfs", &root.join("sys"), MsFlags::MS_RDONLY, "");
    Ok(())
}

fn mount_devices(dev: &Path) -> Result<()> {
    mounts::tmpfs(dev, "mode=755")?;
    for name in ["null", "zero", "full", "random", "urandom", "tty"] {
        let node = dev.join(name);
        File::create(&node).to("make a device")?;
        mounts::bind(&Path::new("/dev").join(name), &node)?;
        // Data still flows, but a `chmod` no longer reaches the real node.
        mounts::read_only(&node).to("protect a device")?;
    }
    mounts::tmpfs(&dev.join("shm"), "mode=1777")?;
    let terminals = "newinstance,ptmxmode=666,mode=620";
    mounts::special("devpts", &dev.join("pts"), MsFlags::empty(), terminals)?;
    let links = [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ];
    links.iter().try_for_each(|(name, target)| symlink(target, dev.join(name))).to("make a device")
}

fn join_cgroup(group: &Path, root: &Path) -> Result<()> {
    make_folder(group)?;
    fs::write(group.join("cgroup.procs"), "0").to("join a control group")?;
    unshare(CloneFlags::CLONE_NEWCGROUP).to("make a cgroup namespace")?;
    mounts::special("cgroup2", &root.join("sys/fs/cgroup"), MsFlags::empty(), "")
}

/// A user namespace may not make these, and their failure would leave systemd "degraded".
fn mask_kernel_mounts() -> Result<()> {
    let units = Path::new("/run/systemd/system");
    make_folder(units)?;
    [
        "dev-hugepages",
        "sys-fs-fuse-connections",
        "sys-kernel-config",
        "sys-kernel-debug",
        "sys-kernel-tracing",
    ]
    .iter()
    .try_for_each(|name| symlink("/dev/null", units.join(format!("{name}.mount"))))
    .to("mask a unit")
}

fn service(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("container", "other").env("PATH", enter::PATH);
    command.stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn reap_orphans() -> Result<()> {
    let child_ended = SigSet::from(Signal::SIGCHLD);
    child_ended.thread_block().to("wait for processes")?;
    loop {
        while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok_and(|s| s != WaitStatus::StillAlive) {
        }
        child_ended.wait().to("wait for processes")?;
    }
}
