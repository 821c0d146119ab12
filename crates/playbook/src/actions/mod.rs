//! The actions that work on variables and the inventory, and so need no host.

mod hosts;
mod jobs;
mod messages;
mod pause;
mod stats;
mod validate;
mod variables;

use std::sync::LazyLock;

use stead_core::Cancel;
use stead_module::{Args, Failure, Spec};
use stead_template::Dict;

pub(crate) use self::stats::Figures;
use crate::task::{Attempt, Job};
use crate::vars::Resolver;

static BUILTINS: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    vec![
        hosts::add_host(),
        hosts::group_by(),
        jobs::async_status(),
        messages::assert(),
        messages::debug(),
        messages::fail(),
        pause::pause(),
        stats::set_stats(),
        validate::validate_argument_spec(),
        variables::include_vars(),
        variables::set_fact(),
    ]
});

type Code = fn(&Invocation<'_>, &mut Attempt) -> Result<(), Failure>;

pub(crate) struct Builtin {
    spec: Spec,
    /// Its arguments are variables of the user's choice.
    takes_any: bool,
    /// An argument that the action resolves by itself.
    pub(crate) unresolved: Option<&'static str>,
    /// It runs for the first host only.
    pub(crate) once: bool,
    pub(crate) run: Code,
}

pub(crate) struct Invocation<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) resolver: &'a Resolver<'a>,
    pub(crate) given: &'a Dict,
    /// Empty for an action that takes any argument.
    pub(crate) args: &'a Args,
    /// Also cancelled by the task's `timeout`.
    pub(crate) cancel: &'a Cancel,
}

impl Builtin {
    fn new(spec: Spec, run: Code) -> Self {
        Self { spec, takes_any: false, unresolved: None, once: false, run }
    }

    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        BUILTINS.iter().find(|builtin| builtin.spec.short_name() == name)
    }

    pub(crate) fn spec(&self) -> Option<&Spec> {
        (!self.takes_any).then_some(&self.spec)
    }
}

/// Those of the actions on the controller, which no registry holds.
pub fn specs() -> Vec<Spec> {
    BUILTINS.iter().map(|builtin| builtin.spec.clone()).collect()
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|builtin| builtin.spec.short_name())
}
