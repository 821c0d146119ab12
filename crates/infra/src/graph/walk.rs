//! Runs the nodes of a graph in order, and their jobs on a bounded number of threads.
//!
//! A node is a block of the configuration and its jobs are that block's instances, so the number
//! of edges does not grow with the number of instances.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::Scope;

use stead_core::{Cancel, Diagnostic, Diagnostics, lock};

use super::Dag;

/// Expressions nest as deeply on a worker as on the main thread.
const STACK_BYTES: usize = 8 << 20;

/// How many failed jobs of one node are reported in full.
const MAX_FAILURES: usize = 20;

pub(crate) trait Visitor: Sync {
    type Job: Send;
    type Done: Send;

    /// Does the part of `node` that needs no waiting, and gives the rest.
    fn start(&self, node: usize) -> Result<Vec<Self::Job>, Diagnostics>;

    /// Whether the jobs of `node` wait for something, and so gain from threads.
    fn blocks(&self, node: usize) -> bool;

    fn run(&self, node: usize, job: Self::Job) -> Result<Self::Done, Diagnostics>;

    /// Called when all jobs have succeeded, with their results in the order of the jobs.
    fn finish(&self, node: usize, done: Vec<Self::Done>) -> Result<(), Diagnostics>;
}

enum Task<J> {
    Start(usize),
    Run { node: usize, index: usize, job: J },
}

struct Progress<V: Visitor> {
    queue: VecDeque<Task<V::Job>>,
    /// For each node, how many nodes or, once it has started, how many jobs it waits for.
    waiting: Vec<usize>,
    done: Vec<Vec<Option<V::Done>>>,
    threads: usize,
    busy: usize,
    errors: Vec<(usize, usize, Diagnostics)>,
}

struct Walk<'a, V: Visitor> {
    dependents: Dag,
    visitor: &'a V,
    parallelism: usize,
    cancel: &'a Cancel,
    progress: Mutex<Progress<V>>,
    changed: Condvar,
}

/// Visits every node whose predecessors all succeeded. After a cancel nothing new starts.
pub(crate) fn walk(
    dag: &Dag,
    parallelism: usize,
    cancel: &Cancel,
    visitor: &impl Visitor,
) -> Result<(), Diagnostics> {
    let waiting: Vec<usize> = (0..dag.len()).map(|node| dag.waits_for(node).len()).collect();
    let queue = (0..dag.len()).filter(|node| waiting[*node] == 0).map(Task::Start).collect();
    let done = waiting.iter().map(|_| Vec::new()).collect();
    let progress = Progress { queue, waiting, done, threads: 1, busy: 0, errors: Vec::new() };
    let walk = Walk {
        dependents: dag.reversed(),
        visitor,
        parallelism,
        cancel,
        progress: Mutex::new(progress),
        changed: Condvar::new(),
    };
    std::thread::scope(|scope| walk.work(scope));
    let mut errors = std::mem::take(&mut lock(&walk.progress).errors);
    errors.sort_by_key(|(node, index, _)| (*node, *index));
    let mut found = Diagnostics::default();
    for failures in errors.chunk_by(|a, b| a.0 == b.0) {
        found.extend(failures.iter().take(MAX_FAILURES).flat_map(|it| it.2.clone()));
        if let Some(more @ 1..) = failures.len().checked_sub(MAX_FAILURES) {
            found.push(Diagnostic::error(format!("{more} more instances of that block failed")));
        }
    }
    found.keep(cancel.check());
    found.into_result().map(drop)
}

impl<V: Visitor> Walk<'_, V> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        while let Some(task) = self.take() {
            match task {
                Task::Start(node) => self.start(node, scope),
                Task::Run { node, index, job } => self.run(node, index, job),
            }
            lock(&self.progress).busy -= 1;
        }
        self.changed.notify_all();
    }

    fn take(&self) -> Option<Task<V::Job>> {
        let idle = |progress: &mut Progress<V>| progress.queue.is_empty() && progress.busy > 0;
        let waited = self.changed.wait_while(lock(&self.progress), idle);
        let mut progress = waited.unwrap_or_else(PoisonError::into_inner);
        if self.cancel.is_cancelled() {
            progress.queue.clear();
        }
        let task = progress.queue.pop_front()?;
        progress.busy += 1;
        Some(task)
    }

    fn start<'scope>(&'scope self, node: usize, scope: &'scope Scope<'scope, '_>) {
        let Some(jobs) = self.attempt(node, 0, || self.visitor.start(node)) else { return };
        if jobs.is_empty() {
            return self.finish(node, Vec::new());
        }
        let mut progress = lock(&self.progress);
        progress.waiting[node] = jobs.len();
        progress.done[node] = jobs.iter().map(|_| None).collect();
        if !self.visitor.blocks(node) {
            drop(progress);
            let wanted = jobs.into_iter().take_while(|_| !self.cancel.is_cancelled());
            return wanted.enumerate().for_each(|(index, job)| self.run(node, index, job));
        }
        let tasks = jobs.into_iter().enumerate().map(|(index, job)| Task::Run { node, index, job });
        progress.queue.extend(tasks);
        while progress.threads < self.parallelism.min(progress.busy + progress.queue.len()) {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            if thread.spawn_scoped(scope, move || self.work(scope)).is_err() {
                break; // The threads that exist do the work.
            }
            progress.threads += 1;
        }
        self.changed.notify_all();
    }

    fn run(&self, node: usize, index: usize, job: V::Job) {
        let done = self.attempt(node, index, || self.visitor.run(node, job));
        let mut progress = lock(&self.progress);
        progress.done[node][index] = done;
        progress.waiting[node] -= 1;
        if progress.waiting[node] == 0 {
            let all = std::mem::take(&mut progress.done[node]);
            drop(progress);
            if let Some(all) = all.into_iter().collect() {
                self.finish(node, all);
            }
        }
    }

    fn finish(&self, node: usize, done: Vec<V::Done>) {
        if self.attempt(node, 0, || self.visitor.finish(node, done)).is_none() {
            return;
        }
        let mut progress = lock(&self.progress);
        for &dependent in self.dependents.waits_for(node) {
            progress.waiting[dependent] -= 1;
            if progress.waiting[dependent] == 0 {
                progress.queue.push_back(Task::Start(dependent));
            }
        }
        self.changed.notify_all();
    }

    /// A panic in one provider call must not cost the results of the others.
    fn attempt<T>(
        &self,
        node: usize,
        index: usize,
        step: impl FnOnce() -> Result<T, Diagnostics>,
    ) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| {
            Err(Diagnostic::error("an operation crashed").hint("this is a bug in stead").into())
        });
        result.map_err(|found| lock(&self.progress).errors.push((node, index, found))).ok()
    }
}
