//! `moved`, `removed` and `import` blocks.

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_hcl::{Block, Expr, Step};
use stead_provider::Mode;

use super::reader::{Reader, labels, traversal};
use super::{Module, Provisioning};
use crate::address::{Key, ResourceAddr, Target};

/// Both addresses start at the module that holds the block.
pub(crate) struct Moved {
    pub(crate) span: Span,
    pub(crate) from: Target,
    pub(crate) to: Target,
}

pub(crate) struct Removed {
    pub(crate) span: Span,
    /// From the root module, with no keys.
    pub(crate) from: Target,
    pub(crate) destroy: bool,
    pub(crate) provisioning: Provisioning,
}

pub(crate) struct Import {
    pub(crate) span: Span,
    /// The block that `to` names.
    pub(crate) block: ResourceAddr,
    pub(crate) to: Expr,
    pub(crate) id: Expr,
    pub(crate) provider: Option<super::ProviderChoice>,
    pub(crate) for_each: Option<Expr>,
}

pub(super) fn add_block(module: &mut Module, block: &Block, found: &mut Diagnostics) -> Result<()> {
    labels(block, [])?;
    let (mut reader, span) = (Reader::new(block, found), block.header.clone());
    match &*block.kind {
        "moved" => module.moved.extend(moved(&mut reader, span)?),
        "removed" => module.removed.extend(removed(module, &mut reader, span)?),
        _ if module.caller.is_some() => {
            return Err(Diagnostic::error("`import` blocks belong in the root module"));
        }
        _ => module.imports.extend(import(&mut reader, span)?),
    }
    reader.finish();
    Ok(())
}

fn target(reader: &mut Reader<'_>, name: &'static str) -> Result<Option<Target>> {
    let Some(expr) = reader.required(name) else { return Ok(None) };
    Target::from_traversal(&traversal(&expr)?).map(Some)
}

fn moved(reader: &mut Reader<'_>, span: Span) -> Result<Option<Moved>> {
    let (Some(from), Some(to)) = (target(reader, "from")?, target(reader, "to")?) else {
        return Ok(None);
    };
    match (&from, &to) {
        _ if from == to => Err(Diagnostic::error("`from` and `to` are the same")),
        (Target::Resource(from), Target::Resource(to))
            if from.resource.mode != to.resource.mode =>
        {
            Err(Diagnostic::error("a resource cannot become a data source, nor the reverse"))
        }
        (Target::Resource(from), _) if from.resource.mode == Mode::Ephemeral => {
            Err(Diagnostic::error("an ephemeral resource is not stored, so it cannot be moved"))
        }
        (Target::Module(_), Target::Resource(_)) | (Target::Resource(_), Target::Module(_)) => {
            Err(Diagnostic::error("`from` and `to` must both be modules or both be resources"))
        }
        _ => Ok(Some(Moved { span, from, to })),
    }
}

fn removed(module: &Module, reader: &mut Reader<'_>, span: Span) -> Result<Option<Removed>> {
    let provisioning = Provisioning::decode_for_destroy(reader);
    let destroy = reader.block("lifecycle").and_then(|lifecycle| {
        let mut reader = Reader::new(&lifecycle, reader.found);
        let destroy = reader.flag("destroy");
        reader.finish();
        destroy
    });
    let Some(from) = target(reader, "from")? else { return Ok(None) };
    let is_block = match &from {
        Target::Module(module) => module.unkeyed() == *module,
        Target::Resource(it) => {
            it.key == Key::None
                && it.resource.block() == *it.resource
                && it.resource.mode == Mode::Managed
        }
    };
    if !is_block {
        return Err(Diagnostic::error("`from` must name a resource or module block, with no key"));
    }
    Ok(Some(Removed {
        span,
        from: from.within(&module.addr),
        destroy: destroy == Some(true),
        provisioning,
    }))
}

fn import(reader: &mut Reader<'_>, span: Span) -> Result<Option<Import>> {
    let provider = reader.with("provider", super::ProviderChoice::from_expr);
    let for_each = reader.expr("for_each");
    let (Some(to), Some(id)) = (reader.required("to"), reader.required("id")) else {
        return Ok(None);
    };
    let steps = crate::eval::address_steps(&to, &mut |_| Ok(Step::Index(0)))?;
    match Target::from_steps(&steps) {
        Some(Target::Resource(it)) if it.resource.mode == Mode::Managed => {
            Ok(Some(Import { span, block: it.resource.block(), to, id, provider, for_each }))
        }
        _ => Err(Diagnostic::error("`to` must be the address of a resource").at(to.span())),
    }
}
