//! A data source whose attributes are options of what one function fetches.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::{Call, Problems, Schema};
use stead_pve_api::{Client, Json};

use super::attribute::{Attributes, all, finish, texts};
use super::state::{Nulls, encode};
use crate::catalog::DataSource;
use crate::session::Session;
use crate::values::Attributes as _;

type Fetch = dyn Fn(&Client, &Json) -> stead_pve_api::Result<Json> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Lookup {
    attributes: Attributes,
    fetch: Arc<Fetch>,
    nulls: Nulls,
}

pub(crate) struct Built {
    lookup: Lookup,
    schema: Arc<Schema>,
}

impl Lookup {
    /// `fetch` gets the options of what the user wrote.
    pub(crate) fn new(
        attributes: impl IntoIterator<Item = Attributes>,
        fetch: impl Fn(&Client, &Json) -> stead_pve_api::Result<Json> + Send + Sync + 'static,
    ) -> Self {
        Self { attributes: all(attributes), fetch: Arc::new(fetch), nulls: Nulls::Kept }
    }

    /// Adds `id`, from the option `ID`.
    pub(crate) fn with_id(self) -> Self {
        self.with(texts("id=ID").read_only())
    }

    /// Adds attributes, in place of any of the same names.
    pub(crate) fn with(mut self, more: Attributes) -> Self {
        self.attributes.0.retain(|own| more.0.iter().all(|other| other.name != own.name));
        self.attributes.0.extend(more.0);
        self
    }

    /// What is not there reads as empty, false or 0.
    pub(crate) fn zeroed(self) -> Self {
        Self { nulls: Nulls::Zero, ..self }
    }

    /// As SDKv2 makes one.
    pub(crate) fn legacy(self) -> Self {
        self.with(texts("id=ID").computed()).zeroed()
    }

    pub(crate) fn build(mut self) -> Built {
        Built { schema: Arc::new(Schema::of(finish(&mut self.attributes.0, true))), lookup: self }
    }
}

impl DataSource for Built {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn read(&self, session: &Session, config: &Value, _: Call<'_>) -> Result<Value, Problems> {
        let Lookup { attributes, fetch, nulls } = &self.lookup;
        let key = encode(&attributes.0, &self.schema.block.with_defaults(config), Nulls::Kept);
        let found = fetch(session.client(), &key).map_err(Diagnostic::from)?;
        Ok(Value::object(attributes.0.iter().map(|attribute| {
            let given = config.attr(attribute.name);
            let is_answered = given.is_null()
                && (attribute.field.computed
                    || attribute.nested.is_some() && found[&attribute.option].is_array());
            (
                attribute.name,
                if is_answered { attribute.read(&found, *nulls) } else { given.clone() },
            )
        })))
    }
}
