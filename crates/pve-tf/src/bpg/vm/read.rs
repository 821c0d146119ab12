//! Refreshing and importing.

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::{Call, Object};
use stead_pve::{Interface, Vm};
use stead_pve_api::VmId;

use super::identity::Identity;
use super::job::{Reporter, with_id};
use super::{SCHEMA, TABLE, Vms, addresses, is_clone};
use crate::mapping::{Reach, Reader};
use crate::values::Attributes;

impl Vms<'_> {
    pub(crate) fn read(&self, prior: &Object, call: Call<'_>) -> Result<Option<Object>> {
        let reporter = Reporter::new(call, &prior.value);
        let Some(vm) = self.find(prior, &reporter.job(), |id| self.cluster.survey(id))? else {
            return Ok(None);
        };
        let mut value = state_of(&vm, &prior.value, reach(&prior.value));
        match prior.value.text("node_name").filter(|node| *node != vm.state.node) {
            Some(declared) if !prior.value.is_on("migrate") => {
                call.warn(
                    Diagnostic::warning(format!(
                        "{vm} has been moved from {declared}, and is left there"
                    ))
                    .hint("change `node_name` to match, or set `migrate = true` to bring it back"),
                );
                value = value.with("node_name", declared.into());
            }
            _ => {}
        }
        let config = &vm.state.config;
        if !vm.state.running || !config.has_agent() {
            value = addresses::record(&value, config, &[]);
        } else if let Some(found) =
            self.ask_agent(&vm, call).filter(|it| addresses::is_news(&value, config, it))
        {
            value = addresses::record(&value, config, &found);
        }
        Ok(Some(Object { value, private: Identity::of_vm(&vm).record_in(&prior.private) }))
    }

    /// `id` is `NODE/VMID`.
    pub(crate) fn import(&self, id: &str) -> Result<Object> {
        let number = id.rsplit('/').next().unwrap_or_default().parse::<VmId>();
        let id = number.map_err(|error| error.hint("name the VM as `NODE/VMID`"))?;
        let missing = || {
            self.cluster.client().explain_missing(Diagnostic::error(format!("there is no VM {id}")))
        };
        let vm = self.cluster.observe(id)?.ok_or_else(missing)?;
        let value = state_of(&vm, &SCHEMA.block.empty(), Reach::Everything);
        Ok(Object { value, private: Identity::of_vm(&vm).record_in(&[]) })
    }

    /// The addresses are a convenience, so failing to get them is only a warning.
    pub(super) fn ask_agent(&self, vm: &Vm, call: Call<'_>) -> Option<Vec<Interface>> {
        self.cluster.interfaces(vm).unwrap_or_else(|error| {
            call.warn(error.context(format!("cannot ask {vm} for its addresses")).into_warning());
            None
        })
    }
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
