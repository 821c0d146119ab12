//! The real write.

use std::time::Duration;

use stead_module::Failure;

use super::{Method, Object, RACES, Strategy};
use crate::client::{Api, Error, Refusal, Run};
use crate::wait::Pace;

/// How long a kind may take to be served. Short, since a misspelt one looks the same.
const KIND_LIMIT: Duration = Duration::from_secs(30);

impl Object {
    /// Makes the predicted change. What is not up yet is tried again for at most `patience`.
    pub(super) fn apply(
        &mut self,
        api: &Api<'_>,
        strategy: &Strategy<'_>,
        patience: Duration,
    ) -> Result<(), Failure> {
        let Some(method) = self.method else { return Ok(()) };
        let applied = self.await_kind(api, patience.min(KIND_LIMIT));
        applied
            .and_then(|()| self.persist(api, strategy, patience))
            .map_err(|it| self.blame(strategy.name_of(method), it))
    }

    fn await_kind(&mut self, api: &Api<'_>, limit: Duration) -> Result<(), Error> {
        let mut pace = Pace::new(api.context, limit);
        while self.resource.is_none() {
            api.forget(self.manifest.api_version());
            self.discover(api)?;
            let kind = || format!("the kind {} to be served", self.manifest.kind());
            if self.resource.is_none() && !pace.again(kind)? {
                return Err(Failure::from(self.unknown_kind(api)).into());
            }
        }
        Ok(())
    }

    fn persist(
        &mut self,
        api: &Api<'_>,
        strategy: &Strategy<'_>,
        limit: Duration,
    ) -> Result<(), Error> {
        let mut pace = Pace::new(api.context, limit);
        let mut races = 1..RACES;
        loop {
            let refusal = match self.write(api, strategy) {
                Err(error) if error.is_race() && races.next().is_some() => continue,
                Err(Error::Refused(refusal)) => refusal,
                result => return result,
            };
            // Discovery can list a new kind a moment before its path is served.
            let is_unserved = refusal.code == 404 && refusal.about.is_empty();
            let cause = || format!("the server to take {}: {}", self.manifest, refusal.message);
            if !((refusal.is_passing() || is_unserved) && pace.again(cause)?) {
                return Err(Error::Refused(refusal));
            }
        }
    }

    fn write(&mut self, api: &Api<'_>, strategy: &Strategy<'_>) -> Result<(), Error> {
        let (resource, wanted) = (self.writable(api)?, &self.manifest.body);
        match self.method {
            Some(Method::Delete) => {
                let result =
                    api.delete(resource, &self.found, &strategy.delete_options, Run::Real)?;
                self.changed = result.is_some();
                self.result = result.unwrap_or_default();
            }
            Some(Method::Create) => match strategy.create(api, resource, wanted, Run::Real) {
                // Another host of the play, or a controller, was quicker.
                Err(Error::Refused(Refusal { reason, .. }))
                    if reason == "AlreadyExists" && self.address().is_some() =>
                {
                    self.method = Some(Method::Update);
                    self.write(api, strategy)?;
                }
                result => self.result = result?,
            },
            _ => {
                let address = self.address().ok_or(Failure::new("it needs `metadata.name`"))?;
                let before = api.get(address)?.unwrap_or_default();
                let after = strategy.update(api, address, [&before, wanted], Run::Real)?;
                self.changed = strategy.differs(&before, &after, wanted);
                self.result = after;
            }
        }
        Ok(())
    }
}
