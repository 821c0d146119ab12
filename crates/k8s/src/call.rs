//! What all the modules have in common.

use std::sync::Arc;

use stead_core::Change;
use stead_module::{Args, Context, Failure, Module, Plan, Report, Spec};

use crate::access::Machine;
use crate::client::{Api, Pool};
use crate::report::unquoted;

/// One module.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub(crate) spec: fn() -> Spec,
    pub(crate) plan: for<'a> fn(Call<'a>) -> Result<Plan<'a>, Failure>,
}

pub(crate) struct Registered {
    pub(crate) definition: Definition,
    pub(crate) pool: Arc<Pool>,
}

/// One run of a module.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) args: &'a Args,
    pub(crate) machine: Machine<'a>,
    pool: &'a Pool,
}

impl Module for Registered {
    fn spec(&self) -> Spec {
        (self.definition.spec)()
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
        let call = Call { args, machine: Machine::of(context)?, pool: &self.pool };
        (self.definition.plan)(call).map_err(unquoted)
    }
}

impl<'a> Call<'a> {
    pub(crate) fn api(self) -> Result<Api<'a>, Failure> {
        Api::new(self.args, self.machine, self.pool)
    }

    /// An argument that is set to nothing counts as not given.
    pub(crate) fn given(self, name: &str) -> Option<&'a str> {
        self.args.str(name).filter(|text| !text.is_empty())
    }

    /// A list of selectors as one.
    pub(crate) fn selector(self, name: &str) -> String {
        self.args.strings(name).join(",")
    }
}

/// [`Plan::step`], with a failure that neither quotes the task nor keeps the foreseen `result`.
pub(crate) fn step<'a>(
    plan: &mut Plan<'a>,
    change: Change,
    make: impl FnOnce(&mut Report) -> Result<(), Failure> + 'a,
) {
    plan.step(change, move |report| {
        make(report).map_err(|failure| {
            report.fields.remove("result");
            report.shown.remove("result");
            unquoted(failure)
        })
    });
}
