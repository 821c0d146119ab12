//! Every write passes here before it is sent.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::Value;
use stead_core::{Diagnostic, Result, lock};

use crate::reach::{self, Reach};
use crate::{Client, ErrorKind, Fence, Loose, Method, Mode, Params, Path, VmId, path};

/// A guest that is made with a protected tag, or inherits one, can still be finished.
#[derive(Default)]
struct Made(Mutex<BTreeSet<VmId>>);

impl Client {
    pub(crate) fn guard(&self, method: Method, path: &Path, params: &Params) -> Result<()> {
        if method == Method::Get {
            return Ok(());
        } else if self.safeguards().mode != Mode::Work {
            return Err(Diagnostic::error(format!(
                "this step only reads, so {method} {path} was not sent"
            )));
        } else if self.fences().is_empty() {
            return Ok(());
        }
        let is_deletion = method == Method::Delete && path.segments().count() == 4;
        for reach in reach::of(method, path, params) {
            match reach {
                Reach::New { id, pool } => {
                    self.check_new_in_fence(Some(id), pool)?;
                    if self.is_free(id)? {
                        lock(&self.shared::<Made>().0).insert(id);
                    }
                }
                Reach::Guest(id) => {
                    if is_deletion {
                        lock(&self.shared::<Made>().0).remove(&id);
                    }
                    self.check_in_fence(id)?;
                }
                Reach::Move { id, pool } => {
                    self.check_in_fence(id)?;
                    let what = format!("guest {id}, once it is moved,");
                    self.fences().iter().try_for_each(|fence| fence.check_pool(&what, pool))?;
                }
                many => self.check_many(&many).map_err(|error| {
                    error.context(format!("{method} {path} reaches many guests"))
                })?,
            }
        }
        Ok(())
    }

    fn fences(&self) -> &[Fence] {
        &self.safeguards().fences
    }

    /// With no `id`, for a guest that gets one from inside the fence.
    pub fn check_new_in_fence(&self, id: Option<VmId>, pool: Option<&str>) -> Result<()> {
        self.fences().iter().try_for_each(|fence| {
            id.map_or(Ok(()), |id| fence.check_id(id))?;
            fence.check_pool("the new guest", pool)
        })
    }

    /// Pool and tags are read afresh each time: they are how people protect a guest in a hurry.
    pub fn check_in_fence(&self, id: VmId) -> Result<()> {
        let fences = self.fences();
        fences.iter().try_for_each(|fence| fence.check_id(id))?;
        let asks_more =
            |fence: &&Fence| !fence.pools.is_empty() || !fence.protected_tags.is_empty();
        let Some(strict) = fences.iter().find(asks_more) else { return Ok(()) };
        match self.listed_guests()?.items().iter().find(|entry| VmId::of_entry(entry) == Some(id)) {
            Some(entry) => self.check_listed(id, entry),
            None if self.is_free(id)? => Ok(()),
            None => {
                let why = format!("`{}` may not see its pool and tags", self.identity());
                Err(strict.refusal(format!("guest {id}"), &why))
            }
        }
    }

    fn check_listed(&self, id: VmId, entry: &Value) -> Result<()> {
        let (fences, part) = (self.fences(), |name: &str| entry[name].as_str());
        let is_own = lock(&self.shared::<Made>().0).contains(&id);
        for fence in fences {
            fence.check_id(id)?;
            // For some seconds a new guest is listed with nothing but its place.
            let pool = match part("pool") {
                None if !fence.pools.is_empty() => self.pool_of(id, fence),
                pool => pool.map(str::to_owned),
            };
            fence.check_pool(&format!("guest {id}"), pool.as_deref())?;
        }
        if is_own || fences.iter().all(|fence| fence.protected_tags.is_empty()) {
            return Ok(());
        }
        let [node, kind] = ["node", "type"].map(|name| part(name).unwrap_or_default());
        let tags = self.get(&path!["nodes", node, kind, id, "config"])?["tags"].text();
        fences
            .iter()
            .try_for_each(|fence| fence.check_tags(id, tags.as_deref().unwrap_or_default()))
    }

    fn pool_of(&self, id: VmId, fence: &Fence) -> Option<String> {
        let holds = |pool: &&String| self.members(pool).is_ok_and(|members| members.contains(&id));
        fence.pools.iter().find(holds).cloned()
    }

    fn members(&self, pool: &str) -> Result<BTreeSet<VmId>> {
        let found =
            self.request(Method::Get, &path!["pools"], &Params::new().with("poolid", pool))?;
        Ok(found[0]["members"].items().iter().filter_map(VmId::of_entry).collect())
    }

    fn check_many(&self, reach: &Reach<'_>) -> Result<()> {
        let all = self.listed_guests()?;
        let on = |node: &str| {
            all.items().iter().filter(|it| it["node"] == node).filter_map(VmId::of_entry).collect()
        };
        let ids: BTreeSet<VmId> = match *reach {
            Reach::Pool(pool) => self.members(pool)?,
            Reach::Node(node) => on(node),
            Reach::Storage(name) => self.owners_on(name)?,
            _ => all.items().iter().filter_map(VmId::of_entry).collect(),
        };
        // Guests that the login cannot see would be reached all the same.
        if !matches!(reach, Reach::Pool(_)) && !self.sees_all_guests()? {
            let why = format!("`{}` may not see every guest", self.identity());
            return self.fences().first().map_or(Ok(()), |fence| Err(fence.refusal("it", &why)));
        }
        let mut listed =
            all.items().iter().filter_map(|entry| Some((VmId::of_entry(entry)?, entry)));
        listed.try_for_each(
            |(id, entry)| if ids.contains(&id) { self.check_listed(id, entry) } else { Ok(()) },
        )
    }

    fn sees_all_guests(&self) -> Result<bool> {
        let params = Params::new().with("path", "/vms");
        let held = self.request(Method::Get, &path!["access", "permissions"], &params)?;
        Ok(held["/vms"]["VM.Audit"].flag() == Some(true))
    }

    fn owners_on(&self, storage: &str) -> Result<BTreeSet<VmId>> {
        let mut owners = BTreeSet::new();
        for node in self.get(&path!["nodes"])?.items().iter().filter_map(|it| it["node"].as_str()) {
            let storages = self.get(&path!["nodes", node, "storage"])?;
            let is_it =
                |it: &Value| it["storage"] == storage && it["enabled"].flag() != Some(false);
            if storages.items().iter().any(is_it) {
                let content = self.get(&path!["nodes", node, "storage", storage, "content"])?;
                let disks = content.items().iter().filter(|it| it["content"] != "backup");
                owners.extend(disks.filter_map(VmId::of_entry));
            }
        }
        Ok(owners)
    }

    fn listed_guests(&self) -> Result<Value> {
        let params = Params::new().with("type", "vm");
        Ok(self.request(Method::Get, &path!["cluster", "resources"], &params)?)
    }

    /// This also sees the guests that are hidden from the login.
    pub fn is_free(&self, id: VmId) -> Result<bool> {
        match self.request(
            Method::Get,
            &path!["cluster", "nextid"],
            &Params::new().with("vmid", id),
        ) {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::VmIdTaken => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}
