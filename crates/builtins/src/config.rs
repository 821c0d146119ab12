//! Small configuration files, any number of which a module reads in its one probe.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Failure, Plan};

use crate::Result;
use crate::fs::{
    Attributes, Content, Kind, Look, Mode, Replacement, WriteOptions, look_again, looking,
    with_text_diff,
};
use crate::remote::{Remote, Sections, expand};
use crate::text::{Document, READ, take_turn};

/// `_read KEY` looks at `$_p` and sends its text. `_read_all KEY FILE...` does so for those of the
/// files that exist.
const HELPERS: &str = r#"_read() { _look "$1"; [ ! -f "$f" ] || { _s "$1.text"; tr -d '\000' <"$f" || exit; }; }
_read_all() { _key=$1; _n=0; shift; for _p do [ ! -f "$_p" ] || { _read "$_key.$_n"; _n=$((_n + 1)); }; done; }"#;

/// A file as the probe found it.
#[derive(Clone)]
pub struct Config {
    look: Look,
    text: Option<String>,
}

/// From the old text to the new. `None` stands for no file.
type Rewrite<'a> = Box<dyn Fn(Option<&str>) -> Option<String> + 'a>;

/// What is to become of a [`Config`].
#[must_use]
pub struct Edit<'a> {
    file: Config,
    rewrite: Rewrite<'a>,
    attributes: Attributes,
    options: WriteOptions,
}

/// What was there before an [`Edit`].
pub struct Previous {
    pub backup: Option<String>,
    file: Stored,
}

/// A file's exact bytes, or that there is none.
pub(crate) struct Stored {
    look: Look,
    pub(crate) bytes: Option<Vec<u8>>,
}

/// A script that can read such files.
pub fn reading() -> Script {
    looking().then(HELPERS)
}

/// Adds the reading of a path as the user wrote it.
pub fn read(script: Script, key: &str, path: &str) -> Script {
    expand(script, path).then_command(["_read", key])
}

/// Adds the reading of the file `name`, which is not expanded, in a folder as the user wrote it.
pub fn read_in(script: Script, key: &str, folder: &str, name: &str) -> Script {
    expand(script, folder).then_command(["_add", &format!("/{name}")]).then_command(["_read", key])
}

/// The lines as a text, each with its end.
pub fn joined(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

/// `text` with `line` in place of the first line that `is_old`, and without any others that are.
/// It goes to the end if there was none. A text that needs no change comes back as it is.
pub fn with_line(text: &str, is_old: impl Fn(&str) -> bool, line: Option<&str>) -> String {
    let mut new = line;
    let mut lines: Vec<&str> =
        text.lines().filter_map(|old| if is_old(old) { new.take() } else { Some(old) }).collect();
    lines.extend(new);
    if lines.iter().copied().eq(text.lines()) { text.to_owned() } else { joined(lines) }
}

impl Config {
    pub fn found(found: &Sections, key: &str) -> Result<Self> {
        let look = Look::read(found, key)?;
        if look.followed().kind().is_some_and(|kind| kind != Kind::File) {
            return Err(Failure::new(format!("{} is not a regular file", look.path)));
        }
        let text = found.get(&format!("{key}.text"));
        Ok(Self { look, text: text.map(|text| Document::decode(text.as_bytes()).text) })
    }

    /// What `_read_all` found.
    pub fn all(found: &Sections, key: &str) -> Result<Vec<Self>> {
        let keys = (0..u32::MAX).map(|index| format!("{key}.{index}"));
        let keys = keys.take_while(|key| found.has(&format!("{key}.path")));
        keys.map(|key| Self::found(found, &key)).collect()
    }

    pub fn path(&self) -> &str {
        &self.look.path
    }

    pub fn look(&self) -> &Look {
        &self.look
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// Empty if there is no file.
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// An edit that makes no file only to leave it empty.
    pub fn edit<'a>(&self, edit: impl Fn(&str) -> String + 'a) -> Edit<'a> {
        self.rewrite(move |old| {
            Some(edit(old.unwrap_or_default())).filter(|new| old.is_some() || !new.is_empty())
        })
    }

    /// Gives the file this text, or removes it.
    pub fn replace<'a>(&self, text: Option<String>) -> Edit<'a> {
        self.rewrite(move |_| text.clone())
    }

    pub fn rewrite<'a>(&self, rewrite: impl Fn(Option<&str>) -> Option<String> + 'a) -> Edit<'a> {
        Edit {
            file: self.clone(),
            rewrite: Box::new(rewrite),
            attributes: Attributes::default(),
            options: WriteOptions::default(),
        }
    }
}

