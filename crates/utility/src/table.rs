//! A provider that is a table of schemas and plain functions.

use std::collections::BTreeMap;

use stead_core::Diagnostic;
use stead_hcl::{Type, Value};
use stead_provider::schema::Block;
use stead_provider::{
    Function, Mode, Note, Parameter, PlanRequest, Planned, Problem, ProviderSchema, Schema,
};

use crate::run::{Place, Run};

pub(crate) type Outcome<T = Value> = Result<T, Problem>;

/// Sees a block whose parts may be unknown.
pub(crate) type Check = fn(&Value) -> Outcome<()>;
pub(crate) type Step = fn(&Run<'_>, &Value) -> Outcome;

type Unary = fn(&Place, &Value) -> Result<Value, String>;

/// What a resource type does. Each function gets the object, and most give the new one.
#[derive(Clone, Copy)]
pub(crate) struct Resource {
    pub(crate) check: Check,
    /// Refines what follows from the schema.
    pub(crate) plan: fn(&Run<'_>, &PlanRequest<'_>, &mut Planned) -> Outcome<()>,
    pub(crate) create: Step,
    pub(crate) update: Step,
    pub(crate) read: fn(&Run<'_>, &Value) -> Outcome<Option<Value>>,
    pub(crate) plan_destroy: fn(&Run<'_>, &Value) -> Vec<Note>,
    pub(crate) destroy: fn(&Run<'_>, &Value) -> Outcome<()>,
    /// Gets an object that holds only the defaults.
    pub(crate) import: fn(&Value, &str) -> Outcome,
    /// Gets an object that was stored under an earlier version of the schema.
    pub(crate) upgrade: fn(&Value) -> Outcome,
}

impl Resource {
    /// One that needs nothing more once it is made.
    pub(crate) const fn made_by(create: Step) -> Self {
        Self {
            check: anything,
            plan: |_, _, _| Ok(()),
            create,
            update: |_, planned| Ok(planned.clone()),
            read: |_, prior| Ok(Some(prior.clone())),
            plan_destroy: |_, _| Vec::new(),
            destroy: |_, _| Ok(()),
            import: |_, _| Err(Diagnostic::error("this resource type cannot be imported").into()),
            upgrade: |prior| Ok(prior.clone()),
        }
    }
}

#[expect(clippy::unnecessary_wraps, reason = "it is a `Check`")]
pub(crate) fn anything(_config: &Value) -> Outcome<()> {
    Ok(())
}

#[derive(Default)]
pub(crate) struct Table {
    pub(crate) schema: ProviderSchema,
    pub(crate) check_settings: Option<Check>,
    pub(crate) resources: BTreeMap<&'static str, Resource>,
    pub(crate) readers: BTreeMap<(Mode, String), (Check, Step)>,
    pub(crate) functions: BTreeMap<&'static str, Unary>,
}

impl Table {
    pub(crate) fn settings(mut self, block: Block, check: Check) -> Self {
        self.schema.provider = block;
        self.check_settings = Some(check);
        self
    }

    pub(crate) fn resource(mut self, name: &'static str, schema: Schema, code: Resource) -> Self {
        self.schema = self.schema.resource(name, schema);
        self.resources.insert(name, code);
        self
    }

    /// `read` gets the arguments with their defaults.
    pub(crate) fn data(mut self, name: &str, schema: Schema, check: Check, read: Step) -> Self {
        self.schema = self.schema.data_source(name, schema);
        self.readers.insert((Mode::Data, name.to_owned()), (check, read));
        self
    }

    pub(crate) fn ephemeral(
        mut self,
        name: &str,
        schema: Schema,
        check: Check,
        open: Step,
    ) -> Self {
        self.schema = self.schema.ephemeral(name, schema);
        self.readers.insert((Mode::Ephemeral, name.to_owned()), (check, open));
        self
    }

    /// A function of one argument.
    pub(crate) fn function(
        mut self,
        name: &'static str,
        (parameter, ty): (&str, Type),
        returns: Type,
        code: Unary,
    ) -> Self {
        let parameters = vec![Parameter { name: parameter.into(), ty, ..Parameter::default() }];
        let signature = Function { parameters, returns, ..Function::default() };
        self.schema = self.schema.function(name, signature);
        self.functions.insert(name, code);
        self
    }
}
