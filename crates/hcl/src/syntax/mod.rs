//! From text to a tree, and what can be read off the tree without evaluating it.

mod constraint;
mod expression;
mod format;
mod json;
mod lexer;
mod parser;
mod statics;
mod template;
pub(crate) mod tree;

use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};

pub use self::format::format;
pub use self::json::{parse_json_file, parse_json_values};
pub use self::lexer::is_identifier;
use self::parser::{Input, Parser};
pub use self::tree::{Accessor, Attribute, Block, Body, Expr, Label, Traversal};

/// Parses a `.tf` or `.tfvars` file, up to its first syntax error.
pub fn parse_file(source: &Arc<Source>) -> Result<Body> {
    // A comment runs to the next line feed, so such a file could pass for empty, and its plan destroy all.
    if let Some(at) =
        source.text().trim_end().find('\r').filter(|_| !source.text().trim_end().contains('\n'))
    {
        return Err(Diagnostic::error("the lines of this file end with a carriage return alone")
            .at(&source.span(at..at))
            .without_quote()
            .hint("save it with the line endings LF or CRLF"));
    }
    Parser::code(Input::whole(source))?.file()
}

/// The first syntax error of each top-level block of such a file.
pub fn syntax_errors(source: &Arc<Source>) -> Vec<Diagnostic> {
    Parser::code(Input::whole(source)).map_or_else(|error| vec![error], Parser::errors)
}

/// Parses text that is one expression, such as the value of `-var`.
pub fn parse_expression(source: &Arc<Source>) -> Result<Expr> {
    Parser::code(Input::whole(source))?.lone_expression()
}

/// Parses the text that `templatefile` reads.
pub fn parse_template(source: &Arc<Source>) -> Result<Expr> {
    Parser::template(Input::whole(source))?.lone_template()
}
