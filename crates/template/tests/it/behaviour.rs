//! What a comparison of results cannot show: messages, laziness, trust and limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stead_core::{Diagnostic, Source};
use stead_template::{Checker, Dict, RenderOptions, Templar, Value, Vars, crypt, dict};

use crate::support::{World, load, trusted};

fn resolve(vars: &Dict, template: &str) -> String {
    match Templar::new(vars).with_lookups(&World).resolve(&trusted(template)) {
        Ok(value) => value.to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn an_undefined_name_has_its_place_and_the_nearest_name() {
    let vars = load(
        "port: 1\nsite: {domain: x}\na: |\n  é {{ port }}\n  {{ prot + 1 }}\nb: '{{ site.domian.c }}'",
    );
    assert_eq!(
        resolve(&vars, "{{ a }}"),
        "vars.yml:5:6: 'prot' is undefined\nhint: did you mean `port`?"
    );
    assert_eq!(
        resolve(&vars, "x{{ b | upper }}"),
        "vars.yml:6:13: a value of type dict has no attribute 'domian'\nhint: did you mean `domain`?"
    );
    let file = Source::new("a.j2", "#jinja2: trim_blocks: False\r\na\r\n{{ port | upper(1) }}");
    let error = Templar::new(&vars).render(&file, &RenderOptions::default()).unwrap_err();
    assert_eq!(error.to_string(), "a.j2:3:11: `upper`: too many arguments: it takes at most 0");
}

#[test]
fn data_is_never_run() {
    let vars = dict! { "out" => "{{ 1 / 0 }}", "test" => "1 / 0", "json" => r#"["{{ 1 / 0 }}"]"# };
    for template in [
        "{{ out }}",
        "{{ lookup('vars', 'out') }}",
        "{{ (json | from_yaml)[0] }}",
        "{{ '{{ 1 / 0 }}' }}",
    ] {
        let result = Templar::new(&vars).with_lookups(&World).resolve(&trusted(template)).unwrap();
        assert_eq!(result, "{{ 1 / 0 }}");
        assert!(!result.has_templates());
    }
    let error = Templar::new(&vars).condition(&trusted("{{ test }}")).unwrap_err();
    assert!(error.to_string().starts_with("case:1:1: computed text is never run"), "{error}");
}

struct Hosts(AtomicUsize);

impl Vars for Hosts {
    fn get(&self, name: &str) -> Option<Value> {
        self.0.fetch_add(1, Ordering::Relaxed);
        let vars = load("url: 'http://{{ host }}'\nbad: '{{ nope }}'").with("host", name);
        (name != "gone").then(|| Value::scope(Arc::new(vars)))
    }

    fn names(&self) -> Vec<String> {
        ["a", "b", "c"].map(String::from).into()
    }
}

#[test]
fn another_hosts_variables_are_fetched_singly_and_resolved_as_its_own() {
    let hosts = Arc::new(Hosts(AtomicUsize::new(0)));
    let vars = dict! { "host" => "me", "hostvars" => Value::lazy(hosts.clone()) };
    assert_eq!(
        resolve(&vars, "{{ ['b'] | map('extract', hostvars, 'url') }} {{ hostvars | length }}"),
        "['http://b'] 3"
    );
    assert_eq!(hosts.0.load(Ordering::Relaxed), 1);
    assert_eq!(resolve(&vars, "{{ hostvars.values() | map(attribute='url') | last }}"), "http://c");
    assert_eq!(
        resolve(
            &vars,
            "{{ hostvars.gone.url | d(1) }}{{ hostvars.a.bad | d(2) }}{{ 'a' in hostvars }}"
        ),
        "12True"
    );
    assert!(resolve(&vars, "{{ hostvars.a }}").contains("'nope' is undefined"));
}

#[test]
fn mistakes_are_found_without_running_anything() {
    let vars = load(
        "a: ['{{ x | defualt(1) }}', \"{{ x | select('od') }}\"]\nb: '{{ q(\"nope\") }}'\nc: '{{ 1 + }}'\nd: x is nope",
    );
    let refuse =
        |name: &str, _: &stead_core::Span| Err(Diagnostic::error(format!("no lookup {name}")));
    let checker = Checker::new(&refuse);
    assert_eq!(
        checker.value(&vars.clone().into()).to_string(),
        "vars.yml:1:13: the filter `defualt` is unknown or not supported yet\nhint: did you mean `default`?\n\
         vars.yml:1:44: the test `od` is unknown or not supported yet\nhint: did you mean `odd`?\n\
         vars.yml:2:10: no lookup nope\n\
         vars.yml:3:12: invalid template: unexpected end of variable block"
    );
    assert!(
        checker.condition(vars.get("d").unwrap()).to_string().starts_with("vars.yml:4:9: the test")
    );
}

#[test]
fn runaway_templates_end_in_an_error() {
    let vars = load("a: '{{ b }}'\nb: 'x{{ a }}'\nc: \"{{ lookup('vars', 'c') }}\"");
    for (template, expected) in [
        ("{{ a }}", "vars.yml:1:4: this variable is defined in terms of itself"),
        ("{{ c }}", "defined in terms of itself"),
        ("{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}", "nested too deeply"),
        ("{{ range(10 ** 12) }}", "longer than"),
        ("{{ 'a' * 10 ** 12 }}", "longer than"),
        ("{{ range(20) | permutations }}", "longer than"),
        ("{{ 2 ** 64 }}", "does not fit 64 bits"),
        ("x{{ '/w==' | b64decode }}", "binary data"),
        ("{{ '/w==' | b64decode | upper }}", "binary data"),
        ("{{ ('x' * 10 ** 6) | replace('x', 'y' * 10 ** 6) }}", "over 256 MiB"),
        ("{{ range(1000) | join('y' * 10 ** 6) }}", "over 256 MiB"),
        ("{{ 1 | json_query('(' * 10 ** 5) }}", "more than 200 steps"),
        (&format!("{{{{ 1{} }}}}", "|f(1,2)".repeat(100_000)), "is too long"),
        (&format!("{{{{ {}1 }}}}", "not ".repeat(100_000)), "is too long"),
        (&format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(50_000)), "is too long"),
    ] {
        assert!(resolve(&vars, template).contains(expected), "{}", resolve(&vars, template));
    }
}

#[test]
fn a_long_chain_of_variables_resolves() {
    let link = |n| (format!("v{n}"), trusted(&format!("{{{{ v{} | default(0) + 1 }}}}", n + 1)));
    assert_eq!(resolve(&(0..60).map(link).collect(), "{{ v0 }}"), "60");
}

#[test]
fn options_set_the_delimiters_and_line_ends() {
    let options = RenderOptions {
        variable_start_string: r"\VAR{".into(),
        variable_end_string: "}".into(),
        newline_sequence: "\r\n".into(),
        ..RenderOptions::default()
    };
    let file = Source::new("a.j2", "\u{feff}\\a\n\\VAR{x}\n");
    assert_eq!(Templar::new(&dict! { "x" => 1 }).render(&file, &options).unwrap(), "\\a\r\n1\r\n");
}

/// The hashes are from `openssl passwd`.
#[test]
fn passwords_are_checked_as_crypt_does() {
    for hash in [
        "$6$saltsalt$TVLlQcbpFVof5W3Yz4DTP6gRstiNuHwwTt6GLc1E5n0U0aDehy0S5knV8wiOQSpT0Y77vwPZN.Pq.H91p5hVO1",
        "$5$rounds=1000$abc$Mz4DiYKTnNKbZLo/mIp3d8Y4aQBhv3uhSwxLDy55/Y8",
    ] {
        assert!(crypt::verify("secret", hash) && !crypt::verify("other", hash));
    }
}
