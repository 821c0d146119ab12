//! Takes the arguments of a block one by one, and refuses what is left.

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_hcl::{Attribute, Block, Body, Expr, Marks, Name, Traversal, Type, Value, is_identifier};

use super::Condition;

pub(super) struct Reader<'a> {
    body: Body,
    header: Span,
    known: Vec<&'static str>,
    pub(super) found: &'a mut Diagnostics,
}

impl<'a> Reader<'a> {
    pub(super) fn new(block: &Block, found: &'a mut Diagnostics) -> Self {
        Self { body: block.body.clone(), header: block.header.clone(), known: Vec::new(), found }
    }

    pub(super) fn expr(&mut self, name: &'static str) -> Option<Expr> {
        self.known.push(name);
        let position = self.body.attributes.iter().position(|it| &*it.name == name)?;
        Some(self.body.attributes.remove(position).expr)
    }

    pub(super) fn required(&mut self, name: &'static str) -> Option<Expr> {
        let expr = self.expr(name);
        if expr.is_none() {
            self.found.push(missing_argument(name).at(&self.header));
        }
        expr
    }

    /// An argument that `read` understands. One that it does not is reported.
    pub(super) fn with<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Expr) -> Result<T>,
    ) -> Option<T> {
        let expr = self.expr(name)?;
        self.found.keep(read(&expr).map_err(|error| error.at(expr.span())))
    }

    pub(super) fn text(&mut self, name: &'static str) -> Option<String> {
        self.with(name, text)
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Option<bool> {
        self.with(name, |expr| constant(expr, &Type::Bool))?.as_bool()
    }

    pub(super) fn marks(&mut self) -> Marks {
        let mut mark = |name, mark| if self.flag(name) == Some(true) { mark } else { Marks::NONE };
        mark("sensitive", Marks::SENSITIVE) | mark("ephemeral", Marks::EPHEMERAL)
    }

    pub(super) fn depends_on(&mut self) -> Vec<Traversal> {
        let read = |expr: &Expr| list(expr)?.iter().map(traversal).collect();
        self.with("depends_on", read).unwrap_or_default()
    }

    pub(super) fn blocks(&mut self, kind: &'static str) -> Vec<Block> {
        self.known.push(kind);
        self.body.blocks.extract_if(.., |block| &*block.kind == kind).collect()
    }

    /// The block of a kind that has no labels and may be given once.
    pub(super) fn block(&mut self, kind: &'static str) -> Option<Block> {
        let mut blocks = self.blocks(kind).into_iter();
        let first = blocks.next()?;
        self.found.keep(labels(&first, []));
        for again in blocks {
            self.found.push(duplicate(&format!("`{kind}`"), &again.header, &first.header));
        }
        Some(first)
    }

    pub(super) fn conditions(&mut self, kind: &'static str) -> Vec<Condition> {
        let blocks = self.blocks(kind);
        let read = |block: &Block| {
            self.found.keep(labels(block, []));
            let mut reader = Reader::new(block, self.found);
            let (test, message) = (reader.required("condition"), reader.required("error_message"));
            reader.finish();
            Some(Condition { test: test?, message: message? })
        };
        blocks.iter().filter_map(read).collect()
    }

    /// Refuses arguments and blocks that are part of the language but not built.
    pub(super) fn refuse(&mut self, names: &[&'static str]) {
        for name in names {
            let argument = self.expr(name).map(|expr| expr.span().clone());
            let blocks = self.blocks(name).into_iter().map(|block| block.header);
            for span in argument.into_iter().chain(blocks) {
                self.found.push(unsupported(&format!("`{name}`")).at(&span));
            }
        }
    }

    /// What has not been taken.
    pub(super) fn rest(self) -> Body {
        self.body
    }

    /// The arguments that have not been taken. Blocks are refused.
    pub(super) fn rest_arguments(mut self) -> Vec<Attribute> {
        let arguments = std::mem::take(&mut self.body.attributes);
        self.finish();
        arguments
    }

    pub(super) fn finish(self) {
        let arguments = self.body.attributes.iter().map(|it| ("argument", &it.name, &it.name_span));
        let blocks = self.body.blocks.iter().map(|it| ("block", &it.kind, &it.header));
        for (noun, name, span) in arguments.chain(blocks) {
            let error = Diagnostic::error(format!("unknown {noun} `{name}`")).at(span);
            self.found.push(match noun {
                _ if !self.known.contains(&&**name) => error.suggest(name, self.known.clone()),
                "block" => error.hint(format!("it is an argument: write `{name} = …`")),
                _ => error.hint(format!("it is a block: write `{name} {{ … }}`")),
            });
        }
    }
}

pub(super) fn missing_argument(name: &str) -> Diagnostic {
    Diagnostic::error(format!("the argument `{name}` is required"))
}

pub(super) fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} is not supported yet"))
}

pub(super) fn duplicate(what: &str, again: &Span, first: &Span) -> Diagnostic {
    Diagnostic::error(format!("{what} is declared twice"))
        .at(again)
        .detail(format!("The first is at {first}."))
}

/// The labels of `block`, which must be names and as many as `meanings`.
pub(super) fn labels<const N: usize>(block: &Block, meanings: [&str; N]) -> Result<[Name; N]> {
    let names: Vec<Name> = block.labels.iter().map(|label| label.text.clone()).collect();
    let names: [Name; N] = names.try_into().map_err(|_| {
        let form: String = meanings.iter().flat_map(|meaning| [" \"", meaning, "\""]).collect();
        Diagnostic::error(format!("a `{}` block has the wrong number of labels", block.kind))
            .at(&block.header)
            .hint(format!("write `{}{form} {{`", block.kind))
    })?;
    match block.labels.iter().find(|label| !is_identifier(&label.text)) {
        Some(label) => Err(invalid_name(&label.text).at(&label.span)),
        None => Ok(names),
    }
}

pub(super) fn invalid_name(text: &str) -> Diagnostic {
    Diagnostic::error(format!("`{text}` is not a valid name"))
        .hint("a name starts with a letter or `_`, and goes on with letters, digits, `_` and `-`")
}

pub(super) fn constant(expr: &Expr, ty: &Type) -> Result<Value> {
    expr.constant()?.convert(ty).map_err(|error| Diagnostic::from(error).at(expr.span()))
}

pub(super) fn text(expr: &Expr) -> Result<String> {
    Ok(constant(expr, &Type::String)?.as_str().unwrap_or_default().to_owned())
}

pub(super) fn list(expr: &Expr) -> Result<Vec<Expr>> {
    let items = expr.as_list().map(<[_]>::to_vec);
    items.ok_or_else(|| Diagnostic::error("a list in brackets is needed here").at(expr.span()))
}

pub(super) fn pairs(expr: &Expr) -> Result<Vec<(Expr, Expr)>> {
    let items = expr.as_map().map(<[_]>::to_vec);
    items.ok_or_else(|| Diagnostic::error("a map in braces is needed here").at(expr.span()))
}

/// A reference with constant keys. Files from before Terraform 0.12 put it in quotes.
pub(super) fn traversal(expr: &Expr) -> Result<Traversal> {
    let quoted = || {
        let source = stead_core::Source::new("reference", expr.constant().ok()?.as_str()?);
        let mut traversal = stead_hcl::parse_expression(&source).ok()?.as_traversal()?;
        traversal.span = expr.span().clone();
        Some(traversal)
    };
    expr.as_traversal().or_else(quoted).ok_or_else(|| {
        Diagnostic::error("a plain reference is needed here, with no calculation").at(expr.span())
    })
}
