//! `.terraform/terraform.tfstate`: the backend that a folder was set up with, by either tool.

use std::fmt::Write;
use std::path::Path;

use serde_json::json;
use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Kind, Value};

use crate::Settings;

pub struct Record {
    /// With what `-backend-config` added.
    pub settings: Settings,
    /// Of the block alone, which tells whether it has been edited since.
    hash: u64,
}

impl Record {
    pub fn new(block: &Settings, settings: Settings) -> Self {
        Self { settings, hash: hash(block) }
    }

    /// Whether `block` is the one that the record was made from.
    pub fn is_of(&self, block: &Settings) -> bool {
        self.settings.kind() == block.kind() && self.hash == hash(block)
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let blame = |error: Diagnostic| error.context(format!("{}", path.display()));
        Self::from_json(Source::read(path)?.text()).map_err(blame)
    }

    fn from_json(text: &str) -> Result<Option<Self>> {
        if text.trim().is_empty() {
            return Ok(None);
        }
        let file: serde_json::Value = serde_json::from_str(text).map_err(|_| {
            Diagnostic::error("this record of the backend is damaged")
                .hint("`stead init -reconfigure` writes it anew")
        })?;
        let backend = &file["backend"];
        let Some(kind) = backend["type"].as_str().filter(|kind| !kind.is_empty()) else {
            return Ok(None);
        };
        let mut settings = Settings::new(kind)?;
        let values = backend["config"].as_object().into_iter().flatten();
        for (name, value) in values.filter(|(_, value)| !value.is_null()) {
            settings.set(name, &Value::from_plain_json(&value.to_string())?, None)?;
        }
        Ok(Some(Self { settings, hash: backend["hash"].as_u64().unwrap_or_default() }))
    }

    /// The file may hold credentials, so only its owner can read it.
    pub fn write(&self, path: &Path) -> Result<()> {
        let config = all_values(&self.settings).to_plain_json()?;
        let file = json!({
            "version": 3,
            "serial": 1,
            "lineage": uuid::Uuid::new_v4().to_string(),
            "backend": {
                "type": self.settings.kind(),
                "config": serde_json::from_str::<serde_json::Value>(&config).unwrap_or_default(),
                "hash": self.hash,
            },
            "modules": [{"path": ["root"], "outputs": {}, "resources": {}, "depends_on": []}],
        });
        if let Some(folder) = path.parent() {
            stead_core::fs::make_folder(folder)?;
        }
        write_atomically(path, format!("{file:#}\n").as_bytes())
    }
}

fn all_values(settings: &Settings) -> Value {
    let value = |name| settings.values.get(name).cloned().unwrap_or(Value::NULL);
    Value::object(settings.kind.arguments.iter().map(|it| (it.name, value(it.name))))
}

/// The CRC-32 by which OpenTofu's sets tell values apart, of the type and the arguments.
fn hash(block: &Settings) -> u64 {
    let mut text = String::new();
    spell(&Value::tuple([block.kind().into(), all_values(block)]), &mut text);
    crate::fingerprint(text.as_bytes()).into()
}

fn spell(value: &Value, text: &mut String) {
    let (open, close) = match value.kind() {
        Kind::List(_) | Kind::Set(_) => ('[', ']'),
        Kind::Map(_) => ('{', '}'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
        _ if value.is_null() => return text.push('~'),
        _ => {
            return match (value.as_bool(), value.as_str()) {
                (Some(flag), _) => text.push(if flag { 'T' } else { 'F' }),
                (_, Some(string)) => quote(string, text),
                _ => text.push_str(&value.to_plain_json().unwrap_or_default()),
            };
        }
    };
    text.push(open);
    let items = value.as_items().unwrap_or_default().iter().map(|item| (None, item));
    let entries = value.as_entries().unwrap_or_default().iter().map(|it| (Some(&it.0), &it.1));
    for (key, item) in items.chain(entries) {
        if let Some(key) = key.filter(|_| open == '{') {
            quote(key, text);
            text.push(':');
        }
        spell(item, text);
        text.push(';');
    }
    text.push(close);
}

/// As Go does, for all that a backend's settings can plausibly hold.
fn quote(string: &str, text: &mut String) {
    text.push('"');
    for character in string.chars() {
        let _ = match character {
            '"' | '\\' | '\n' | '\r' | '\t' => write!(text, "{}", character.escape_default()),
            _ => write!(text, "{character}"),
        };
    }
    text.push('"');
}
