//! Whatever a path or a value holds, it reaches the program as one word. These are stand-ins.

use stead_template::{Dict, dict};
use stead_workbench::{Bench, hostile};

/// Runs a task, and expects a call of `program` with an argument that ends in each of `words`.
fn passes(bench: &Bench, module: &str, task: &Dict, program: &str, words: &[&str]) {
    bench.succeed(module, task, false);
    let calls = bench.calls(program);
    let has_all = |call: &Vec<String>| {
        words.iter().all(|word| call.iter().any(|other| other.ends_with(word)))
    };
    assert!(calls.iter().any(has_all), "{module}: {words:?} in {calls:?}");
}

#[test]
fn sources_and_builds() {
    hostile(|name, value| {
        let (bench, word) = (crate::bench(), format!("x{value}"));
        std::fs::create_dir(bench.path(name)).unwrap();
        bench.stand_in("git", r#"[ $1 != clone ] || { shift $(($# - 1)); mkdir "$1"; }"#);
        let task = dict! { "repo" => &word, "dest" => format!("{name}/{name}"), "version" => &word, "key_file" => name };
        passes(&bench, "git", &task, "git", &["clone", &word, name]);
        let task = dict! { "name" => value, "value" => name, "scope" => "file", "file" => name };
        passes(&bench, "git_config", &task, "git", &["--replace-all", value, name]);
        bench.stand_in("svn", "");
        let task = dict! { "repo" => value, "dest" => format!("{name}.wc"), "password" => "hush", "username" => value };
        passes(&bench, "subversion", &task, "svn", &["checkout", value]);
        assert!(!format!("{:?}", bench.calls("svn")).contains("hush"));
        bench.stand_in("gmake", r#"[ "$1" != -q ]"#);
        let task = dict! { "chdir" => name, "target" => value, "params" => dict! { "V" => name } };
        passes(&bench, "make", &task, "gmake", &[value, name]);
        bench.stand_in("terraform", "");
        let task = dict! { "project_path" => name, "variables" => dict! { "v" => value }, "state_file" => name };
        passes(&bench, "terraform", &task, "terraform", &["plan", value, name]);
    });
}

#[test]
fn packages_and_processes() {
    hostile(|name, value| {
        let (bench, word) = (crate::bench(), format!("x{value}"));
        for program in ["npm", "zypper"] {
            bench.stand_in(program, "");
        }
        passes(
            &bench,
            "npm",
            &dict! { "name" => &word, "path" => name },
            "npm",
            &["install", &word],
        );
        passes(&bench, "zypper", &dict! { "name" => [value] }, "zypper", &["install", value]);
        let task = dict! { "name" => &word, "repo" => &word, "description" => name };
        passes(&bench, "zypper_repository", &task, "zypper", &["addrepo", &word, name]);
        bench.stand_in("supervisorctl", "");
        let task =
            dict! { "name" => "p", "state" => "present", "config" => name, "username" => value };
        passes(&bench, "supervisorctl", &task, "supervisorctl", &["add", name, value]);
    });
}

#[test]
fn disks() {
    hostile(|name, value| {
        let (bench, word) = (crate::disks::bench(), format!("x{value}"));
        bench.write(name, "");
        bench.stand_in("blkid", "exit 2");
        passes(
            &bench,
            "filesystem",
            &dict! { "dev" => name, "fstype" => "ext4", "uuid" => value },
            "mkfs.ext4",
            &[name, value],
        );
        let label = value.replace('"', "");
        let task = dict! { "device" => name, "number" => 1, "state" => "present", "label" => "gpt", "name" => format!("x{label}") };
        passes(&bench, "parted", &task, "parted", &[name, &format!("\"x{label}\"")]);
        passes(
            &bench,
            "lvg",
            &dict! { "vg" => &word, "pvs" => [name] },
            "vgcreate",
            &[&word, name],
        );
        passes(
            &bench,
            "lvol",
            &dict! { "vg" => "g", "lv" => name, "size" => "4m" },
            "lvcreate",
            &[name],
        );
    });
}

#[test]
fn keys() {
    hostile(|name, value| {
        let bench = crate::bench();
        let line = format!("h ssh-ed25519 AAAA {value}");
        bench
            .converge_with("known_hosts", &dict! { "name" => "h", "key" => &line, "path" => name });
        assert_eq!(bench.read(name).trim(), line.trim());
        bench.stand_in(
            "ssh-keygen",
            r#"for last; do :; done; case $* in *-t*) touch "$last" "$last.pub" ;; esac"#,
        );
        let task =
            dict! { "path" => format!("{name}.key"), "comment" => value, "passphrase" => "hush" };
        passes(&bench, "openssh_keypair", &task, "ssh-keygen", &["rsa", value]);
        assert!(!format!("{:?}", bench.calls("ssh-keygen")).contains("hush"));
    });
}
