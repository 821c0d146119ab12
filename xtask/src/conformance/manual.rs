//! Every block of code in the manual is run, or has a reason not to be.

use std::fs;

use anyhow::{Result, ensure};

use crate::{Check, Context};

pub(super) const CHECKS: &[Check] = &[Check::new("manual/its-examples-run", run)];

const SCRIPT: &str = include_str!("../../cases/manual/examples.sh");

fn run(context: &Context) -> Result<()> {
    context.rigs().debian_packages(&[("curl", "curl")])?;
    let lab = context.lab()?;
    let mut pages = vec![
        ("README".to_owned(), context.repo("README.md")),
        ("README.zh".to_owned(), context.repo("README.zh.md")),
    ];
    for folder in ["docs", "examples"] {
        for entry in context.repo(folder).read_dir()? {
            let path = entry?.path();
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            pages.push(if path.is_dir() {
                (format!("{folder}-{stem}"), path.join("README.md"))
            } else {
                (stem, path)
            });
        }
    }
    for (page, path) in pages {
        let text = fs::read_to_string(path)?;
        for (index, block) in text.split("\n```").skip(1).step_by(2).enumerate() {
            let name = format!("{page}.{}", index + 1);
            ensure!(
                SCRIPT.split_whitespace().any(|it| it.trim_end_matches(')') == name),
                "examples.sh does not run the block {name}"
            );
            lab.write(
                format!("blocks/{name}"),
                format!("{}\n", block.split_once('\n').unwrap_or_default().1),
            )?;
        }
    }
    lab.write("examples.sh", SCRIPT)?;
    let folders = [
        ("BLOCKS", lab.path("blocks")),
        ("EXAMPLES", context.repo("examples")),
        ("TMPDIR", lab.path("")),
    ];
    lab.script_beside_sandbox("examples.sh", |sandbox| sandbox.envs(folders).arg("--time-scale=0"))
}
