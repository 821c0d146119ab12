use std::path::Path;

use proptest::proptest;
use proptest::test_runner::{Config, RngSeed};

/// No `/`, and no `$NAME` or `~`, which Ansible expands in paths.
const NAME: &str = r#"-?([-'" \\\n\t;&|<>*?\[\]{}!#%=:é日]|\$\(touch ran\)|`touch ran`){1,6}"#;
const VALUE: &str = r#"([-'" \\\t;&|<>*?!#%~/é日]|\$\(touch ran\)|`touch ran`|\$HOME){1,6}"#;

/// Runs `test` on file names, and on values of one line, that a shell would misread. A
/// [`crate::Bench`] fails when it is dropped if one of them was run.
pub fn hostile(test: impl Fn(&str, &str)) {
    test("-a 'b\" $(touch ran)\n`touch ran`\\é*", "-a 'b\" $(touch ran) `touch ran`;\\é* $HOME");
    let config = Config {
        cases: 8,
        max_shrink_iters: 32,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(name in NAME, value in VALUE)| test(&name, &value));
}

pub(crate) fn has_run(folder: &Path) -> bool {
    std::fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        entry.file_name() == "ran"
            || entry.file_type().is_ok_and(|kind| kind.is_dir()) && has_run(&entry.path())
    })
}
