//! What a handler or task works through: the model under its lock, the caller, and ways to wait.

mod data;
mod locks;
mod worker;

use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

pub(crate) use locks::{Lock, Locks};

use crate::api::{Failure, Result};
use crate::faults::Fault;
use crate::model::{Node, ROOT, World};
use crate::options::Options;
use crate::requests::{ExchangeLog, RequestLog};

pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) exchanges: Option<Mutex<ExchangeLog>>,
    world: Mutex<World>,
    /// Signalled when a lock is freed, a task ends, stalls or is aborted, or faults change.
    changed: Condvar,
    requests: Mutex<RequestLog>,
    next_actor: AtomicU64,
}

impl Shared {
    pub(crate) fn new(options: Options, world: World) -> io::Result<Self> {
        let exchanges = options.exchange_log.as_deref().map(ExchangeLog::create).transpose()?;
        Ok(Self {
            options,
            exchanges: exchanges.map(Mutex::new),
            world: Mutex::new(world),
            changed: Condvar::new(),
            requests: Mutex::default(),
            next_actor: AtomicU64::new(0),
        })
    }

    pub(crate) fn requests(&self) -> MutexGuard<'_, RequestLog> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One request or task at work. It dereferences to the [`World`], which nobody else can touch
/// except during a method that waits; what was read before such a call may be stale after it.
pub(crate) struct Cx<'a> {
    shared: &'a Arc<Shared>,
    /// `None` only inside a method that waits.
    world: Option<MutexGuard<'a, World>>,
    actor: u64,
    /// The node that does the work, after any proxying.
    pub(crate) node: String,
    /// `user@realm` or `user@realm!token`; empty before login.
    pub(crate) user: String,
    /// Members of the answer beside `data`, such as `total`.
    pub(crate) extra: Map<String, Value>,
    /// The UPID, when this is a task.
    task: Option<String>,
}

impl<'a> Cx<'a> {
    pub(crate) fn enter(shared: &'a Arc<Shared>, node: &str) -> Self {
        let mut cx = Self {
            shared,
            world: None,
            actor: shared.next_actor.fetch_add(1, Ordering::Relaxed),
            node: node.to_owned(),
            user: String::new(),
            extra: Map::new(),
            task: None,
        };
        cx.resume(shared.world.lock().unwrap_or_else(PoisonError::into_inner));
        cx
    }

    fn resume(&mut self, mut world: MutexGuard<'a, World>) {
        world.run_due_status_round();
        self.world = Some(world);
    }

    /// The node that answers.
    pub(crate) fn own_node(&self) -> &Node {
        &self.nodes[&self.node]
    }

    pub(crate) fn own_node_mut(&mut self) -> &mut Node {
        let name = self.node.clone();
        &mut self.nodes[&name]
    }

    /// Whether the caller is root itself. Root's tokens are not.
    pub(crate) fn is_root(&self) -> bool {
        self.user == ROOT
    }

    pub(crate) fn may(&self, path: &str, privilege: &str) -> bool {
        self.access.rights(&self.user, path).has(privilege)
    }

    pub(crate) fn may_any(&self, path: &str, privileges: &[&str]) -> bool {
        let rights = self.access.rights(&self.user, path);
        privileges.iter().any(|privilege| rights.has(privilege))
    }

    pub(crate) fn require(&self, path: &str, privilege: &str) -> Result<()> {
        self.require_any(path, &[privilege])
    }

    pub(crate) fn require_any(&self, path: &str, privileges: &[&str]) -> Result<()> {
        if self.may_any(path, privileges) {
            return Ok(());
        }
        Err(Failure::denied(format!("{path}, {}", privileges.join("|"))))
    }

    /// Refuses a parameter that only root itself may set.
    pub(crate) fn root_only(&self, name: &str, given: bool) -> Result<bool> {
        if given && !self.is_root() {
            return Err(Failure::param(name, "Only root may use this option."));
        }
        Ok(given)
    }

    /// Waits for `seconds` of the server's time. Fails if the task is aborted meanwhile.
    pub(crate) fn sleep(&mut self, seconds: f64) -> Result<()> {
        let deadline = Instant::now() + self.scaled(seconds);
        let actor = self.actor;
        self.locks.due.insert(actor, deadline);
        let woken = self.wait_until(Some(deadline), |_| false);
        self.locks.due.remove(&actor);
        woken.map(drop)
    }

    /// Waits for a condition, and says whether it came true before the deadline.
    fn wait_until(
        &mut self,
        deadline: Option<Instant>,
        done: impl Fn(&World) -> bool,
    ) -> Result<bool> {
        loop {
            if self.is_interrupted() {
                return Err(Failure::new("received interrupt"));
            }
            if done(self) {
                return Ok(true);
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Ok(false);
            }
            self.park(left);
        }
    }

    fn park(&mut self, limit: Option<Duration>) {
        let Some(world) = self.world.take() else { return };
        let changed = &self.shared.changed;
        self.resume(match limit {
            Some(limit) => {
                changed.wait_timeout(world, limit).unwrap_or_else(PoisonError::into_inner).0
            }
            None => changed.wait(world).unwrap_or_else(PoisonError::into_inner),
        });
    }

    fn wake_all(&self) {
        self.shared.changed.notify_all();
    }

    fn is_interrupted(&self) -> bool {
        self.stopping || self.own_task().is_some_and(|task| task.aborted)
    }

    pub(crate) fn inject(&mut self, fault: Fault) {
        if let Fault::DeadNode { node } = &fault {
            self.status.last_heard.insert(node.clone(), Instant::now());
        }
        if fault == Fault::ExpireTickets {
            self.access.expire_tickets();
        } else {
            self.faults.0.push(fault);
        }
    }

    pub(crate) fn retain_faults(&mut self, keep: impl Fn(&Fault) -> bool) {
        self.faults.0.retain(keep);
        // Each task finds out for itself whether it is still stalled, and `settle` waits for that.
        self.tasks.values_mut().for_each(|task| task.stalled = false);
        self.wake_all();
    }

    pub(crate) fn interrupt_all(&mut self) {
        self.stopping = true;
        self.wake_all();
    }

    /// Waits for the interrupted tasks, then halts the guests that still run.
    pub(crate) fn wind_down(&mut self) {
        while self.tasks.values().any(|task| task.end.is_none()) {
            self.park(None);
        }
        let running = self.guests.iter().filter(|guest| guest.run.is_some());
        for vmid in running.map(|guest| guest.vmid).collect::<Vec<_>>() {
            self.power_off(vmid);
        }
    }
}

impl Deref for Cx<'_> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world.as_ref().expect("the world is held between waits")
    }
}

impl DerefMut for Cx<'_> {
    fn deref_mut(&mut self) -> &mut World {
        self.world.as_mut().expect("the world is held between waits")
    }
}

impl Drop for Cx<'_> {
    fn drop(&mut self) {
        if self.world.is_some() {
            self.erase_freed_data();
        }
    }
}
