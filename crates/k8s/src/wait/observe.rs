//! Following some objects until they are as wanted: by a watch, or else by asking again.

use std::time::{Duration, Instant};

use serde_json::Value as Json;
use stead_module::Failure;

use super::Pace;
use crate::client::{Api, Error, Query, Snapshot};

/// A watch is renewed this often, so that one that has silently died is noticed.
const WATCH_SECONDS: u64 = 20;
/// One that ends sooner than this is not renewed without a pause.
const SHORTEST_WATCH: Duration = Duration::from_millis(500);

pub(crate) struct Observed {
    pub(crate) objects: Vec<Json>,
    pub(crate) is_met: bool,
    pub(crate) seconds: u64,
}

struct Observer<'a, 'b> {
    api: &'a Api<'b>,
    query: Query<'a>,
    is_met: &'a dyn Fn(&[Json]) -> bool,
    aim: &'a dyn Fn(&[Json]) -> String,
    pace: Pace<'a>,
    seen: Snapshot,
    may_watch: bool,
}

/// `aim` completes "waiting for …".
pub(crate) fn observe(
    api: &Api<'_>,
    query: Query<'_>,
    limit: Duration,
    is_met: &dyn Fn(&[Json]) -> bool,
    aim: &dyn Fn(&[Json]) -> String,
) -> Result<Observed, Error> {
    let (pace, seen) = (Pace::new(api.context, limit), Snapshot::default());
    let mut observer = Observer { api, query, is_met, aim, pace, seen, may_watch: true };
    // Most often one look is enough, and a watch that is left costs the connection.
    let mut outcome = observer.look();
    loop {
        match outcome {
            Ok(()) if is_met(&observer.seen.objects) || observer.pace.left().is_none() => break,
            Ok(()) => {}
            Err(Error::Refused(refusal)) if refusal.code < 500 && !refusal.is_passing() => {
                return Err(Error::Refused(refusal));
            }
            // A server that restarts, as k3s does, is waited for as well.
            Err(_) if observer.pause()? => {}
            Err(error) => return Err(error),
        }
        outcome = observer.follow();
    }
    let (seconds, objects) = (observer.pace.elapsed().as_secs(), observer.seen.objects);
    Ok(Observed { is_met: is_met(&objects), objects, seconds })
}

impl Observer<'_, '_> {
    fn look(&mut self) -> Result<(), Error> {
        self.seen = match self.query.name {
            Some(_) => Snapshot::unwatched(self.api.query(self.query)?),
            None => self.api.snapshot(self.query)?,
        };
        Ok(())
    }

    fn follow(&mut self) -> Result<(), Error> {
        if self.may_watch {
            match self.watch() {
                // One may be allowed to get what one may not list or watch.
                Err(error) if matches!(error.code(), Some(400 | 403..=405)) => {
                    self.may_watch = false;
                }
                result => return result,
            }
        }
        self.pause()?;
        self.look()
    }

    fn watch(&mut self) -> Result<(), Error> {
        if self.seen.version.is_none() {
            self.seen = self.api.snapshot(self.query)?;
            return Ok(());
        }
        let Self { api, query, is_met, aim, pace, seen, .. } = self;
        pace.announce(|| aim(&seen.objects));
        // The first is short, so that progress is shown even if nothing happens.
        let longest = if pace.elapsed().as_secs() == 0 { 1 } else { WATCH_SECONDS };
        let seconds = pace.left().unwrap_or_default().as_secs().saturating_add(1).min(longest);
        let started = Instant::now();
        api.watch(Query { only_metadata: false, ..*query }, seen, seconds, |objects| {
            let is_over = is_met(objects) || pace.left().is_none();
            if !is_over {
                pace.announce(|| aim(objects));
            }
            is_over
        })?;
        if started.elapsed() < SHORTEST_WATCH && !is_met(&seen.objects) {
            self.pause()?;
        }
        Ok(())
    }

    fn pause(&mut self) -> Result<bool, Failure> {
        self.pace.again(|| (self.aim)(&self.seen.objects))
    }
}
