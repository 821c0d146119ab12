//! Mutated copies of real files give a result or an error, and never a panic.
//! With `STEAD_FUZZ_SECONDS`, each test goes on for that long, from a random seed.

mod targets;

use std::panic::catch_unwind;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use stead_core::{Cancel, Env, lock};
use stead_host::{Connector, Script, SystemConnector, Target};

macro_rules! sample {
    ($path:literal) => {
        include_str!(concat!("../../../../../", $path))
    };
}

const ROUNDS: usize = 300;
#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
    "{", "}", "[", "]", "(", ")", "\"", "'", "\\", "\n", "\r", "\t", "\0", " ", ",", ":", "=", "-", ".", "|", "~", "#", "*",
    "&a", "*a", "${", "%{", "{{", "}}", "{%", "%}", "<<-E\n", "!!", "\u{feff}", "é", "实", "😀", "-1", "0", "1e999",
    "9223372036854775808",
];

fn mutate(samples: &[&str], random: &mut fastrand::Rng) -> String {
    let mut text: Vec<char> = random.choice(samples).unwrap().chars().collect();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=text.len());
        let end = text.len().min(start + random.usize(..12));
        let new: Vec<char> = match random.u8(..4) {
            0 => Vec::new(),
            1 => text[random.usize(..=text.len())..]
                .iter()
                .take(random.usize(..40))
                .copied()
                .collect(),
            _ => random.choice(SPLINTERS).unwrap().chars().collect(),
        };
        text.splice(start..if random.bool() { start } else { end }, new);
    }
    text.into_iter().collect()
}

/// `accepts` says whether the text was valid.
fn fuzz(samples: &[&str], accepts: fn(&str) -> bool) {
    assert_eq!(samples.iter().find(|sample| !accepts(sample)), None);
    let time =
        std::env::var("STEAD_FUZZ_SECONDS").ok().map(|it| Duration::from_secs(it.parse().unwrap()));
    let (mut random, started) =
        (time.map_or(fastrand::Rng::with_seed(1), |_| fastrand::Rng::new()), Instant::now());
    let mut rounds = 0;
    while time.map_or(rounds < ROUNDS, |time| started.elapsed() < time) {
        let text = mutate(samples, &mut random);
        assert!(catch_unwind(|| accepts(&text)).is_ok(), "{text:?}");
        rounds += 1;
    }
}

#[test]
fn hcl() {
    let heredoc = "a = <<-E\n  x ${[for k, v in {a = 1} : \"%{if v > 0}${k}%{endif}\"][0]}\n  E\nb = c[*].d ? -1.5e3 : f(g...)\n";
    fuzz(
        &[sample!("examples/lab/main.tf"), sample!("examples/lab/variables.tf"), heredoc],
        targets::hcl,
    );
}

#[test]
fn templates() {
    let samples = [
        "{% for k, v in {'a': [1, 2.5], 'é': none}.items() if k %}{{ loop.index }} {{ v | to_json }}{% else %}-{% endfor %}",
        "{% macro m(a, b=2) -%} {{ a ** b // 3 % 2 }} {%- endmacro %}{{ m(3) ~ 'x实'[::-1][1:] | center(9) }}{# c #}",
        "{% set n = namespace(v='a,b'.split(',')) %}{{ '%5s %d' | format(n.v[0], 3) | regex_replace('(a)', '\\\\1') }}",
        "{{ range(3) | map('string') | batch(2, 0) | list | to_nice_yaml(indent=2) | indent(4) | truncate(20) }}{% raw %}{{{% endraw %}",
    ];
    fuzz(&samples, targets::templates);
}

#[test]
fn yaml() {
    let marks = "a: &a {b: 0o7, c: 1:30, d: !unsafe x}\ne:\n  <<: *a\n  f: |+\n    g\n";
    fuzz(&[sample!("examples/lab/site.yml"), marks], targets::yaml);
}

#[test]
fn property_strings() {
    fuzz(
        &[
            "local-lvm:vm-100-disk-0,size=8G,serial=\"a,b\"",
            "virtio=BC:24:11:00:00:01,bridge=vmbr0",
        ],
        targets::property_strings,
    );
}

#[test]
fn vaults() {
    let body = ["61".repeat(64), "62".repeat(64), "63".repeat(32)].join("0a");
    let samples = [
        format!("$ANSIBLE_VAULT;1.1;AES256\n{body}\n"),
        format!("$ANSIBLE_VAULT;1.2;AES256;prod\n{body}"),
    ];
    fuzz(&[&samples[0], &samples[1]], targets::vaults);
}

#[test]
fn states() {
    let state = r#"{"version":4,"terraform_version":"1.11.5","serial":1,"lineage":"l",
"outputs":{"o":{"value":["a"],"type":["list","string"],"sensitive":true}},
"resources":[{"module":"module.m[\"k\"]","mode":"managed","type":"terraform_data","name":"a",
"provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[{"index_key":0,"status":"tainted","schema_version":0,
"attributes":{"id":"x"},"sensitive_attributes":[[{"type":"get_attr","value":"id"}]],"private":"e30=","dependencies":["b.c"]}]}]}"#;
    fuzz(&[state], targets::states);
}

#[test]
fn ini() {
    let inventory = "a:22 x=1 y=\"b c\" z=[1,{'k':None}] # d\n[web]\nw[01:03:2][a:c]\n[all:children]\nweb\n[web:vars]\nv = 'x'\n";
    let settings = "[defaults]\nforks = 5 ; c\ninventory: a,b\n  more\n[ssh_connection]\nssh_args = -o 'A=%%h'\n";
    fuzz(&[inventory, settings], targets::ini);
}

#[test]
fn arguments() {
    let samples = [
        "dest=\"/a b\" content='x\\ty\\u00e9\\x41' mode={{ m | default('a b') }} {# c #}",
        "copy src={% if a %}b c{% endif %} dest=d\\=e",
        "echo \"a $b\" \\\n  'c' | tr a b chdir=/tmp creates=x",
    ];
    fuzz(&samples, targets::arguments);
}

/// The samples are what this machine answers. Those of tasks that it cannot do are left out.
#[test]
fn answers_of_hosts() {
    let env = Env::default().with("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    let host =
        SystemConnector::new(env, Cancel::default()).host(&Target::local("localhost")).unwrap();
    let record = |(number, task): (usize, &&str)| {
        let (host, heard) = (Arc::clone(&host), Arc::new(Mutex::new(number.to_string())));
        let kept = Arc::clone(&heard);
        let relay = targets::Scripted(move |script: &Script| {
            let said = host.run(script).ok()?.stdout_text().into_owned();
            lock(&kept).extend([targets::NEXT.to_string(), said.clone()]);
            Some(said)
        });
        targets::check(task, Arc::new(relay)).then(|| lock(&heard).clone())
    };
    let samples: Vec<String> = targets::TASKS.iter().enumerate().filter_map(record).collect();
    assert!(samples.len() > 5, "{samples:?}");
    fuzz(&samples.iter().map(String::as_str).collect::<Vec<_>>(), targets::answers);
}
