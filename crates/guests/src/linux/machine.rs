//! One guest's power state.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use nix::sched::{CloneFlags, unshare};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use stead_core::{Diagnostic, Result, lock};

use super::init::Plan;
use super::network::{self, Port};
use super::{Doing, cgroup, helper_command};
use crate::Guest;
use crate::wire::{self, Answer};

pub(super) struct Machine {
    pub(super) guest: Guest,
    power: Mutex<Power>,
}

enum Power {
    /// On, but nobody has needed a process in it yet.
    Idle,
    Running {
        running: Arc<Running>,
        init: Init,
    },
    Off,
}

/// What a program needs to join the guest.
pub(super) struct Running {
    pub(super) init: OwnedFd,
    pub(super) hostname: String,
    pub(super) user: String,
}

/// The guest's first process. With it the kernel ends all others, and the mounts.
struct Init {
    process: Child,
    cgroup: Option<PathBuf>,
    _port: Port,
}

impl Machine {
    pub(super) fn new(guest: Guest) -> Self {
        Self { guest, power: Mutex::new(Power::Idle) }
    }

    pub(super) fn is_on(&self) -> bool {
        !matches!(*lock(&self.power), Power::Off)
    }

    pub(super) fn answers_to(&self, host: &str) -> bool {
        let Guest { hostname, address, .. } = &self.guest;
        hostname.eq_ignore_ascii_case(host)
            || address.is_some_and(|address| host.parse() == Ok(address.addr()))
    }

    pub(super) fn halt(&self) {
        *lock(&self.power) = Power::Off;
    }

    /// Starts the guest's first process, if that has not happened yet.
    pub(super) fn running(
        &self,
        plan: impl FnOnce(&Guest) -> Result<Plan>,
    ) -> Result<Arc<Running>> {
        let mut power = lock(&self.power);
        // A reboot from within ends the first process.
        if let Power::Running { init, .. } = &mut *power
            && !matches!(init.process.try_wait(), Ok(None))
        {
            *power = Power::Idle;
        }
        match &*power {
            Power::Running { running, .. } => Ok(Arc::clone(running)),
            Power::Off => Err(Diagnostic::error(format!("{} is stopped", self.guest.hostname))),
            Power::Idle => {
                let plan = plan(&self.guest)?;
                // A thread of its own, since it is left behind in the new namespaces.
                let started = std::thread::spawn(move || Init::start(&plan)).join();
                let init = started.map_err(|_| "its thread failed").to("start the guest")??;
                let running = Arc::new(Running {
                    init: pidfd_open(Pid::from_child(&init.process), PidfdFlags::empty())
                        .to("hold on to the guest")?,
                    hostname: self.guest.hostname.clone(),
                    user: self.guest.user.clone(),
                });
                *power = Power::Running { running: Arc::clone(&running), init };
                Ok(running)
            }
        }
    }
}

impl Init {
    fn start(plan: &Plan) -> Result<Self> {
        let port = network::enter_new(&plan.guest)?;
        unshare(CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWUTS | CloneFlags::CLONE_NEWIPC)
            .to("make the guest's namespaces")?;
        let process = helper_command("init")
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .to("start the guest")?;
        let mut init = Self { process, cgroup: plan.cgroup.clone(), _port: port };
        if let (Some(stdin), Some(stdout)) = (init.process.stdin.take(), init.process.stdout.take())
        {
            let booted: Answer<()> = wire::send(stdin, plan)
                .and_then(|()| wire::receive(stdout))
                .to("boot the guest")?;
            booted.map_err(Diagnostic::error)?;
        }
        Ok(init)
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
        if let Some(group) = &self.cgroup {
            cgroup::remove(group);
        }
    }
}
