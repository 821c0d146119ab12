//! The expression language beside OpenTofu's: the recorded cases, and seeded random ones.

#[path = "../../../crates/hcl/tests/it/cases.rs"]
mod cases;
mod generator;

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, ensure};
use stead_core::Source;

use self::cases::Case;
use self::generator::Spice;
use crate::{Check, Cmd, Context, Lab, ensure_same};

const CASES: &str = "crates/hcl/tests/cases";
const RANDOM_CASES: usize = 2000;

pub(super) const CHECKS: &[Check] = &[
    Check::new("expressions/recordings-are-true", recordings_are_true),
    Check::new("expressions/random-ones-agree", random_ones_agree),
    Check::new("expressions/formatting-agrees", formatting_agrees),
];

fn recordings_are_true(context: &Context) -> Result<()> {
    let (mut files, mut all) = (Vec::new(), Vec::new());
    for entry in context.repo(CASES).read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "txt") {
            let start = all.len();
            all.extend(cases::read(&std::fs::read_to_string(&path)?));
            files.push((path, start..all.len()));
        }
    }
    let lab = context.lab()?;
    let results = ask_tofu(&lab, &all)?;
    for (path, range) in files {
        let each = range.map(|index| [&all[index].written, "= ", &results[index], "\n"].concat());
        context.recorded(path, &each.collect::<String>())?;
    }
    every_function_has_a_case(&lab, &all)
}

fn every_function_has_a_case(lab: &Lab<'_>, all: &[Case]) -> Result<()> {
    let listed = lab.tofu()?.args(["metadata", "functions", "-json"]).ok()?.json()?;
    let names =
        listed["function_signatures"].as_object().context("no functions are listed")?.keys();
    let called = |name: &str| all.iter().any(|case| case.expression.contains(&format!("{name}(")));
    let missing: Vec<_> = names.filter(|name| !name.contains("::") && !called(name)).collect();
    ensure!(missing.is_empty(), "no case calls {missing:?}");
    Ok(())
}

fn random_ones_agree(context: &Context) -> Result<()> {
    let mut rng = seeded()?;
    let spices = [Spice::Plain, Spice::Plain, Spice::Sensitive, Spice::Unknown].into_iter().cycle();
    let all = spices.take(RANDOM_CASES).map(|spice| Case {
        expression: generator::expression(&mut rng, spice),
        ..Case::default()
    });
    let all: Vec<_> = all.collect();
    let results = ask_tofu(&context.lab()?, &all)?;
    let refused = results.iter().filter(|result| *result == cases::REFUSED).count();
    ensure!(refused < all.len() / 2, "tofu refuses {refused} expressions, which leaves too few");
    let folder = context.repo(CASES);
    let differences = all
        .iter()
        .zip(&results)
        .filter_map(|(case, result)| case.difference(&folder, result, false));
    let differences: Vec<_> = differences.collect();
    ensure!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    Ok(())
}

fn formatting_agrees(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let format = |text: &str| {
        lab.write("main.tf", text)?;
        tofu(&lab)?.arg("fmt").ok()?;
        lab.read("main.tf")
    };
    for entry in context.repo(CASES).join("format").read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "in") {
            context
                .recorded(path.with_extension("out"), &format(&std::fs::read_to_string(&path)?)?)?;
        }
    }
    let mut rng = seeded()?;
    let mut text = String::new();
    for index in 0..RANDOM_CASES {
        let expression = generator::expression(&mut rng, Spice::Plain);
        let gaps = [" ", " ", " ", " ", "   ", "\t", "\n", " # c\n", " /* c */ "];
        let words = expression.split(' ').flat_map(|word| [word, gaps[rng.usize(..gaps.len())]]);
        let line = format!("a{}_{index}={}\n", "b".repeat(index % 4), words.collect::<String>());
        if stead_hcl::parse_file(&Source::new("main.tf", &*line)).is_ok() {
            text.push_str(&line);
        }
    }
    ensure_same(&format(&text)?, &stead_hcl::format(&Source::new("main.tf", &*text))?)
}

/// `STEAD_SEED` picks other expressions.
fn seeded() -> Result<fastrand::Rng> {
    Ok(fastrand::Rng::with_seed(std::env::var("STEAD_SEED").map_or(Ok(1), |seed| seed.parse())?))
}

fn tofu(lab: &Lab<'_>) -> Result<Cmd> {
    Ok(lab.tofu()?.env("HOME", cases::HOME).limit(std::time::Duration::from_mins(2)))
}

/// The result of each case. They all go into one module, since a run for each would take minutes.
fn ask_tofu(lab: &Lab<'_>, all: &[Case]) -> Result<Vec<String>> {
    lab.copy(format!("{CASES}/files"), "files")?;
    lab.write("prelude.tf", cases::PRELUDE)?;
    for (index, case) in all.iter().enumerate() {
        lab.write(format!("c{index}.tf"), case.file(&format!("c{index}")))?;
    }
    let accepted = remove_refused(lab, all.len())?;
    let items: Vec<_> =
        accepted.iter().map(|index| format!("local.c{index}, {{ separator = true }},")).collect();
    lab.write("all.tf", format!("locals {{\n  all = [{}]\n}}\n", items.concat()))?;
    let console = |line: &str| {
        Ok::<_, anyhow::Error>(tofu(lab)?.args(["console", "-no-color"]).stdin(line).ok()?.stdout)
    };
    let (values, types) = (console("local.all")?, console("type(local.all)")?);
    let values = values.split_once("[\n").context("no values")?.1;
    let values = values.split(",\n  {\n    \"separator\" = true\n  },\n");
    let types = types.split_once("[\n").context("no types")?.1;
    let types = types.split(",\n    object({\n        separator: bool,\n    }),\n");
    let mut results = vec![cases::REFUSED.to_owned(); all.len()];
    for ((index, value), ty) in accepted.iter().zip(values).zip(types) {
        results[*index] = cases::summarize(value.trim_start(), ty);
    }
    Ok(results)
}

/// Plans until no case fails: errors of syntax, of validation and of planning come in turns.
fn remove_refused(lab: &Lab<'_>, count: usize) -> Result<BTreeSet<usize>> {
    let mut accepted: BTreeSet<_> = (0..count).collect();
    loop {
        let output = tofu(lab)?.args(["plan", "-json"]).output()?;
        if output.code == Some(0) {
            return Ok(accepted);
        }
        let before = accepted.len();
        for message in output
            .stdout
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        {
            let file = message["diagnostic"]["range"]["filename"]
                .as_str()
                .filter(|_| message["@level"] == "error");
            if let Some(index) =
                file.and_then(|file| file.strip_prefix('c')?.strip_suffix(".tf")?.parse().ok())
                && accepted.remove(&index)
            {
                std::fs::remove_file(lab.path(format!("c{index}.tf")))?;
            }
        }
        ensure!(accepted.len() < before, "tofu fails without naming a case\n{}", output.report());
    }
}
