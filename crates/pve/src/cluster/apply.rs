//! Carrying a plan out.

use stead_core::{Diagnostic, Result, lock};
use stead_pve_api::{Loose, Method, Params, VmId, path};

use super::{Cluster, Job, Vm, container};
use crate::options::{Shape, Timing, spec};
use crate::{Edit, GuestKind, ID_MAP, Operation, Plan, Want};

impl Cluster {
    /// `vm` is what the plan was made from. If its configuration has changed since, nothing is
    /// written. A VM that was stopped for the work is started again, even after a failure.
    pub fn apply(&self, vm: &Vm, plan: &Plan, job: &Job<'_>) -> Result<()> {
        refuse_foreign_moves(vm, plan)?;
        let mut vm = vm.clone();
        let mut is_interrupted = false;
        for (index, operation) in plan.operations.iter().enumerate() {
            let proceed = if is_interrupted { Ok(()) } else { self.client.cancel().check() };
            let done = proceed.and_then(|()| self.perform(&mut vm, operation, index == 0, job));
            if let Err(error) = done {
                if is_interrupted && *operation != Operation::Start && self.start(&vm, job).is_err()
                {
                    return Err(error.hint(format!("{vm} was shut down for this and is still off")));
                }
                return Err(error);
            }
            is_interrupted |=
                matches!(operation, Operation::Stop { needed_for } if !needed_for.is_empty());
        }
        lock(&self.sources).remove(&vm.id);
        let waiting = self.waiting(&vm, &plan.deferred)?;
        if !waiting.is_empty() {
            let summary = format!("{vm} needs a restart to apply {}", waiting.join(", "));
            job.watcher.warn(Diagnostic::warning(summary).hint("shut it down and start it again"));
        }
        Ok(())
    }

    /// The VM after `plan` has been applied to it, in one request.
    pub fn observe_again(&self, vm: &Vm, plan: &Plan) -> Result<Vm> {
        let mut vm = vm.clone();
        for operation in &plan.operations {
            match operation {
                Operation::Start => vm.state.running = true,
                Operation::Stop { .. } => vm.state.running = false,
                Operation::Migrate { node } => vm.state.node.clone_from(node),
                Operation::ChangePool { to, .. } => vm.state.pool.clone_from(to),
                _ => {}
            }
        }
        vm.state.config = self.config(vm.kind(), &vm.state.node, vm.id)?;
        Ok(vm)
    }

    fn perform(
        &self,
        vm: &mut Vm,
        operation: &Operation,
        is_first: bool,
        job: &Job<'_>,
    ) -> Result<()> {
        let task = |method, action: &str, params: Params| -> Result<()> {
            Ok(self.write((method, &vm.path().join(action), &params), job.timeouts.task, job)?)
        };
        match operation {
            Operation::Configure(edits) => {
                let mut rest = self.import_images(vm, edits, job)?;
                for id_map in rest.extract_if(.., |edit| edit.option == ID_MAP) {
                    container::write_id_map(vm, &id_map.after, job)?;
                }
                let digest = match vm.state.config.raw("digest") {
                    Some(digest) if is_first && rest.len() == edits.len() => Some(digest.into()),
                    _ => self.digest(vm)?,
                };
                if !rest.is_empty() {
                    self.configure(vm, &rest, digest, job)?;
                }
                // These hold what the guest is known by.
                if vm.kind() == GuestKind::Container
                    || edits.iter().any(|edit| edit.option == "smbios1")
                {
                    vm.state.config = self.config(vm.kind(), &vm.state.node, vm.id)?;
                }
            }
            Operation::GrowDisk { slot, size } => {
                task(Method::Put, "resize", Params::new().with("disk", slot).with("size", size))?;
            }
            Operation::MoveDisk { slot, storage, format } => {
                self.move_disk(vm, slot, storage, format.as_deref(), job)?;
            }
            Operation::Migrate { node } => self.migrate(vm, node, None, job)?,
            Operation::ChangePool { from, to } => {
                let params = Params::new()
                    .maybe("poolid", to.as_ref().or(from.as_ref()))
                    .with("vms", vm.id)
                    .maybe("delete", to.is_none().then_some(true))
                    .maybe("allow-move", (from.is_some() && to.is_some()).then_some(true));
                self.write((Method::Put, &path!["pools"], &params), job.timeouts.task, job)?;
                self.forget(vm.id);
            }
            Operation::MakeTemplate => {
                task(Method::Post, "template", Params::new())?;
                if vm.kind() == GuestKind::Container {
                    self.await_template(vm, job)?;
                }
            }
            Operation::Start => self.start(vm, job)?,
            Operation::Stop { .. } => {
                self.shut_down(vm, job)?;
                vm.state.running = false;
            }
            Operation::Restart { options, .. } => {
                if !self.waiting(vm, options)?.is_empty() {
                    self.restart(vm, job)?;
                }
            }
        }
        Ok(())
    }

    /// With the digest, a repeat after a lock timeout cannot allocate a disk twice.
    fn configure(
        &self,
        vm: &Vm,
        edits: &[Edit],
        digest: Option<String>,
        job: &Job<'_>,
    ) -> Result<()> {
        let removed = edits.iter().filter(|edit| edit.after == Want::Unset);
        let removed: Vec<&str> = removed.map(|edit| edit.option.as_str()).collect();
        let params = settings(edits.iter())?
            .maybe("delete", (!removed.is_empty()).then(|| removed.join(",")))
            .maybe("skiplock", self.skips_locks.then_some(true))
            .maybe("digest", digest);
        // PUT answers at once, but must not outlast the proxy's 30 s; work on drives can.
        let is_drive =
            |edit: &Edit| spec(edit.kind, &edit.option).is_some_and(|it| it.shape == Shape::Drive);
        let method = if vm.kind() == GuestKind::Vm && edits.iter().any(is_drive) {
            Method::Post
        } else {
            Method::Put
        };
        match self.write((method, &vm.path().join("config"), &params), job.timeouts.task, job) {
            // All of it has been saved; what the guest did not take is pending.
            Err(error) if error.says("hotplug problem") => Ok(()),
            other => Ok(other?),
        }
    }

