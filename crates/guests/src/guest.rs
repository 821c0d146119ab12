use std::path::PathBuf;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

/// A machine to run, and what cloud-init would set up in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guest {
    /// Names the guest for as long as it exists.
    pub id: String,
    /// Names the files on its boot disk, which outlive a stop.
    pub data: String,
    pub hostname: String,
    pub address: Option<Ipv4Net>,
    pub user: String,
    pub password: Option<String>,
    pub ssh_keys: Vec<String>,
    /// Folders that it has from the start.
    pub folders: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// A root file system for guests, whose systemd or sshd they run. Without one they see this
    /// machine's programs, run no services, and cost nothing until a program is started in them.
    pub image: Option<PathBuf>,
    /// What [`enclose`](crate::enclose) gave, if the caller shares the guests' network.
    pub enclosed: Option<Ids>,
}

/// How many user and group ids the system lets guests use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ids {
    Many,
    /// Every file and process is root's. Calls that would change that succeed and do nothing.
    One,
}

/// How to get to a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// No guest has that address or name.
    NotAGuest,
    /// Through the keeper, under this id.
    Keeper(String),
    /// Its own sshd can be reached too.
    KeeperOrSsh(String),
}
