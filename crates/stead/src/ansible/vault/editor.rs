//! Handing plain text to the user's editor and pager.

use std::io::{IsTerminal, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use stead_core::{Diagnostic, Result};
use stead_vault::{DEFAULT_ID, Envelope, Keyring, Password};

use super::files::{Access, STDIO};
use super::{Sealing, Stop, Vault, cannot};

impl Vault<'_> {
    pub(super) fn create(&self, file: &Path, sealing: &Sealing) -> Result<(), Stop> {
        if file.exists() {
            let error = Diagnostic::error(format!("{} is there already", file.display()));
            return Err(error.hint("change it with `vault edit`").into());
        }
        let password = self.sealing_password(sealing)?;
        let folder = file.parent().unwrap_or(file);
        stead_core::fs::make_folder(folder)?;
        let plain = self.run_editor(file, &[])?;
        Ok(self.save(file, &plain, &password)?)
    }

    pub(super) fn edit(&self, file: &Path, keyring: &Keyring) -> Result<()> {
        let failed = |error| cannot("edit", file, error);
        let envelope = Envelope::parse(&self.read(file)?).map_err(failed)?;
        let (old, password) = keyring.open(&envelope).map_err(failed)?;
        let id = envelope.id().unwrap_or(DEFAULT_ID).to_owned();
        let new = self.run_editor(file, &old)?;
        if new == old {
            return Ok(());
        }
        self.save(file, &new, &Password { id, ..password.clone() })
    }

    pub(super) fn view(&self, file: &Path, keyring: &Keyring) -> Result<()> {
        let mut plain =
            keyring.decrypt(&self.read(file)?).map_err(|error| cannot("decrypt", file, error))?;
        plain.extend((!plain.ends_with(b"\n")).then_some(b'\n'));
        let pager = std::io::stdout().is_terminal().then(|| {
            let mut pager = self.program(&self.settings.pager)?;
            pager.env("LESS", self.context.env.get("LESS").unwrap_or("FRSX"));
            pager.stdin(Stdio::piped()).spawn().ok()
        });
        let Some(mut pager) = pager.flatten() else {
            return self.write(Path::new(STDIO), &plain, Access::OwnerOnly);
        };
        // The user may quit before the end.
        let _ = pager.stdin.take().map(|mut input| input.write_all(&plain));
        let _ = pager.wait();
        Ok(())
    }

    /// What was typed is not lost if the file cannot be written.
    fn save(&self, file: &Path, plain: &[u8], password: &Password) -> Result<()> {
        let sealed = self.seal(plain, password).map_err(|error| cannot("encrypt", file, error))?;
        self.write(file, &sealed, Access::AsBefore).map_err(|error| {
            let spare = tempfile::Builder::new().prefix("stead-vault-").tempfile().ok();
            let spare =
                spare.and_then(|mut spare| spare.write_all(&sealed).ok().and(spare.keep().ok()));
            spare.into_iter().fold(error, |error, (_, path)| {
                error.hint(format!("your text is kept, encrypted, in {}", path.display()))
            })
        })
    }

    fn program(&self, line: &str) -> Option<Command> {
        let words = stead_core::split_words(line)?;
        let mut command = Command::new(words.first()?);
        command.args(&words[1..]).envs(self.context.env.iter());
        Some(command)
    }

    /// The text lives in a private folder, in memory where the system has one, that goes with
    /// whatever the editor left in it.
    fn run_editor(&self, file: &Path, plain: &[u8]) -> Result<Vec<u8>> {
        // The editor gets the signals too, and we must outlive it to clean up.
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            let _ = signal_hook::flag::register(signal, Arc::default());
        }
        let in_memory = self.context.env.non_empty("XDG_RUNTIME_DIR").map(Path::new);
        let parent = in_memory.filter(|it| it.is_dir()).map_or_else(std::env::temp_dir, Into::into);
        let folder = tempfile::Builder::new()
            .prefix("stead-vault-")
            .permissions(std::fs::Permissions::from_mode(0o700))
            .tempdir_in(&parent)
            .map_err(|error| Diagnostic::io("write to", &parent, &error))?;
        let draft = folder.path().join(file.file_name().unwrap_or("draft".as_ref()));
        let edited = self.edit_draft(&draft, plain);
        for entry in std::fs::read_dir(folder.path()).into_iter().flatten().flatten() {
            let _ = overwrite(&entry.path());
        }
        edited
    }

    fn edit_draft(&self, draft: &Path, plain: &[u8]) -> Result<Vec<u8>> {
        let editor = &self.settings.editor;
        (std::fs::File::options().write(true).create_new(true).mode(0o600).open(draft))
            .and_then(|mut file| file.write_all(plain))
            .map_err(|error| Diagnostic::io("write", draft, &error))?;
        let status = self.program(editor).and_then(|mut editor| editor.arg(draft).status().ok());
        match status {
            Some(status) if status.success() => {
                std::fs::read(draft).map_err(|error| Diagnostic::io("read", draft, &error))
            }
            Some(status) => Err(Diagnostic::error(format!(
                "the editor ended with {status}, so nothing was saved"
            ))),
            None => Err(Diagnostic::error(format!("cannot run the editor `{editor}`"))
                .hint("name yours in EDITOR")),
        }
    }
}

fn overwrite(path: &Path) -> std::io::Result<()> {
    let about = path.symlink_metadata()?;
    if about.is_file() {
        let mut file = std::fs::File::options().write(true).open(path)?;
        std::io::copy(&mut std::io::Read::take(std::io::repeat(0), about.len()), &mut file)?;
        file.sync_all()?;
    }
    Ok(())
}
