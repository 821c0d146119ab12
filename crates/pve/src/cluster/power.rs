//! Starting and stopping. For a VM under HA, the task only hands the request to the HA manager, so
//! each of these also waits for the result.

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_pve_api::{ErrorKind, Method, Params};

use super::{Cluster, Job, Vm};

impl Cluster {
    /// A VM that already runs is left as it is.
    pub fn start(&self, vm: &Vm, job: &Job<'_>) -> Result<()> {
        job.watcher.progress(&format!("starting {} {}", vm.kind(), vm.id));
        let path = vm.path().join("status").join("start");
        match self.write((Method::Post, &path, &Params::new()), job.timeouts.start, job) {
            Err(error) if !error.says("already running") => return Err(error.into()),
            _ => {}
        }
        if vm.ha_managed && !self.reaches(vm, true, job.timeouts.start)? {
            return Err(Diagnostic::error(format!("the HA manager has not started {vm}")));
        }
        Ok(())
    }

    /// Asks the guest to shut down, and stops it by force if it has not done so in time.
    pub fn shut_down(&self, vm: &Vm, job: &Job<'_>) -> Result<()> {
        let grace = job.timeouts.shutdown;
        let seconds = grace.as_secs().max(1);
        job.watcher.progress(&format!(
            "shutting {} {} down, by force after {seconds} s",
            vm.kind(),
            vm.id
        ));
        let path = vm.path().join("status").join("shutdown");
        let params = Params::new().with("timeout", seconds).with("forceStop", true);
        let patience = grace + job.timeouts.stop;
        match self.write((Method::Post, &path, &params), patience, job) {
            Ok(()) if !vm.ha_managed || self.reaches(vm, false, patience)? => Ok(()),
            Err(error) if !error.says("is paused") && !error.says("powerdown failed") => {
                Err(error.into())
            }
            _ => self.stop(vm, job),
        }
    }

    /// Cuts the power.
    pub fn stop(&self, vm: &Vm, job: &Job<'_>) -> Result<()> {
        job.watcher.progress(&format!("stopping {} {}", vm.kind(), vm.id));
        let (path, timeout) = (vm.path().join("status").join("stop"), job.timeouts.stop);
        match self.client.finish(Method::Post, &path, &Params::new(), timeout) {
            // A shutdown holds the lock. PVE before 8.2 does not know the way past it.
            Err(error) if error.kind() == ErrorKind::Busy => {
                let overrule = Params::new().with("overrule-shutdown", true);
                self.write((Method::Post, &path, &overrule), timeout, job)?;
            }
            other => drop(other?),
        }
        if vm.ha_managed && !self.reaches(vm, false, timeout)? {
            return Err(Diagnostic::error(format!("the HA manager has not stopped {vm}")));
        }
        Ok(())
    }

    /// A full stop and start, after which nothing is pending.
    pub fn restart(&self, vm: &Vm, job: &Job<'_>) -> Result<()> {
        self.shut_down(vm, job)?;
        self.start(vm, job)
    }

    /// The HA manager may also move the VM, so it is looked for anew each time.
    fn reaches(&self, vm: &Vm, running: bool, timeout: Duration) -> Result<bool> {
        let is_there =
            || Ok(self.observe_as(vm.kind(), vm.id)?.filter(|now| now.state.running == running));
        Ok(self.poll(timeout, is_there)?.is_some())
    }
}
