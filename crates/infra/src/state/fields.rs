//! JSON objects that are read and written field by field.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stead_core::{Diagnostic, Result};

use super::Json;
use super::format::Extra;

/// A JSON object whose fields are taken out one by one. What is left is unknown.
#[derive(Deserialize)]
pub(super) struct Fields<'a>(#[serde(borrow)] IndexMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    pub(super) fn optional<T: Deserialize<'a>>(&mut self, name: &str) -> Result<Option<T>> {
        let Some(raw) = self.0.shift_remove(name) else { return Ok(None) };
        serde_json::from_str(raw.get())
            .map_err(|_| Diagnostic::error(format!("its field `{name}` has the wrong type")))
    }

    pub(super) fn or_default<T: Deserialize<'a> + Default>(&mut self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    pub(super) fn required<T: Deserialize<'a>>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| Diagnostic::error(format!("it has no `{name}`")))
    }

    pub(super) fn rest(self) -> Extra {
        self.0.into_iter().map(|(name, raw)| (name, Json(raw.to_owned().into()))).collect()
    }
}

/// Writes a JSON object field by field, so that stored JSON is copied and not parsed again.
pub(super) struct Writer<'a> {
    text: &'a mut String,
    separator: &'static str,
}

impl<'a> Writer<'a> {
    pub(super) fn new(text: &'a mut String) -> Self {
        text.push('{');
        Self { text, separator: "" }
    }

    /// Starts a field. The caller appends its value.
    pub(super) fn name(&mut self, name: &str) -> &mut String {
        self.text.push_str(std::mem::replace(&mut self.separator, ","));
        self.text.push_str(&serde_json::to_string(name).unwrap_or_default());
        self.text.push(':');
        self.text
    }

    pub(super) fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        self.name(name).push_str(&serde_json::to_string(value).unwrap_or_default());
    }

    pub(super) fn end(mut self, extra: &[(String, Json)]) {
        for (name, json) in extra {
            self.name(name).push_str(json.0.get());
        }
        self.text.push('}');
    }
}

pub(super) fn write_array<T>(
    text: &mut String,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut String, T),
) {
    text.push('[');
    for (position, item) in items.into_iter().enumerate() {
        text.push_str(if position == 0 { "" } else { "," });
        write(text, item);
    }
    text.push(']');
}
