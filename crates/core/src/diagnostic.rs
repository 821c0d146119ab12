use std::path::Path;
use std::{fmt, io};

use crate::{Span, nearest};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// What failed, where in the user's file, and what to try.
///
/// The summary and the hints are lower-case phrases with no full stop; the detail is prose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    severity: Severity,
    summary: String,
    detail: Option<String>,
    span: Option<Span>,
    quote_source: bool,
    hints: Vec<String>,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            severity: Severity::Error,
            summary: summary.into(),
            detail: None,
            span: None,
            quote_source: true,
            hints: Vec::new(),
        }))
    }

    pub fn warning(summary: impl Into<String>) -> Self {
        Self::error(summary).into_warning()
    }

    /// `cannot {verb} {path}: {error}`
    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        Self::error(format!("cannot {verb} {}: {}", path.display(), plain_cause(error)))
    }

    pub fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    pub fn into_error(mut self) -> Self {
        self.0.severity = Severity::Error;
        self
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hints.push(hint.into());
        self
    }

    /// Adds a hint that names the candidate closest to the unknown `name`, if one is close.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(name, candidates) {
            Some(candidate) => self.hint(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// Points at `span`, unless a place is already known: the innermost one is the most exact.
    pub fn at(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    /// Like [`Diagnostic::at`], for a thing whose place may not be known.
    pub fn maybe_at(self, span: Option<&Span>) -> Self {
        match span {
            Some(span) => self.at(span),
            None => self,
        }
    }

    /// The same finding, with `change` applied to its summary, detail and hints.
    pub fn map_text(mut self, change: impl Fn(&str) -> String) -> Self {
        let Parts { summary, detail, hints, .. } = &mut *self.0;
        for text in std::iter::once(summary).chain(detail).chain(hints) {
            *text = change(text);
        }
        self
    }

    /// Shows the place but not the text there, which may hold a secret.
    pub fn without_quote(mut self) -> Self {
        self.0.quote_source = false;
        self
    }

    /// Puts `context` before the summary.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.summary = format!("{context}: {}", self.0.summary);
        self
    }

    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    pub fn is_error(&self) -> bool {
        self.0.severity == Severity::Error
    }

    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    pub fn detail_text(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    pub fn quotes_source(&self) -> bool {
        self.0.quote_source && !self.span().is_some_and(|span| span.source().is_secret())
    }

    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }
}

/// Plain text, for task results and tests. The binary has a richer rendering.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = self.span() {
            write!(f, "{span}: ")?;
        }
        f.write_str(self.summary())?;
        if let Some(detail) = self.detail_text() {
            write!(f, "\n{detail}")?;
        }
        self.hints().iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Diagnostic {}

/// Several findings at once, so that users need not fix them one run at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Adds a finding, unless the same one is already there.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if !self.0.contains(&diagnostic) {
            self.0.push(diagnostic);
        }
    }

    /// The value of `result`, or `None` with its findings added.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|found| self.extend(found.into())).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// Fails with all findings if one of them is an error; otherwise gives the warnings back.
    pub fn into_result(self) -> Result<Self, Self> {
        if self.has_errors() { Err(self) } else { Ok(self) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, found: I) {
        found.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(found: I) -> Self {
        let mut all = Self::default();
        all.extend(found);
        all
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<String> = self.iter().map(ToString::to_string).collect();
        f.write_str(&texts.join("\n"))
    }
}

impl std::error::Error for Diagnostics {}

/// An error's words, without the number that the system gives it.
pub fn plain_cause(error: &dyn fmt::Display) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}
#[cfg(test)]
mod tests {
    use super::*;
    use crate::Source;

    #[test]
    fn the_innermost_place_wins() {
        let source = Source::new("main.tf", "a {\n  nmae = 1\n}");
        let error = Diagnostic::error("unknown attribute `nmae`")
            .suggest("nmae", ["name"])
            .at(&source.span(6..10))
            .at(&source.span(0..1));
        assert_eq!(
            error.to_string(),
            "main.tf:2:3: unknown attribute `nmae`\nhint: did you mean `name`?"
        );
    }

    #[test]
    fn warnings_alone_do_not_fail_and_repeats_are_dropped() {
        let mut found =
            Diagnostics::from_iter([Diagnostic::warning("w"), Diagnostic::warning("w")]);
        assert_eq!(found.clone().into_result().unwrap().iter().count(), 1);
        assert_eq!(found.keep(Err::<(), _>(Diagnostic::error("e"))), None);
        assert!(found.into_result().is_err());
    }
}
