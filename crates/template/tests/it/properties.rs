use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stead_core::Source;
use stead_template::regex::{Regex, escape};
use stead_template::{Dict, Templar, Value, dict, json, yaml};

use crate::support::{World, cases, load, trusted};

/// Pieces that YAML, JSON or Jinja treat specially.
fn text() -> impl Strategy<Value = String> {
    let pieces = [
        " ", "\n", "\t", "\r", ":", "#", "-", "?", "'", "\"", "\\", ",", "[", "}", "{{", "&", "|",
        "%", "yes", "0", "1", ".", "_", "e+", "word", "é", "😀", "\u{85}", "\u{feff}", "\0", "---",
        "~", "<<",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..8).prop_map(|it| it.concat())
}

const JINJA: &str = "{{ }} {% %} {%- -%} {# #} ( ) [ ] { } , : . | ~ + - * ** // % == < = if else \
    elif endif for in endfor set endset macro endmacro call raw endraw block endblock is not and \
    a a.b b 0 -1 1.5 'é' '\\' \"{{a}}\" none omit loop first default lookup range";

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::None),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i32>().prop_map(Value::from),
        1 => any::<i32>().prop_map(|n| Value::from(f64::from(n) / 64.0)),
        6 => text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(|it| Dict::from_iter(it).into()),
        ]
    })
}

/// The filters, tests and methods that the cases use, each with what leads up to its name.
fn builtins() -> Vec<String> {
    let recorded = std::fs::read_to_string(cases().join("recorded.json")).expect("the recording");
    let found =
        Regex::new(r"(\| |is )[a-z_0-9.]+|\.[a-z]+(?=\()").and_then(|it| it.find_all(&recorded));
    let mut names: Vec<String> =
        found.iter().flatten().map(|it| recorded[it.range()].to_owned()).collect();
    names.retain(|name| !name.contains("password_hash"));
    names.sort();
    names.dedup();
    names
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn yaml_reads_back(value in value(), indent in 2..6, width in 10..90, flow in any::<Option<bool>>()) {
        let read = |text: &str| yaml::load_data(&Source::new("a.yml", text)).map_err(|error| format!("{error}\n{text}"));
        prop_assert_eq!(read(&yaml::dump(&value)), Ok(value.clone()));
        let vars = dict! { "v" => &value, "i" => indent, "w" => width, "f" => flow };
        let text = Templar::new(&vars).resolve(&trusted("{{ v | to_yaml(indent=i, width=w, default_flow_style=f) }}"));
        prop_assert_eq!(read(&text.unwrap().to_string()), Ok(value));
    }

    #[test]
    fn json_reads_back(value in value(), indent in prop::option::of(0..4_usize)) {
        prop_assert_eq!(serde_json::from_str::<Value>(&json::dump(&value, indent)).unwrap(), value);
    }

    #[test]
    fn a_printed_value_is_its_own_literal(value in value()) {
        let template = trusted(&format!("{{% set v = {value:?} %}}{{{{ [v] }}}}"));
        prop_assert_eq!(Templar::new(&Dict::new()).resolve(&template).unwrap(), Value::from([value]));
    }

    #[test]
    fn escaped_text_matches_itself(text in text()) {
        let found = Regex::new(&escape(&text)).unwrap().match_start(&text).unwrap();
        prop_assert_eq!(found.map(|found| found.range()), Some(0..text.len()));
    }

    #[test]
    fn any_scalar_is_a_date_or_something_else(text in "(2024|20é|ab c|1)-[-0-2é]{0,5}[Tt é]?[0-2:.]{0,12}[-+Zé 0-2:]{0,7}") {
        if let Some(date) = Value::date(&text) {
            prop_assert_eq!(Value::date(&date.to_string()), Some(date));
        }
    }

    #[test]
    fn any_tokens_are_run_or_refused_with_a_place(tokens in prop::collection::vec(prop::sample::select(JINJA.split(' ').collect::<Vec<_>>()), 0..14)) {
        let (vars, text) = (load("a: {b: [1, x]}"), tokens.join(" "));
        for template in [format!("{{{{ {text} }}}}"), format!("{{% {text} %}}")] {
            if let Err(error) = Templar::new(&vars).with_lookups(&World).resolve(&trusted(&template)) {
                prop_assert!(error.to_string().starts_with("case:"), "{}", error);
            }
        }
    }

    #[test]
    fn any_text_is_read_or_refused_with_a_place(parts in prop::collection::vec(text(), 0..4)) {
        if let Err(error) = yaml::load(&Source::new("a.yml", parts.concat())) {
            prop_assert!(error.span().is_some());
        }
        if let Err(error) = Templar::new(&load("word: 1")).resolve(&trusted(&parts.join("}}"))) {
            prop_assert!(error.to_string().starts_with("case:"), "{}", error);
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 8000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_call_works_or_is_refused_with_a_place(
        builtin in prop::sample::select(builtins()),
        input in value(),
        arguments in prop::collection::vec(prop_oneof![text().prop_map(Value::from), (-3..6).prop_map(Value::from), value()], 0..3),
    ) {
        let vars = dict! { "input" => input, "arguments" => arguments };
        let template = trusted(&format!("{{{{ input {builtin}(*arguments) }}}}"));
        if let Err(error) = Templar::new(&vars).with_lookups(&World).resolve(&template) {
            prop_assert!(error.to_string().starts_with("case:"), "{}", error);
        }
    }
}
