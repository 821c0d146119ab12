//! Configures providers, picks the instance that a resource uses, and calls their functions.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Marks, Type, Value};
use stead_provider::{Function, Provider};

use super::{Each, Evaluation, Pass, Place, Reporter, decode, instances};
use crate::graph::{Block, ProviderNode, provider_function};
use crate::{Key, ProviderAddr};

/// One instance of a provider block.
pub(crate) struct Configured {
    pub(crate) addr: Arc<ProviderAddr>,
    pub(crate) provider: Box<dyn Provider>,
}

impl Evaluation<'_> {
    pub(super) fn configure(&self, index: usize) -> Result<(), Diagnostics> {
        let (node, mut all) = (&self.graph.providers[index], Vec::new());
        let body = node.block.map(|(_, block)| &block.span).zip(node.body.as_ref());
        let reporter = Reporter::new(self.engine, None, body);
        for (key, config) in self.configurations(node)? {
            let addr = Arc::new(ProviderAddr { key, ..ProviderAddr::clone(&node.addr) });
            let blame = |found: Diagnostics| match addr.key {
                Key::None => found,
                _ => found.into_iter().map(|error| error.context(&addr)).collect(),
            };
            reporter.run(|call| node.offline.validate_provider(&config, call)).map_err(blame)?;
            if self.pass != Pass::Validate {
                let mut provider = self.graph.make_provider(self.engine, &addr.source)?;
                reporter.run(|call| provider.configure(&config, call)).map_err(blame)?;
                all.push(Configured { addr, provider });
            }
        }
        self.providers[index].get_or_init(|| all);
        Ok(())
    }

    /// The arguments of each instance, in the order of their keys.
    fn configurations(&self, node: &ProviderNode<'_>) -> Result<Vec<(Key, Value)>, Diagnostics> {
        let schema = &node.offline.schema().provider;
        let frame = node.block.and_then(|(module, _)| self.frames(module).first());
        let (Some((_, block)), Some(body), Some(frame)) = (node.block, &node.body, frame) else {
            return match (self.pass, &node.addr.alias) {
                (Pass::Validate, _) => Ok(Vec::new()),
                // The provider may find all that it needs in the environment.
                (_, None) => Ok(vec![(Key::None, schema.empty())]),
                _ => Err(Diagnostic::error(format!("there is no block for {}", node.addr))
                    .hint("a module with `configuration_aliases` gets that from its caller")
                    .into()),
            };
        };
        let place = Place::new(self, frame);
        let all = match self.pass {
            Pass::Validate => vec![Each::any(&block.repeat, &place)?],
            _ => instances(&block.repeat, &place)?,
        };
        let evaluate = |each: &Each| {
            let config = decode(schema, body, &block.span, &place.with_each(each))?;
            self.engine.outside.secrets.note(&config);
            Ok((each.key(), config.deep_unmarked()))
        };
        all.iter().map(evaluate).collect()
    }

    /// The instances of a provider block, once the walk has passed its node.
    pub(crate) fn configured(&self, index: usize) -> &[Configured] {
        self.providers[index].get().map_or(&[], Vec::as_slice)
    }

    /// `key` does not count if the block has no `for_each`.
    pub(crate) fn provider(&self, index: usize, key: &Key) -> Result<&Configured> {
        let all = self.providers[index].get();
        let all = all.ok_or_else(|| Diagnostic::error("the provider is not configured"))?;
        all.iter().find(|it| it.addr.key == Key::None || it.addr.key == *key).ok_or_else(|| {
            let addr = &self.graph.providers[index].addr;
            Diagnostic::error(format!("{addr} has no instance {key}")).hint(
                "a key must stay in its `for_each` until the resources that use it are destroyed",
            )
        })
    }

    /// The configured provider if there is one, and else one for what needs no connection.
    pub(crate) fn any_provider(&self, index: usize) -> &dyn Provider {
        let offline = &*self.graph.providers[index].offline;
        self.configured(index).first().map_or(offline, |it| &*it.provider)
    }
}

impl Place<'_> {
    /// Which instance of its provider the instance of `block` at this place uses.
    pub(crate) fn provider_key(&self, block: &Block<'_>) -> Result<Key> {
        let (Some(key), evaluation) = (block.provider_key, self.evaluation) else {
            return Ok(Key::None);
        };
        let mut place = *self;
        while let Some(passed_to) = key.passed_to {
            let inner = place.frame;
            let Some((caller, _)) = evaluation.module(inner).caller else { break };
            place = Place::new(evaluation, &evaluation.frames(caller)[inner.caller]);
            if inner.module == passed_to {
                place = place.with_each(&inner.each);
                break;
            }
        }
        let value = key.expr.evaluate(&place)?.convert(&Type::String).ok();
        match value.as_ref().filter(|it| it.marks().is_empty()) {
            Some(value) if let Some(name) = value.as_name() => Ok(Key::Name(name.clone())),
            Some(value) if value.is_unknown() && evaluation.pass == Pass::Validate => Ok(Key::None),
            _ => {
                Err(Diagnostic::error("the key of a provider must be a string that the plan knows")
                    .detail("It must not be null, sensitive or ephemeral.")
                    .at(key.expr.span()))
            }
        }
    }

    pub(super) fn call_provider(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        let (evaluation, (provider, function_name)) = (self.evaluation, provider_function(name)?);
        let addr = evaluation.graph.config.find_provider(self.frame.module, &provider).ok()?;
        let index = evaluation.graph.providers.iter().position(|it| it.addr.same_block(&addr))?;
        let offline = &*evaluation.graph.providers[index].offline;
        let mut providers = [offline, evaluation.any_provider(index)].into_iter();
        match providers.find_map(|it| Some((it, it.function(function_name)?))) {
            Some((provider, function)) => {
                let run = |arguments: &[Value]| provider.call_function(function_name, arguments);
                Some(call(&function, arguments, run).map_err(|it| it.context(format!("`{name}`"))))
            }
            None => (evaluation.pass == Pass::Validate).then_some(Ok(Value::UNKNOWN)),
        }
    }
}

fn call(
    function: &Function,
    arguments: &[Value],
    run: impl FnOnce(&[Value]) -> Result<Value, stead_provider::FunctionError>,
) -> Result<Value> {
    let (given, wanted) = (arguments.len(), function.parameters.len());
    if given < wanted || given > wanted && function.variadic.is_none() {
        return Err(Diagnostic::error(format!("it takes {wanted} arguments, not {given}")));
    }
    let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
    let (mut values, mut marks, mut unknown) = (Vec::new(), Marks::NONE, false);
    for (argument, parameter) in arguments.iter().zip(parameters) {
        let invalid = |reason: &dyn std::fmt::Display| {
            Diagnostic::error(format!("invalid value for `{}`: {reason}", parameter.name))
        };
        if argument.is_null() && !parameter.allow_null {
            return Err(invalid(&"it must not be null"));
        }
        let value = argument.convert(&parameter.ty).map_err(|error| invalid(&error))?;
        unknown |= !value.is_wholly_known() && !parameter.allow_unknown;
        marks |= value.deep_marks();
        values.push(value.deep_unmarked());
    }
    if unknown {
        return Ok(Value::unknown(function.returns.clone()).marked(marks));
    }
    run(&values).map(|result| result.marked(marks)).map_err(|error| {
        if !marks.is_empty() {
            return Diagnostic::error("invalid argument").hint(
                "the cause may quote a sensitive value; to see it, wrap that in `nonsensitive`",
            );
        }
        let about = error.argument.map(|at| format!("argument {}", at + 1));
        about.into_iter().fold(Diagnostic::error(error.message), Diagnostic::context)
    })
}
