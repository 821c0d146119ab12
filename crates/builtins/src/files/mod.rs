//! Modules that handle whole files.

mod copy;
mod fetch;
mod file;
mod install;
mod link;
mod stat;
mod times;
mod tree;

pub(crate) use copy::{Copy, Template};
pub(crate) use fetch::{Fetch, Slurp};
pub(crate) use file::{File, make_directories};
pub(crate) use stat::Stat;
