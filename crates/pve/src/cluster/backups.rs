//! A guest's backups: how old the last one is, and one more before it loses a disk.

use std::fmt;
use std::time::{Duration, SystemTime};

use stead_core::{Change, Diagnostic, Result};
use stead_pve_api::{Json, Loose, Method, Params, Path, VmId, list_items, parse_flag, path};

use super::{Cluster, Job, Needs, NewId, Vm};
use crate::options::family;
use crate::{GuestKind, Volume};

/// How the notes of a backup that was made before a destroy start.
const MARK: &str = "stead undo:";
const LAST_BACKUP: &str = " (last backup: ";
/// A large disk on a slow storage takes hours.
const PATIENCE: Duration = Duration::from_hours(24);
/// So many of a VMID's newest backups are opened to find one of the guest that has it now.
const BACKUPS_OPENED: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backup {
    pub volume: String,
    pub node: String,
    pub id: VmId,
    pub kind: GuestKind,
    /// In seconds since 1970.
    pub time: i64,
    pub size: u64,
    notes: String,
}

impl Backup {
    fn from_json(node: &str, entry: &Json) -> Option<Self> {
        let volume = entry["volid"].text()?;
        let is_container =
            entry["subtype"] == "lxc" || volume.contains("/vzdump-lxc-") || volume.contains("/ct/");
        Some(Self {
            node: node.to_owned(),
            id: VmId::of_entry(entry)?,
            kind: if is_container { GuestKind::Container } else { GuestKind::Vm },
            time: entry["ctime"].integer()?,
            size: entry["size"].integer().unwrap_or_default().unsigned_abs(),
            notes: entry["notes"].text().unwrap_or_default(),
            volume,
        })
    }

    /// What a backup does not hold is kept in its notes.
    fn noted(&self, key: &str) -> Option<&str> {
        let mut words = self.notes.strip_prefix(MARK)?.split_whitespace();
        words.find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn name(&self) -> Option<&str> {
        self.noted("name")
    }

    pub fn was_running(&self) -> bool {
        self.noted("running") == Some("1")
    }

    pub fn age(&self) -> Age {
        let then = SystemTime::UNIX_EPOCH + Duration::from_secs(self.time.unsigned_abs());
        Age(then.elapsed().unwrap_or_default())
    }
}

/// `3 days ago`
pub struct Age(Duration);

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() / 60 {
            ..2 => f.write_str("just now"),
            minutes @ ..120 => write!(f, "{minutes} minutes ago"),
            minutes @ ..2880 => write!(f, "{} hours ago", minutes / 60),
            minutes => write!(f, "{} days ago", minutes / 1440),
        }
    }
}

/// Whether two descriptions are of one loss. The last backup may have aged between them.
pub fn is_same_loss(a: &Change, b: &Change) -> bool {
    a.effect == b.effect
        && a.subject.split(LAST_BACKUP).next() == b.subject.split(LAST_BACKUP).next()
}

/// Why PVE leaves the volume out of a backup, if it does.
fn exclusion(vm: &Vm, volume: &Volume) -> Option<&'static str> {
    let asked = vm.state.config.property(&volume.slot, "backup").as_deref().and_then(parse_flag);
    match (family(&volume.slot), asked) {
        ("rootfs", _) => None,
        ("unused", _) => Some("it is not attached"),
        ("mp", Some(false)) => Some("it lacks `backup=1`"),
        (_, Some(false)) => Some("it has `backup=0`"),
        _ => None,
    }
}

fn not_covered(vm: &Vm, volume: impl fmt::Display, why: &str) -> Diagnostic {
    Diagnostic::error(format!("a backup of {vm} would leave out {volume}: {why}"))
        .detail("A backup is asked for before each destroy, so nothing was destroyed.")
        .hint("attach the disk with backups on, or delete it yourself if it is not needed")
}

impl Cluster {
    fn backup_storage(&self) -> Option<&str> {
        self.client.safeguards().backup_storage.as_deref()
    }

    fn backups_on(
        &self,
        node: &str,
        storage: &str,
        id: Option<VmId>,
    ) -> stead_pve_api::Result<Vec<Backup>> {
        let params = Params::new().with("content", "backup").maybe("vmid", id);
        let path = path!["nodes", node, "storage", storage, "content"];
        let list = self.client.request(Method::Get, &path, &params)?;
        Ok(list.items().iter().filter_map(|entry| Backup::from_json(node, entry)).collect())
    }

    /// Those that a node can reach, and the storages that could not be asked.
    fn backups_at(&self, node: &str) -> Result<(Vec<Backup>, Vec<Diagnostic>)> {
        let (mut all, mut failures) = (Vec::new(), Vec::new());
        for (name, _) in self.storages(node)?.iter().filter(|(_, it)| it.takes("backup")) {
            match self
                .backups
                .get((node.into(), name.clone()), || self.backups_on(node, name, None))
            {
                Ok(found) => all.extend_from_slice(&found),
                Err(error) => failures.push(error.into()),
            }
        }
        Ok((all, failures))
    }

