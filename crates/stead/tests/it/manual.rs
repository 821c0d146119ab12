//! The manual cannot fall behind the code.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Project;

const START: &str = "<!-- The rest is generated: STEAD_REWRITE=1 cargo test manual -->\n";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn row<'a>(page: &mut String, title: &str, names: impl IntoIterator<Item = &'a str>) {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if !names.is_empty() {
        let _ = writeln!(page, "\n**{title}** ({}): {}", names.len(), names.join(", "));
    }
}

fn terraform(page: &mut String) {
    page.push_str("\n## Built in, for Terraform files\n");
    let (project, mut functions) =
        (Project::new(), stead_hcl::function_names().collect::<Vec<_>>());
    functions.sort_unstable();
    row(page, "Functions", functions);
    let utilities = stead_utility::register(
        stead_provider::Registry::default(),
        &stead_utility::Reach::Everything,
    );
    let mut sources: Vec<&str> = utilities.built_in().collect();
    sources.sort_unstable();
    // Telmate's provider has two dialects, which the version chooses.
    let proxmox =
        [("bpg/proxmox", ""), ("telmate/proxmox", "2.9.14"), ("telmate/proxmox", "3.0.2-rc09")];
    for (source, version) in proxmox.into_iter().chain(sources.into_iter().map(|it| (it, ""))) {
        let pin =
            if version.is_empty() { String::new() } else { format!(", version = \"{version}\"") };
        let requirement = format!(
            "terraform {{\nrequired_providers {{\np = {{ source = \"{source}\"{pin} }}\n}}\n}}\n"
        );
        let source = format!("{source} {version}");
        let run =
            project.write("main.tf", requirement).run(&["providers", "schema", "-json"]).exits(0);
        let schemas: Value = serde_json::from_str(&run.stdout).unwrap();
        let schema = schemas["provider_schemas"].as_object().unwrap().values().next().unwrap();
        for (kind, key) in
            [("resources", "resource_schemas"), ("data sources", "data_source_schemas")]
        {
            let mut names: Vec<&str> =
                schema[key].as_object().into_iter().flatten().map(|it| it.0.as_str()).collect();
            names.sort_unstable();
            row(page, &format!("{}, {kind}", source.trim()), names);
        }
    }
}

fn ansible(page: &mut String) {
    page.push_str("\n## Built in, for playbooks\n");
    for (kind, title) in [
        ("module", "modules"),
        ("inventory", "inventories"),
        ("lookup", "lookups"),
        ("filter", "filters"),
        ("test", "tests"),
    ] {
        let run = Project::new().run(&["doc", "--list", "--type", kind]).exits(0);
        let mut collections: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for name in run.stdout.lines().filter_map(|line| line.split(' ').next()) {
            let (collection, short) = name.rsplit_once('.').unwrap_or(("Jinja", name));
            collections.entry(collection).or_default().push(short);
        }
        for (collection, names) in collections {
            row(page, &format!("{collection}, {title}"), names);
        }
    }
}

#[test]
fn the_compatibility_page_lists_what_is_built_in() {
    let path = repository().join("docs/compatibility.md");
    let kept = std::fs::read_to_string(&path).unwrap();
    let mut page = kept.split_once(START).unwrap().0.to_owned() + START;
    terraform(&mut page);
    ansible(&mut page);
    if std::env::var_os("STEAD_REWRITE").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(page == std::fs::read_to_string(path).unwrap(), "{START}");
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
