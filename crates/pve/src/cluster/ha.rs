//! A guest's entry in the HA manager, for front ends that keep it with the guest.

use stead_core::Result;
use stead_pve_api::{Loose, Method, Params, VmId, path};

use super::{Cluster, Job};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HaEntry {
    pub state: String,
    pub group: Option<String>,
}

impl Cluster {
    /// One request serves all guests.
    pub fn ha_entry(&self, id: VmId) -> Result<Option<HaEntry>> {
        let all = self.ha.get((), || self.client.get(&path!["cluster", "ha", "resources"]))?;
        let ending = format!(":{id}");
        let mut entries = all.items().iter();
        Ok(entries.find(|it| it["sid"].as_str().is_some_and(|sid| sid.ends_with(&ending))).map(
            |it| {
                let state = it["state"].text().unwrap_or_else(|| "started".to_owned());
                HaEntry { state, group: it["group"].text() }
            },
        ))
    }

    /// With `None` the guest leaves HA, and keeps running if it does.
    pub fn set_ha_entry(&self, id: VmId, wanted: Option<&HaEntry>, job: &Job<'_>) -> Result<()> {
        self.ha.clear();
        let all = path!["cluster", "ha", "resources"];
        let params = |entry: &HaEntry| {
            Params::new().with("state", &entry.state).maybe("group", entry.group.as_ref())
        };
        let (method, path, params) = match (self.ha_entry(id)?, wanted) {
            (old, new) if old.as_ref() == new => return Ok(()),
            (None, Some(new)) => (Method::Post, all, params(new).with("sid", id)),
            (Some(old), Some(new)) => {
                let leaves_group = old.group.is_some() && new.group.is_none();
                (
                    Method::Put,
                    all.join(id),
                    params(new).maybe("delete", leaves_group.then_some("group")),
                )
            }
            (_, None) => (Method::Delete, all.join(id), Params::new()),
        };
        let written = self.write((method, &path, &params), job.timeouts.task, job);
        self.ha.clear();
        self.forget(id);
        Ok(written?)
    }
}
