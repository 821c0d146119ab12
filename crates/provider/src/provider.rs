use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::Value;

use crate::messages::{
    ApplyFailure, ApplyRequest, Lease, Mode, MoveRequest, Note, Object, Opened, PlanRequest,
    Planned, PlannedChange, Stage,
};
use crate::{Call, Function, FunctionError, Problems, ProviderSchema, plan_by_schema};

/// Manages the objects of some resource types. All but `configure` may run on many threads at once.
///
/// A `config` has every attribute of its schema: null where the user wrote nothing, and with no
/// defaults filled in. Parts of it may be unknown everywhere but in `apply`, `read_data` and
/// `open_ephemeral`. It is the only place that holds the values of write-only attributes.
pub trait Provider: Send + Sync {
    fn schema(&self) -> &ProviderSchema;

    /// Checks the provider's own block, offline.
    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().provider.validate(config, call)
    }

    /// Checks a resource, data or ephemeral block, offline and possibly before `configure`.
    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        self.schema().require(mode, type_name)?.block.validate(config, call)
    }

    /// Called once, before any of the operations below. During a plan `config` is partly unknown
    /// if it refers to a resource that does not exist yet.
    fn configure(&mut self, config: &Value, call: Call<'_>) -> Result<(), Problems>;

    /// Turns the attributes in a state file, stored under schema `version`, into a value of the
    /// current schema. It must work offline and before `configure`.
    fn upgrade_state(&self, type_name: &str, version: u64, json: &str) -> Result<Value, Problems> {
        Ok(self.schema().require(Mode::Managed, type_name)?.decode(version, json)?)
    }

    /// The object as it is now, or `None` if it is gone. `prior` may be a checkpoint.
    fn read(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems>;

    /// Predicts the result of a create or an update. A value equal to the prior one means that
    /// there is nothing to do. If the answer requires replacement, the engine asks again with no
    /// prior object. If `config` was partly unknown, it asks again during the apply.
    fn plan(&self, request: &PlanRequest<'_>, _call: Call<'_>) -> Result<Planned, Problems> {
        Ok(plan_by_schema(self.schema().require(Mode::Managed, request.type_name)?, request))
    }

    /// Says what deleting `prior` would cost, for a destroy and for a replacement.
    fn plan_destroy(
        &self,
        _type_name: &str,
        _prior: &Object,
        _call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok(Vec::new())
    }

    /// Sees all of this provider's changes together, at the end of a plan and again before the
    /// first change of an apply: the place to check privileges and conflicts between resources.
    fn review(
        &self,
        _stage: Stage,
        _changes: &[PlannedChange<'_>],
        _call: Call<'_>,
    ) -> Result<(), Problems> {
        Ok(())
    }

    /// Creates or updates. The result keeps every value that was known in the plan.
    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure>;

    /// Succeeds only once the object is gone, or if it already was.
    fn destroy(&self, type_name: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure>;

    fn read_data(
        &self,
        type_name: &str,
        _config: &Value,
        _call: Call<'_>,
    ) -> Result<Value, Problems> {
        Err(Diagnostic::error(format!("the data source `{type_name}` cannot be read")).into())
    }

    /// As much of the object with this `id` as `read` needs to find the rest.
    fn import(&self, type_name: &str, _id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        Err(Diagnostic::error(format!("importing `{type_name}` is not supported yet")).into())
    }

    /// Turns a stored object of another type, maybe of another provider, into one of this one's.
    fn move_state(&self, request: &MoveRequest<'_>, _call: Call<'_>) -> Result<Object, Problems> {
        let MoveRequest { source_type, type_name, .. } = request;
        Err(Diagnostic::error(format!("a `{source_type}` cannot become a `{type_name}`")).into())
    }

    /// Whether plans and results of this type may contradict what came before them, as those of
    /// plugins built on SDKv2 do. It is asked after each such answer.
    fn is_legacy(&self, _type_name: &str) -> bool {
        false
    }

    /// Gives a value that is never stored. What is opened is closed before the run ends.
    fn open_ephemeral(
        &self,
        type_name: &str,
        _config: &Value,
        _call: Call<'_>,
    ) -> Result<Opened, Problems> {
        let error = format!("the ephemeral resource `{type_name}` cannot be opened");
        Err(Diagnostic::error(error).into())
    }

    /// Called when the time of a [`Lease`] has come, with its `private`.
    fn renew_ephemeral(
        &self,
        _type_name: &str,
        private: &[u8],
        _call: Call<'_>,
    ) -> Result<Lease, Problems> {
        Ok(Lease { private: private.to_vec(), renew_at: None })
    }

    fn close_ephemeral(
        &self,
        _type_name: &str,
        _private: &[u8],
        _call: Call<'_>,
    ) -> Result<(), Problems> {
        Ok(())
    }

    /// A configured provider may have more functions than its schema lists.
    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.schema().functions.get(name).cloned()
    }

    /// The arguments fit the function's parameters. It may be called before `configure`.
    fn call_function(&self, name: &str, _arguments: &[Value]) -> Result<Value, FunctionError> {
        Err(format!("the provider has no function `{name}`").into())
    }
}
