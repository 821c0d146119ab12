//! The objects that a task asks for.

mod scalar;

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};
use stead_core::{Diagnostic, Result, Source, Span};
use stead_template::{Value, config_hash, yaml};

/// One object as the user wants it. It has a kind, an API version and metadata.
#[derive(Clone)]
pub(crate) struct Manifest {
    pub(crate) body: Json,
    span: Option<Span>,
}

/// What the task's arguments say of objects that do not say it themselves.
#[derive(Clone, Copy, Default)]
pub(crate) struct Defaults<'a> {
    pub(crate) api_version: Option<&'a str>,
    pub(crate) kind: Option<&'a str>,
    pub(crate) name: Option<&'a str>,
    pub(crate) generate_name: Option<&'a str>,
    pub(crate) namespace: Option<&'a str>,
}

/// The documents of a YAML or JSON text.
pub(crate) fn documents(source: &Arc<Source>) -> Result<Vec<Value>> {
    let text = source.text();
    if text.trim_start().starts_with('{')
        && let Ok(stream) = serde_json::Deserializer::from_str(text).into_iter().collect()
    {
        return Ok(stream);
    }
    // kubectl ends the last line, which matters to a block scalar there.
    let ended = (!text.ends_with('\n')).then(|| Source::new(source.path(), format!("{text}\n")));
    // Any line may be a Secret's or a key.
    yaml::load_all_data_with(ended.as_ref().unwrap_or(source), scalar::resolve)
        .map_err(Diagnostic::without_quote)
}

/// Drops empty documents, and opens lists into their items.
pub(crate) fn collect(documents: &[Value], defaults: Defaults<'_>) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for document in documents.iter().filter(|document| document.is_truthy()) {
        let text = |name| document.get(name).and_then(Value::as_str);
        let item_kind = text("kind").or(defaults.kind).and_then(|kind| kind.strip_suffix("List"));
        match (item_kind, document.get("items")) {
            (Some(_), Some(Value::None)) => {}
            (Some(kind), Some(Value::List(items))) => {
                let api_version = text("apiVersion").or(defaults.api_version);
                let defaults = Defaults { api_version, kind: Some(kind), ..defaults };
                manifests.extend(collect(items, defaults)?);
            }
            _ => manifests.push(Manifest::new(document, defaults)?),
        }
    }
    Ok(manifests)
}

impl Manifest {
    pub(crate) fn new(document: &Value, defaults: Defaults<'_>) -> Result<Self> {
        let mut manifest = Self { body: document.to_json(), span: document.span().cloned() };
        let complete = match &mut manifest.body {
            Json::Object(body) => complete(body, defaults),
            _ => Err(format!("a manifest must be a mapping, not {}", document.kind())),
        };
        complete.map_err(|problem| manifest.locate(Diagnostic::error(problem)))?;
        Ok(manifest)
    }

    /// One that only picks out an object of the server.
    pub(crate) fn naming(object: &Json) -> Self {
        let [name, namespace] = ["name", "namespace"].map(|field| &object["metadata"][field]);
        let metadata = json!({"name": name, "namespace": namespace});
        let body = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata});
        Self { body, span: None }
    }

    /// Makes the name of a ConfigMap or Secret end in a hash of its content.
    pub(crate) fn append_hash(&mut self) {
        let field = if self.name().is_some() { "name" } else { "generateName" };
        if let (Some(name), Some(hash)) = (self.metadata(field), config_hash(&(&self.body).into()))
        {
            self.body["metadata"][field] = format!("{name}-{hash}").into();
        }
    }

    pub(crate) fn api_version(&self) -> &str {
        self.body["apiVersion"].as_str().unwrap_or_default()
    }

    pub(crate) fn kind(&self) -> &str {
        self.body["kind"].as_str().unwrap_or_default()
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.metadata("name")
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.metadata("namespace")
    }

    pub(crate) fn metadata(&self, field: &str) -> Option<&str> {
        self.body["metadata"][field].as_str().filter(|text| !text.is_empty())
    }

    /// Points at the manifest. The text there is not quoted: it may be a Secret's.
    pub(crate) fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.span {
            Some(span) => error.at(span).without_quote(),
            None => error,
        }
    }
}

/// `Deployment web/nginx`
impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&self.body))
    }
}

