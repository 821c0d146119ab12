//! A task's arguments, checked against a spec.

use stead_core::{Diagnostic, Diagnostics, Env, Result};
use stead_template::{Dict, Value};

use crate::binder::Binder;
use crate::spec::Rule;
use crate::{Arg, Spec};

/// Arguments under their main names, converted to their types, with fallbacks and defaults
/// filled in. One that is null counts as not given.
#[derive(Clone, Default)]
pub struct Args {
    pub(crate) values: Dict,
    pub(crate) given: Dict,
}

impl Args {
    /// `given` holds no templates any more.
    pub fn bind(spec: &Spec, given: &Dict, env: &Env) -> Result<Self, Diagnostics> {
        let mut binder = Binder::new(spec, Some(env));
        let args = binder.bind(&spec.args, given);
        if !binder.found.has_errors() {
            let broken = spec.rules.iter().filter_map(|rule| args.breach(rule));
            binder.found.extend(broken.map(|text| Diagnostic::error(text).context(binder.owner)));
        }
        binder.finish(spec, given).into_result().map(|_| args)
    }

    /// What is wrong with `given` whatever its templates come to.
    pub fn check(spec: &Spec, given: &Dict) -> Diagnostics {
        let mut binder = Binder::new(spec, None);
        binder.bind(&spec.args, given);
        binder.finish(spec, given)
    }

    /// The text of the secret arguments, for masking.
    pub fn secrets(spec: &Spec, given: &Dict, env: &Env) -> Vec<String> {
        let mut secrets = Vec::new();
        collect_secrets(&spec.args, given, env, &mut secrets);
        secrets
    }

