//! From a VM to a state.

use stead_hcl::Value;
use stead_pve::Vm;

use super::{TABLE, addresses, is_clone, with_id};
use crate::mapping::{Reach, Reader};
use crate::values::Attributes;
use crate::vm::Reporter;

pub(super) fn refresh(vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Value {
    let mut value = state_of(vm, prior, reach(prior));
    match prior.text("node_name").filter(|node| *node != vm.state.node) {
        Some(declared) if !prior.is_on("migrate") => {
            let advice = "change `node_name` to match, or set `migrate = true` to bring it back";
            reporter.warn_of_move(vm, declared, advice);
            value = value.with("node_name", declared.into());
        }
        _ => {}
    }
    let config = &vm.state.config;
    if !vm.state.running || !config.has_agent() {
        return addresses::record(&value, config, &[]);
    }
    let news = reporter.ask_agent(vm).filter(|it| addresses::is_news(&value, config, it));
    news.map_or(value.clone(), |found| addresses::record(&value, config, &found))
}

pub(super) fn reach(value: &Value) -> Reach {
    if is_clone(value) { Reach::Declared } else { Reach::Settings }
}

/// All but the addresses.
pub(super) fn state_of(vm: &Vm, prior: &Value, reach: Reach) -> Value {
    let state = &vm.state;
    let mut value = with_id(&Reader { config: &state.config, reach }.read(&TABLE, prior), vm.id)
        .with("node_name", state.node.as_str().into())
        .with("template", state.config.is_template().into());
    // It means nothing for a template, but upstream plans an update if it is not as it left it.
    let started = if state.config.is_template() {
        prior.attr("started").clone()
    } else {
        state.running.into()
    };
    value = value.with("started", started);
    // Membership may be managed by another resource.
    if prior.text("pool_id").is_some() || reach == Reach::Everything {
        value = value.with("pool_id", state.pool.as_deref().unwrap_or_default().into());
    }
    value
}
