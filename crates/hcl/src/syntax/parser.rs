//! The cursor over tokens, and the grammar of bodies.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source, Span};

use super::lexer::{Mode, Sign, Token, tokenize};
use super::tree::{Attribute, Block, Body, Expr, Label, Node};
use crate::{MAX_DEPTH, Name};

const MOST_ERRORS: usize = 100;

/// Text to parse, and where it is in the user's file.
pub(super) struct Input<'a> {
    pub(super) text: &'a str,
    pub(super) origin: Span,
}

impl<'a> Input<'a> {
    pub(super) fn whole(source: &'a Arc<Source>) -> Self {
        Self { text: source.text(), origin: source.span(0..source.text().len()) }
    }

    /// Text that had escapes in the file has no exact places: the whole of it stands for them.
    pub(super) fn span(&self, range: Range<usize>) -> Span {
        let whole = self.origin.range();
        if whole.len() != self.text.len() {
            return self.origin.clone();
        }
        self.origin.source().span(whole.start + range.start..whole.start + range.end)
    }
}

pub(super) struct Parser<'a> {
    input: Input<'a>,
    tokens: Vec<Token>,
    at: usize,
    /// Where the last token taken ends.
    end: usize,
    /// Line ends count in bodies and objects, but not in parentheses or brackets.
    lines_count: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn code(input: Input<'a>) -> Result<Self> {
        Self::new(input, Mode::Code)
    }

    pub(super) fn template(input: Input<'a>) -> Result<Self> {
        Self::new(input, Mode::TemplateFile)
    }

    fn new(input: Input<'a>, mode: Mode<'a>) -> Result<Self> {
        let mut tokens = tokenize(&input, mode)?;
        tokens.retain(|token| token.sign != Sign::Comment);
        Ok(Self { input, tokens, at: 0, end: 0, lines_count: false, depth: 0 })
    }

    fn next_index(&self) -> usize {
        let skipped = |token: &&Token| !self.lines_count && token.sign == Sign::Newline;
        self.at + self.tokens[self.at..].iter().take_while(skipped).count()
    }

    pub(super) fn peek(&self) -> Token {
        self.tokens[self.next_index()]
    }

    pub(super) fn take(&mut self) -> Token {
        let index = self.next_index();
        self.at = (index + 1).min(self.tokens.len() - 1);
        self.end = self.tokens[index].end;
        self.tokens[index]
    }

    pub(super) fn eat(&mut self, sign: Sign) -> bool {
        let found = self.peek().sign == sign;
        if found {
            self.take();
        }
        found
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.text(self.peek()) == word && self.eat(Sign::Name)
    }

    pub(super) fn expect(&mut self, sign: Sign, wanted: &str) -> Result<Token> {
        if self.peek().sign == sign { Ok(self.take()) } else { Err(self.expected(wanted)) }
    }

    pub(super) fn name(&mut self, wanted: &str) -> Result<Name> {
        self.expect(Sign::Name, wanted).map(|token| self.text(token).into())
    }

    /// Takes the sign that closes `open`. If the file ends first, the error points at `open`.
    pub(super) fn close(&mut self, open: Token, sign: Sign, wanted: &str) -> Result<Token> {
        if self.peek().sign == Sign::End {
            return Err(self.error(open, format!("this `{}` is never closed", self.text(open))));
        }
        self.expect(sign, wanted)
    }

    pub(super) fn expected(&self, wanted: &str) -> Diagnostic {
        let token = self.peek();
        let found = match token.sign {
            Sign::End => "the end of the file".to_owned(),
            Sign::Newline => "the end of the line".to_owned(),
            Sign::OpenQuote | Sign::OpenHeredoc | Sign::Text => "a string".to_owned(),
            Sign::Name => "a name".to_owned(),
            Sign::Number => "a number".to_owned(),
            _ => format!("`{}`", self.text(token)),
        };
        self.error(token, format!("expected {wanted}, found {found}"))
    }

    pub(super) fn error(&self, token: Token, summary: impl Into<String>) -> Diagnostic {
        Diagnostic::error(summary).at(&self.span(token))
    }

    pub(super) fn text(&self, token: Token) -> &'a str {
        &self.input.text[token.range()]
    }

    pub(super) fn span(&self, token: Token) -> Span {
        self.input.span(token.range())
    }

    /// From `first` to the last token taken.
    pub(super) fn span_from(&self, first: Token) -> Span {
        self.input.span(first.start..self.end)
    }

    pub(super) fn finish(&self, first: Token, node: Node) -> Expr {
        Expr::new(node, self.span_from(first))
    }

    pub(super) fn with_lines<T>(&mut self, count: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.lines_count, count);
        let parsed = parse(self);
        self.lines_count = outer;
        parsed
    }

    /// Every recursion of the grammar goes through here.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(self
                .error(self.peek(), format!("nested more than {MAX_DEPTH} levels deep"))
                .hint("move a part of it to a local value"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn lone_expression(mut self) -> Result<Expr> {
        let expr = self.expression()?;
        self.expect(Sign::End, "the end of the expression")?;
        Ok(expr)
    }

    pub(super) fn file(mut self) -> Result<Body> {
        let (attributes, blocks) = self.items_to_the_end()?;
        Ok(Body { attributes, blocks, span: self.input.origin })
    }

    fn items_to_the_end(&mut self) -> Result<(Vec<Attribute>, Vec<Block>)> {
        self.lines_count = true;
        let items = self.items()?;
        self.expect(Sign::End, "an attribute or a block").map(|_| items)
    }

    /// After an error, it goes on with the next block that follows a `}` at the start of a line.
    pub(super) fn errors(mut self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        while found.len() < MOST_ERRORS
            && let Err(error) = self.items_to_the_end()
        {
            found.push(error);
            let closes = |token: &Token| {
                token.sign == Sign::CloseBrace && self.input.text[..token.start].ends_with('\n')
            };
            let from = self.at.saturating_sub(1);
            let Some(offset) = self.tokens[from..].iter().position(closes) else { break };
            self.at = from + offset + 1;
            if self.tokens[self.at].sign != Sign::Newline {
                break;
            }
            self.at += 1;
        }
        found
    }

    fn items(&mut self) -> Result<(Vec<Attribute>, Vec<Block>)> {
        let (mut attributes, mut blocks) = (Vec::new(), Vec::new());
        let mut seen = HashMap::new();
        loop {
            while self.eat(Sign::Newline) {}
            match self.peek().sign {
                Sign::End | Sign::CloseBrace => return Ok((attributes, blocks)),
                Sign::OpenQuote => {
                    return Err(self
                        .expected("an attribute or a block")
                        .hint("write its name without quotes"));
                }
                _ => {}
            }
            let name = self.expect(Sign::Name, "an attribute or a block")?;
            if self.eat(Sign::Assign) {
                if let Some(first) = seen.insert(self.text(name), name) {
                    return Err(self
                        .error(name, format!("`{}` is set twice", self.text(name)))
                        .hint(format!("it is first set on line {}", self.span(first).line())));
                }
                attributes.push(self.attribute(name)?);
            } else {
                blocks.push(self.nested(|parser| parser.block(name))?);
            }
            if !self.eat(Sign::Newline) && self.peek().sign != Sign::End {
                return Err(self
                    .expected("the end of the line")
                    .hint("each attribute and block ends its line, with no comma"));
            }
        }
    }

    fn attribute(&mut self, name: Token) -> Result<Attribute> {
        let expr = self.expression()?;
        Ok(Attribute {
            name: self.text(name).into(),
            name_span: self.span(name),
            expr,
            span: self.span_from(name),
        })
    }

    fn block(&mut self, kind: Token) -> Result<Block> {
        let mut labels = Vec::new();
        while matches!(self.peek().sign, Sign::Name | Sign::OpenQuote) {
            labels.push(self.label()?);
        }
        let header = self.span_from(kind);
        let open =
            self.expect(Sign::OpenBrace, if labels.is_empty() { "`=` or `{`" } else { "`{`" })?;
        let (attributes, blocks) = if self.peek().sign == Sign::Name {
            let name = self.take();
            self.expect(Sign::Assign, "`=`").map_err(one_line_hint)?;
            (vec![self.attribute(name)?], Vec::new())
        } else {
            self.items()?
        };
        self.close(open, Sign::CloseBrace, "`}`").map_err(|error| {
            if self.peek().sign == Sign::End { error } else { one_line_hint(error) }
        })?;
        let body = Body { attributes, blocks, span: self.span_from(open) };
        Ok(Block { kind: self.text(kind).into(), labels, body, header, span: self.span_from(kind) })
    }

    fn label(&mut self) -> Result<Label> {
        let first = self.take();
        let mut text = String::new();
        if first.sign == Sign::Name {
            text.push_str(self.text(first));
        } else {
            while self.peek().sign == Sign::Text {
                let token = self.take();
                text.push_str(&self.unescape(token, true)?);
            }
            self.expect(Sign::CloseQuote, "plain text in a block's label")?;
        }
        Ok(Label { text: text.into(), span: self.span_from(first) })
    }
}

fn one_line_hint(error: Diagnostic) -> Diagnostic {
    error.hint("a block on one line holds one attribute; for more, start a new line after `{`")
}
