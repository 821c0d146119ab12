//! What the caller supplies to templates.

use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Source, Span};
use stead_vault::Secrets;

use crate::{Dict, Error, Templar, Value};

pub trait Vars {
    /// The variable as it was written. Templates in it are resolved when they are used.
    fn get(&self, name: &str) -> Option<Value>;

    /// For listing a lazy mapping, and for suggesting a name.
    fn names(&self) -> Vec<String>;
}

impl Vars for Dict {
    fn get(&self, name: &str) -> Option<Value> {
        Dict::get(self, name).cloned()
    }

    fn names(&self) -> Vec<String> {
        Dict::names(self).map(str::to_owned).collect()
    }
}

/// A call of `lookup`, `query` or `q`, with its arguments resolved.
pub struct Lookup<'a> {
    pub name: &'a str,
    pub terms: &'a [Value],
    /// The keyword arguments, less `wantlist` and `errors`.
    pub options: &'a Dict,
    pub span: Option<&'a Span>,
}

/// A call of a filter or test that is not built in, with its arguments resolved.
pub struct PluginCall<'a> {
    /// `filter` or `test`.
    pub kind: &'static str,
    pub name: &'a str,
    pub input: Value,
    pub positional: Value,
    pub named: Value,
}

/// A template's reach into the world outside.
pub trait Lookups {
    fn lookup(&self, call: &Lookup<'_>, templar: &Templar<'_>) -> Result<Vec<Value>, Error>;

    /// The template that the file `from` includes, imports or extends as `name`, if there is one.
    fn include(&self, name: &str, from: &Path) -> Result<Option<Arc<Source>>, Diagnostic>;

    /// `unknown` is the error if nobody has that filter or test.
    fn apply(&self, _call: PluginCall<'_>, unknown: Diagnostic) -> Result<Value, Diagnostic> {
        Err(unknown)
    }

    /// What the run's output must not show.
    fn secrets(&self) -> Secrets {
        Secrets::default()
    }

    /// Whether a condition that does not come to a boolean is an error.
    fn needs_booleans(&self) -> bool {
        false
    }

    fn warn(&self, _warning: Diagnostic) {}
}
