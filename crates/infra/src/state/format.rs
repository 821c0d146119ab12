//! Version 4 of the state file. Fields that this code does not know are written back as they were.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexMap;
use serde_json::json;
use serde_json::value::RawValue;
use stead_core::{Diagnostic, Result};
use stead_hcl::{Name, Path, Step, Type, Value};
use stead_provider::Mode;

use super::fields::{Fields, Writer, write_array};
use super::{Json, LANGUAGE_VERSION, Output, Record, State};
use crate::address::{InstanceAddr, Key, ObjectAddr, ProviderAddr, ResourceAddr};

const VERSION: u64 = 4;

pub(crate) type Extra = Vec<(String, Json)>;

/// Serde's own messages may quote a value, and the state holds secrets.
pub(super) fn malformed(error: &serde_json::Error) -> Diagnostic {
    let (line, column) = (error.line(), error.column());
    Diagnostic::error(match error.classify() {
        serde_json::error::Category::Eof => "it ends too early".to_owned(),
        serde_json::error::Category::Data => "it does not have the shape of a state".to_owned(),
        _ => format!("it is not JSON at line {line}, column {column}"),
    })
}

impl State {
    /// An empty text is an empty state, as OpenTofu leaves one while it holds the lock.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        if text.is_empty() {
            return Ok(Self::default());
        }
        let mut fields: Fields = serde_json::from_str(text).map_err(|error| malformed(&error))?;
        match fields.required("version")? {
            VERSION => {}
            version @ ..VERSION => {
                return Err(Diagnostic::error(format!("it has the old format version {version}"))
                    .hint("one `tofu apply` upgrades it"));
            }
            version => {
                return Err(Diagnostic::error(format!(
                    "it has the newer format version {version}"
                )));
            }
        }
        fields.optional::<&RawValue>("terraform_version")?;
        let (lineage, serial) = (fields.or_default("lineage")?, fields.or_default("serial")?);
        let mut state = Self { lineage, serial, ..Self::default() };
        for (name, output) in fields.or_default::<IndexMap<Name, Fields>>("outputs")? {
            let output =
                decode_output(output).map_err(|it| it.context(format!("output {name}")))?;
            state.outputs.insert(name, output);
        }
        let mut decoder = Decoder::default();
        for resource in fields.or_default::<Vec<&RawValue>>("resources")? {
            for (addr, record) in decoder.resource(resource)? {
                if state.objects.insert(addr.clone(), Arc::new(record)).is_some() {
                    return Err(Diagnostic::error(format!("it holds {addr} twice")));
                }
            }
        }
        state.check_results = fields.or_default("check_results")?;
        state.extra = fields.rest();
        Ok(state)
    }

    pub fn to_json(&self) -> Result<String> {
        let mut text = String::new();
        let mut file = Writer::new(&mut text);
        file.field("version", &VERSION);
        file.field("terraform_version", &LANGUAGE_VERSION.to_string());
        file.field("serial", &self.serial);
        file.field("lineage", &self.lineage);
        let mut outputs = Writer::new(file.name("outputs"));
        for (name, output) in &self.outputs {
            encode_output(outputs.name(name), output)?;
        }
        outputs.end(&[]);
        let objects: Vec<_> = self.objects().collect();
        let resources = objects.chunk_by(|a, b| a.0.resource() == b.0.resource());
        write_array(file.name("resources"), resources, encode_resource);
        file.field("check_results", &self.check_results);
        file.end(&self.extra);
        Ok(text + "\n")
    }
}

fn decode_output(mut fields: Fields) -> Result<Output> {
    let ty = Type::from_json(fields.required::<&RawValue>("type")?.get())?;
    let json = fields.optional::<&RawValue>("value")?.map_or("null", RawValue::get);
    let value = Value::from_json(json, &ty)?;
    Ok(Output { value, sensitive: fields.or_default("sensitive")?, extra: fields.rest() })
}

fn encode_output(text: &mut String, output: &Output) -> Result<()> {
    let (mut fields, ty) = (Writer::new(text), output.value.ty());
    fields.name("value").push_str(&output.value.to_json(&ty)?);
    fields.name("type").push_str(&ty.to_json());
    if output.sensitive {
        fields.field("sensitive", &true);
    }
    fields.end(&output.extra);
    Ok(())
}

/// Shares the lists of dependencies, which all instances of a block repeat.
#[derive(Default)]
pub(super) struct Decoder<'a> {
    dependencies: HashMap<&'a str, Arc<[Name]>>,
}

impl<'a> Decoder<'a> {
    pub(super) fn resource(&mut self, raw: &'a RawValue) -> Result<Vec<(ObjectAddr, Record)>> {
        let mut fields: Fields = serde_json::from_str(raw.get()).map_err(|it| malformed(&it))?;
        let mode = match fields.required::<String>("mode")?.as_str() {
            "managed" => Mode::Managed,
            "data" => Mode::Data,
            other => return Err(Diagnostic::error(format!("it has the unknown mode `{other}`"))),
        };
        let resource = Arc::new(ResourceAddr {
            module: fields.or_default::<String>("module")?.parse()?,
            mode,
            type_name: fields.required("type")?,
            name: fields.required("name")?,
        });
        self.instances(&resource, fields).map_err(|error| error.context(&resource))
    }

