//! The part of planning that follows from a schema alone.

use stead_hcl::{Path, Value};

use crate::schema::Block;
use crate::{Object, PlanRequest, Planned, Schema};

/// `config`, with the prior value wherever the user leaves a computed field to the provider.
/// Write-only fields are null.
pub fn proposed_new(block: &Block, prior: Option<&Value>, config: &Value) -> Value {
    propose(block, prior, &block.without_write_only(config))
}

fn propose(block: &Block, prior: Option<&Value>, config: &Value) -> Value {
    let Some(prior) = prior.filter(|_| config.as_entries().is_some()) else {
        return config.clone();
    };
    block.build(|name, field| {
        let own = config.get(name).cloned().unwrap_or_else(|| field.absent());
        match (prior.get(name), &field.nested) {
            (Some(prior), _) if field.computed && field.is_absent(&own) => prior.clone(),
            (Some(prior), Some(nested)) => nested.map(&own, |step, item| {
                let partner = nested.partner(step, item, prior);
                propose(&nested.block, partner.map(|(_, prior)| prior), item)
            }),
            _ => own,
        }
    })
}

/// Fills in defaults, makes the computed fields of new objects and blocks unknown, and lists the
/// fields marked [`replaces`](crate::schema::Field::replaces). Providers refine it.
pub fn plan_by_schema(schema: &Schema, request: &PlanRequest<'_>) -> Planned {
    let prior = request.prior.map(|prior| &prior.value);
    let value = fill(&schema.block, prior, request.proposed);
    let mut requires_replace = Vec::new();
    if let Some(prior) = prior {
        find_replacing(&schema.block, &Path::root(), prior, &value, &mut requires_replace);
    }
    let private = request.prior.map(|prior| prior.private.clone()).unwrap_or_default();
    Planned { object: Object { value, private }, requires_replace, notes: Vec::new() }
}

fn fill(block: &Block, prior: Option<&Value>, proposed: &Value) -> Value {
    if proposed.as_entries().is_none() {
        return proposed.clone();
    }
    block.build(|name, field| {
        let own = proposed.get(name).cloned().unwrap_or_else(|| field.absent());
        match (&field.default, &field.nested) {
            (Some(default), _) if own.is_null() => default.clone(),
            _ if field.computed && prior.is_none() && field.is_absent(&own) => {
                Value::unknown(field.ty.clone())
            }
            (_, Some(nested)) => nested.map(&own, |step, item| {
                let partner = prior.and_then(|prior| nested.partner(step, item, prior.get(name)?));
                fill(&nested.block, partner.map(|(_, prior)| prior), item)
            }),
            _ => own,
        }
    })
}

fn find_replacing(block: &Block, at: &Path, prior: &Value, new: &Value, found: &mut Vec<Path>) {
    for (name, field) in block.fields() {
        let (old, new) =
            (prior.get(name).unwrap_or(&Value::NULL), new.get(name).unwrap_or(&Value::NULL));
        if old == new || field.is_absent(old) && field.is_absent(new) {
            continue;
        }
        let path = at.attr(name.clone());
        match &field.nested {
            _ if field.replaces => found.push(path),
            Some(nested) => {
                for (step, item) in nested.items(new) {
                    let Some((old_step, old)) = nested.partner(step.as_ref(), item, old) else {
                        continue;
                    };
                    let at = step.clone().map_or_else(|| path.clone(), |step| path.join(step));
                    let before = found.len();
                    find_replacing(&nested.block, &at, old, item, found);
                    // A path must lead to the difference in both values.
                    if old_step != step && found.len() > before {
                        found.truncate(before);
                        found.push(path.clone());
                    }
                }
            }
            None => {}
        }
    }
}
