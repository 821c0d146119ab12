//! Whatever a path or a value holds, it is data.

use stead_host::quote;
use stead_template::{Value, dict};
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

#[test]
fn finding_assembling_and_downloading() {
    hostile(|name, value| {
        let bench = Bench::new();
        let file = format!("{name}/{name}");
        bench.converge_with(
            "ini_file",
            &dict! { "path" => &file, "option" => "k", "value" => value.trim() },
        );
        let text = bench.read(&file);
        assert!(text.contains(value.trim()), "{text}");
        bench
            .converge_with("assemble", &dict! { "src" => name, "dest" => format!("{name}.whole") });
        assert_eq!(bench.read(&format!("{name}.whole")), text);

        let run = |module, given| Value::from(bench.succeed(module, &given, false).report.fields);
        let found =
            run("find", dict! { "paths" => [name], "contains" => "k =", "get_checksum" => true });
        let found = &found.get("files").unwrap().as_list().unwrap()[0];
        assert_eq!(found.get("path"), Some(&(&file).into()));
        run("copy", dict! { "src" => name, "dest" => "copy", "remote_src" => true });
        assert_eq!(bench.read(&format!("copy/{file}")), text);
        run("wait_for", dict! { "path" => &file, "search_regex" => "^k", "timeout" => 0 });
        let made = run("tempfile", dict! { "path" => name, "prefix" => name });
        assert!(bench.path(made.get("path").unwrap().as_str().unwrap()).is_file());

        let url = url::Url::from_file_path(bench.path(&file)).unwrap();
        let checksum = format!("sha1:{}", found.get("checksum").unwrap());
        let download = dict! { "url" => url.as_str(), "dest" => format!("{name}.got"), "checksum" => checksum };
        bench.converge_with("get_url", &download);
        assert_eq!(bench.read(&format!("{name}.got")), text);

        bench.write(&format!("{name}.sh"), "printf %s \"$1\"");
        let line = format!("{} {}", quote(&format!("{name}.sh")), quote(value));
        assert_eq!(
            run("script", dict! { "cmd" => line, "chdir" => name }).get("stdout"),
            Some(&value.into())
        );
    });
}
