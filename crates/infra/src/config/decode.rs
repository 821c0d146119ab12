//! From the top-level blocks of a folder to a [`Module`].

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use stead_core::{Diagnostic, Diagnostics, Result, Source, Span};
use stead_hcl::{Block, Expr, Name, Type};
use stead_provider::Mode;

use super::reader::{Reader, duplicate, labels, pairs};
use super::{Call, Check, Config, Module, Output, ProviderChoice, ProviderName, Repeat, Variable};
use super::{providers, refactoring, resource};

const BLOCK_KINDS: [&str; 13] = [
    "check",
    "data",
    "ephemeral",
    "import",
    "locals",
    "module",
    "moved",
    "output",
    "provider",
    "removed",
    "resource",
    "terraform",
    "variable",
];

/// A `module` block uses these itself, so it could not set a variable of that name.
const RESERVED_VARIABLES: [&str; 8] =
    ["count", "depends_on", "for_each", "lifecycle", "locals", "providers", "source", "version"];

pub(super) fn add_block(module: &mut Module, block: &Block, found: &mut Diagnostics) -> Result<()> {
    match &*block.kind {
        "terraform" => providers::settings(module, block, found),
        "provider" => {
            let (name, provider) = providers::block(block, found)?;
            let what = format!("the provider `{name}`");
            declare(&mut module.providers, name, provider, &what, |it| &it.span)
        }
        "variable" => {
            let variable = variable(block, found)?;
            let what = format!("the variable `{}`", variable.name);
            declare(&mut module.variables, variable.name.clone(), variable, &what, |it| &it.span)
        }
        "locals" => {
            labels(block, [])?;
            Reader::new(block, found).rest_arguments().into_iter().try_for_each(|local| {
                let what = format!("the local value `{}`", local.name);
                declare(&mut module.locals, local.name.clone(), local, &what, |it| &it.name_span)
            })
        }
        "output" => output(block, found)?.map_or(Ok(()), |output| {
            let what = format!("the output `{}`", output.name);
            declare(&mut module.outputs, output.name.clone(), output, &what, |it| &it.span)
        }),
        "resource" => add_resource(module, Mode::Managed, block, found).map(drop),
        "data" => add_resource(module, Mode::Data, block, found).map(drop),
        "ephemeral" => add_resource(module, Mode::Ephemeral, block, found).map(drop),
        "module" => call(block, found)?.map_or(Ok(()), |call| {
            let what = format!("the module `{}`", call.name);
            declare(&mut module.calls, call.name.clone(), call, &what, |it| &it.span)
        }),
        "check" => check(module, block, found),
        "moved" | "removed" | "import" => refactoring::add_block(module, block, found),
        other => {
            Err(Diagnostic::error(format!("unknown block `{other}`")).suggest(other, BLOCK_KINDS))
        }
    }
}

impl Config {
    /// Adds the blocks of a file, which must call no module, to the root module.
    pub(crate) fn add_file(&mut self, name: &str, source: Arc<Source>) -> Result<(), Diagnostics> {
        let mut found = Diagnostics::default();
        for block in stead_hcl::parse_file(&source)?.blocks {
            add_block(&mut self.modules[super::ROOT], &block, &mut found)?;
        }
        self.files.insert(name.to_owned(), source);
        found.into_result().map(drop)
    }
}

/// Gives its position among the module's resources.
fn add_resource(
    module: &mut Module,
    mode: Mode,
    block: &Block,
    found: &mut Diagnostics,
) -> Result<usize> {
    let resource = resource::decode(&module.addr, mode, block, found)?;
    let key = (mode, resource.addr.type_name.clone(), resource.addr.name.clone());
    let what = format!("`{}`", resource.addr);
    declare(&mut module.resources, key, resource, &what, |it| &it.span)?;
    Ok(module.resources.len() - 1)
}

pub(super) fn declare<K: Eq + Hash, V>(
    declared: &mut IndexMap<K, V>,
    key: K,
    value: V,
    what: &str,
    span: fn(&V) -> &Span,
) -> Result<()> {
    match declared.entry(key) {
        Entry::Occupied(first) => Err(duplicate(what, span(&value), span(first.get()))),
        Entry::Vacant(place) => {
            place.insert(value);
            Ok(())
        }
    }
}

