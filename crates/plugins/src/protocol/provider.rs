//! Each method of a [`Provider`] as a call of the plugin.

use std::sync::Arc;

use stead_core::{Diagnostic, Result, lock};
use stead_hcl::Value;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Function, FunctionError, Lease, Mode, MoveRequest, Note,
    Object, Opened, PlanRequest, Planned, Problems, Provider, ProviderSchema,
};

use super::wire::{Message, Request};
use super::{
    LANGUAGE_VERSION, Method, Plugin, abilities, about, dynamic, lease, method, path, schema,
};

impl Provider for Plugin {
    fn schema(&self) -> &ProviderSchema {
        &self.described.schema
    }

    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        let request = Request::default().bytes(1, dynamic(config, self.schema().provider.ty()));
        self.send(Method("PrepareProviderConfig", "ValidateProviderConfig", 2), &request, call)?
            .ok()
            .map(drop)
    }

    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        let request = about(type_name).bytes(2, dynamic(config, self.block(mode, type_name)?.ty()));
        let (method, request) = match mode {
            Mode::Managed => (
                Method("ValidateResourceTypeConfig", "ValidateResourceConfig", 1),
                request.bytes(3, abilities()),
            ),
            Mode::Data => {
                (Method("ValidateDataSourceConfig", "ValidateDataResourceConfig", 1), request)
            }
            Mode::Ephemeral => (method("ValidateEphemeralResourceConfig", 1), request),
        };
        self.send(method, &request, call)?.ok().map(drop)
    }

    fn configure(&mut self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        let config = dynamic(config, self.schema().provider.ty());
        let request = about(LANGUAGE_VERSION).bytes(2, config).bytes(3, abilities());
        self.send(Method("Configure", "ConfigureProvider", 1), &request, call)?.ok()?;
        self.is_configured = true;
        Ok(())
    }

    fn upgrade_state(&self, type_name: &str, version: u64, json: &str) -> Result<Value, Problems> {
        let schema = self.schema().require(Mode::Managed, type_name)?;
        if version > schema.version {
            return Ok(schema.decode(version, json)?);
        }
        if version == schema.version
            && !self.is_configured
            && let Ok(value) = schema.decode(version, json)
        {
            return Ok(schema.block.normalized(&value));
        }
        let request = about(type_name).number(2, version).bytes(3, about(json));
        let answer = self.send_quietly(method("UpgradeResourceState", 2), &request)?;
        Ok(self.some_object(&schema.block, Message(&answer), [1, 0])?.value)
    }

    fn read(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems> {
        let block = self.block(Mode::Managed, type_name)?;
        let request = about(type_name).bytes(2, dynamic(&prior.value, block.ty()));
        let request = request.bytes(3, &prior.private).bytes(5, abilities());
        let answer = self.send(method("ReadResource", 2), &request, call)?.ok()?;
        Ok(self.object(block, Message(&answer), [1, 3])?)
    }

    fn plan(&self, request: &PlanRequest<'_>, call: Call<'_>) -> Result<Planned, Problems> {
        let PlanRequest { type_name, prior, config, proposed, .. } = *request;
        let values = [prior.map(|it| &it.value), Some(proposed), Some(config)];
        let request = self.change(type_name, values, prior.map_or(&[], |it| &it.private))?;
        let bytes = self.send_plan(request, call)?;
        let answer = Message(&bytes);
        self.note_legacy(type_name, answer.is_on(5));
        let object = self.some_object(self.block(Mode::Managed, type_name)?, answer, [1, 3])?;
        Ok(Planned {
            object,
            requires_replace: answer.all(2).map(path).collect(),
            notes: Vec::new(),
        })
    }

    fn plan_destroy(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        self.plan_deletion(type_name, prior, call).map(|_| Vec::new())
    }

    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure> {
        let ApplyRequest { type_name, prior, planned, config, .. } = *request;
        let values = [prior.map(|it| &it.value), Some(&planned.value), Some(config)];
        let made =
            self.send_apply(type_name, &self.change(type_name, values, &planned.private)?, call)?;
        Ok(made.ok_or_else(|| self.no_object())?)
    }

    fn destroy(&self, type_name: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        let private = self.plan_deletion(type_name, prior, Call::new(call.cancel, &()))?;
        let request = self.change(type_name, [Some(&prior.value), None, None], &private)?;
        let Some(object) = self.send_apply(type_name, &request, call)? else { return Ok(()) };
        let error = Diagnostic::error(format!(
            "the plugin {} says that the object is still there",
            self.launch.name
        ));
        Err(ApplyFailure { problems: error.into(), object: Some(object) })
    }

    fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<Value, Problems> {
        let block = self.block(Mode::Data, type_name)?;
        let request = about(type_name).bytes(2, dynamic(config, block.ty())).bytes(4, abilities());
        let answer = self.send(method("ReadDataSource", 2), &request, call)?.ok()?;
        Ok(self.some_object(block, Message(&answer), [1, 0])?.value)
    }

    fn import(&self, type_name: &str, id: &str, call: Call<'_>) -> Result<Object, Problems> {
        let request = about(type_name).bytes(2, id).bytes(3, abilities());
        let answer = self.send(method("ImportResourceState", 2), &request, call)?.ok()?;
        let found = Message(&answer).all(1).find(|it| it.text(1) == type_name).unwrap_or_default();
        Ok(self.some_object(self.block(Mode::Managed, type_name)?, found, [2, 3])?)
    }

    fn move_state(&self, request: &MoveRequest<'_>, call: Call<'_>) -> Result<Object, Problems> {
        let message = about(request.source_provider)
            .bytes(2, request.source_type)
            .number(3, request.source_version)
            .bytes(4, about(request.json))
            .bytes(5, request.type_name)
            .bytes(6, request.private);
        let answer = self.send(method("MoveResourceState", 2), &message, call)?.ok()?;
        Ok(self.some_object(
            self.block(Mode::Managed, request.type_name)?,
            Message(&answer),
            [1, 3],
        )?)
    }

    fn is_legacy(&self, type_name: &str) -> bool {
        lock(&self.legacy_types).contains(type_name)
    }

    fn open_ephemeral(
        &self,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<Opened, Problems> {
        let block = self.block(Mode::Ephemeral, type_name)?;
        let request = about(type_name).bytes(2, dynamic(config, block.ty())).bytes(3, abilities());
        let answer = self.send(method("OpenEphemeralResource", 1), &request, call)?.ok()?;
        let value = self.some_object(block, Message(&answer), [3, 0])?.value;
        Ok(Opened { value, lease: lease(Message(&answer), 4) })
    }

    fn renew_ephemeral(
        &self,
        type_name: &str,
        private: &[u8],
        call: Call<'_>,
    ) -> Result<Lease, Problems> {
        let request = about(type_name).bytes(2, private);
        Ok(lease(
            Message(&self.send(method("RenewEphemeralResource", 1), &request, call)?.ok()?),
            3,
        ))
    }

    fn close_ephemeral(
        &self,
        type_name: &str,
        private: &[u8],
        call: Call<'_>,
    ) -> Result<(), Problems> {
        self.send(method("CloseEphemeralResource", 1), &about(type_name).bytes(2, private), call)?
            .ok()
            .map(drop)
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        let ask = || {
            let answer = self.send_quietly(method("GetFunctions", 2), &Request::default());
            schema::functions(Message(&answer.unwrap_or_default()), 1).unwrap_or_default()
        };
        let late = || self.is_configured.then(|| self.late_functions.get_or_init(ask).get(name))?;
        self.schema().functions.get(name).or_else(late).cloned()
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        let function =
            self.function(name).ok_or_else(|| format!("there is no function `{name}`"))?;
        let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let pairs = arguments.iter().zip(parameters);
        let request = pairs
            .fold(about(name), |request, (value, it)| request.bytes(2, dynamic(value, &it.ty)));
        let bytes =
            self.send_quietly(method("CallFunction", 0), &request).map_err(|it| it.to_string())?;
        let answer = Message(&bytes);
        if let Some(error) = answer.find(2) {
            let argument = error.find(2).and_then(|_| error.number(2).try_into().ok());
            return Err(FunctionError { message: error.text(1), argument });
        }
        Ok(self.value(answer.get(1), &function.returns).map_err(|it| it.to_string())?)
    }
}
