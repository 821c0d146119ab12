//! Text to tokens. Only spaces and tabs are dropped, so the formatter can use them too.

use std::ops::Range;

use stead_core::{Diagnostic, Result};

use super::parser::Input;
use super::tree::Operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Name,
    Number,
    Newline,
    /// Without the line end that may follow it.
    Comment,
    Operator(Operator),
    Bang,
    Assign,
    Arrow,
    Question,
    Colon,
    DoubleColon,
    Comma,
    Dot,
    Ellipsis,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenQuote,
    CloseQuote,
    /// With its line end.
    OpenHeredoc,
    CloseHeredoc,
    /// Literal text of a template: one line at most.
    Text,
    /// `${` or `${~`
    Interpolation,
    /// `%{` or `%{~`
    Directive,
    /// `}` or `~}`
    EndSequence,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub(super) sign: Sign,
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Token {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Longer signs come before those that they start with.
const PUNCTUATION: &[(&str, Sign)] = &[
    ("\n", Sign::Newline),
    ("\r\n", Sign::Newline),
    ("==", Sign::Operator(Operator::Equal)),
    ("=>", Sign::Arrow),
    ("=", Sign::Assign),
    ("...", Sign::Ellipsis),
    (".", Sign::Dot),
    (",", Sign::Comma),
    ("(", Sign::OpenParen),
    (")", Sign::CloseParen),
    ("[", Sign::OpenBracket),
    ("]", Sign::CloseBracket),
    ("::", Sign::DoubleColon),
    (":", Sign::Colon),
    ("?", Sign::Question),
    ("!=", Sign::Operator(Operator::NotEqual)),
    ("!", Sign::Bang),
    ("||", Sign::Operator(Operator::Or)),
    ("&&", Sign::Operator(Operator::And)),
    ("<=", Sign::Operator(Operator::LessOrEqual)),
    ("<", Sign::Operator(Operator::Less)),
    (">=", Sign::Operator(Operator::GreaterOrEqual)),
    (">", Sign::Operator(Operator::Greater)),
    ("+", Sign::Operator(Operator::Add)),
    ("-", Sign::Operator(Operator::Subtract)),
    ("*", Sign::Operator(Operator::Multiply)),
    ("/", Sign::Operator(Operator::Divide)),
    ("%", Sign::Operator(Operator::Remainder)),
];

/// What the lexer is inside of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode<'a> {
    Code,
    Sequence,
    Quoted,
    Heredoc(&'a str),
    TemplateFile,
}

/// Whether `text` can be written as a name without quotes.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

fn name_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return 0;
    }
    text.find(|c| c != '-' && !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let (mut at, mut end) = (0, 0);
    loop {
        at += match text.as_bytes()[at..] {
            [b'.', ..] => {
                at += 1;
                continue;
            }
            [b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return end,
        };
        end = at;
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

pub(super) fn tokenize<'a>(input: &Input<'a>, mode: Mode<'a>) -> Result<Vec<Token>> {
    let mut lexer = Lexer { input, at: 0, tokens: Vec::new(), open: Vec::new() };
    while lexer.at < input.text.len() {
        match lexer.open.last().map_or(mode, |(inner, _)| *inner) {
            Mode::Code | Mode::Sequence => lexer.code()?,
            template => lexer.template(template)?,
        }
    }
    if let Some((mode @ (Mode::Quoted | Mode::Heredoc(_)), _)) = lexer.open.last() {
        return Err(lexer.unclosed(*mode));
    }
    lexer.emit(Sign::End, 0);
    Ok(lexer.tokens)
}

struct Lexer<'a, 'i> {
    input: &'i Input<'a>,
    at: usize,
    tokens: Vec<Token>,
    /// Each with the place of the sign that opened it.
    open: Vec<(Mode<'a>, Range<usize>)>,
}

impl<'a> Lexer<'a, '_> {
    fn rest(&self) -> &'a str {
        &self.input.text[self.at..]
    }

    fn emit(&mut self, sign: Sign, length: usize) {
        self.tokens.push(Token { sign, start: self.at, end: self.at + length });
        self.at += length;
    }

    fn enter(&mut self, mode: Mode<'a>, sign: Sign, length: usize) {
        self.open.push((mode, self.at..self.at + length));
        self.emit(sign, length);
    }

    fn leave(&mut self, sign: Sign, length: usize) {
        self.open.pop();
        self.emit(sign, length);
    }

    fn error(&self, summary: impl Into<String>) -> Diagnostic {
        Diagnostic::error(summary).at(&self.input.span(self.at..self.at + 1))
    }

    fn unclosed(&self, mode: Mode<'_>) -> Diagnostic {
        let error = match mode {
            Mode::Heredoc(marker) => Diagnostic::error("this heredoc is never closed")
                .hint(format!("end it with a line that holds only `{marker}`")),
            _ => Diagnostic::error("this string is not closed on its line")
                .hint("add the closing `\"`; for several lines, use `\\n` or a heredoc (`<<EOT`)"),
        };
        error.at(&self.input.span(self.open.last().map_or(0..0, |(_, range)| range.clone())))
    }

    fn code(&mut self) -> Result<()> {
        let rest = self.rest();
        let in_sequence = matches!(self.open.last(), Some((Mode::Sequence, _)));
        match rest.as_bytes() {
            [b' ' | b'\t', ..] => self.at += 1,
            [b'#', ..] | [b'/', b'/', ..] => self.emit(Sign::Comment, first_line(rest).len()),
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(length) => self.emit(Sign::Comment, length + 4),
                None => {
                    return Err(self
                        .error("this comment is never closed")
                        .hint("end it with `*/`"));
                }
            },
            [b'0'..=b'9', ..] => self.emit(Sign::Number, number_length(rest)),
            [b'"', ..] => self.enter(Mode::Quoted, Sign::OpenQuote, 1),
            [b'<', b'<', ..] => self.heredoc()?,
            [b'{', ..] => self.enter(Mode::Code, Sign::OpenBrace, 1),
            [b'}', ..] if in_sequence => self.leave(Sign::EndSequence, 1),
            [b'~', b'}', ..] if in_sequence => self.leave(Sign::EndSequence, 2),
            [b'}', ..] => self.leave(Sign::CloseBrace, 1),
            _ => match name_length(rest) {
                0 => match PUNCTUATION.iter().find(|(text, _)| rest.starts_with(text)) {
                    Some((text, sign)) => self.emit(*sign, text.len()),
                    None => return Err(self.stray()),
                },
                length => self.emit(Sign::Name, length),
            },
        }
        Ok(())
    }

    fn stray(&self) -> Diagnostic {
        let found = self.rest().chars().next().unwrap_or_default();
        let error = self.error(if found.is_ascii_graphic() {
            format!("unexpected character `{found}`")
        } else {
            format!("unexpected character U+{:04X}", u32::from(found))
        });
        error.hint(match found {
            '\'' | '`' | '“' | '”' | '‘' | '’' => {
                "write strings between straight double quotes"
            }
            ';' => "put each attribute on a line of its own",
            '$' => "`${…}` belongs inside a string; elsewhere write the expression alone",
            '&' | '|' => "the logical operators are `&&` and `||`",
            '\r' => "save the file with LF or CRLF line ends",
            _ if found.is_whitespace() => "replace it with an ordinary space",
            _ => "remove it, or put it inside a string",
        })
    }

    fn heredoc(&mut self) -> Result<()> {
        let rest = self.rest();
        let line = first_line(rest);
        let marker = line[2..].strip_prefix('-').unwrap_or(&line[2..]);
        if !is_identifier(marker) {
            return Err(self.error("invalid start of a heredoc").hint(
                "write `<<EOT` or `<<-EOT`, with nothing after it on the line, not even a space",
            ));
        }
        let length = rest.find('\n').map_or(rest.len(), |at| at + 1);
        self.enter(Mode::Heredoc(marker), Sign::OpenHeredoc, length);
        Ok(())
    }

    fn template(&mut self, mode: Mode<'a>) -> Result<()> {
        let (rest, quoted) = (self.rest(), mode == Mode::Quoted);
        if let Mode::Heredoc(marker) = mode
            && self.input.text[..self.at].ends_with('\n')
            && first_line(rest).trim() == marker
        {
            self.leave(Sign::CloseHeredoc, first_line(rest).len());
            return Ok(());
        }
        let opener = 2 + usize::from(rest.as_bytes().get(2) == Some(&b'~'));
        match rest.as_bytes() {
            [b'$', b'{', ..] => self.enter(Mode::Sequence, Sign::Interpolation, opener),
            [b'%', b'{', ..] => self.enter(Mode::Sequence, Sign::Directive, opener),
            [b'"', ..] if quoted => self.leave(Sign::CloseQuote, 1),
            [b'\r' | b'\n', ..] if quoted => return Err(self.unclosed(mode)),
            _ => self.emit(Sign::Text, text_length(rest.as_bytes(), quoted)),
        }
        Ok(())
    }
}

fn text_length(text: &[u8], quoted: bool) -> usize {
    let mut at = 0;
    loop {
        at += match text[at..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [] | [b'$' | b'%', b'{', ..] => return at,
            [b'\\', b'"' | b'\\', ..] if quoted => 2,
            [b'"' | b'\r' | b'\n', ..] if quoted => return at,
            [b'\n', ..] => return at + 1,
            _ => 1,
        };
    }
}