fn variable(block: &Block, found: &mut Diagnostics) -> Result<Variable> {
    let [name] = labels(block, ["NAME"])?;
    if RESERVED_VARIABLES.contains(&&*name) {
        return Err(Diagnostic::error(format!("a variable cannot be named `{name}`"))
            .detail("The name has a meaning of its own in `module` blocks."));
    }
    let mut reader = Reader::new(block, found);
    let ty = reader.with("type", Type::from_expr);
    let marks = reader.marks();
    let nullable = reader.flag("nullable").unwrap_or(true);
    let default = reader.with("default", |expr| {
        let value = expr.constant()?.convert(ty.as_ref().unwrap_or(&Type::Dynamic));
        let unfit = |reason: &dyn std::fmt::Display| {
            let error = Diagnostic::error(format!("the default of `{name}` is invalid: {reason}"));
            if marks.is_empty() { error } else { error.without_quote() }
        };
        match value {
            Ok(value) if value.is_null() && !nullable => Err(unfit(&"it is not nullable")),
            value => value.map_err(|error| unfit(&error)),
        }
    });
    let variable = Variable {
        span: block.header.clone(),
        description: reader.text("description"),
        deprecated: reader.text("deprecated"),
        validations: reader.conditions("validation"),
        name,
        ty,
        default,
        marks,
        nullable,
    };
    reader.finish();
    Ok(variable)
}

fn output(block: &Block, found: &mut Diagnostics) -> Result<Option<Output>> {
    let [name] = labels(block, ["NAME"])?;
    let mut reader = Reader::new(block, found);
    let (description, deprecated) = (reader.text("description"), reader.text("deprecated"));
    let marks = reader.marks();
    let (depends_on, preconditions) = (reader.depends_on(), reader.conditions("precondition"));
    let (value, span) = (reader.required("value"), block.header.clone());
    reader.finish();
    Ok(value.map(|value| Output {
        name,
        span,
        value,
        deprecated,
        description,
        marks,
        depends_on,
        preconditions,
    }))
}

fn call(block: &Block, found: &mut Diagnostics) -> Result<Option<Call>> {
    let [name] = labels(block, ["NAME"])?;
    let mut reader = Reader::new(block, found);
    let (source, version) = (reader.required("source"), reader.expr("version"));
    let enabled = reader.block("lifecycle").and_then(|lifecycle| {
        let mut reader = Reader::new(&lifecycle, reader.found);
        let enabled = reader.expr("enabled");
        reader.finish();
        enabled
    });
    let repeat = repeat(&mut reader, enabled)?;
    let pass = |(inner, outer): &(Expr, Expr)| {
        Ok((ProviderName::from_expr(inner)?, ProviderChoice::from_expr(outer)?))
    };
    let providers = reader.with("providers", |expr| pairs(expr)?.iter().map(pass).collect());
    let depends_on = reader.depends_on();
    let arguments = reader.rest_arguments().into_iter().map(|it| (it.name.clone(), it)).collect();
    Ok(source.map(|source| Call {
        name,
        span: block.header.clone(),
        source,
        version,
        resolved: Default::default(),
        module: super::ROOT,
        repeat,
        depends_on,
        providers: providers.unwrap_or_default(),
        arguments,
    }))
}

pub(super) fn repeat(reader: &mut Reader<'_>, enabled: Option<Expr>) -> Result<Repeat> {
    match (reader.expr("count"), reader.expr("for_each"), enabled) {
        (None, None, None) => Ok(Repeat::Once),
        (Some(count), None, None) => Ok(Repeat::Count(count)),
        (None, Some(each), None) => Ok(Repeat::ForEach(each)),
        (None, None, Some(enabled)) => Ok(Repeat::Enabled(enabled)),
        _ => Err(Diagnostic::error("only one of `count`, `for_each` and `enabled` can be set")),
    }
}

fn check(module: &mut Module, block: &Block, found: &mut Diagnostics) -> Result<()> {
    let [name]: [Name; 1] = labels(block, ["NAME"])?;
    let mut reader = Reader::new(block, found);
    let assertions = reader.conditions("assert");
    let sources = reader.blocks("data");
    reader.finish();
    if assertions.is_empty() {
        return Err(Diagnostic::error("a `check` block needs an `assert` block"));
    }
    if let [_, second, ..] = &sources[..] {
        return Err(
            Diagnostic::error("a `check` block can hold one `data` block").at(&second.header)
        );
    }
    let data = sources.first().map(|it| add_resource(module, Mode::Data, it, found)).transpose()?;
    if let Some(source) = data.map(|index| &mut module.resources[index]) {
        source.check = Some(module.checks.len());
        if !matches!(source.repeat, Repeat::Once | Repeat::Enabled(_)) {
            let error = "a data source in a `check` block cannot have `count` or `for_each`";
            found.push(Diagnostic::error(error).at(&source.span));
        }
    }
    let what = format!("the check `{name}`");
    let check = Check { name: name.clone(), span: block.header.clone(), assertions, data };
    declare(&mut module.checks, name, check, &what, |it| &it.span)
}
