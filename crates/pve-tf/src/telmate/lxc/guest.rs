//! `proxmox_lxc_guest`

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::{Problem, Problems};
use stead_pve::{Origin, Plan, State, Vm, Wanted};
use stead_pve_api::VmId;

use super::Form;
use crate::binding::Table;
use crate::container::{at, not_for_clones};
use crate::session::Session;
use crate::telmate::guests::check_restart;
use crate::values::{Attributes, is_blank};
use crate::vm::{Source, Transition};

pub(super) struct Guest;

/// As upstream has it, one that says neither is privileged.
fn is_unprivileged(value: &Value) -> bool {
    value.is_on("unprivileged")
}

impl Form for Guest {
    const ID: &str = "guest_id";
    const NAME: &str = "name";
    const TEMPLATE: &str = "template";

    fn validate(&self, config: &Value, problems: &mut Problems) {
        let is_set = |name| !config.attr(name).is_unknown() && !is_blank(config.attr(name));
        let pairs = [
            ("mount", "mounts"),
            ("network", "networks"),
            ("privileged", "unprivileged"),
            ("target_node", "target_nodes"),
        ];
        for (one, other) in pairs.into_iter().filter(|(one, other)| is_set(*one) && is_set(*other))
        {
            problems.push(Problem::at(
                at(other),
                Diagnostic::error(format!("`{one}` and `{other}` cannot both be set")),
            ));
        }
        for name in ["template", "password", "ssh_public_keys"]
            .into_iter()
            .filter(|name| is_set("clone") && is_set(*name))
        {
            problems.push(not_for_clones(at(name)));
        }
        if is_set("clone") && self.source(config) == Source::Nothing {
            problems.push(Problem::at(
                at("clone"),
                Diagnostic::error("a `clone` needs an `id` or a `name`"),
            ));
        }
    }

    fn source(&self, value: &Value) -> Source {
        let clone = value.block("clone");
        let by_id = clone.attr("id").as_i64().and_then(|id| VmId::new(id).ok()).map(Source::Id);
        match by_id.or_else(|| Some(Source::Name(clone.text("name")?.to_owned()))) {
            _ if !value.attr("clone").is_wholly_known() => Source::Unknown,
            found => found.unwrap_or(Source::Nothing),
        }
    }

    fn clone_settings<'v>(&self, value: &'v Value) -> (bool, Option<&'v str>) {
        let (clone, root) = (value.block("clone"), value.block("root_mount"));
        let full = !clone.is_on("linked");
        (full, clone.text("storage").or(root.text("storage").filter(|_| full)))
    }

    fn complete(&self, transition: Transition<'_>, _vm: &State, wanted: &mut Wanted) {
        let (after, template) = (transition.after, transition.after.block("template"));
        wanted.running = after
            .text("power_state")
            .filter(|_| transition.changes("power_state"))
            .map(|it| it == "running");
        let archive = template.text("storage").zip(template.text("file"));
        wanted.origin = (transition.before.is_none() && self.source(after) == Source::Nothing)
            .then(|| Origin {
                archive: archive.map(|(storage, file)| {
                    format!("{storage}:vztmpl/{}", file.trim_start_matches('/'))
                }),
                password: after.text("password").map(str::to_owned),
                ssh_keys: after.text("ssh_public_keys").map(str::to_owned),
                unprivileged: Some(is_unprivileged(after)),
                ..Origin::default()
            });
    }

    fn check(&self, transition: Transition<'_>, plan: &Plan) -> Result<(), Problem> {
        check_restart(transition, plan)
    }

    fn kept_and_open(&self, transition: Transition<'_>) -> (Vec<&'static str>, Vec<&'static str>) {
        let after = transition.after;
        // Upstream records which it is, whether or not the file says.
        let is_silent =
            ["privileged", "unprivileged"].iter().all(|name| after.attr(name).as_bool().is_none());
        let kept = if is_silent { vec!["privileged", "unprivileged"] } else { Vec::new() };
        let may_wait = transition.before != Some(after) && !after.is_on("automatic_reboot");
        (kept, Vec::from_iter(may_wait.then_some("reboot_required")))
    }

    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
        let other =
            if vm.state.config.is_on("unprivileged") { "privileged" } else { "unprivileged" };
        Vec::from_iter(
            (transition.changes(other) && transition.after.is_on(other)).then(|| (at(other), None)),
        )
    }

    fn outline(&self, table: &Table, vm: &Vm) -> Value {
        let config = &vm.state.config;
        let privilege = if config.is_on("unprivileged") { "unprivileged" } else { "privileged" };
        let mut outline = table
            .with_block(&table.schema.block.empty(), &["root_mount"], &[])
            .with(privilege, true.into());
        let mut add = |is_there: bool, names: &[&str], known: &[(&str, Value)]| {
            if is_there {
                outline = table.with_block(&outline, names, known);
            }
        };
        let has = |options: &[&str]| options.iter().any(|option| config.raw(option).is_some());
        add(config.property("rootfs", "mountoptions").is_some(), &["root_mount", "options"], &[]);
        add(has(&["cores", "cpulimit", "cpuunits"]), &["cpu"], &[]);
        add(has(&["nameserver", "searchdomain"]), &["dns"], &[]);
        add(has(&["features"]), &["features", privilege], &[]);
        add(has(&["startup"]), &["startup_shutdown"], &[]);
        for slot in config.slots("mp").into_iter().map(|number| format!("mp{number}")) {
            let kind = if config.volume(&slot).is_some() { "data" } else { "bind" };
            add(true, &["mount"], &[("slot", slot.into()), ("type", kind.into())]);
        }
        for slot in config.slots("net") {
            add(true, &["network"], &[("id", format!("net{slot}").into())]);
        }
        outline
    }

    fn read(&self, on: &Session, vm: &Vm, prior: &Value, value: Value) -> Result<Value> {
        let option = |name| Value::from(vm.state.config.value(name).unwrap_or_default());
        let is_waiting = !prior.is_on("automatic_reboot") && on.cluster.has_pending(vm)?;
        Ok((value.with("cpu_architecture", option("arch")).with("os", option("ostype")))
            .with("power_state", if vm.state.running { "running" } else { "stopped" }.into())
            .with("reboot_required", is_waiting.into()))
    }
}