    fn instances(
        &mut self,
        resource: &Arc<ResourceAddr>,
        mut fields: Fields<'a>,
    ) -> Result<Vec<(ObjectAddr, Record)>> {
        // Each instance names its own if the provider block has `for_each`.
        let provider_in = |fields: &mut Fields| -> Result<Option<Arc<ProviderAddr>>> {
            fields.optional::<String>("provider")?.map(|it| it.parse().map(Arc::new)).transpose()
        };
        let shared = provider_in(&mut fields)?;
        let instances: Vec<Fields> = fields.or_default("instances")?;
        let resource_extra = fields.rest();
        let decode = |mut fields: Fields<'a>| {
            let key = match fields.optional::<&RawValue>("index_key")? {
                Some(raw) => Key::from_value(&Value::from_plain_json(raw.get())?)
                    .ok_or_else(|| Diagnostic::error("its `index_key` has the wrong type"))?,
                None => Key::None,
            };
            let instance = InstanceAddr { resource: Arc::clone(resource), key };
            let addr = ObjectAddr { instance, deposed: fields.optional("deposed")? };
            let tainted = match fields.or_default::<String>("status")?.as_str() {
                "" => false,
                "tainted" => true,
                other => return Err(Diagnostic::error(format!("its status `{other}` is unknown"))),
            };
            let sensitive: Vec<serde_json::Value> = fields.or_default("sensitive_attributes")?;
            let private = BASE64_STANDARD.decode(fields.or_default::<String>("private")?);
            let provider = provider_in(&mut fields)?.or_else(|| shared.clone());
            if fields.optional::<&RawValue>("attributes_flat")?.is_some() {
                return Err(Diagnostic::error("its attributes are as Terraform 0.11 stored them")
                    .hint("one `tofu apply -refresh-only` upgrades them"));
            }
            let record = Record {
                provider: provider.ok_or_else(|| Diagnostic::error("it has no `provider`"))?,
                schema_version: fields.or_default("schema_version")?,
                attributes: Json(fields.required::<Box<RawValue>>("attributes")?.into()),
                sensitive: sensitive.iter().map(decode_path).collect(),
                private: private.map_err(|_| Diagnostic::error("its `private` is not base64"))?,
                dependencies: self.dependencies(fields.optional("dependencies")?)?,
                create_before_destroy: fields.or_default("create_before_destroy")?,
                tainted,
                extra: fields.rest(),
                resource_extra: resource_extra.clone(),
            };
            Ok((addr, record))
        };
        instances.into_iter().map(decode).collect()
    }

    fn dependencies(&mut self, raw: Option<&'a RawValue>) -> Result<Arc<[Name]>> {
        let json = raw.map_or("[]", RawValue::get);
        if let Some(known) = self.dependencies.get(json) {
            return Ok(Arc::clone(known));
        }
        let names: Arc<[Name]> = serde_json::from_str(json).map_err(|error| malformed(&error))?;
        self.dependencies.insert(json, Arc::clone(&names));
        Ok(names)
    }
}

/// `objects` all belong to one resource.
pub(super) fn encode_resource(text: &mut String, objects: &[(&ObjectAddr, &Record)]) {
    let Some((addr, first)) = objects.first() else { return };
    let (mut fields, resource) = (Writer::new(text), addr.resource());
    if !resource.module.is_root() {
        fields.field("module", &resource.module.to_string());
    }
    fields.field("mode", if resource.mode == Mode::Data { "data" } else { "managed" });
    fields.field("type", &resource.type_name);
    fields.field("name", &resource.name);
    let keyed = objects.iter().any(|(_, record)| record.provider.key != Key::None);
    if !keyed {
        fields.field("provider", &first.provider.to_string());
    }
    write_array(fields.name("instances"), objects, |text, (addr, record)| {
        encode_instance(text, addr, record, keyed);
    });
    fields.end(&first.resource_extra);
}

fn encode_instance(text: &mut String, addr: &ObjectAddr, record: &Record, with_provider: bool) {
    let mut fields = Writer::new(text);
    match &addr.instance.key {
        Key::None => {}
        Key::Index(index) => fields.field("index_key", index),
        Key::Name(name) => fields.field("index_key", name),
    }
    if record.tainted {
        fields.field("status", "tainted");
    }
    if let Some(deposed) = &addr.deposed {
        fields.field("deposed", deposed);
    }
    if with_provider {
        fields.field("provider", &record.provider.to_string());
    }
    fields.field("schema_version", &record.schema_version);
    fields.name("attributes").push_str(record.attributes.0.get());
    write_array(fields.name("sensitive_attributes"), &record.sensitive, |text, path| {
        let _ = write!(text, "{}", encode_path(path));
    });
    if !record.private.is_empty() {
        fields.field("private", &BASE64_STANDARD.encode(&record.private));
    }
    if !record.dependencies.is_empty() {
        fields.field("dependencies", &record.dependencies);
    }
    if record.create_before_destroy {
        fields.field("create_before_destroy", &true);
    }
    fields.end(&record.extra);
}

pub(crate) fn encode_path(path: &Path) -> serde_json::Value {
    let index = |value, ty| json!({"type": "index", "value": {"value": value, "type": ty}});
    let encode = |step: &Step| match step {
        Step::Attr(name) => json!({"type": "get_attr", "value": name}),
        Step::Key(key) => index(json!(key), "string"),
        Step::Index(position) => index(json!(position), "number"),
    };
    path.steps().iter().map(encode).collect()
}

/// A step into a set ends the path, which then covers the whole set.
pub(crate) fn decode_path(json: &serde_json::Value) -> Path {
    let decode = |step: &serde_json::Value| {
        let (name, key) = (&step["value"], &step["value"]["value"]);
        let index = || Some(Step::Index(key.as_u64()?.try_into().ok()?));
        (name.as_str().map(|name| Step::Attr(name.into())))
            .or_else(|| key.as_str().map(|key| Step::Key(key.into())))
            .or_else(index)
    };
    Path(json.as_array().into_iter().flatten().map_while(decode).collect())
}
