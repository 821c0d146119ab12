//! Gives what a provider says a place in the user's files.

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_hcl::{Body, Step};
use stead_provider::{Call, Object, Observer, Problem, Problems};

use super::decode::block_kind;
use crate::graph::Block;
use crate::{Engine, Event, ObjectAddr};

type Checkpoint<'a> = dyn Fn(Option<&Object>) -> Result<()> + Sync + 'a;

#[derive(Clone, Copy)]
pub(crate) struct Reporter<'a> {
    engine: &'a Engine,
    addr: Option<&'a ObjectAddr>,
    /// The header and body of the block.
    block: Option<(&'a Span, &'a Body)>,
    checkpoint: Option<&'a Checkpoint<'a>>,
    /// See [`Call::follows_foreign_changes`].
    pub(crate) follows_foreign_changes: bool,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        addr: Option<&'a ObjectAddr>,
        block: Option<(&'a Span, &'a Body)>,
    ) -> Self {
        Self { engine, addr, block, checkpoint: None, follows_foreign_changes: false }
    }

    pub(crate) fn of(
        engine: &'a Engine,
        block: &'a Block<'a>,
        addr: Option<&'a ObjectAddr>,
    ) -> Self {
        Self::new(engine, addr, block.text())
    }

    pub(crate) fn with_checkpoint(self, checkpoint: &'a Checkpoint<'a>) -> Self {
        Self { checkpoint: Some(checkpoint), ..self }
    }

    pub(crate) fn call(&self) -> Call<'_> {
        Call::new(&self.engine.cancel, self)
    }

    pub(crate) fn run<T>(
        &self,
        operation: impl FnOnce(Call<'_>) -> Result<T, Problems>,
    ) -> Result<T, Diagnostics> {
        operation(self.call()).map_err(|problems| self.place_all(problems))
    }

    pub(crate) fn place_all(&self, problems: Problems) -> Diagnostics {
        let mut found: Diagnostics = problems.0.into_iter().map(|it| self.place(it)).collect();
        if !found.has_errors() {
            found.push(
                self.place(Diagnostic::error("the provider failed and gave no reason").into()),
            );
        }
        found
    }

    fn place(&self, Problem { diagnostic, path }: Problem) -> Diagnostic {
        let span = self.block.map(|(header, body)| locate(header, body, path.steps()));
        self.engine.outside.secrets.mask_finding(&diagnostic).maybe_at(span)
    }
}

/// As far along `steps` as the text goes.
fn locate<'a>(header: &'a Span, body: &'a Body, steps: &[Step]) -> &'a Span {
    let Some((Step::Attr(name) | Step::Key(name), rest)) = steps.split_first() else {
        return header;
    };
    if let Some(argument) = body.attribute(name) {
        return argument.expr.span();
    }
    let (index, rest) = match rest {
        [Step::Index(index), rest @ ..] => (*index, rest),
        _ => (0, rest),
    };
    // Positions after a `dynamic` block are not known here, so that block stands for them.
    let mut blocks = body.blocks.iter().filter(|block| block_kind(block) == name).enumerate();
    match blocks.find(|(at, block)| *at == index || &*block.kind == "dynamic") {
        Some((_, block)) => {
            let content = block.body.blocks.first().filter(|_| &*block.kind == "dynamic");
            locate(&block.header, &content.unwrap_or(block).body, rest)
        }
        None => header,
    }
}

impl Observer for Reporter<'_> {
    fn progress(&self, message: &str) {
        if let Some(addr) = self.addr {
            self.engine.events.emit(Event::Progress {
                addr: addr.clone(),
                message: self.engine.outside.secrets.mask(message),
            });
        }
    }

    fn warn(&self, warning: Problem) {
        self.engine.warn(self.addr.into_iter().fold(self.place(warning), Diagnostic::context));
    }

    fn follows_foreign_changes(&self) -> bool {
        self.follows_foreign_changes
    }

    fn checkpoint(&self, object: Option<&Object>) -> Result<()> {
        let outside = || Diagnostic::error("the provider made a checkpoint outside an apply");
        self.checkpoint.ok_or_else(outside)?(object)
    }
}
