//! Gives each resource its provider and its schema.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::Body;
use stead_provider::schema::{self, Syntax};
use stead_provider::{Constraints, Mode, Provider, Setup};

use super::{Block, Graph, Item, Node};
use crate::builtin::{self, Builtin};
use crate::config::{ProviderBlock, ProviderKey, ProviderName, ROOT, Resource};
use crate::eval::block_kind;
use crate::{Engine, Key, ProviderAddr, ProviderSource, ResourceAddr, State};

pub(crate) struct ProviderNode<'a> {
    pub(crate) node: usize,
    pub(crate) addr: Arc<ProviderAddr>,
    /// With its module. The root's default provider needs no block.
    pub(crate) block: Option<(usize, &'a ProviderBlock)>,
    /// See [`Block::body`].
    pub(crate) body: Option<Body>,
    /// Never configured: for what needs no connection.
    pub(crate) offline: Arc<dyn Provider>,
    /// An expression calls a function that it may have only once it is configured.
    pub(crate) gives_functions: bool,
}

impl Engine {
    /// It is not configured.
    pub fn make_provider(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
    ) -> Result<Box<dyn Provider>> {
        if source.short() == builtin::SOURCE {
            return Ok(Box::new(Builtin::new()));
        }
        self.providers
            .make(&source.to_string(), &Setup { env: &self.env, dir: &self.dir, constraints })
    }
}

impl<'a> Graph<'a> {
    pub(super) fn add_blocks(&mut self, engine: &Engine, state: &State) -> Result<(), Diagnostics> {
        let (config, mut found) = (self.config, Diagnostics::default());
        for (id, module) in config.modules.iter().enumerate() {
            for (name, block) in &module.providers {
                if id == ROOT || !block.is_placeholder() {
                    let added = self.add_provider(engine, config.provider_addr(id, name));
                    found.keep(added.map_err(|error| error.at(&block.span)));
                }
            }
            for (index, resource) in module.resources.values().enumerate() {
                let node = self.node(id, Item::Resource(index));
                let added = config.find_provider(id, &resource.provider).and_then(|provider| {
                    self.add_block(engine, node, &resource.addr, Some((id, resource)), provider)
                });
                found.keep(added.map_err(|error| error.at(&resource.span)));
                self.warn_of_shared_keys(engine, node);
            }
        }
        let mut found = found.into_result()?;
        for (addr, record) in state.objects() {
            let resource = addr.resource();
            if resource.mode == Mode::Managed && self.block_of(resource).is_none() {
                let (node, block) = (self.add_node(Node::Orphan), Arc::new(resource.block()));
                let added = self.add_block(
                    engine,
                    node,
                    &block,
                    None,
                    ProviderAddr { key: Key::None, ..(*record.provider).clone() },
                );
                found.keep(added.map_err(|error| {
                    error.context(format!("the state holds {block}")).hint(format!(
                        "to stop managing it and leave it as it is, run `stead state rm '{resource}'`"
                    ))
                }));
            }
        }
        found.into_result().map(drop)
    }

