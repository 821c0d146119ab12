//! `provisioner` and `connection` blocks, in a `resource` or a `removed` block.

use stead_core::{Diagnostic, Result, Span};
use stead_hcl::{Block, Body, Expr, Traversal};
use stead_provisioners::Kind;

use super::reader::{Reader, labels};
use crate::graph::in_body;

#[derive(Default)]
pub(crate) struct Provisioning {
    pub(crate) steps: Vec<Provisioner>,
    /// What the creation waits for.
    pub(crate) references: Vec<Traversal>,
}

pub(crate) struct Provisioner {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
    pub(crate) body: Body,
    /// Its own arguments over those of the resource's block.
    pub(crate) connection: Option<Block>,
    pub(crate) on_destroy: bool,
    pub(crate) may_fail: bool,
}

impl Provisioning {
    pub(super) fn decode(reader: &mut Reader<'_>) -> Self {
        let shared = reader.block("connection");
        let references = shared.iter().flat_map(|it| in_body(&it.body)).collect();
        let mut all = Self { steps: Vec::new(), references };
        for block in reader.blocks("provisioner") {
            let step = step(&block, shared.as_ref(), Reader::new(&block, reader.found));
            all.steps.extend(reader.found.keep(step.map_err(|error| error.at(&block.header))));
        }
        all.references.extend(all.steps.iter().flat_map(Provisioner::references));
        all
    }

    /// For a `removed` block.
    pub(super) fn decode_for_destroy(reader: &mut Reader<'_>) -> Self {
        let all = Self::decode(reader);
        for step in all.steps.iter().filter(|step| !step.on_destroy) {
            let error =
                Diagnostic::error("a provisioner in a `removed` block needs `when = destroy`");
            reader.found.push(error.at(&step.span));
        }
        all
    }
}

impl Provisioner {
    fn references(&self) -> Vec<Traversal> {
        let bodies = [&self.body].into_iter().chain(self.connection.iter().map(|it| &it.body));
        bodies.flat_map(in_body).collect()
    }
}

fn step(block: &Block, shared: Option<&Block>, mut reader: Reader<'_>) -> Result<Provisioner> {
    let [kind] = labels(block, ["TYPE"])?;
    let on_destroy = reader.with("when", |expr| is_second(expr, ["create", "destroy"]));
    let may_fail = reader.with("on_failure", |expr| is_second(expr, ["fail", "continue"]));
    let mut connection = reader.block("connection").or_else(|| shared.cloned());
    if let (Some(own), Some(shared)) = (&mut connection, shared) {
        let missing =
            shared.body.attributes.iter().filter(|it| own.body.attribute(&it.name).is_none());
        let missing: Vec<_> = missing.cloned().collect();
        own.body.attributes.extend(missing);
    }
    let step = Provisioner {
        kind: Kind::from_name(&kind)?,
        span: block.header.clone(),
        body: reader.rest(),
        connection,
        on_destroy: on_destroy == Some(true),
        may_fail: may_fail == Some(true),
    };
    let outlives = |reference: &Traversal| match &*reference.root {
        "each" => reference.attr(0).is_some_and(|name| &**name == "key"),
        root => matches!(root, "self" | "count" | "path" | "terraform" | "tofu"),
    };
    match step.references().iter().find(|reference| step.on_destroy && !outlives(reference)) {
        Some(reference) => Err(Diagnostic::error(
            "a provisioner with `when = destroy`, and its connection, can refer only to `self`, \
             `count.index` and `each.key`",
        )
        .at(&reference.span)
        .hint("put the value in the resource's `input` or `triggers`, and use it through `self`")),
        None => Ok(step),
    }
}

/// Files from before Terraform 0.12 put the word in quotes.
fn is_second(expr: &Expr, [first, second]: [&str; 2]) -> Result<bool> {
    match expr.as_keyword().or_else(|| expr.as_literal_string()) {
        Some(word) if word == first || word == second => Ok(word == second),
        _ => Err(Diagnostic::error(format!("`{first}` or `{second}` is needed here"))),
    }
}
