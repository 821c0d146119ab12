//! From text to a cached tree, and from a node of the tree back to a place in the user's file.

mod chains;
mod expressions;
mod literal;
mod options;
mod parse;
mod tree;

use std::ops::Range;
use std::sync::Arc;

use stead_core::{Diagnostic, Source, Span};

pub use options::RenderOptions;
pub(crate) use tree::{
    Argument, Arithmetic, Comparison, Expr, For, Macro, Need, Node, Stmt, Target, Template,
};

use crate::cache::Cache;
use crate::error::Result;
use crate::{Error, Str};

type Compiled<K> = Cache<K, Arc<Template>>;

static INLINE: Compiled<String> = Cache::new();
static EXPRESSIONS: Compiled<String> = Cache::new();
static CONDITIONS: Compiled<String> = Cache::new();
static FILES: Compiled<(String, RenderOptions)> = Cache::new();

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    /// A YAML string: backslashes in the literals of `{{ }}` stay as they are.
    Inline,
    /// Text without braces, whose backslashes also stay.
    Expression,
    /// Text without braces, whose literals may hold templates.
    Condition,
    File,
}

/// A template and where this copy of it was written.
#[derive(Clone)]
pub(crate) struct Unit {
    pub(crate) template: Arc<Template>,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Scalar(Str, Span),
    File(Arc<Source>, Arc<RenderOptions>),
}

impl Unit {
    pub(crate) fn inline(text: &Str) -> Result<Self> {
        Self::scalar(text, Dialect::Inline, &INLINE)
    }

    pub(crate) fn expression(text: &Str) -> Result<Self> {
        Self::scalar(text, Dialect::Expression, &EXPRESSIONS)
    }

    pub(crate) fn condition(text: &Str) -> Result<Self> {
        Self::scalar(text, Dialect::Condition, &CONDITIONS)
    }

    pub(crate) fn file(source: &Arc<Source>, options: &RenderOptions) -> Result<Self> {
        let origin = Origin::File(Arc::clone(source), Arc::new(options.clone()));
        let key = (source.text().to_owned(), options.clone());
        let compile = || origin.compile(source.text(), Dialect::File);
        Ok(Self { template: FILES.get_or_make(&key, compile)?, origin })
    }

    fn scalar(text: &Str, dialect: Dialect, cache: &Compiled<String>) -> Result<Self> {
        let Some(span) = text.span().filter(|_| text.is_trusted()) else {
            let error = Diagnostic::error(
                "computed text is never run: it is an untrusted template or expression",
            )
            .hint("write the expression without `{{ }}`");
            return Err(error.maybe_at(text.span()).into());
        };
        let origin = Origin::Scalar(text.clone(), span.clone());
        let compile = || origin.compile(text, dialect);
        Ok(Self { template: cache.get_or_make(text.as_str(), compile)?, origin })
    }

    /// Where `range` of the template's text lies in the user's file.
    pub(crate) fn place(&self, range: &Range<usize>) -> Span {
        self.origin.place(range)
    }

    /// What the templates that this one includes are read with.
    pub(crate) fn options(&self) -> RenderOptions {
        self.origin.options()
    }
}

impl Origin {
    fn compile(&self, text: &str, dialect: Dialect) -> Result<Arc<Template>> {
        let mut options = self.options();
        let header = options.apply_header(text).map_err(|error| error.at(&self.place(&(0..1))))?;
        match parse::parse(text, header, dialect, &options) {
            Ok(template) => Ok(Arc::new(template)),
            Err((message, range)) => {
                Err(Error::new(format!("invalid template: {message}")).at(&self.place(&range)))
            }
        }
    }

    fn options(&self) -> RenderOptions {
        match self {
            Self::Scalar(..) => RenderOptions::default(),
            Self::File(_, options) => RenderOptions::clone(options),
        }
    }

    fn place(&self, range: &Range<usize>) -> Span {
        match self {
            Self::File(source, _) => source.span(range.clone()),
            // Quoting, folding and indentation move a YAML string's text, so look for it again.
            Self::Scalar(text, span) => {
                let found =
                    text.get(range.clone()).filter(|part| !part.is_empty()).and_then(|part| {
                        let earlier = text[..range.start].matches(part).count();
                        span.text().match_indices(part).nth(earlier)
                    });
                found.map_or_else(
                    || span.clone(),
                    |(offset, part)| {
                        let start = span.range().start + offset;
                        span.source().span(start..start + part.len())
                    },
                )
            }
        }
    }
}
