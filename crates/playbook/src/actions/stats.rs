//! `set_stats`.

use stead_module::{Arg, Failure, Spec};
use stead_template::{Dict, Value, dict};

use super::{Builtin, Invocation};
use crate::task::Attempt;
use crate::vars::{Merging, at_value, check_name};

/// Figures that a task adds to the end of the run's output.
pub(crate) struct Figures {
    per_host: bool,
    data: Dict,
    aggregate: bool,
}

impl Figures {
    /// `hosts` are those that the task ran for.
    pub(crate) fn add_to(&self, stats: &mut Dict, hosts: &[&str]) {
        let owners = if self.per_host { hosts } else { &["_run"] };
        for owner in owners {
            self.add_for(owner, stats);
        }
    }

    fn add_for(&self, owner: &str, stats: &mut Dict) {
        let mut own = stats.get(owner).and_then(Value::as_dict).cloned().unwrap_or_default();
        for (name, new) in &self.data {
            let old = own.get_value(name).filter(|_| self.aggregate);
            let sum = old.map_or(new.clone(), |old| sum(old, new));
            own.insert(name, sum);
        }
        stats.insert(owner, own);
    }
}

/// A value of another type than the first is passed over.
fn sum(old: &Value, new: &Value) -> Value {
    match (old, new) {
        (Value::Int(old), Value::Int(new)) => old.saturating_add(*new).into(),
        (Value::Float(old), Value::Float(new)) => (old + new).into(),
        (Value::Str(old), Value::Str(new)) => format!("{old}{new}").into(),
        (Value::List(old), Value::List(new)) => old.iter().chain(new).collect(),
        (Value::Dict(_), Value::Dict(_)) => Merging::Deep.value(old, new),
        _ => old.clone(),
    }
}

pub(super) fn set_stats() -> Builtin {
    let args = [
        Arg::dict("data").required(),
        Arg::bool("per_host").default("false"),
        Arg::bool("aggregate").default("true"),
    ];
    Builtin::new(Spec::new("ansible.builtin.set_stats").args(&args), run)
}

fn run(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let mut data = Dict::new();
    for (key, value) in call.args.dict("data").into_iter().flatten() {
        let name = call.resolver.resolve(key)?.to_string();
        check_name(&name).map_err(|error| at_value(error, key))?;
        data.insert(name, value);
    }
    let (per_host, aggregate) = (call.args.flag("per_host"), call.args.flag("aggregate"));
    let stats = dict! { "data" => data.clone(), "per_host" => per_host, "aggregate" => aggregate };
    attempt.outcome.report.set("ansible_stats", stats);
    attempt.effects.figures.push(Figures {
        per_host,
        data: attempt.privacy.kept(&data),
        aggregate,
    });
    Ok(())
}
