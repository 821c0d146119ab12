//! What depends on what. There is a node for each block and value of the files, however many
//! instances it has.

mod dag;
mod edges;
mod providers;
mod reference;
mod relevant;
mod walk;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use dag::Dag;
pub(crate) use providers::ProviderNode;
pub(crate) use reference::{
    Referent, in_body, iterator_name, position, provider_function, resolve,
};
use stead_core::{Diagnostic, Diagnostics, Span};
use stead_hcl::{Body, Name, Value};
use stead_provider::{Mode, Schema};
pub(crate) use walk::{Visitor, walk};

use crate::config::{Config, Module, ProviderKey, Resource};
use crate::eval::{Lifetime, Place, decode_for};
use crate::{Engine, ObjectAddr, ResourceAddr, State};

/// Something in a module, by its position among those of its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Item {
    /// Decides the instances of the module. All else in it waits for this.
    Expand,
    /// Waits for all else in the module.
    Close,
    Variable(usize),
    Validation(usize),
    Local(usize),
    Output(usize),
    Resource(usize),
    Check(usize),
}

impl Item {
    fn all(module: &Module) -> impl Iterator<Item = Self> {
        let variables = 0..module.variables.len();
        ([Self::Expand, Self::Close].into_iter())
            .chain(variables.clone().map(Self::Variable))
            .chain(variables.map(Self::Validation))
            .chain((0..module.locals.len()).map(Self::Local))
            .chain((0..module.outputs.len()).map(Self::Output))
            .chain((0..module.resources.len()).map(Self::Resource))
            .chain((0..module.checks.len()).map(Self::Check))
    }

    /// The position in [`Self::all`].
    pub(crate) fn slot(self, module: &Module) -> usize {
        let locals = 2 + 2 * module.variables.len();
        let outputs = locals + module.locals.len();
        let resources = outputs + module.outputs.len();
        match self {
            Self::Expand => 0,
            Self::Close => 1,
            Self::Variable(index) => 2 + index,
            Self::Validation(index) => 2 + module.variables.len() + index,
            Self::Local(index) => locals + index,
            Self::Output(index) => outputs + index,
            Self::Resource(index) => resources + index,
            Self::Check(index) => resources + module.resources.len() + index,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Node {
    Item(usize, Item),
    Provider(usize),
    /// A resource that is in the state but no longer in the files.
    Orphan,
}

/// What the node of a resource or data source adds to its block in the files, if it has one.
pub(crate) struct Block<'a> {
    pub(crate) node: usize,
    /// Its modules have no keys.
    pub(crate) addr: Arc<ResourceAddr>,
    /// The module, and the block in it.
    pub(crate) declared: Option<(usize, &'a Resource)>,
    /// Of the block in the files, with its nested blocks told from its arguments.
    pub(crate) body: Option<Body>,
    pub(crate) provider: usize,
    pub(crate) provider_key: Option<ProviderKey<'a>>,
    pub(crate) schema: Arc<Schema>,
    /// Its own setting, or that of a block that depends on it.
    pub(crate) create_before_destroy: bool,
    /// The blocks that it depends on, however indirectly, as the state names them.
    pub(crate) dependencies: Arc<[Name]>,
}

impl Block<'_> {
    /// The module and the position of the `check` block that it is in.
    pub(crate) fn check(&self) -> Option<(usize, usize)> {
        self.declared.and_then(|(module, resource)| Some((module, resource.check?)))
    }

    /// The header and the body of the block in the files.
    pub(crate) fn text(&self) -> Option<(&Span, &Body)> {
        self.declared.map(|(_, resource)| &resource.span).zip(self.body.as_ref())
    }

    /// The value of its arguments, with their marks.
    pub(crate) fn evaluate(&self, place: &Place<'_>) -> Result<Value, Diagnostics> {
        let (schema, is_stored) = (&self.schema.block, self.addr.mode != Mode::Ephemeral);
        let lifetime = if is_stored { Lifetime::Stored } else { Lifetime::Ephemeral };
        self.text().map_or_else(
            || Ok(schema.empty()),
            |(header, body)| decode_for(lifetime, schema, body, header, place),
        )
    }

    /// Names the object in each finding, and gives those that have no place that of the block.
    pub(crate) fn blame(&self, addr: &ObjectAddr, found: Diagnostics) -> Diagnostics {
        let span = self.declared.map(|(_, resource)| &resource.span);
        found.into_iter().map(|it| it.context(addr).maybe_at(span)).collect()
    }
}

pub(crate) struct Graph<'a> {
    pub(crate) config: &'a Config,
    pub(crate) dag: Dag,
    pub(crate) nodes: Vec<Node>,
    pub(crate) providers: Vec<ProviderNode<'a>>,
    /// By node.
    blocks: Vec<Option<Block<'a>>>,
    by_addr: HashMap<Arc<ResourceAddr>, usize>,
    /// The first node of each module.
    first: Vec<usize>,
    /// For each node, the nodes of the blocks that it depends on, however indirectly.
    pub(crate) upstream: Vec<Arc<[usize]>>,
}

impl<'a> Graph<'a> {
    pub(crate) fn build(
        engine: &Engine,
        config: &'a Config,
        state: &State,
    ) -> Result<Self, Diagnostics> {
        let mut graph = Self {
            config,
            dag: Dag::default(),
            nodes: Vec::new(),
            providers: Vec::new(),
            blocks: Vec::new(),
            by_addr: HashMap::new(),
            first: Vec::new(),
            upstream: Vec::new(),
        };
        for (id, module) in config.modules.iter().enumerate() {
            graph.first.push(graph.nodes.len());
            for item in Item::all(module) {
                graph.add_node(Node::Item(id, item));
            }
        }
        graph.add_blocks(engine, state)?;
        graph.add_references(engine)?;
        graph.refuse_cycles()?;
        graph.wait_for_validations();
        graph.trace_dependencies();
        Ok(graph)
    }

