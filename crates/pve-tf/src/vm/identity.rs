//! Telling our guest from a stranger that has its VMID. The record lives in the object's private data,
//! which upstream leaves alone.

use serde_json::json;
use stead_core::{Diagnostic, Result};
use stead_provider::Object;
use stead_pve::{GuestKind, Job, Vm};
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
    /// It has no UUID, so it is known by these together. `since` is a time, in seconds since 1970,
    /// after which no container of this VMID had been destroyed.
    Container {
        macs: Vec<String>,
        name: Option<String>,
        since: i64,
    },
}

impl Identity {
    pub(super) fn new_marker() -> String {
        format!("stead is creating this guest ({:032x})", fastrand::u128(..))
    }

    fn recorded_in(private: &[u8]) -> Self {
        let record = private::read(private);
        let text = |name: &str| record[name].as_str().map(str::to_owned);
        if let Some((macs, since)) = record["macs"].as_array().zip(record["since"].as_i64()) {
            let macs = macs.iter().filter_map(|mac| Some(mac.as_str()?.to_owned())).collect();
            return Self::Container { macs, name: text("name"), since };
        }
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
            Self::Container { macs, name, since } => {
                json!({"macs": macs, "name": name, "since": since})
            }
        };
        private::with(private, &record)
    }
}

impl Vms<'_> {
    /// `private`, with the identity that `vm` has now.
    pub(super) fn identify(self, vm: &Vm, private: &[u8]) -> Result<Vec<u8>> {
        let config = &vm.state.config;
        if vm.kind() == GuestKind::Vm {
            return Ok(config
                .uuid()
                .map_or(Identity::Unrecorded, Identity::Uuid)
                .record_in(private));
        }
        let since = match Identity::recorded_in(private) {
            Identity::Container { since, .. } => since,
            // The node's clock may be ahead of ours.
            _ => jiff::Timestamp::now()
                .as_second()
                .max(self.session.cluster.last_destroyed(vm)?.unwrap_or(0)),
        };
        let (macs, name) = (config.mac_addresses(), vm.name().map(str::to_owned));
        Ok(Identity::Container { macs, name, since }.record_in(private))
    }

    /// The VM that `object` stands for, or `None` if it is gone or was never made. `look` is how
    /// to observe it.
    pub(super) fn find(
        self,
        object: &Object,
        job: &Job<'_>,
        look: fn(Self, VmId) -> Result<Option<Vm>>,
    ) -> Result<Option<Vm>> {
        let id = self
            .dialect
            .id(&object.value)
            .ok_or_else(|| Diagnostic::error("its state has no VMID"))?;
        let (identity, cluster) = (Identity::recorded_in(&object.private), &self.session.cluster);
        if let Identity::Intended { node, marker } = &identity {
            cluster.await_creation(node, id, job)?;
            if cluster.find_by_id(id)?.is_some_and(|guest| guest.kind != self.dialect.kind()) {
                return Ok(None);
            }
            // Without the marker it is the guest of whoever won the race for the id.
            let is_ours = |vm: &Vm| vm.state.config.value("description").as_ref() == Some(marker);
            return Ok(cluster.observe_settled(self.dialect.kind(), id, job)?.filter(is_ours));
        }
        let Some(vm) = look(self, id)? else { return Ok(None) };
        let evidence = match identity {
            Identity::Uuid(uuid) => {
                // A run may have ended between setting the file's UUID and recording it.
                let known = [Some(uuid.as_str()), object.value.block("smbios").text("uuid")];
                let actual = vm.state.config.uuid();
                (actual.is_none() || !known.contains(&actual.as_deref()))
                    .then(|| format!("Its SMBIOS UUID is not the recorded {uuid}."))
            }
            Identity::Container { macs, .. } if shares_a_mac(&macs, &vm) => None,
            Identity::Container { since, .. }
                if cluster.last_destroyed(&vm)?.is_some_and(|at| at > since) =>
            {
                Some(
                    "A container with this VMID has been destroyed since it was recorded."
                        .to_owned(),
                )
            }
            Identity::Container { macs, name, .. } => unlikeness(&macs, name.as_deref(), &vm),
            _ => unlikeness(
                &self.dialect.mac_addresses(&object.value),
                self.dialect.name(&object.value),
                &vm,
            ),
        };
        match evidence {
            None => Ok(Some(vm)),
            Some(evidence) => Err(Diagnostic::error(format!(
                "{vm} is not the {} that the state describes",
                vm.kind()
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

fn shares_a_mac(recorded: &[impl AsRef<str>], vm: &Vm) -> bool {
    let is_recorded =
        |mac: &String| recorded.iter().any(|it| it.as_ref().eq_ignore_ascii_case(mac));
    vm.state.config.mac_addresses().iter().any(is_recorded)
}

/// Where there is no UUID. Either one alone can be an edit; both together are another guest.
fn unlikeness(macs: &[impl AsRef<str>], name: Option<&str>, vm: &Vm) -> Option<String> {
    (!macs.is_empty() && !shares_a_mac(macs, vm) && name.is_some() && vm.name() != name)
        .then(|| "Both its name and its MAC addresses differ from the recorded ones.".to_owned())
}
