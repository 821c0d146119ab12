//! One object and its provider: the operations that a plan and an apply have in common.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Path, Value};
use stead_provider::{
    Mode, MoveRequest, Object, PlanRequest, Planned, Provider, Schema, contract, proposed_new,
};

use crate::change::sensitive_paths;
use crate::config::IgnoreChanges;
use crate::eval::{Evaluation, Place, Reporter};
use crate::graph::Block;
use crate::ignoring::restore;
use crate::state::{Json, remote};
use crate::{Engine, Key, ObjectAddr, Operation, ProviderAddr, Record, Side};

pub(crate) struct Subject<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) block: &'a Block<'a>,
    pub(crate) addr: &'a ObjectAddr,
    pub(crate) provider: &'a dyn Provider,
    pub(crate) provider_addr: &'a Arc<ProviderAddr>,
    pub(crate) reporter: Reporter<'a>,
}

/// The evaluated body of a block.
pub(crate) struct Arguments {
    /// Without marks.
    pub(crate) value: Value,
    pub(crate) sensitive: Vec<Path>,
}

impl Record {
    /// The object as a value of the provider's current schema.
    pub(crate) fn decode(
        &self,
        addr: &ObjectAddr,
        provider: &dyn Provider,
    ) -> Result<Side, Diagnostics> {
        let (resource, json) = (addr.resource(), self.attributes.0.get());
        let schema = provider.schema().require(resource.mode, &resource.type_name)?;
        let value = match resource.mode {
            Mode::Managed => provider.upgrade_state(&resource.type_name, self.schema_version, json),
            Mode::Data | Mode::Ephemeral => schema.decode(0, json).map_err(Into::into),
        };
        let value = value.map_err(|problems| {
            let found = problems.0.into_iter().map(|problem| problem.diagnostic);
            found
                .map(|it| it.context("cannot read its record in the state"))
                .collect::<Diagnostics>()
        })?;
        Ok(Side::new(schema, Object { value, private: self.private.clone() }, &self.sensitive))
    }
}

impl<'a> Subject<'a> {
    pub(crate) fn new(
        evaluation: &'a Evaluation<'a>,
        block: &'a Block<'a>,
        addr: &'a ObjectAddr,
        provider_key: &Key,
    ) -> Result<Self> {
        let engine = evaluation.engine;
        let configured = evaluation.provider(block.provider, provider_key)?;
        Ok(Self {
            engine,
            block,
            addr,
            provider: &*configured.provider,
            provider_addr: &configured.addr,
            reporter: Reporter::of(engine, block, Some(addr)),
        })
    }

    pub(crate) fn type_name(&self) -> &str {
        &self.block.addr.type_name
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.block.schema
    }

    pub(crate) fn side(&self, object: Object, sensitive: &[Path]) -> Side {
        Side::new(self.schema(), object, sensitive)
    }

    pub(crate) fn arguments(&self, place: &Place<'_>) -> Result<Arguments, Diagnostics> {
        let marked = self.block.evaluate(place)?;
        self.engine.outside.secrets.note(&marked);
        let value = marked.deep_unmarked();
        let mode = self.block.addr.mode;
        // With no address, a warning that all instances share is shown once.
        Reporter::of(self.engine, self.block, None)
            .run(|call| self.provider.validate(mode, self.type_name(), &value, call))?;
        Ok(Arguments { value, sensitive: sensitive_paths(&marked) })
    }

    /// What the state stores for `side`. Fields that this code does not know come from `earlier`.
    pub(crate) fn record(&self, side: &Side, earlier: Option<&Record>) -> Result<Record> {
        let Block { schema, dependencies, create_before_destroy, .. } = self.block;
        let json = side.object.value.unknown_as_null().to_json(schema.block.ty())?;
        // Terraform and OpenTofu name different registries, and each expects its own.
        let provider =
            earlier.map(|it| &it.provider).filter(|it| it.same_instance(self.provider_addr));
        Ok(Record {
            provider: Arc::clone(provider.unwrap_or(self.provider_addr)),
            schema_version: schema.version,
            attributes: Json::parse(json)?,
            sensitive: side.sensitive(),
            private: side.object.private.clone(),
            dependencies: Arc::clone(dependencies),
            create_before_destroy: *create_before_destroy,
            tainted: false,
            extra: earlier.map(|it| it.extra.clone()).unwrap_or_default(),
            resource_extra: earlier.map(|it| it.resource_extra.clone()).unwrap_or_default(),
        })
    }

    pub(crate) fn refresh(&self, prior: &Side) -> Result<Option<Side>, Diagnostics> {
        self.engine.announce(self.addr, Operation::Refresh, Some(prior), || {
            self.reporter.run(|call| {
                let Some(now) = self.provider.read(self.type_name(), &prior.object, call)? else {
                    return Ok(None);
                };
                if now == prior.object {
                    return Ok(Some(prior.clone()));
                }
                contract::check_known(self.schema(), &now.value)?;
                Ok(Some(self.side(now, &prior.sensitive())))
            })
        })
    }

