//! States as objects in S3, each locked by an object beside it that only one writer can create.

mod arguments;
mod bucket;
mod profile;
mod sign;

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stead_core::{Diagnostic, Result};

use self::bucket::Bucket;
use crate::settings::{Given, Kind};
use crate::web::{self, Headers, header};
use crate::{Attempt, Backend, DEFAULT_WORKSPACE, Holder, Slot};

pub(crate) const KIND: Kind = Kind { name: "s3", arguments: arguments::ARGUMENTS, open };

struct Store {
    bucket: Bucket,
    key: String,
    /// Of the other workspaces' keys: empty, or with its `/`.
    prefix: String,
    locks: bool,
    to_read: Headers,
    to_write_state: Headers,
    to_write_lock: Headers,
}

fn open(given: &Given<'_>) -> Result<Box<dyn Backend>> {
    let key = given.required("key")?;
    let prefix = given.written("workspace_key_prefix").and_then(|it| it.as_str()).unwrap_or("env:");
    for (name, path) in [("key", key), ("workspace_key_prefix", prefix)] {
        // URLs would resolve these parts, and lead to another object.
        if !path.is_empty() && path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(given.fault(
                name,
                "must not start or end with `/`, nor have a part that is empty, `.` or `..`",
            ));
        }
    }
    let (to_read, mut to_write) = encryption(given)?;
    to_write.extend(given.text("acl").map(|acl| header("x-amz-acl", acl)));
    let tagged = |name| {
        let tags = Some(sign::query(given.pairs(name))).filter(|tags| !tags.is_empty());
        to_write.iter().cloned().chain(tags.map(|tags| header("x-amz-tagging", tags))).collect()
    };
    Ok(Box::new(Arc::new(Store {
        bucket: Bucket::new(given)?,
        key: key.to_owned(),
        prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}/") },
        locks: given.flag("use_lockfile")?,
        to_read,
        to_write_state: tagged("state_tags"),
        to_write_lock: tagged("lock_tags"),
    })))
}

/// The headers for encryption by the server: those of a read, and those of a write.
fn encryption(given: &Given<'_>) -> Result<(Headers, Headers)> {
    let header =
        |suffix: &str, value: &str| header(&format!("x-amz-server-side-encryption{suffix}"), value);
    Ok(match (given.text("kms_key_id"), given.text("sse_customer_key")) {
        (Some(_), Some(_)) => return Err(given.fault("kms_key_id", "excludes `sse_customer_key`")),
        _ if !given.flag("encrypt")? => Default::default(),
        (Some(id), _) => (Vec::new(), vec![header("", "aws:kms"), header("-aws-kms-key-id", id)]),
        (_, Some(key)) => {
            let bytes = BASE64_STANDARD.decode(key).ok().filter(|bytes| bytes.len() == 32);
            let bytes = bytes
                .ok_or_else(|| given.fault("sse_customer_key", "must be 32 bytes in base64"))?;
            let both = vec![
                header("-customer-algorithm", "AES256"),
                header("-customer-key", key),
                header("-customer-key-md5", &web::md5(&bytes)),
            ];
            (both.clone(), both)
        }
        (None, None) => (Vec::new(), vec![header("", "AES256")]),
    })
}

impl Backend for Arc<Store> {
    fn workspaces(&self) -> Result<Vec<String>> {
        let workspace = |key: &String| {
            let (name, rest) = key.strip_prefix(&self.prefix)?.split_once('/')?;
            (rest == self.key).then(|| name.to_owned())
        };
        Ok(self.bucket.list(&self.prefix)?.iter().filter_map(workspace).collect())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>> {
        let key = match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{workspace}/{}", self.prefix, self.key),
        };
        Ok(Box::new(Object { store: Arc::clone(self), key, held: None }))
    }
}

struct Object {
    store: Arc<Store>,
    key: String,
    /// The id of the lock.
    held: Option<String>,
}

impl Object {
    fn lock_key(&self) -> String {
        format!("{}.tflock", self.key)
    }

    fn holder(&self) -> Result<Option<Holder>> {
        let lock = self.store.bucket.get(&self.lock_key(), &self.store.to_read)?;
        Ok(lock.map(|bytes| Holder::from_json(&bytes).unwrap_or_default()))
    }

    fn create_lock(&self, holder: &Holder) -> Result<bool> {
        let Store { bucket, to_write_lock, .. } = &*self.store;
        let headers = to_write_lock.iter().cloned().chain([header("if-none-match", "*")]).collect();
        bucket.put(
            &self.lock_key(),
            headers,
            &holder.to_json(&format!("{}/{}", bucket.name, self.key)),
        )
    }
}

impl Slot for Object {
    fn place(&self) -> String {
        format!("s3://{}/{}", self.store.bucket.name, self.key)
    }

    fn identity(&self) -> String {
        format!("{} {}", self.store.bucket.url, self.key)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        Ok(self.store.bucket.get(&self.key, &self.store.to_read)?.unwrap_or_default())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.store.bucket.put(&self.key, self.store.to_write_state.clone(), bytes).map(drop)
    }

    fn delete(&mut self) -> Result<()> {
        self.store.bucket.delete(&self.key)
    }

    /// Some stores ignore the condition, so this looks before it writes, and then writes again.
    fn lock(&mut self, holder: &Holder) -> Result<Attempt> {
        if !self.store.locks {
            return Ok(Attempt::Locked);
        }
        if let Some(other) = self.holder()? {
            return Ok(Attempt::Taken(other));
        }
        if !self.create_lock(holder)? {
            // A request that was repeated finds the lock that it took the first time.
            let other = self.holder()?.unwrap_or_default();
            if other.id != holder.id {
                return Ok(Attempt::Taken(other));
            }
        }
        self.held = Some(holder.id.clone());
        Ok(if self.create_lock(holder) == Ok(true) { Attempt::Unenforced } else { Attempt::Locked })
    }

    fn unlock(&mut self) -> Result<()> {
        self.held.take().map_or(Ok(()), |id| self.force_unlock(&id))
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        let place = self.place();
        match self.holder()? {
            Some(holder) if holder.id == id => self.store.bucket.delete(&self.lock_key()),
            Some(other) => Err(Diagnostic::error(format!("the lock on {place} has another id"))
                .detail(format!("It is `{}`. {other}", other.id.escape_default()))),
            None => Err(Diagnostic::error(format!("{place} is not locked"))),
        }
    }
}
