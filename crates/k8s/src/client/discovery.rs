//! From a kind's name to its place in the API.

use serde_json::Value as Json;
use stead_core::Diagnostic;

use super::{Api, Error, Request};

/// The groups with a dot in their name that every API server has. Others come from definitions.
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

#[derive(Clone)]
pub(crate) struct Resource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
    /// The singular and short names.
    other_names: Vec<String>,
}

/// Whether the kinds of `api_version` are Kubernetes's own, so that nothing can install more.
pub(crate) fn is_built_in(api_version: &str) -> bool {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    !group.contains('.')
        || group.strip_suffix(".k8s.io").is_some_and(|name| BUILT_IN_GROUPS.contains(&name))
}

impl Resource {
    /// The segments of the path of one object, or of all.
    pub(super) fn path<'a>(&'a self, at: Option<&'a str>, name: Option<&'a str>) -> Vec<&'a str> {
        let mut path = root(&self.api_version);
        path.extend(at.filter(|_| self.namespaced).into_iter().flat_map(|at| ["namespaces", at]));
        path.push(&self.plural);
        path.extend(name);
        path
    }

    fn is_called(&self, name: &str) -> bool {
        self.kind == name || self.plural == name || self.other_names.iter().any(|own| own == name)
    }
}

impl Api<'_> {
    /// As in the collection, a version with no group, such as the default `v1`, finds a kind in
    /// whichever one group has it.
    pub(crate) fn resource(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Resource>, Error> {
        let called = |served: Vec<Resource>| served.into_iter().find(|it| it.is_called(kind));
        let found = called(self.served(api_version)?);
        if found.is_some() || api_version.contains('/') {
            return Ok(found);
        }
        let groups = self.send(&Request::get(vec!["apis"]))?;
        let mut found = Vec::new();
        for version in items(&groups["groups"]).flat_map(|group| items(&group["versions"])) {
            if version["version"] == api_version {
                match self.served(version["groupVersion"].as_str().unwrap_or_default()) {
                    Ok(served) => found.extend(called(served)),
                    // One broken add-on must not hide the other groups.
                    Err(Error::Refused(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// The error for a kind that [`Api::resource`] did not find.
    pub(crate) fn unknown_kind(&self, api_version: &str, kind: &str) -> Diagnostic {
        let discovered = self.discovered.borrow();
        let kinds = discovered.get(api_version).into_iter().flatten().map(|it| it.kind.as_str());
        Diagnostic::error(format!("the server has no kind `{kind}` in `{api_version}`"))
            .suggest(kind, kinds)
    }

    /// Makes the next look-up in `api_version` ask the server again.
    pub(crate) fn forget(&self, api_version: &str) {
        self.discovered.borrow_mut().remove(api_version);
    }

    fn served(&self, api_version: &str) -> Result<Vec<Resource>, Error> {
        if let Some(served) = self.discovered.borrow().get(api_version) {
            return Ok(served.clone());
        }
        let list = self.find(&Request::get(root(api_version)))?.unwrap_or_default();
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let served = items(&list["resources"]).map(|it| Resource {
            api_version: api_version.to_owned(),
            kind: text(&it["kind"]),
            plural: text(&it["name"]),
            namespaced: it["namespaced"] == true,
            other_names: items(&it["shortNames"]).chain([&it["singularName"]]).map(text).collect(),
        });
        let served: Vec<Resource> = served.filter(|it| !it.plural.contains('/')).collect();
        self.discovered.borrow_mut().insert(api_version.to_owned(), served.clone());
        Ok(served)
    }
}

fn root(api_version: &str) -> Vec<&str> {
    match api_version.split_once('/') {
        Some((group, version)) => vec!["apis", group, version],
        None => vec!["api", api_version],
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
