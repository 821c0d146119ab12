//! The data source `terraform_remote_state`: the outputs of another root module.

use std::collections::BTreeMap;

use stead_backends::Settings;
use stead_core::{Diagnostic, Result};
use stead_hcl::{Type, Value};
use stead_provider::Schema;
use stead_provider::schema::{of_type, string};

use super::{DEFAULT_WORKSPACE, Storage};
use crate::{Engine, InstanceAddr};

pub(crate) const TYPE_NAME: &str = "terraform_remote_state";

pub(crate) fn schema() -> Schema {
    Schema::new([
        ("backend", string().required()),
        ("config", of_type(Type::Dynamic)),
        ("defaults", of_type(Type::Dynamic)),
        ("outputs", of_type(Type::Dynamic).read_only()),
        ("workspace", string()),
    ])
}

/// Takes no lock, and makes nothing in the other backend.
pub(crate) fn read(engine: &Engine, addr: &InstanceAddr, config: &Value) -> Result<Value> {
    let text = |name| config.get(name).and_then(Value::as_str);
    let entries = |name| match config.get(name).filter(|it| !it.is_null()) {
        Some(value) => value
            .as_entries()
            .ok_or_else(|| Diagnostic::error(format!("`{name}` must be an object"))),
        None => Ok(&[][..]),
    };
    let mut settings = Settings::new(text("backend").unwrap_or_default())?;
    entries("config")?.iter().try_for_each(|(name, value)| settings.set(name, value, None))?;
    let mut outputs: BTreeMap<_, _> = entries("defaults")?.iter().cloned().collect();
    if !engine.outside.backends.reaches(&settings) && !outputs.is_empty() {
        engine.warn(Diagnostic::warning(format!("in a rehearsal, {addr} has only its `defaults`")));
        return Ok(config.with("outputs", Value::object(outputs)));
    }
    let cipher = engine.outside.encryption.get().map(|it| it.remote(addr)).unwrap_or_default();
    let workspace = text("workspace").unwrap_or(DEFAULT_WORKSPACE);
    let mut location = Storage::with(engine, &settings)?.location(workspace, cipher)?;
    let bytes = location.slot.read()?;
    let state = location.decode(bytes)?.state;
    if !state.is_stored() {
        return Err(Diagnostic::error(format!("there is no state at {}", location.place()))
            .hint("check `config` and `workspace`, or apply that module first"));
    }
    outputs.extend(state.outputs.into_iter().map(|(name, output)| (name, output.value)));
    Ok(config.with("outputs", Value::object(outputs)))
}
