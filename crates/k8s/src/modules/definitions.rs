//! Where a task's manifests come from: `definition`, `src`, `template` or the other arguments.

use stead_core::{Result, Source};
use stead_module::{Args, Context, Failure};
use stead_template::{Dict, Value};

use super::given;
use crate::access::Machine;
use crate::manifest::{self, Defaults, Manifest};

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

pub(super) fn read(args: &Args, machine: Machine<'_>) -> Result<Vec<Manifest>, Failure> {
    let defaults = Defaults {
        api_version: given(args, "api_version"),
        kind: given(args, "kind"),
        name: given(args, "name"),
        namespace: given(args, "namespace"),
    };
    let parts = |name| {
        let value = args.get(name).filter(|value| value.is_truthy())?;
        Some(value.as_list().map_or(std::slice::from_ref(value), |list| list))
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
    } else if let Some(src) = given(args, "src") {
        documents = file(src, args, machine)?;
    } else {
        return Ok(vec![Manifest::new(&Dict::new().into(), defaults)?]);
    }
    Ok(manifest::collect(&documents, defaults)?)
}

fn file(src: &str, args: &Args, machine: Machine<'_>) -> Result<Vec<Value>, Failure> {
    if ["http://", "https://", "ftp://"].iter().any(|scheme| src.starts_with(scheme)) {
        return Err(args.error("src", "a URL in `src` is not supported yet").into());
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
