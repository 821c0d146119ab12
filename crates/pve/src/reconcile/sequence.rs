//! The order of the work, and the stops and starts around it.

use stead_core::Diagnostic;

use super::{Draft, Fault};
use crate::options::{Timing, family, spec};
use crate::{Config, Edit, Operation, Plan, State, Want, Wanted};

pub(super) fn order(state: &State, wanted: &Wanted, mut draft: Draft) -> Result<Plan, Fault> {
    let config = &state.config;
    let becomes_template = wanted.template && !config.is_template();
    if config.is_template() && wanted.running == Some(true) {
        return Err(Fault::new("template", Diagnostic::error("a template cannot be started")));
    }
    let ends_running = !becomes_template && wanted.running.unwrap_or(state.running);
    check_boot_order(config, &draft)?;
    lift_protection(config, &mut draft)?;

    let mut plan = Plan::default();
    let offline = offline_options(config, &draft);
    let stops = state.running && (!ends_running || !offline.is_empty());
    if stops {
        let needed_for = if ends_running { offline } else { Vec::new() };
        if let Some(option) = needed_for.first().filter(|_| !wanted.may_restart) {
            let summary = format!("{option} can change only while the {} is off", config.kind);
            let error = Diagnostic::error(summary).hint("shut it down first, or allow restarts");
            return Err(Fault::new(option, error));
        }
        plan.operations.push(Operation::Stop { needed_for });
    }
    let restart = (state.running && !stops).then(|| restart(config, &draft)).flatten();

    let node = wanted.node.clone().filter(|node| *node != state.node);
    plan.operations.extend(node.map(|node| Operation::Migrate { node }));
    plan.operations.extend(configure(config, draft));
    plan.operations.extend(change_pool(state, wanted));
    if becomes_template {
        plan.operations.push(Operation::MakeTemplate);
    }
    if ends_running && (stops || !state.running) {
        plan.operations.push(Operation::Start);
    }
    match restart {
        Some(Operation::Restart { options, .. }) if !wanted.may_restart => plan.deferred = options,
        restart => plan.operations.extend(restart),
    }
    Ok(plan)
}

fn configure(config: &Config, draft: Draft) -> Vec<Operation> {
    // A disk grows before its options change: those may stay pending, with the old size in them.
    let stays = |slot: &str| {
        let is_replaced = draft.edits.get(slot).is_some_and(|edit| edit.detaches().is_some());
        config.volume(slot).is_some() && !is_replaced && !draft.moves.contains_key(slot)
    };
    let (early, late): (Vec<_>, Vec<_>) = draft.growths.into_iter().partition(|it| stays(&it.0));
    let grow = |(slot, size)| Operation::GrowDisk { slot, size };
    let writes =
        [Vec::from_iter(draft.unprotect), draft.preliminary, draft.edits.into_values().collect()];
    let moves = draft.moves.into_iter();
    (early.into_iter().map(grow))
        .chain(writes.into_iter().filter(|edits| !edits.is_empty()).map(Operation::Configure))
        .chain(moves.map(|(slot, (storage, format))| Operation::MoveDisk { slot, storage, format }))
        .chain(late.into_iter().map(grow))
        .collect()
}

fn change_pool(state: &State, wanted: &Wanted) -> Option<Operation> {
    let to = match &wanted.pool {
        Want::Set(pool) => Some(pool.clone()),
        Want::Unset => None,
        Want::Keep | Want::Unknown => return None,
    };
    (to != state.pool).then(|| Operation::ChangePool { from: state.pool.clone(), to })
}

fn offline_options(config: &Config, draft: &Draft) -> Vec<String> {
    // A pending edit names the volume as it was, which a move would delete under it.
    let moves = draft.moves.keys().filter(|slot| {
        draft.edits.contains_key(*slot) || matches!(family(slot), "efidisk" | "tpmstate")
    });
    // A volume that is only pending cannot grow.
    let growths = draft.growths.keys().filter(|slot| {
        draft.edits.get(*slot).is_some_and(|edit| {
            edit.detaches().is_some()
                || edit.before.is_none() && is_pending(config, edit) == Some(true)
        })
    });
    let mut options: Vec<String> =
        draft.offline.iter().chain(moves).chain(growths).cloned().collect();
    options.sort();
    options.dedup();
    options
}

fn restart(config: &Config, draft: &Draft) -> Option<Operation> {
    let waiting = draft.edits.values().filter_map(|edit| Some((edit, is_pending(config, edit)?)));
    let certain = waiting.clone().any(|(_, certain)| certain);
    let options: Vec<String> = waiting.map(|(edit, _)| edit.option.clone()).collect();
    (!options.is_empty()).then_some(Operation::Restart { options, certain })
}

/// `None` if the edit takes effect at once; otherwise whether it is certain to wait for a restart.
fn is_pending(config: &Config, edit: &Edit) -> Option<bool> {
    let is_cd = |text: &str| text.contains("media=cdrom");
    if matches!((&edit.before, &edit.after), (Some(old), Want::Set(new)) if is_cd(old) && is_cd(new))
    {
        return None;
    }
    match spec(config.kind, &edit.option)?.timing {
        Timing::AtOnce => None,
        Timing::Hotplug("") => Some(false),
        Timing::Hotplug(feature) => {
            let features = config.value("hotplug").unwrap_or_default();
            let features = if features == "1" { "disk,network,usb" } else { &features };
            Some(!features.split(',').any(|enabled| enabled == feature))
        }
        Timing::WhenNew => Some(edit.before.is_some()),
        Timing::Restart | Timing::Boot => Some(true),
    }
}

/// PVE refuses to remove a drive from a protected VM, even in the write that ends the protection.
fn lift_protection(config: &Config, draft: &mut Draft) -> Result<(), Fault> {
    let removes_drive = |edit: &&Edit| {
        edit.detaches().is_some()
            || edit.after == Want::Unset && config.drives().any(|slot| slot == edit.option)
    };
    let removal = draft.preliminary.iter().chain(draft.edits.values()).find(removes_drive);
    let Some(slot) = removal.filter(|_| config.is_on("protection")).map(|edit| edit.option.clone())
    else {
        return Ok(());
    };
    draft.unprotect = draft.edits.remove("protection");
    if draft.unprotect.is_none() {
        let summary = format!("the {} is protected, so {slot} cannot be removed", config.kind);
        return Err(Fault::new(&slot, Diagnostic::error(summary).hint("turn `protection` off")));
    }
    Ok(())
}

fn check_boot_order(config: &Config, draft: &Draft) -> Result<(), Fault> {
    let Some(edit @ Edit { after: Want::Set(boot), .. }) = draft.edits.get("boot") else {
        return Ok(());
    };
    let exists = |device: &&str| match draft.edits.get(*device) {
        Some(edit) => edit.after != Want::Unset,
        None => {
            config.raw(device).is_some() && draft.preliminary.iter().all(|it| it.option != *device)
        }
    };
    let order = edit.alone(boot).property("boot", "order").unwrap_or_default();
    match order.split(';').find(|device| !device.is_empty() && !exists(device)) {
        Some(device) => {
            let summary = format!("the boot order names `{device}`, which the VM does not have");
            Err(Fault::of("boot", "order", Diagnostic::error(summary)))
        }
        None => Ok(()),
    }
}
