//! Evaluates the `import` blocks of one resource.

use std::collections::BTreeMap;

use stead_core::{Diagnostic, Result, Span};
use stead_hcl::Type;

use crate::config::{Import, ROOT};
use crate::eval::{Each, Evaluation, Place, address_steps};
use crate::graph::Block;
use crate::{InstanceAddr, Target};

/// The id for each instance, and the block that gives it.
pub(super) fn evaluate<'a>(
    evaluation: &Evaluation<'a>,
    block: &Block<'_>,
) -> Result<BTreeMap<InstanceAddr, (String, &'a Span)>> {
    let mut ids = BTreeMap::new();
    let imports = evaluation.graph.config.root().imports.iter();
    for import in imports.filter(|import| import.block == *block.addr) {
        let place = Place::new(evaluation, &evaluation.frames(ROOT)[0]);
        let all = import.for_each.as_ref().map(|expr| Each::entries(expr, &place)).transpose()?;
        for each in all.unwrap_or_else(|| vec![Each::None]) {
            let (addr, id) = evaluate_one(import, &place.with_each(&each))?;
            if ids.insert(addr.clone(), (id, &import.span)).is_some() {
                return Err(Diagnostic::error(format!("{addr} is imported twice")).at(&import.span));
            }
        }
    }
    Ok(ids)
}

fn evaluate_one(import: &Import, place: &Place<'_>) -> Result<(InstanceAddr, String)> {
    let steps = address_steps(&import.to, &mut |key| place.key_step(key))?;
    let id =
        import.id.evaluate(place)?.convert(&Type::String).ok().filter(|id| id.marks().is_empty());
    match (Target::from_steps(&steps), id.as_ref().and_then(|id| id.as_str())) {
        (Some(Target::Resource(addr)), Some(id)) if !id.is_empty() => Ok((addr, id.to_owned())),
        _ => Err(Diagnostic::error(
            "`id` must be a known string, and not empty, sensitive or ephemeral",
        )
        .at(import.id.span())),
    }
}