    /// Those that were made before a destroy, newest first, with a warning for each place that
    /// could not be searched.
    pub fn undo_backups(&self) -> Result<(Vec<Backup>, Vec<Diagnostic>)> {
        let (mut all, mut warnings): (Vec<Backup>, _) = Default::default();
        for node in self.nodes()?.keys() {
            let (found, failures) =
                self.backups_at(node).unwrap_or_else(|it| (Vec::new(), vec![it]));
            Vec::extend(&mut warnings, failures.into_iter().map(Diagnostic::into_warning));
            all.extend(found.into_iter().filter(|backup| backup.notes.starts_with(MARK)));
        }
        // On a shared storage every node sees it. The guest's own comes first.
        let is_away = |it: &Backup| it.noted("node") != Some(&it.node);
        all.sort_by_key(|it| (std::cmp::Reverse(it.time), it.volume.clone(), is_away(it)));
        all.dedup_by(|a, b| a.volume == b.volume);
        Ok((all, warnings))
    }

    /// The guest, and what would be left of it: `VM 104 (web) on pve1 (last backup: 3 days ago)`.
    pub fn with_last_backup(&self, vm: &Vm) -> String {
        let Ok((mut all, failures)) = self.backups_at(&vm.state.node) else {
            return format!("{vm}{LAST_BACKUP}unknown)");
        };
        all.retain(|backup| backup.id == vm.id && backup.kind == vm.kind());
        all.sort_by_key(|backup| std::cmp::Reverse(backup.time));
        let last = match all.iter().take(BACKUPS_OPENED).find(|it| self.is_backup_of(it, vm)) {
            Some(backup) => backup.age().to_string(),
            None if failures.is_empty() => "none found".to_owned(),
            None => "unknown".to_owned(),
        };
        let next = self.backup_storage().map(|it| format!("; a new one goes to {it} first"));
        format!("{vm}{LAST_BACKUP}{last}{})", next.unwrap_or_default())
    }

    /// An earlier guest's backups carry the same VMID.
    fn is_backup_of(&self, backup: &Backup, vm: &Vm) -> bool {
        let (path, config) =
            (path!["nodes", backup.node, "vzdump", "extractconfig"], &vm.state.config);
        let saved =
            self.client.request(Method::Get, &path, &Params::new().with("volume", &backup.volume));
        let saved = saved.ok().and_then(|text| text.text()).unwrap_or_default().to_uppercase();
        let marks = config.uuid().map_or_else(|| config.mac_addresses(), |uuid| vec![uuid]);
        marks.iter().any(|mark| saved.contains(&mark.to_uppercase()))
    }

    /// Fails if backups are asked for and one could not save `doomed`. With `strays`, the volumes
    /// that only carry the guest's id are doomed too.
    pub fn check_backup(&self, vm: &Vm, doomed: &[Volume], strays: bool) -> Result<()> {
        let Some(storage) = self.backup_storage() else { return Ok(()) };
        let mut needs = Needs::to_change(vm, "VM.Backup");
        needs.space_on(storage);
        self.check_privileges(&needs)?;
        if !self.find_storage(&vm.state.node, storage, "backup")?.takes("backup") {
            return Err(Diagnostic::error(format!(
                "the storage `{storage}` does not take backups"
            ))
            .hint(self.usable_storages(&vm.state.node, "backup")?));
        }
        for volume in doomed.iter().filter(|volume| vm.owns(&volume.id)) {
            exclusion(vm, volume).map_or(Ok(()), |why| Err(not_covered(vm, volume, why)))?;
        }
        let stray = if strays { self.stray_volume(vm)? } else { None };
        stray.map_or(Ok(()), |stray| Err(not_covered(vm, stray, "it is not in the configuration")))
    }

    fn stray_volume(&self, vm: &Vm) -> Result<Option<String>> {
        let (node, content, known) =
            (&vm.state.node, vm.kind().content(), vm.state.config.volumes());
        for (name, _) in self.storages(node)?.iter().filter(|(_, it)| it.takes(content)) {
            let params = Params::new().with("content", content).with("vmid", vm.id);
            let list = self.client.request(
                Method::Get,
                &path!["nodes", node, "storage", name, "content"],
                &params,
            )?;
            let holds_data = |id: &String| !id.contains("-cloudinit") && !id.contains("-state-");
            let mut ids =
                list.items().iter().filter_map(|it| it["volid"].text()).filter(holds_data);
            if let Some(stray) = ids.find(|id| known.iter().all(|volume| volume.id != *id)) {
                return Ok(Some(stray));
            }
        }
        Ok(None)
    }

