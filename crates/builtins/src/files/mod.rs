//! Modules that handle whole files.

mod assemble;
mod copy;
mod fetch;
mod file;
mod find;
mod install;
mod link;
mod remote_tree;
mod stat;
mod temporary;
mod times;
mod tree;

pub(crate) use assemble::Assemble;
pub(crate) use copy::{Copy, Template};
pub(crate) use fetch::{Fetch, Slurp};
pub(crate) use file::{File, make_directories};
pub(crate) use find::Find;
pub(crate) use stat::Stat;
pub(crate) use temporary::Tempfile;
