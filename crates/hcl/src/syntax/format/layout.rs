//! The spaces between tokens: indents, gaps and alignment. Lines are never joined or split.

use unicode_segmentation::UnicodeSegmentation;

use crate::syntax::lexer::{Sign, Token};
use crate::syntax::tree::Operator;

const INDENT: usize = 2;

/// A line is three cells, and the last two each line up with those of the lines around it.
#[derive(Default)]
struct Line<'a> {
    text: String,
    /// From the `=` on, unless the value goes on over further lines.
    assignment: Option<String>,
    comment: Option<String>,
    end: &'a str,
}

pub(super) fn lay_out(text: &str, tokens: &[Token]) -> String {
    let mut open = Vec::new();
    let lines = tokens.split_inclusive(|token| token.sign == Sign::Newline);
    let mut lines: Vec<_> = lines.map(|tokens| line(text, tokens, &mut open)).collect();
    align(&mut lines, |line| &mut line.assignment);
    align(&mut lines, |line| &mut line.comment);
    lines.iter().flat_map(|line| [&line.text, line.end]).collect()
}

/// `open` holds, for each level of indent, how many brackets its line left open.
fn line<'a>(text: &'a str, tokens: &[Token], open: &mut Vec<isize>) -> Line<'a> {
    let Some((end, mut tokens)) = tokens.split_last() else { return Line::default() };
    let mut line = Line { end: &text[end.range()], ..Line::default() };
    if let [before @ .., last] = tokens
        && !before.is_empty()
        && last.sign == Sign::Comment
        && !text[last.range()].starts_with("/*")
    {
        line.comment = Some(text[last.range()].to_owned());
        tokens = before;
    }
    if !tokens.is_empty() {
        line.text = " ".repeat(INDENT * level(net_brackets(tokens), open));
    }
    let equals = tokens.iter().position(|token| token.sign == Sign::Assign);
    if let Some(at) = equals.filter(|at| *at > 0 && net_brackets(&tokens[*at..]) == 0) {
        line.assignment = Some(spaced(text, &tokens[at..]));
        tokens = &tokens[..at];
    }
    line.text += &spaced(text, tokens);
    line
}

fn level(net: isize, open: &mut Vec<isize>) -> usize {
    let mut closed = -net;
    while closed > 0
        && let Some(last) = open.pop()
    {
        closed -= last;
        if closed < 0 {
            open.push(-closed);
        }
    }
    let level = open.len();
    open.extend((net > 0).then_some(net));
    level
}

fn align<'a>(lines: &mut [Line<'a>], cell: for<'l> fn(&'l mut Line<'a>) -> &'l mut Option<String>) {
    let width = |line: &Line<'_>| line.text.graphemes(true).count();
    let mut cells: Vec<_> = lines.iter_mut().map(|line| (cell(line).take(), line)).collect();
    for run in cells.chunk_by_mut(|(a, _), (b, _)| a.is_some() && b.is_some()) {
        let widest = run.iter().map(|(_, line)| width(line)).max().unwrap_or(0);
        for (cell, line) in run {
            if let Some(cell) = cell {
                line.text.extend([&" ".repeat(widest - width(line) + 1), &**cell]);
            }
        }
    }
}

fn bracket(sign: Sign) -> isize {
    match sign {
        Sign::OpenBrace
        | Sign::OpenBracket
        | Sign::OpenParen
        | Sign::Interpolation
        | Sign::Directive => 1,
        Sign::CloseBrace | Sign::CloseBracket | Sign::CloseParen | Sign::EndSequence => -1,
        _ => 0,
    }
}

fn net_brackets(tokens: &[Token]) -> isize {
    tokens.iter().map(|token| bracket(token.sign)).sum()
}

fn spaced(text: &str, tokens: &[Token]) -> String {
    let mut out = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let word = &text[token.range()];
        let before = index.checked_sub(1).map(|index| tokens[index].sign);
        out.push_str(word);
        if tokens.get(index + 1).is_some_and(|next| gap(before, token.sign, word, next.sign)) {
            out.push(' ');
        }
    }
    out
}

/// Whether a space goes between a token, whose text is `word`, and the next.
#[expect(clippy::match_same_arms, reason = "the order of the rules decides")]
fn gap(before: Option<Sign>, sign: Sign, word: &str, next: Sign) -> bool {
    use Sign::{
        Assign, Bang, CloseBrace, CloseHeredoc, CloseQuote, Colon, Comma, Directive, Dot,
        DoubleColon, Ellipsis, EndSequence, Interpolation, Name, Number, OpenBrace, OpenBracket,
        OpenHeredoc, OpenParen, OpenQuote, Question, Text,
    };
    match (sign, next) {
        (Name, OpenParen | DoubleColon)
        | (DoubleColon, Name)
        | (Dot, _)
        | (_, Dot | Comma | Ellipsis) => false,
        (Comma, _) => true,
        (Text | OpenQuote | OpenHeredoc | Bang, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        (Name, _) if word == "in" && before == Some(Name) => true,
        (_, OpenBracket) if matches!(sign, Name | Number) || bracket(sign) < 0 => false,
        // A minus with no operand before it is a sign.
        (Sign::Operator(Operator::Subtract), _) => !matches!(
            before,
            None | Some(
                OpenParen
                    | OpenBrace
                    | OpenBracket
                    | Assign
                    | Colon
                    | Comma
                    | Question
                    | Bang
                    | Sign::Operator(_)
            )
        ),
        (OpenBrace, CloseBrace) | (EndSequence, Interpolation | Directive) => false,
        (OpenBrace, _)
        | (_, CloseBrace)
        | (Interpolation | Directive, OpenBrace)
        | (CloseBrace, EndSequence) => true,
        _ => bracket(sign) <= 0 && bracket(next) >= 0,
    }
}
