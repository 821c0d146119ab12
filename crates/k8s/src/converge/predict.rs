//! What a write would do, learnt without changing anything.

use serde_json::Value as Json;
use stead_core::{Change, Effect};
use stead_module::Failure;

use super::{Method, Object, RACES, State, Strategy};
use crate::client::{Api, Error, Refusal, Run, is_built_in};
use crate::manifest::Manifest;
use crate::{compare, loss, secret};

impl Object {
    /// `earlier` are the task's objects before this one. The server has not seen their changes.
    pub(super) fn predict(
        api: &Api<'_>,
        manifest: Manifest,
        strategy: &Strategy<'_>,
        earlier: &[Self],
    ) -> Result<(Self, Option<Change>), Failure> {
        let mut object = Self {
            manifest,
            resource: None,
            found: Json::Null,
            method: None,
            changed: false,
            result: Json::Null,
            doubt: None,
            duration: None,
            failure: None,
        };
        let pending: Vec<&Self> = earlier.iter().filter(|other| other.changed).collect();
        object.discover(api).map_err(|error| object.blame("look up", error))?;
        object.look(api).map_err(|error| object.blame("read", error))?;
        let exists = !object.found.is_null();
        let (method, effect) = match strategy.state {
            State::Absent => (Method::Delete, object.predict_delete(api, strategy)),
            _ if exists || pending.iter().any(|other| other.is_same(&object)) => {
                (Method::Update, object.predict_update(api, strategy, &pending))
            }
            State::Present => (Method::Create, object.predict_create(api, strategy, &pending)),
            State::Patched => {
                let manifest = &object.manifest;
                api.warn(format!(
                    "{manifest} does not exist, and `state: patched` creates nothing"
                ));
                return Ok((object, None));
            }
        };
        let effect = effect.map_err(|error| object.blame(strategy.name_of(method), error))?;
        (object.method, object.changed) = (Some(method), effect.is_some());
        let change = effect.map(|effect| {
            let sides = [&object.found, &object.result, &object.manifest.body];
            compare::change(
                api.context,
                Change::new(object.manifest.to_string(), effect),
                sides,
                &strategy.hidden,
            )
        });
        Ok((object, change))
    }

    fn look(&mut self, api: &Api<'_>) -> Result<(), Error> {
        if self.resource.is_none() && is_built_in(self.manifest.api_version()) {
            return Err(Failure::from(self.unknown_kind(api)).into());
        }
        self.found = match self.address().map(|address| api.get(address)) {
            // Some kinds, such as reviews, can only be created.
            None | Some(Err(Error::Refused(Refusal { code: 405, .. }))) => Json::Null,
            Some(found) => found?.unwrap_or_default(),
        };
        Ok(())
    }

    fn predict_delete(
        &mut self,
        api: &Api<'_>,
        strategy: &Strategy<'_>,
    ) -> Result<Option<Effect>, Error> {
        if self.address().is_none() {
            let cause = match self.resource {
                None => self.unknown_kind(api).summary().to_owned(),
                Some(_) if self.lacks_namespace() => "no namespace is given".to_owned(),
                Some(_) => "no name is given".to_owned(),
            };
            api.warn(format!("{} is not deleted: {cause}", self.manifest));
        }
        let Some(resource) = self.resource.as_ref().filter(|_| !self.found.is_null()) else {
            return Ok(None);
        };
        match api.delete(resource, &self.found, &strategy.delete_options, Run::Dry) {
            // An earlier delete may remove the webhook or policy that is in the way.
            Err(Error::Refused(refusal)) if refusal.is_passing() || refusal.is_from_admission() => {
                self.doubt = Some(refusal.message);
            }
            result => drop(result?),
        }
        loss::of_deleting(api, &self.found).map(Some)
    }

