//! The grammar of strings, heredocs and template files.

use stead_core::{Result, Span};

use super::lexer::{Sign, Token};
use super::parser::Parser;
use super::tree::{Expr, For, Node};
use crate::Name;

/// A template is read flat first, since `~` and `<<-` work across its directives.
enum Piece {
    Text(String),
    Value(Expr),
    If(Expr),
    For(Option<Name>, Name, Expr),
    Else,
    EndIf,
    EndFor,
}

type Pieces = std::iter::Peekable<std::vec::IntoIter<(Piece, Token)>>;

impl Parser<'_> {
    pub(super) fn lone_template(mut self) -> Result<Expr> {
        let first = self.peek();
        let node = self.string(Token { end: first.start, sign: Sign::Text, ..first })?;
        Ok(self.finish(first, node))
    }

    /// What follows `open`, with the sign that closes it.
    pub(super) fn string(&mut self, open: Token) -> Result<Node> {
        let mut pieces = self.pieces(open.sign == Sign::OpenQuote)?;
        if self.text(open).starts_with("<<-") {
            remove_indent(&mut pieces);
        }
        if let [(Piece::Value(only), _)] = &pieces[..] {
            return Ok(Node::Wrapped(only.clone()));
        }
        let mut pieces = pieces.into_iter().peekable();
        let node = self.sequence(&mut pieces)?;
        match pieces.next() {
            Some((_, token)) => {
                Err(self.error(token, "this directive has no `if` or `for` to belong to"))
            }
            None => Ok(node),
        }
    }

    fn pieces(&mut self, quoted: bool) -> Result<Vec<(Piece, Token)>> {
        let mut pieces = Vec::new();
        let mut strip_next = false;
        loop {
            let token = self.take();
            let strip = std::mem::take(&mut strip_next);
            if token.sign == Sign::Text {
                let text = self.unescape(token, quoted)?;
                pieces.push((
                    Piece::Text(if strip { text.trim_start().to_owned() } else { text }),
                    token,
                ));
                continue;
            }
            let piece = match token.sign {
                Sign::Interpolation => Piece::Value(self.expression()?),
                Sign::Directive => self.directive()?,
                _ => return Ok(pieces),
            };
            if let (true, Some((Piece::Text(text), _))) =
                (self.text(token).ends_with('~'), pieces.last_mut())
            {
                text.truncate(text.trim_end().len());
            }
            let close = self.close(token, Sign::EndSequence, "`}`").map_err(|error| {
                error.hint(
                    "to keep `${` or `%{` as text, as for a shell script, write `$${` or `%%{`",
                )
            })?;
            strip_next = self.text(close).starts_with('~');
            pieces.push((piece, Token { end: close.end, ..token }));
        }
    }

    fn directive(&mut self) -> Result<Piece> {
        Ok(if self.eat_word("if") {
            Piece::If(self.expression()?)
        } else if self.eat_word("for") {
            let (key_name, value_name, collection) = self.loop_head()?;
            Piece::For(key_name, value_name, collection)
        } else if self.eat_word("else") {
            Piece::Else
        } else if self.eat_word("endif") {
            Piece::EndIf
        } else if self.eat_word("endfor") {
            Piece::EndFor
        } else {
            return Err(self
                .expected("`if`, `else`, `endif`, `for` or `endfor`")
                .hint("to keep `%{` as text, write `%%{`"));
        })
    }

    /// The pieces up to the next that ends a directive.
    fn sequence(&mut self, pieces: &mut Pieces) -> Result<Node> {
        let mut parts = Vec::new();
        while let Some((piece, token)) = pieces
            .next_if(|(piece, _)| !matches!(piece, Piece::Else | Piece::EndIf | Piece::EndFor))
        {
            let node = match piece {
                Piece::Text(mut text) => {
                    while let Some((Piece::Text(more), _)) =
                        pieces.next_if(|(p, _)| matches!(p, Piece::Text(_)))
                    {
                        text.push_str(&more);
                    }
                    if parts.is_empty() && pieces.peek().is_none() {
                        return Ok(Node::Literal(text.into()));
                    }
                    Node::Literal(text.into())
                }
                Piece::Value(expr) => {
                    parts.push(expr);
                    continue;
                }
                opening => self.nested(|parser| parser.directive_body(opening, token, pieces))?,
            };
            parts.push(Expr::new(node, self.span(token)));
        }
        Ok(if parts.is_empty() { Node::Literal("".into()) } else { Node::Template(parts) })
    }

    fn directive_body(
        &mut self,
        opening: Piece,
        token: Token,
        pieces: &mut Pieces,
    ) -> Result<Node> {
        let span: Span = self.span(token);
        let body = Expr::new(self.sequence(pieces)?, span.clone());
        let otherwise = match (&opening, pieces.peek()) {
            (Piece::If(_), Some((Piece::Else, _))) => {
                pieces.next();
                self.sequence(pieces)?
            }
            _ => Node::Literal("".into()),
        };
        match (opening, pieces.next()) {
            (Piece::If(condition), Some((Piece::EndIf, _))) => Ok(Node::Conditional {
                condition,
                then: body,
                otherwise: Expr::new(otherwise, span),
            }),
            (Piece::For(key_name, value_name, collection), Some((Piece::EndFor, _))) => {
                let each = For {
                    key_name,
                    value_name,
                    collection,
                    key: None,
                    value: body,
                    group: false,
                    condition: None,
                };
                Ok(Node::Join(Expr::new(Node::For(each), span)))
            }
            (Piece::If(_), _) => Err(self.error(token, "this `if` has no `%{ endif }`")),
            _ => Err(self.error(token, "this `for` has no `%{ endfor }`")),
        }
    }

    /// Backslashes are special only between quotes.
    pub(super) fn unescape(&self, token: Token, quoted: bool) -> Result<String> {
        let mut rest = self.text(token);
        let mut text = String::with_capacity(rest.len());
        while let Some(at) = rest.find(['\\', '$', '%']) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            let (character, length) = match rest.as_bytes() {
                [b'\\', ..] if quoted => escape(rest).ok_or_else(|| {
                    let start = token.end - rest.len();
                    self.error(Token { start, end: start + 2, ..token }, "invalid escape sequence")
                        .hint(r"write `\\` for a backslash, as in a Windows path or a regular expression")
                })?,
                [a, b, b'{', ..] if a == b && *a != b'\\' => (char::from(*a), 2),
                bytes => (char::from(bytes[0]), 1),
            };
            text.push(character);
            rest = &rest[length..];
        }
        text.push_str(rest);
        Ok(text)
    }
}

/// The character that `text` starts with an escape for, and the length of that escape.
fn escape(text: &str) -> Option<(char, usize)> {
    let coded = |length: usize| {
        let digits = text.get(2..length).filter(|digits| !digits.starts_with('+'))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
    };
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        byte @ (b'"' | b'\\') => Some((char::from(*byte), 2)),
        b'u' => coded(6),
        b'U' => coded(10),
        _ => None,
    }
}

/// Takes the smallest indent off every line but the blank ones. As in OpenTofu, a line whose
/// preceding line end was stripped by `~` does not count as a line, and keeps its indent.
fn remove_indent(pieces: &mut [(Piece, Token)]) {
    let (mut lines, mut smallest, mut starts_line) = (Vec::new(), usize::MAX, true);
    for (piece, _) in pieces {
        let Piece::Text(text) = piece else {
            if std::mem::take(&mut starts_line) {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim().is_empty()) {
            smallest = smallest.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
        starts_line = ends_line;
    }
    for line in lines {
        *line = line.chars().skip(smallest).collect();
    }
}
