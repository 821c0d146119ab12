//! The canonical style of `tofu fmt`.

mod layout;

use std::ops::Range;
use std::sync::Arc;

use stead_core::{Result, Source};

use super::lexer::{Mode, tokenize};
use super::parser::Input;
use super::tree::{Body, Expr, Node};

/// The text of a `.tf` or `.tfvars` file, formatted. A file with a syntax error is refused.
pub fn format(source: &Arc<Source>) -> Result<String> {
    let mut edits = Vec::new();
    modernize(&super::parse_file(source)?, None, &mut edits);
    edits.sort_by_key(|(range, _)| range.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        text.extend([&source.text()[copied..range.start], &replacement]);
        copied = range.end;
    }
    let edited = Source::new(source.path(), text + &source.text()[copied..]);
    let tokens = tokenize(&Input::whole(&edited), Mode::Code)?;
    let formatted = layout::lay_out(edited.text(), &tokens);
    // Closing a gap can join two tokens, as in `a.0 .1`.
    super::parse_file(&Source::new(source.path(), &*formatted))
        .map_err(|error| error.context("formatting would break this file"))?;
    Ok(formatted)
}

/// Finds the forms of old versions: bare labels, quoted types and `"${…}"` around a whole value.
/// `top_block` is the kind of the block around `body`, if that is at the top of the file.
fn modernize(body: &Body, top_block: Option<&str>, edits: &mut Vec<(Range<usize>, String)>) {
    for attribute in &body.attributes {
        let is_type = top_block == Some("variable") && &*attribute.name == "type";
        let replacement =
            if is_type { modern_type(&attribute.expr) } else { unwrapped(&attribute.expr) };
        edits.extend(replacement.map(|text| (attribute.expr.span().range(), text)));
    }
    for block in &body.blocks {
        let bare = block.labels.iter().filter(|label| !label.span.text().starts_with('"'));
        edits.extend(bare.map(|label| (label.span.range(), format!("\"{}\"", label.text))));
        modernize(&block.body, Some(if top_block.is_none() { &block.kind } else { "" }), edits);
    }
}

fn modern_type(expr: &Expr) -> Option<String> {
    match (expr.as_keyword(), expr.as_literal_string()) {
        (Some(kind @ ("list" | "map" | "set")), _) => Some(format!("{kind}(any)")),
        (_, Some(kind @ ("list" | "map"))) => Some(format!("{kind}(string)")),
        (_, Some("string")) => Some("string".to_owned()),
        _ => None,
    }
}

fn unwrapped(expr: &Expr) -> Option<String> {
    let Node::Wrapped(inner) = expr.node() else { return None };
    let inside = expr.span().text().strip_prefix("\"${")?.strip_suffix("}\"")?;
    let inside = inside.trim_matches('~').trim();
    let enclosed = matches!(inner.node(), Node::Wrapped(_)) && inside.starts_with('(');
    // A comment at the end would swallow the parenthesis that is added.
    if !inside.ends_with(inner.span().text()) {
        return None;
    }
    Some(if inside.contains('\n') && !enclosed { format!("({inside})") } else { inside.to_owned() })
}
