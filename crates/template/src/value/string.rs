use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use stead_core::{Source, Span};

use super::Moment;

/// A string. It is plain data, never templated, unless it was made by [`Str::trusted`].
///
/// Outside a template, a date is a string in ISO form that remembers being one.
#[derive(Clone, Default)]
pub struct Str {
    text: Arc<str>,
    origin: Option<Arc<Origin>>,
}

#[derive(Default)]
struct Origin {
    span: Option<Span>,
    trusted: bool,
    template: bool,
    ciphertext: Option<Arc<str>>,
    moment: Option<Moment>,
}

impl Str {
    /// Text that the user wrote at `span`, and that may therefore be run as a template.
    /// Never call this on text from a host, an API or a template's result.
    pub fn trusted(text: impl Into<Arc<str>>, span: Span) -> Self {
        let text = text.into();
        let template = ["{{", "{%", "{#"].iter().any(|marker| text.contains(marker));
        let origin = Origin { span: Some(span), trusted: true, template, ..Origin::default() };
        Self { text, origin: Some(Arc::new(origin)) }
    }

    /// [`Str::trusted`] text that is in no file. Errors call its place `origin`.
    pub fn written(origin: &str, text: &str) -> Self {
        Self::trusted(text, Source::new(origin, text).span(0..text.len()))
    }

    /// Plain data whose place is known, such as an `!unsafe` string.
    pub fn located(text: impl Into<Arc<str>>, span: Span) -> Self {
        let origin = Origin { span: Some(span), ..Origin::default() };
        Self { text: text.into(), origin: Some(Arc::new(origin)) }
    }

    /// Plain data that remembers its encrypted form.
    pub(crate) fn decrypted(text: String, ciphertext: Arc<str>, span: Option<Span>) -> Self {
        let origin = Origin { span, ciphertext: Some(ciphertext), ..Origin::default() };
        Self { text: text.into(), origin: Some(Arc::new(origin)) }
    }

    pub(crate) fn dated(moment: Moment) -> Self {
        let origin = Origin { moment: Some(moment), ..Origin::default() };
        Self { text: moment.iso().into(), origin: Some(Arc::new(origin)) }
    }

    pub(crate) fn moment(&self) -> Option<Moment> {
        self.origin.as_ref()?.moment
    }

    pub(super) fn ciphertext(&self) -> Option<&str> {
        self.origin.as_ref()?.ciphertext.as_deref()
    }

    /// `text`, cut from this string, with the same place and trust: the `v` of `k=v`.
    pub fn part(&self, text: &str) -> Self {
        match self.span() {
            Some(span) if self.is_trusted() => Self::trusted(text, span.clone()),
            Some(span) => Self::located(text, span.clone()),
            None => text.into(),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn span(&self) -> Option<&Span> {
        self.origin.as_ref()?.span.as_ref()
    }

    pub fn is_trusted(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.trusted)
    }

    /// Trusted, and with Jinja markers in it.
    pub fn is_template(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.template)
    }
}

impl Deref for Str {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        Self { text: text.into(), origin: None }
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        Self { text: text.into(), origin: None }
    }
}

impl From<Arc<str>> for Str {
    fn from(text: Arc<str>) -> Self {
        Self { text, origin: None }
    }
}

impl PartialEq for Str {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Str {}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
