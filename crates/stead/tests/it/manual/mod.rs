//! The manual cannot fall behind the code.

mod compatibility;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::Project;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn every_link_leads_somewhere() {
    let pages = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let others =
        ["README.md", "README.zh.md", "ARCHITECTURE.md"].map(|name| repository().join(name));
    let mut broken = Vec::new();
    for page in pages.chain(others) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains([':', ' '])) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let slug = |title: &str| {
                title
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
            };
            let has_anchor = |text: String| {
                text.lines().any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            if !target.exists()
                || !anchor.is_empty() && !std::fs::read_to_string(&target).is_ok_and(has_anchor)
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn each_option_is_set_apart_from_its_help() {
    let project = Project::new();
    project.run(&["plan", "-help"]).exits(0).says("-generate-config-out=FILE  Write");
    project.run(&["state", "-help"]).exits(0).says("state replace-provider  Give");
}

/// A crate may use those that its row names, what those may use, and `core`.
#[test]
fn the_architecture_names_each_crate_and_what_it_builds_on() {
    let page = std::fs::read_to_string(repository().join("ARCHITECTURE.md")).unwrap();
    let names =
        |cell: &'_ str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<Vec<_>>();
    let rows = page
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').collect::<Vec<_>>());
    let stated: BTreeMap<_, _> =
        rows.map(|cells| (names(cells[1]).remove(0), names(cells[3]))).collect();
    let folders = repository().join("crates").read_dir().unwrap();
    let mut crates: Vec<_> =
        folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    crates.sort();
    assert_eq!(crates, stated.keys().cloned().collect::<Vec<_>>());
    for name in crates.iter().filter(|name| *name != "stead") {
        let manifest =
            std::fs::read_to_string(repository().join(format!("crates/{name}/Cargo.toml")));
        let manifest: toml::Table = manifest.unwrap().parse().unwrap();
        let used = manifest["dependencies"].as_table().unwrap().keys();
        let used: Vec<&str> = used.filter_map(|it| it.strip_prefix("stead-")).collect();
        assert!(stated[name].iter().all(|it| used.contains(&it.as_str())), "{name} uses {used:?}");
        let mut allowed = stated[name].clone();
        let mut next = 0;
        while let Some(below) = allowed.get(next) {
            allowed.extend(stated[below].clone());
            next += 1;
        }
        let is_allowed = |it: &&str| *it == "core" || allowed.iter().any(|other| other == it);
        assert!(used.iter().all(is_allowed), "{name} uses {used:?}");
    }
}
