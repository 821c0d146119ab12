//! The `backend` and `encryption` blocks, which are read before anything else of the files.

use std::cell::OnceCell;

use stead_backends::Settings;
use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Block, Context, Scope, Traversal, Value, parse_expression};

use super::reader::{Reader, duplicate, labels};
use super::{Ask, Assignment, Early, encryption, files, variables};
use crate::{Encryption, Engine};

/// What the root module says of its state. No other block of its files need be valid.
pub struct StorageBlocks<'a> {
    engine: &'a Engine,
    assignments: &'a [Assignment],
    ask: Option<&'a Ask<'a>>,
    /// Those inside the `terraform` blocks.
    blocks: Vec<Block>,
    context: Context,
    early: OnceCell<Result<Early<'a>>>,
}

impl<'a> StorageBlocks<'a> {
    pub fn load(
        engine: &'a Engine,
        assignments: &'a [Assignment],
        ask: Option<&'a Ask<'a>>,
    ) -> Result<Self> {
        let blocks = files::settings_blocks(&engine.dir, &["backend", "cloud", "encryption"])?;
        let context = engine.function_context();
        Ok(Self { engine, assignments, ask, blocks, context, early: OnceCell::new() })
    }

    fn only(&self, kinds: &[&str]) -> Result<Option<&Block>> {
        let mut found = self.blocks.iter().filter(|block| kinds.contains(&&*block.kind));
        match (found.next(), found.next()) {
            (Some(first), Some(again)) => {
                Err(duplicate(&format!("`{}`", kinds[0]), &again.header, &first.header))
            }
            (first, _) => Ok(first),
        }
    }

    /// `None` if there is no block.
    pub fn backend(&self) -> Result<Option<Settings>> {
        let Some(block) = self.only(&["backend", "cloud"])? else { return Ok(None) };
        let evaluate = |expr: &stead_hcl::Expr| match expr.evaluate(self)? {
            value if value.deep_marks().is_empty() && value.is_wholly_known() => Ok(value),
            _ => Err(Diagnostic::error(
                "a backend's settings cannot be sensitive, ephemeral or unknown",
            )
            .at(expr.span())
            .detail("They are stored in the folder `.terraform`.")
            .hint("give credentials in the backend's environment variables")),
        };
        settings(block, &evaluate).map(Some)
    }

    /// With what `TF_ENCRYPTION` adds.
    pub fn encryption(&self) -> Result<Encryption> {
        encryption::decode(self.only(&["encryption"])?, &self.engine.env, self)
    }
}

impl Scope for StorageBlocks<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        let early = self.early.get_or_init(|| Early::load(self.engine, self.assignments, self.ask));
        early.as_ref().map_err(Clone::clone)?.resolve(reference)
    }

    fn context(&self) -> &Context {
        &self.context
    }
}

fn settings(
    block: &Block,
    evaluate: &dyn Fn(&stead_hcl::Expr) -> Result<Value>,
) -> Result<Settings> {
    let [kind] =
        if &*block.kind == "cloud" { [block.kind.clone()] } else { labels(block, ["TYPE"])? };
    let mut settings = Settings::new(&kind).map_err(|error| error.at(&block.header))?;
    for argument in &block.body.attributes {
        settings.set(&argument.name, &evaluate(&argument.expr)?, Some(&argument.name_span))?;
    }
    match block.body.blocks.first() {
        Some(inner) => Err(Diagnostic::error(format!("unknown block `{}`", inner.kind))
            .at(&inner.header)
            .hint(format!("a backend has only arguments: write `{} = {{ … }}`", inner.kind))),
        None => Ok(settings),
    }
}

/// Takes these blocks from a `terraform` block. Only the root module's count, and only for a
/// command that uses the state; but a misspelt argument is wrong anywhere.
pub(super) fn check(reader: &mut Reader<'_>) {
    reader.blocks("cloud");
    reader.blocks("encryption");
    for block in reader.blocks("backend") {
        if block.labels.first().is_none_or(|kind| Settings::new(&kind.text).is_ok()) {
            reader.found.keep(settings(&block, &|_| Ok(Value::UNKNOWN)));
        }
    }
}

/// Applies one `-backend-config`: `NAME=VALUE`, or a file of such lines.
pub(crate) fn amend(settings: &mut Settings, engine: &Engine, option: &str) -> Result<()> {
    if let Some((name, text)) = option.split_once('=') {
        let value = if settings.takes_text(name)? {
            text.into()
        } else {
            let expr = parse_expression(&Source::new("-backend-config", text));
            expr.and_then(|it| it.constant()).map_err(Diagnostic::without_quote)?
        };
        return settings.set(name, &value, None);
    }
    if option.is_empty() {
        return Ok(());
    }
    let values = variables::read_values(&crate::under(&engine.dir, option));
    let values = values.map_err(Diagnostic::without_quote)?;
    values.iter().try_for_each(|(name, value, span)| settings.set(name, value, Some(span)))
}
