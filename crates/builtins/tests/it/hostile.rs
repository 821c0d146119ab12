//! Whatever a path or a value holds, it is data.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stead_template::dict;

use crate::Bench;

/// No `/`, and no `$NAME` or `~`, which Ansible expands in paths.
const NAME: &str = r#"-?([-'" \\\n\t;&|<>*?\[\]{}!#%=:é日]|\$\(touch ran\)|`touch ran`){1,6}"#;
const VALUE: &str = r#"([-'" \\\t;&|<>*?!#%~/é日]|\$\(touch ran\)|`touch ran`|\$HOME){1,6}"#;

#[test]
fn paths_and_values_stay_data() {
    let config = Config {
        cases: 10,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(name in NAME, value in VALUE)| {
        let bench = Bench::new();
        let (file, link) = (format!("{name}/{name}"), format!("{name}.link"));
        bench.converge_with("file", &dict! { "path" => &name, "state" => "directory" });
        bench.converge_with("copy", &dict! { "dest" => &file, "content" => "start\n", "validate" => "test -s %s" });
        bench.converge_with("file", &dict! { "path" => &link, "src" => &file, "state" => "link" });
        bench.converge_with("lineinfile", &dict! { "path" => &link, "line" => &value, "backup" => true });
        bench.converge_with("blockinfile", &dict! { "path" => &file, "block" => &value, "marker" => "{mark}" });
        bench.converge_with("replace", &dict! { "path" => &file, "regexp" => "start\n" });
        bench.converge_with("file", &dict! { "path" => &name, "recurse" => true, "mode" => "u=rwX,go=" });
        let expected = format!("{value}\nBEGIN\n{value}\nEND\n");
        prop_assert_eq!(&bench.read(&file), &expected);

        let field = |module, given, name| bench.succeed(module, &given, false).report.fields.get(name).cloned();
        prop_assert_eq!(field("slurp", dict! { "src" => &link, "armor" => false }, "content"), Some(expected.into()));
        let stat = field("stat", dict! { "path" => &link }, "stat").unwrap();
        prop_assert_eq!(stat.get("lnk_target"), Some(&(&file).into()));
        let print = dict! { "argv" => ["printf", "%s", &value], "chdir" => &name, "expand_argument_vars" => false };
        prop_assert_eq!(field("command", print, "stdout"), Some((&value).into()));

        bench.converge_with("copy", &dict! { "src" => &file, "dest" => "copy", "remote_src" => true });
        bench.converge_with("fetch", &dict! { "src" => &file, "dest" => "fetched", "flat" => true });
        prop_assert!(!bench.path(&name).join("ran").exists());
        for path in [&link, &name] {
            bench.converge_with("file", &dict! { "path" => path, "state" => "absent" });
        }
        prop_assert_eq!(bench.sh("ls -A"), "copy\nfetched\n");
    });
}
