//! The first version of HCL, in which the CLI configuration is written. JSON is a part of it.

use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source, Span};

const MAX_DEPTH: usize = 32;

/// `a "b" { … }` is read as `a = { b = { … } }`.
pub(super) enum Node {
    Text(String),
    List(Vec<Node>),
    Object(Vec<Member>),
}

pub(super) struct Member {
    pub(super) name: String,
    pub(super) span: Span,
    pub(super) value: Node,
}

impl Member {
    /// In JSON, a repeated block is a list of objects.
    pub(super) fn members(&self) -> impl Iterator<Item = &Member> {
        self.value.items().iter().flat_map(|item| match item {
            Node::Object(members) => &members[..],
            _ => &[],
        })
    }

    pub(super) fn get(&self, name: &str) -> Option<&Member> {
        self.members().find(|member| member.name == name)
    }

    pub(super) fn error(&self, complaint: &str) -> Diagnostic {
        Diagnostic::error(format!("`{}` {complaint}", self.name)).at(&self.span).without_quote()
    }

    pub(super) fn text(&self) -> Result<&str> {
        let Node::Text(text) = &self.value else { return Err(self.error("must be a string")) };
        Ok(text)
    }

    pub(super) fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| self.error(&format!("needs `{name}`")))?.text()
    }

    pub(super) fn count(&self, name: &str) -> Result<Option<u32>> {
        let count = |it: &Member| {
            it.text()?.parse().map_err(|_| it.error("must be a whole number, and not negative"))
        };
        self.get(name).map(count).transpose()
    }

    pub(super) fn texts(&self, name: &str) -> Result<Vec<String>> {
        let Some(member) = self.get(name) else { return Ok(Vec::new()) };
        let text = |item: &Node| match item {
            Node::Text(text) => Ok(text.clone()),
            _ => Err(member.error("must be a list of strings")),
        };
        member.value.items().iter().map(text).collect()
    }
}

impl Node {
    fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }
}

pub(super) fn parse(source: &Arc<Source>) -> Result<Vec<Member>> {
    let mut parser = Parser { source, rest: source.text() };
    let is_json = parser.eat("{");
    let members = parser.members(is_json, MAX_DEPTH)?;
    if parser.peek().is_empty() { Ok(members) } else { Err(parser.expected("the end of the file")) }
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    rest: &'a str,
}

impl Parser<'_> {
    /// What follows the spaces, commas and comments.
    fn peek(&mut self) -> &str {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            let comments = [("#", "\n"), ("//", "\n"), ("/*", "*/")];
            let Some((_, end)) = comments.iter().find(|it| self.rest.starts_with(it.0)) else {
                return self.rest;
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, after)| after);
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.peek();
        self.rest.strip_prefix(symbol).map(|after| self.rest = after).is_some()
    }

    fn here(&mut self) -> Span {
        let at = self.source.text().len() - self.peek().len();
        self.source.span(at..at)
    }

    /// The line is not quoted, since it may hold a token.
    fn expected(&mut self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("expected {what}")).at(&self.here()).without_quote()
    }

    fn word(&mut self) -> Result<String> {
        if self.peek().starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
            let text = strings.next().and_then(Result::ok);
            let text = text.ok_or_else(|| self.expected("a string that ends on its line"))?;
            self.rest = &self.rest[strings.byte_offset()..];
            return Ok(text);
        }
        let after =
            self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
        let word = self.rest[..self.rest.len() - after.len()].to_owned();
        self.rest = after;
        if word.is_empty() { Err(self.expected("a name or a value")) } else { Ok(word) }
    }

    fn members(&mut self, in_braces: bool, room: usize) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        while !if in_braces { self.eat("}") } else { self.peek().is_empty() } {
            members.push(self.member(room)?);
        }
        Ok(members)
    }

    fn member(&mut self, room: usize) -> Result<Member> {
        let room = room.checked_sub(1).ok_or_else(|| self.expected("fewer levels"))?;
        let (span, name) = (self.here(), self.word()?);
        let value = if self.eat("=") || self.eat(":") || self.peek().starts_with('{') {
            self.value(room)?
        } else {
            Node::Object(vec![self.member(room)?])
        };
        Ok(Member { name, span, value })
    }

    fn value(&mut self, room: usize) -> Result<Node> {
        if self.eat("{") {
            return self.members(true, room).map(Node::Object);
        }
        if !self.eat("[") {
            return self.word().map(Node::Text);
        }
        let (room, mut items) =
            (room.checked_sub(1).ok_or_else(|| self.expected("fewer levels"))?, Vec::new());
        while !self.eat("]") {
            items.push(self.value(room)?);
        }
        Ok(Node::List(items))
    }
}
