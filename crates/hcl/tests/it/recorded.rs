//! Every case gives what OpenTofu gave for it.

use std::path::Path;

use crate::cases;

#[test]
fn expressions_match_the_recordings() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let (mut count, mut differences) = (0, Vec::new());
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "txt") {
            continue;
        }
        for case in cases::read(&std::fs::read_to_string(path).unwrap()) {
            count += 1;
            differences.extend(case.difference(
                &folder,
                case.recorded.as_deref().unwrap_or_default(),
                true,
            ));
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(count > 1000, "only {count} cases were found");
}

#[test]
fn formatting_matches_the_recordings_and_is_stable() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/format");
    for name in ["untidy", "crlf", "unended"] {
        let read = |extension| {
            stead_core::Source::read(&folder.join(name).with_extension(extension)).unwrap()
        };
        assert_eq!(stead_hcl::format(&read("in")).unwrap(), read("out").text());
        assert_eq!(stead_hcl::format(&read("out")).unwrap(), read("out").text());
    }
}
