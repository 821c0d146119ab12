//! The state's objects as typed values, for showing them.

use std::collections::HashMap;
use std::sync::Arc;

use stead_core::Diagnostics;
use stead_provider::{Constraints, Schema};

use crate::{Engine, ObjectAddr, Record, Side, State};

pub struct Stored<'a> {
    pub addr: &'a ObjectAddr,
    pub record: &'a Record,
    /// Without its provider nothing says which attributes are sensitive, so none is given.
    pub decoded: Result<(Arc<Schema>, Side), Diagnostics>,
}

impl Engine {
    /// Contacts nothing.
    pub fn inspect<'a>(&self, state: &'a State) -> Vec<Stored<'a>> {
        let mut providers = HashMap::new();
        let mut decode = |addr: &ObjectAddr, record: &'a Record| {
            let source = &record.provider.source;
            let make = || self.make_provider(source, &Constraints::default());
            let provider =
                providers.entry(source).or_insert_with(make).as_ref().map_err(Clone::clone)?;
            let schema =
                provider.schema().require(addr.resource().mode, &addr.resource().type_name)?;
            Ok((Arc::clone(schema), record.decode(addr, provider.as_ref())?))
        };
        state
            .objects()
            .map(|(addr, record)| Stored { addr, record, decoded: decode(addr, record) })
            .collect()
    }
}
