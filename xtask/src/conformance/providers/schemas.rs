//! The names, types and flags of a real provider. A test of `stead-pve-tf` holds ours to them.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use super::{Peer, tofu};
use crate::Context;

pub(super) fn record(context: &Context, peer: &Peer) -> Result<()> {
    let lab = peer.lab(context)?;
    let requirement = format!("proxmox = {{ source = \"{}\" }}", peer.source);
    lab.write("main.tf", format!("terraform {{\nrequired_providers {{\n{requirement}\n}}\n}}\n"))?;
    let schemas = tofu(&lab)?.args(["providers", "schema", "-json"]).ok()?.json()?;
    let schema = &schemas["provider_schemas"][format!("registry.opentofu.org/{}", peer.source)];
    let mut listing = Listing::default();
    listing.describe("provider", &schema["provider"]["block"])?;
    for (prefix, kind) in [("", "resource_schemas"), ("data.", "data_source_schemas")] {
        for (name, schema) in schema[kind].as_object().into_iter().flatten() {
            writeln!(listing.text, "{prefix}{name} version={}", schema["version"])?;
            listing.describe(&format!("{prefix}{name}"), &schema["block"])?;
        }
    }
    context.recorded(format!("crates/pve-tf/tests/{}-schema.txt", peer.name), &listing.text)
}

#[derive(Default)]
struct Listing {
    text: String,
    /// The path at which each content was first seen.
    seen: HashMap<String, String>,
}

impl Listing {
    /// A block that repeats an earlier one is a line `PATH = EARLIER`.
    fn describe(&mut self, prefix: &str, block: &Value) -> Result<()> {
        let mut whole = String::new();
        flatten("", block, &mut whole)?;
        if let Some(earlier) = self.seen.get(&whole).filter(|_| whole.lines().count() > 3) {
            return Ok(writeln!(self.text, "{prefix} = {earlier}")?);
        }
        self.seen.insert(whole, prefix.to_owned());
        let mut inner_blocks = Vec::new();
        lines(prefix, block, &mut self.text, &mut |path, inner, _| {
            inner_blocks.push((path.to_owned(), inner.clone()));
            Ok(())
        })?;
        inner_blocks.iter().try_for_each(|(path, inner)| self.describe(path, inner))
    }
}

fn flatten(prefix: &str, block: &Value, text: &mut String) -> Result<()> {
    lines(prefix, block, text, &mut flatten)
}

/// A line for each field of `block`. `enter` is called for those that have fields of their own.
fn lines(
    prefix: &str,
    block: &Value,
    text: &mut String,
    enter: &mut dyn FnMut(&str, &Value, &mut String) -> Result<()>,
) -> Result<()> {
    for (name, attribute) in block["attributes"].as_object().into_iter().flatten() {
        let flags = ["required", "optional", "computed", "sensitive", "deprecated"];
        let flags: Vec<&str> = flags.into_iter().filter(|flag| attribute[flag] == true).collect();
        let (path, flags, nested) =
            (format!("{prefix}.{name}"), flags.join(" "), &attribute["nested_type"]);
        match nested["nesting_mode"].as_str() {
            None => writeln!(text, "{path} {} {flags}", attribute["type"])?,
            Some(mode) => {
                writeln!(text, "{path} nested {mode} {flags}")?;
                enter(&path, nested, text)?;
            }
        }
    }
    for (name, nested) in block["block_types"].as_object().into_iter().flatten() {
        let (mode, most) = (nested["nesting_mode"].as_str(), nested["max_items"].as_u64());
        let path = format!("{prefix}.{name}");
        writeln!(text, "{path} block {} max={}", mode.unwrap_or("?"), most.unwrap_or(0))?;
        enter(&path, &nested["block"], text)?;
    }
    Ok(())
}
