//! Looking at a state or a configuration, with no connection to anything.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use stead_core::{Diagnostics, Result};
use stead_provider::{Constraints, Provider, Schema};

use crate::graph::{Block, Graph};
use crate::{
    Config, Engine, ObjectAddr, ProviderAddr, ProviderSource, Record, ResourceAddr, Side, State,
};

pub struct Stored<'a> {
    pub addr: &'a ObjectAddr,
    pub record: &'a Record,
    /// Without its provider nothing says which attributes are sensitive, so none is given.
    pub decoded: Result<(Arc<Schema>, Side), Diagnostics>,
}

/// Providers that are never configured, made as they are needed.
pub(crate) struct Catalog<'a> {
    engine: &'a Engine,
    providers: HashMap<ProviderSource, Result<Box<dyn Provider>>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(engine: &'a Engine) -> Self {
        Self { engine, providers: HashMap::new() }
    }

    pub(crate) fn find(
        &mut self,
        provider: &ProviderAddr,
        resource: &ResourceAddr,
    ) -> Result<(&dyn Provider, Arc<Schema>)> {
        let make = || self.engine.make_provider(&provider.source, &Constraints::default());
        let entry = self.providers.entry(provider.source.clone()).or_insert_with(make);
        let provider = entry.as_deref().map_err(Clone::clone)?;
        Ok((provider, Arc::clone(provider.schema().require(resource.mode, &resource.type_name)?)))
    }
}

impl Engine {
    /// The state's objects as typed values.
    pub fn inspect<'a>(&self, state: &'a State) -> Vec<Stored<'a>> {
        let mut catalog = Catalog::new(self);
        let mut decode = |addr: &ObjectAddr, record: &Record| {
            let (provider, schema) = catalog.find(&record.provider, addr.resource())?;
            Ok((schema, record.decode(addr, provider)?))
        };
        let stored = |(addr, record)| Stored { addr, record, decoded: decode(addr, record) };
        state.objects().map(stored).collect()
    }

    /// Each block, with those that it depends on and does not already reach through another.
    pub fn dependencies(
        &self,
        config: &Config,
    ) -> Result<BTreeMap<ResourceAddr, Vec<ResourceAddr>>, Diagnostics> {
        let graph = Graph::build(self, config, &State::default())?;
        let direct = |block: &Block<'_>| {
            let upstream = &graph.upstream[block.node];
            let indirect: BTreeSet<_> =
                upstream.iter().flat_map(|it| graph.upstream[*it].iter()).collect();
            let direct = upstream.iter().filter(|node| !indirect.contains(node));
            let addr = |block: &Block<'_>| ResourceAddr::clone(&block.addr);
            (addr(block), direct.filter_map(|node| graph.block(*node)).map(addr).collect())
        };
        Ok(graph.blocks().map(direct).collect())
    }
}
