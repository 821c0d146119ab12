//! Variables: what is known of each host, and which of a name's values a task sees.

mod resolver;
mod scope;
mod world;

use stead_core::{Diagnostic, Result};
use stead_template::Value;

pub(crate) use resolver::{Resolver, at_value, items_of};
pub(crate) use scope::{PlayVars, Scope};
pub(crate) use world::{Update, World};

pub(crate) fn check_name(name: &str) -> Result<()> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(fits) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` cannot be the name of a variable"))
        .hint("use letters, digits and `_`, and start with no digit"))
}

/// A condition as a result shows it: text that will never be taken for a template.
pub(crate) fn as_data(condition: &Value) -> Value {
    condition.as_str().map_or_else(|| condition.clone(), Value::from)
}
