//! Serves a table as a provider.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, FunctionError, Lease, Mode, Note, Object, Opened,
    PlanRequest, Planned, Problems, Provider, ProviderSchema, Schema, plan_by_schema, proposed_new,
};

use crate::run::{Place, Run};
use crate::table::{Outcome, Resource, Table};

/// To SDKv2 a null and an empty value are the same, and it stores either.
fn keep_empty_spellings(prior: &Value, proposed: &Value) -> Value {
    let is_empty = |it: &Value| it.is_null() || it.count() == Some(0) || it.as_str() == Some("");
    proposed.map_children(|step, own| {
        prior.child(step).filter(|old| is_empty(old) && is_empty(own)).unwrap_or(own).clone()
    })
}

pub(crate) struct Utility {
    pub(crate) table: Arc<Table>,
    pub(crate) place: Place,
    pub(crate) settings: Value,
}

impl Utility {
    fn run<'a>(&'a self, call: Call<'a>) -> Run<'a> {
        Run { place: &self.place, settings: &self.settings, call }
    }

    fn resource(&self, type_name: &str) -> Outcome<(&Schema, &Resource)> {
        let schema = self.schema().require(Mode::Managed, type_name)?;
        Ok((schema, &self.table.resources[type_name]))
    }

    fn read_with(&self, mode: Mode, type_name: &str, config: &Value, call: Call<'_>) -> Outcome {
        let config = self.schema().require(mode, type_name)?.block.with_defaults(config);
        let (_, read) = self.table.readers[&(mode, type_name.to_owned())];
        read(&self.run(call), &config)
    }
}

impl Provider for Utility {
    fn schema(&self) -> &ProviderSchema {
        &self.table.schema
    }

    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().provider.validate(config, call)?;
        Ok(self.table.check_settings.map_or(Ok(()), |check| check(config))?)
    }

    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        let block = &self.schema().require(mode, type_name)?.block;
        if block.deprecated {
            let noun = mode.noun();
            call.warn(Diagnostic::warning(format!("the {noun} `{type_name}` is deprecated")));
        }
        block.validate(config, call)?;
        let check = match mode {
            Mode::Managed => self.table.resources[type_name].check,
            _ => self.table.readers[&(mode, type_name.to_owned())].0,
        };
        Ok(check(config)?)
    }

    fn configure(&mut self, config: &Value, _call: Call<'_>) -> Result<(), Problems> {
        self.settings = config.clone();
        Ok(())
    }

    fn upgrade_state(&self, type_name: &str, version: u64, json: &str) -> Result<Value, Problems> {
        let (schema, code) = self.resource(type_name)?;
        let stored = schema.block.normalized(&schema.decode(version, json)?);
        Ok(if version < schema.version { (code.upgrade)(&stored)? } else { stored })
    }

    fn read(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems> {
        let found = (self.resource(type_name)?.1.read)(&self.run(call), &prior.value)?;
        Ok(found.map(|value| Object { value, private: prior.private.clone() }))
    }

    fn plan(&self, request: &PlanRequest<'_>, call: Call<'_>) -> Result<Planned, Problems> {
        let (schema, code) = self.resource(request.type_name)?;
        // An argument that is taken out goes back to its default, even if it is also computed.
        let wanted = schema.block.with_defaults(request.config);
        let mut proposed = proposed_new(&schema.block, request.prior.map(|it| &it.value), &wanted);
        if let Some(prior) = request.prior.filter(|_| schema.legacy_nulls) {
            proposed = keep_empty_spellings(&prior.value, &proposed);
        }
        let mut planned = plan_by_schema(schema, &PlanRequest { proposed: &proposed, ..*request });
        (code.plan)(&self.run(call), request, &mut planned)?;
        Ok(planned)
    }

    fn plan_destroy(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok((self.resource(type_name)?.1.plan_destroy)(&self.run(call), &prior.value))
    }

    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure> {
        let (_, code) = self.resource(request.type_name)?;
        let step = if request.prior.is_some() { code.update } else { code.create };
        let value = step(&self.run(call), &request.planned.value)?.unknown_as_null();
        Ok(Object { value, private: request.planned.private.clone() })
    }

    fn destroy(&self, type_name: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok((self.resource(type_name)?.1.destroy)(&self.run(call), &prior.value)?)
    }

    fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<Value, Problems> {
        Ok(self.read_with(Mode::Data, type_name, config, call)?)
    }

    fn import(&self, type_name: &str, id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        let (schema, code) = self.resource(type_name)?;
        Ok((code.import)(&schema.block.with_defaults(&schema.block.empty()), id)?.into())
    }

    fn open_ephemeral(
        &self,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<Opened, Problems> {
        let value = self.read_with(Mode::Ephemeral, type_name, config, call)?;
        Ok(Opened { value, lease: Lease::default() })
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        let (Some(code), [argument]) = (self.table.functions.get(name), arguments) else {
            let message = format!("there is no function `{name}` of one argument");
            return Err(FunctionError { message, argument: None });
        };
        code(&self.place, argument).map_err(|message| FunctionError { message, argument: Some(0) })
    }
}
