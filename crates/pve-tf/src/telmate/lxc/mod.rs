//! Telmate's containers: `proxmox_lxc`, `proxmox_lxc_disk` and `proxmox_lxc_guest`. The two that
//! stand for a whole container are one [`Dialect`], with a [`Form`] each.

mod classic;
mod classic_table;
mod disk;
mod guest;
mod guest_table;

use std::sync::Arc;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems, Schema};
use stead_pve::{Cloning, Destruction, GuestKind, Plan, State, Timeouts, Vm, Wanted};
use stead_pve_api::VmId;

use super::Release;
use crate::binding::Table;
use crate::catalog::Catalog;
use crate::container::{self, are_same_keys, at};
use crate::mapping::Written;
use crate::session::Session;
use crate::telmate::guests::{chosen_node, moves, set_known};
use crate::values::{Attributes, is_blank, with_open_id};
use crate::vm::{Dialect, Part, Reporter, Source, Transition, VmResource, Work};

pub(super) fn register(catalog: Catalog, release: Release) -> Catalog {
    let classic = Lxc { table: classic_table::table(release), form: classic::Classic(release) };
    let catalog = catalog
        .resource("proxmox_lxc", VmResource(classic))
        .resource("proxmox_lxc_disk", disk::Disk::new());
    if release < Release::Three {
        return catalog;
    }
    catalog.resource(
        "proxmox_lxc_guest",
        VmResource(Lxc { table: guest_table::table(), form: guest::Guest }),
    )
}

/// What `proxmox_lxc` and `proxmox_lxc_guest` say in different words.
trait Form: Send + Sync {
    const ID: &str;
    const NAME: &str;
    /// The attribute that says what a container that is no clone is made from.
    const TEMPLATE: &str;

    fn validate(&self, config: &Value, problems: &mut Problems);

    fn source(&self, value: &Value) -> Source;

