//! Things that go wrong on demand.

use serde::{Deserialize, Serialize};

/// A fault holds until [`crate::Sandbox::clear_faults`], or until it has struck `times` times.
///
/// A `request` is matched against `METHOD /path` and a `task` against `type:id`, such as
/// `qmstart:100`. Either must match whole; `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fault", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Fault {
    /// The node is cut off: 595 through others, listed offline, and its vote is lost.
    DeadNode {
        node: String,
    },
    /// Only the node's API is down: 595 through others, yet it is listed online.
    DeadProxy {
        node: String,
    },
    NoQuorum,
    /// The connection closes before the request takes effect.
    DropBefore {
        request: String,
        times: Option<u32>,
    },
    /// The request takes effect, then the connection closes without an answer.
    DropAfter {
        request: String,
        times: Option<u32>,
    },
    /// The request gets this error and has no effect.
    Refuse {
        request: String,
        status: u16,
        message: String,
        times: Option<u32>,
    },
    /// The task ends with this error and has no effect.
    FailTask {
        task: String,
        message: String,
        times: Option<u32>,
    },
    /// The task stalls at `stage` for `seconds` (not scaled), or with `None` while the fault holds.
    /// Here `task` may also be a UPID.
    SlowTask {
        task: String,
        #[serde(default)]
        stage: Stage,
        seconds: Option<f64>,
    },
    /// Something else holds the guest's lock file, as the clean-up after a stop can.
    HeldLock {
        vmid: u32,
        times: Option<u32>,
    },
    /// The agent of this VM, or of all, does not answer.
    SilentAgent {
        vmid: Option<u32>,
    },
    /// This VM, or every one, has no working system: no agent, no shutdown, no hot-unplug.
    HungGuest {
        vmid: Option<u32>,
    },
    /// Tickets issued so far stop working. Clearing faults does not bring them back.
    ExpireTickets,
    /// `/cluster/resources` stays as it is, except on [`crate::Sandbox::refresh_status`].
    FrozenStatus,
    /// Nodes lack hardware virtualisation: only VMs with `kvm=0` start.
    NoKvm,
    /// HA resources can be configured, but nothing acts on them.
    NoHaManager,
    /// What the URLs that match seem to serve. Others serve 64 MiB that fit any checksum.
    Url {
        url: String,
        /// An error, such as 404.
        status: Option<u16>,
        size: Option<u64>,
        checksum: Option<String>,
    },
}

/// A point in a task's life at which it can be stalled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Before it has locked or changed anything.
    Queued,
    /// A clone has claimed its VMID, but written no options yet.
    Claimed,
    /// In the middle of its work, with its locks held.
    #[default]
    Working,
}

/// What a fault does to one request.
pub(crate) enum Mishap {
    DropBefore,
    DropAfter,
    Refuse(u16, String),
}

#[derive(Default)]
pub(crate) struct Faults(pub(crate) Vec<Fault>);

impl Faults {
    pub(crate) fn has(&self, fault: &Fault) -> bool {
        self.0.contains(fault)
    }

    pub(crate) fn is_dead(&self, name: &str) -> bool {
        self.0.iter().any(|fault| matches!(fault, Fault::DeadNode { node } if node == name))
    }

    pub(crate) fn has_dead_proxy(&self, name: &str) -> bool {
        self.0.iter().any(|fault| matches!(fault, Fault::DeadProxy { node } if node == name))
    }

    pub(crate) fn is_hung(&self, vmid: u32) -> bool {
        [Some(vmid), None].into_iter().any(|vmid| self.has(&Fault::HungGuest { vmid }))
    }

    pub(crate) fn has_silent_agent(&self, vmid: u32) -> bool {
        [Some(vmid), None].into_iter().any(|vmid| self.has(&Fault::SilentAgent { vmid }))
    }

    pub(crate) fn strike_request(&mut self, line: &str) -> Option<Mishap> {
        self.0.iter_mut().find_map(|fault| match fault {
            Fault::DropBefore { request, times } => {
                strikes(request, line, times).then_some(Mishap::DropBefore)
            }
            Fault::DropAfter { request, times } => {
                strikes(request, line, times).then_some(Mishap::DropAfter)
            }
            Fault::Refuse { request, status, message, times } => {
                strikes(request, line, times).then(|| Mishap::Refuse(*status, message.clone()))
            }
            _ => None,
        })
    }

    pub(crate) fn strike_task(&mut self, label: &str) -> Option<String> {
        self.0.iter_mut().find_map(|fault| match fault {
            Fault::FailTask { task, message, times } => {
                strikes(task, label, times).then(|| message.clone())
            }
            _ => None,
        })
    }

    pub(crate) fn strike_lock(&mut self, file: &str) -> bool {
        self.0.iter_mut().any(|fault| match fault {
            Fault::HeldLock { vmid, times } => strikes(&format!("*-{vmid}.*"), file, times),
            _ => false,
        })
    }

    /// How many seconds the task stalls at this stage; infinite for as long as the fault holds.
    pub(crate) fn stall(&self, names: &[String], at: Stage) -> Option<f64> {
        self.0.iter().find_map(|fault| match fault {
            Fault::SlowTask { task, stage, seconds }
                if *stage == at && names.iter().any(|name| matches(task, name)) =>
            {
                Some(seconds.unwrap_or(f64::INFINITY))
            }
            _ => None,
        })
    }
}

fn strikes(pattern: &str, text: &str, times: &mut Option<u32>) -> bool {
    let hit = *times != Some(0) && matches(pattern, text);
    if let (true, Some(left)) = (hit, times) {
        *left -= 1;
    }
    hit
}

/// Whether all of `text` fits `pattern`, in which `*` stands for any text.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let skip_past = |rest: &'_ str, part: &str| rest.find(part).map(|at| at + part.len());
    inner.is_some_and(|inner| {
        middle
            .split('*')
            .try_fold(inner, |rest, part| Some(&rest[skip_past(rest, part)?..]))
            .is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_pattern_matches_the_whole_text() {
        assert!(matches("POST */clone", "POST /nodes/pve1/qemu/9000/clone"));
        assert!(matches("* /nodes/*/qemu/*", "GET /nodes/pve1/qemu/100"));
        assert!(matches("*", ""));
        assert!(!matches("qmstart:10", "qmstart:100"));
        assert!(!matches("ab*ba", "aba"));
        assert!(!matches("*b*a*", "ab"));
    }
}
