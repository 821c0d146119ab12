//! Builds values from the parser's events.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Options, Parser, ScalarStyle, ScanError, StrInput};
use stead_core::{Diagnostic, Diagnostics, Result, Source, Span};
use stead_vault::Keyring;

use super::scalar;
use super::tags::{Meaning, scalar};
use crate::{Dict, List, Str, Value, json};

/// How many nodes aliases may add to a file. Ten nested aliases can stand for billions.
const ALIAS_BUDGET: usize = 5_000_000;
/// Everything that walks a value recurses, so depth is bounded where values come in.
const DEPTH_LIMIT: usize = 100;

/// Gives the value of an unquoted scalar, unless it is a string.
pub(super) type Plain = fn(&str) -> Option<Value>;

/// `keyring` is given for the user's own files, and for no others.
pub(super) fn documents(
    source: &Arc<Source>,
    keyring: Option<&Keyring>,
    plain: Plain,
    warnings: &mut Diagnostics,
) -> Result<Vec<Value>> {
    let trusted = keyring.is_some();
    let is_json = trusted && is_json(source.text());
    let plain = if is_json { scalar::json } else { plain };
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    options.set_emit_comments(false);
    let parser = Parser::new_from_str_with_options(source.text(), options);
    let mut loader = Loader {
        source,
        parser,
        plain,
        keyring,
        is_json,
        anchors: HashMap::new(),
        aliased: 0,
        depth: 0,
        warnings,
    };
    let mut documents = Vec::new();
    loop {
        match loader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, span) if event.is_node() => {
                documents.push(loader.node(event, span, trusted)?.value);
            }
            _ => {}
        }
    }
}

/// Ansible reads a file as JSON if it can, whatever its name.
fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

#[derive(Clone)]
struct Node {
    value: Value,
    /// The number of nodes and of levels, with aliases written out.
    size: usize,
    height: usize,
}

impl Node {
    fn leaf(value: Value) -> Self {
        Self { value, size: 1, height: 0 }
    }

    fn adopt(&mut self, child: Node) -> Value {
        self.size += child.size;
        self.height = self.height.max(child.height + 1);
        child.value
    }
}

struct Loader<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    plain: Plain,
    keyring: Option<&'a Keyring>,
    is_json: bool,
    anchors: HashMap<usize, Node>,
    aliased: usize,
    depth: usize,
    warnings: &'a mut Diagnostics,
}

