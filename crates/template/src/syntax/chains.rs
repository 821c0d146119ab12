//! minijinja's parser bounds brackets and blocks, but recurses once for each link of a chain such
//! as `a + b + …` or `elif`.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

const MOST_TOKENS: usize = 1000;
const MOST_BRANCHES: usize = 300;

/// Where a chain in `text` grows too long, if one does.
pub(super) fn overlong(
    text: &str,
    is_expression: bool,
    syntax: SyntaxConfig,
) -> Option<Range<usize>> {
    // One count for each bracket, and for each `if`, that is open.
    let (mut tokens, mut branches) = (vec![0_usize], Vec::new());
    let mut starts_statement = false;
    for (token, span) in tokenize(text, is_expression, syntax).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart => tokens = vec![0],
            Token::Comma => *tokens.last_mut()? = 0,
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                *tokens.last_mut()? += 1;
                tokens.push(1);
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => drop(tokens.pop()),
            Token::Ident("if") if starts_statement => branches.push(1),
            Token::Ident("elif") if starts_statement => *branches.last_mut()? += 1,
            Token::Ident("endif") if starts_statement => drop(branches.pop()),
            _ => *tokens.last_mut()? += 1,
        }
        starts_statement = matches!(token, Token::BlockStart);
        if tokens.iter().sum::<usize>() > MOST_TOKENS
            || branches.iter().sum::<usize>() > MOST_BRANCHES
        {
            return Some(span.start_offset as usize..span.end_offset as usize);
        }
    }
    None
}
