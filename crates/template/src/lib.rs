//! Ansible's values, YAML, Jinja and filters.
//!
//! [`yaml::load`] turns a user's file into [`Value`]s that know their place. A [`Templar`] resolves
//! them: `syntax` parses each template once, `eval` walks the tree with Python's semantics, and
//! `library` holds the filters, tests and methods, one table entry each. Variables ([`Vars`]) and
//! lookups ([`Lookups`]) are the caller's, and are asked for only when a template needs them.
//!
//! This crate never runs as a template a string that the user did not write: what comes from a
//! host, an API or a template's own result is plain data (see [`Str`]).

mod cache;
mod check;
pub mod crypt;
mod error;
pub mod escapes;
mod eval;
pub mod json;
mod library;
mod random;
pub mod regex;
mod stack;
mod syntax;
mod templar;
mod value;
mod vars;
pub mod yaml;

pub use check::Checker;
pub use error::Error;
pub use library::filters::kubernetes::config_hash;
pub use library::{builtin_name, filter_signatures, test_signatures};
pub use random::Random;
pub use syntax::RenderOptions;
pub use templar::Templar;
pub use value::{Dict, List, Object, Str, Value};
pub use vars::{Lookup, Lookups, PluginCall, Vars};
