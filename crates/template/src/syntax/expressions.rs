//! Builds the expressions of our tree from minijinja's.

use minijinja::machinery::{self, ast};

use super::literal;
use super::parse::{Builder, Result, variable_name};
use super::tree::{Argument, Arithmetic, Comparison, Expr, Need, Node};
use crate::library::{self, Family};
use crate::{Value, escapes, stack};

impl Builder<'_> {
    pub(super) fn at(&self, node: Node, span: machinery::Span) -> Expr {
        Expr { node: Box::new(node), range: self.range(span) }
    }

    pub(super) fn optional(&mut self, expr: Option<&ast::Expr<'_>>) -> Result<Option<Expr>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    fn list(&mut self, items: &[ast::Expr<'_>], tuple: bool) -> Result<Node> {
        let items = items.iter().map(|item| self.expr(item)).collect::<Result<_>>()?;
        Ok(Node::List { items, tuple })
    }

    pub(super) fn expr(&mut self, expr: &ast::Expr<'_>) -> Result<Expr> {
        stack::check().map_err(|_| ("it is nested too deeply".into(), self.range(expr.span())))?;
        let node = match expr {
            ast::Expr::Var(variable) => {
                self.variables.push(variable.id.into());
                Node::Variable(variable.id.into())
            }
            ast::Expr::Const(constant) => self.constant(constant)?,
            ast::Expr::Slice(slice) => Node::Slice {
                object: self.expr(&slice.expr)?,
                bounds: [
                    self.optional(slice.start.as_ref())?,
                    self.optional(slice.stop.as_ref())?,
                    self.optional(slice.step.as_ref())?,
                ],
            },
            ast::Expr::UnaryOp(unary) => match unary.op {
                ast::UnaryOpKind::Not => Node::Not(self.expr(&unary.expr)?),
                ast::UnaryOpKind::Neg => Node::Negative(self.expr(&unary.expr)?),
            },
            ast::Expr::BinOp(pair) => {
                binary(pair.op, self.expr(&pair.left)?, self.expr(&pair.right)?)
            }
            ast::Expr::Compare(chain) => {
                let link =
                    |link: &ast::CompareOp<'_>| Ok((comparison(link.op), self.expr(&link.expr)?));
                let links = chain.ops.iter().map(link).collect::<Result<_>>()?;
                Node::Compare(self.expr(&chain.expr)?, links)
            }
            ast::Expr::IfExpr(choice) => Node::Choice {
                condition: self.expr(&choice.test_expr)?,
                then: self.expr(&choice.true_expr)?,
                otherwise: self.optional(choice.false_expr.as_ref())?,
            },
            ast::Expr::Filter(filter) => {
                let input = self.optional(filter.expr.as_ref())?;
                let input =
                    input.unwrap_or_else(|| self.at(Node::Constant(Value::None), expr.span()));
                return self.apply(Need::Filter, filter.name, input, &filter.args);
            }
            ast::Expr::Test(test) => {
                let input = self.expr(&test.expr)?;
                return self.apply(Need::Test, test.name, input, &test.args);
            }
            ast::Expr::GetAttr(attribute) => {
                let node = Box::new(Node::Constant(attribute.name.into()));
                let key = Expr { node, range: self.range_of(attribute.name) };
                Node::Member { object: self.expr(&attribute.expr)?, key }
            }
            ast::Expr::GetItem(item) => Node::Member {
                object: self.expr(&item.expr)?,
                key: self.expr(&item.subscript_expr)?,
            },
            ast::Expr::Call(call) => return self.call(call, None),
            ast::Expr::List(list) => self.list(&list.items, false)?,
            ast::Expr::Tuple(tuple) => self.list(&tuple.items, true)?,
            ast::Expr::Map(map) => {
                let entry = |(key, value)| Ok((self.expr(key)?, self.expr(value)?));
                Node::Dict(map.keys.iter().zip(&map.values).map(entry).collect::<Result<_>>()?)
            }
        };
        Ok(self.at(node, expr.span()))
    }

    fn constant(&self, constant: &ast::Spanned<ast::Const>) -> Result<Node> {
        let (value, range) = (&constant.value, self.range(constant.span()));
        if value.as_str().is_some() {
            let text = literal::contents(self.text.get(range).unwrap_or_default());
            let text = literal::with_newlines(&text, &self.template.newline);
            let text = if self.keeps_backslashes { text } else { escapes::in_literal(&text) };
            let is_template = self.embeds && text.contains("{{") && text.contains("}}");
            return Ok(if is_template {
                Node::Embedded(text.into())
            } else {
                Node::Constant(text.into())
            });
        }
        Ok(Node::Constant(match value.kind() {
            minijinja::value::ValueKind::Bool => value.is_true().into(),
            _ if value.is_integer() => {
                value.as_i64().ok_or(("the number does not fit 64 bits".into(), range))?.into()
            }
            _ => f64::try_from(value.clone()).ok().into(),
        }))
    }

    pub(super) fn apply(
        &mut self,
        need: Need,
        name: &str,
        input: Expr,
        arguments: &[ast::CallArg<'_>],
    ) -> Result<Expr> {
        let range = self.range_of(name);
        let arguments = self.arguments(arguments)?;
        let family = if let Need::Test = need { Family::Test } else { Family::Filter };
        self.template.needs.push((need, name.into(), range.clone()));
        match library::builtin_name(name) {
            "map" => self.need(Need::Filter, arguments.first()),
            "select" | "reject" => self.need(Need::Test, arguments.first()),
            "selectattr" | "rejectattr" => self.need(Need::Test, arguments.get(1)),
            _ => {}
        }
        Ok(Expr {
            node: Box::new(Node::Apply {
                callee: library::Callee::new(family, name),
                input,
                arguments,
            }),
            range,
        })
    }

    /// Notes the filter, test or lookup that `argument` names, if it is a literal.
    fn need(&mut self, need: Need, argument: Option<&Argument>) {
        if let Some(Argument::Positional(expr)) = argument
            && let Node::Constant(Value::Str(name)) = &*expr.node
        {
            self.template.needs.push((need, name.clone(), expr.range.clone()));
        }
    }

    pub(super) fn call(
        &mut self,
        call: &ast::Spanned<ast::Call<'_>>,
        extra: Option<Argument>,
    ) -> Result<Expr> {
        let is_lookup = matches!(variable_name(&call.expr), "lookup" | "query" | "q");
        let embeds = self.embeds;
        self.embeds |= is_lookup;
        let mut arguments = self.arguments(&call.args)?;
        self.embeds = embeds;
        arguments.extend(extra);
        if is_lookup {
            self.need(Need::Lookup, arguments.first());
        }
        let node = if let ast::Expr::GetAttr(method) = &call.expr {
            self.template.mutates |= library::is_mutator(method.name);
            Node::Method { object: self.expr(&method.expr)?, name: method.name.into(), arguments }
        } else {
            Node::Call { callee: self.expr(&call.expr)?, arguments }
        };
        Ok(self.at(node, call.span()))
    }

    fn arguments(&mut self, arguments: &[ast::CallArg<'_>]) -> Result<Vec<Argument>> {
        let argument = |argument: &ast::CallArg<'_>| match argument {
            ast::CallArg::Pos(expr) => self.expr(expr).map(Argument::Positional),
            ast::CallArg::Kwarg(name, expr) => {
                Ok(Argument::Named((*name).into(), self.expr(expr)?))
            }
            ast::CallArg::PosSplat(expr) => self.expr(expr).map(Argument::Spread),
            ast::CallArg::KwargSplat(expr) => self.expr(expr).map(Argument::SpreadNamed),
        };
        arguments.iter().map(argument).collect()
    }
}

