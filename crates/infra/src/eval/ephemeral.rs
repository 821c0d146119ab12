//! Ephemeral resources. Each walk opens them anew, keeps them alive and closes them at its end.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use stead_core::{Cancel, Diagnostics, lock};
use stead_hcl::{Marks, Value};
use stead_provider::{Call, Lease, Mode, Problems, contract};

use super::{Evaluation, Instance, Place, instances};
use crate::config::Resource;
use crate::graph::Block;
use crate::subject::Subject;
use crate::{InstanceAddr, Key, ObjectAddr, Operation};

const RENEWAL_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Open {
    node: usize,
    addr: ObjectAddr,
    provider_key: Key,
    lease: Lease,
}

impl Evaluation<'_> {
    /// With `waits`, something that the block depends on is about to change, so it stays unknown.
    pub(crate) fn open(&self, block: &Block<'_>, waits: bool) -> Result<(), Diagnostics> {
        let Some((module, resource)) = block.declared else { return Ok(()) };
        let mut opened = Vec::new();
        self.expect_checks(block.node);
        for (position, frame) in self.frames(module).iter().enumerate() {
            let resource_addr = Arc::new(block.addr.in_module(frame.addr.clone()));
            let place = Place::new(self, frame);
            let all = match instances(&resource.repeat, &place) {
                Err(_) if self.forgives(block.node) => Vec::new(),
                result => result?,
            };
            super::check_total(&resource.repeat, opened.len() + all.len())?;
            for each in all {
                let (resource_addr, key) = (Arc::clone(&resource_addr), each.key());
                let addr = InstanceAddr { resource: resource_addr, key: key.clone() }.current();
                let value = self.open_one(block, resource, &addr, &place.with_each(&each), waits);
                let value = value.map_err(|found| block.blame(&addr, found))?;
                opened.push(Instance { frame: position, key, value });
            }
        }
        self.publish(block, opened);
        Ok(())
    }

    /// Makes a block that is not opened visible to expressions.
    pub(crate) fn leave_closed(&self, block: &Block<'_>) {
        self.publish_each(block, |_| Value::UNKNOWN.marked(Marks::EPHEMERAL));
    }

    fn open_one(
        &self,
        block: &Block<'_>,
        resource: &Resource,
        addr: &ObjectAddr,
        place: &Place<'_>,
        waits: bool,
    ) -> Result<Value, Diagnostics> {
        place.verify_before(block, resource)?;
        let provider_key = place.provider_key(block)?;
        let subject = Subject::new(self, block, addr, &provider_key)?;
        let arguments = subject.arguments(place)?;
        let mut value = subject.not_yet_read(&arguments).value;
        if arguments.value.is_wholly_known() && !waits {
            self.engine.announce(addr, Operation::Open, None, || {
                subject.reporter.run(|call| {
                    let opened = subject.provider.open_ephemeral(
                        subject.type_name(),
                        &arguments.value,
                        call,
                    )?;
                    let (node, addr, lease) = (block.node, addr.clone(), opened.lease);
                    lock(&self.open).push(Open { node, addr, provider_key, lease });
                    contract::check_known(subject.schema(), &opened.value)?;
                    value = subject.side(opened.value.into(), &arguments.sensitive).value;
                    Ok(None)
                })
            })?;
        }
        let value = value.marked(Marks::EPHEMERAL);
        place.verify_after(block, resource, &value).map(|()| value)
    }

    /// Runs `work`, renews what it opens for as long as it runs, and then closes that.
    pub(crate) fn keeping_open<T>(&self, work: impl FnOnce() -> T) -> T {
        if !self.graph.blocks().any(|block| block.addr.mode == Mode::Ephemeral) {
            return work();
        }
        let (running, ended) = mpsc::channel::<()>();
        let result = std::thread::scope(move |scope| {
            let _running = running;
            scope.spawn(move || {
                while ended.recv_timeout(RENEWAL_CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.renew_what_is_due();
                }
            });
            work()
        });
        for open in lock(&self.open).drain(..).rev() {
            self.tend(&open, Operation::Close, |subject, call| {
                subject.provider.close_ephemeral(subject.type_name(), &open.lease.private, call)
            });
        }
        result
    }

    fn renew_what_is_due(&self) {
        for open in lock(&self.open).iter_mut() {
            if open.lease.renew_at.take_if(|time| *time <= SystemTime::now()).is_some() {
                let renewed = self.tend(open, Operation::Renew, |subject, call| {
                    subject.provider.renew_ephemeral(subject.type_name(), &open.lease.private, call)
                });
                open.lease = renewed.unwrap_or_else(|| open.lease.clone());
            }
        }
    }

    /// Ctrl-C does not stop this, and a failure is only a warning: the state does not depend on it.
    fn tend<T>(
        &self,
        open: &Open,
        operation: Operation,
        work: impl FnOnce(&Subject<'_>, Call<'_>) -> Result<T, Problems>,
    ) -> Option<T> {
        let block = self.graph.block(open.node)?;
        let subject = Subject::new(self, block, &open.addr, &open.provider_key).ok()?;
        let mut result = None;
        let failure = self.engine.announce(&open.addr, operation, None, || {
            result = Some(work(&subject, Call::new(&Cancel::default(), &subject.reporter))?);
            Ok(None)
        });
        if let Err(problems) = failure {
            for problem in block.blame(&open.addr, subject.reporter.place_all(problems)) {
                self.engine.warn(problem);
            }
        }
        result
    }
}
