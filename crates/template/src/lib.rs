//! Ansible's values, YAML, Jinja and filters.

mod value;

pub use value::{Dict, List, Object, Str, Value};
