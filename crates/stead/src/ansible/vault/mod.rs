//! `stead vault`.

mod editor;
mod files;
mod strings;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::{Diagnostic, Result};
use stead_playbook::VaultSettings;
use stead_vault::{Envelope, Keyring, Password};

use self::files::{Access, STDIO};
use super::passwords::{self, Age, Origin, VaultFlags};
use super::{misuse, settings};
use crate::context::Context;

/// Encrypt, decrypt and edit secrets, as ansible-vault does
#[derive(clap::Parser)]
#[command(args_override_self = true, infer_long_args = true)]
struct Flags {
    #[command(subcommand)]
    action: Action,
    /// Accepted for scripts
    #[arg(short, long, action = clap::ArgAction::Count, global = true, hide = true)]
    verbose: u8,
}

#[derive(clap::Subcommand)]
#[command(rename_all = "snake_case")]
enum Action {
    /// Write a new encrypted file in your editor
    Create {
        file: PathBuf,
        /// Open the editor even without a terminal
        #[arg(long = "skip-tty-check")]
        skip_tty_check: bool,
        #[command(flatten)]
        sealing: Sealing,
    },
    /// Change encrypted files in your editor
    Edit {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        sealing: Sealing,
    },
    /// Show encrypted files
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        vault: VaultFlags,
    },
    /// Encrypt files in place, or stdin
    Encrypt {
        #[command(flatten)]
        transfer: Transfer,
        #[command(flatten)]
        sealing: Sealing,
    },
    /// Decrypt files in place, or stdin
    Decrypt {
        #[command(flatten)]
        transfer: Transfer,
        #[command(flatten)]
        vault: VaultFlags,
    },
    /// Encrypt values for a YAML file
    EncryptString {
        #[command(flatten)]
        strings: strings::Flags,
        #[command(flatten)]
        sealing: Sealing,
    },
    /// Give encrypted files a new password
    Rekey {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        new: NewPassword,
        #[command(flatten)]
        sealing: Sealing,
    },
}

#[derive(clap::Args)]
struct Sealing {
    #[command(flatten)]
    vault: VaultFlags,
    /// The label of the password to encrypt with, if there are several
    #[arg(long, value_name = "LABEL")]
    encrypt_vault_id: Option<String>,
}

#[derive(clap::Args)]
struct Transfer {
    files: Vec<PathBuf>,
    /// Write here, and leave the file as it is; `-` is stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
struct NewPassword {
    /// The new password as LABEL@SOURCE
    #[arg(long, value_name = "ID", conflicts_with = "new_vault_password_file")]
    new_vault_id: Option<String>,
    /// Read the new password from this file or script
    #[arg(long, value_name = "FILE")]
    new_vault_password_file: Option<String>,
}

/// Why a command ended early. Each has its exit code.
enum Stop {
    Misuse(Diagnostic),
    Failed(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    fn misuse(text: &str) -> Self {
        Self::Misuse(Diagnostic::error(text))
    }
}

struct Vault<'a> {
    settings: VaultSettings,
    context: &'a Context,
}

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let flags: Flags = context.ui.parse(usage, args)?;
    match (Vault { settings: settings(context)?.vault, context }).run(&flags.action) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Stop::Misuse(error)) => Err(misuse(&error, context)),
        Err(Stop::Failed(error)) => Err(context.ui.fail(error)),
    }
}

