//! Doing something inside a running guest. Each call leaves its thread in the guest for good.

use std::fs;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use nix::sched::{CloneFlags, setns, unshare};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Gid, Pid, PidfdFlags, Signal, Uid, kill_process_group, pidfd_open};
use rustix::thread::{set_thread_gid, set_thread_groups, set_thread_uid};
use stead_core::{Diagnostic, Result};

use super::Doing;
use super::accounts::{self, Account};
use super::machine::Running;

pub(super) const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) struct Program {
    pub(super) user: Option<String>,
    pub(super) argv: Vec<String>,
    pub(super) streams: Vec<OwnedFd>,
}

/// Runs `program` until it ends or `client` hangs up, and gives its exit code.
pub(super) fn run(guest: &Running, program: Program, client: &UnixStream) -> Result<u8> {
    let kinds = CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWUTS | CloneFlags::CLONE_NEWIPC;
    join(guest, kinds)?;
    let name = program.user.as_ref().unwrap_or(&guest.user);
    let account = accounts::find(name)?.ok_or_else(|| {
        Diagnostic::error(format!("{} has no user `{name}`", guest.hostname))
            .hint(format!("cloud-init made the user `{}`", guest.user))
    })?;
    assume(&account)?;
    let mut child = spawn(program, &account)?;

    let pid = Pid::from_child(&child);
    let ended = pidfd_open(pid, PidfdFlags::empty()).to("watch the program")?;
    let mut either = [PollFd::new(&ended, PollFlags::IN), PollFd::new(client, PollFlags::IN)];
    while poll(&mut either, None) == Err(rustix::io::Errno::INTR) {}
    if either[0].revents().is_empty() {
        let _ = kill_process_group(pid, Signal::KILL);
    }
    let status = child.wait().to("wait for the program")?;
    Ok(stead_core::exit_code(status))
}

pub(super) fn connect(guest: &Running, address: &str, port: u16) -> Result<TcpStream> {
    join(guest, CloneFlags::empty())?;
    // The resolver of this program's C library cannot be trusted to work in another root.
    let hosts = fs::read_to_string("/etc/hosts").unwrap_or_default();
    let known = hosts.lines().find_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let number = words.next()?;
        words.any(|name| name == address).then_some(number)
    });
    let what = format!("connect to {address}:{port} from {}", guest.hostname);
    let number = known.unwrap_or(address).parse::<std::net::IpAddr>();
    TcpStream::connect((number.map_err(|_| "the sandbox has no DNS").to(&what)?, port)).to(&what)
}

/// Joins the guest's files and network, and its namespaces of the further `kinds`.
fn join(guest: &Running, kinds: CloneFlags) -> Result<()> {
    let kinds = kinds | CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWNET;
    unshare(CloneFlags::CLONE_FS)
        .and_then(|()| setns(&guest.init, kinds))
        .to(format_args!("enter {}", guest.hostname))
}

fn assume(account: &Account) -> Result<()> {
    let groups: Vec<Gid> = accounts::groups_of(account)?.into_iter().map(Gid::from_raw).collect();
    set_thread_groups(&groups)
        .and_then(|()| set_thread_gid(Gid::from_raw(account.gid)))
        .and_then(|()| set_thread_uid(Uid::from_raw(account.uid)))
        .to(format_args!("become {}", account.name))
}

fn spawn(Program { argv, streams, .. }: Program, account: &Account) -> Result<Child> {
    let ([program, args @ ..], Ok([stdin, stdout, stderr])) =
        (argv.as_slice(), <[OwnedFd; 3]>::try_from(streams))
    else {
        return Err(Diagnostic::error("no program to run"));
    };
    let Account { name, home, shell, .. } = account;
    Command::new(program)
        .args(args)
        .env_clear()
        .envs([("PATH", PATH), ("LANG", "C.UTF-8"), ("HOME", home), ("SHELL", shell)])
        .envs([("USER", name), ("LOGNAME", name)])
        .current_dir(if Path::new(home).is_dir() { home } else { "/" })
        .process_group(0)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .spawn()
        .to(format_args!("run {program}"))
}
