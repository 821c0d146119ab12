//! Version control.

mod git;
mod git_config;
mod git_update;
mod subversion;

pub(crate) use git::Git;
pub(crate) use git_config::GitConfig;
pub(crate) use subversion::Subversion;