    fn predict_create(
        &mut self,
        api: &Api<'_>,
        strategy: &Strategy<'_>,
        pending: &[&Self],
    ) -> Result<Option<Effect>, Error> {
        if self.manifest.name().or(self.manifest.metadata("generateName")).is_none() {
            return Err(Failure::new("it needs `metadata.name`").into());
        }
        self.result = secret::as_stored(&self.manifest.body);
        if self.resource.is_some() {
            let (resource, body) = (self.writable(api)?, &self.manifest.body);
            let is_early = pending.iter().any(|other| other.makes_namespace_of(self));
            if !(is_early && api.is_readable(resource, body)?) {
                match strategy.create(api, resource, body, Run::Dry) {
                    Ok(result) => self.result = result,
                    Err(error) => self.excuse(error, pending)?,
                }
            }
        } else if !pending.iter().any(|other| other.defines(self)) {
            // An operator may be installing it, or an earlier task that check mode did not run.
            self.doubt = Some(self.unknown_kind(api).summary().to_owned());
        }
        Ok(Some(Effect::Create))
    }

    fn predict_update(
        &mut self,
        api: &Api<'_>,
        strategy: &Strategy<'_>,
        pending: &[&Self],
    ) -> Result<Option<Effect>, Error> {
        let twin = pending.iter().rfind(|other| other.is_same(self));
        let base = twin.map_or(&self.found, |twin| &twin.result).clone();
        if twin.is_none() && strategy.is_settled(&base, &self.manifest.body) {
            self.result = base;
            return Ok(None);
        }
        self.result = strategy.guess(&base, &self.manifest.body);
        // A dry run would not see an earlier write to the object or to its schema.
        if twin.is_none() && !pending.iter().any(|other| other.defines(self)) {
            match self.try_update(api, strategy) {
                Ok(()) if !strategy.differs(&self.found, &self.result, &self.manifest.body) => {
                    return Ok(None);
                }
                Ok(()) => {}
                Err(error) => self.excuse(error, pending)?,
            }
        }
        Ok(Some(loss::of_updating(&base, &self.result)))
    }

    fn try_update(&mut self, api: &Api<'_>, strategy: &Strategy<'_>) -> Result<(), Error> {
        let version = |object: &Json| object["metadata"]["resourceVersion"].clone();
        for tries in 1..=RACES {
            let Some(address) = self.address() else { break };
            match strategy.update(api, address, [&self.found, &self.manifest.body], Run::Dry) {
                Err(error) if error.is_race() && tries < RACES => {}
                result => {
                    self.result = result?;
                    if version(&self.result) == version(&self.found) {
                        break;
                    }
                }
            }
            self.look(api)?;
        }
        Ok(())
    }

    /// Lets a refused dry run pass if the real write may still succeed. Otherwise the task
    /// fails now, before any change.
    fn excuse(&mut self, error: Error, pending: &[&Self]) -> Result<(), Error> {
        let Error::Refused(refusal) = &error else { return Err(error) };
        let lacks_namespace = refusal.code == 404 && refusal.about == "namespaces";
        let is_malformed = matches!(refusal.code, 400 | 422) && !refusal.is_from_admission();
        let may_pass = lacks_namespace
            || refusal.is_passing()
            || refusal.reason == "AlreadyExists"
            || refusal.message.contains("does not support dry run")
            // An earlier Service may free a port or an address.
            || pending.iter().any(|other| {
                !is_malformed || other.defines(self) || other.is("Service") && self.is("Service")
            });
        if !(lacks_namespace && pending.iter().any(|other| other.makes_namespace_of(self))) {
            self.doubt = Some(refusal.message.clone());
        }
        if may_pass { Ok(()) } else { Err(error) }
    }

    fn is(&self, kind: &str) -> bool {
        self.manifest.kind() == kind
    }

    fn is_same(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.manifest, &other.manifest);
        ours.name().is_some()
            && (ours.api_version(), ours.kind(), ours.namespace(), ours.name())
                == (theirs.api_version(), theirs.kind(), theirs.namespace(), theirs.name())
    }

    fn makes_namespace_of(&self, other: &Self) -> bool {
        self.is("Namespace")
            && self.found.is_null()
            && self.manifest.name().is_some_and(|name| other.manifest.namespace() == Some(name))
    }

    /// Whether this is the definition of `other`'s kind.
    fn defines(&self, other: &Self) -> bool {
        let spec = &self.manifest.body["spec"];
        self.is("CustomResourceDefinition")
            && spec["names"]["kind"] == other.manifest.kind()
            && spec["group"].as_str() == other.manifest.api_version().split('/').next()
    }
}
