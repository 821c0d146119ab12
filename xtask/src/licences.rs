//! The licences of the crates that go into the binary.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};

use crate::context::{cargo, repository};

/// None of these asks more of a binary than a notice.
const ALLOWED: &[&str] = &[
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
    "bzip2-1.0.6",
];

/// A line for each crate. Fails if one's licence is not allowed.
pub fn check() -> Result<String> {
    let listed = tree(cargo()).output().context("cannot run cargo")?;
    ensure!(listed.status.success(), "cargo tree: {}", String::from_utf8_lossy(&listed.stderr));
    let listed = String::from_utf8(listed.stdout)?;
    let crates: BTreeSet<(&str, &str)> = (listed.lines().filter(|line| !line.starts_with("stead")))
        .filter_map(|line| line.trim_end_matches(" (*)").split_once('|'))
        .collect();
    let refused: Vec<_> = crates.iter().filter(|(_, licence)| !is_allowed(licence)).collect();
    ensure!(refused.is_empty(), "these licences are not allowed: {refused:?}");
    Ok(crates.iter().flat_map(|(name, licence)| [*name, ": ", *licence, "\n"]).collect())
}

fn tree(mut cargo: Command) -> Command {
    cargo.args([
        "tree",
        "--locked",
        "--package=stead",
        "--edges=normal",
        "--prefix=none",
        "--format={p}|{l}",
    ]);
    cargo.current_dir(repository());
    cargo
}

/// For SPDX expressions of the form `(A OR B) AND C`. Old crates write `/` for `OR`.
fn is_allowed(expression: &str) -> bool {
    let expression = expression.replace('/', " OR ").replace(['(', ')'], "");
    expression.split(" AND ").all(|part| part.split(" OR ").any(|it| ALLOWED.contains(&it.trim())))
}

#[cfg(test)]
mod tests {
    use super::is_allowed;

    #[test]
    fn every_part_needs_one_allowed_choice() {
        assert!(is_allowed("(MIT OR GPL-3.0) AND Unicode-3.0") && is_allowed("MIT/Apache-2.0"));
        assert!(!is_allowed("MIT AND MPL-2.0") && !is_allowed(""));
    }
}
