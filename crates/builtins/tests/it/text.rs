use stead_core::parallel_map;

use crate::{Bench, args};

#[test]
fn edits_keep_the_form_in_which_a_file_was_saved() {
    let forms: [(&[u8], &[u8]); 4] = [
        (b"a=1\nb=1\n", b"a=2\nb=1\nc\n"),
        (b"a=1\r\nb=1\r\n", b"a=2\r\nb=1\r\nc\r\n"),
        (b"\xef\xbb\xbfa=1\nb=1", b"\xef\xbb\xbfa=2\nb=1\nc\n"),
        (b"a=1\nb=caf\xe9\n", b"a=2\nb=caf\xe9\nc\n"),
    ];
    let bench = Bench::new();
    for (before, after) in forms {
        bench.write("f", before);
        bench.converge("replace", "path: f, regexp: '^(a)=1$', replace: '\\1=2'");
        bench.converge("lineinfile", "path: f, line: c");
        assert_eq!(std::fs::read(bench.path("f")).unwrap(), after);
    }
}

#[test]
fn lines_and_blocks_come_and_go() {
    let bench = Bench::new();
    assert!(bench.refusal("lineinfile", "path: d/f, line: b").contains("does not exist"));
    bench.converge("lineinfile", "path: d/f, line: b, create: true, mode: '0600'");
    bench.sh("ln -s d/f link");
    bench.converge("lineinfile", "path: link, line: a, insertbefore: ^b");
    bench.converge("blockinfile", "path: link, block: x, marker: '# {mark}', insertafter: ^a");
    bench.converge("blockinfile", "path: link, block: z, marker: '# {mark}'");
    assert_eq!(
        (bench.read("d/f").as_str(), bench.mode("d/f")),
        ("a\n# BEGIN\nz\n# END\nb\n", 0o600)
    );
    bench.converge("blockinfile", "path: link, marker: '# {mark}', state: absent");
    bench.converge("lineinfile", "path: link, regexp: ^a, state: absent");
    assert_eq!(bench.read("d/f"), "b\n");
    assert!(bench.refusal("lineinfile", "path: link, regexp: '(', line: x").contains("`regexp`"));
}

#[test]
fn hosts_that_edit_one_file_lose_no_line() {
    let bench = Bench::new();
    let add = |n: u32| {
        bench.succeed("lineinfile", &args(&format!("path: f, line: n{n}, create: true")), false)
    };
    parallel_map(0..12, 6, |n| add(n).changed);
    assert_eq!(bench.read("f").lines().count(), 12);
}

#[test]
fn authorized_keys_are_matched_by_the_key_itself() {
    let bench = Bench::new();
    // An `id` that knows the user even where the tests run under an id with no name.
    bench.sh(r#"mkdir bin; printf '#!/bin/sh\nexec /usr/bin/id "$1"' >bin/id; chmod +x bin/id"#);
    let task = |rest: &str| format!("user: me, path: .ssh/keys, {rest}");
    bench.converge("authorized_key", &task(r#"key: "ssh-rsa AAAA one\nssh-rsa BBBB two""#));
    assert_eq!([bench.mode(".ssh"), bench.mode(".ssh/keys")], [0o700, 0o600]);
    bench.converge("authorized_key", &task("key: ssh-rsa AAAA new, key_options: no-pty"));
    assert_eq!(bench.read(".ssh/keys"), "ssh-rsa BBBB two\nno-pty ssh-rsa AAAA new\n");
    bench.converge("authorized_key", &task("key: ssh-rsa BBBB, state: absent"));
    bench.converge("authorized_key", &task("key: ssh-rsa CCCC three, exclusive: true"));
    assert_eq!(bench.read(".ssh/keys"), "ssh-rsa CCCC three\n");
    let message = bench.refusal("authorized_key", &task("key: secret text, exclusive: true"));
    assert_eq!(message, "line 1 of `key` is no public key");
    assert!(bench.refusal("authorized_key", &task("key: '', exclusive: true")).contains("no key"));
}
