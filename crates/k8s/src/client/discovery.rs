//! From a kind's name to its place in the API.

use std::collections::HashMap;

use serde_json::Value as Json;
use stead_core::Diagnostic;

use super::{Api, Error, Request};
use crate::json::{items, text};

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

/// Clusters with very many operators have a few hundred.
const MOST_VERSIONS: usize = 5000;

#[derive(Clone)]
pub(crate) struct Resource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
    pub(crate) singular: String,
    pub(crate) short_names: Vec<String>,
    pub(crate) categories: Vec<String>,
    /// Such as `scale` and `log`.
    parts: Vec<String>,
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
        let names = [&self.kind, &self.plural, &self.singular];
        names.into_iter().chain(&self.short_names).any(|own| own == name)
    }

    pub(crate) fn has_part(&self, name: &str) -> bool {
        self.parts.iter().any(|own| own == name)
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
        let mut found = Vec::new();
        for (version, _) in self.group_versions()? {
            if version.rsplit('/').next() == Some(api_version) {
                match self.served(&version) {
                    Ok(served) => found.extend(called(served)),
                    // One broken add-on must not hide the other groups.
                    Err(Error::Refused(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// Like [`Api::resource`], for a kind that must be there.
    pub(crate) fn known_resource(&self, api_version: &str, kind: &str) -> Result<Resource, Error> {
        let unknown = || Error::Failed(self.unknown_kind(api_version, kind).into());
        self.resource(api_version, kind)?.ok_or_else(unknown)
    }

    /// Every API version beside `v1`, and whether its group prefers it.
    pub(crate) fn group_versions(&self) -> Result<Vec<(String, bool)>, Error> {
        let groups = self.send(&Request::get(vec!["apis"]))?;
        let versions = items(&groups["groups"]).flat_map(|group| {
            items(&group["versions"]).map(move |it| {
                (text(&it["groupVersion"]).to_owned(), *it == group["preferredVersion"])
            })
        });
        Ok(versions.take(MOST_VERSIONS).collect())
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

    pub(crate) fn served(&self, api_version: &str) -> Result<Vec<Resource>, Error> {
        if let Some(served) = self.discovered.borrow().get(api_version) {
            return Ok(served.clone());
        }
        let list = self.find(&Request::get(root(api_version)))?.unwrap_or_default();
        // It is kept for the task, so it counts against what the task may hold.
        self.kept.borrow_mut().spend_on(list.to_string().as_bytes())?;
        let owned = |value: &Json| text(value).to_owned();
        let mut parts: HashMap<&str, Vec<String>> = HashMap::new();
        for (whole, part) in
            items(&list["resources"]).filter_map(|it| text(&it["name"]).split_once('/'))
        {
            parts.entry(whole).or_default().push(part.to_owned());
        }
        let kinds = items(&list["resources"]).filter(|it| !text(&it["name"]).contains('/'));
        let served = kinds.map(|it| Resource {
            api_version: api_version.to_owned(),
            kind: owned(&it["kind"]),
            plural: owned(&it["name"]),
            namespaced: it["namespaced"] == true,
            singular: owned(&it["singularName"]),
            short_names: items(&it["shortNames"]).map(owned).collect(),
            categories: items(&it["categories"]).map(owned).collect(),
            parts: parts.remove(text(&it["name"])).unwrap_or_default(),
        });
        let served: Vec<Resource> = served.collect();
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
