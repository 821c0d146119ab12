//! What a login holds, what it lacks, and the smallest grants that would mend that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Result, lock};
use stead_pve_api::{Json, Loose, Method, Mode, Params, path};

use super::Cluster;
use super::privileges::{Need, Needs};

/// All that has been noted on a connection.
#[derive(Default)]
struct Noted {
    needs: Mutex<Needs>,
    /// The work grants privileges itself.
    changes_access: AtomicBool,
}

/// One rule to add.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub path: String,
    pub missing: BTreeSet<String>,
    /// With all that is needed or inherited there: a rule hides those on the paths above it.
    pub role: BTreeSet<String>,
}

impl Cluster {
    pub fn is_examining(&self) -> bool {
        self.client.safeguards().mode == Mode::Examine
    }

    /// Says nothing where PVE does not tell what the login may do.
    pub fn check_privileges(&self, needs: &Needs) -> Result<()> {
        if self.is_examining() {
            self.note(needs);
            return Ok(());
        }
        let identity = self.client.identity();
        let mut missing: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for need in needs.required.iter().filter(|need| !self.meets(need)) {
            missing.entry(&need.paths[0]).or_default().push(need.privileges.join(" or "));
        }
        let Some(first) = missing.keys().next() else { return Ok(()) };
        let lines = missing.iter().map(|(path, names)| format!("{path}: {}", names.join(", ")));
        let summary = if self.sees_nothing() {
            format!("`{identity}` has no privileges, and this needs some")
        } else {
            format!("`{identity}` lacks privileges that this needs")
        };
        let error = Diagnostic::error(summary).detail(lines.collect::<Vec<_>>().join("\n"));
        let error = self.client.with_grant_hints(error, first);
        Err(error.hint("`stead doctor` prints the commands that grant just what these files need"))
    }

    /// For [`Cluster::grants`] and [`Cluster::check_noted`].
    pub fn note(&self, needs: &Needs) {
        let noted = self.client.shared::<Noted>();
        let mut all = lock(&noted.needs);
        all.required.extend(needs.required.iter().cloned());
        all.advised.extend(needs.advised.iter().cloned());
    }

    /// The work that is being planned changes who may do what.
    pub fn note_change_of_access(&self) {
        self.client.shared::<Noted>().changes_access.store(true, Ordering::Relaxed);
    }

    pub fn expects_change_of_access(&self) -> bool {
        self.client.shared::<Noted>().changes_access.load(Ordering::Relaxed)
    }

    /// After a dry run: fails if the login lacks what that was found to require.
    pub fn check_noted(&self) -> Result<()> {
        let required = lock(&self.client.shared::<Noted>().needs).required.clone();
        self.check_privileges(&Needs { required, ..Needs::default() })
    }

    /// Whether the login lacks anything that has been noted, required or not.
    pub fn lacks_noted(&self) -> bool {
        self.noted().iter().any(|need| !self.meets(need))
    }

    fn noted(&self) -> BTreeSet<Need> {
        let noted = self.client.shared::<Noted>();
        let all = lock(&noted.needs);
        &all.required | &all.advised
    }

    /// Whether some of them are missing. What a login may not use is hidden from it, so looking
    /// further would only mislead.
    pub fn lacks(&self, needs: &Needs) -> bool {
        needs.required.iter().any(|need| !self.meets(need))
    }

    /// Whether an examination had better go on without looking at what these would show.
    pub fn is_hindered(&self, needs: &Needs) -> bool {
        self.is_examining() && self.lacks(needs)
    }

    pub fn sees_nothing(&self) -> bool {
        self.permissions(None)
            .is_ok_and(|all| all.as_object().is_some_and(serde_json::Map::is_empty))
    }

    /// For all that has been needed so far, shallow paths first.
    pub fn grants(&self) -> Vec<Grant> {
        let needs = self.noted();
        let mut by_path: BTreeMap<&str, Grant> = BTreeMap::new();
        // Those with no alternatives come first, since they may meet the others.
        let (single, open): (Vec<_>, Vec<_>) =
            needs.iter().partition(|it| it.privileges.len() == 1);
        for need in single.into_iter().chain(open) {
            let path = need.place();
            let grant = by_path.entry(path).or_insert_with(|| Grant {
                path: path.to_owned(),
                missing: BTreeSet::new(),
                role: BTreeSet::new(),
            });
            if !need.privileges.iter().any(|it| grant.role.contains(it)) {
                grant.role.insert(need.privileges[0].clone());
                grant.missing.extend((!self.meets(need)).then(|| need.privileges[0].clone()));
            }
        }
        let mut grants: Vec<Grant> =
            by_path.into_values().filter(|it| !it.missing.is_empty()).collect();
        for grant in &mut grants {
            let held = self.permissions(Some(&grant.path)).unwrap_or_default();
            grant.role.extend(
                held[&grant.path].as_object().into_iter().flat_map(|it| it.keys().cloned()),
            );
        }
        inherit(&mut grants);
        grants
    }

    fn meets(&self, Need { paths, privileges }: &Need) -> bool {
        let is_met = |is_granted: fn(&Self, &str, &str) -> bool| {
            paths.iter().any(|path| privileges.iter().any(|it| is_granted(self, path, it)))
        };
        self.client.is_root() || is_met(Self::seems_granted) || is_met(Self::is_granted)
    }

    /// From the one list of all paths that have rules. The nearest of them decides.
    fn seems_granted(&self, path: &str, privilege: &str) -> bool {
        let Ok(all) = self.permissions(None) else { return true };
        let mut paths = all.as_object().into_iter().flatten();
        // A new guest may get an id that has rules of its own.
        if path == "/vms"
            && paths.any(|(at, has)| at.starts_with("/vms/") && has[privilege].is_number())
        {
            return true;
        }
        let above = path.rmatch_indices('/').map(|(end, _)| &path[..end.max(1)]);
        let nearest = std::iter::once(path).chain(above).find(|at| !all[*at].is_null());
        // The value is whether it propagates.
        nearest.is_some_and(|at| all[at][privilege].flag().is_some_and(|down| down || at == path))
    }

    fn is_granted(&self, path: &str, privilege: &str) -> bool {
        self.permissions(Some(path)).map_or(true, |exact| !exact[path][privilege].is_null())
    }

    fn permissions(&self, at: Option<&str>) -> stead_pve_api::Result<Arc<Json>> {
        self.permissions.get(at.map(str::to_owned), || {
            let params = Params::new().maybe("path", at);
            self.client.request(Method::Get, &path!["access", "permissions"], &params)
        })
    }
}

/// A new rule must not hide what another new one grants above it, within one family of privileges.
/// A template is not to get what its clones do.
fn inherit(grants: &mut [Grant]) {
    let family = |privilege: &String| privilege.split('.').next().map(str::to_owned);
    for at in 0..grants.len() {
        let (earlier, [grant, ..]) = grants.split_at_mut(at) else { break };
        let is_above = |other: &&Grant| {
            let rest = grant.path.strip_prefix(other.path.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.starts_with('/')) && !grant.path.starts_with("/vms/")
        };
        let families: BTreeSet<_> = grant.role.iter().map(family).collect();
        let above = earlier.iter().filter(is_above).flat_map(|other| other.missing.clone());
        let inherited: Vec<String> = above.filter(|it| families.contains(&family(it))).collect();
        grant.role.extend(inherited);
    }
}
