//! `stead doc`: what is built in, from the specs and tables that check the user's files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::Write;
use std::process::ExitCode;

use stead_core::{Diagnostic, Result};
use stead_module::Spec;
use stead_template::{Dict, Value, dict, json};

use super::{misuse, wiring};
use crate::context::Context;

/// Describe built-in modules and plugins, as ansible-doc does
#[derive(clap::Parser)]
#[command(args_override_self = true, infer_long_args = true)]
struct Flags {
    /// What to describe; with --list, the collections to keep to
    names: Vec<String>,
    #[arg(short = 't', long = "type", value_enum, default_value = "module")]
    family: Family,
    /// List the names
    #[arg(short, long)]
    list: bool,
    /// Print a task to fill in
    #[arg(short, long, conflicts_with_all = ["list", "json"])]
    snippet: bool,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    /// Accepted for scripts
    #[arg(short, long, action = clap::ArgAction::Count, hide = true)]
    verbose: u8,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Family {
    Module,
    Inventory,
    Lookup,
    Filter,
    Test,
}

/// Descriptions by fully qualified name.
type Catalog = BTreeMap<String, Dict>;

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let flags: Flags = context.ui.parse(usage, args)?;
    let catalog = catalog(flags.family, context);
    let text = if flags.list {
        list(&catalog, &flags)
    } else if flags.names.is_empty() {
        return Err(misuse(&Diagnostic::error("name what to describe, or pass --list"), context));
    } else {
        describe(&catalog, &flags).map_err(|error| context.ui.fail(error))?
    };
    context.ui.data(&text);
    Ok(ExitCode::SUCCESS)
}

/// The collections of which something is built in, with the number of such things.
pub(super) fn collections(context: &Context) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for family in <Family as clap::ValueEnum>::value_variants() {
        for (name, about) in catalog(*family, context) {
            let names = aliases(&about).chain([name]);
            let homes: BTreeSet<String> =
                names.filter_map(|name| Some(name.rsplit_once('.')?.0.to_owned())).collect();
            for home in homes {
                *counts.entry(home).or_default() += 1;
            }
        }
    }
    counts
}

fn aliases(about: &Dict) -> impl Iterator<Item = String> {
    about.get("aliases").and_then(Value::as_list).into_iter().flatten().map(ToString::to_string)
}

fn catalog(family: Family, context: &Context) -> Catalog {
    let of_spec = |spec: &Spec| (spec.name().to_owned(), spec.describe());
    let of_table = |(name, options): (String, Vec<&str>)| {
        (
            name,
            dict! { "options" => options.into_iter().map(|it| (it, Dict::new())).collect::<Dict>() },
        )
    };
    let registry = wiring::registry(context);
    match family {
        Family::Module => {
            let modules =
                registry.module_names().filter_map(|name| Some(&registry.module(name)?.spec));
            modules.map(of_spec).chain(stead_playbook::action_specs().iter().map(of_spec)).collect()
        }
        Family::Inventory => registry.inventory_specs().map(of_spec).collect(),
        Family::Lookup => stead_playbook::lookup_signatures().map(of_table).collect(),
        Family::Filter => stead_template::filter_signatures().map(of_table).collect(),
        Family::Test => stead_template::test_signatures().map(of_table).collect(),
    }
}

fn options(about: &Dict) -> Vec<(String, &Dict)> {
    let options = about.get("options").or(about.get("suboptions")).and_then(Value::as_dict);
    let mut options: Vec<_> = options
        .into_iter()
        .flatten()
        .filter_map(|(name, it)| Some((name.to_string(), it.as_dict()?)))
        .collect();
    options.sort_by(|(left, _), (right, _)| left.cmp(right));
    options
}

fn list(catalog: &Catalog, flags: &Flags) -> String {
    let is_wanted = |name: &str| {
        flags.names.is_empty() || flags.names.iter().any(|it| name.starts_with(&format!("{it}.")))
    };
    let summary = |about| match options(about).len() {
        1 => "1 option".to_owned(),
        count => format!("{count} options"),
    };
    let entries = catalog
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .map(|(name, about)| (name, summary(about)));
    if flags.json {
        return json::dump(&entries.collect::<Dict>().into(), Some(4)) + "\n";
    }
    let width = catalog.keys().map(String::len).max().unwrap_or(0);
    entries.map(|(name, summary)| format!("{name:width$} {summary}\n")).collect::<Vec<_>>().concat()
}

fn find<'a>(catalog: &'a Catalog, name: &str) -> Result<(&'a String, &'a Dict)> {
    let short = |name: &'a String| name.rsplit('.').next().unwrap_or_default();
    let is_named = |full: &str| full == name || full.rsplit('.').next() == Some(name);
    (catalog.get_key_value(name))
        .or_else(|| {
            catalog
                .iter()
                .find(|(full, about)| is_named(full) || aliases(about).any(|it| is_named(&it)))
        })
        .ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is not built in"))
                .suggest(name, catalog.keys().flat_map(|name| [name.as_str(), short(name)]))
                .hint("--list shows what is, and --type chooses among modules and plugins")
        })
}

fn describe(catalog: &Catalog, flags: &Flags) -> Result<String> {
    let (mut text, mut documents) = (String::new(), Dict::new());
    for given in &flags.names {
        let (name, about) = find(catalog, given)?;
        let collection = name.rsplit_once('.').unwrap_or_default().0;
        let doc = about.clone().with("plugin_name", name).with("collection", collection);
        documents.insert(given, dict! { "doc" => doc });
        if flags.snippet {
            snippet(&mut text, given, about);
        } else {
            let _ = writeln!(text, "> {name}\n\nOPTIONS (= is required):\n");
            page(&mut text, about, "");
        }
    }
    Ok(if flags.json { json::dump(&documents.into(), Some(4)) + "\n" } else { text })
}

/// `name: value` for each fact that is not an option or a list of them.
fn facts(about: &Dict) -> impl Iterator<Item = String> {
    let word = |item: &Value| item.get("name").unwrap_or(item).to_string();
    let plain = about
        .iter()
        .filter(|(name, value)| value.as_dict().is_none() && name.as_str() != Some("required"));
    plain.map(move |(name, value)| match value {
        Value::List(items) if name.as_str() != Some("default") => {
            let separator = if name.as_str() == Some("notes") { " " } else { ", " };
            format!(
                "{name}: {}",
                items.iter().map(word).collect::<Vec<_>>().join(separator).escape_debug()
            )
        }
        Value::Str(text) if !text.is_empty() => format!("{name}: {}", text.escape_debug()),
        _ => format!("{name}: {}", json::dumps(value)),
    })
}

fn page(text: &mut String, about: &Dict, margin: &str) {
    for (name, option) in options(about) {
        let mark = if option.contains_key("required") { '=' } else { '-' };
        let _ = writeln!(text, "{margin}{mark} {name}");
        page(text, option, &format!("{margin}    "));
    }
    text.extend(margin.is_empty().then_some('\n'));
    text.extend(facts(about).map(|fact| format!("{margin}{fact}\n")));
}

fn snippet(text: &mut String, name: &str, about: &Dict) {
    let _ = writeln!(text, "- name: Use {name}\n  {name}:");
    for (name, option) in options(about) {
        let required = if option.contains_key("required") { "(required) " } else { "" };
        let facts = facts(option).collect::<Vec<_>>().join("; ");
        let _ = writeln!(text, "      {:22} # {required}{facts}", name + ":");
    }
}
