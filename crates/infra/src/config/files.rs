//! The files of one folder, and their blocks as its override files leave them.

use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Block, parse_file, parse_json_file};

use super::overrides;

const EXTENSIONS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

/// Whether `dir` holds files of a module.
pub fn has_files(dir: &Path) -> bool {
    file_names(dir).is_ok_and(|names| !module_files(&names).is_empty())
}

/// The blocks inside the root module's `terraform` blocks, from the files with one of `words`.
pub(super) fn settings_blocks(dir: &Path, words: &[&str]) -> Result<Vec<Block>> {
    let (names, mut blocks) = (file_names(dir)?, Vec::new());
    for (name, stem) in module_files(&names) {
        let source = Source::read(&crate::under(dir, name))?;
        if words.iter().any(|word| source.text().contains(word)) {
            for block in parse(&source)?.into_iter().filter(|block| &*block.kind == "terraform") {
                add_or_amend(&mut blocks, block, stem)?;
            }
        }
    }
    Ok(blocks.into_iter().flat_map(|block| block.body.blocks).collect())
}

/// The top-level blocks of the root module, as its override files leave them.
pub(super) fn root_blocks(dir: &Path) -> Result<Vec<Block>> {
    let (names, mut blocks) = (file_names(dir)?, Vec::new());
    for (name, stem) in module_files(&names) {
        for block in parse(&Source::read(&crate::under(dir, name))?)? {
            add_or_amend(&mut blocks, block, stem)?;
        }
    }
    Ok(blocks)
}

pub(super) fn add_or_amend(blocks: &mut Vec<Block>, block: Block, stem: &str) -> Result<()> {
    if overrides::is_override(stem) {
        let header = block.header.clone();
        return overrides::apply(blocks, block).map_err(|error| error.at(&header));
    }
    blocks.push(block);
    Ok(())
}

/// Sorted, and without the hidden and backup files that editors leave.
pub(super) fn file_names(dir: &Path) -> Result<Vec<String>> {
    let failed = |error| Diagnostic::io("read", dir, &error);
    let mut names = Vec::new();
    for entry in std::fs::read_dir(dir).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !entry.path().is_dir() {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// Each file's name and stem, override files last. `x.tofu` takes the place of `x.tf`.
pub(super) fn module_files(names: &[String]) -> Vec<(&str, &str)> {
    let split = |name: &'_ String| {
        let extension = EXTENSIONS.into_iter().find(|extension| name.ends_with(extension))?;
        let stem = name.len() - extension.len();
        let preferred = format!("{}{}", &name[..stem], extension.replacen(".tf", ".tofu", 1));
        (preferred == *name || !names.contains(&preferred)).then_some(stem)
    };
    let mut files: Vec<_> =
        names.iter().filter_map(|name| Some((name.as_str(), &name[..split(name)?]))).collect();
    files.sort_by_key(|(_, stem)| overrides::is_override(stem));
    files
}

pub(super) fn is_json(source: &Source) -> bool {
    source.path().extension().is_some_and(|extension| extension == "json")
}

pub(super) fn parse(source: &Arc<Source>) -> Result<Vec<Block>> {
    let body = if is_json(source) { parse_json_file(source)? } else { parse_file(source)? };
    if let Some(stray) = body.attributes.first() {
        return Err(Diagnostic::error(format!("`{}` is set outside any block", stray.name))
            .at(&stray.name_span)
            .without_quote()
            .hint("values of variables belong in a .tfvars file"));
    }
    Ok(body.blocks)
}