    pub(crate) fn import(&self, id: &str) -> Result<Side, Diagnostics> {
        let found = self.engine.announce(self.addr, Operation::Import, None, || {
            let stub = self.reporter.run(|call| self.provider.import(self.type_name(), id, call));
            stub.map(|stub| Some(self.side(stub, &[])))
        })?;
        let found = found.map(|stub| self.refresh(&stub)).transpose()?.flatten();
        Ok(found
            .ok_or_else(|| Diagnostic::error(format!("there is no object with the id `{id}`")))?)
    }

    /// A stored object of the type `from`, as one of this block's type.
    pub(crate) fn convert(&self, from: &str, record: &Record) -> Result<Side, Diagnostics> {
        let request = MoveRequest {
            source_provider: &record.provider.source.to_string(),
            source_type: from,
            source_version: record.schema_version,
            json: record.attributes.0.get(),
            private: &record.private,
            type_name: self.type_name(),
        };
        self.reporter.run(|call| {
            let object = self.provider.move_state(&request, call)?;
            contract::check_known(self.schema(), &object.value)?;
            // Which attribute has become which is not known, so the marks are put where they fit.
            Ok(self.side(object, &record.sensitive))
        })
    }

    /// What is known of a data source or ephemeral resource from its arguments alone.
    pub(crate) fn not_yet_read(&self, arguments: &Arguments) -> Side {
        let block = &self.schema().block;
        let value = block.rewrite(&block.with_defaults(&arguments.value), &|field, value| {
            if field.computed && field.is_absent(&value) {
                Value::unknown(field.ty.clone())
            } else {
                value
            }
        });
        self.side(value.into(), &arguments.sensitive)
    }

    pub(crate) fn read_data(&self, arguments: &Arguments) -> Result<Side, Diagnostics> {
        let read = self.engine.announce(self.addr, Operation::Read, None, || {
            self.reporter.run(|call| {
                let value = match self.type_name() {
                    remote::TYPE_NAME => {
                        remote::read(self.engine, &self.addr.instance, &arguments.value)?
                    }
                    name => self.provider.read_data(name, &arguments.value, call)?,
                };
                contract::check_known(self.schema(), &value)?;
                Ok(Some(self.side(value.into(), &arguments.sensitive)))
            })
        })?;
        Ok(read.ok_or_else(|| Diagnostic::error("the data source gave nothing"))?)
    }

    /// The plan of a new object, which may take the place of an old one.
    pub(crate) fn plan_create(
        &self,
        replaces: Option<&Object>,
        config: &Value,
    ) -> Result<Planned, Diagnostics> {
        let (type_name, block) = (self.type_name(), &self.schema().block);
        let proposed = &proposed_new(block, None, config);
        self.plan(&PlanRequest { type_name, prior: None, replaces, config, proposed })
    }

    /// The plan of an existing object, with only those `requires_replace` that do change.
    pub(crate) fn plan_update(
        &self,
        prior: &Object,
        config: &Value,
    ) -> Result<Planned, Diagnostics> {
        let config = &self.ignore_changes(&prior.value, config);
        let proposed = &proposed_new(&self.schema().block, Some(&prior.value), config);
        let (type_name, replaces) = (self.type_name(), None);
        let mut planned =
            self.plan(&PlanRequest { type_name, prior: Some(prior), replaces, config, proposed })?;
        // A default or a normalisation must not bring an ignored change back.
        let value = &mut planned.object.value;
        match self.ignored() {
            Some(IgnoreChanges::All) => value.clone_from(&prior.value),
            Some(IgnoreChanges::Paths(paths)) => {
                for (path, _) in paths.iter().filter(|(path, _)| !self.is_read_only(path)) {
                    *value = restore(value, &prior.value, path.steps());
                }
            }
            None => {}
        }
        let at = |value: &Value, path: &Path| value.at(path).filter(|it| !it.is_null()).cloned();
        planned.requires_replace.retain(|path| {
            at(&prior.value, path) != at(value, path)
                || self.leads_through(path, |it| it.write_only)
        });
        Ok(planned)
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Planned, Diagnostics> {
        self.reporter.run(|call| {
            let mut planned = self.provider.plan(request, call)?;
            planned.object.value = self.schema().block.without_write_only(&planned.object.value);
            let prior = request.prior.map(|prior| &prior.value);
            if self.provider.is_legacy(self.type_name()) {
                contract::check_type(self.schema(), &planned.object.value)?;
            } else {
                contract::check_plan(self.schema(), prior, request.config, &planned.object.value)?;
            }
            Ok(planned)
        })
    }
}
