//! Copies of the state from before each destroy with backups, for `stead restore`.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Result};
use stead_infra::{InstanceAddr, Location, Locking, Plan, Store, Target};
use stead_pve::Vm;
use stead_pve_tf::Guest;

use super::Session;

/// Where a root module keeps what is stead's alone.
pub(crate) const OWN_FOLDER: &str = ".stead";

/// Makes it, and tells Git to leave it out.
pub(crate) fn own_folder(root: &Path) -> Result<PathBuf> {
    let folder = root.join(OWN_FOLDER);
    std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(folder.join(".gitignore"), "*\n"))
        .map_err(|error| Diagnostic::io("write in", &folder, &error))?;
    Ok(folder)
}

fn folder(session: &Session<'_>, own: &Path) -> PathBuf {
    own.join("undo").join(&session.engine.workspace)
}

/// The copy is encrypted if the state is.
pub(super) fn keep(session: &Session<'_>, plan: &Plan) -> Result<()> {
    let destroys_a_guest = |it: &stead_infra::Change| {
        it.action.deletes() && Guest::is_type(&it.addr.resource().type_name)
    };
    if !session.backs_up || !plan.changes.iter().any(destroys_a_guest) {
        return Ok(());
    }
    let folder = folder(session, &own_folder(&session.engine.dir)?);
    stead_core::fs::make_folder(&folder)?;
    let file =
        folder.join(format!("{}.tfstate", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
    let location = Location::file(&file, session.encryption()?.state.clone());
    Store::open(&session.engine, location, "undo", Locking::Off)?.push(plan.prior.clone(), true)
}

pub(super) fn take_back(session: &Session<'_>, vm: &Vm) -> Result<Option<InstanceAddr>> {
    let entries = folder(session, &session.engine.dir.join(OWN_FOLDER))
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let mut copies: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    copies.retain(|path| path.extension().is_some_and(|end| end == "tfstate"));
    copies.sort();
    for path in copies.iter().rev() {
        let mut copy = session.read_copy(path)?;
        let guests = super::guests_in(&copy)?;
        let Some((addr, _)) = guests.into_iter().find(|(_, guest)| guest.describes(vm)) else {
            continue;
        };
        let mut store = session.open_state("restore")?;
        let mut state = store.state().clone();
        if state.managed().any(|(other, _)| *other == addr) {
            return Err(Diagnostic::error(format!(
                "{addr} stands for another guest now, so the state was left alone"
            ))
            .hint(format!(
                "to go back to this one, run `stead state rm '{addr}'` and import `{}/{}`",
                vm.state.node, vm.id
            )));
        }
        let target = Target::Resource(addr.clone());
        copy.transfer(&target, &mut state, &target)?;
        return store.save(state).map(|()| Some(addr));
    }
    Ok(None)
}