    /// The current digest, provided that the id still belongs to the same VM.
    pub(super) fn digest(&self, vm: &Vm) -> Result<Option<String>> {
        let config = self.config(vm.kind(), &vm.state.node, vm.id)?;
        let is_container = vm.kind() == GuestKind::Container;
        if config.uuid() != vm.state.config.uuid()
            || is_container && config.mac_addresses() != vm.state.config.mac_addresses()
        {
            return Err(Diagnostic::error(format!("{vm} has been replaced by another guest")));
        }
        Ok(config.raw("digest").map(str::to_owned))
    }

    pub(super) fn move_disk(
        &self,
        vm: &Vm,
        slot: &str,
        storage: &str,
        format: Option<&str>,
        job: &Job<'_>,
    ) -> Result<()> {
        if vm.state.running && !self.waiting(vm, &[slot.to_owned()])?.is_empty() {
            return Err(Diagnostic::error(format!("{slot} of {vm} has a pending change"))
                .hint("restart the VM before moving the disk"));
        }
        let (action, subject) = if vm.kind() == GuestKind::Vm {
            ("move_disk", "disk")
        } else {
            ("move_volume", "volume")
        };
        let params = Params::new()
            .with(subject, slot)
            .with("storage", storage)
            .with("delete", true)
            .maybe("format", format);
        let request = (Method::Post, &vm.path().join(action), &params);
        Ok(self.shared.on_storage(&vm.state.node, storage, || {
            job.watcher.progress(&format!("moving {slot} of {} {} to {storage}", vm.kind(), vm.id));
            self.write(request, job.timeouts.task, job)
        })?)
    }

    pub(super) fn migrate(
        &self,
        vm: &mut Vm,
        node: &str,
        storage: Option<&str>,
        job: &Job<'_>,
    ) -> Result<()> {
        job.watcher.progress(&format!("migrating {} {} to {node}", vm.kind(), vm.id));
        let online = vm.state.running.then_some(true);
        let params = Params::new()
            .with("target", node)
            .maybe(
                if vm.kind() == GuestKind::Vm { "targetstorage" } else { "target-storage" },
                storage,
            )
            .maybe("online", online)
            .maybe("with-local-disks", online);
        self.write((Method::Post, &vm.path().join("migrate"), &params), job.timeouts.migrate, job)?;
        // Under HA the task only hands the request over.
        let arrived = self.poll(job.timeouts.migrate, || {
            self.forget(vm.id);
            let now = self.observe_settled(vm.kind(), vm.id, job)?;
            Ok(now.filter(|now| now.state.node == node))
        })?;
        arrived.ok_or_else(|| Diagnostic::error(format!("{vm} has not arrived on {node}")))?;
        node.clone_into(&mut vm.state.node);
        Ok(())
    }

    /// Whether any change waits for a restart.
    pub fn has_pending(&self, vm: &Vm) -> Result<bool> {
        Ok(vm.state.running
            && self.client.get(&vm.path().join("pending"))?.items().iter().any(is_pending))
    }

    /// Those of `options` that take effect only with a restart.
    fn waiting(&self, vm: &Vm, options: &[String]) -> Result<Vec<String>> {
        if options.is_empty() {
            return Ok(Vec::new());
        }
        let list = self.client.get(&vm.path().join("pending"))?;
        let waits = |option: &&String| {
            spec(vm.kind(), option).is_some_and(|spec| spec.timing == Timing::Boot)
                || list.items().iter().any(|it| it["key"] == option.as_str() && is_pending(it))
        };
        Ok(options.iter().filter(waits).cloned().collect())
    }

    /// Drops what is remembered of a guest whose place, pool or existence has changed.
    pub(super) fn forget(&self, id: VmId) {
        lock(&self.stale).insert(id);
        self.listed.clear();
        lock(&self.named_sources).retain(|_, source| *source != id);
        lock(&self.sources).remove(&id);
    }
}

fn is_pending(entry: &stead_pve_api::Json) -> bool {
    !entry["pending"].is_null() || entry["delete"].integer() > Some(0)
}

/// A move deletes the original, on which the VM that owns it would still rely.
fn refuse_foreign_moves(vm: &Vm, plan: &Plan) -> Result<()> {
    let mut moved = plan.operations.iter().filter_map(|operation| match operation {
        Operation::MoveDisk { slot, .. } => vm.state.config.volume(slot),
        _ => None,
    });
    moved.find(|volume| !vm.owns(&volume.id)).map_or(Ok(()), |volume| {
        Err(Diagnostic::error(format!("{volume} belongs to another guest, so {vm} cannot move it")))
    })
}

/// The options that `edits` set, as parameters.
pub(super) fn settings<'a>(edits: impl Iterator<Item = &'a Edit>) -> Result<Params> {
    edits
        .filter_map(|Edit { option, after, .. }| match after {
            Want::Set(text) => Some(Ok((option.as_str(), text))),
            Want::Unknown => Some(Err(Diagnostic::error(format!("`{option}` is not known yet")))),
            Want::Unset | Want::Keep => None,
        })
        .collect()
}