fn binary(operator: ast::BinOpKind, left: Expr, right: Expr) -> Node {
    use ast::BinOpKind as Kind;
    let compare = |comparison, left, right| Node::Compare(left, vec![(comparison, right)]);
    match operator {
        Kind::Eq => compare(Comparison::Equal, left, right),
        Kind::Ne => compare(Comparison::NotEqual, left, right),
        Kind::Lt => compare(Comparison::Less, left, right),
        Kind::Lte => compare(Comparison::LessOrEqual, left, right),
        Kind::Gt => compare(Comparison::Greater, left, right),
        Kind::Gte => compare(Comparison::GreaterOrEqual, left, right),
        Kind::In => compare(Comparison::In, left, right),
        Kind::ScAnd => Node::And(left, right),
        Kind::ScOr => Node::Or(left, right),
        Kind::Concat => Node::Concat(left, right),
        Kind::Add => Node::Arithmetic(Arithmetic::Add, left, right),
        Kind::Sub => Node::Arithmetic(Arithmetic::Subtract, left, right),
        Kind::Mul => Node::Arithmetic(Arithmetic::Multiply, left, right),
        Kind::Div => Node::Arithmetic(Arithmetic::Divide, left, right),
        Kind::FloorDiv => Node::Arithmetic(Arithmetic::FloorDivide, left, right),
        Kind::Rem => Node::Arithmetic(Arithmetic::Remainder, left, right),
        Kind::Pow => Node::Arithmetic(Arithmetic::Power, left, right),
    }
}

fn comparison(operator: ast::CompareOpKind) -> Comparison {
    match operator {
        ast::CompareOpKind::Eq => Comparison::Equal,
        ast::CompareOpKind::Ne => Comparison::NotEqual,
        ast::CompareOpKind::Lt => Comparison::Less,
        ast::CompareOpKind::Lte => Comparison::LessOrEqual,
        ast::CompareOpKind::Gt => Comparison::Greater,
        ast::CompareOpKind::Gte => Comparison::GreaterOrEqual,
        ast::CompareOpKind::In => Comparison::In,
        ast::CompareOpKind::NotIn => Comparison::NotIn,
    }
}
