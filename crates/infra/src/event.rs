//! What the engine reports while it works.

use std::time::Instant;

use stead_core::Diagnostic;

use crate::{Engine, ObjectAddr, Side};

#[derive(Clone, Debug)]
pub enum Event {
    Warning(Diagnostic),
    Started {
        addr: ObjectAddr,
        operation: Operation,
        id: Option<String>,
    },
    /// The provider's own words on a running operation.
    Progress {
        addr: ObjectAddr,
        message: String,
    },
    Provisioning {
        addr: ObjectAddr,
        provisioner: &'static str,
        step: Provisioning,
    },
    Finished {
        addr: ObjectAddr,
        operation: Operation,
        id: Option<String>,
        started: Instant,
    },
    /// The error comes with the result of the run.
    Failed {
        addr: ObjectAddr,
    },
}

/// How far a provisioner has come.
#[derive(Clone, Debug)]
pub enum Provisioning {
    Started,
    Line(String),
    Finished,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Refresh,
    Import,
    /// Of a data source.
    Read,
    Create,
    Update,
    Destroy,
    /// These three are of an ephemeral resource.
    Open,
    Renew,
    Close,
}

impl Engine {
    pub(crate) fn warn(&self, warning: Diagnostic) {
        self.events.emit(Event::Warning(warning.into_warning()));
    }

    /// Runs `work` between the events that announce it.
    pub(crate) fn announce<E>(
        &self,
        addr: &ObjectAddr,
        operation: Operation,
        before: Option<&Side>,
        work: impl FnOnce() -> Result<Option<Side>, E>,
    ) -> Result<Option<Side>, E> {
        let id = before.and_then(Side::id);
        self.events.emit(Event::Started { addr: addr.clone(), operation, id });
        let (addr, started) = (addr.clone(), Instant::now());
        let result = work();
        self.events.emit(match &result {
            Ok(after) => {
                Event::Finished { addr, operation, id: after.as_ref().and_then(Side::id), started }
            }
            Err(_) => Event::Failed { addr },
        });
        result
    }
}
