//! What Compose says it does: JSON since 2.29, plain lines before.

use serde_json::Value as Json;
use stead_template::{Dict, dict};

use crate::engine::text;

const CHANGING: &[&str] =
    &["Creating", "Starting", "Restarting", "Stopping", "Killing", "Removing", "Recreate"];
const DOWNLOADING: &[&str] =
    &["Pulling fs layer", "Downloading", "Verifying Checksum", "Extracting"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Action {
    pub(super) what: String,
    pub(super) id: String,
    pub(super) status: String,
}

#[derive(Default)]
pub(super) struct Events {
    pub(super) actions: Vec<Action>,
    pub(super) warnings: Vec<String>,
    pub(super) errors: Vec<String>,
}

impl Action {
    pub(super) fn new(what: &str, id: &str, status: &str) -> Self {
        Self { what: what.to_lowercase(), id: id.to_owned(), status: status.to_owned() }
    }

    /// Asking a registry for an image is none; getting a layer is.
    pub(super) fn is_change(&self, counts_builds: bool) -> bool {
        CHANGING.contains(&self.status.as_str())
            || self.what == "image-layer"
            || counts_builds && self.status == "Building"
    }

    pub(super) fn to_dict(&self) -> Dict {
        dict! { "what" => &self.what, "id" => &self.id, "status" => &self.status }
    }
}

impl Events {
    pub(super) fn parse(stderr: &str) -> Self {
        let mut events = Self::default();
        for line in stderr.lines().map(str::trim).filter(|line| !line.is_empty()) {
            match serde_json::from_str::<Json>(line) {
                Ok(event) if event.is_object() => events.json(&event),
                _ => events.plain(line.trim_start_matches("DRY-RUN MODE -").trim()),
            }
        }
        events
    }

    fn json(&mut self, event: &Json) {
        let (id, status, words) =
            (text(&event["id"]), text(&event["status"]), text(&event["text"]));
        if event["error"] == true {
            self.errors.push(text(&event["message"]).to_owned());
        } else if event["level"] == "warning" {
            self.warnings.push(text(&event["msg"]).to_owned());
        } else if status == "Warning" {
            self.warnings.push(format!("{id}: {words}"));
        } else if let Some(image) = text(&event["parent_id"]).strip_prefix("Image ") {
            self.layer(image, Some("Working").filter(|_| status == "Working"));
        } else if let Some(service) = words.strip_prefix("build service ") {
            self.note("Service", service, "Building");
        } else {
            // Which of the two holds the verb depends on the version.
            let (what, id) = id.split_once(' ').unwrap_or(("Image", id));
            self.note(what, id, status);
            self.note(what, id, words);
        }
    }

    fn plain(&mut self, line: &str) {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (second, last) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        match first {
            "Container" | "Network" | "Volume" | "Image" => self.note(first, second, last.trim()),
            "build" if second == "service" => self.note("Service", last, "Building"),
            _ if line.contains("level=warning") => {
                self.warnings.push(
                    line.split_once("msg=")
                        .map_or(line, |(_, said)| said)
                        .trim_matches('"')
                        .to_owned(),
                );
            }
            _ => self.note("Service", first, rest.trim()),
        }
    }

    fn note(&mut self, what: &str, id: &str, status: &str) {
        if CHANGING.contains(&status) || matches!(status, "Pulling" | "Building") {
            self.actions.push(Action::new(what, id, status));
        } else {
            self.layer(id, DOWNLOADING.iter().copied().find(|verb| status.starts_with(verb)));
        }
    }

    fn layer(&mut self, id: &str, status: Option<&str>) {
        let action = status.map(|status| Action::new("image-layer", id, status));
        let action = action.filter(|action| !self.actions.contains(action));
        self.actions.extend(action);
    }
}
