//! The grammar of expressions.

use stead_core::Result;

use super::lexer::{Sign, Token};
use super::parser::Parser;
use super::tree::{Accessor, Call, Expr, For, Node, Operator, Postfix, Traversal};
use crate::{Name, Number, Step, Value};

const STAR: Sign = Sign::Operator(Operator::Multiply);

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let first = parser.peek();
            let condition = parser.binary(0)?;
            if parser.eat(Sign::Question) {
                parser.conditional(first, condition)
            } else {
                Ok(condition)
            }
        })
    }

    fn conditional(&mut self, first: Token, condition: Expr) -> Result<Expr> {
        let then = self.expression()?;
        self.expect(Sign::Colon, "`:` and the result for a false condition")?;
        let otherwise = self.expression()?;
        Ok(self.finish(first, Node::Conditional { condition, then, otherwise }))
    }

    fn binary(&mut self, lowest: u8) -> Result<Expr> {
        let first = self.peek();
        let left = self.unary()?;
        let mut rest = Vec::new();
        while let Sign::Operator(operator) = self.peek().sign
            && operator.precedence() >= lowest
        {
            self.take();
            rest.push((operator, self.nested(|parser| parser.binary(operator.precedence() + 1))?));
        }
        Ok(if rest.is_empty() { left } else { self.finish(first, Node::Binary(left, rest)) })
    }

    fn unary(&mut self) -> Result<Expr> {
        let first = self.peek();
        let node = match first.sign {
            Sign::Bang => Node::Not,
            Sign::Operator(Operator::Subtract) => Node::Negate,
            _ => return self.term().and_then(|term| self.access(first, term)),
        };
        self.take();
        let operand = self.nested(Self::unary)?;
        Ok(self.finish(first, node(operand)))
    }

    fn term(&mut self) -> Result<Expr> {
        let first = self.peek();
        let parse = match first.sign {
            Sign::Number => {
                |parser: &mut Self, first| Ok(Node::Literal(parser.number(first)?.into()))
            }
            Sign::Name => Self::named,
            Sign::OpenQuote | Sign::OpenHeredoc => Self::string,
            Sign::OpenParen => Self::parenthesized,
            Sign::OpenBracket => Self::tuple,
            Sign::OpenBrace => Self::object,
            _ => return Err(self.expected("an expression")),
        };
        self.take();
        let lines_count_as_outside = first.sign == Sign::Name;
        let node = if lines_count_as_outside {
            parse(self, first)
        } else {
            self.with_lines(false, |parser| parse(parser, first))
        };
        Ok(self.finish(first, node?))
    }

    fn number(&self, token: Token) -> Result<Number> {
        Number::parse(self.text(token)).ok_or_else(|| {
            self.error(token, "invalid number").hint("a version or an address needs quotes")
        })
    }

    fn parenthesized(&mut self, open: Token) -> Result<Node> {
        let inner = self.expression()?;
        self.close(open, Sign::CloseParen, "`)`")?;
        Ok(Node::Wrapped(inner))
    }

    fn named(&mut self, first: Token) -> Result<Node> {
        Ok(match self.text(first) {
            _ if matches!(self.peek().sign, Sign::OpenParen | Sign::DoubleColon) => {
                return self.call(first);
            }
            "true" => Node::Literal(true.into()),
            "false" => Node::Literal(false.into()),
            "null" => Node::Literal(Value::NULL),
            root => Node::Reference(Traversal {
                root: root.into(),
                steps: Vec::new(),
                span: self.span(first),
            }),
        })
    }

    fn call(&mut self, first: Token) -> Result<Node> {
        let mut name = self.text(first).to_owned();
        while self.eat(Sign::DoubleColon) {
            name = format!("{name}::{}", self.name("a function's name")?);
        }
        let open = self.expect(Sign::OpenParen, "`(`")?;
        self.with_lines(false, |parser| {
            let (arguments, trailing_comma) = parser.separated(Sign::CloseParen)?;
            let expand = !trailing_comma && !arguments.is_empty() && parser.eat(Sign::Ellipsis);
            parser.close(open, Sign::CloseParen, if expand { "`)`" } else { "`,` or `)`" })?;
            Ok(Node::Call(Call { name: name.into(), arguments, expand }))
        })
    }

    /// Expressions between commas, and whether a comma ends them.
    fn separated(&mut self, close: Sign) -> Result<(Vec<Expr>, bool)> {
        let mut items = Vec::new();
        while ![close, Sign::End].contains(&self.peek().sign) {
            items.push(self.expression()?);
            if !self.eat(Sign::Comma) {
                return Ok((items, false));
            }
        }
        Ok((items, true))
    }

    fn tuple(&mut self, open: Token) -> Result<Node> {
        if self.eat_word("for") {
            return self.comprehension(open);
        }
        let (items, _) = self.separated(Sign::CloseBracket)?;
        self.close(open, Sign::CloseBracket, "`,` or `]`")?;
        Ok(Node::Tuple(items))
    }

    fn object(&mut self, open: Token) -> Result<Node> {
        if self.eat_word("for") {
            return self.comprehension(open);
        }
        self.with_lines(true, |parser| {
            let mut items = Vec::new();
            loop {
                while parser.eat(Sign::Newline) {}
                if matches!(parser.peek().sign, Sign::CloseBrace | Sign::End) {
                    break;
                }
                items.push((parser.key()?, parser.expression()?));
                if !parser.eat(Sign::Comma) && !parser.eat(Sign::Newline) {
                    break;
                }
            }
            parser.close(open, Sign::CloseBrace, "`,`, a new line or `}`")?;
            Ok(Node::Object(items))
        })
    }

    /// With the `=` or `:` after it.
    fn key(&mut self) -> Result<Expr> {
        let first = self.peek();
        let mut key = self.expression()?;
        if first.sign == Sign::Name && key.as_keyword().is_some() {
            key = self.finish(first, Node::Word(self.text(first).into()));
        }
        if !self.eat(Sign::Colon) {
            self.expect(Sign::Assign, "`=` after the key")?;
        }
        Ok(key)
    }

    /// `key, value in collection`
    pub(super) fn loop_head(&mut self) -> Result<(Option<Name>, Name, Expr)> {
        let (mut key_name, mut value_name) = (None, self.name("a name after `for`")?);
        if self.eat(Sign::Comma) {
            key_name = Some(std::mem::replace(&mut value_name, self.name("a second name")?));
        }
        if !self.eat_word("in") {
            return Err(self.expected("`in`"));
        }
        Ok((key_name, value_name, self.expression()?))
    }

    fn comprehension(&mut self, open: Token) -> Result<Node> {
        let (key_name, value_name, collection) = self.loop_head()?;
        self.expect(Sign::Colon, "`:`")?;
        let (mut key, mut value) = (None, self.expression()?);
        let makes_object = open.sign == Sign::OpenBrace;
        if makes_object {
            self.expect(Sign::Arrow, "`=>`")?;
            key = Some(std::mem::replace(&mut value, self.expression()?));
        }
        let group = makes_object && self.eat(Sign::Ellipsis);
        let condition = if self.eat_word("if") { Some(self.expression()?) } else { None };
        let (close, wanted) =
            if makes_object { (Sign::CloseBrace, "`}`") } else { (Sign::CloseBracket, "`]`") };
        self.close(open, close, wanted)?;
        Ok(Node::For(For { key_name, value_name, collection, key, value, group, condition }))
    }

    /// Joins the leading static steps to a reference, so that a scope sees them all at once.
    fn access(&mut self, first: Token, mut base: Expr) -> Result<Expr> {
        let mut postfixes = self.postfixes()?.into_iter().peekable();
        if let (Node::Reference(reference), Some(_)) = (base.node(), postfixes.peek()) {
            let mut reference = reference.clone();
            while let Some(Postfix::Static(accessor)) =
                postfixes.next_if(|p| matches!(p, Postfix::Static(_)))
            {
                reference.span = reference.span.to(&accessor.span);
                reference.steps.push(accessor);
            }
            let span = reference.span.clone();
            base = Expr::new(Node::Reference(reference), span);
        }
        let rest: Vec<_> = postfixes.collect();
        Ok(if rest.is_empty() { base } else { self.finish(first, Node::Access(base, rest)) })
    }

    fn postfixes(&mut self) -> Result<Vec<Postfix>> {
        let mut postfixes = Vec::new();
        loop {
            let first = self.peek();
            postfixes.push(if self.eat(Sign::Dot) {
                self.dotted(first)?
            } else if self.eat(Sign::OpenBracket) {
                self.bracketed(first)?
            } else {
                return Ok(postfixes);
            });
        }
    }

    /// The old splat, `.*`, reaches only over the dotted steps after it.
    fn dotted(&mut self, dot: Token) -> Result<Postfix> {
        if !self.eat(STAR) {
            return self.dotted_step(dot);
        }
        let (span, mut each) = (self.span_from(dot), Vec::new());
        while self.peek().sign == Sign::Dot {
            let dot = self.take();
            each.push(self.dotted_step(dot)?);
        }
        Ok(Postfix::Splat(each, span))
    }

    fn dotted_step(&mut self, dot: Token) -> Result<Postfix> {
        let step = if self.peek().sign == Sign::Number {
            let token = self.take();
            Step::Index(self.text(token).parse().map_err(|_| {
                self.error(token, "invalid index after `.`")
                    .hint("write indexes in brackets: `[0][1]`")
            })?)
        } else {
            Step::Attr(self.name("an attribute's name")?)
        };
        Ok(Postfix::Static(Accessor { step, span: self.span_from(dot) }))
    }

    fn bracketed(&mut self, open: Token) -> Result<Postfix> {
        if self.eat(STAR) {
            self.close(open, Sign::CloseBracket, "`]`")?;
            let span = self.span_from(open);
            return Ok(Postfix::Splat(self.nested(Self::postfixes)?, span));
        }
        let key = self.with_lines(false, |parser| {
            let key = parser.expression()?;
            parser.close(open, Sign::CloseBracket, "`]`").map(|_| key)
        })?;
        let Node::Literal(literal) = key.node() else { return Ok(Postfix::Index(key)) };
        let index = literal.as_i64().and_then(|index| index.try_into().ok()).map(Step::Index);
        Ok(match index.or_else(|| literal.as_name().cloned().map(Step::Key)) {
            Some(step) => Postfix::Static(Accessor { step, span: self.span_from(open) }),
            None => Postfix::Index(key),
        })
    }
}
