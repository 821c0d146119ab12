//! `proxmox_lxc`

use stead_core::Result;
use stead_hcl::{Path, Value};
use stead_provider::Problems;
use stead_pve::{Origin, State, Vm, Want, Wanted};

use super::Form;
use super::classic_table::host_path;
use crate::binding::Table;
use crate::container::{at, not_for_clones};
use crate::session::Session;
use crate::telmate::Release;
use crate::telmate::guests::{apply_ha, set_known, with_ha};
use crate::values::{Attributes, is_blank};
use crate::vm::{Reporter, Source, Transition};

pub(super) struct Classic(pub(super) Release);

/// A bind mount may name its folder only as its `storage`.
pub(super) fn want_host_path(mount: &Value, wanted: &mut Wanted) {
    if let Some((path, slot)) = host_path(mount).zip(mount.attr("slot").as_i64()) {
        wanted.property(&format!("mp{slot}"), "file", Want::Set(path.to_owned()));
    }
}

impl Form for Classic {
    const ID: &str = "vmid";
    const NAME: &str = "hostname";
    const TEMPLATE: &str = "ostemplate";

    fn validate(&self, config: &Value, problems: &mut Problems) {
        if config.text("clone").is_some() && config.text("ostemplate").is_some() {
            problems.push(not_for_clones(at("ostemplate")));
        }
    }

    /// 2.9 takes a VMID, and 3.0 a name.
    fn source(&self, value: &Value) -> Source {
        match value.text("clone") {
            Some(text) => text.parse().map_or_else(|_| Source::Name(text.to_owned()), Source::Id),
            None if value.attr("clone").is_unknown() => Source::Unknown,
            None => Source::Nothing,
        }
    }

    fn clone_settings<'v>(&self, value: &'v Value) -> (bool, Option<&'v str>) {
        let full = value.is_on("full");
        (
            full,
            value.text("clone_storage").or(value.block("rootfs").text("storage")).filter(|_| full),
        )
    }

    fn inherits(&self, value: &Value) -> bool {
        value.is_on("restore") || self.source(value) != Source::Nothing
    }

    fn complete(&self, transition: Transition<'_>, vm: &State, wanted: &mut Wanted) {
        let Transition { file, before, after } = transition;
        for (mount, written) in
            after.attr("mountpoint").items().iter().zip(file.attr("mountpoint").items())
        {
            let is_as_before =
                before.is_some_and(|it| it.attr("mountpoint").items().contains(mount));
            if !is_as_before && is_blank(written.attr("volume")) {
                want_host_path(&mount.with("volume", Value::NULL), wanted);
            }
        }
        // Without its block, the root is what PVE makes by default; and it never goes.
        if is_blank(after.attr("rootfs")) && vm.config.raw("rootfs").is_none() {
            wanted.option("rootfs", Want::Set("local:4".into()));
        }
        wanted.template = after.is_on("template");
        wanted.running = after
            .attr("start")
            .as_bool()
            .filter(|_| transition.changes("start") && !wanted.template);
        let unprivileged = after.attr("unprivileged").as_bool();
        let unprivileged =
            unprivileged.filter(|_| !self.inherits(after) || !file.attr("unprivileged").is_null());
        if let Some(is_on) =
            unprivileged.filter(|_| before.is_some() && transition.changes("unprivileged"))
        {
            wanted.option("unprivileged", Want::Set(u8::from(is_on).to_string()));
        }
        if before.is_none() && !after.is_on("restore") {
            wanted.spelt_out = &["cmode", "console"];
        }
        let text = |name| after.text(name).map(str::to_owned);
        wanted.origin =
            (before.is_none() && self.source(after) == Source::Nothing).then(|| Origin {
                archive: text("ostemplate"),
                restore: after.is_on("restore"),
                unique: after.is_on("unique"),
                password: text("password"),
                ssh_keys: text("ssh_public_keys"),
                unprivileged,
                ignore_unpack_errors: after.is_on("ignore_unpack_errors"),
                kib_per_second: after.attr("bwlimit").as_i64().filter(|limit| *limit > 0),
            });
    }

    fn kept_and_open(&self, transition: Transition<'_>) -> (Vec<&'static str>, Vec<&'static str>) {
        let after = transition.after;
        let mut kept = Vec::new();
        // Upstream records the root whether or not the file has it.
        kept.extend(is_blank(after.attr("rootfs")).then_some("rootfs"));
        kept.extend(
            (self.inherits(after) && transition.file.attr("unprivileged").is_null())
                .then_some("unprivileged"),
        );
        (kept, Vec::from_iter(transition.changes("mountpoint").then_some("unused")))
    }

    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
        let after = transition.after;
        let mut causes = Vec::new();
        if self.0.is_two()
            && transition.changes("target_node")
            && after.text("target_node") != Some(&vm.state.node)
        {
            let cause = "`target_node` changes; to keep it, first move it with `pct migrate`";
            causes.push((at("target_node"), Some(cause.to_owned())));
        }
        causes
    }

    fn outline(&self, table: &Table, vm: &Vm) -> Value {
        let config = &vm.state.config;
        let mut outline = table.with_block(&table.schema.block.empty(), &["rootfs"], &[]);
        if config.raw("features").is_some() {
            outline = table.with_block(&outline, &["features"], &[]);
        }
        for slot in config.slots("mp") {
            let file = config.property(&format!("mp{slot}"), "file").unwrap_or_default();
            let known =
                [("slot", slot.into()), ("key", slot.to_string().into()), ("volume", file.into())];
            outline = table.with_block(&outline, &["mountpoint"], &known);
        }
        // NICs go by position, so those after a gap cannot be described.
        for _ in config
            .slots("net")
            .into_iter()
            .enumerate()
            .take_while(|(position, slot)| position == slot)
        {
            outline = table.with_block(&outline, &["network"], &[]);
        }
        (outline.with("start", vm.state.running.into()))
            .with("hastate", if vm.ha_managed { "started" } else { "" }.into())
    }

    fn read(&self, on: &Session, vm: &Vm, prior: &Value, mut value: Value) -> Result<Value> {
        let config = &vm.state.config;
        let mut positions = 0_usize..;
        let nics = value.attr("network").map_children(|_, nic| {
            set_known(nic, "id", positions.next().unwrap_or_default().into())
        });
        let unused = config
            .slots("unused")
            .into_iter()
            .filter_map(|slot| config.raw(&format!("unused{slot}")));
        value = value.with("network", nics).with("unused", Value::string_list(unused));
        if !self.inherits(prior) || prior.is_on("unprivileged") {
            value = value.with("unprivileged", config.is_on("unprivileged").into());
        }
        if config.is_template() != prior.is_on("template") {
            value = value.with("template", config.is_template().into());
        }
        if prior.text("hastate").is_some() { with_ha(on, vm, &value) } else { Ok(value) }
    }

    fn finish(&self, vm: &Vm, transition: Transition<'_>, reporter: &Reporter<'_>) -> Result<()> {
        apply_ha(vm, transition, reporter)
    }
}
