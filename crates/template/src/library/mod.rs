//! Filters, tests, methods and functions. Each is one [`Builtin`] in its family's table.

mod call;
mod callee;
pub(crate) mod filters;
pub(crate) mod format;
mod functions;
mod lookup;
mod methods;
mod network;
mod tests;
pub(crate) mod time;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) use call::{Arguments, Builtin};
use call::{Call, ok};
pub(crate) use callee::Callee;
pub(crate) use methods::{is_mutator, method, mutate};

use crate::error::{Error, Result};

struct Table(HashMap<&'static str, &'static Builtin>);

impl Table {
    fn new(families: &[&'static [Builtin]]) -> Self {
        let builtins = families.iter().copied().flatten();
        let named: Vec<_> =
            builtins.flat_map(|it| it.names().map(move |name| (name, it))).collect();
        let short = named.iter().filter_map(|(name, it)| Some((name.rsplit_once('.')?.1, *it)));
        Self(short.chain(named.iter().copied()).collect())
    }

    /// Each full name, with the names of the arguments.
    fn signatures(
        families: &'static [&[Builtin]],
    ) -> impl Iterator<Item = (String, Vec<&'static str>)> {
        let full = |name: &str| {
            if name.contains('.') { name.into() } else { format!("ansible.builtin.{name}") }
        };
        let builtins = families.iter().copied().flatten();
        builtins.flat_map(move |builtin| {
            builtin.names().map(move |name| (full(name), builtin.parameters()))
        })
    }

    fn get(&self, name: &str) -> Option<&'static Builtin> {
        self.0.get(name).copied()
    }
}

static FILTERS: LazyLock<Table> = LazyLock::new(|| Table::new(filters::ALL));
static TESTS: LazyLock<Table> = LazyLock::new(|| Table::new(tests::ALL));
static FUNCTIONS: LazyLock<Table> = LazyLock::new(|| Table::new(&[functions::FUNCTIONS]));

/// Each filter's full name, with the names of its arguments.
pub fn filter_signatures() -> impl Iterator<Item = (String, Vec<&'static str>)> {
    Table::signatures(filters::ALL)
}

/// The same for tests.
pub fn test_signatures() -> impl Iterator<Item = (String, Vec<&'static str>)> {
    Table::signatures(tests::ALL)
}

#[derive(Clone, Copy)]
pub(crate) enum Family {
    Filter,
    Test,
    Function,
}

impl Family {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Function => "function",
        }
    }

    pub(crate) fn find(self, name: &str) -> Result<&'static Builtin> {
        let word = self.word();
        let table = match self {
            Self::Filter => &FILTERS,
            Self::Test => &TESTS,
            Self::Function => &FUNCTIONS,
        };
        // The address filters have moved from one collection to the other.
        let moved =
            || table.get(&format!("ansible.utils.{}", name.strip_prefix("ansible.netcommon.")?));
        table.get(builtin_name(name)).or_else(moved).ok_or_else(|| {
            Error::new(format!("the {word} `{name}` is unknown or not supported yet"))
                .map(|error| error.suggest(builtin_name(name), table.0.keys().copied()))
        })
    }
}

/// `name` without the prefix of Ansible's own collection.
pub fn builtin_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}
