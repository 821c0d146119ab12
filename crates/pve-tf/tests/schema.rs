//! Our schema against that of the real provider, which conformance keeps in `bpg-schema.txt`.
#![cfg(test)]

use stead_core::{Cancel, Env};
use stead_provider::schema::{Block, Syntax};
use stead_provider::{Constraints, Setup};
use stead_pve_api::Clusters;

fn describe(prefix: &str, block: &Block, lines: &mut Vec<String>) {
    for (name, field) in block.fields() {
        let path = format!("{prefix}.{name}");
        if let Some(nested) = field.nested.as_ref().filter(|it| it.syntax == Syntax::Block) {
            lines.push(format!("{path} block list max={}", nested.max.unwrap_or(0)));
            describe(&path, &nested.block, lines);
            continue;
        }
        let flags = [
            (" required", field.required),
            (" optional", !field.required && !field.read_only),
            (" computed", field.computed),
            (" sensitive", field.sensitive),
            (" deprecated", field.deprecated.is_some()),
        ];
        let flags: String = flags.iter().filter(|(_, is_set)| *is_set).map(|it| it.0).collect();
        lines.push(format!("{path} {}{flags}", field.ty.to_json()));
    }
}

#[test]
fn names_types_and_flags_are_those_of_bpg() {
    let env = Env::default();
    let setup = Setup { env: &env, dir: ".".as_ref(), constraints: &Constraints::default() };
    let provider =
        stead_pve_tf::bpg(&Clusters::new(env.clone(), Cancel::default()), &setup).unwrap();
    let mut ours = Vec::new();
    describe("provider", &provider.schema().provider, &mut ours);
    for (name, schema) in &provider.schema().resources {
        ours.push(format!("{name} version={}", schema.version));
        describe(name, &schema.block, &mut ours);
    }
    let theirs: Vec<&str> = include_str!("bpg-schema.txt").lines().collect();
    let extra: Vec<_> = ours.iter().filter(|line| !theirs.contains(&line.as_str())).collect();
    let missing: Vec<_> = theirs.iter().filter(|line| !ours.iter().any(|it| it == *line)).collect();
    assert!(extra.is_empty() && missing.is_empty(), "extra: {extra:#?}\nmissing: {missing:#?}");
}
