use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Diagnostic, Source};
use stead_template::{Dict, Error, Lookup, Lookups, Str, Templar, Value, yaml};

pub(crate) fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

pub(crate) fn trusted(text: &str) -> Value {
    Str::written("case", text).into()
}

pub(crate) fn load(text: &str) -> Dict {
    let value = yaml::load(&Source::new("vars.yml", text)).expect("valid YAML");
    value.as_dict().expect("a mapping").clone()
}

/// The `vars` lookup, an empty environment, and the cases' includes.
pub(crate) struct World;

impl Lookups for World {
    fn lookup(&self, call: &Lookup<'_>, templar: &Templar<'_>) -> Result<Vec<Value>, Error> {
        let find = |term: &Value| match call.name {
            "vars" => templar.variable(&term.to_string())?.ok_or(Error::undefined("no such name")),
            "env" => Ok("".into()),
            _ => Err(Diagnostic::error("no such file").into()),
        };
        call.terms.iter().map(find).collect()
    }

    fn include(&self, name: &str, _: &Path) -> Result<Option<Arc<Source>>, Diagnostic> {
        Ok(Source::read(&cases().join("includes").join(name)).ok())
    }
}