/// An object's kind, namespace and name, for messages.
pub(crate) fn describe(object: &Json) -> String {
    let metadata = |field: &str| object["metadata"][field].as_str();
    let name = metadata("name").or(metadata("generateName")).unwrap_or("with no name");
    let kind = object["kind"].as_str().unwrap_or_default();
    match metadata("namespace") {
        Some(namespace) => format!("{kind} {namespace}/{name}"),
        None => format!("{kind} {name}"),
    }
}

fn complete(body: &mut Map<String, Json>, defaults: Defaults<'_>) -> Result<(), String> {
    for (field, default) in [("apiVersion", defaults.api_version), ("kind", defaults.kind)] {
        if !fill(body, field, default)? {
            return Err(format!("the object has no `{field}`"));
        }
    }
    let metadata = body.entry("metadata").or_insert(Json::Null);
    if metadata.is_null() {
        *metadata = Map::new().into();
    }
    let metadata = metadata.as_object_mut().ok_or("`metadata` must be a mapping")?;
    fill(metadata, "name", defaults.name)?;
    fill(metadata, "generateName", defaults.generate_name)?;
    fill(metadata, "namespace", defaults.namespace)?;
    Ok(())
}

/// Whether `field` is text now.
fn fill(map: &mut Map<String, Json>, field: &str, default: Option<&str>) -> Result<bool, String> {
    match (map.get(field), default.filter(|text| !text.is_empty())) {
        (Some(Json::String(_)), _) => Ok(true),
        (None | Some(Json::Null), None) => Ok(false),
        (None | Some(Json::Null), Some(default)) => {
            map.insert(field.into(), default.into());
            Ok(true)
        }
        (Some(_), _) => Err(format!("`{field}` must be text; put its value in quotes")),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(source: &Arc<Source>, defaults: Defaults<'_>) -> Result<Vec<Json>> {
        let manifests = collect(&documents(source)?, defaults)?;
        Ok(manifests.into_iter().map(|manifest| manifest.body).collect())
    }

    #[test]
    fn files_give_the_objects_that_kubectl_read() {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
        let recorded = std::fs::read(cases.join("kubectl.json")).unwrap();
        let recorded: Map<String, Json> = serde_json::from_slice(&recorded).unwrap();
        assert_eq!(recorded.len(), cases.join("manifests").read_dir().unwrap().count());
        for (name, objects) in recorded {
            let source = Source::read(&cases.join("manifests").join(&name)).unwrap();
            assert_eq!(Json::from(read(&source, Defaults::default()).unwrap()), objects, "{name}");
        }
    }

    #[test]
    fn arguments_fill_in_only_what_is_missing() {
        let defaults = Defaults {
            api_version: Some("v1"),
            kind: Some("Pod"),
            name: Some("given"),
            generate_name: None,
            namespace: Some("web"),
        };
        let source = Source::new("m.yml", "kind: ConfigMap\nmetadata: {name: own}");
        let metadata = json!({"name": "own", "namespace": "web"});
        assert_eq!(
            read(&source, defaults).unwrap(),
            [json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})]
        );
    }

    #[test]
    fn mistakes_have_a_place_but_no_quote() {
        for (text, message) in [
            ("---\n---\napiVersion: v1", "m.yml:3:1: the object has no `kind`"),
            ("- a", "m.yml:1:1: a manifest must be a mapping"),
            ("apiVersion: v1\nkind: A\nmetadata: {name: 7}", "m.yml:1:1: `name` must be text"),
            ("apiVersion: v1\nkind: A\nmetadata: x", "m.yml:1:1: `metadata` must be a mapping"),
            ("a: b\npassword: x: y", "m.yml:2:"),
        ] {
            let error = read(&Source::new("m.yml", text), Defaults::default()).unwrap_err();
            assert!(error.to_string().starts_with(message) && !error.quotes_source(), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn integers_are_read_in_every_base(number in 0..i64::MAX, sign in "[-+]?") {
            let expected = Some(Value::Int(if sign == "-" { -number } else { number }));
            for digits in [format!("{number}"), format!("0{number:o}"), format!("{number:#x}")] {
                prop_assert_eq!(&scalar::resolve(&format!("{sign}{digits}")), &expected);
            }
        }

        #[test]
        fn a_scalar_is_text_or_fits_in_json(text in "[-+.0][0-9xobeinf_é.+-]{0,6}") {
            prop_assert!(scalar::resolve(&text).is_none_or(|value| value.to_json().is_number()));
        }
    }
}
