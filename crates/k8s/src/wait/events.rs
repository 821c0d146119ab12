//! What the cluster has said of an object, for the message of a timeout.

use serde_json::Value as Json;

use crate::client::{Api, Error, Query};
use crate::json::{meta, text};

const SHOWN: usize = 6;

/// The last events of `object`, and the warnings of what is named after it, such as its pods.
/// `None` if there are none, or they cannot be read.
pub(super) fn recent(api: &Api<'_>, object: &Json) -> Option<String> {
    let mut events = all_beside(api, object).ok()?;
    let offspring = format!("{}-", meta(object, "name"));
    events.retain(|event| {
        let about = &event["involvedObject"];
        about["uid"] == meta(object, "uid")
            || event["type"] == "Warning" && text(&about["name"]).starts_with(&offspring)
    });
    events.sort_by_cached_key(|event| {
        let times = [&event["lastTimestamp"], &event["eventTime"]];
        times.into_iter().find_map(Json::as_str).map(str::to_owned)
    });
    let lines = events[events.len().saturating_sub(SHOWN)..].iter().map(|event| {
        let about = &event["involvedObject"];
        let [level, reason, kind, name, message] =
            [&event["type"], &event["reason"], &about["kind"], &about["name"], &event["message"]]
                .map(text);
        format!("  {level} {reason}, {kind} {name}: {}", message.trim())
    });
    (!events.is_empty())
        .then(|| format!("Recent events:\n{}", lines.collect::<Vec<_>>().join("\n")))
}

fn all_beside(api: &Api<'_>, object: &Json) -> Result<Vec<Json>, Error> {
    // Those of an object with no namespace are kept in `default`.
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
    api.query(Query::all(&api.known_resource("v1", "Event")?, Some(namespace)))
}
