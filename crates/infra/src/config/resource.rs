//! `resource`, `data` and `ephemeral` blocks.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_hcl::{Block, Body, Expr, Path, Traversal};
use stead_provider::Mode;

use super::reader::{Reader, labels, list, traversal};
use super::{Condition, ProviderChoice, ProviderName, Provisioning, Repeat, decode};
use crate::address::{ModuleAddr, ResourceAddr};

pub(crate) struct Resource {
    /// Its modules have no keys.
    pub(crate) addr: Arc<ResourceAddr>,
    pub(crate) span: Span,
    pub(crate) provider: ProviderName,
    /// Picks the instance of a provider block with `for_each`.
    pub(crate) provider_key: Option<Expr>,
    /// The position of the `check` block that it is in.
    pub(crate) check: Option<usize>,
    pub(crate) repeat: Repeat,
    pub(crate) depends_on: Vec<Traversal>,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) provisioning: Provisioning,
    /// What the provider's schema describes.
    pub(crate) body: Body,
}

#[derive(Default)]
pub(crate) struct Lifecycle {
    pub(crate) create_before_destroy: bool,
    pub(crate) prevent_destroy: bool,
    pub(crate) ignore_changes: IgnoreChanges,
    pub(crate) replace_triggered_by: Vec<Expr>,
    pub(crate) preconditions: Vec<Condition>,
    pub(crate) postconditions: Vec<Condition>,
}

pub(crate) enum IgnoreChanges {
    All,
    Paths(Vec<(Path, Span)>),
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        Self::Paths(Vec::new())
    }
}

pub(super) fn decode(
    module: &ModuleAddr,
    mode: Mode,
    block: &Block,
    found: &mut Diagnostics,
) -> Result<Resource> {
    let [type_name, name] = labels(block, ["TYPE", "NAME"])?;
    let mut reader = Reader::new(block, found);
    let provisioning = if mode == Mode::Managed {
        Provisioning::decode(&mut reader)
    } else {
        Provisioning::default()
    };
    let (provider, provider_key) = match reader.with("provider", ProviderChoice::from_expr) {
        Some(choice) => (choice.name, choice.key),
        None => (ProviderName::implied_by(&type_name), None),
    };
    let written = reader.block("lifecycle").map(|block| lifecycle(mode, &block, reader.found));
    let (lifecycle, enabled) = written.unwrap_or_default();
    Ok(Resource {
        addr: Arc::new(ResourceAddr { module: module.clone(), mode, type_name, name }),
        span: block.header.clone(),
        provider,
        provider_key,
        check: None,
        repeat: decode::repeat(&mut reader, enabled)?,
        depends_on: reader.depends_on(),
        lifecycle,
        provisioning,
        body: reader.rest(),
    })
}

/// The settings, and the expression of `enabled`.
fn lifecycle(mode: Mode, block: &Block, found: &mut Diagnostics) -> (Lifecycle, Option<Expr>) {
    let mut reader = Reader::new(block, found);
    let mut lifecycle = Lifecycle {
        preconditions: reader.conditions("precondition"),
        postconditions: reader.conditions("postcondition"),
        ..Lifecycle::default()
    };
    if mode == Mode::Managed {
        lifecycle.create_before_destroy = reader.flag("create_before_destroy") == Some(true);
        lifecycle.prevent_destroy = reader.flag("prevent_destroy") == Some(true);
        lifecycle.ignore_changes =
            reader.with("ignore_changes", ignore_changes).unwrap_or_default();
        lifecycle.replace_triggered_by =
            reader.with("replace_triggered_by", list).unwrap_or_default();
    }
    let enabled = reader.expr("enabled");
    reader.finish();
    (lifecycle, enabled)
}

fn ignore_changes(expr: &Expr) -> Result<IgnoreChanges> {
    if expr.as_keyword() == Some("all") {
        return Ok(IgnoreChanges::All);
    }
    let path = |item: &Expr| traversal(item).map(|reference| (reference.to_path(), reference.span));
    let paths = list(expr)?.iter().map(path).collect::<Result<_, Diagnostic>>();
    paths.map(IgnoreChanges::Paths)
}