impl Vault<'_> {
    fn run(&self, action: &Action) -> Result<(), Stop> {
        match action {
            Action::Create { file, skip_tty_check, sealing } => {
                if !skip_tty_check && !std::io::stdout().is_terminal() {
                    return Err(Stop::misuse(
                        "there is no terminal for the editor; --skip-tty-check opens it anyway",
                    ));
                }
                self.create(file, sealing)
            }
            Action::Edit { files, sealing } => {
                let keyring = self.keyring(&sealing.vault)?;
                Ok(files.iter().try_for_each(|file| self.edit(file, &keyring))?)
            }
            Action::View { files, vault } => {
                let keyring = self.keyring(vault)?;
                Ok(files.iter().try_for_each(|file| self.view(file, &keyring))?)
            }
            Action::Encrypt { transfer, sealing } => {
                let password = self.sealing_password(sealing)?;
                self.transfer(transfer, "encrypt", |plain| self.seal(plain, &password))?;
                self.announce("Encryption");
                Ok(())
            }
            Action::Decrypt { transfer, vault } => {
                let keyring = self.keyring(vault)?;
                self.transfer(transfer, "decrypt", |encrypted| keyring.decrypt(encrypted))?;
                self.announce("Decryption");
                Ok(())
            }
            Action::EncryptString { strings, sealing } => self.encrypt_strings(strings, sealing),
            Action::Rekey { files, new, sealing } => self.rekey(files, new, sealing),
        }
    }

    /// With no other source, the password is asked for.
    fn passwords(&self, mut origins: Vec<Origin>, age: Age) -> Result<Vec<Password>> {
        origins.extend(origins.is_empty().then(Origin::asking));
        passwords::read_all(&origins, age, &self.settings, self.context)
    }

    fn keyring(&self, flags: &VaultFlags) -> Result<Keyring> {
        let passwords = self.passwords(flags.origins(&self.settings), Age::Existing)?;
        Ok(Keyring::new(passwords, self.settings.only_matching_ids))
    }

    fn sealing_id<'a>(&'a self, sealing: &'a Sealing) -> Option<&'a str> {
        sealing.encrypt_vault_id.as_deref().or(self.settings.encrypt_id.as_deref())
    }

    fn sealing_password(&self, sealing: &Sealing) -> Result<Password, Stop> {
        let passwords = self.passwords(sealing.vault.origins(&self.settings), Age::New)?;
        self.choose(&passwords, self.sealing_id(sealing))
    }

    fn choose(&self, passwords: &[Password], id: Option<&str>) -> Result<Password, Stop> {
        let password = choose(passwords, id)?;
        if password.without_mark().is_some() {
            let text =
                "the password's file has a byte order mark, which Ansible takes for a part of it";
            let hint = "to be able to type the password, save the file as UTF-8 without the mark";
            self.context.ui.report([&Diagnostic::warning(text).hint(hint)]);
        }
        Ok(password)
    }

    fn seal(&self, plain: &[u8], password: &Password) -> Result<Vec<u8>> {
        let salt = self.settings.salt.as_ref().map(String::as_bytes);
        Ok(Envelope::seal(plain, password, salt)?.to_string().into_bytes())
    }

    fn announce(&self, work: &str) {
        if std::io::stdout().is_terminal() {
            self.context.ui.err(&format!("{work} successful\n"));
        }
    }

    /// Converts all files before it writes one, so that a wrong password changes none.
    fn convert(
        &self,
        files: &[PathBuf],
        verb: &str,
        convert: impl Fn(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<Vec<Vec<u8>>> {
        let convert =
            |file: &PathBuf| convert(&self.read(file)?).map_err(|error| cannot(verb, file, error));
        files.iter().map(convert).collect()
    }

    fn transfer(
        &self,
        transfer: &Transfer,
        verb: &str,
        convert: impl Fn(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<(), Stop> {
        let stdin = [PathBuf::from(STDIO)];
        let files = if transfer.files.is_empty() { &stdin[..] } else { &transfer.files };
        if transfer.output.is_some() && files.len() > 1 {
            return Err(Stop::misuse("--output takes only one file"));
        }
        for (file, bytes) in files.iter().zip(self.convert(files, verb, convert)?) {
            self.write(transfer.output.as_ref().unwrap_or(file), &bytes, Access::OwnerOnly)?;
        }
        Ok(())
    }

    fn rekey(&self, files: &[PathBuf], new: &NewPassword, sealing: &Sealing) -> Result<(), Stop> {
        let keyring = self.keyring(&sealing.vault)?;
        let id = self.sealing_id(sealing);
        let listed = self.settings.identities.iter().filter(|_| id.is_some());
        let ids = new.new_vault_id.iter().chain(listed).map(|id| Origin::of_id(id));
        let file = new.new_vault_password_file.iter().map(|it| Origin::of_file(it, &self.settings));
        let password = self.choose(&self.passwords(ids.chain(file).collect(), Age::New)?, id)?;
        let rekeyed =
            self.convert(files, "rekey", |old| self.seal(&keyring.decrypt(old)?, &password))?;
        for (file, bytes) in files.iter().zip(rekeyed) {
            self.write(file, &bytes, Access::AsBefore)?;
        }
        self.context.ui.err("Rekey successful\n");
        Ok(())
    }
}

fn choose(passwords: &[Password], id: Option<&str>) -> Result<Password, Stop> {
    let ids = passwords.iter().map(|password| password.id.as_str()).collect::<Vec<_>>().join(", ");
    match (id, passwords) {
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(Stop::misuse(&format!(
            "there are several passwords ({ids}); name one with --encrypt-vault-id"
        ))),
        (Some(id), _) => {
            passwords.iter().find(|password| password.id == id).cloned().ok_or_else(|| {
                Diagnostic::error(format!("no password has the vault id `{id}`"))
                    .hint(format!("the ids are: {ids}"))
                    .into()
            })
        }
    }
}

fn cannot(verb: &str, file: &Path, error: Diagnostic) -> Diagnostic {
    let name = if file == STDIO { Path::new("the input") } else { file };
    error.context(format_args!("cannot {verb} {}", name.display()))
}
