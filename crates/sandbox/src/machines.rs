//! The seam between the API model and guests that really run.

use std::fmt;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

/// Where DHCP addresses come from. It is reserved for benchmarks, so it is nobody's real host.
pub const NETWORK: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 0), 15);
pub const GATEWAY: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

/// Names the contents of one volume, snapshot or backup. Never reused within a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DataId(pub u64);

impl fmt::Display for DataId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a guest comes up with. All text is the API caller's, so it is not to be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Boot {
    pub vmid: u32,
    /// The boot volume. An id not seen before stands for an untouched image.
    pub data: DataId,
    pub hostname: String,
    /// The cloud-init user; `None` leaves the image's default user.
    pub user: Option<String>,
    /// That user's password, in clear or as a crypt hash, as cloud-init would get it.
    pub password: Option<String>,
    /// Lines for that user's `authorized_keys`.
    pub keys: Vec<String>,
    /// A lease from [`NETWORK`], or the static address that the configuration names, which can be
    /// any address at all. `None` for a guest with no IPv4 network.
    pub address: Option<Ipv4Net>,
    pub gateway: Option<Ipv4Addr>,
}

/// How a command run through the guest agent ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub exit_code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs guests. Calls come from many threads and may block; an error fails the task with its text.
pub trait Machines: Send + Sync {
    fn boot(&self, guest: &Boot) -> Result<(), String>;

    /// Ends a booted guest and keeps its data. Dropping the sandbox halts all that still run.
    fn halt(&self, vmid: u32);

    /// Copies for a clone, snapshot, rollback, backup or restore. `to` is always new. `from` has
    /// been booted or copied to before, and may belong to a guest that is running.
    fn copy(&self, from: DataId, to: DataId) -> Result<(), String>;

    /// Discards data that has been booted or copied to.
    fn erase(&self, data: DataId);

    /// The names and sizes of the files in a node's folder of snippets, which get there over SSH.
    /// The folder is below a storage's path, so it is the API caller's text.
    fn snippets(&self, _node: &str, _folder: &str) -> Vec<(String, u64)> {
        Vec::new()
    }

    /// Deletes a file that `snippets` has listed.
    fn remove_snippet(&self, _node: &str, _folder: &str, _name: &str) {}

    /// Runs a command as root in a booted guest, for the agent. `None` makes that call a 501.
    fn exec(
        &self,
        _vmid: u32,
        _command: &[String],
        _input: &[u8],
    ) -> Option<Result<Output, String>> {
        None
    }
}

/// Runs nothing: guests exist in the API only.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoMachines;

impl Machines for NoMachines {
    fn boot(&self, _guest: &Boot) -> Result<(), String> {
        Ok(())
    }

    fn halt(&self, _vmid: u32) {}

    fn copy(&self, _from: DataId, _to: DataId) -> Result<(), String> {
        Ok(())
    }

    fn erase(&self, _data: DataId) {}
}
