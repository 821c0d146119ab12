//! Our schemas against those of the real providers, which conformance keeps in `*-schema.txt`.
#![cfg(test)]

use std::collections::BTreeSet;
use std::sync::Arc;

use stead_core::{Cancel, Env, Result};
use stead_host::SystemConnector;
use stead_provider::schema::{Block, Syntax};
use stead_provider::{Provider, Setup};
use stead_pve_api::Clusters;
use stead_pve_tf::Access;

fn describe(prefix: &str, block: &Block, lines: &mut BTreeSet<String>) {
    for (name, field) in block.fields() {
        let path = format!("{prefix}.{name}");
        let flags = [
            (" required", field.required),
            (" optional", !field.required && !field.read_only),
            (" computed", field.computed),
            (" sensitive", field.sensitive),
            (" deprecated", field.deprecated.is_some()),
        ];
        let flags: String = flags.iter().filter(|(_, is_set)| *is_set).map(|it| it.0).collect();
        let Some(nested) = field.nested.as_ref().filter(|it| it.syntax != Syntax::Either) else {
            lines.insert(format!("{path} {}{flags}", field.ty.to_json()));
            continue;
        };
        let mode = format!("{:?}", nested.nesting).to_lowercase();
        lines.insert(match nested.syntax {
            Syntax::Block => format!("{path} block {mode} max={}", nested.max.unwrap_or(0)),
            _ => format!("{path} nested {mode}{flags}"),
        });
        describe(&path, &nested.block, lines);
    }
}

/// With each line `PATH = EARLIER` spelt out.
fn expand(recorded: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in recorded.lines() {
        let Some((path, earlier)) = line.split_once(" = ") else {
            lines.push(line.to_owned());
            continue;
        };
        let inside = lines.iter().filter_map(|it| it.strip_prefix(earlier)?.strip_prefix('.'));
        lines.extend(inside.map(|rest| format!("{path}.{rest}")).collect::<Vec<_>>());
    }
    lines
}

/// Telmate has it in its source, after 3.0.2-rc09.
fn is_unreleased(line: &str) -> bool {
    line.starts_with("proxmox_lxc_guest.") && line.contains(".host_managed ")
}

type Make = fn(&Access, &Setup<'_>) -> Result<Box<dyn Provider>>;

fn compare(make: Make, version: &str, recorded: &str) {
    let (env, cancel) = (Env::default(), Cancel::default());
    let access = Access {
        clusters: Clusters::new(env.clone(), cancel.clone()),
        connector: Arc::new(SystemConnector::new(env.clone(), cancel)),
    };
    let setup = Setup { env: &env, dir: ".".as_ref(), constraints: &version.parse().unwrap() };
    let provider = make(&access, &setup).unwrap();
    let schema = provider.schema();
    let mut ours = BTreeSet::new();
    describe("provider", &schema.provider, &mut ours);
    for (prefix, schemas) in [("", &schema.resources), ("data.", &schema.data_sources)] {
        for (name, schema) in schemas {
            ours.insert(format!("{prefix}{name} version={}", schema.version));
            describe(&format!("{prefix}{name}"), &schema.block, &mut ours);
        }
    }
    let theirs: BTreeSet<String> = expand(recorded).into_iter().collect();
    let extra: Vec<_> = ours.difference(&theirs).filter(|it| !is_unreleased(it)).collect();
    let missing: Vec<_> = theirs.difference(&ours).collect();
    assert!(extra.is_empty() && missing.is_empty(), "extra: {extra:#?}\nmissing: {missing:#?}");
}

#[test]
fn names_types_and_flags_are_those_of_bpg() {
    compare(stead_pve_tf::bpg, "", include_str!("bpg-schema.txt"));
}

#[test]
fn names_types_and_flags_are_those_of_telmate_3() {
    compare(stead_pve_tf::telmate, "3.0.2-rc09", include_str!("telmate3-schema.txt"));
}

#[test]
fn names_types_and_flags_are_those_of_telmate_2() {
    compare(stead_pve_tf::telmate, "2.9.14", include_str!("telmate2-schema.txt"));
}