    pub fn all(&self) -> &Dict {
        &self.values
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// Whether the task or the environment set it, and not its default.
    pub fn is_given(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    pub fn str(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// For text that is required or has a default. Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.str(name).unwrap_or_default()
    }

    pub fn bool(&self, name: &str) -> Option<bool> {
        self.get(name)?.as_bool()
    }

    /// False if it is absent.
    pub fn flag(&self, name: &str) -> bool {
        self.bool(name).unwrap_or_default()
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_int()
    }

    pub fn float(&self, name: &str) -> Option<f64> {
        self.get(name)?.as_float()
    }

    /// Empty if it is absent.
    pub fn list(&self, name: &str) -> &[Value] {
        self.get(name).and_then(Value::as_list).map_or(&[], |list| list)
    }

    /// The items of a list of text.
    pub fn strings(&self, name: &str) -> Vec<&str> {
        self.list(name).iter().filter_map(Value::as_str).collect()
    }

    pub fn dict(&self, name: &str) -> Option<&Dict> {
        self.get(name)?.as_dict()
    }

    /// An error that points at the argument, where its place is known.
    pub fn error(&self, name: &str, summary: impl Into<String>) -> Diagnostic {
        Diagnostic::error(summary).maybe_at(self.given.span_of(name))
    }

    fn breach(&self, rule: &Rule) -> Option<String> {
        let given = |names: &[&str]| names.iter().filter(|name| self.is_given(name)).count();
        let present = |names: &[&str]| names.iter().filter(|name| self.get(name).is_some()).count();
        match *rule {
            Rule::Exclusive(names) if given(names) > 1 => {
                Some(format!("only one of {} may be given", quoted(names)))
            }
            Rule::OneOf(names) if present(names) == 0 => {
                Some(format!("one of {} is required", quoted(names)))
            }
            Rule::Together(names) if (1..names.len()).contains(&present(names)) => {
                Some(format!("{} must be given together", quoted(names)))
            }
            Rule::If { name, is, then } if present(then) < then.len() => self
                .get(name)
                .filter(|value| value.to_string().eq_ignore_ascii_case(is))
                .map(|_| format!("`{name}: {is}` needs {}", quoted(then))),
            _ => None,
        }
    }
}

fn collect_secrets(specs: &[Arg], given: &Dict, env: &Env, secrets: &mut Vec<String>) {
    for arg in specs.iter().filter(|arg| arg.secret || !arg.options.is_empty()) {
        let values = arg.spellings().filter_map(|spelling| given.get(spelling));
        if arg.secret {
            values.for_each(|value| collect_text(value, secrets));
            secrets.extend(arg.env.iter().filter_map(|name| env.non_empty(name)).map(String::from));
            continue;
        }
        let items = values.flat_map(Value::one_or_many);
        for dict in items.filter_map(Value::as_dict) {
            collect_secrets(arg.options, dict, env, secrets);
        }
    }
}

fn collect_text(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::List(list) => list.iter().for_each(|item| collect_text(item, texts)),
        Value::Dict(dict) => dict.values().for_each(|item| collect_text(item, texts)),
        Value::None | Value::Bool(_) => {}
        _ => texts.extend(Some(value.to_string()).filter(|text| !text.is_empty())),
    }
}

pub(crate) fn quoted(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use crate::Kind;
    use stead_core::Source;
    use stead_template::{Str, dict};

    use super::*;

    fn spec() -> Spec {
        const WAIT: &[Arg] = &[Arg::int("seconds").default("5")];
        Spec::new("a.b.thing")
            .args(&[
                Arg::path("path").aliases(&["dest"]).required(),
                Arg::str("state")
                    .default("on")
                    .choices(&["on", "gone"])
                    .unsupported_choices(&["odd"]),
                Arg::list("ports", Kind::Int),
                Arg::dict("labels"),
                Arg::dict("wait").options(WAIT),
                Arg::str("token").env(&["TOKEN"]).secret(),
                Arg::bool("force").default("false").unsupported(),
            ])
            .mutually_exclusive(&["ports", "labels"])
    }

    fn bind(given: &Dict) -> Result<Args, String> {
        let env = Env::default().with("TOKEN", "hush");
        Args::bind(&spec(), given, &env).map_err(|found| found.to_string())
    }

    #[test]
    fn values_are_converted_and_filled_in() {
        let given = dict! {
            "dest" => 7, "ports" => "80, 443", "state" => true, "wait" => Dict::new(), "force" => "no",
        };
        let args = bind(&given).unwrap();
        assert_eq!(
            (args.text("path"), args.text("state"), args.text("token")),
            ("7", "on", "hush")
        );
        assert_eq!(args.list("ports"), [Value::Int(80), Value::Int(443)]);
        assert_eq!(args.dict("wait"), Some(&dict! { "seconds" => 5 }));
        let args = bind(&dict! { "path" => "p", "labels" => "a=1, b='x y'" }).unwrap();
        assert_eq!(args.dict("labels"), Some(&dict! { "a" => "1", "b" => "x y" }));
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            (dict! {}, "thing needs the argument `path`"),
            (
                dict! { "path" => "p", "stat" => 1 },
                "no argument `stat`\nhint: did you mean `state`?",
            ),
            (dict! { "path" => "p", "state" => "gome" }, "not `gome`\nhint: did you mean `gone`?"),
            (
                dict! { "path" => "p", "state" => "odd" },
                "`state: odd` of thing is not supported yet",
            ),
            (dict! { "path" => "p", "force" => true }, "`force` of thing is not supported yet"),
            (dict! { "path" => "p", "ports" => "1.5" }, "must be a whole number, not `1.5`"),
            (
                dict! { "path" => "p", "ports" => 1, "labels" => "a=b" },
                "only one of `ports`, `labels`",
            ),
        ];
        for (given, message) in cases {
            let error = bind(&given).err().unwrap();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn templates_are_left_open_at_load_time_and_secrets_are_not_quoted() {
        let template = Str::trusted("{{ x }}", Source::new("a.yml", "x").span(0..1));
        let given = dict! { "state" => template.clone(), "ports" => vec![template.clone()] };
        assert!(Args::check(&spec(), &given).is_empty());
        let found = Args::check(&spec(), &dict! { "force" => template, "token" => "hush" });
        assert!(found.has_errors() && found.iter().all(|error| !error.quotes_source()));
    }
}
