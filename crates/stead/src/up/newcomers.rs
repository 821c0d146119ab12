//! The guests that `up` has made and not yet logged in to. Only their host keys may be new. The
//! list is on disk before the apply starts, so that a run which fails or is killed can be resumed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stead_core::{Diagnostic, Result};
use stead_infra::Plan;
use stead_pve_tf::Guest;

use crate::tofu::{OWN_FOLDER, guests_in, own_folder};

const FILE: &str = "newcomers.json";
/// In seconds. After that a guest is no longer one that has just been made.
const LIFETIME: i64 = 24 * 60 * 60;

#[derive(Default)]
pub(super) struct Newcomers {
    /// The root module's folder. A rehearsal has none, and keeps nothing.
    root: Option<PathBuf>,
    /// By address.
    expected: BTreeMap<String, Expected>,
}

#[derive(Deserialize, Serialize)]
struct Expected {
    since: i64,
    /// The machine that had the address before.
    replaces: Option<String>,
}

impl Newcomers {
    /// An unreadable list counts as empty, which trusts nobody.
    pub(super) fn announce(plan: &Plan, root: Option<&Path>) -> Result<Self> {
        let now = jiff::Timestamp::now().as_second();
        let stored = root.and_then(|root| std::fs::read(root.join(OWN_FOLDER).join(FILE)).ok());
        let mut expected: BTreeMap<String, Expected> =
            stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        expected.retain(|_, it| now.saturating_sub(it.since) < LIFETIME);
        let before = guests_in(&plan.prior)?;
        for change in plan.changes.iter().filter(|it| Guest::is_type(&it.addr.resource().type_name))
        {
            let address = &change.addr.instance;
            if change.action.creates() {
                let replaces =
                    before.iter().find(|(at, _)| at == address).map(|(_, old)| old.machine());
                expected.insert(address.to_string(), Expected { since: now, replaces });
            } else if change.import_id.is_some() || change.moved_from.is_some() {
                expected.remove(&address.to_string());
            }
        }
        let newcomers = Self { root: root.map(Path::to_owned), expected };
        newcomers.store().map(|()| newcomers)
    }

    pub(super) fn includes(&self, address: &str, guest: &Guest) -> bool {
        self.expected.get(address).is_some_and(|it| it.replaces != Some(guest.machine()))
    }

    pub(super) fn greet(&mut self, address: &str) -> Result<()> {
        self.expected.remove(address).map_or(Ok(()), |_| self.store())
    }

    fn store(&self) -> Result<()> {
        let Some(root) = &self.root else { return Ok(()) };
        if self.expected.is_empty() {
            let path = root.join(OWN_FOLDER).join(FILE);
            return match std::fs::remove_file(&path) {
                Err(error) if path.exists() => Err(Diagnostic::io("remove", &path, &error)),
                _ => Ok(()),
            };
        }
        let text = serde_json::json!(self.expected).to_string();
        stead_core::fs::write_atomically(&own_folder(root)?.join(FILE), text.as_bytes())
    }
}
