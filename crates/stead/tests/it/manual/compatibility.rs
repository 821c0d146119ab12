//! Writes the lists of the compatibility page from the binary, and from the cases of the tests.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use super::repository;
use crate::support::Project;

const START: &str = "<!-- The rest is generated: STEAD_REWRITE=1 cargo test manual -->\n";

/// The text of the cases that the real tool runs too.
struct Cases(String);

impl Cases {
    fn of(folders: &[&str], extensions: &[&str]) -> Self {
        fn gather(path: &Path, extensions: &[&str], text: &mut String) {
            if let Ok(entries) = path.read_dir() {
                entries.for_each(|entry| gather(&entry.unwrap().path(), extensions, text));
            } else if extensions.iter().any(|it| path.to_string_lossy().ends_with(it)) {
                let whole = std::fs::read_to_string(path).unwrap();
                let shared = whole.split("\n- ").filter(|task| !task.contains("\n  alone:"));
                text.extend(shared.flat_map(|part| [part, "\n"]));
            }
        }
        let mut text = String::new();
        for folder in folders {
            gather(&repository().join(folder), extensions, &mut text);
        }
        Self(text)
    }

    /// Whether `name` stands as a word, between one of `before` and one of `after`. None means any.
    fn use_it(&self, name: &str, before: &[&str], after: &[&str]) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        self.0.match_indices(name).any(|(at, _)| {
            let (left, right) = (&self.0[..at], &self.0[at + name.len()..]);
            let lead = left.trim_end_matches(|c| is_word(c) || c == '.').trim_end();
            !left.ends_with(is_word)
                && !right.starts_with(is_word)
                && (before.is_empty()
                    || before.iter().any(|it| lead.ends_with(it) || left.trim_end().ends_with(it)))
                && (after.is_empty() || after.iter().any(|it| right.starts_with(it)))
        })
    }
}

fn rows(page: &mut String, title: &str, mut names: Vec<&str>, is_compared: impl Fn(&str) -> bool) {
    names.sort_unstable();
    let (compared, others): (Vec<&str>, _) = names.iter().partition(|name| is_compared(name));
    if !names.is_empty() {
        let _ = writeln!(page, "\n**{title}** ({})\n", names.len());
    }
    for (label, names) in [("Compared", compared), ("Others", others)] {
        if !names.is_empty() {
            let _ = writeln!(page, "- {label}: `{}`", names.join("`, `"));
        }
    }
}

fn terraform(page: &mut String) {
    page.push_str("\n## Built in, for Terraform files\n");
    let cases =
        Cases::of(&["crates/hcl/tests/cases", "crates/stead/tests/terraform"], &[".txt", ".case"]);
    rows(page, "Functions", stead_hcl::function_names().collect(), |it| {
        cases.use_it(it, &[], &["("])
    });
    let utilities = stead_utility::register(
        stead_provider::Registry::default(),
        &stead_utility::Reach::Everything,
    );
    let mut sources: Vec<&str> = utilities.built_in().collect();
    sources.sort_unstable();
    // Telmate's provider has two dialects, which the version chooses.
    let proxmox = [
        (
            "bpg/proxmox",
            "",
            &["containers", "files", "lookups", "objects", "services", "settings", "vms"][..],
            "proxmox",
        ),
        ("telmate/proxmox", "2.9.14", &["containers", "vms"], "telmate2"),
        ("telmate/proxmox", "3.0.2-rc09", &["containers", "guest", "vms"], "telmate3"),
    ];
    for (source, version, files, family) in proxmox {
        let files: Vec<String> = files.iter().map(|it| format!("{family}_{it}.tf")).collect();
        let files: Vec<&str> = files.iter().map(String::as_str).collect();
        provider(page, source, version, &Cases::of(&["crates/stead/tests/cases"], &files));
    }
    let cases = Cases::of(&["crates/stead/tests/providers"], &[".case"]);
    for source in sources {
        provider(page, source, "", &cases);
    }
}

