//! Variables: what is known of each host, and which of a name's values a task sees.

mod cache;
mod merging;
mod resolver;
mod scope;
mod world;

use stead_core::{Diagnostic, Result};
use stead_template::Value;

pub(crate) use cache::FactCache;
pub(crate) use merging::Merging;
pub(crate) use resolver::{Resolver, at_value, items_of};
pub(crate) use scope::{PlayVars, Scope};
pub(crate) use world::{GATHERED, Update, World, is_injected};

pub(crate) fn check_name(name: &str) -> Result<()> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_keyword = matches!(name, "true" | "false" | "none" | "not" | "True" | "False" | "None");
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(fits) && !is_keyword {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` cannot be the name of a variable"))
        .hint("use letters, digits and `_`, start with no digit, and avoid Jinja's own words"))
}

/// A condition as a result shows it: text that will never be taken for a template.
pub(crate) fn as_data(condition: &Value) -> Value {
    condition.as_str().map_or_else(|| condition.clone(), Value::from)
}
