//! Filters, tests, methods and functions. Each is one [`Builtin`] in its family's table.

mod call;
mod filters;
pub(crate) mod format;
mod functions;
mod methods;
mod tests;
pub(crate) mod time;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) use call::{Arguments, Builtin};
use call::{Call, ok};
pub(crate) use methods::{is_mutator, method, mutate};

use crate::error::{Error, Result};

struct Table(HashMap<&'static str, &'static Builtin>);

impl Table {
    fn new(families: &[&'static [Builtin]]) -> Self {
        let builtins = families.iter().copied().flatten();
        Self(
            builtins.flat_map(|builtin| builtin.names().map(move |name| (name, builtin))).collect(),
        )
    }

    fn get(&self, name: &str) -> Option<&'static Builtin> {
        self.0.get(name).copied()
    }
}

static FILTERS: LazyLock<Table> = LazyLock::new(|| Table::new(filters::ALL));
static TESTS: LazyLock<Table> = LazyLock::new(|| Table::new(tests::ALL));
static FUNCTIONS: LazyLock<Table> = LazyLock::new(|| Table::new(&[functions::FUNCTIONS]));

#[derive(Clone, Copy)]
pub(crate) enum Family {
    Filter,
    Test,
    Function,
}

impl Family {
    pub(crate) fn find(self, name: &str) -> Result<&'static Builtin> {
        let (word, table) = match self {
            Self::Filter => ("filter", &FILTERS),
            Self::Test => ("test", &TESTS),
            Self::Function => ("function", &FUNCTIONS),
        };
        table.get(short_name(name)).ok_or_else(|| {
            Error::new(format!("the {word} `{name}` is unknown or not supported yet"))
                .map(|error| error.suggest(short_name(name), table.0.keys().copied()))
        })
    }
}

/// `name` without the collection that every playbook sees anyway.
pub(crate) fn short_name(name: &str) -> &str {
    let prefixes = ["ansible.builtin.", "ansible.legacy."];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}