fn provider(page: &mut String, source: &str, version: &str, cases: &Cases) {
    let pin = if version.is_empty() { String::new() } else { format!(", version = \"{version}\"") };
    let requirement = format!(
        "terraform {{\nrequired_providers {{\np = {{ source = \"{source}\"{pin} }}\n}}\n}}\n"
    );
    let run = Project::new()
        .write("main.tf", requirement)
        .run(&["providers", "schema", "-json"])
        .exits(0);
    let schemas: Value = serde_json::from_str(&run.stdout).unwrap();
    let schema = schemas["provider_schemas"].as_object().unwrap().values().next().unwrap();
    for (kind, key, block) in [
        ("resources", "resource_schemas", "resource \""),
        ("data sources", "data_source_schemas", "data \""),
    ] {
        let names = schema[key].as_object().into_iter().flatten().map(|it| it.0.as_str()).collect();
        // bpg has a long and a short name for most types.
        let is_compared = |name: &str| {
            let short = name.replace("virtual_environment_", "");
            let long = short.replacen("proxmox_", "proxmox_virtual_environment_", 1);
            let is_same = |other: &&String| {
                schema[key][other.as_str()]["block"] == schema[key][name]["block"]
            };
            [&short, &long]
                .into_iter()
                .filter(is_same)
                .any(|it| cases.use_it(it, &[block], &["\""]))
        };
        rows(
            page,
            &format!("{}, {kind}", format!("{source} {version}").trim()),
            names,
            is_compared,
        );
    }
}

fn ansible(page: &mut String) {
    page.push_str("\n## Built in, for playbooks\n");
    let folders = [
        "xtask/src/conformance",
        "bench",
        "crates/pve-ansible/tests/cases",
        "crates/stead/tests/ansible",
        "crates/template/tests/cases",
    ];
    let cases = Cases::of(&folders, &[".yml", ".case", ".txt"]);
    let kinds: [(_, _, &[&str], &[&str]); 5] = [
        ("module", "modules", &[], &[":"]),
        ("inventory", "inventories", &["plugin:"], &[]),
        ("lookup", "lookups", &["('", "(\"", "with_"], &[]),
        ("filter", "filters", &["|", "map('"], &[]),
        ("test", "tests", &[" is", " not", "select('"], &[]),
    ];
    for (kind, title, before, after) in kinds {
        let run = Project::new().run(&["doc", "--list", "--type", kind]).exits(0);
        let names: Vec<&str> =
            run.stdout.lines().filter_map(|line| line.split(' ').next()).collect();
        let mut collections: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for name in &names {
            let (collection, short) = name.rsplit_once('.').unwrap_or(("Jinja", name));
            collections.entry(collection).or_default().push(short);
        }
        for (collection, names) in collections {
            let is_compared = |name: &str| {
                cases.use_it(name, before, after)
                    || kind == "lookup" && cases.use_it(&format!("with_{name}"), &[], &[":"])
            };
            rows(page, &format!("{collection}, {title}"), names, is_compared);
        }
        if kind == "module" {
            gaps(page, &names);
        }
    }
}

fn gaps(page: &mut String, modules: &[&str]) {
    page.push_str("\n**Arguments and choices that are refused**\n\n");
    let run = Project::new().run(&[&["doc", "--json"], modules].concat()).exits(0);
    let all: BTreeMap<String, Value> = serde_json::from_str(&run.stdout).unwrap();
    let texts = |list: &Value| -> Vec<String> {
        list.as_array().into_iter().flatten().map(|it| it.as_str().unwrap().to_owned()).collect()
    };
    for (module, about) in all {
        let mut refused = texts(&about["doc"]["unsupported"]);
        for (name, option) in about["doc"]["options"].as_object().into_iter().flatten() {
            refused.extend(
                texts(&option["unsupported_choices"]).iter().map(|it| format!("{name}: {it}")),
            );
        }
        if !refused.is_empty() {
            let _ = writeln!(page, "- {module}: `{}`", refused.join("`, `"));
        }
    }
}

#[test]
fn the_page_lists_what_is_built_in() {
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
