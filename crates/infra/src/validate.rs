//! Checks every block once, with no state, variable or connection.

use std::convert::Infallible;

use stead_core::{Diagnostic, Diagnostics};
use stead_hcl::{Marks, Step, Value};
use stead_provider::Mode;

use crate::config::{IgnoreChanges, Repeat, Resource};
use crate::eval::{Each, Evaluation, Instance, Pass, Place, Reporter, address_steps};
use crate::graph::{Block, Graph, Visitor, walk};
use crate::{Config, Engine, Inputs, State, Target};

impl Engine {
    pub fn validate(&self, config: &Config) -> Result<(), Diagnostics> {
        self.validate_graph(&Graph::build(self, config, &State::default())?)
    }

    pub(crate) fn validate_graph(&self, graph: &Graph<'_>) -> Result<(), Diagnostics> {
        let inputs = Inputs::default();
        let validator =
            Validator(Evaluation::new(self, graph, &inputs, Pass::Validate, true, None));
        walk(&graph.dag, 1, &self.cancel, &validator)
    }
}

struct Validator<'a>(Evaluation<'a>);

impl Visitor for Validator<'_> {
    type Job = Infallible;
    type Done = ();

    fn start(&self, node: usize) -> Result<Vec<Infallible>, Diagnostics> {
        match self.0.graph.block(node) {
            Some(block @ Block { declared: Some((module, resource)), .. }) => {
                self.resource(block, *module, resource)?;
            }
            _ => self.0.visit(node)?,
        }
        Ok(Vec::new())
    }

    fn blocks(&self, _node: usize) -> bool {
        false
    }

    fn run(&self, _node: usize, job: Infallible) -> Result<(), Diagnostics> {
        match job {}
    }

    fn finish(&self, _node: usize, _done: Vec<()>) -> Result<(), Diagnostics> {
        Ok(())
    }
}

impl Validator<'_> {
    fn resource(
        &self,
        block: &Block<'_>,
        module: usize,
        resource: &Resource,
    ) -> Result<(), Diagnostics> {
        let evaluation = &self.0;
        let Some(frame) = evaluation.frames(module).first() else { return Ok(()) };
        let place = Place::new(evaluation, frame);
        let each = Each::any(&resource.repeat, &place)?;
        let is_ephemeral = block.addr.mode == Mode::Ephemeral;
        let value = Value::unknown(block.schema.block.ty().clone());
        let value = if is_ephemeral { value.marked(Marks::EPHEMERAL) } else { value };
        let place = place.with_each(&each);
        let config = block.evaluate(&place)?;
        let (provider, addr) = (&evaluation.graph.providers[block.provider].offline, &block.addr);
        Reporter::of(evaluation.engine, block, None).run(|call| {
            provider.validate(addr.mode, &addr.type_name, &config.deep_unmarked(), call)
        })?;
        place.provider_key(block)?;
        place.verify_before(block, resource)?;
        place.verify_after(block, resource, &value)?;
        check_lifecycle(block, resource)?;
        crate::provision::validate(resource, &place, &value)?;
        // With no value, a repeated block is unknown.
        if matches!(resource.repeat, Repeat::Once) {
            evaluation.publish(block, [Instance { frame: 0, key: each.key(), value }]);
        } else if is_ephemeral {
            evaluation.leave_closed(block);
        }
        Ok(())
    }
}

fn check_lifecycle(block: &Block<'_>, resource: &Resource) -> Result<(), Diagnostic> {
    for trigger in &resource.lifecycle.replace_triggered_by {
        let steps = address_steps(trigger, &mut |_| Ok(Step::Index(0)))?;
        let names_resource =
            matches!(&steps[0], Step::Attr(root) if !matches!(&**root, "var" | "local"));
        if !names_resource
            || !matches!(
                Target::from_steps(&steps[..2.min(steps.len())]),
                Some(Target::Resource(_))
            )
        {
            return Err(Diagnostic::error("`replace_triggered_by` takes only resources")
                .at(trigger.span())
                .hint("to depend on another value, make it the `input` of a `terraform_data`"));
        }
    }
    let IgnoreChanges::Paths(paths) = &resource.lifecycle.ignore_changes else { return Ok(()) };
    for (path, span) in paths {
        let mut inside = Some(&block.schema.block);
        for step in path.steps() {
            let (Some(schema), Step::Attr(name)) = (inside, step) else { continue };
            let field = schema.field(name).ok_or_else(|| {
                Diagnostic::error(format!("there is no attribute `{name}` to ignore"))
                    .at(span)
                    .suggest(name, schema.fields().map(|(name, _)| &**name))
            })?;
            inside = field.nested.as_ref().map(|nested| &nested.block);
        }
    }
    Ok(())
}