    /// Whether it is a full one, and its storage.
    fn clone_settings<'v>(&self, value: &'v Value) -> (bool, Option<&'v str>);

    /// Whether what the file leaves blank comes from elsewhere.
    fn inherits(&self, value: &Value) -> bool {
        self.source(value) != Source::Nothing
    }

    /// What the table cannot ask for.
    fn complete(&self, transition: Transition<'_>, vm: &State, wanted: &mut Wanted);

    fn check(&self, _transition: Transition<'_>, _plan: &Plan) -> Result<(), Problem> {
        Ok(())
    }

    /// Attributes that keep their prior value, and those that become unknown.
    fn kept_and_open(&self, transition: Transition<'_>) -> (Vec<&'static str>, Vec<&'static str>);

    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)>;

    /// Blocks for all that the container has, for an import.
    fn outline(&self, table: &Table, vm: &Vm) -> Value;

    /// What the table cannot read.
    fn read(&self, on: &Session, vm: &Vm, prior: &Value, value: Value) -> Result<Value>;

    fn finish(
        &self,
        _vm: &Vm,
        _transition: Transition<'_>,
        _reporter: &Reporter<'_>,
    ) -> Result<()> {
        Ok(())
    }
}

struct Lxc<F> {
    table: Table,
    form: F,
}

impl<F: Form> Lxc<F> {
    fn state_of(&self, on: &Session, vm: &Vm, prior: &Value) -> Result<Value> {
        let mut value = self.table.read(&vm.state.config, prior, self.form.inherits(prior));
        if prior.text("pool").is_some() {
            value = value.with("pool", vm.state.pool.as_deref().unwrap_or_default().into());
        }
        Ok(self.with_id(&self.form.read(on, vm, prior, value)?, &vm.state.node, vm.id))
    }
}

impl<F: Form> Dialect for Lxc<F> {
    fn kind(&self) -> GuestKind {
        GuestKind::Container
    }

    fn schema(&self) -> &Arc<Schema> {
        &self.table.schema
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        let mut problems = self.schema().block.validate(config, call).err().unwrap_or_default();
        problems.0.extend(self.table.check_slots(config).0);
        if is_blank(config.attr("target_node")) && is_blank(config.attr("target_nodes")) {
            problems.push(Diagnostic::error("the container needs a `target_node`"));
        }
        self.form.validate(config, &mut problems);
        problems.into_result()
    }

    fn id(&self, value: &Value) -> Option<VmId> {
        let from_id = value.text("id").and_then(|id| id.rsplit('/').next()?.parse().ok());
        from_id.or_else(|| VmId::new(value.attr(F::ID).as_i64()?).ok())
    }

    fn name<'v>(&self, value: &'v Value) -> Option<&'v str> {
        value.text(F::NAME)
    }

    fn with_id(&self, value: &Value, node: &str, id: VmId) -> Value {
        let value =
            value.with("id", format!("{node}/lxc/{id}").into()).with(F::ID, id.get().into());
        set_known(&value, "current_node", node.into())
    }

    fn mac_addresses<'v>(&self, value: &'v Value) -> Vec<&'v str> {
        let by_slot = value.block("networks").children().flat_map(|(_, slot)| slot.items());
        let nics = value.attr("network").items().iter().chain(by_slot);
        nics.filter_map(|nic| nic.text("hwaddr").or(nic.text("mac"))).collect()
    }

    fn path_of(&self, part: Part, value: &Value) -> Path {
        at(match part {
            Part::Id => F::ID,
            Part::Node if is_blank(value.attr("target_node")) => "target_nodes",
            Part::Node => "target_node",
            Part::Pool => "pool",
            Part::Source | Part::FullClone | Part::CloneStorage => "clone",
        })
    }

    fn source(&self, value: &Value) -> Source {
        self.form.source(value)
    }

    fn cloning(&self, on: &Session, value: &Value, source: Option<&Vm>) -> Cloning {
        let (full, storage) = self.form.clone_settings(value);
        Cloning {
            node: chosen_node(Some(on), value).unwrap_or_default(),
            name: value.text(F::NAME).map(str::to_owned),
            pool: value.text("pool").map(str::to_owned),
            // Only a template has linked clones.
            full: Some(full || source.is_some_and(|it| !it.state.config.is_template())),
            storage: storage.map(str::to_owned),
            kib_per_second: value.attr("bwlimit").as_i64().filter(|limit| *limit > 0),
            ..Cloning::default()
        }
    }

    fn wanted(&self, transition: Transition<'_>, vm: &State) -> Written {
        let after = transition.after;
        let before = transition.before.filter(|_| !transition.adopts_clone(self));
        let mut written = self.table.write(Transition { before, ..transition }, true);
        container::want_pool(transition, "pool", &mut written);
        written.add_origin("node", None, self.path_of(Part::Node, after));
        for (option, name) in [
            ("ostemplate", F::TEMPLATE),
            ("password", "password"),
            ("ssh-public-keys", "ssh_public_keys"),
            ("unprivileged", "unprivileged"),
        ] {
            written.add_origin(option, None, at(name));
        }
        let wanted = &mut written.wanted;
        let is_placed = after.attr("target_nodes").texts().any(|node| node == vm.node);
        if transition.before.is_some() && !is_placed && moves(transition) {
            wanted.node = chosen_node(None, after);
        }
        let nics = |value| {
            self.table
                .slots(value)
                .into_iter()
                .filter(|slot| slot.starts_with("net"))
                .collect::<Vec<_>>()
        };
        if before.is_none_or(|before| nics(before).is_empty()) && !nics(after).is_empty() {
            container::replace_nics(&nics(after), &vm.config, wanted);
        }
        wanted.may_restart = after.attr("automatic_reboot").as_bool() != Some(false);
        self.form.complete(transition, vm, wanted);
        written
    }

    fn check(
        &self,
        _: &Session,
        transition: Transition<'_>,
        _: &State,
        plan: &Plan,
    ) -> Result<(), Problem> {
        self.form.check(transition, plan)
    }

    fn check_new(
        &self,
        _on: &Session,
        after: &Value,
        _replaced: Option<VmId>,
    ) -> Result<(), Problem> {
        if is_blank(after.attr(F::TEMPLATE)) && is_blank(after.attr("clone")) {
            return Err(Diagnostic::error(format!(
                "a new container needs `{}` or `clone`",
                F::TEMPLATE
            ))
            .into());
        }
        Ok(())
    }

    fn first_value(&self, proposed: Value) -> Value {
        with_open_id(proposed, F::ID, 0)
    }

    fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value {
        let mut after = self.table.next_value(before, proposed, file);
        let keys = before.text("ssh_public_keys").zip(after.text("ssh_public_keys"));
        let (mut kept, mut open) =
            self.form.kept_and_open(Transition { file, before: Some(before), after: &after });
        kept.extend(
            keys.is_some_and(|(old, new)| are_same_keys(old, new)).then_some("ssh_public_keys"),
        );
        kept.extend((after.attr(F::ID).as_i64() == Some(0)).then_some(F::ID));
        for name in kept {
            after = after.with(name, before.attr(name).clone());
        }
        if moves(Transition { file, before: Some(before), after: &after }) {
            open.extend(["id", "current_node"]);
        }
        open.into_iter().fold(after, |after, name| {
            set_known(&after, name, Value::unknown(after.attr(name).ty()))
        })
    }

    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
        let Some(before) = transition.before else { return Vec::new() };
        let mut names = vec![F::ID];
        // An imported container does not know what it was made from.
        if !is_blank(before.attr(F::TEMPLATE)) {
            names.extend(["password", "ssh_public_keys"]);
        }
        let mut causes = container::changed(transition, &names);
        causes.extend(
            self.table.replacing(before, transition.after).into_iter().map(|path| (path, None)),
        );
        let is_known = !is_blank(before.attr(F::TEMPLATE)) || !is_blank(before.attr("clone"));
        if is_known && is_blank(before.attr("clone")) != is_blank(transition.after.attr("clone")) {
            causes.push((at("clone"), None));
        }
        causes.extend(self.form.replacement(transition, vm));
        causes
    }

    fn timeouts(&self, on: &Session, value: &Value, work: Work, _vm: Option<&Vm>) -> Timeouts {
        let task = super::task_timeout(on, value, work.name());
        Timeouts {
            task,
            migrate: task,
            start: task,
            shutdown: Duration::from_mins(1).min(task),
            stop: task,
        }
    }

    fn destruction(&self, _value: &Value) -> Destruction {
        Destruction { force_stop: true, purge: true, unreferenced_disks: false }
    }

    fn refresh(&self, vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Result<Value> {
        // Upstream's `proxmox_lxc_guest` loses its node.
        let is_placed = prior.text("target_node").is_some()
            || prior.attr("target_nodes").texts().any(|it| !it.is_empty());
        let prior = &if is_placed {
            prior.clone()
        } else {
            set_known(prior, "target_nodes", Value::null(prior.attr("target_nodes").ty()))
                .with("target_node", vm.state.node.as_str().into())
        };
        let mut allowed =
            prior.text("target_node").into_iter().chain(prior.attr("target_nodes").texts());
        if allowed.all(|node| node != vm.state.node) {
            let warning = Diagnostic::warning(format!("{vm} has been moved, and is left there"));
            reporter.call.warn(warning.hint("change `target_node` to match"));
        }
        self.state_of(reporter.session, vm, prior)
    }

    fn import(&self, vm: &Vm, reporter: &Reporter<'_>) -> Result<Value> {
        let value = (self.table.import(&vm.state.config, &self.form.outline(&self.table, vm)))
            .with("target_node", vm.state.node.as_str().into())
            .with("pool", vm.state.pool.as_deref().unwrap_or_default().into());
        self.state_of(reporter.session, vm, &value)
    }

    fn finish(
        &self,
        vm: &Vm,
        transition: Transition<'_>,
        _has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Result<Value> {
        self.form.finish(vm, transition, reporter)?;
        self.state_of(reporter.session, vm, transition.after)
    }
}
