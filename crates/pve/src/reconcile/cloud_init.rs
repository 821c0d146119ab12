//! The cloud-init drive. A VM has at most one, and asking for it twice is an error, so it is made
//! only when it is missing or has to move. It holds nothing that PVE cannot generate again.

use stead_core::Diagnostic;

use super::{Draft, Fault};
use crate::options::{family, spec};
use crate::wanted::Setting;
use crate::{CLOUD_INIT, Config, Edit, Want};

const USUAL_SLOT: &str = "ide2";

/// Gives the configuration that the other options are to be compared with.
pub(super) fn reconcile(
    config: &Config,
    setting: &Setting,
    draft: &mut Draft,
) -> Result<Config, Fault> {
    let wanted = match setting {
        Setting::Properties(wanted) => wanted,
        Setting::Whole(Want::Unset) => return Ok(remove(config, draft)),
        Setting::Whole(_) => return Ok(config.clone()),
    };
    let current =
        |property| config.raw(CLOUD_INIT).and_then(|_| config.property(CLOUD_INIT, property));
    let differs = |property| {
        wanted.is_unknown(property)
            || wanted.get(property).is_some_and(|value| Some(value) != current(property).as_deref())
    };
    let slot = wanted.get("slot").or(config.cloud_init_slot()).unwrap_or(USUAL_SLOT);
    draft.cloud_init_slot = Some(slot.to_owned());
    if !["slot", "storage", "format"].into_iter().any(differs) {
        return Ok(config.clone());
    }
    let fault = |property, summary| Fault::of(CLOUD_INIT, property, Diagnostic::error(summary));
    if spec(config.kind, slot).is_none() || !matches!(family(slot), "ide" | "sata" | "scsi") {
        return Err(fault("slot", format!("`{slot}` is not an ide, sata or scsi slot")));
    }
    if let Some(disk) = config.volume(slot) {
        return Err(fault("slot", format!("the cloud-init drive would displace the disk {disk}")));
    }
    let after = if wanted.has_unknown() {
        Want::Unknown
    } else {
        let storage = wanted.get("storage").map(str::to_owned).or_else(|| current("storage"));
        let storage = storage
            .filter(|storage| !storage.contains([',', ':']))
            .ok_or_else(|| fault("storage", "the cloud-init drive needs a storage".to_owned()))?;
        let format = wanted.get("format").map(|format| format!(",format={format}"));
        Want::Set(format!("{storage}:cloudinit{}", format.unwrap_or_default()))
    };
    let rest = remove(config, draft);
    draft.edit(&rest, slot, after);
    Ok(rest)
}

fn remove(config: &Config, draft: &mut Draft) -> Config {
    let mut rest = config.clone();
    if let Some(slot) = config.cloud_init_slot() {
        let before = rest.options.remove(slot);
        draft.preliminary.push(Edit {
            kind: config.kind,
            option: slot.to_owned(),
            before,
            after: Want::Unset,
        });
        draft.offline.push(slot.to_owned());
    }
    rest
}
