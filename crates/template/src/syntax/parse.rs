//! Builds our tree with minijinja's parser.

use std::ops::Range;
use std::sync::Arc;

use minijinja::machinery::{self, ast};
use minijinja::syntax::SyntaxConfig;

use super::tree::{Argument, Expr, For, Macro, Need, Node, Stmt, Target, Template};
use super::{Dialect, RenderOptions, chains, literal};
use crate::Str;

/// What is wrong, and where in the text.
pub(super) type Result<T> = std::result::Result<T, (String, Range<usize>)>;

/// Parses `text` from the offset `start`.
pub(super) fn parse(
    text: &str,
    start: usize,
    dialect: Dialect,
    options: &RenderOptions,
) -> Result<Template> {
    let masked = literal::mask(&text[start..]);
    let failure = |error: minijinja::Error| {
        let range = error.range().unwrap_or(0..masked.len());
        (
            error.detail().unwrap_or("syntax error").to_owned(),
            start + range.start..start + range.end,
        )
    };
    let mut builder = Builder {
        text,
        start,
        masked: &masked,
        dialect,
        keeps_backslashes: dialect == Dialect::Expression,
        embeds: dialect == Dialect::Condition,
        variables: Vec::new(),
        template: Template {
            body: Vec::new(),
            blocks: Vec::new(),
            needs: Vec::new(),
            mutates: false,
            newline: options.newline_sequence.clone(),
            final_newlines: 0,
        },
    };
    let mut body = Vec::new();
    let is_expression = matches!(dialect, Dialect::Expression | Dialect::Condition);
    let syntax = syntax(options).map_err(|_| ("the delimiters clash".to_owned(), 0..1))?;
    if let Some(at) = chains::overlong(&masked, is_expression, syntax.clone()) {
        let text = "this chain of operators or of `elif` is too long".to_owned();
        return Err((text, start + at.start..start + at.end));
    } else if is_expression {
        body.push(Stmt::Emit(builder.expr(&machinery::parse_expr(&masked).map_err(failure)?)?));
    } else {
        builder.statement(&machinery::parse(&masked, "", syntax).map_err(failure)?, &mut body)?;
        let ending = &text[text.trim_end_matches(['\r', '\n']).len().max(start)..];
        builder.template.final_newlines = ending.matches('\n').count();
    }
    Ok(Template { body, ..builder.template })
}

fn syntax(options: &RenderOptions) -> std::result::Result<SyntaxConfig, minijinja::Error> {
    let mask = literal::mask;
    SyntaxConfig::builder()
        .block_delimiters(mask(&options.block_start_string), mask(&options.block_end_string))
        .variable_delimiters(
            mask(&options.variable_start_string),
            mask(&options.variable_end_string),
        )
        .comment_delimiters(mask(&options.comment_start_string), mask(&options.comment_end_string))
        .trim_blocks(options.trim_blocks)
        .lstrip_blocks(options.lstrip_blocks)
        .build()
}

pub(super) struct Builder<'a> {
    pub(super) text: &'a str,
    start: usize,
    masked: &'a str,
    dialect: Dialect,
    pub(super) keeps_backslashes: bool,
    /// Whether a string literal here may be a template.
    pub(super) embeds: bool,
    /// Every variable met so far.
    pub(super) variables: Vec<Str>,
    pub(super) template: Template,
}

