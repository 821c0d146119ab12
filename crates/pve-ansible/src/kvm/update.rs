//! Changing the options of a VM that exists.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::Plan;
use stead_pve::{Needs, Vm, Want, Wanted};
use stead_pve_api::{Loose, Method, Params, list_items, path};
use stead_template::crypt;

use super::options;
use crate::arguments::text;
use crate::guest::change::{reconcile, require_digest};
use crate::guest::lookup::name_of;
use crate::guest::settings::{self, Setting};
use crate::task::Task;

pub(super) fn update<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, found) = (task.args, task.require()?);
    let vm = &found.vm;
    let is_skipped = |setting: &Setting| options::is_unsafe(setting) && !args.flag("update_unsafe");
    let (skipped, applied): (Vec<_>, Vec<_>) =
        options::settings(args)?.into_iter().partition(is_skipped);
    let mut wanted = settings::wanted(&vm.state, &applied);
    wanted.template = args.flag("template");
    wanted.replace_password =
        text(args, "cipassword").is_some_and(|it| !has_password(task, vm, it));

    let mut plan = found.plan();
    let warning = settings::skipped_warning(
        &vm.state,
        &skipped,
        "they are disks or NICs",
        "add `update_unsafe: true`, which keeps volumes and MAC addresses",
    );
    plan.report.warnings.extend(warning);
    if text(args, "pool").is_some_and(|pool| vm.state.pool.as_deref() != Some(pool)) {
        plan.report.warn("not applied, because only a new VM is put in a pool: `pool`");
    }
    let subject = format!("VM {} with vmid {}", text(args, "name").unwrap_or(name_of(vm)), vm.id);
    let changes = reconcile(task, &mut plan, found, &wanted, &applied)?;
    plan.set("msg", format!("{subject} {}", if changes { "updated" } else { "is up to date" }));
    Ok(plan)
}

/// The configuration hides the password, but cloud-init's user data has it or its hash. Where
/// that cannot be read, the password is written again.
fn has_password(task: &Task<'_>, vm: &Vm, password: &str) -> bool {
    let path = path!["nodes", vm.state.node, "qemu", vm.id, "cloudinit", "dump"];
    let dump =
        || task.cluster.client().request(Method::Get, &path, &Params::new().with("type", "user"));
    vm.state.config.raw("cipassword").is_some()
        && dump().is_ok_and(|dump| {
            let stored = dump
                .as_str()
                .and_then(|it| it.lines().find_map(|line| line.strip_prefix("password: ")));
            stored.is_some_and(|stored| stored == password || crypt::verify(password, stored))
        })
}

pub(super) fn delete<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let found = task.require()?;
    let mut wanted = Wanted::default();
    for option in list_items(task.args.text("delete")) {
        wanted.option(option, Want::Unset);
    }
    let (mut plan, subject) = (found.plan(), found.vm.to_string());
    let changes = reconcile(task, &mut plan, found, &wanted, &[])?;
    plan.set(
        "msg",
        format!(
            "{subject} {} these options",
            if changes { "no longer has" } else { "has none of" }
        ),
    );
    Ok(plan)
}

/// Drops changes that wait for a restart.
pub(super) fn revert<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let found = task.require()?;
    let (mut plan, vm) = (found.plan(), &found.vm);
    let all = task.read_on(&found, &["pending"])?;
    let (mut options, mut before, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for option in list_items(task.args.text("revert")) {
        let Some(entry) = all.items().iter().find(|entry| entry["key"] == option) else { continue };
        if !entry["pending"].is_null() || entry["delete"].integer() > Some(0) {
            options.push(option);
            before.extend(entry["pending"].text().map(|text| format!("{option}: {text}\n")));
            after.extend(entry["value"].text().map(|text| format!("{option}: {text}\n")));
        }
    }
    plan.set("msg", format!("{vm} has no pending change to these options"));
    if !options.is_empty() {
        require_digest(task, vm)?;
        let mut needs = Needs::for_vm(vm);
        for option in &options {
            needs.add_revert(option);
        }
        task.cluster.note(&needs);
        let params = Params::new()
            .with("revert", options.join(","))
            .maybe("digest", vm.state.config.raw("digest"))
            .maybe("skiplock", task.args.flag("skiplock").then_some(true));
        let change =
            Change::new(vm.to_string(), Effect::Update).with_diff(before.concat(), after.concat());
        task.request(&mut plan, change, Method::Put, vm.path().join("config"), params);
    }
    Ok(plan)
}

pub(super) fn migrate<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (found, node) = (task.require()?, task.required("node", "to migrate to")?);
    let (mut plan, vm) = (found.plan(), found.vm.clone());
    if vm.state.running
        && vm.state.node != node
        && !task.args.flag("with_local_disks")
        && let Some(disk) = task.cluster.local_volumes(&vm.state)?.first()
    {
        let summary = format!("{vm} is running, and {disk} is on local storage");
        return Err(task.args.error("migrate", summary).hint("add `with_local_disks: true`"));
    }
    let mut wanted = Wanted::default();
    wanted.node = Some(node.to_owned());
    let moves = reconcile(task, &mut plan, found, &wanted, &[])?;
    plan.set("msg", format!("VM {} is {} on {node}", vm.id, if moves { "now" } else { "already" }));
    Ok(plan)
}