    fn add_block(
        &mut self,
        engine: &Engine,
        node: usize,
        addr: &Arc<ResourceAddr>,
        declared: Option<(usize, &'a Resource)>,
        provider: ProviderAddr,
    ) -> Result<()> {
        let provider = self.add_provider(engine, provider)?;
        let provider_key =
            declared.map(|it| self.provider_key(provider, it)).transpose()?.flatten();
        let offline = &self.providers[provider].offline;
        let schema = Arc::clone(offline.schema().require(addr.mode, &addr.type_name)?);
        self.blocks[node] = Some(Block {
            body: declared.map(|(_, it)| find_blocks(&schema.block, &it.body)).transpose()?,
            node,
            addr: Arc::clone(addr),
            declared,
            provider,
            provider_key,
            schema,
            create_before_destroy: false,
            dependencies: Arc::default(),
        });
        self.by_addr.insert(Arc::clone(addr), node);
        Ok(())
    }

    fn provider_key(
        &self,
        provider: usize,
        (module, resource): (usize, &'a Resource),
    ) -> Result<Option<ProviderKey<'a>>> {
        let ProviderNode { addr, block, .. } = &self.providers[provider];
        let repeats = block.is_some_and(|(_, block)| block.repeat.expr().is_some());
        match (&self.config.provider_keys(module, resource)[..], repeats) {
            ([], false) => Ok(None),
            ([key], true) => Ok(Some(*key)),
            ([], true) => Err(Diagnostic::error(format!("{addr} has several instances"))
                .hint("pick one, as in `name.alias[each.key]`")),
            ([key, ..], _) => {
                Err(Diagnostic::error("this provider has no `for_each`, so it takes no key")
                    .at(key.expr.span()))
            }
        }
    }

    fn warn_of_shared_keys(&self, engine: &Engine, node: usize) {
        let shared = self.block(node).and_then(|block| {
            let theirs = self.providers[block.provider].block?.1.repeat.expr()?;
            let own = match block.provider_key?.passed_to {
                Some(module) => self.config.call_of(module)?.1.repeat.expr()?,
                None => block.declared?.1.repeat.expr()?,
            };
            let is_shared = own.span().text() == theirs.span().text();
            (is_shared && block.addr.mode == Mode::Managed).then_some(own)
        });
        if let Some(each) = shared {
            engine.warn(
                Diagnostic::warning("this `for_each` is that of its provider")
                    .at(each.span())
                    .detail("Removing a key would also remove what must destroy its resources.")
                    .hint("let the provider keep a key for one apply longer"),
            );
        }
    }

    /// Makes a function of a provider available, and gives the node that it must wait for.
    pub(super) fn add_function(
        &mut self,
        engine: &Engine,
        module: usize,
        (name, function): (ProviderName, &str),
    ) -> Result<Option<usize>> {
        if !self.config.modules[module].requirements.contains_key(&name.local) {
            return Err(Diagnostic::error(format!(
                "the provider `{}` is not declared",
                name.local
            ))
            .hint("to call its functions, list it in this module's `required_providers`"));
        }
        let index = self.add_provider(engine, self.config.find_provider(module, &name)?)?;
        let provider = &mut self.providers[index];
        let is_late = provider.offline.function(function).is_none();
        provider.gives_functions |= is_late;
        Ok(is_late.then_some(provider.node))
    }

    /// For the console, where any of their functions may be called. One that is not at hand is
    /// reported then.
    pub(crate) fn add_required_providers(&mut self, engine: &Engine) {
        for local in self.config.root().requirements.keys() {
            let name = ProviderName { local: local.clone(), alias: None };
            let _ = self.add_provider(engine, self.config.provider_addr(ROOT, &name));
        }
        self.upstream.resize(self.nodes.len(), Arc::default());
    }

    fn add_provider(&mut self, engine: &Engine, addr: ProviderAddr) -> Result<usize> {
        if let Some(known) = self.providers.iter().position(|it| it.addr.same_block(&addr)) {
            return Ok(known);
        }
        let config = self.config;
        let mut blocks = config.modules.iter().enumerate().flat_map(|(id, module)| {
            module.providers.iter().map(move |(name, block)| (id, name, block))
        });
        let block = blocks.find(|(id, name, _)| config.provider_addr(*id, name).same_block(&addr));
        if block.is_none()
            && (addr.alias.is_some() || !addr.module.is_root())
            && !config.expects(&addr)
        {
            return Err(Diagnostic::error(format!("the block of {addr} is gone"))
                .hint("put it back until its resources are destroyed"));
        }
        let same_source = self.providers.iter().find(|it| it.addr.source == addr.source);
        let offline: Arc<dyn Provider> = match same_source {
            Some(other) => Arc::clone(&other.offline),
            None => self.make_provider(engine, &addr.source)?.into(),
        };
        let index = self.providers.len();
        let (node, block) = (self.add_node(Node::Provider(index)), block.map(|it| (it.0, it.2)));
        let body =
            block.map(|(_, it)| find_blocks(&offline.schema().provider, &it.body)).transpose()?;
        self.providers.push(ProviderNode {
            node,
            addr: Arc::new(addr),
            block,
            body,
            offline,
            gives_functions: false,
        });
        Ok(index)
    }

    pub(crate) fn make_provider(
        &self,
        engine: &Engine,
        source: &ProviderSource,
    ) -> Result<Box<dyn Provider>> {
        let (constraints, place) = self.config.constraints(source);
        engine.make_provider(source, &constraints).map_err(|error| match place {
            Some(place) => error.at(place),
            None => error.hint(format!(
                "if `{}` is meant to be another one, give its `source` in `required_providers`",
                source.type_name()
            )),
        })
    }
}

/// In the JSON syntax, only the schema tells a nested block from an argument.
fn find_blocks(schema: &schema::Block, body: &Body) -> Result<Body> {
    let nested = |name: &str| schema.field(name)?.nested.as_ref();
    let mut body =
        body.with_blocks(|name| nested(name).is_some_and(|it| it.syntax == Syntax::Block))?;
    for block in &mut body.blocks {
        let Some(nested) = nested(block_kind(block)) else { continue };
        let contents = if &*block.kind == "dynamic" {
            &mut block.body.blocks
        } else {
            std::slice::from_mut(block)
        };
        for content in contents {
            content.body = find_blocks(&nested.block, &content.body)?;
        }
    }
    Ok(body)
}