impl Builder<'_> {
    pub(super) fn range(&self, span: machinery::Span) -> Range<usize> {
        self.start + span.start_offset as usize..self.start + span.end_offset as usize
    }

    /// The offset in the text of `part`, which the parser cut from the masked text.
    fn offset(&self, part: &str) -> usize {
        (self.start + part.as_ptr().addr()).wrapping_sub(self.masked.as_ptr().addr())
    }

    pub(super) fn range_of(&self, part: &str) -> Range<usize> {
        self.offset(part)..self.offset(part).wrapping_add(part.len())
    }

    fn body(&mut self, statements: &[ast::Stmt<'_>]) -> Result<Vec<Stmt>> {
        let mut body = Vec::new();
        statements.iter().try_for_each(|statement| self.statement(statement, &mut body))?;
        Ok(body)
    }

    fn statement(&mut self, statement: &ast::Stmt<'_>, body: &mut Vec<Stmt>) -> Result<()> {
        let built = match statement {
            ast::Stmt::Template(template) => {
                body.extend(self.body(&template.children)?);
                return Ok(());
            }
            ast::Stmt::EmitRaw(raw) if raw.raw.is_empty() => return Ok(()),
            ast::Stmt::EmitRaw(raw) => {
                let text = self.text.get(self.range_of(raw.raw)).unwrap_or(raw.raw);
                Stmt::Text(literal::with_newlines(text, &self.template.newline).into())
            }
            ast::Stmt::EmitExpr(emit) => {
                self.keeps_backslashes = self.dialect == Dialect::Inline;
                let expr = self.expr(&emit.expr)?;
                self.keeps_backslashes = false;
                Stmt::Emit(expr)
            }
            ast::Stmt::ForLoop(each) => Stmt::For(Arc::new(For {
                target: self.target(&each.target)?,
                items: self.expr(&each.iter)?,
                filter: self.optional(each.filter_expr.as_ref())?,
                recursive: each.recursive,
                body: self.body(&each.body)?,
                otherwise: self.body(&each.else_body)?,
            })),
            ast::Stmt::IfCond(choice) => Stmt::If {
                condition: self.expr(&choice.expr)?,
                then: self.body(&choice.true_body)?,
                otherwise: self.body(&choice.false_body)?,
            },
            ast::Stmt::WithBlock(with) => {
                let bind = |(target, value): &_| Ok((self.target(target)?, self.expr(value)?));
                let bindings = with.assignments.iter().map(bind).collect::<Result<_>>()?;
                Stmt::With { bindings, body: self.body(&with.body)? }
            }
            ast::Stmt::Set(set) => {
                Stmt::Set { target: self.target(&set.target)?, value: self.expr(&set.expr)? }
            }
            ast::Stmt::SetBlock(set) => Stmt::Set {
                target: self.target(&set.target)?,
                value: self.captured(&set.body, set.filter.as_ref(), set.span())?,
            },
            ast::Stmt::FilterBlock(block) => {
                Stmt::Emit(self.captured(&block.body, Some(&block.filter), block.span())?)
            }
            ast::Stmt::AutoEscape(block) => {
                return Err(("`autoescape` is not supported yet".into(), self.range(block.span())));
            }
            ast::Stmt::Block(block) => {
                let definition = self.definition(block.name, Vec::new(), &block.body)?;
                self.template.blocks.push(definition);
                Stmt::Block(block.name.into())
            }
            ast::Stmt::Import(import) => {
                Stmt::Set { target: self.target(&import.name)?, value: self.import(&import.expr)? }
            }
            ast::Stmt::FromImport(import) => return self.import_names(import, body),
            ast::Stmt::Extends(extends) => Stmt::Extends(self.expr(&extends.name)?),
            ast::Stmt::Include(include) => Stmt::Include {
                names: self.expr(&include.name)?,
                ignore_missing: include.ignore_missing,
            },
            ast::Stmt::Macro(definition) => Stmt::Macro(self.macro_definition(definition)?),
            ast::Stmt::CallBlock(block) => {
                let caller = Node::Caller(self.macro_definition(&block.macro_decl)?);
                let caller = self.at(caller, block.call.span());
                Stmt::Emit(self.call(&block.call, Some(Argument::Named("caller".into(), caller)))?)
            }
            ast::Stmt::Do(statement) => Stmt::Do(self.call(&statement.call, None)?),
        };
        body.push(built);
        Ok(())
    }

    fn import(&mut self, name: &ast::Expr<'_>) -> Result<Expr> {
        let node = Node::Import(self.expr(name)?);
        Ok(self.at(node, name.span()))
    }

    fn import_names(&mut self, import: &ast::FromImport<'_>, body: &mut Vec<Stmt>) -> Result<()> {
        for (name, alias) in &import.names {
            let key = self.at(Node::Constant(variable_name(name).into()), name.span());
            let member = Node::Member { object: self.import(&import.expr)?, key };
            let target = self.target(alias.as_ref().unwrap_or(name))?;
            body.push(Stmt::Set { target, value: self.at(member, name.span()) });
        }
        Ok(())
    }

    fn macro_definition(&mut self, definition: &ast::Macro<'_>) -> Result<Arc<Macro>> {
        let required = definition.args.len().saturating_sub(definition.defaults.len());
        let defaults =
            std::iter::repeat_n(None, required).chain(definition.defaults.iter().map(Some));
        let parameters = (definition.args.iter().zip(defaults))
            .map(|(name, default)| Ok((variable_name(name).into(), self.optional(default)?)))
            .collect::<Result<_>>()?;
        self.definition(definition.name, parameters, &definition.body)
    }

    fn definition(
        &mut self,
        name: &str,
        parameters: Vec<(Str, Option<Expr>)>,
        body: &[ast::Stmt<'_>],
    ) -> Result<Arc<Macro>> {
        let earlier = self.variables.len();
        let body = self.body(body)?;
        let uses = |name| self.variables[earlier..].iter().any(|used| used.as_str() == name);
        let (varargs, kwargs) = (uses("varargs"), uses("kwargs"));
        Ok(Arc::new(Macro { name: name.into(), parameters, varargs, kwargs, body }))
    }

    /// The output of `body`, passed through a chain of filters that has no input yet.
    fn captured(
        &mut self,
        body: &[ast::Stmt<'_>],
        filters: Option<&ast::Expr<'_>>,
        span: machinery::Span,
    ) -> Result<Expr> {
        let Some(ast::Expr::Filter(filter)) = filters else {
            let node = Node::Captured(self.body(body)?);
            return Ok(self.at(node, span));
        };
        let input = self.captured(body, filter.expr.as_ref(), span)?;
        self.apply(Need::Filter, filter.name, input, &filter.args)
    }

    fn target(&mut self, target: &ast::Expr<'_>) -> Result<Target> {
        Ok(match target {
            ast::Expr::GetAttr(attribute) => Target::Attribute {
                object: self.expr(&attribute.expr)?,
                name: attribute.name.into(),
            },
            ast::Expr::List(list) => Target::Unpack(
                list.items.iter().map(|item| self.target(item)).collect::<Result<_>>()?,
            ),
            _ => Target::Name(variable_name(target).into()),
        })
    }
}

pub(super) fn variable_name<'a>(expr: &ast::Expr<'a>) -> &'a str {
    if let ast::Expr::Var(variable) = expr { variable.id } else { "" }
}
