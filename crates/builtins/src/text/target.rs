//! The file that a module edits: reading it, and planning its replacement.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard};

use stead_core::{Change, Effect, lock};
use stead_host::Script;
use stead_module::{Args, Failure, Plan};

use super::Document;
use crate::Result;
use crate::fs::{
    Attributes, Charset, Content, Kind, Look, Replacement, WriteOptions, look, looking,
    with_text_diff,
};
use crate::remote::{Remote, Sections};

/// Follows a look, and sends the file's content.
pub const READ: &str = r#"[ ! -f "$f" ] || { _s rest; cat "$f"; }"#;

/// The new text, and what to say if it differs from the old.
pub struct Edited {
    pub(super) text: String,
    pub(super) message: String,
    /// How many lines or matches were found.
    pub(super) count: usize,
}

impl Edited {
    pub fn new(text: impl Into<String>, message: impl Into<String>) -> Self {
        Self { text: text.into(), message: message.into(), count: 0 }
    }
}

/// A file on the host, with links followed.
pub struct Target {
    pub look: Look,
    /// `None` if there is no file.
    pub bytes: Option<Vec<u8>>,
    charset: Charset,
}

/// Makes the edits of one file take turns. Hosts that delegate to one machine often edit the same
/// file there, and each would write back what it had read before the others wrote.
pub fn take_turn(remote: Remote<'_>, path: &str) -> MutexGuard<'static, ()> {
    static TURNS: [Mutex<()>; 251] = [const { Mutex::new(()) }; 251];
    let mut hasher = DefaultHasher::new();
    (remote.host.name(), path).hash(&mut hasher);
    lock(&TURNS[usize::try_from(hasher.finish() % 251).unwrap_or_default()])
}

impl Target {
    pub fn read(remote: Remote<'_>, path: &str) -> Result<Self> {
        Self::found(remote.ask(&format!("read {path}"), &Self::reading(looking(), path))?)
    }

    /// Ends a script from [`looking`] that asks other things in the same round trip.
    pub fn reading(script: Script, path: &str) -> Script {
        look(script, "f", path).then(READ)
    }

    /// From the answer to [`Target::reading`].
    pub fn found(found: Sections) -> Result<Self> {
        let look = Look::read(&found, "f")?.followed();
        match look.kind() {
            None | Some(Kind::File) => {
                Ok(Self { look, bytes: found.rest, charset: Charset::default() })
            }
            Some(Kind::Directory) => {
                Err(Failure::new(format!("Path {} is a directory !", look.path)).with("rc", 256))
            }
            Some(_) => Err(Failure::new(format!("{} is not a regular file", look.path))),
        }
    }

    pub fn missing(&self) -> Failure {
        Failure::new(format!("Path {} does not exist !", self.look.path)).with("rc", 257)
    }

    /// What `edit` says, and the new bytes if there is anything to write.
    fn edited(&self, edit: &dyn Fn(&str) -> Result<Edited>) -> Result<(Edited, Option<Vec<u8>>)> {
        let document =
            Document::decode(&self.charset.to_utf8(self.bytes.as_deref().unwrap_or_default()));
        let edited = edit(&document.text)?;
        let bytes = (edited.text != document.text).then(|| document.encode(&edited.text));
        Ok((edited, bytes.map(|bytes| self.charset.encode(bytes)).transpose()?))
    }

    /// Plans an edit, and gives its count. The name of a backup goes into `backup_field`.
    pub fn plan<'a>(
        self,
        args: &'a Args,
        remote: Remote<'a>,
        backup_field: &'static str,
        edit: impl Fn(&str) -> Result<Edited> + 'a,
    ) -> Result<(Plan<'a>, usize)> {
        let (attributes, options) = (Attributes::from_args(args)?, WriteOptions::from_args(args)?);
        let target = Self { charset: Charset::from_arg(args, "encoding")?, ..self };
        target.plan_with(remote, &attributes, options, backup_field, edit)
    }

    /// [`Target::plan`] for a module that does not take the usual arguments for files.
    pub fn plan_with<'a>(
        self,
        remote: Remote<'a>,
        attributes: &Attributes,
        options: WriteOptions,
        backup_field: &'static str,
        edit: impl Fn(&str) -> Result<Edited> + 'a,
    ) -> Result<(Plan<'a>, usize)> {
        const ADJUSTED: &str = "ownership, perms or SE linux context changed";
        let entry = self.look.entry.as_ref();
        let attributes = attributes.resolve(remote, entry)?;
        let (edited, bytes) = self.edited(&edit)?;
        let mut plan = Plan::new();
        let Some(bytes) = bytes else {
            let adjusted = attributes.plan(&mut plan, remote, &self.look, false);
            plan.set("msg", if adjusted { ADJUSTED } else { "" });
            return Ok((plan, edited.count));
        };

        let wanted = entry.map(|entry| attributes.adjustment(entry, self.look.umask));
        let wanted = wanted.unwrap_or_else(|| attributes.for_new(Kind::File, self.look.umask));
        let message = if wanted.is_empty() {
            edited.message
        } else {
            format!("{} and {ADJUSTED}", edited.message)
        };
        plan.set("msg", message);
        let effect = if entry.is_some() { Effect::Update } else { Effect::Create };
        let mut change = Change::new(&self.look.path, effect);
        if remote.context.shows_diff() {
            let [old, new] = [self.bytes.as_deref().unwrap_or_default(), &bytes]
                .map(|it| self.charset.to_utf8(it));
            change = with_text_diff(change, Some(&old), Some(&new));
        }
        let (path, charset) = (self.look.path, self.charset);
        plan.step(change, move |report| {
            let _turn = take_turn(remote, &path);
            let target = Self { charset, ..Self::read(remote, &path)? };
            let Some(bytes) = target.edited(&edit)?.1 else {
                report.changed = Some(false);
                return Ok(());
            };
            if let Some(parent) = target.look.missing_parents().last() {
                remote
                    .run(&format!("create {parent}"), &Script::command(["mkdir", "-p", parent]))?;
            }
            let (dest, content) = (&target.look, &Content::Bytes(bytes));
            let written = Replacement { dest, content, attributes: &attributes, options: &options }
                .write(remote)?;
            report.fields.extend(written.backup.map(|path| (backup_field, path)));
            Ok(())
        });
        Ok((plan, edited.count))
    }
}
