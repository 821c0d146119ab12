//! The data sources `proxmox_file` and `proxmox_files`.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::{Type, Value};
use stead_provider::schema::{Block, Field, Nesting, Syntax, nested, number, string};
use stead_provider::{Call, Problems, Schema};
use stead_pve::StoredFile;

use crate::catalog::DataSource;
use crate::fields::{pattern, regex};
use crate::session::Session;
use crate::values::Attributes;

const TYPES: &[&str] = &["backup", "images", "import", "iso", "rootdir", "snippets", "vztmpl"];

fn facts() -> [(&'static str, Field); 4] {
    [("id", string()), ("file_format", string()), ("file_size", number()), ("vmid", number())]
        .map(|(name, field)| (name, field.read_only()))
}

fn storage() -> [(&'static str, Field); 2] {
    ["datastore_id", "node_name"].map(|name| (name, string().required()))
}

fn name_of(id: &str) -> &str {
    let path = id.split_once(':').map_or(id, |(_, path)| path);
    path.split_once('/').map_or(path, |(_, name)| name)
}

/// All that the data source's `content_type` lets through.
fn list(on: &Session, config: &Value) -> Result<Vec<Value>, Diagnostic> {
    let [node, storage] =
        ["node_name", "datastore_id"].map(|it| config.text(it).unwrap_or_default());
    let describe = |(id, file): (&String, &StoredFile)| {
        Value::object([
            ("id", id.as_str().into()),
            ("content_type", file.content.as_str().into()),
            ("file_name", name_of(id).into()),
            ("file_format", file.format.as_deref().map_or(Value::null(Type::String), Value::from)),
            ("file_size", file.size.into()),
            ("vmid", file.owner.map_or(Value::null(Type::Number), Value::from)),
        ])
    };
    Ok(on.cluster.files(node, storage, config.text("content_type"))?.iter().map(describe).collect())
}

pub(super) struct OneFile(Arc<Schema>);

impl OneFile {
    pub(super) fn new() -> Self {
        let named = [
            ("content_type", string().one_of(TYPES).required()),
            ("file_name", string().required()),
        ];
        Self(Arc::new(Schema::new(facts().into_iter().chain(storage()).chain(named))))
    }
}

impl DataSource for OneFile {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn read(&self, on: &Session, config: &Value, _: Call<'_>) -> Result<Value, Problems> {
        let (all, name) = (list(on, config)?, config.text("file_name").unwrap_or_default());
        let file =
            all.iter().find(|file| file.text("file_name") == Some(name)).ok_or_else(|| {
                let storage = config.text("datastore_id").unwrap_or_default();
                let missing =
                    Diagnostic::error(format!("the storage `{storage}` has no file `{name}`"));
                on.client().explain_missing(
                    missing.suggest(name, all.iter().filter_map(|it| it.text("file_name"))),
                )
            })?;
        Ok(self.0.block.build(|name, _| file.get(name).unwrap_or(config.attr(name)).clone()))
    }
}

pub(super) struct Files(Arc<Schema>, Type);

impl Files {
    pub(super) fn new() -> Self {
        let named = ["content_type", "file_name"].map(|name| (name, string().read_only()));
        let file = Block::new(facts().into_iter().chain(named));
        let own = [
            ("content_type", string().one_of(TYPES)),
            ("file_name_regex", pattern()),
            ("files", nested(Syntax::Attribute, Nesting::List, file.clone()).read_only()),
        ];
        Self(Arc::new(Schema::new(own.into_iter().chain(storage()))), file.ty().clone())
    }
}

impl DataSource for Files {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn read(&self, on: &Session, config: &Value, _: Call<'_>) -> Result<Value, Problems> {
        let wanted = regex(config.text("file_name_regex").unwrap_or_default())?;
        let mut files = list(on, config)?;
        files.retain(|file| wanted.is_match(file.text("file_name").unwrap_or_default()));
        Ok(config.with("files", Value::list(self.1.clone(), files)))
    }
}
