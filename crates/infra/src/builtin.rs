//! The provider that every configuration has, with `terraform_data` and `terraform_remote_state`.

use stead_hcl::{Type, Value};
use stead_provider::schema::{Block, of_type, string};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Mode, MoveRequest, Object, PlanRequest, Planned, Problems,
    Provider, ProviderSchema, Schema, plan_by_schema,
};

use crate::state::remote;

pub(crate) const SOURCE: &str = "terraform.io/builtin/terraform";
pub(crate) const DATA: &str = "terraform_data";

pub(crate) struct Builtin(ProviderSchema);

impl Builtin {
    pub(crate) fn new() -> Self {
        let data = Schema::new([
            ("id", string().read_only()),
            ("input", of_type(Type::Dynamic)),
            ("output", of_type(Type::Dynamic).read_only()),
            ("triggers_replace", of_type(Type::Dynamic).replaces()),
        ]);
        Self(
            ProviderSchema::new(Block::default())
                .resource(DATA, data.state_only())
                .data_source(remote::TYPE_NAME, remote::schema()),
        )
    }
}

fn input(value: &Value) -> Value {
    value.get("input").cloned().unwrap_or(Value::NULL)
}

impl Provider for Builtin {
    fn schema(&self) -> &ProviderSchema {
        &self.0
    }

    fn configure(&mut self, _config: &Value, _call: Call<'_>) -> Result<(), Problems> {
        Ok(())
    }

    fn read(&self, _: &str, prior: &Object, _call: Call<'_>) -> Result<Option<Object>, Problems> {
        Ok(Some(prior.clone()))
    }

    fn plan(&self, request: &PlanRequest<'_>, _call: Call<'_>) -> Result<Planned, Problems> {
        let mut planned = plan_by_schema(self.0.require(Mode::Managed, DATA)?, request);
        let value = &mut planned.object.value;
        let new = input(value);
        match request.prior {
            None => {
                let output = if new.is_null() { new } else { Value::unknown(new.ty()) };
                *value =
                    value.with("id", Value::unknown_not_null(Type::String)).with("output", output);
            }
            Some(prior) if input(&prior.value) != new => {
                *value = value.with("output", Value::unknown(new.ty()));
            }
            Some(_) => {}
        }
        Ok(planned)
    }

    fn apply(&self, request: &ApplyRequest<'_>, _call: Call<'_>) -> Result<Object, ApplyFailure> {
        let planned = &request.planned.value;
        let value = planned.with("output", input(planned));
        Ok(match request.prior {
            Some(_) => value.into(),
            None => value.with("id", uuid::Uuid::new_v4().to_string().into()).into(),
        })
    }

    fn destroy(&self, _: &str, _prior: &Object, _call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(())
    }

    fn move_state(&self, request: &MoveRequest<'_>, _call: Call<'_>) -> Result<Object, Problems> {
        if request.source_type != "null_resource" {
            let error = format!("only a `null_resource` can become a `{DATA}`");
            return Err(stead_core::Diagnostic::error(error).into());
        }
        let old = Value::from_plain_json(request.json).map_err(stead_core::Diagnostic::from)?;
        let mut value = self.0.require(Mode::Managed, DATA)?.block.empty();
        for (from, to) in [("id", "id"), ("triggers", "triggers_replace")] {
            if let Some(kept) = old.get(from).filter(|it| !it.is_null()) {
                value = value.with(to, kept.clone());
            }
        }
        Ok(Object { value, private: request.private.to_vec() })
    }

    fn import(&self, _: &str, id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        Ok(self.0.require(Mode::Managed, DATA)?.block.empty().with("id", id.into()).into())
    }
}
