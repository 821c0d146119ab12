//! Reading, creating, changing and deleting as a table alone describes them.

use std::time::{Duration, Instant};

use stead_pve_api::{Client, ErrorKind, Json, Loose, Method, Params, Path, Result, Upid};

use super::table::{Clearing, Creation, Table, among, fill};
use super::wire::{Shape, is_unset, text, textual};

/// For a task, unless the object has a `timeout` in seconds.
const TASK_PATIENCE: Duration = Duration::from_mins(10);
const LOCK_PATIENCE: Duration = Duration::from_mins(2);

/// PVE has no status for it, and each family words it differently.
const ABSENT: [&str; 6] =
    ["does not exist", "doesn't exist", "no such", "No such", "not found", "not defined"];

/// The answer with its scalars as text, or `None` if it says that there is no such thing.
pub(super) fn fetch(client: &Client, path: &Path, query: &Params) -> Result<Option<Json>> {
    match client.request(Method::Get, path, query) {
        Err(error)
            if error.kind() == ErrorKind::Other && ABSENT.iter().any(|text| error.says(text)) =>
        {
            Ok(None)
        }
        answer => Ok(Some(textual(&answer?))),
    }
}

/// The items of a list, which has none if what holds it is gone.
pub(super) fn fetch_all(client: &Client, template: &str, key: &Json) -> Result<Vec<Json>> {
    let found = fetch(client, &fill(template, key), &Params::new())?;
    Ok(found.unwrap_or_default().items().to_vec())
}

/// Sends a write, waits for a lock that refuses it, and waits for its task.
pub(super) fn send(
    client: &Client,
    method: Method,
    path: &Path,
    params: &Params,
    object: &Json,
) -> Result<Json> {
    let began = Instant::now();
    let answer = loop {
        match client.request(method, path, params) {
            // The server has itself waited for the lock.
            Err(error) if error.kind() == ErrorKind::Busy && began.elapsed() < LOCK_PATIENCE => {
                client.cancel().sleep(Duration::from_millis(200))?;
            }
            answer => break answer?,
        }
    };
    if let Some(task) = answer.as_str().and_then(Upid::parse) {
        client.wait(
            &task,
            text(object, "timeout").parse().map_or(TASK_PATIENCE, Duration::from_secs),
        )?;
    }
    Ok(answer)
}

/// One write with these of the object's options, as `name` or `parameter=name`.
pub(super) fn send_some(
    client: &Client,
    method: Method,
    template: &str,
    names: &str,
    object: &Json,
) -> Result<()> {
    let params = names.split_whitespace().filter_map(|word| {
        let (parameter, name) = word.split_once('=').unwrap_or((word, word));
        Some((parameter, object[name].as_str()?))
    });
    send(client, method, &fill(template, object), &params.collect(), object).map(drop)
}

/// The object with more options, or others.
pub(super) fn with<const N: usize>(object: &Json, more: [(&str, Json); N]) -> Json {
    let mut object = object.as_object().cloned().unwrap_or_default();
    object.extend(more.map(|(name, value)| (name.to_owned(), value)));
    object.into()
}

pub(super) fn parse(table: &Table, found: &Json) -> Json {
    let mut found = with(found, []);
    for (name, shape) in table.shapes() {
        if let Some(value) = found.get_mut(name) {
            *value = match (&value, name) {
                // These are kept as comment lines, and come back with a line feed.
                (Json::String(text), "comments" | "description") => {
                    text.trim_end_matches('\n').into()
                }
                _ => shape.parse(value),
            };
        }
    }
    found
}

pub(super) fn read(table: &Table, client: &Client, key: &Json) -> Result<Option<Json>> {
    Ok(fetch(client, &table.path_of(key), &Params::new())?.map(|found| parse(table, &found)))
}

fn parent(table: &Table) -> (&'static str, &'static str) {
    let (parent, key) = table.path.rsplit_once("/{").unwrap_or((table.path, ""));
    (parent, key.trim_end_matches('}'))
}

pub(super) fn list(table: &Table, client: &Client, key: &Json) -> Result<Vec<Json>> {
    let all = textual(&client.get(&fill(parent(table).0, key))?);
    Ok(all.items().iter().map(|found| parse(table, found)).collect())
}

fn is_set(table: &Table, object: &Json, name: &str) -> bool {
    !(is_unset(&object[name]) || among(table.deleted_when_off, name) && object[name] == "0")
}

pub(super) fn create(table: &Table, client: &Client, new: &Json) -> Result<Json> {
    let (path, key) =
        if table.creation == Creation::AtPath { (table.path, "") } else { parent(table) };
    let mut params = Params::new().maybe(key, new[key].as_str());
    for (name, shape) in table.shapes().filter(|(name, _)| is_set(table, new, name)) {
        params = shape.add(params, name, &new[name])?;
    }
    send(client, Method::Post, &fill(path, new), &params, new).map(|answer| textual(&answer))
}

/// Sends what differs, and nothing if nothing does.
pub(super) fn update(table: &Table, client: &Client, old: &Json, new: &Json) -> Result<()> {
    let differs =
        |name: &str| !among(table.fixed, name) && !table.same(name, &old[name], &new[name]);
    if !table.shapes().any(|(name, _)| differs(name)) {
        return Ok(());
    }
    let (mut params, mut deleted) = (Params::new(), Vec::new());
    for (name, shape) in table.shapes() {
        let repeated = table.repeated == "*" || among(table.repeated, name);
        match (is_set(table, new, name), differs(name), table.clearing) {
            (true, true, _) => params = shape.add(params, name, &new[name])?,
            (true, false, _) if repeated => params = shape.add(params, name, &new[name])?,
            (false, true, Clearing::Delete | Clearing::DeleteEach) => deleted.push(name),
            (false, true, Clearing::Empty) => {
                params = params.with(name, if shape == Shape::Number { "0" } else { "" });
            }
            _ => {}
        }
    }
    if !deleted.is_empty() {
        let shape =
            if table.clearing == Clearing::Delete { Shape::List(",") } else { Shape::Array };
        params = shape.add(params, "delete", &deleted.into())?;
    }
    let has_arrived = || {
        let found = table.read(client, new).ok().flatten();
        let mut changed = table.shapes().map(|(name, _)| name).filter(|name| differs(name));
        found.is_some_and(|found| changed.all(|name| table.same(name, &found[name], &new[name])))
    };
    match send(client, Method::Put, &table.path_of(new), &params, new) {
        Err(error) if error.kind() == ErrorKind::OutcomeUnknown && has_arrived() => Ok(()),
        result => result.map(drop),
    }
}

pub(super) fn delete(table: &Table, client: &Client, old: &Json) -> Result<()> {
    send_some(client, Method::Delete, table.path, table.on_delete, old)
}

/// Unsets the options that the object has.
pub(super) fn unset(table: &Table, client: &Client, old: &Json) -> Result<()> {
    let mut bare = old.clone();
    for (name, _) in table.shapes() {
        bare[name] = Json::Null;
    }
    update(table, client, old, &bare)
}
