//! Listing objects page by page, and following their changes.

use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use serde_json::Value as Json;

use super::{Api, Budget, Error, Patience, Refusal, Request, Resource};
use crate::json::{meta, text};

/// As kubectl asks for.
const PAGE_SIZE: &str = "500";
/// The server stores no object of more than a few MiB.
const EVENT_LIMIT: u64 = 16 << 20;
/// What the server has, past a watch's time, to end it.
const WATCH_GRACE: Duration = Duration::from_secs(15);
const GONE: u16 = 410;

const ONLY_METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const ONLY_METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// Some objects of one kind.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) resource: &'a Resource,
    /// With none, all namespaces.
    pub(crate) namespace: Option<&'a str>,
    /// With one, the selectors do not count.
    pub(crate) name: Option<&'a str>,
    pub(crate) labels: &'a str,
    pub(crate) fields: &'a str,
    pub(crate) only_metadata: bool,
}

/// What a query finds at one moment.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) objects: Vec<Json>,
    /// Where a watch can start. `None` if that has expired or was never known.
    pub(crate) version: Option<String>,
    budget: Budget,
}

impl<'a> Query<'a> {
    pub(crate) fn all(resource: &'a Resource, namespace: Option<&'a str>) -> Self {
        Self { resource, namespace, name: None, labels: "", fields: "", only_metadata: false }
    }

    /// The label and the field selector.
    fn selectors(self) -> [String; 2] {
        match self.name {
            Some(name) => {
                let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
                [String::new(), format!("metadata.name={name}")]
            }
            None => [self.labels.to_owned(), self.fields.to_owned()],
        }
    }

    fn request(self, [labels, fields]: &'a [String; 2]) -> Request<'a> {
        Request::get(self.resource.path(self.namespace, None))
            .with("labelSelector", labels.as_str())
            .with("fieldSelector", fields.as_str())
    }
}

impl Api<'_> {
    /// By name it needs only the right to get, not to list.
    pub(crate) fn query(&self, query: Query<'_>) -> Result<Vec<Json>, Error> {
        let Some(name) = query.name else { return Ok(self.snapshot(query)?.objects) };
        let mut request = Request::get(query.resource.path(query.namespace, Some(name)));
        if query.only_metadata {
            request.accept = ONLY_METADATA;
        }
        Ok(Vec::from_iter(self.find(&request)?))
    }

    pub(crate) fn snapshot(&self, query: Query<'_>) -> Result<Snapshot, Error> {
        match self.pages(query, Some(PAGE_SIZE)) {
            // The later pages have expired. One answer is consistent in itself.
            Err(Error::Refused(Refusal { code: GONE, .. })) => self.pages(query, None),
            result => result,
        }
    }

    fn pages(&self, query: Query<'_>, size: Option<&str>) -> Result<Snapshot, Error> {
        let (selectors, mut next, mut all) =
            (query.selectors(), String::new(), Snapshot::default());
        loop {
            let mut request =
                query.request(&selectors).with("limit", size).with("continue", &*next);
            if query.only_metadata {
                request.accept = ONLY_METADATA_LIST;
            }
            let mut page = self.send_within(&request, &mut all.budget)?;
            if let Json::Array(items) = page["items"].take() {
                all.objects
                    .extend(items.into_iter().filter_map(|it| with_kind(it, query.resource)));
            }
            meta(&page, "continue").clone_into(&mut next);
            if next.is_empty() {
                all.version = Some(meta(&page, "resourceVersion").to_owned());
                return Ok(all);
            }
        }
    }

    /// Keeps `seen` up to date for `seconds`, or until `is_enough` says so after a change.
    pub(crate) fn watch(
        &self,
        query: Query<'_>,
        seen: &mut Snapshot,
        seconds: u64,
        mut is_enough: impl FnMut(&[Json]) -> bool,
    ) -> Result<(), Error> {
        let (selectors, version, timeout) =
            (query.selectors(), seen.version.clone(), seconds.to_string());
        let request = (query.request(&selectors).with("watch", "true"))
            .with("allowWatchBookmarks", "true")
            .with("resourceVersion", version.as_deref())
            .with("timeoutSeconds", &*timeout);
        let patience = Patience::at_most(Duration::from_secs(seconds) + WATCH_GRACE);
        let watched = self.receive(&request, &[], patience, |_, body| {
            let mut lines = BufReader::new(body);
            loop {
                let mut line = Vec::new();
                lines.by_ref().take(EVENT_LIMIT).read_until(b'\n', &mut line)?;
                if line.is_empty() {
                    return Ok(());
                }
                if !line.trim_ascii().is_empty() {
                    seen.take_in(&line)?;
                }
                if seen.version.is_none() || is_enough(&seen.objects) {
                    return Ok(());
                }
            }
        });
        if watched.is_err() {
            seen.version = None;
        }
        watched.or_else(|error| if error.code() == Some(GONE) { Ok(()) } else { Err(error) })
    }
}

impl Snapshot {
    pub(crate) fn unwatched(objects: Vec<Json>) -> Self {
        Self { objects, ..Self::default() }
    }

    fn take_in(&mut self, line: &[u8]) -> io::Result<()> {
        // A fresh list has a fresh budget, and holds only what is still there.
        if self.budget.spend_on(line).is_err() {
            self.version = None;
            return Ok(());
        }
        let mut event = Json::Object(serde_json::from_slice(line)?);
        let object = event["object"].take();
        self.version = Some(meta(&object, "resourceVersion").to_owned());
        let known = self.objects.iter().position(|it| meta(it, "uid") == meta(&object, "uid"));
        match (text(&event["type"]), known) {
            ("ADDED" | "MODIFIED", Some(index)) => self.objects[index] = object,
            ("ADDED" | "MODIFIED", None) => self.objects.push(object),
            ("DELETED", Some(index)) => drop(self.objects.remove(index)),
            ("DELETED" | "BOOKMARK", _) => {}
            // An error, most often that the version has expired.
            _ => self.version = None,
        }
        Ok(())
    }
}

/// A list says the kind only once.
fn with_kind(mut item: Json, resource: &Resource) -> Option<Json> {
    let fields = item.as_object_mut()?;
    fields.entry("apiVersion").or_insert(resource.api_version.as_str().into());
    fields.entry("kind").or_insert(resource.kind.as_str().into());
    Some(item)
}