impl<'a> Loader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                Ok((event, self.source.span(span.byte_range().unwrap_or_default())))
            }
            Some(Err(error)) => Err(self.syntax_error(&error)),
            None => Ok((Event::stream_end(), self.source.span(0..0))),
        }
    }

    fn syntax_error(&self, error: &ScanError) -> Diagnostic {
        let text = self.source.text();
        let offset = error.marker().byte_offset().unwrap_or(text.len());
        let span = self.source.span(offset..offset + 1);
        let line = text.lines().nth(span.line() - 1).unwrap_or_default();
        let found = Diagnostic::error(format!("invalid YAML: {}", error.info())).at(&span);
        // A key that is not seen as one shows only on the next line.
        let near = || text.lines().take(span.line()).skip(span.line().saturating_sub(2));
        if text.trim_start().starts_with("```") {
            found.hint("take the lines with ``` away: they belong to the page it was copied from")
        } else if near().any(|line| line.contains(['\u{a0}', '\u{3000}', '\u{ff1a}'])) {
            found.hint("this line or the one before has a no-break or wide space or a wide colon")
        } else if line.contains(": {{") || line.trim_start().starts_with("- {{") {
            found.hint(QUOTE_TEMPLATE)
        } else if line.trim_start_matches(' ').starts_with('\t') {
            found.hint("indent with spaces, not tabs")
        } else if line.matches(": ").count() > 1 {
            found.hint("put quotes around a value that contains `: `")
        } else {
            found
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, trusted: bool) -> Result<Node> {
        let anchor = event.anchor_id();
        let tag = event.tag().map(|tag| Meaning::of(tag, &span)).transpose()?;
        let trusted = trusted && tag != Some(Meaning::Unsafe);
        self.depth += 1;
        self.check_depth(0, &span)?;
        let node = match event {
            Event::Scalar { value, .. } if tag == Some(Meaning::Vault) => {
                Node::leaf(self.sealed(&value, span)?)
            }
            _ if tag == Some(Meaning::Vault) => return Err(not_encrypted(&span)),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, &span, trusted)?,
            Event::Scalar { value, style, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. }).then_some(self.plain);
                Node::leaf(scalar(&value, plain, tag, span, trusted)?)
            }
            Event::SequenceStart { .. } => self.sequence(&span, trusted)?,
            Event::MappingStart { .. } => self.mapping(&span, trusted)?,
            _ => return Err(Diagnostic::error("invalid YAML: a value is missing").at(&span)),
        };
        self.depth -= 1;
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn sealed(&self, ciphertext: &str, span: Span) -> Result<Value> {
        let keyring = self.keyring.ok_or_else(|| {
            Diagnostic::error("`!vault` works only in playbooks, inventories and variables")
                .at(&span)
        })?;
        Ok(Value::sealed(ciphertext, span, keyring))
    }

    /// JSON has no tags, so Ansible writes a mapping of one key for each.
    fn untag(&self, dict: Dict) -> Result<Value> {
        let text = |key| match dict.get(key).filter(|_| self.is_json) {
            Some(Value::Str(text)) => text.span().map(|span| (text.as_str(), span.clone())),
            _ => None,
        };
        match (text(json::VAULT_KEY), text(json::UNSAFE_KEY)) {
            (Some((ciphertext, span)), _) => self.sealed(ciphertext, span),
            (_, Some((text, span))) => Ok(Str::located(text, span).into()),
            _ => Ok(dict.into()),
        }
    }

    fn check_depth(&self, more: usize, span: &Span) -> Result<()> {
        if self.depth + more > DEPTH_LIMIT {
            let summary = format!("the YAML is nested more than {DEPTH_LIMIT} levels deep");
            return Err(Diagnostic::error(summary).at(span));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, span: &Span, trusted: bool) -> Result<Node> {
        let Some(mut node) = self.anchors.get(&anchor).cloned() else {
            return Err(Diagnostic::error("this alias is inside the value it names").at(span));
        };
        self.check_depth(node.height, span)?;
        self.aliased += node.size;
        if self.aliased > ALIAS_BUDGET {
            let summary = format!("the aliases expand to more than {ALIAS_BUDGET} values");
            return Err(Diagnostic::error(summary).at(span));
        }
        if !trusted {
            node.value = distrust(node.value);
        }
        Ok(node)
    }

    fn sequence(&mut self, start: &Span, trusted: bool) -> Result<Node> {
        let mut node = Node::leaf(Value::None);
        let mut list = List::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, end) => {
                    return Ok(Node { value: list.at(extent(start, &end)).into(), ..node });
                }
                (event, span) => list.push(node.adopt(self.node(event, span, trusted)?)),
            }
        }
    }

    fn mapping(&mut self, start: &Span, trusted: bool) -> Result<Node> {
        let mut node = Node::leaf(Value::None);
        let mut merged = Dict::new();
        let mut own = Dict::new();
        loop {
            let (event, key_span) = self.next()?;
            if let Event::MappingEnd { .. } = event {
                let dict = if merged.is_empty() {
                    own
                } else {
                    merged.extend(own);
                    merged
                };
                return Ok(Node { value: self.untag(dict.at(extent(start, &key_span)))?, ..node });
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = node.adopt(self.node(event, key_span.clone(), trusted)?);
            if matches!(key, Value::List(_) | Value::Dict(_)) {
                let error = Diagnostic::error(format!("{} cannot be a key", key.kind()));
                return Err(error.at(&key_span).hint(QUOTE_TEMPLATE));
            }
            let (event, span) = self.next()?;
            let value = node.adopt(self.node(event, span, trusted)?);
            if is_merge {
                merge(&mut merged, &value).map_err(|error| error.at(&key_span))?;
            } else if own.insert(&key, value).is_some() {
                let name =
                    if self.source.is_secret() { String::new() } else { format!(" {key:?}") };
                let warning = Diagnostic::warning(format!("Found duplicate mapping key{name}"))
                    .detail("It is given twice, and only the last counts.");
                self.warnings.push(warning.at(&key_span).without_quote());
            }
        }
    }
}

fn not_encrypted(span: &Span) -> Diagnostic {
    Diagnostic::error("`!vault` must be followed by encrypted text").at(span)
}

const QUOTE_TEMPLATE: &str = "put quotes around a value that starts with `{{`";

/// From `start` to `end`, less the blank space that a block ends with.
fn extent(start: &Span, end: &Span) -> Span {
    let whole = start.to(end);
    let first = whole.range().start;
    whole.source().span(first..first + whole.text().trim_end().len())
}

/// Of several mappings, the first wins.
fn merge(merged: &mut Dict, value: &Value) -> Result<()> {
    let sources = value.one_or_many();
    for source in sources.iter().rev() {
        let dict = source.as_dict().ok_or_else(|| {
            Diagnostic::error(format!("`<<` merges mappings, but this is {}", source.kind()))
        })?;
        merged.extend(dict);
    }
    Ok(())
}

fn distrust(value: Value) -> Value {
    match value {
        _ if !value.has_templates() => value,
        Value::Str(text) if text.is_template() => text.as_str().into(),
        Value::List(list) => list.into_iter().map(distrust).collect(),
        Value::Dict(dict) => Value::Dict(dict.into_iter().map(|(k, v)| (k, distrust(v))).collect()),
        _ => value,
    }
}
