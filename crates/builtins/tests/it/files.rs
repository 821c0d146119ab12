use stead_template::Value;

use crate::{Bench, args};

#[test]
fn file_makes_changes_and_removes() {
    let bench = Bench::new();
    bench.converge("file", "path: ~/a/b/c/, state: directory, mode: '0750'");
    assert_eq!([bench.mode("a"), bench.mode("a/b/c")], [0o750; 2]);
    bench.converge(
        "file",
        "path: a/f, state: touch, mode: u=rw, access_time: preserve, modification_time: preserve",
    );
    bench.converge("file", "path: $HOME/a/f, modification_time: '202001020304.05'");
    bench.converge("file", "path: a, state: directory, recurse: true, mode: 'u=rwX,go='");
    assert_eq!([bench.mode("a/b"), bench.mode("a/f")], [0o700, 0o600]);
    bench.converge("file", "path: hard, src: a/f, state: hard");
    bench.converge("file", "path: link, src: a, state: link");
    bench.converge("file", "path: link, src: a/b, state: link");
    assert_eq!(bench.sh("readlink link; ls a"), "a/b\nb\nf\n");
    bench.converge("file", "path: link/, state: absent");
    assert!(bench.path("a/b/c").exists());
    bench.converge("file", "path: a, state: absent");
}

#[test]
fn file_refuses_what_would_lose_data() {
    let bench = Bench::new();
    bench.sh("mkdir d; echo kept >d/f");
    assert!(
        bench.refusal("file", "path: d/f, src: ., state: link").contains("refusing to convert")
    );
    assert!(
        bench.refusal("file", "path: d, src: ., state: link, force: true").contains("not empty")
    );
    assert!(
        bench.refusal("file", "path: d/f, state: directory").contains("already exists as a file")
    );
    assert!(bench.refusal("file", "path: l, src: none, state: link").contains("does not exist"));
    assert!(bench.refusal("file", "path: d/f, mode: rwx").contains("not a file mode"));
    assert!(
        bench
            .refusal("file", "path: e, state: directory, owner: no-such-user")
            .contains("no-such-user")
    );
    // In check mode, so that a broken guard can do no harm.
    for path in ["", "/", "//", "/.", "./"] {
        let outcome = bench.outcome("file", &args("state: absent").with("path", path), true);
        assert!(outcome.failure.unwrap().message().starts_with("refusing to remove"), "{path}");
    }
}

#[test]
fn copy_keeps_the_mode_and_makes_a_backup() {
    let bench = Bench::new();
    bench.sh("echo old >f; chmod 604 f");
    let outcome = bench.converge("copy", r#"dest: f, content: "new\n", backup: true"#);
    let diff = outcome.changes[0].diff.as_ref().unwrap();
    assert_eq!((diff.before.as_str(), diff.after.as_str()), ("old\n", "new\n"));
    assert_eq!((bench.read("f").as_str(), bench.mode("f")), ("new\n", 0o604));
    assert_eq!(
        bench.read(outcome.report.fields.get("backup_file").unwrap().as_str().unwrap()),
        "old\n"
    );
    bench.converge("copy", r#"dest: f, content: "new\n", mode: 0600"#);
    assert!(!bench.succeed("copy", &args("dest: f, content: other, force: false"), false).changed);
}

#[test]
fn a_write_that_fails_leaves_the_old_file() {
    let bench = Bench::new();
    bench.write("f", "old");
    assert_eq!(
        bench.refusal("copy", "dest: f, content: bad, validate: grep -q good %s"),
        "failed to validate"
    );
    assert!(bench.refusal("copy", "dest: f, content: bad, validate: 'true'").contains("%s"));
    assert!(bench.refusal("copy", "dest: none/f, content: x").contains("does not exist"));
    bench.converge("copy", "dest: f, content: good, validate: grep -q good %s");

    // A `cat` that stops early stands in for a full disk and for a cut connection.
    bench.sh(r#"mkdir bin; printf '#!/bin/sh\n[ $# = 0 ] || exec /bin/cat "$@"\nhead -c 2' >bin/cat; chmod +x bin/cat"#);
    assert!(bench.refusal("copy", "dest: f, content: longer").contains("cut short"));
}

#[test]
fn copy_streams_files_and_trees() {
    let bench = Bench::new();
    bench.sh("mkdir -p files/tree/sub/empty; head -c 300000 /dev/urandom >files/tree/sub/big
              echo small >files/tree/small; chmod 710 files/tree/small");
    bench.converge("copy", "src: tree, dest: one, directory_mode: '0700'");
    bench.converge("copy", "src: tree/, dest: two/deep, mode: preserve");
    bench.converge("copy", "src: tree/small, dest: three/");
    bench.converge("copy", "src: one/tree/sub/big, dest: three, remote_src: true");
    bench.sh("diff -r files/tree one/tree; diff -r files/tree two/deep; cmp three/big files/tree/sub/big");
    assert_eq!([bench.mode("one/tree/sub"), bench.mode("two/deep/small")], [0o700, 0o710]);

    bench.write("files/secret", "$ANSIBLE_VAULT;1.1;AES256\n00\n");
    assert!(bench.refusal("copy", "src: secret, dest: s").contains("cannot decrypt"));
}

#[test]
fn copy_replaces_a_link_unless_it_is_to_follow() {
    let bench = Bench::new();
    bench.sh("echo old >target; ln -s target link");
    bench.converge("copy", "dest: link, content: one, follow: true");
    bench.converge("copy", "dest: link, content: two");
    assert_eq!([bench.read("target"), bench.read("link")], ["one", "two"]);
}

#[test]
fn stat_slurp_and_fetch_read() {
    let bench = Bench::new();
    bench.sh("printf abc >f; chmod 640 f; ln -s f link");
    let stat =
        |text: &str, name: &str| bench.result("stat", text).get("stat").unwrap().get(name).cloned();
    // The first test vector of FIPS 180.
    assert_eq!(
        stat("path: f", "checksum"),
        Some("a9993e364706816aba3e25717850c26c9cd0d89d".into())
    );
    assert_eq!(stat("path: link, follow: true", "mode"), Some("0640".into()));
    assert_eq!(stat("path: link", "lnk_target"), Some("f".into()));
    assert_eq!(stat("path: none/f", "exists"), Some(Value::Bool(false)));
    assert_eq!(bench.result("slurp", "src: link").get("content"), Some(&"YWJj".into()));
    assert_eq!(bench.refusal("slurp", "src: none"), "File not found: none");

    bench.converge("fetch", "src: f, dest: out");
    bench.converge("fetch", "src: f, dest: flat/, flat: true");
    assert_eq!([bench.read("out/here/f"), bench.read("flat/f")], ["abc"; 2]);
    assert!(bench.refusal("fetch", "src: out/../f, dest: out").contains("outside `dest`"));
}

#[test]
fn find_searches_a_file_that_is_too_large_to_fetch() {
    let bench = Bench::new();
    bench.sh("head -c 70000000 /dev/zero >large; printf '\\nneedle\\n' >>large; echo hay >small");
    let found = bench.result("find", "paths: ., contains: needle");
    assert_eq!(found.get("matched"), Some(&1.into()));
}

#[test]
fn a_new_file_that_cannot_have_its_owner_does_not_stay() {
    let bench = Bench::new();
    bench.stand_in("chown", "exit 1");
    bench.refusal("file", "path: new, state: touch, owner: '4242'");
}
