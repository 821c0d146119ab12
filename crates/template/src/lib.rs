//! Ansible's values, YAML, Jinja and filters.

#![expect(dead_code, reason = "the filters will use the rest")]

mod cache;
pub mod json;
pub mod regex;
mod value;
pub mod yaml;

pub use value::{Dict, List, Object, Str, Value};
