//! Bringing objects to their wanted state: `predict` says what that takes for one, and `apply`
//! does it, by the task's `strategy`.

mod apply;
mod predict;
mod reapply;
mod strategy;
mod task;

use serde_json::Value as Json;
use stead_core::Diagnostic;
use stead_module::Failure;

use crate::client::{Address, Api, Error, Resource};
use crate::manifest::Manifest;
use strategy::{State, Strategy};
pub(crate) use task::Task;

/// How often a write is repeated because a controller wrote to the object meanwhile.
pub(crate) const RACES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Create,
    Update,
    Delete,
}

/// One object of a task, from the first look at it to the task's result.
struct Object {
    manifest: Manifest,
    /// `None` while its kind is not served.
    resource: Option<Resource>,
    /// As it was on the server. Null if it was not there.
    found: Json,
    /// `None` if there is nothing to patch.
    method: Option<Method>,
    /// This and `result` are predictions until the object is applied.
    changed: bool,
    result: Json,
    /// Why the prediction may be wrong, for check mode to say.
    doubt: Option<String>,
    /// The seconds that it was waited for.
    duration: Option<u64>,
    /// What `continue_on_error` let pass.
    failure: Option<Failure>,
}

impl Object {
    /// Finds the kind on the server, and spells the manifest as the server does.
    fn discover(&mut self, api: &Api<'_>) -> Result<(), Error> {
        self.resource = api.resource(self.manifest.api_version(), self.manifest.kind())?;
        if let Some(resource) = &self.resource {
            let body = &mut self.manifest.body;
            body["apiVersion"] = resource.api_version.as_str().into();
            body["kind"] = resource.kind.as_str().into();
            if let (false, Json::Object(metadata)) = (resource.namespaced, &mut body["metadata"]) {
                metadata.shift_remove("namespace");
            }
        }
        Ok(())
    }

    /// `None` if the manifest does not pick out one object of a served kind.
    fn address(&self) -> Option<Address<'_>> {
        let resource = self.resource.as_ref().filter(|_| !self.lacks_namespace())?;
        Some(Address {
            resource,
            namespace: self.manifest.namespace(),
            name: self.manifest.name()?,
        })
    }

    fn lacks_namespace(&self) -> bool {
        self.resource.as_ref().is_some_and(|resource| resource.namespaced)
            && self.manifest.namespace().is_none()
    }

    /// The served kind that a write goes to.
    fn writable(&self, api: &Api<'_>) -> Result<&Resource, Failure> {
        if self.lacks_namespace() {
            return Err(Failure::new("it needs a namespace")
                .hint("give one in the manifest, or in the argument `namespace`"));
        }
        self.resource.as_ref().ok_or_else(|| self.unknown_kind(api).into())
    }

    fn unknown_kind(&self, api: &Api<'_>) -> Diagnostic {
        api.unknown_kind(self.manifest.api_version(), self.manifest.kind())
    }

    /// Names the object and its place in an error about it.
    fn blame(&self, verb: &str, error: impl Into<Failure>) -> Failure {
        let failure: Failure = error.into();
        let diagnostic = failure.diagnostic.context(format!("cannot {verb} {}", self.manifest));
        Failure { diagnostic: self.manifest.locate(diagnostic), ..failure }
    }
}
