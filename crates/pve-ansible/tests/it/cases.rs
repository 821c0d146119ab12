//! The life cycles in `tests/cases`, which the conformance suite also runs beside the real collection.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use stead_core::Source;
use stead_pve_api::{Method, Params, Path};
use stead_sandbox::{Options, Version};
use stead_template::{Dict, Value, yaml};

use crate::support::{Lab, assert_says, new_process};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

fn steps(file: &std::path::Path) -> Vec<Dict> {
    let source = Source::new(file.display().to_string(), std::fs::read_to_string(file).unwrap());
    yaml::load(&source)
        .unwrap()
        .as_list()
        .unwrap()
        .iter()
        .map(|step| step.as_dict().unwrap().clone())
        .collect()
}

type Runner = fn(&Lab, &str, &Dict, &Dict);

fn play(name: &str, task: Runner) {
    let steps = steps(&folder().join(name).with_extension("yml"));
    let setting = |name| steps[0].get("sandbox").unwrap().get(name).and_then(Value::as_int);
    let version = if setting("pve") == Some(8) { Version::Pve8 } else { Version::Pve9 };
    let lab = Lab::with(Options {
        nodes: setting("nodes").unwrap().try_into().unwrap(),
        version,
        ..Options::for_tests()
    });
    for step in &steps[1..] {
        match step.iter().next().map(|(key, value)| (key.as_str().unwrap(), value)).unwrap() {
            ("survey", _) => {}
            ("request", line) => request(&lab, line.as_str().unwrap()),
            (module, given) => task(&lab, module, given.as_dict().unwrap(), step),
        }
    }
}

fn request(lab: &Lab, line: &str) {
    let mut words = line.strip_prefix("POST /").unwrap().split(' ');
    let path = words.next().unwrap().split('/').fold(Path::default(), Path::join);
    let params: Params =
        words.next().unwrap_or_default().split('&').filter_map(|it| it.split_once('=')).collect();
    lab.client.finish(Method::Post, &path, &params, Duration::from_mins(1)).unwrap();
}

#[expect(clippy::print_stdout, reason = "a test that fails shows which task it was at")]
fn as_root(lab: &Lab, module: &str, given: &Dict, step: &Dict) {
    println!("{module} {given:?}");
    let predicted = lab.writing_nothing(|| lab.call(module, given, true));
    if let Some(text) = step.get("fails") {
        assert_says(&predicted.failure.unwrap().diagnostic.to_string(), text.as_str().unwrap());
        return;
    }
    assert!(predicted.failure.is_none(), "{predicted:?}");
    assert_eq!(predicted.changed, !module.ends_with("_info") && !step.contains_key("changed"));
    assert!(
        predicted
            .changes
            .iter()
            .all(|change| change.diff.as_ref().is_some_and(|it| it.before != it.after)),
        "{predicted:?}"
    );
    if predicted.changed {
        let made = lab.call(module, given, false);
        assert!(made.changed && made.failure.is_none(), "{made:?}");
        assert_eq!(predicted.changes, made.changes);
    }
    if !step.contains_key("once") {
        let repeat = lab.writing_nothing(|| lab.call(module, given, false));
        assert!(!repeat.changed && repeat.failure.is_none(), "{repeat:?}");
    }
}

macro_rules! cases {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            play(stringify!($name), as_root);
            play(stringify!($name), crate::privileges::as_prescribed);
        }
    )+};
}

cases!(access, ceph, cluster, containers, disks, firewall, network, nodes, pve8, storage);

#[test]
fn every_module_has_a_case() {
    let files = folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let steps = files
        .filter(|file| file.extension().is_some_and(|it| it == "yml"))
        .flat_map(|file| steps(&file));
    let used: BTreeSet<String> = steps
        .filter(|step| !step.contains_key("alone"))
        .map(|step| step.keys().next().unwrap().to_string())
        .collect();
    let registry = new_process();
    let names =
        registry.module_names().map(|name| registry.module(name).unwrap().spec.short_name());
    // The sandbox has no ACME.
    let names = names.filter(|name| !name.contains("_acme_"));
    assert_eq!(names.filter(|name| !used.contains(*name)).collect::<Vec<_>>(), [""; 0]);
}
