//! `override.tf` and `*_override.tf`, whose blocks amend those of the other files.

use stead_core::{Diagnostic, Result};
use stead_hcl::{Block, Body};

pub(super) fn is_override(stem: &str) -> bool {
    stem == "override" || stem.ends_with("_override")
}

pub(super) fn apply(blocks: &mut Vec<Block>, amendment: Block) -> Result<()> {
    match &*amendment.kind {
        "locals" => amendment.body.attributes.into_iter().try_for_each(|local| {
            let all = blocks.iter_mut().filter(|block| &*block.kind == "locals");
            let mut all = all.flat_map(|block| &mut block.body.attributes);
            let base = all.find(|base| base.name == local.name);
            *base.ok_or_else(|| nothing_to_amend().at(&local.name_span))? = local.clone();
            Ok(())
        }),
        "terraform" => {
            for base in blocks.iter_mut().filter(|block| &*block.kind == "terraform") {
                remove_amended(&mut base.body, &amendment.body);
            }
            blocks.push(amendment);
            Ok(())
        }
        kind @ ("moved" | "removed" | "import" | "check") => {
            Err(Diagnostic::error(format!("`{kind}` blocks cannot be in an override file")))
        }
        kind => {
            match blocks.iter_mut().find(|base| identity(base) == identity(&amendment)) {
                Some(base) => merge(&mut base.body, amendment.body),
                None if kind == "provider" => blocks.push(amendment),
                None => return Err(nothing_to_amend()),
            }
            Ok(())
        }
    }
}

fn nothing_to_amend() -> Diagnostic {
    Diagnostic::error("there is nothing of this name for the override file to amend")
}

fn identity(block: &Block) -> Vec<&str> {
    let alias = block
        .body
        .attributes
        .iter()
        .filter(|it| (&*block.kind, &*it.name) == ("provider", "alias"));
    let labels = block.labels.iter().map(|label| &*label.text);
    [&*block.kind].into_iter().chain(labels).chain(alias.map(|it| it.expr.span().text())).collect()
}

/// These blocks are amended argument by argument. Any other kind is replaced as a whole.
fn merges(block: &Block) -> bool {
    matches!(&*block.kind, "lifecycle" | "required_providers")
}

fn kind(block: &Block) -> &str {
    match (&*block.kind, block.labels.first()) {
        ("dynamic", Some(label)) => &label.text,
        ("cloud", _) => "backend",
        (kind, _) => kind,
    }
}

fn remove_amended(base: &mut Body, amendment: &Body) {
    base.attributes.retain(|old| amendment.attributes.iter().all(|new| new.name != old.name));
    base.blocks.retain_mut(|old| {
        match amendment.blocks.iter().find(|new| kind(new) == kind(old)) {
            Some(new) if merges(new) => {
                remove_amended(&mut old.body, &new.body);
                true
            }
            new => new.is_none(),
        }
    });
}

fn merge(base: &mut Body, amendment: Body) {
    remove_amended(base, &amendment);
    base.attributes.extend(amendment.attributes);
    for new in amendment.blocks {
        match base.blocks.iter_mut().find(|old| merges(old) && old.kind == new.kind) {
            Some(old) => merge(&mut old.body, new.body),
            None => base.blocks.push(new),
        }
    }
}
