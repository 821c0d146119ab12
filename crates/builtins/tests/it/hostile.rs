//! Whatever a path or a value holds, it is data.

use stead_template::dict;
use stead_workbench::hostile;

use crate::Bench;

#[test]
fn files_and_text() {
    hostile(|name, value| {
        let bench = Bench::new();
        let (file, link) = (format!("{name}/{name}"), format!("{name}.link"));
        bench.converge_with("file", &dict! { "path" => name, "state" => "directory" });
        bench.converge_with(
            "copy",
            &dict! { "dest" => &file, "content" => "start\n", "validate" => "test -s %s" },
        );
        bench.converge_with("file", &dict! { "path" => &link, "src" => &file, "state" => "link" });
        bench.converge_with(
            "lineinfile",
            &dict! { "path" => &link, "line" => value, "backup" => true },
        );
        bench.converge_with(
            "blockinfile",
            &dict! { "path" => &file, "block" => value, "marker" => "{mark}" },
        );
        bench.converge_with("replace", &dict! { "path" => &file, "regexp" => "start\n" });
        bench.converge_with(
            "file",
            &dict! { "path" => name, "recurse" => true, "mode" => "u=rwX,go=" },
        );
        let expected = format!("{value}\nBEGIN\n{value}\nEND\n");
        assert_eq!(&bench.read(&file), &expected);

        let field = |module, given, name| {
            bench.succeed(module, &given, false).report.fields.get(name).cloned()
        };
        assert_eq!(
            field("slurp", dict! { "src" => &link, "armor" => false }, "content"),
            Some(expected.into())
        );
        let stat = field("stat", dict! { "path" => &link }, "stat").unwrap();
        assert_eq!(stat.get("lnk_target"), Some(&(&file).into()));
        let print = dict! { "argv" => ["printf", "%s", value], "chdir" => name, "expand_argument_vars" => false };
        assert_eq!(field("command", print, "stdout"), Some(value.into()));

        bench.converge_with(
            "copy",
            &dict! { "src" => &file, "dest" => "copy", "remote_src" => true },
        );
        bench
            .converge_with("fetch", &dict! { "src" => &file, "dest" => "fetched", "flat" => true });
        for path in [link.as_str(), name] {
            bench.converge_with("file", &dict! { "path" => path, "state" => "absent" });
        }
        assert_eq!(bench.sh("ls -A"), "copy\nfetched\n");
    });
}
