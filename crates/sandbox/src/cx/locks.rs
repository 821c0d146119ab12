//! File locks on a node, and the cluster file system's need for quorum.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::Cx;
use crate::api::{Failure, Result, fail};
use crate::model::{GuestKind, World};

/// How long the server waits for a lock unless a call says otherwise.
const WAIT_SECONDS: f64 = 10.0;

pub(crate) struct Lock {
    pub(crate) file: String,
    pub(crate) shared: bool,
    pub(crate) wait_seconds: f64,
}

impl Lock {
    pub(crate) fn guest(kind: GuestKind, vmid: u32) -> Self {
        let file = match kind {
            GuestKind::Qemu => format!("/var/lock/qemu-server/lock-{vmid}.conf"),
            GuestKind::Lxc => format!("/run/lock/lxc/pve-config-{vmid}.lock"),
        };
        Self { file, shared: false, wait_seconds: WAIT_SECONDS }
    }

    pub(crate) fn vm(vmid: u32) -> Self {
        Self::guest(GuestKind::Qemu, vmid)
    }

    pub(crate) fn shared(self, shared: bool) -> Self {
        Self { shared, ..self }
    }

    pub(crate) fn waiting(self, wait_seconds: f64) -> Self {
        Self { wait_seconds, ..self }
    }
}

#[derive(Clone, PartialEq)]
struct Hold {
    node: String,
    file: String,
    actor: u64,
    shared: bool,
}

#[derive(Default)]
pub(crate) struct Locks {
    holds: Vec<Hold>,
    /// Actors inside a call to `Machines`. Its real time must not count against a scaled wait.
    pub(super) outside: HashSet<u64>,
    /// When each sleeping actor should wake. Nor must it count if a busy machine wakes one late.
    pub(super) due: HashMap<u64, Instant>,
}

impl Locks {
    fn blockers<'a>(&'a self, wanted: &'a Hold) -> impl Iterator<Item = u64> + 'a {
        let conflicts = move |held: &&Hold| {
            (&held.node, &held.file) == (&wanted.node, &wanted.file)
                && held.actor != wanted.actor
                && !(held.shared && wanted.shared)
        };
        self.holds.iter().filter(conflicts).map(|held| held.actor)
    }
}

impl Cx<'_> {
    /// Runs `work` with the lock held. The holder may take it again.
    pub(crate) fn locked<T>(
        &mut self,
        lock: Lock,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let hold = Hold {
            node: self.node.clone(),
            file: lock.file,
            actor: self.actor,
            shared: lock.shared,
        };
        self.await_lock(&hold, lock.wait_seconds)?;
        self.locks.holds.push(hold.clone());
        let result = work(self);
        if let Some(at) = self.locks.holds.iter().rposition(|held| *held == hold) {
            self.locks.holds.remove(at);
        }
        self.wake_all();
        result
    }

    fn await_lock(&mut self, hold: &Hold, seconds: f64) -> Result<()> {
        let free = |world: &World| world.locks.blockers(hold).next().is_none();
        let excused = |world: &World| {
            world.locks.blockers(hold).any(|actor| world.locks.outside.contains(&actor))
        };
        let held_by_fault = self.faults.strike_lock(&hold.file);
        if free(self) && !held_by_fault {
            return Ok(());
        }
        self.log("trying to acquire lock...");
        loop {
            let deadline = Instant::now() + self.scaled(seconds);
            if self.wait_until(Some(deadline), |world| free(world) && !held_by_fault)? {
                self.log(" OK");
                return Ok(());
            }
            let is_late =
                |actor| self.locks.due.get(&actor).is_some_and(|due| *due <= Instant::now());
            if !excused(self) && !self.locks.blockers(hold).any(is_late) {
                fail!("can't lock file '{}' - got timeout", hold.file);
            }
            self.wait_until(None, |world| !excused(world))?;
        }
    }

    /// The check that comes before creating, starting or moving a guest.
    pub(crate) fn require_quorum(&self) -> Result<()> {
        if !self.is_quorate() {
            fail!("cluster not ready - no quorum?");
        }
        Ok(())
    }

    /// Changes a cluster-wide file such as `user_cfg`. A failure is prefixed by `context`, as in
    /// `create group failed: ...`, unless it is about a parameter or a permission.
    pub(crate) fn edit_cluster_file<T>(
        &mut self,
        file: &str,
        context: &str,
        edit: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let result = if self.is_quorate() {
            edit(self)
        } else {
            self.sleep(WAIT_SECONDS)?;
            Err(Failure::new(format!("cfs-lock 'file-{file}' error: no quorum!")))
        };
        result.map_err(|failure| {
            if failure.status == 500 && !context.is_empty() {
                failure.prefixed(&format!("{context}: "))
            } else {
                failure
            }
        })
    }
}
