use std::fmt;

use stead_core::{Diagnostic, Span};

use crate::value::Kind;
use crate::{Value, Vars};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a template could not be evaluated.
#[derive(Clone, Debug)]
pub struct Error {
    diagnostic: Diagnostic,
    cause: Cause,
}

#[derive(Clone, Debug)]
enum Cause {
    Failed,
    /// Past a limit. Never deferred: each level would try again.
    Exhausted,
    /// Most of these end in `default` or `is defined`, so the nearest name is sought only later.
    Undefined(Option<Box<Missing>>),
}

#[derive(Clone, Debug)]
struct Missing {
    name: Value,
    /// Where the name was sought, unless among the variables.
    container: Option<Value>,
}

impl Error {
    /// An error that `default` and `is defined` absorb.
    pub fn undefined(summary: impl Into<String>) -> Self {
        Self { diagnostic: Diagnostic::error(summary), cause: Cause::Undefined(None) }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self.cause, Cause::Undefined(_))
    }

    /// Points at `span`, unless a place is already known.
    pub fn at(self, span: &Span) -> Self {
        self.map(|diagnostic| diagnostic.at(span))
    }

    pub(crate) fn maybe_at(self, span: Option<&Span>) -> Self {
        self.map(|diagnostic| diagnostic.maybe_at(span))
    }

    pub(crate) fn new(summary: impl Into<String>) -> Self {
        Diagnostic::error(summary).into()
    }

    /// `expected {wanted}, but got a list`
    pub(crate) fn expected(wanted: &str, found: &Value) -> Self {
        match found.defined() {
            Ok(_) => Self::new(format!("expected {wanted}, but got {}", found.kind())),
            Err(deferred) => deferred,
        }
    }

    pub(crate) fn binary() -> Self {
        let error = Diagnostic::error("binary data cannot be used as text");
        error
            .hint("pass it through `b64encode`, or give it to `copy` as its whole `content`")
            .into()
    }

    pub(crate) fn exhausted(summary: impl Into<String>) -> Self {
        let diagnostic = Diagnostic::error(summary)
            .hint("look for a variable, macro or include that refers to itself");
        Self { diagnostic, cause: Cause::Exhausted }
    }

    pub(crate) fn missing(name: &Value, container: Option<&Value>) -> Self {
        let summary = match container {
            None => format!("{name:?} is undefined"),
            Some(container) => {
                let part = if name.as_str().is_some() { "attribute" } else { "element" };
                format!("a value of type {} has no {part} {name:?}", container.type_name())
            }
        };
        let missing = Missing { name: name.clone(), container: container.cloned() };
        Self { cause: Cause::Undefined(Some(Box::new(missing))), ..Self::new(summary) }
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        matches!(self.cause, Cause::Exhausted)
    }

    pub(crate) fn is_placed(&self) -> bool {
        self.diagnostic.span().is_some()
    }

    pub(crate) fn map(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        Self { diagnostic: change(self.diagnostic), ..self }
    }

    /// Adds the nearest name to an error that is about to leave the crate.
    pub(crate) fn explained(mut self, vars: &dyn Vars) -> Self {
        let Cause::Undefined(missing) = &mut self.cause else { return self };
        let Some(missing) = missing.take() else { return self };
        let names = match &missing.container {
            None => vars.names(),
            Some(Value::Dict(dict)) => Vars::names(dict),
            Some(other) => match other.as_object() {
                Some(Kind::Lazy { vars, .. }) => vars.names(),
                _ => Vec::new(),
            },
        };
        let name = missing.name.to_string();
        self.map(|diagnostic| diagnostic.suggest(&name, names.iter().map(String::as_str)))
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, cause: Cause::Failed }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}
