//! Reading and writing one object.

use serde_json::{Value as Json, json};

use super::{Api, Error, Patience, Request, Resource};
use crate::json::put;

/// One object's place.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) namespace: Option<&'a str>,
    pub(crate) name: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Run {
    /// The server checks the write and shows its result, but stores nothing.
    Dry,
    Real,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patch<'a> {
    /// Merges lists by their keys. Custom resources do not take it.
    Strategic,
    /// Replaces lists whole.
    Merge,
    /// A list of operations.
    Json,
    /// Server-side apply, which also creates.
    Apply { manager: &'a str, force: bool },
}

impl<'a> Address<'a> {
    /// The place of an object that the server gave.
    pub(crate) fn of(resource: &'a Resource, object: &'a Json) -> Self {
        let metadata = |field: &str| object["metadata"][field].as_str();
        Self { resource, namespace: metadata("namespace"), name: metadata("name").unwrap_or("") }
    }

    /// `part` is such as `scale`.
    pub(super) fn path(self, part: Option<&'a str>) -> Vec<&'a str> {
        let mut path = self.resource.path(self.namespace, Some(self.name));
        path.extend(part);
        path
    }
}

/// `Deployment web/nginx`
impl std::fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.namespace.filter(|_| self.resource.namespaced) {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.resource.kind, self.name),
            None => write!(f, "{} {}", self.resource.kind, self.name),
        }
    }
}

impl Api<'_> {
    pub(crate) fn get(&self, address: Address<'_>) -> Result<Option<Json>, Error> {
        self.find(&Request::get(address.path(None)))
    }

    /// Like [`Api::get`], for an object that must be there.
    pub(crate) fn existing(&self, address: Address<'_>) -> Result<Json, stead_module::Failure> {
        if address.resource.namespaced && address.namespace.is_none() {
            return Err(stead_module::Failure::new(format!("{address} needs a `namespace`")));
        }
        self.send(&Request::get(address.path(None)))
            .map_err(|it| it.during(format!("read {address}")))
    }

    pub(crate) fn create(&self, resource: &Resource, body: &Json, run: Run) -> Result<Json, Error> {
        let path = resource.path(body["metadata"]["namespace"].as_str(), None);
        self.write(Request::write("POST", path, body, run))
    }

    /// Whether the server can read `body`, and knows all its fields.
    ///
    /// A dry run in a missing namespace shows no more than that, but the server first waits 50 ms
    /// for the namespace. It refuses a body that names another one as soon as it has read it.
    pub(crate) fn is_readable(&self, resource: &Resource, body: &Json) -> Result<bool, Error> {
        let Some(namespace) = body["metadata"]["namespace"].as_str() else { return Ok(false) };
        let mut astray = body.clone();
        put(&mut astray, &["metadata", "namespace"], format!("not-{namespace}"));
        let request =
            Request::write("POST", resource.path(Some(namespace), None), &astray, Run::Dry);
        match self.send(&request.with("fieldValidation", "Strict")) {
            Err(Error::Refused(refusal)) => Ok(refusal.is_for_another_namespace()),
            answer => answer.map(|_| false),
        }
    }

    pub(crate) fn replace(
        &self,
        address: Address<'_>,
        body: &Json,
        run: Run,
    ) -> Result<Json, Error> {
        self.write(Request::write("PUT", address.path(None), body, run))
    }

    pub(crate) fn patch(
        &self,
        address: Address<'_>,
        kind: Patch<'_>,
        body: &Json,
        run: Run,
    ) -> Result<Json, Error> {
        self.write(patch(address.path(None), kind, body, run))
    }

    /// Sets the number of replicas, unless the object has changed since `version`.
    pub(crate) fn scale(
        &self,
        address: Address<'_>,
        replicas: i64,
        version: Option<&str>,
        run: Run,
    ) -> Result<(), Error> {
        let mut body = json!({"spec": {"replicas": replicas}});
        if let Some(version) = version {
            put(&mut body, &["metadata", "resourceVersion"], version);
        }
        self.send(&patch(address.path(Some("scale")), Patch::Merge, &body, run)).map(drop)
    }

    /// Deletes the very object `found`, not a later one of its name. `None` if it is gone.
    pub(crate) fn delete(
        &self,
        resource: &Resource,
        found: &Json,
        options: &Json,
        run: Run,
    ) -> Result<Option<Json>, Error> {
        let mut options = only_of(found, options);
        if run == Run::Dry {
            // The server passes over the query of a delete that has a body.
            put(&mut options, &["dryRun"], vec!["All"]);
        }
        self.find(&Request::write("DELETE", Address::of(resource, found).path(None), &options, run))
    }

    /// Deletes a pod as far as its disruption budgets allow.
    pub(crate) fn evict(&self, pods: &Resource, pod: &Json, options: &Json) -> Result<(), Error> {
        let address = Address::of(pods, pod);
        let body = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": address.name, "namespace": address.namespace},
            "deleteOptions": only_of(pod, options),
        });
        self.find(&Request::write("POST", address.path(Some("eviction")), &body, Run::Real))
            .map(drop)
    }

    /// Each of `options` is a query parameter and its value.
    pub(crate) fn log(&self, pod: Address<'_>, options: &[(&str, &str)]) -> Result<String, Error> {
        let request = Request { accept: "*/*", ..Request::get(pod.path(Some("log"))) };
        let request = options.iter().fold(request, |it, (name, value)| it.with(name, *value));
        let log = self.receive(&request, &[], Patience::USUAL, |_, body| body.whole())?;
        Ok(String::from_utf8_lossy(&log).into_owned())
    }

    fn write(&self, request: Request<'_>) -> Result<Json, Error> {
        self.send(&request.with("fieldValidation", self.validation))
    }
}

fn patch<'a>(path: Vec<&'a str>, kind: Patch<'a>, body: &'a Json, run: Run) -> Request<'a> {
    let typed = |content_type| Request { content_type, ..Request::write("PATCH", path, body, run) };
    match kind {
        Patch::Strategic => typed("application/strategic-merge-patch+json"),
        Patch::Merge => typed("application/merge-patch+json"),
        Patch::Json => typed("application/json-patch+json"),
        Patch::Apply { manager, force } => typed("application/apply-patch+yaml")
            .with("fieldManager", manager)
            .with("force", force.then_some("true")),
    }
}

/// Options for deleting that fit no other object than `found`, unless they name one themselves.
fn only_of(found: &Json, options: &Json) -> Json {
    let mut options = options.clone();
    if options["preconditions"]["uid"].is_null() {
        put(&mut options, &["preconditions", "uid"], found["metadata"]["uid"].clone());
    }
    options
}