    fn add_node(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.blocks.push(None);
        self.dag.add_node()
    }

    pub(crate) fn node(&self, module: usize, item: Item) -> usize {
        self.first[module] + item.slot(&self.config.modules[module])
    }

    pub(crate) fn block(&self, node: usize) -> Option<&Block<'a>> {
        self.blocks.get(node)?.as_ref()
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block<'a>> {
        self.blocks.iter().flatten()
    }

    /// The block of a resource in any instance of its module.
    pub(crate) fn block_of(&self, resource: &ResourceAddr) -> Option<&Block<'a>> {
        self.block(*self.by_addr.get(&resource.block())?)
    }

    /// The nodes of the blocks by the names that the state gives dependencies.
    pub(crate) fn nodes_by_name(&self) -> HashMap<String, usize> {
        self.blocks().map(|block| (block.addr.to_string(), block.node)).collect()
    }

    /// The objects of `state`, by the node of their block.
    pub(crate) fn sort_by_node<'s, T>(
        &self,
        objects: impl IntoIterator<Item = (&'s ResourceAddr, T)>,
    ) -> Vec<Vec<T>> {
        let mut sorted: Vec<Vec<T>> = self.nodes.iter().map(|_| Vec::new()).collect();
        for (resource, object) in objects {
            if let Some(block) = self.block_of(resource) {
                sorted[block.node].push(object);
            }
        }
        sorted
    }

    fn refuse_cycles(&self) -> Result<(), Diagnostic> {
        let Some(cycle) = self.dag.find_cycle() else { return Ok(()) };
        let (mut names, spans): (Vec<_>, Vec<_>) =
            cycle.iter().map(|it| self.describe(*it)).unzip();
        names.push(names[0].clone());
        names.dedup();
        let error = Diagnostic::error(format!("`{}` depends on itself", names[0]))
            .detail(format!("The cycle is {}.", names.join(" -> ")));
        Err(spans.into_iter().flatten().fold(error, Diagnostic::at))
    }

    fn describe(&self, node: usize) -> (String, Option<&'a Span>) {
        let (id, item) = match self.nodes[node] {
            Node::Item(id, item) => (id, item),
            Node::Provider(index) => {
                let provider = &self.providers[index];
                return (provider.addr.to_string(), provider.block.map(|(_, block)| &block.span));
            }
            Node::Orphan => return (String::new(), None),
        };
        let module = &self.config.modules[id];
        let named =
            |kind, name, span| (format!("{}{kind}.{name}", module.addr.prefix()), Some(span));
        match item {
            Item::Variable(index) | Item::Validation(index) => {
                named("var", &module.variables[index].name, &module.variables[index].span)
            }
            Item::Local(index) => {
                named("local", &module.locals[index].name, &module.locals[index].name_span)
            }
            Item::Output(index) => {
                named("output", &module.outputs[index].name, &module.outputs[index].span)
            }
            Item::Resource(index) => {
                (module.resources[index].addr.to_string(), Some(&module.resources[index].span))
            }
            Item::Expand | Item::Close | Item::Check(_) => {
                (module.addr.to_string(), self.config.call_of(id).map(|(_, call)| &call.span))
            }
        }
    }

    /// What uses a variable waits for its validation, unless the validation uses it in turn.
    fn wait_for_validations(&mut self) {
        let (users, mut edges) = (self.dag.reversed(), Vec::new());
        for (id, module) in self.config.modules.iter().enumerate() {
            for (index, variable) in module.variables.values().enumerate() {
                let validation = self.node(id, Item::Validation(index));
                if !variable.validations.is_empty() {
                    let users = users.waits_for(self.node(id, Item::Variable(index)));
                    edges.extend(
                        users.iter().filter(|it| **it != validation).map(|it| (*it, validation)),
                    );
                }
            }
        }
        self.dag.add_edges_unless_cyclic(&edges);
    }

    fn trace_dependencies(&mut self) {
        self.upstream = vec![Arc::default(); self.nodes.len()];
        for node in self.dag.order() {
            let direct = self.dag.waits_for(node);
            let blocks = direct.iter().filter(|it| self.blocks[**it].is_some());
            let indirect = direct.iter().flat_map(|it| self.upstream[*it].iter());
            let mut all: Vec<usize> = blocks.chain(indirect).copied().collect();
            all.sort_unstable();
            all.dedup();
            self.upstream[node] = all.into();
        }
        let name = |block: &Option<Block>| block.as_ref().map(|it| Name::from(it.addr.to_string()));
        let names: Vec<Option<Name>> = self.blocks.iter().map(name).collect();
        // Otherwise its old object would have to be destroyed both before and after theirs.
        let asks =
            |block: &&Block| block.declared.is_some_and(|it| it.1.lifecycle.create_before_destroy);
        let late = self.dag.reach(self.blocks().filter(asks).map(|block| block.node));
        for block in self.blocks.iter_mut().flatten() {
            let upstream = self.upstream[block.node].iter();
            let mut dependencies: Vec<Name> =
                upstream.filter_map(|it| names[*it].clone()).collect();
            dependencies.sort_unstable();
            block.dependencies = dependencies.into();
            block.create_before_destroy = late[block.node] && block.addr.mode == Mode::Managed;
        }
    }
}
