//! Variables: what is known of each host, and which of a name's values a task sees.

mod cache;
mod merging;
mod resolver;
mod scope;
mod world;

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value};

pub(crate) use cache::FactCache;
pub(crate) use merging::Merging;
pub(crate) use resolver::{Resolver, at_value, items_of};
pub(crate) use scope::{PlayVars, Scope};
pub(crate) use world::{GATHERED, Update, World, add_facts, is_injected};

pub(crate) fn check_name(name: &str) -> Result<()> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_keyword = matches!(name, "true" | "false" | "none" | "not" | "True" | "False" | "None");
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(fits) && !is_keyword {
        return Ok(());
    }
    Err(Diagnostic::error(format!("Invalid variable name '{name}'"))
        .hint("use letters, digits and `_`, start with no digit, and avoid Jinja's own words"))
}

/// Like [`check_name`], for a key that may be of any type. Gives the name.
pub(crate) fn name_from(key: &Value) -> Result<&str> {
    let text = || format!("Invalid variable name '{key}' of type '{}'", key.type_name());
    let name = key.as_str().ok_or_else(|| Diagnostic::error(text()).hint("a name is a string"))?;
    check_name(name).map(|()| name)
}

/// A warning for each variable that has the name of a function of templates.
pub(crate) fn reserved_names(vars: &Dict) -> impl Iterator<Item = Diagnostic> {
    const FUNCTIONS: [&str; 11] = [
        "cycler",
        "dict",
        "joiner",
        "lipsum",
        "lookup",
        "namespace",
        "now",
        "q",
        "query",
        "range",
        "undef",
    ];
    let keys = vars.keys().filter(|key| key.as_str().is_some_and(|key| FUNCTIONS.contains(&key)));
    keys.map(|key| {
        let warning = Diagnostic::warning(format!("Found variable using reserved name '{key}'."))
            .hint("in Ansible it hides the function of that name");
        at_value(warning, key).without_quote()
    })
}

/// A condition as a result shows it: text that will never be taken for a template.
pub(crate) fn as_data(condition: &Value) -> Value {
    condition.as_str().map_or_else(|| condition.clone(), Value::from)
}
