//! Where a task's manifests come from: `definition`, `src`, `template` or the other arguments.

use std::path::Path;

use stead_core::{Result, Source};
use stead_module::{Arg, Args, Context, Failure};
use stead_template::{Dict, Value};

use crate::call::Call;
use crate::client::download;
use crate::manifest::{self, Defaults, Manifest};

pub(super) const ARGS: &[Arg] =
    &[Arg::raw("resource_definition").aliases(&["definition", "inline"]), Arg::path("src")];

const TEMPLATE_OPTIONS: &[&str] = &[
    "path",
    "newline_sequence",
    "variable_start_string",
    "variable_end_string",
    "block_start_string",
    "block_end_string",
    "trim_blocks",
    "lstrip_blocks",
];

pub(super) fn read(call: Call<'_>) -> Result<Vec<Manifest>, Failure> {
    read_as(call, call.given("api_version"), call.given("kind"))
}

/// With these for what a manifest does not say.
pub(super) fn read_as(
    call: Call<'_>,
    api_version: Option<&str>,
    kind: Option<&str>,
) -> Result<Vec<Manifest>, Failure> {
    let Call { args, machine, .. } = call;
    let [name, generate_name, namespace] =
        ["name", "generate_name", "namespace"].map(|it| call.given(it));
    let defaults = Defaults { api_version, kind, name, generate_name, namespace };
    let parts = |name| {
        let value = args.get(name).filter(|value| value.is_truthy())?;
        Some(value.one_or_many())
    };
    let mut documents = Vec::new();
    if let Some(definitions) = parts("resource_definition") {
        for definition in definitions {
            documents.extend(match definition.as_str() {
                Some(text) => manifest::documents(&Source::new("definition", text))?,
                None => vec![definition.clone()],
            });
        }
    } else if let Some(templates) = parts("template") {
        for template in templates {
            documents.extend(render(template, args, machine.context)?);
        }
    } else if let Some(src) = call.given("src") {
        documents = file(src, call)?;
    } else {
        return Ok(vec![Manifest::new(&Dict::new().into(), defaults)?]);
    }
    Ok(manifest::collect(&documents, defaults)?)
}

fn file(src: &str, Call { machine, .. }: Call<'_>) -> Result<Vec<Value>, Failure> {
    if ["http://", "https://", "ftp://"].iter().any(|scheme| src.starts_with(scheme)) {
        let (shown, bytes) = download(machine, src)?;
        return Ok(manifest::documents(&Source::decode(Path::new(&shown), bytes)?)?);
    }
    let send = "give `definition: \"{{ lookup('file', PATH) }}\"`";
    let source = machine.text(&machine.locate(src))?;
    let source = source.ok_or_else(|| machine.not_found("the manifest", src, send))?;
    Ok(manifest::documents(&source)?)
}

/// A template is always the controller's.
fn render(template: &Value, args: &Args, context: &dyn Context) -> Result<Vec<Value>> {
    let options = template.as_dict().cloned().unwrap_or_default();
    if let Some(name) = options.names().find(|name| !TEMPLATE_OPTIONS.contains(name)) {
        let unknown = args.error("template", format!("`template` has no option `{name}`"));
        return Err(unknown.suggest(name, TEMPLATE_OPTIONS.iter().copied()));
    }
    let name = options.get("path").unwrap_or(template).as_str().ok_or_else(|| {
        args.error("template", "a template must be a path, or a mapping with `path`")
    })?;
    let path = context.find_file("templates", name)?;
    let text = context.render_file(&path, &options)?;
    manifest::documents(&Source::new(format!("{} (rendered)", path.display()), text))
}
