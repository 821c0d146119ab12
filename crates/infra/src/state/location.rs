//! One state's place, its encryption, and the files that stead keeps on the side.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use stead_backends::{Cipher, Method, Slot, file_slot, fingerprint};
use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Result, Source};

use super::{State, journal};

/// How many earlier states are kept.
const HISTORY_LENGTH: usize = 20;

pub struct Location {
    pub(super) slot: Box<dyn Slot>,
    pub(super) cipher: Cipher,
    /// The side files have this path, with an extension each.
    side: PathBuf,
    /// The state is about to be replaced, so it may have vanished.
    may_be_gone: bool,
}

/// A state as it was found.
pub(super) struct Found {
    pub(super) state: State,
    pub(super) fingerprint: u32,
    /// It is not encrypted as it would be now.
    pub(super) is_outdated: bool,
}

impl State {
    /// Reads a file that is not encrypted, as [`Location::read`] does.
    pub fn read(path: &Path) -> Result<Self> {
        Location::file(path, Cipher::default()).read()
    }

    /// Reads a copy of a state, which need not be encrypted even if the state itself must be.
    pub fn read_copy(path: &Path, mut cipher: Cipher) -> Result<Self> {
        cipher.0.push(Method::Unencrypted);
        let bytes = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
        Ok(Location::file(path, cipher).decode(bytes)?.state)
    }

    pub(super) fn seal(&self, cipher: &Cipher) -> Result<Vec<u8>> {
        cipher.seal(self.to_json()?.into_bytes(), Some((&self.lineage, self.serial)))
    }
}

impl Location {
    /// The side files of a state that is a file go under `.terraform` beside it, which people keep
    /// out of version control. `side` is for any other.
    pub(super) fn new(slot: Box<dyn Slot>, cipher: Cipher, side: PathBuf) -> Self {
        let beside = |file: &Path| {
            file.with_file_name(".terraform").join(file.file_name().unwrap_or_default())
        };
        Self { side: slot.file().map_or(side, beside), slot, cipher, may_be_gone: false }
    }

    pub fn file(path: &Path, cipher: Cipher) -> Self {
        Self::new(file_slot(path), cipher, PathBuf::new())
    }

    /// For a run that is about to replace or create the state.
    pub fn even_if_gone(self) -> Self {
        Self { may_be_gone: true, ..self }
    }

    pub fn place(&self) -> String {
        self.slot.place()
    }

    pub fn as_file(&self) -> Option<&Path> {
        self.slot.file()
    }

    pub fn force_unlock(&mut self, id: &str) -> Result<()> {
        self.slot.force_unlock(id)
    }

    /// Takes no lock, and includes what a running or interrupted apply has done so far.
    pub fn read(&mut self) -> Result<State> {
        let found = self.find()?;
        let replay = journal::replay(&self.side("journal"), &self.cipher, &found)?;
        Ok(replay.filter(|replay| replay.fits).map_or(found.state, |replay| replay.state))
    }

    pub(super) fn is_vacant(&mut self) -> Result<bool> {
        Ok(self.slot.read()?.is_empty())
    }

    pub(super) fn side(&self, extension: &str) -> PathBuf {
        self.side.with_added_extension(extension)
    }

    pub(super) fn backup(&self) -> Option<PathBuf> {
        self.as_file().map(|file| file.with_added_extension("backup"))
    }

    pub(super) fn find(&mut self) -> Result<Found> {
        let bytes = self.slot.read()?;
        let seen = std::fs::read_to_string(self.side("seen")).ok();
        if let Some(seen) = seen.filter(|_| bytes.is_empty() && !self.may_be_gone) {
            return Err(Diagnostic::error(format!("there is no state at {}", self.place()))
                .detail(format!("The last run in this folder found resources at {seen}."))
                .hint("check the variables that say where the backend is")
                .hint(format!(
                    "`stead state push` restores one from {}",
                    self.side("history").display()
                ))
                .hint("`stead init -reconfigure` accepts that it is empty"));
        }
        self.decode(bytes)
    }

    pub(super) fn decode(&self, bytes: Vec<u8>) -> Result<Found> {
        let (place, fingerprint) = (self.place(), fingerprint(&bytes));
        let refuse = |error: Diagnostic| {
            error.context(format!("cannot use the state {place}")).detail("It was left as it is.")
        };
        let opened = self.cipher.open(bytes).map_err(refuse)?;
        let source = Source::decode(place.as_ref(), opened.plain)?;
        let state = State::from_json(source.text()).map_err(|error| {
            match self.backup().into_iter().chain([self.side("history")]).find(|it| it.exists()) {
                Some(kept) => {
                    refuse(error).hint(format!("{} holds an earlier state", kept.display()))
                }
                None => refuse(error),
            }
        })?;
        Ok(Found { state, fingerprint, is_outdated: opened.is_outdated })
    }

    /// Notes whether there are resources here. The environment can move a remote state with no
    /// change to the files, and only this note then shows that one is missing.
    pub(super) fn note_sighting(&self, state: &State) {
        let path = self.side("seen");
        if self.as_file().is_none() && state.managed().next().is_some() {
            let _ = std::fs::write(path, self.place());
        } else {
            let _ = std::fs::remove_file(path);
        }
    }

    pub(super) fn forget_sightings(side: &Path) {
        for path in files_in(side).filter(|path| path.extension().is_some_and(|it| it == "seen")) {
            let _ = std::fs::remove_file(path);
        }
    }

    /// Adds `bytes`, which hold `state`, to the history.
    pub(super) fn remember(&self, state: &State, bytes: &[u8]) -> Result<()> {
        let folder = self.side("history");
        let lineage: String =
            state.lineage.chars().filter(char::is_ascii_alphanumeric).take(8).collect();
        let created = DirBuilder::new().recursive(true).mode(0o755).create(&folder);
        created.map_err(|error| Diagnostic::io("create", &folder, &error))?;
        write_atomically(&folder.join(format!("{lineage}-{:06}.tfstate", state.serial)), bytes)?;
        let mut kept: Vec<PathBuf> = files_in(&folder).collect();
        kept.sort_by_cached_key(|path| {
            (path.metadata().and_then(|it| it.modified()).ok(), path.clone())
        });
        for oldest in kept.iter().rev().skip(HISTORY_LENGTH) {
            let _ = std::fs::remove_file(oldest);
        }
        Ok(())
    }

    /// Encrypts the earlier states as the state now is, so that none stays in plain text or
    /// under a key that is being retired.
    pub(super) fn reseal_copies(&self) -> Result<()> {
        let mut copies: Vec<PathBuf> = files_in(&self.side("history")).collect();
        if let Some(file) = self.as_file() {
            let start = format!("{}.", file.file_name().unwrap_or_default().to_string_lossy());
            let is_copy = |path: &PathBuf| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                name.starts_with(&start) && name.ends_with(".backup")
            };
            copies.extend(files_in(&Path::new(".").join(file).with_file_name("")).filter(is_copy));
        }
        copies.sort();
        for path in copies {
            if let Ok(state) = State::read_copy(&path, self.cipher.clone()) {
                write_atomically(&path, &state.seal(&self.cipher)?)?;
            }
        }
        Ok(())
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
