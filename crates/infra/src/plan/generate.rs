//! `-generate-config-out`: writes the blocks of the resources that are imported but not declared.

use std::fmt::Write;
use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result, Source};
use stead_hcl::{Path, Step, Type, Value};
use stead_provider::Schema;
use stead_provider::schema::{Block, Field, Syntax};

use super::imports;
use crate::config::{Import, ROOT};
use crate::graph::Graph;
use crate::subject::Subject;
use crate::{Config, Engine, Inputs, Key, ResourceAddr, State, quote};

const PREAMBLE: &str =
    "# Generated from the objects as they are. Review these blocks before you keep them.\n";

impl Engine {
    /// Adds the missing blocks to `config` as the file `name`, and gives its text. That is empty
    /// if no block is missing. `ignored` gives, for an import's id, the arguments for `ignore_changes`.
    pub fn generate(
        &self,
        config: &mut Config,
        inputs: &Inputs,
        state: &State,
        name: &str,
        ignored: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<String, Diagnostics> {
        let missing = missing(config)?;
        if missing.is_empty() {
            return Ok(String::new());
        }
        let is_free = |name: &String| !config.files.contains_key(name);
        let name = &(0..).map(|n| "_".repeat(n) + name).take(64).find(is_free).unwrap_or_default();
        // Empty blocks are enough to configure the providers and work out the ids.
        let declared = config.root().resources.len();
        let empty: String = missing.iter().flat_map(|(_, start)| [start, "}\n"]).collect();
        config.add_file(name, Source::new(name, empty))?;
        let graph = Graph::build(self, config, state)?;
        let blocks = || missing.iter().filter_map(|it| Some((graph.block_of(&it.0)?, &it.1)));
        let wanted: Vec<usize> =
            blocks().flat_map(|(block, _)| graph.dag.waits_for(block.node)).copied().collect();
        let text = self.on_state(&graph, inputs, state, &wanted, |evaluation| {
            let mut text = PREAMBLE.to_owned();
            for (block, start) in blocks() {
                for (addr, (id, span)) in imports::evaluate(evaluation, block)? {
                    if addr.key != Key::None {
                        return Err(cannot_generate(&block.addr).at(span).into());
                    }
                    let addr = addr.current();
                    let found = Subject::new(evaluation, block, &addr, &Key::None)?.import(&id);
                    let value = found.map_err(|found| block.blame(&addr, found))?.value;
                    let _ = write!(text, "\n# From {}\n{start}", quote(&id));
                    // SDKv2 makes `id` an argument of every resource, but none takes one.
                    text +=
                        &resource_body(&block.schema, &value.with("id", Value::NULL), ignored(&id));
                    text += "}\n";
                }
            }
            Ok(stead_hcl::format(&Source::new(name, text))?)
        })?;
        drop(graph);
        config.modules[ROOT].resources.truncate(declared);
        config.add_file(name, Source::new(name, text.as_str()))?;
        Ok(text)
    }
}

fn cannot_generate(addr: &ResourceAddr) -> Diagnostic {
    Diagnostic::error(format!("the block of `{addr}` cannot be generated"))
        .detail("That works only in the root module, and not with `count` or `for_each`.")
}

/// Each block, and the text that it starts with.
fn missing(config: &Config) -> Result<Vec<(ResourceAddr, String)>> {
    let declared = config.modules.iter().flat_map(|module| module.resources.values());
    let declared: Vec<&Arc<ResourceAddr>> = declared.map(|resource| &resource.addr).collect();
    let mut missing: Vec<(ResourceAddr, String)> = Vec::new();
    for Import { span, block, provider, for_each, .. } in &config.root().imports {
        if declared.iter().any(|it| ***it == *block) || missing.iter().any(|it| it.0 == *block) {
            continue;
        }
        if for_each.is_some() || !block.module.is_root() {
            return Err(cannot_generate(block).at(span));
        }
        let provider = provider.as_ref().map(|it| format!("provider = {}\n", it.name));
        let header = format!("resource {} {}", quote(&block.type_name), quote(&block.name));
        missing.push((block.clone(), format!("{header} {{\n{}", provider.unwrap_or_default())));
    }
    Ok(missing)
}

/// Whether leaving the argument out gives the same object.
fn is_needless(field: &Field, value: &Value, legacy_nulls: bool) -> bool {
    let is_zero = legacy_nulls && field.computed && value.as_i64() == Some(0);
    let is_blank = value.as_str() == Some("") || value.count() == Some(0) || is_zero;
    let is_blank_implied = is_blank && (field.computed || legacy_nulls && field.nested.is_none());
    let is_implied = field.default.as_ref().map_or(is_blank_implied, |it| it == value);
    let is_no_argument = field.read_only || field.observed || field.deprecated.is_some();
    !field.required && (is_no_argument || value.is_null() || is_implied)
}

fn resource_body(schema: &Schema, value: &Value, ignored: Vec<String>) -> String {
    let mut body =
        Body { legacy_nulls: schema.legacy_nulls, unsayable: ignored, ..Body::default() };
    body.write(&schema.block, value, Some(&Path::root()));
    if !body.unsayable.is_empty() {
        let paths = body.unsayable.join(", ");
        let remark =
            "# These have no value that the provider would take back. Remove one to manage it.";
        let _ = write!(body.text, "\nlifecycle {{\n{remark}\nignore_changes = [{paths}]\n}}\n");
    }
    body.text
}

#[derive(Default)]
struct Body {
    legacy_nulls: bool,
    text: String,
    /// The arguments whose present value the provider would refuse.
    unsayable: Vec<String>,
}

impl Body {
    /// A block in a set has no `path`.
    fn write(&mut self, block: &Block, value: &Value, path: Option<&Path>) {
        let fields =
            block.fields().filter_map(|(name, field)| Some((name, field, value.get(name)?)));
        let is_block = |field: &Field| field.nested.iter().any(|it| it.syntax != Syntax::Attribute);
        let (blocks, arguments): (Vec<_>, Vec<_>) = fields
            .filter(|it| !is_needless(it.1, it.2, self.legacy_nulls))
            .partition(|it| is_block(it.1));
        for (name, field, value) in arguments {
            if let Some(path) =
                path.filter(|_| !field.required && !value.is_sensitive() && !field.accepts(value))
            {
                self.unsayable.push(path.attr(&**name).to_string());
                continue;
            }
            let remark = if value.deep_marks().is_empty() { "" } else { " # sensitive" };
            // What cannot be read back, such as a container's template, must still be written.
            let is_untold = self.legacy_nulls && value.is_null() && field.ty == Type::String;
            let value = if is_untold { quote("") } else { argument(field, value) };
            let _ = writeln!(self.text, "{name} = {value}{remark}");
        }
        for (name, field, value) in blocks {
            let Some(nested) = field.nested.as_ref().filter(|_| !value.is_sensitive()) else {
                let _ = writeln!(self.text, "# The `{name}` blocks are sensitive.");
                continue;
            };
            for (step, item) in nested.items(value) {
                let label =
                    if let Some(Step::Key(key)) = &step { quote(key) } else { String::new() };
                let gap =
                    if self.text.is_empty() || self.text.ends_with("{\n") { "" } else { "\n" };
                let _ = writeln!(self.text, "{gap}{name} {label} {{");
                let mut inner =
                    path.filter(|_| !matches!(field.ty, Type::Set(_))).map(|it| it.attr(&**name));
                if let Some(inner) = &mut inner {
                    inner.0.extend(step);
                }
                self.write(&nested.block, item, inner.as_ref());
                self.text += "}\n";
            }
        }
    }
}

/// Of a nested attribute, only the parts that users may set.
fn argument(field: &Field, value: &Value) -> String {
    let Some(nested) = field.nested.as_ref().filter(|_| !value.is_sensitive()) else {
        return literal(value, &|it| argument(&stead_provider::schema::string(), it));
    };
    let object = |item: &Value| {
        let mut body = Body { text: "{\n".to_owned(), ..Body::default() };
        body.write(&nested.block, item, None);
        body.text + "}"
    };
    match &nested.items(value)[..] {
        [(None, item)] => object(item),
        _ => literal(value, &object),
    }
}

/// A sensitive value is written as null.
fn literal(value: &Value, inner: &dyn Fn(&Value) -> String) -> String {
    if value.is_sensitive() { "null".to_owned() } else { value.to_source(inner) }
}
