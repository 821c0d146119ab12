//! Every module's arguments, against what `ansible-doc` says of the real collection's.

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use crate::{Context, ensure_same};

/// Ours alone: the arguments from before 2.0, beside which `members` cannot be required.
const OLDER: [&str; 3] =
    ["proxmox_pool_member.member", "proxmox_pool_member.type", "proxmox_pool_member.members"];

pub(super) fn compare(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let folder = context.rigs().ansible()?.join(
        "../lib/python3.13/site-packages/ansible_collections/community/proxmox/plugins/modules",
    );
    let mut names = Vec::new();
    for file in folder.read_dir()? {
        let name = file?.file_name().to_string_lossy().into_owned();
        names.extend(
            name.strip_suffix(".py")
                .filter(|it| it.starts_with("proxmox"))
                .map(|it| format!("community.proxmox.{it}")),
        );
    }
    names.sort();
    ensure!(names.len() >= 63, "only {} modules are in {}", names.len(), folder.display());
    let described = |docs: Value| -> Result<String> {
        let mut lines = Vec::new();
        for name in &names {
            let short = name.rsplit('.').next().context("a module has a name")?;
            describe(short, &docs[name]["doc"]["options"], &mut lines);
        }
        lines.sort();
        Ok(lines.concat())
    };
    let theirs = described(lab.ansible("ansible-doc")?.arg("--json").args(&names).ok()?.json()?)?;
    ensure_same(
        &theirs,
        &described(lab.stead().args(["doc", "--json"]).args(&names).ok()?.json()?)?,
    )
}

fn describe(owner: &str, options: &Value, lines: &mut Vec<String>) {
    for (name, option) in options.as_object().into_iter().flatten() {
        let path = format!("{owner}.{name}");
        let text = |value: &Value| {
            value
                .as_f64()
                .map(|it| it.to_string())
                .or(value.as_str().map(str::to_owned))
                .unwrap_or_else(|| value.to_string())
        };
        let words = |key: &str| {
            let listed = option[key].as_array().into_iter().flatten().map(text);
            let mut words: Vec<String> = listed
                .chain(option[key].as_object().into_iter().flatten().map(|(word, _)| word.clone()))
                .collect();
            words.sort();
            words
        };
        let facts = json!({
            "type": option["type"].as_str().unwrap_or("str"), "elements": option["elements"], "default": text(&option["default"]),
            "required": option["required"] == true, "choices": words("choices"), "aliases": words("aliases"),
        });
        lines.extend((!OLDER.contains(&path.as_str())).then(|| format!("{path} {facts}\n")));
        describe(&path, &option["suboptions"], lines);
    }
}
