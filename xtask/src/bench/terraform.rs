//! The Terraform engine on `terraform_data`, which costs a provider nothing.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{median, report};
use crate::{Check, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("terraform/beside-opentofu", beside_opentofu),
    Check::new("terraform/growth", growth),
];

const RUNS: usize = 3;

/// Each step leaves the state that the next one needs.
const STEPS: [(&str, &[&str]); 4] = [
    ("plan", &["plan"]),
    ("apply", &["apply", "-auto-approve"]),
    ("plan with no change", &["plan", "-detailed-exitcode"]),
    ("destroy", &["destroy", "-auto-approve"]),
];

/// A chain of blocks, in which each instance uses the one of the same key before it.
fn chain(blocks: usize, width: usize) -> String {
    let mut text = format!(
        "locals {{\n  keys = toset(flatten([for a in range({}) : [for b in range(50) : \"k${{a}}-${{b}}\"]]))\n}}\n",
        width / 50
    );
    for block in 0..blocks {
        let earlier =
            block.checked_sub(1).map(|earlier| format!("terraform_data.b{earlier}[each.key].id"));
        let _ = writeln!(
            text,
            "resource \"terraform_data\" \"b{block}\" {{\n  for_each = local.keys\n  \
             input = {{ name = each.key, earlier = {} }}\n}}",
            earlier.as_deref().unwrap_or("null")
        );
    }
    text
}

/// The median time of each step, and the most memory that any took, in MB.
fn measure(lab: &Lab<'_>, program: &Path) -> Result<(Vec<Duration>, u64)> {
    let (mut times, mut peak) = (vec![Vec::new(); STEPS.len()], 0);
    for _ in 0..RUNS {
        for ((_, args), times) in STEPS.iter().zip(&mut times) {
            let (output, held) =
                super::peak_memory(lab, program, |command| command.args(*args).ok())?;
            times.push(output.elapsed);
            peak = peak.max(held);
        }
        fs::remove_file(lab.path("terraform.tfstate"))?;
    }
    let middle = |mut times: Vec<Duration>| median(RUNS, || Ok(times.pop().unwrap_or_default()));
    Ok((times.into_iter().map(middle).collect::<Result<_>>()?, peak))
}

#[expect(clippy::print_stdout, reason = "this is the report")]
fn beside_opentofu(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("main.tf", chain(10, 100))?;
    let (own, own_peak) = measure(&lab, context.stead())?;
    let (peer, peer_peak) = measure(&lab, &context.rigs().opentofu()?.join("tofu"))?;
    for (((step, _), own), peer) in STEPS.iter().zip(own).zip(peer) {
        report(&format!("{step}, 10 blocks of 100"), own, &[("OpenTofu", peer)]);
    }
    println!("peak memory: stead {own_peak} MB, OpenTofu {peer_peak} MB");
    Ok(())
}

#[expect(clippy::print_stdout, reason = "this is the report")]
fn growth(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    for (blocks, width) in [(10, 100), (10, 1000), (10, 3000), (2, 15_000), (100, 300)] {
        lab.write("main.tf", chain(blocks, width))?;
        let (times, peak) = measure(&lab, context.stead())?;
        let times = STEPS.iter().zip(times).map(|((step, _), time)| format!("{step} {time:.0?}"));
        println!("{blocks} blocks of {width}: {}; {peak} MB", times.collect::<Vec<_>>().join(", "));
    }
    Ok(())
}
