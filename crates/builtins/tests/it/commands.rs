use stead_template::Value;

use crate::{Bench, args};

#[test]
fn command_has_no_shell_but_expands_variables() {
    let bench = Bench::new();
    let stdout = |module, text| bench.result(module, text).get("stdout").unwrap().to_string();
    let home = bench.sh(r#"printf %s "$HOME""#);
    assert_eq!(
        stdout("command", "cmd: echo ~/a $HOME $UNSET * | `b`"),
        format!("{home}/a {home} $UNSET * | `b`")
    );
    assert_eq!(stdout("command", "argv: [echo, $HOME], expand_argument_vars: false"), "$HOME");
    assert_eq!(stdout("shell", "cmd: tr a b | wc -l | tr -d ' ', stdin: a"), "1");
    assert_eq!(stdout("shell", "cmd: pwd, chdir: /"), "/");
    assert_eq!(stdout("raw", "cmd: echo a"), "a\n");
}

#[test]
fn failures_give_the_status() {
    let bench = Bench::new();
    for (module, text, rc, changed) in
        [("shell", "cmd: exit 127", 127, true), ("command", "cmd: export A=1", 2, false)]
    {
        let outcome = bench.outcome(module, &args(text), false);
        assert!(outcome.failure.is_some());
        assert_eq!(
            (outcome.report.fields.get("rc"), outcome.changed),
            (Some(&Value::Int(rc)), changed)
        );
    }
    assert!(
        bench
            .refusal("shell", "cmd: touch ran, chdir: none, creates: x")
            .contains("change directory")
    );
}

#[test]
fn guards_make_a_command_predictable() {
    let bench = Bench::new();
    assert!(bench.succeed("command", &args("cmd: touch never"), true).skipped);
    bench.converge("command", "cmd: touch 'a b.done', creates: 'a b.*'");
    bench.converge("shell", "cmd: rm *.done, removes: '~/*.done'");
}

#[test]
fn facts_follow_the_subset_and_the_filter() {
    let bench = Bench::new();
    bench.sh(r#"mkdir facts; echo '{"a": 1}' >facts/j.fact; printf '[s]\nK = v\n' >facts/i.fact"#);
    let facts = bench.result(
        "setup",
        "gather_subset: ['!min', local, env], fact_path: facts, filter: [local, ansible_*os*]",
    );
    let expected = args("ansible_local: {i: {s: {k: v}}, j: {a: 1}}");
    assert_eq!(facts.get("ansible_facts"), Some(&expected.into()));
    assert!(bench.refusal("setup", "gather_subset: netwrok").contains("`netwrok`"));
}