    /// Does nothing unless backups are asked for. Succeeds only once the storage lists the new one.
    pub(super) fn back_up(&self, vm: &Vm, job: &Job<'_>) -> Result<()> {
        let Some(storage) = self.backup_storage() else { return Ok(()) };
        job.watcher.progress(&format!("backing {} {} up to {storage}", vm.kind(), vm.id));
        let node = &vm.state.node;
        let entry = |key: &str, value: Option<&str>| {
            value.map(|it| format!(" {key}={it}")).unwrap_or_default()
        };
        let notes = format!(
            "{MARK}{}{}{} node={node} running={}",
            entry("name", vm.name()),
            entry("pool", vm.state.pool.as_deref()),
            entry("storage", vm.state.config.property("rootfs", "storage").as_deref()),
            u8::from(vm.state.running)
        );
        // Protected, or the backup job of the next guest with this VMID would prune it.
        let params = (Params::new().with("vmid", vm.id).with("storage", storage))
            .with("mode", "snapshot")
            .with("compress", "zstd")
            .with("remove", false)
            .with("protected", true)
            .with("notes-template", notes);
        let work = || -> Result<()> {
            let before = self.backups_on(node, storage, Some(vm.id))?;
            self.client.finish(Method::Post, &path!["nodes", node, "vzdump"], &params, PATIENCE)?;
            let is_new =
                |it: &Backup| it.size > 0 && before.iter().all(|old| old.volume != it.volume);
            let found = self.backups_on(node, storage, Some(vm.id))?.into_iter().find(is_new);
            let found =
                found.ok_or_else(|| Diagnostic::error(format!("`{storage}` does not list it")))?;
            job.watcher.progress(&format!("backed up as {}", found.volume));
            Ok(())
        };
        work().map_err(|error| {
            error.context(format!("the backup of {vm} failed, so nothing was destroyed"))
        })
    }

    /// Backs the guest up if this write would destroy some of its data.
    pub(super) fn back_up_before(&self, path: &Path, params: &Params, job: &Job<'_>) -> Result<()> {
        if self.backup_storage().is_none() {
            return Ok(());
        }
        let is_forced = params.get("force").and_then(parse_flag) == Some(true);
        let segments: Vec<&str> = path.segments().collect();
        let (kind, id, slots) = match segments[..] {
            ["nodes", _, kind, id, "config"] => (kind, id, params.get("delete")),
            ["nodes", _, kind, id, "unlink"] => (kind, id, params.get("idlist")),
            ["nodes", _, kind, id, "snapshot", _, "rollback"] => (kind, id, Some("*")),
            _ => return Ok(()),
        };
        let is_doomed = |slot: &&str| is_forced || *slot == "*" || family(slot) == "unused";
        let slots: Vec<&str> = list_items(slots.unwrap_or_default()).filter(is_doomed).collect();
        let kind = if kind == "lxc" { GuestKind::Container } else { GuestKind::Vm };
        let found = if slots.is_empty() { None } else { self.observe_as(kind, id.parse()?)? };
        let Some(vm) = found else { return Ok(()) };
        let mut doomed = vm.state.config.volumes();
        doomed.retain(|it| {
            slots.contains(&&*it.slot) || slots == ["*"] && family(&it.slot) != "unused"
        });
        if doomed.iter().any(|volume| vm.owns(&volume.id)) {
            self.check_backup(&vm, &doomed, false)?;
            self.back_up(&vm, job)?;
        }
        Ok(())
    }

    /// Gives the guest back, stopped. Under another `id` it gets new MAC addresses, since the
    /// original may still be there.
    pub fn restore_backup(
        &self,
        backup: &Backup,
        id: VmId,
        storage: Option<&str>,
        job: &Job<'_>,
    ) -> Result<Vm> {
        job.watcher.progress(&format!("restoring {}", backup.volume));
        let pool = backup.noted("pool").filter(|pool| self.check_pool(pool).is_ok());
        let params = match backup.kind {
            GuestKind::Vm => Params::new().with("archive", &backup.volume),
            GuestKind::Container => {
                Params::new().with("ostemplate", &backup.volume).with("restore", true)
            }
        };
        // A container goes to `local` unless it is told otherwise.
        let own = backup.noted("storage");
        let params = (params.maybe("pool", pool).maybe("storage", storage.or(own)))
            .maybe("unique", (id != backup.id).then_some(true));
        let request = (&path!["nodes", backup.node, backup.kind.segment()], "vmid", &params);
        let job = &Job { timeouts: super::Timeouts { task: PATIENCE, ..job.timeouts }, ..*job };
        self.make(&NewId::Fixed(id), request, job)?;
        self.newborn(backup.kind, id, &backup.node, pool.map(str::to_owned))
    }
}
