//! hashicorp/template, which `templatefile` has replaced but old configurations still use.

mod folder;

use std::path::Path;

use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Context, Scope, Traversal, Type, Value};
use stead_provider::Schema;
use stead_provider::schema::{boolean, string};

use crate::cloudinit;
use crate::fields::{Attributes, Fields, at, legacy, replacing, results, string_map};
use crate::hashes::sha256;
use crate::run::Run;
use crate::table::{Outcome, Resource, Table, anything};

pub(crate) fn table() -> Table {
    let removed = string().check(|_| Err("is gone: write `template = file(PATH)`".to_owned()));
    let file =
        rendering(vec![("template", string()), ("filename", removed), ("vars", string_map())]);
    let config = rendering(vec![
        ("part", cloudinit::parts(string())),
        ("gzip", boolean().default(true)),
        ("base64_encode", boolean().default(true)),
    ]);
    let stored_config =
        Resource { check: cloudinit::check, ..Resource::made_by(cloudinit::render) };
    Table::default()
        .resource("template_file", file.clone(), Resource::made_by(render_file))
        .data("template_file", file, anything, render_file)
        .resource("template_cloudinit_config", config.clone(), stored_config)
        .data("template_cloudinit_config", config, cloudinit::check, read_config)
        .resource("template_dir", folder::schema(), folder::RESOURCE)
}

fn rendering(arguments: Fields) -> Schema {
    legacy([replacing(arguments), results(string(), &["rendered"])]).state_only()
}

/// SDKv2 gives empty strings for what a block of a data source leaves out.
fn read_config(run: &Run<'_>, config: &Value) -> Outcome {
    let filled = |it: &Value| if it.is_null() { "".into() } else { it.clone() };
    let parts = config.attr("part").map_children(|_, part| part.map_children(|_, it| filled(it)));
    cloudinit::render(run, &config.with("part", parts))
}

fn render_file(run: &Run<'_>, config: &Value) -> Outcome {
    let rendered = render(run, Path::new("template"), config.text("template"), config)
        .map_err(|error| at("template", error))?;
    Ok(config.with_all([("id", hex::encode(sha256(rendered.as_bytes()))), ("rendered", rendered)]))
}

struct Variables<'a>(&'a Value, Context);

impl Scope for Variables<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        let name = &reference.root;
        let missing = || Diagnostic::error(format!("`vars` has no `{name}`")).at(&reference.span);
        Ok((self.0.get(name).filter(|it| !it.is_null()).ok_or_else(missing)?.clone(), 0))
    }

    fn context(&self) -> &Context {
        &self.1
    }
}

fn render(run: &Run<'_>, name: &Path, text: &str, config: &Value) -> Result<String> {
    let (base_dir, env) = (run.place.dir.clone(), run.place.env.clone());
    let scope = Variables(config.attr("vars"), Context { base_dir, env, ..Context::default() });
    let result =
        stead_hcl::parse_template(&Source::new(name, text)).and_then(|it| it.evaluate(&scope));
    // The template may be sensitive, so its text is not quoted.
    let result = result.map_err(|error| Diagnostic::error(error.to_string()))?;
    let text = result.convert(&Type::String).ok().and_then(|it| it.as_str().map(str::to_owned));
    text.ok_or_else(|| Diagnostic::error("the template must give a string"))
}
