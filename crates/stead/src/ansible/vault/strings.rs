//! `stead vault encrypt_string`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::files::{Access, STDIO};
use super::{Sealing, Stop, Vault};

#[derive(clap::Args)]
#[group(id = "strings")]
pub(super) struct Flags {
    /// With none, or `-`, stdin is read. Other users can see arguments: prefer --prompt
    values: Vec<String>,
    /// The variable's name; give it once for each value
    #[arg(short, long)]
    name: Vec<String>,
    /// The name for the value on stdin
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Ask for a name and a value
    #[arg(short, long)]
    prompt: bool,
    /// Show the value as it is typed
    #[arg(long)]
    show_input: bool,
    /// Write here and not to stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Vault<'_> {
    pub(super) fn encrypt_strings(&self, flags: &Flags, sealing: &Sealing) -> Result<(), Stop> {
        let reads_stdin = flags.values.iter().any(|value| value == STDIO)
            || flags.stdin_name.is_some()
            || flags.values.is_empty() && !flags.prompt;
        if reads_stdin && flags.prompt {
            return Err(Stop::misuse("--prompt does not go with a value on stdin"));
        }
        let password = self.sealing_password(sealing)?;
        let ui = &self.context.ui;
        let mut names = flags.name.iter().cloned();
        let mut entries: Vec<(Option<String>, Vec<u8>)> = Vec::new();
        if flags.prompt {
            let name = ui.ask("Variable name (enter for no name): ").filter(|it| !it.is_empty());
            let value = if flags.show_input {
                ui.ask("String to encrypt: ")
            } else {
                ui.ask_password("String to encrypt (hidden): ")
            };
            entries.push((name, value.unwrap_or_default().into()));
        } else if reads_stdin {
            entries.push((flags.stdin_name.clone(), self.read(Path::new(STDIO))?));
        }
        let values = flags.values.iter().filter(|value| *value != STDIO);
        entries.extend(values.map(|value| (names.next(), value.clone().into())));

        let mut yaml = String::new();
        for (name, plain) in entries {
            if plain.is_empty() {
                return Err(Stop::misuse("there is nothing to encrypt: the value is empty"));
            }
            let key = name.map(|name| format!("{name}: ")).unwrap_or_default();
            let _ = writeln!(yaml, "{key}!vault |");
            for line in String::from_utf8_lossy(&self.seal(&plain, &password)?).lines() {
                let _ = writeln!(yaml, "          {line}");
            }
        }
        let output = flags.output.as_deref().unwrap_or(Path::new(STDIO));
        self.write(output, yaml.as_bytes(), Access::OwnerOnly)?;
        self.announce("Encryption");
        Ok(())
    }
}
