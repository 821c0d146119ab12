//! `proxmox_virtual_environment_container`

mod plan;
mod slots;
mod state;
mod table;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems, Schema};
use stead_pve::{Addresses, Cloning, Destruction, GuestKind, State, Timeouts, Vm};
use stead_pve_api::VmId;

use super::vm::{vm_id, with_id};
use crate::binding::Table;
use crate::catalog::Catalog;
use crate::container::{at, not_for_clones};
use crate::mapping::Written;
use crate::session::Session;
use crate::values::{Attributes, is_blank, with_open_id};
use crate::vm::{Dialect, Part, Reporter, Source, Transition, VmResource, Work};

pub(crate) const TYPE: &str = "proxmox_virtual_environment_container";

/// Blocks whose defaults hold even where they are left out, except in a clone.
const IMPLIED: [&str; 4] = ["console", "cpu", "features", "memory"];

static TABLE: LazyLock<Table> = LazyLock::new(|| table::table(true));
static PLAIN: LazyLock<Table> = LazyLock::new(|| table::table(false));
static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| Arc::clone(&PLAIN.schema));

pub(super) fn register(catalog: Catalog) -> Catalog {
    catalog.resource(TYPE, VmResource(BpgContainer))
}

struct BpgContainer;

impl Dialect for BpgContainer {
    fn kind(&self) -> GuestKind {
        GuestKind::Container
    }

    fn schema(&self) -> &Arc<Schema> {
        &SCHEMA
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        validate(config, call)
    }

    fn id(&self, value: &Value) -> Option<VmId> {
        vm_id(value)
    }

    fn name<'v>(&self, value: &'v Value) -> Option<&'v str> {
        value.block("initialization").text("hostname")
    }

    fn with_id(&self, value: &Value, _node: &str, id: VmId) -> Value {
        with_id(value, id)
    }

    fn mac_addresses<'v>(&self, value: &'v Value) -> Vec<&'v str> {
        value
            .attr("network_interface")
            .items()
            .iter()
            .filter_map(|it| it.text("mac_address"))
            .collect()
    }

    fn path_of(&self, part: Part, _value: &Value) -> Path {
        match part {
            Part::Id => at("vm_id"),
            Part::Node => at("node_name"),
            Part::Pool => at("pool_id"),
            Part::Source => inside("clone", "vm_id"),
            Part::FullClone => inside("clone", "full"),
            Part::CloneStorage => inside("clone", "datastore_id"),
        }
    }

    fn source(&self, value: &Value) -> Source {
        super::vm::source(value)
    }

    fn cloning(&self, _on: &Session, value: &Value, _source: Option<&Vm>) -> Cloning {
        Cloning { name: self.name(value).map(str::to_owned), ..super::vm::cloning(value) }
    }

    fn wanted(&self, transition: Transition<'_>, vm: &State) -> Written {
        plan::wanted(transition, vm)
    }

    fn check_new(
        &self,
        _on: &Session,
        after: &Value,
        _replaced: Option<VmId>,
    ) -> Result<(), Problem> {
        if is_blank(after.attr("operating_system")) && is_blank(after.attr("clone")) {
            return Err(Diagnostic::error(
                "a new container needs an `operating_system` block or a `clone` block",
            )
            .into());
        }
        Ok(())
    }

    fn first_value(&self, proposed: Value) -> Value {
        with_open_id(proposed, "vm_id", -1)
    }

    fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value {
        plan::next_value(before, proposed, file)
    }

    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
        plan::replacement(transition, vm)
    }

    fn shell_needed<'v>(&self, before: Option<&Value>, after: &'v Value) -> Option<&'v str> {
        let is_unchanged = crate::values::is_alike(
            before.unwrap_or(&Value::NULL).attr("idmap"),
            after.attr("idmap"),
        );
        after.text("node_name").filter(|_| !is_unchanged)
    }

    fn timeouts(&self, _on: &Session, value: &Value, work: Work, _vm: Option<&Vm>) -> Timeouts {
        let name = match work {
            Work::Create if is_clone(value) => "timeout_clone",
            Work::Create => "timeout_create",
            Work::Update | Work::Destroy => "timeout_update",
        };
        let usual = Timeouts::default();
        let task = value.seconds(name).unwrap_or(usual.task);
        let shutdown = value.seconds("timeout_delete").unwrap_or(usual.shutdown);
        Timeouts { task, migrate: task, start: task, shutdown, ..usual }
    }

    fn destruction(&self, _value: &Value) -> Destruction {
        Destruction { purge: true, ..Destruction::default() }
    }

    fn refresh(&self, vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Result<Value> {
        Ok(state::refresh(vm, prior, reporter))
    }

    fn import(&self, vm: &Vm, _reporter: &Reporter<'_>) -> Result<Value> {
        Ok(state::import(vm))
    }

    fn finish(
        &self,
        vm: &Vm,
        transition: Transition<'_>,
        _has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Result<Value> {
        let (planned, awaited) = (transition.after, transition.after.block("wait_for_ip"));
        let found = state::state_of(vm, planned);
        if !planned.attr("ipv4").is_unknown() {
            return Ok(found);
        }
        let families = Addresses { ipv4: awaited.is_on("ipv4"), ipv6: awaited.is_on("ipv6") };
        let patience = Duration::from_secs(if families.ipv4 || families.ipv6 { 60 } else { 10 });
        let interfaces = vm
            .state
            .config
            .asks_for_address()
            .then(|| reporter.await_addresses(vm, families, patience));
        let interfaces = interfaces.flatten().or_else(|| reporter.ask_agent(vm));
        Ok(state::with_addresses(&found, &interfaces.unwrap_or_default()))
    }
}

fn is_clone(value: &Value) -> bool {
    !is_blank(value.attr("clone"))
}

fn inside(block: &str, name: &str) -> Path {
    at(block).index(0).attr(name)
}

fn with_default_block(value: &Value, name: &str) -> Value {
    let Some(nested) = SCHEMA.block.field(name).and_then(|field| field.nested.as_ref()) else {
        return value.clone();
    };
    value.with(
        name,
        Value::list(nested.block.ty().clone(), [nested.block.with_defaults(&nested.block.empty())]),
    )
}

fn with_implied_blocks(value: &Value) -> Value {
    let absent = IMPLIED.into_iter().filter(|name| !is_clone(value) && is_blank(value.attr(name)));
    absent.fold(value.clone(), |value, name| with_default_block(&value, name))
}

fn validate(config: &Value, call: Call<'_>) -> Result<(), Problems> {
    let mut problems = SCHEMA.block.validate(config, call).err().unwrap_or_default();
    for list in [slots::MOUNTS, slots::NICS] {
        let mut seen = BTreeSet::new();
        for (index, item) in config.attr(list.name).items().iter().enumerate() {
            if list.key_of(item).is_some_and(|key| !seen.insert(key)) {
                let error = Diagnostic::error(format!("an earlier `{}` has this too", list.name));
                problems.push(Problem::at(list.key_path(index), error));
            }
        }
    }
    let setup = config.block("initialization");
    if !config.block("clone").is_null() {
        let account = setup.block("user_account");
        if account.text("password").is_some() || account.attr("keys").texts().next().is_some() {
            problems.push(not_for_clones(inside("initialization", "user_account")));
        }
        if !config.block("operating_system").is_null() {
            problems.push(not_for_clones(at("operating_system")));
        }
    } else if config
        .attr("network_interface")
        .count()
        .is_some_and(|nics| setup.attr("ip_config").items().len() > nics)
    {
        call.warn(Diagnostic::warning("an `ip_config` has no `network_interface` to apply to"));
    }
    problems.into_result()
}
