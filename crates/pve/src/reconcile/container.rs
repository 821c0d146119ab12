//! What PVE allows for a container and not for a VM, or the other way round.

use stead_core::Diagnostic;

use super::{Draft, Fault};
use crate::{Config, Edit, State, Want, Wanted};

pub(super) fn complete(state: &State, wanted: &Wanted, draft: &mut Draft) -> Result<(), Fault> {
    let config = &state.config;
    draft.edits.values().try_for_each(|edit| check(config, edit))?;
    // Its volumes cannot move under it, and it cannot move while it runs.
    draft.offline.extend(draft.moves.keys().cloned());
    if wanted.node.as_ref().is_some_and(|node| *node != state.node) {
        draft.offline.push("node".into());
    }
    // PVE stores `rootfs` as it is sent, and looks up no size for it.
    if let Some(Edit { after: Want::Set(text), .. }) = draft.edits.get_mut("rootfs")
        && let Some(size) = config.volume("rootfs").and_then(|root| root.size)
    {
        let grown = draft.growths.get("rootfs").filter(|_| !draft.moves.contains_key("rootfs"));
        *text = format!("{text},size={}", grown.unwrap_or(&size));
    }
    Ok(())
}

fn check(config: &Config, edit: &Edit) -> Result<(), Fault> {
    let (option, exists) = (edit.option.as_str(), config.raw("rootfs").is_some());
    let error = match option {
        "unprivileged" if exists => {
            Diagnostic::error("`unprivileged` cannot change once a container exists")
                .hint("back it up and restore it with the other setting, or make a new one")
        }
        "rootfs" if edit.detaches().is_some() => {
            Diagnostic::error("a container's root volume cannot be exchanged")
        }
        "rootfs" | "memory" | "ostype" if edit.after == Want::Unset => {
            Diagnostic::error(format!("a container cannot do without `{option}`"))
        }
        _ if option.starts_with("mp") => match edit.after.text().map(|text| edit.alone(text)) {
            Some(new) if new.property(option, "mp").is_none() => {
                Diagnostic::error(format!("{option} needs a path in the container"))
            }
            _ => return Ok(()),
        },
        _ => return Ok(()),
    };
    Err(Fault::new(option, error))
}
