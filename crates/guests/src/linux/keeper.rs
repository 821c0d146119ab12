//! The keeper's process, and the guests that it holds.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use nix::mount::MsFlags;
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::{Mode, umask};
use serde::{Deserialize, Serialize};
use stead_core::{Diagnostic, Result, lock};

use super::init::{Plan, Root};
use super::machine::{Machine, Running};
use super::{Doing, base, cgroup, enclosure, helper_command, helper_failure, ids, mounts, server};
use crate::{Guest, Ids, Options, Route, wire};

/// What the launcher found out, for the keeper.
#[derive(Serialize, Deserialize)]
struct Settings {
    options: Options,
    ids: Ids,
    cgroup: Option<PathBuf>,
}

/// The launcher: makes the namespaces that the keeper starts in, and tidies up after it.
pub(super) fn launch() -> Result<()> {
    let options: Options = wire::receive(io::stdin()).to("read the options")?;
    let ids = options.enclosed.map_or_else(enclosure::enter, Ok)?;
    let cgroup = options.image.as_ref().and_then(|_| cgroup::create());
    let settings = Settings { options, ids, cgroup };
    let outcome = run_keeper_until_stdin_ends(&settings);
    if let Some(group) = &settings.cgroup {
        cgroup::remove(group);
    }
    outcome
}

fn run_keeper_until_stdin_ends(settings: &Settings) -> Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};

    unshare(CloneFlags::CLONE_NEWPID).to("make a pid namespace")?;
    let mut keeper = helper_command("keeper").stdin(Stdio::piped()).spawn().to("start a helper")?;
    if let Some(lifeline) = &mut keeper.stdin {
        wire::send(&mut *lifeline, settings).to("reach a helper")?;
        let owner = io::stdin();
        let mut ends = [PollFd::new(&owner, PollFlags::HUP), PollFd::new(lifeline, PollFlags::ERR)];
        while poll(&mut ends, None) == Err(rustix::io::Errno::INTR) {}
    }
    keeper.wait().map(drop).to("wait for a helper")
}

/// The keeper: serves the socket that is its stdout until its stdin ends.
pub(super) fn run() -> Result<()> {
    let settings: Settings = wire::receive(io::stdin()).to("read the settings")?;
    let listener = io::stdout().as_fd().try_clone_to_owned().to("take over the socket")?;
    // Guests' programs must not get at the user's terminal.
    nix::unistd::setsid().to("start a session")?;
    umask(Mode::from_bits_truncate(0o022));
    mounts::unshare_mounts()?;
    mounts::special("proc", Path::new("/proc"), MsFlags::empty(), "")?;
    let image = settings.options.image.as_deref();
    image.map_or(Ok(()), check_owner)?;
    let scratch = mounts::scratch(image.as_slice())?;
    if settings.ids == Ids::One {
        ids::pretend_to_change_owners()?;
    }
    let guests = Guests { settings, scratch, base: OnceLock::new(), machines: Mutex::default() };
    std::thread::spawn(move || server::serve(&UnixListener::from(listener), &guests));
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop).to("wait for the sandbox to end")
}

fn check_owner(image: &Path) -> Result<()> {
    let passwd = image.join("etc/passwd");
    match fs::metadata(&passwd).map_err(|error| Diagnostic::io("read", &passwd, &error))?.uid() {
        0 => Ok(()),
        _ => Err(Diagnostic::error(format!(
            "guests could not change the files of {}, which are another user's; run as that \
             user, or unpack the image under `unshare --map-auto --map-root-user`",
            image.display()
        ))),
    }
}

pub(super) struct Guests {
    settings: Settings,
    scratch: PathBuf,
    base: OnceLock<Result<Root>>,
    machines: Mutex<BTreeMap<String, Arc<Machine>>>,
}

impl Guests {
    pub(super) fn ids(&self) -> Ids {
        self.settings.ids
    }

    pub(super) fn boot(&self, guest: Guest) -> Result<()> {
        let id = guest.id.clone();
        let earlier = lock(&self.machines).insert(id.clone(), Arc::new(Machine::new(guest)));
        earlier.inspect(|machine| machine.halt());
        // Without services to run, a guest needs no process until someone asks for one.
        if self.settings.options.image.is_some() {
            self.running(&id)?;
        }
        Ok(())
    }

    pub(super) fn halt(&self, id: &str) {
        let machine = lock(&self.machines).get(id).cloned();
        machine.inspect(|machine| machine.halt());
    }

    pub(super) fn is_untouched(&self, id: &str) -> bool {
        lock(&self.machines)
            .get(id)
            .is_none_or(|machine| !self.data_dir(&machine.guest.data).exists())
    }

    pub(super) fn running(&self, id: &str) -> Result<Arc<Running>> {
        let machine = lock(&self.machines).get(id).cloned();
        machine.ok_or_else(|| Diagnostic::error("the guest is gone"))?.running(|guest| {
            Ok(Plan {
                guest: guest.clone(),
                root: self.root()?,
                data: self.data_dir(&guest.data),
                mount_point: self.scratch.join("root"),
                cgroup: self.settings.cgroup.as_ref().map(|group| group.join(&guest.id)),
            })
        })
    }

    pub(super) fn route(&self, host: &str) -> Result<Route> {
        let machines = lock(&self.machines);
        let mut found: Vec<&Arc<Machine>> =
            machines.values().filter(|machine| machine.answers_to(host)).collect();
        if found.iter().any(|machine| machine.is_on()) {
            found.retain(|machine| machine.is_on());
        }
        let Options { image, enclosed } = &self.settings.options;
        match found.as_slice() {
            [] => Ok(Route::NotAGuest),
            [only] if image.is_some() && enclosed.is_some() => {
                Ok(Route::KeeperOrSsh(only.guest.id.clone()))
            }
            [only] => Ok(Route::Keeper(only.guest.id.clone())),
            _ => Err(Diagnostic::error(format!("{} guests answer to {host}", found.len()))),
        }
    }

    pub(super) fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.remove_data(to)?;
        let from = self.data_dir(from);
        if !from.exists() {
            return Ok(());
        }
        // A layer has device nodes for deleted files, and extended attributes.
        let mut cp = Command::new("cp");
        let copied = cp.arg("-a").arg(from).arg(self.data_dir(to)).output().to("run cp")?;
        if copied.status.success() { Ok(()) } else { Err(helper_failure(&copied.stderr)) }
    }

    pub(super) fn erase(&self, data: &str) -> Result<()> {
        let users: Vec<_> =
            lock(&self.machines).extract_if(.., |_, machine| machine.guest.data == data).collect();
        for (_, machine) in users {
            machine.halt();
        }
        self.remove_data(data)
    }

    fn remove_data(&self, data: &str) -> Result<()> {
        match fs::remove_dir_all(self.data_dir(data)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.to("erase a guest's data"),
        }
    }

    fn data_dir(&self, data: &str) -> PathBuf {
        self.scratch.join(format!("data-{}", data.replace(['/', ','], "_")))
    }

    fn root(&self) -> Result<Root> {
        match &self.settings.options.image {
            Some(image) => Ok(Root::Image(image.clone())),
            None => self.base.get_or_init(|| base::build(&self.scratch.join("base"))).clone(),
        }
    }
}