impl<'a> Edit<'a> {
    pub fn attributes(self, attributes: Attributes) -> Self {
        Self { attributes, ..self }
    }

    pub fn mode(mut self, mode: Option<Mode>) -> Self {
        self.attributes.mode = mode;
        self
    }

    pub fn options(self, options: WriteOptions) -> Self {
        Self { options, ..self }
    }

    pub fn file(&self) -> &Config {
        &self.file
    }

    /// The text afterwards, if there is a file then.
    pub fn result(&self) -> Option<String> {
        (self.rewrite)(self.file.text.as_deref())
    }

    /// `None` if the text stays as it is.
    pub fn change(&self) -> Option<Change> {
        let new = self.result();
        let effect = if self.file.exists() { Effect::Update } else { Effect::Create };
        (new != self.file.text).then(|| {
            let (before, after) = (self.file.text(), new.unwrap_or_default());
            let change = Change::new(self.file.path(), effect);
            with_text_diff(change, Some(before.as_bytes()), Some(after.as_bytes()))
        })
    }

    /// Adds a step if the text or the attributes differ, and says whether they do.
    pub fn plan(self, plan: &mut Plan<'a>, remote: Remote<'a>) -> Result<bool> {
        self.plan_showing(plan, remote, true)
    }

    /// [`Edit::plan`], with no diff if the file holds a secret.
    pub fn plan_showing(self, plan: &mut Plan<'a>, remote: Remote<'a>, diff: bool) -> Result<bool> {
        let Some(mut change) = self.change() else {
            let look = self.file.look.followed();
            let attributes = self.attributes.resolve(remote, look.entry.as_ref())?;
            return Ok(attributes.plan(plan, remote, &look, false));
        };
        change.diff = change.diff.filter(|_| diff);
        plan.step(change, move |report| {
            report.fields.extend(self.apply(remote)?.backup.map(|path| ("backup_file", path)));
            Ok(())
        });
        Ok(true)
    }

    /// Edits what the file holds by now, byte for byte: the probe's text may be stale or lossy.
    pub fn apply(&self, remote: Remote<'_>) -> Result<Previous> {
        let _turn = take_turn(remote, self.file.path());
        let file = Stored::read(remote, self.file.path())?;
        let document = Document::decode(file.bytes.as_deref().unwrap_or_default());
        let new = (self.rewrite)(file.bytes.as_ref().map(|_| document.text.as_str()));
        let new = new.map(|text| document.encode(&text));
        let backup = file.write(remote, new, &self.attributes, &self.options)?;
        Ok(Previous { backup, file })
    }
}

impl Previous {
    /// Takes the edit back.
    pub fn restore(self, remote: Remote<'_>) -> Result<()> {
        let Stored { look, bytes } = self.file;
        let mode = look.followed().entry.map(|entry| Mode::Bits(entry.mode));
        Stored::read(remote, &look.path)?.put(remote, bytes, mode)
    }
}

impl Stored {
    pub(crate) fn read(remote: Remote<'_>, path: &str) -> Result<Self> {
        let script = look_again(looking(), "f", path).then(READ);
        let found = remote.ask(&format!("read {path}"), &script)?;
        Ok(Self { look: Look::read(&found, "f")?, bytes: found.rest })
    }

    pub(crate) fn put(
        &self,
        remote: Remote<'_>,
        bytes: Option<Vec<u8>>,
        mode: Option<Mode>,
    ) -> Result<()> {
        let attributes = Attributes { mode, ..Attributes::default() };
        self.write(remote, bytes, &attributes, &WriteOptions::default()).map(drop)
    }

    /// Gives the name of the backup, if one is made.
    fn write(
        &self,
        remote: Remote<'_>,
        bytes: Option<Vec<u8>>,
        attributes: &Attributes,
        options: &WriteOptions,
    ) -> Result<Option<String>> {
        if bytes == self.bytes {
            return Ok(None);
        }
        let Some(bytes) = bytes else {
            let script = Script::command(["rm", "-f", &self.look.operand()]);
            return remote.run(&format!("remove {}", self.look.path), &script).map(|_| None);
        };
        let dest = &self.look.followed();
        if let Some(parent) = dest.missing_parents().last() {
            remote.run(&format!("create {parent}"), &Script::command(["mkdir", "-p", parent]))?;
        }
        let attributes = &attributes.resolve(remote, dest.entry.as_ref())?;
        let content = &Content::Bytes(bytes);
        Ok(Replacement { dest, content, attributes, options }.write(remote)?.backup)
    }
}
