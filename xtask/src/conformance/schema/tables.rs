//! The client's tables of plain objects, parameter by parameter.

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value;
use stead_pve::objects::TABLES;

use super::Schema;
use crate::Context;

/// bpg sends these, and the schema is of an older build.
const NEWER: &[&str] = &["/access/domains/{realm}: audiences"];

pub(super) fn check(context: &Context) -> Result<()> {
    let (schema, parameter) = (Schema::read(context)?, Regex::new(r"\{[^}]*\}")?);
    let shape = |path: &str| parameter.replace_all(path, "{}").into_owned();
    let mut faults = Vec::new();
    for table in TABLES {
        let own = shape(&table.path.replace("{firewall}", "/nodes/{node}/qemu/{vmid}/firewall"));
        let parent = own.trim_end_matches("/{}");
        let writes = [format!("PUT {own}"), format!("POST {own}"), format!("POST {parent}")];
        let routes: Vec<&Value> = schema
            .routes
            .iter()
            .filter(|(name, _)| writes.contains(&shape(name)))
            .map(|(_, route)| route)
            .collect();
        for (name, kind) in table.parameters() {
            let is_declared =
                |route: &&Value| match route["parameters"]["properties"][name]["type"].as_str() {
                    Some("integer") => kind == "number",
                    declared => declared == Some(kind),
                };
            faults.extend(
                (!routes.iter().any(is_declared)).then(|| format!("{}: {name}", table.path)),
            );
        }
    }
    faults.retain(|fault| !NEWER.contains(&fault.as_str()));
    ensure!(faults.is_empty(), "not in the schema, or of another type:\n{}", faults.join("\n"));
    Ok(())
}
