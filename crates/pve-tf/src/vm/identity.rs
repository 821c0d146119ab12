//! Telling our VM from a stranger that has its VMID. The record lives in the object's private data,
//! which upstream leaves alone.

use serde_json::json;
use stead_core::{Diagnostic, Result};
use stead_provider::Object;
use stead_pve::{Job, Vm};
use stead_pve_api::VmId;

use super::Vms;
use crate::private;
use crate::values::Attributes;

pub(super) enum Identity {
    /// The state is upstream's, or the VM has no UUID.
    Unrecorded,
    /// A request to create the VM was about to go to `node`. If it succeeded, the VM has `marker`
    /// as its description.
    Intended {
        node: String,
        marker: String,
    },
    Uuid(String),
}

impl Identity {
    pub(super) fn new_marker() -> String {
        format!("stead is creating this VM ({:032x})", fastrand::u128(..))
    }

    pub(super) fn of_vm(vm: &Vm) -> Self {
        vm.state.config.uuid().map_or(Self::Unrecorded, Self::Uuid)
    }

    fn of_object(object: &Object) -> Self {
        let record = private::read(&object.private);
        let text = |name: &str| record[name].as_str().map(str::to_owned);
        match (text("uuid"), text("node").zip(text("marker"))) {
            (Some(uuid), _) => Self::Uuid(uuid),
            (None, Some((node, marker))) => Self::Intended { node, marker },
            (None, None) => Self::Unrecorded,
        }
    }

    /// `private` with this record in it.
    pub(super) fn record_in(&self, private: &[u8]) -> Vec<u8> {
        let record = match self {
            Self::Unrecorded => json!({}),
            Self::Intended { node, marker } => json!({"node": node, "marker": marker}),
            Self::Uuid(uuid) => json!({"uuid": uuid}),
        };
        private::with(private, &record)
    }
}

impl Vms<'_> {
    /// The VM that `object` stands for, or `None` if it is gone or was never made. `look` is how
    /// to observe it.
    pub(super) fn find(
        self,
        object: &Object,
        job: &Job<'_>,
        look: impl FnOnce(VmId) -> Result<Option<Vm>>,
    ) -> Result<Option<Vm>> {
        let id = self
            .dialect
            .id(&object.value)
            .ok_or_else(|| Diagnostic::error("its state has no VMID"))?;
        let (identity, cluster) = (Identity::of_object(object), &self.session.cluster);
        if let Identity::Intended { node, marker } = &identity {
            cluster.await_creation(node, id, job)?;
            if cluster.find_by_id(id)?.is_some_and(|guest| guest.kind != stead_pve::GuestKind::Vm) {
                return Ok(None);
            }
            // Without the marker it is the guest of whoever won the race for the id.
            let is_ours = |vm: &Vm| vm.state.config.value("description").as_ref() == Some(marker);
            return Ok(cluster.observe_settled(id, job)?.filter(is_ours));
        }
        let Some(vm) = look(id)? else { return Ok(None) };
        let evidence = match identity {
            Identity::Uuid(uuid) => {
                // A run may have ended between setting the file's UUID and recording it.
                let known = [Some(uuid.as_str()), object.value.block("smbios").text("uuid")];
                let actual = vm.state.config.uuid();
                (actual.is_none() || !known.contains(&actual.as_deref()))
                    .then(|| format!("Its SMBIOS UUID is not the recorded {uuid}."))
            }
            _ => is_unrecognisable(object, &self.dialect.mac_addresses(&object.value), &vm).then(
                || "Both its name and its MAC addresses differ from the recorded ones.".to_owned(),
            ),
        };
        match evidence {
            None => Ok(Some(vm)),
            Some(evidence) => Err(Diagnostic::error(format!(
                "{vm} is not the VM that the state describes"
            ))
            .detail(format!(
                "{evidence} The VMID seems to have been reused, so it was not touched."
            ))
            .hint("if yours is gone, drop the resource from the state: `stead state rm ADDRESS`")
            .hint(format!(
                "if this is yours after all, then import it again as `{}/{id}`",
                vm.state.node
            ))),
        }
    }
}

/// For a state with no UUID. Either one alone can be an edit; both together are another VM.
fn is_unrecognisable(object: &Object, recorded: &[&str], vm: &Vm) -> bool {
    let is_recorded = |mac: &String| recorded.iter().any(|known| known.eq_ignore_ascii_case(mac));
    !recorded.is_empty()
        && !vm.state.config.mac_addresses().iter().any(is_recorded)
        && object.value.text("name").is_some_and(|name| vm.name() != Some(name))
}
