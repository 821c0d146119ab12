//! Each case in `tests/terraform` must go as it did with OpenTofu.

use std::path::Path;

use super::transcript;
use crate::support::{Project, Run};

fn compare(topic: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/terraform");
    let read = |extension| {
        transcript::split(
            &std::fs::read_to_string(folder.join(topic).with_extension(extension)).unwrap(),
        )
    };
    let (cases, recorded) = (read("cases"), read("expected"));
    assert!(!cases.is_empty() && cases.len() == recorded.len(), "record the cases again");
    let mut differences = Vec::new();
    for (case, expected) in cases.iter().zip(recorded) {
        let project = Project::new();
        let stead = |_, args: &[&str]| {
            let run = Run::of(&mut project.command(args));
            assert!(!run.stderr.contains("panicked"), "{case}\n{run}");
            Ok((run.code.unwrap(), run.stdout))
        };
        let actual = transcript::run(case, project.root(), &stead).unwrap();
        if actual != expected {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            let name = case.lines().next().unwrap();
            differences.push(format!("{name}\n{}", diff.unified_diff().context_radius(2)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

macro_rules! topics {
    ($($topic:ident),*) => {$(
        #[test]
        fn $topic() {
            compare(stringify!($topic));
        }
    )*};
}

topics!(
    checks,
    commands,
    ephemeral,
    files,
    json,
    lifecycle,
    modules,
    provisioners,
    refactoring,
    resources,
    sensitive,
    variables
);
