use stead_core::{Cancel, Result};

use crate::{Object, Problem};

/// The engine's side of a [`Call`].
pub trait Observer: Sync {
    fn progress(&self, message: &str);
    fn warn(&self, warning: Problem);
    fn checkpoint(&self, object: Option<&Object>) -> Result<()>;

    fn follows_foreign_changes(&self) -> bool {
        false
    }
}

/// Drops everything, for calling a provider with no engine around it.
impl Observer for () {
    fn progress(&self, _message: &str) {}

    fn warn(&self, _warning: Problem) {}

    fn checkpoint(&self, _object: Option<&Object>) -> Result<()> {
        Ok(())
    }
}

/// What a provider can tell and ask the engine while one operation runs.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// Set by Ctrl-C. Finish the write that is in flight, stop waiting, and return what exists.
    pub cancel: &'a Cancel,
    observer: &'a dyn Observer,
}

impl<'a> Call<'a> {
    pub fn new(cancel: &'a Cancel, observer: &'a dyn Observer) -> Self {
        Self { cancel, observer }
    }

    /// Says what the operation is doing or waiting for: `waiting for the guest agent`.
    pub fn progress(&self, message: &str) {
        self.observer.progress(message);
    }

    pub fn warn(&self, warning: impl Into<Problem>) {
        self.observer.warn(warning.into());
    }

    /// Whether the object being planned waits, by `depends_on`, for a resource of another provider
    /// that this plan changes. What is missing now may then exist by the time of the apply.
    pub fn follows_foreign_changes(&self) -> bool {
        self.observer.follows_foreign_changes()
    }

    /// Durably records a half-made object during [`apply`](crate::Provider::apply). Call it before
    /// the request that makes the object, and do not send that request if this fails.
    ///
    /// If the process dies, or `apply` fails without naming an object, the last checkpoint is what
    /// the state holds. That of a create is tainted, so the next run reads it, forgets it if it
    /// does not exist and replaces it if it does. Unknown values in it are stored as null.
    pub fn checkpoint(&self, object: &Object) -> Result<()> {
        self.observer.checkpoint(Some(object))
    }

    /// Takes the checkpoints back, once it is certain that the request had no effect.
    pub fn withdraw_checkpoint(&self) -> Result<()> {
        self.observer.checkpoint(None)
    }
}
