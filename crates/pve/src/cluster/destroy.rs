//! Deleting a guest, and what stands in the way of that.

use stead_core::{Change, Diagnostic, Effect, Result};
use stead_pve_api::{ErrorKind, Method, Params};

use super::{Cluster, Job, Vm};

#[derive(Clone, Copy, Debug, Default)]
pub struct Destruction {
    /// Cut the power at once, with no shutdown first.
    pub force_stop: bool,
    /// Also take the VM out of HA, and of backup and replication jobs.
    pub purge: bool,
    /// Also delete volumes that carry its id but are not in its configuration.
    pub unreferenced_disks: bool,
}

impl Destruction {
    /// Fails where PVE would refuse, so that a VM which cannot go is not stopped for nothing.
    pub fn describe(self, vm: &Vm) -> Result<Change> {
        let config = &vm.state.config;
        let refusal = |why: &str| Diagnostic::error(format!("{vm} cannot be destroyed: {why}"));
        if config.is_on("protection") {
            return Err(refusal("it is protected").hint("turn `protection` off first"));
        }
        if vm.ha_managed && !self.purge {
            return Err(refusal("HA manages it").hint("take it out of HA, or allow purging"));
        }
        if let Some(lock) = config.raw("lock") {
            let hint = format!(
                "wait for that task; if there is none, run `{} unlock {}`",
                vm.kind().tool(),
                vm.id
            );
            return Err(refusal(&format!("it is locked ({lock})")).hint(hint));
        }
        let volumes = config.volumes().into_iter().filter(|volume| vm.owns(&volume.id));
        let mut lost: Vec<String> = volumes.map(|volume| volume.to_string()).collect();
        if config.raw("parent").is_some() {
            lost.push("its snapshots".to_owned());
        }
        Ok(Change::new(vm.to_string(), Effect::Destroy { lost }))
    }
}

impl Cluster {
    /// Like [`Destruction::describe`], with the age of the last backup. It also fails where the
    /// safeguards would.
    pub fn plan_destruction(&self, vm: &Vm, how: Destruction) -> Result<Change> {
        let change = self.check_destruction(vm, how)?;
        Ok(Change { subject: self.with_last_backup(vm), ..change })
    }

    fn check_destruction(&self, vm: &Vm, how: Destruction) -> Result<Change> {
        self.client.check_in_fence(vm.id)?;
        let change = how.describe(vm)?;
        self.check_backup(vm, &vm.state.config.volumes(), how.unreferenced_disks)?;
        Ok(change)
    }

    /// Stops the VM if it runs, and succeeds only once it is gone.
    pub fn destroy(&self, vm: &Vm, how: Destruction, job: &Job<'_>) -> Result<()> {
        self.check_destruction(vm, how)?;
        if vm.state.running {
            if how.force_stop { self.stop(vm, job) } else { self.shut_down(vm, job) }?;
        }
        // Only now, so that the backup misses no write.
        if let Err(error) = self.back_up(vm, job) {
            let is_off = vm.state.running && self.start(vm, job).is_err();
            return Err(if is_off {
                error.hint(format!("{vm} was stopped for this and is still off"))
            } else {
                error
            });
        }
        // Either can take minutes, which is time enough for the id to change hands.
        if vm.state.running || self.client.safeguards().backup_storage.is_some() {
            self.digest(vm)?;
        }
        job.watcher.progress(&format!("deleting {} {}", vm.kind(), vm.id));
        let params = Params::new()
            .maybe("purge", how.purge.then_some(true))
            .maybe("destroy-unreferenced-disks", how.unreferenced_disks.then_some(true));
        let deleted = self.write((Method::Delete, &vm.path(), &params), job.timeouts.task, job);
        match deleted {
            // The first text also means that it has moved to another node.
            Err(error)
                if matches!(error.kind(), ErrorKind::NoSuchGuest | ErrorKind::OutcomeUnknown)
                    && self.is_free(vm.id)? => {}
            other => other?,
        }
        self.forget(vm.id);
        stead_core::lock(&self.shared.claimed).remove(&vm.id);
        Ok(())
    }
}
