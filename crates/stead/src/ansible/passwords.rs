//! Passwords from files, scripts and the terminal.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use stead_core::{Diagnostic, Result, Source};
use stead_playbook::VaultSettings;
use stead_vault::{Keyring, Password};

use crate::context::Context;

const ASK_WITH_LABEL: &str = "prompt";
const ASK: &str = "prompt_ask_vault_pass";

#[derive(clap::Args, Clone, Default)]
pub(crate) struct VaultFlags {
    /// A vault password as LABEL@SOURCE; the source is a file, a script or `prompt`
    #[arg(long, value_name = "ID")]
    vault_id: Vec<String>,
    /// Read a vault password from this file or script
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<String>,
    /// Ask for the vault password
    #[arg(short = 'J', long, alias = "ask-vault-pass", conflicts_with = "vault_password_file")]
    ask_vault_password: bool,
}

/// Where one password comes from.
pub(super) struct Origin {
    label: Option<String>,
    source: String,
}

impl Origin {
    pub(super) fn of_id(id: &str) -> Self {
        let (label, source) = id.split_once('@').unwrap_or(("", id));
        Self { label: Some(label.to_owned()).filter(|it| !it.is_empty()), source: source.into() }
    }

    pub(super) fn of_file(path: &str, settings: &VaultSettings) -> Self {
        Self { label: Some(settings.default_id.clone()), source: path.into() }
    }

    pub(super) fn asking() -> Self {
        Self { label: None, source: ASK.into() }
    }
}

impl VaultFlags {
    /// The passwords for a run, which may need none.
    pub(super) fn keyring(&self, settings: &VaultSettings, context: &Context) -> Result<Keyring> {
        let passwords = read_all(&self.origins(settings), Age::Existing, settings, context)?;
        Ok(Keyring::new(passwords, settings.only_matching_ids))
    }

    pub(super) fn origins(&self, settings: &VaultSettings) -> Vec<Origin> {
        let ids = settings.identities.iter().chain(&self.vault_id).map(|id| Origin::of_id(id));
        let configured = settings.password_file.as_ref().map(|path| path.display().to_string());
        let files = self.vault_password_file.iter().chain(&configured);
        let asked = (self.ask_vault_password || settings.ask).then(Origin::asking);
        ids.chain(files.map(|path| Origin::of_file(path, settings))).chain(asked).collect()
    }
}

/// A new password is asked for twice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Age {
    Existing,
    New,
}

/// A file that fails is only a warning if another gives a password: the people of a team each
/// have some of the files that its `ansible.cfg` lists.
pub(super) fn read_all(
    origins: &[Origin],
    age: Age,
    settings: &VaultSettings,
    context: &Context,
) -> Result<Vec<Password>> {
    let (mut passwords, mut failures) = (Vec::<Password>::new(), Vec::new());
    for Origin { label, source } in origins {
        let id = label.clone().unwrap_or_else(|| settings.default_id.clone());
        let bytes = match source.as_str() {
            ASK => Ok(ask("Vault password", age, context)?),
            ASK_WITH_LABEL => Ok(ask(&format!("Vault password ({id})"), age, context)?),
            // One password may unlock the file of the next.
            _ => {
                read(&context.env.expand_home(source), label.as_deref(), context).and_then(|text| {
                    if !stead_vault::is_encrypted(&text) {
                        return Ok(text);
                    }
                    let plain = Keyring::new(passwords.clone(), false).decrypt(&text);
                    let plain = plain
                        .map_err(|error| error.context(format_args!("cannot decrypt {source}")))?;
                    Ok(without_line_ends(&plain).to_vec())
                })
            }
        };
        match bytes {
            Ok(bytes) => passwords.push(Password { id, bytes }),
            Err(error) => failures.push(error.context("no vault password")),
        }
    }
    let fatal = failures.pop_if(|_| passwords.is_empty());
    context.ui.report(&failures.into_iter().map(Diagnostic::into_warning).collect::<Vec<_>>());
    fatal.map_or(Ok(passwords), Err)
}

fn ask(name: &str, age: Age, context: &Context) -> Result<Vec<u8>> {
    let ask = |lead: &str| {
        let answer = context.ui.ask_password(&format!("{lead}{name}: ")).unwrap_or_default();
        Some(answer.trim_ascii().as_bytes().to_vec())
            .filter(|answer| !answer.is_empty())
            .ok_or_else(|| Diagnostic::error("no vault password was typed"))
    };
    if age == Age::Existing {
        return ask("");
    }
    let password = ask("New ")?;
    if ask("Confirm New ")? != password {
        return Err(Diagnostic::error("the two passwords differ"));
    }
    Ok(password)
}

/// The login or become password in a file, in a script's output, or for `-` on stdin.
pub(super) fn read_login(path: &Path, context: &Context) -> Result<String> {
    Ok(Source::decode(path, read(path, None, context)?)?.text().trim().to_owned())
}

fn read(path: &Path, label: Option<&str>, context: &Context) -> Result<Vec<u8>> {
    let unreadable = |error| Diagnostic::io("read", path, &error);
    let is_script = stead_core::fs::is_executable(path);
    let password = if path == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(unreadable)?;
        without_line_ends(&bytes).to_vec()
    } else if is_script {
        without_line_ends(&run_script(path, label, context)?).to_vec()
    } else {
        std::fs::read(path).map_err(unreadable)?.trim_ascii().to_vec()
    };
    if password.is_empty() {
        return Err(Diagnostic::error(format!("{} gives an empty password", path.display())));
    }
    Ok(password)
}

/// A script whose name ends in `-client` is told which password is wanted.
fn run_script(path: &Path, label: Option<&str>, context: &Context) -> Result<Vec<u8>> {
    let is_client =
        path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client"));
    let output = Command::new(Path::new(".").join(path))
        .args(label.filter(|_| is_client).into_iter().flat_map(|label| ["--vault-id", label]))
        .envs(context.env.iter())
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| {
            Diagnostic::io("run", path, &error).hint("if it is not a script, `chmod -x` it")
        })?;
    if !output.status.success() {
        let text = format!("the script {} ended with {}", path.display(), output.status);
        return Err(Diagnostic::error(text));
    }
    Ok(output.stdout)
}

fn without_line_ends(mut bytes: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = bytes {
        bytes = rest;
    }
    bytes
}
