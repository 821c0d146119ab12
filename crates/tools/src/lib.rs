//! Modules that drive one program on the host: tar, git, rsync, ssh-keygen, parted and others.
//!
//! Each asks its program what there is, in one script, and decides here. Where only the program
//! can tell whether there is work, its own dry run is the probe. [`program`] has what they share.
//!
//! A module must never unpack outside its destination, or lose what a disk holds in a step that
//! is not marked as destroying.

mod archives;
mod disks;
mod keys;
mod make;

mod sources;
mod supervisor;
mod synchronize;
mod terraform;

use stead_builtins::Result;
use stead_builtins::fs::Labelled;
pub use stead_builtins::program;
use stead_module::Registry;

pub fn register(registry: &mut Registry) {
    registry.add(Labelled(archives::Archive));
    registry.add(archives::Unarchive);
    registry.add(disks::Filesystem);
    registry.add(disks::Lvg);
    registry.add(disks::Lvol);
    registry.add(disks::Parted);
    registry.add(Labelled(keys::KeyPair));
    registry.add(keys::KnownHosts);
    registry.add(make::Make);
    registry.add(sources::Git);
    registry.add(sources::GitConfig);
    registry.add(sources::Subversion);
    registry.add(supervisor::Supervisorctl);
    registry.add(synchronize::Synchronize);
    registry.add(terraform::Terraform);
}
