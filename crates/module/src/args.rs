//! A task's arguments, checked against a spec.

use stead_core::{Diagnostic, Diagnostics, Env, Result, Span};
use stead_template::{Dict, List, Value};

use crate::coerce::{coerce, describe};
use crate::spec::{Rule, Support, find};
use crate::{Arg, Kind, Spec};

/// Arguments under their main names, converted to their types, with fallbacks and defaults
/// filled in. One that is null counts as not given.
#[derive(Clone, Default)]
pub struct Args {
    values: Dict,
    given: Dict,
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
        located(Diagnostic::error(summary), self.given.span_of(name))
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

struct Binder<'a> {
    owner: &'static str,
    /// `None` while the playbook is loaded: templates are open, and more arguments may come.
    env: Option<&'a Env>,
    found: Diagnostics,
}

impl<'a> Binder<'a> {
    fn new(spec: &Spec, env: Option<&'a Env>) -> Self {
        Self { owner: spec.short_name(), env, found: Diagnostics::default() }
    }

    /// A quoted line could show a secret that stands beside the mistake.
    fn finish(self, spec: &Spec, given: &Dict) -> Diagnostics {
        if self.found.is_empty() || Args::secrets(spec, given, &Env::default()).is_empty() {
            return self.found;
        }
        self.found.into_iter().map(Diagnostic::without_quote).collect()
    }

    fn bind(&mut self, specs: &[Arg], given: &Dict) -> Args {
        let mut args = Args::default();
        for (key, value) in given {
            let spelling = key.to_string();
            let Some(arg) = find(specs, &spelling) else {
                let error = Diagnostic::error(format!("{} has no argument `{key}`", self.owner))
                    .suggest(&spelling, specs.iter().flat_map(Arg::spellings));
                self.found.push(located(error, given.span_of_key(&spelling)));
                continue;
            };
            if !value.is_none() {
                self.accept(arg, value, given.span_of(&spelling), &mut args);
            }
        }
        let Some(env) = self.env else { return args };
        for arg in specs {
            if args.is_given(arg.name) {
                continue;
            }
            if let Some(text) = arg.env.iter().find_map(|name| env.non_empty(name)) {
                self.accept(arg, &text.into(), None, &mut args);
            } else if let Some(default) = default_of(arg) {
                args.values.insert(arg.name, default);
            } else if arg.required {
                self.found.push(self.missing(arg));
            }
        }
        args
    }

    fn accept(&mut self, arg: &Arg, value: &Value, span: Option<&Span>, args: &mut Args) {
        args.given.insert(arg.name, value.clone());
        match self.convert(arg, value) {
            Ok(value) => drop(args.values.insert(arg.name, value)),
            Err(error) => self.found.push(located(error, span)),
        }
    }

    fn convert(&mut self, arg: &Arg, value: &Value) -> Result<Value> {
        if matches!(arg.support, Support::DefaultOnly) {
            let converted = coerce(value, arg.kind).filter(|v| Some(v) == default_of(arg).as_ref());
            return converted.ok_or_else(|| {
                let (name, owner) = (arg.name, self.owner);
                Diagnostic::error(format!("the argument `{name}` of {owner} is not supported yet"))
            });
        }
        match (arg.kind, self.typed(arg, value, arg.kind)?) {
            (Kind::List, Value::List(items)) => {
                let items = items.iter().map(|item| {
                    let item = self.typed(arg, item, arg.elements)?;
                    self.single(arg, item)
                });
                Ok(items.collect::<Result<List>>()?.into())
            }
            (_, value) => self.single(arg, value),
        }
    }

    fn is_open(&self, value: &Value) -> bool {
        self.env.is_none() && matches!(value, Value::Str(_)) && value.has_templates()
    }

    fn typed(&self, arg: &Arg, value: &Value, kind: Kind) -> Result<Value> {
        if self.is_open(value) {
            return Ok(value.clone());
        }
        coerce(value, kind).ok_or_else(|| self.wrong(arg, describe(kind), value))
    }

    /// Applies choices and nested options to a value, or to an item of a list.
    fn single(&mut self, arg: &Arg, value: Value) -> Result<Value> {
        if let (Value::Dict(dict), [_, ..]) = (&value, arg.options) {
            return Ok(self.bind(arg.options, dict).values.into());
        }
        let text = value.to_string();
        if matches!(arg.support, Support::Lacks(values) if values.contains(&text.as_str())) {
            let (name, owner) = (arg.name, self.owner);
            return Err(Diagnostic::error(format!(
                "`{name}: {text}` of {owner} is not supported yet"
            )));
        }
        if arg.choices.is_empty() || self.is_open(&value) || arg.choices.contains(&text.as_str()) {
            return Ok(value);
        }
        // YAML turns an unquoted `yes` into a boolean before the choice `yes` can be meant.
        let meant = ["False", "True"].iter().position(|name| *name == text).and_then(|truth| {
            arg.choices.iter().find(|choice| Value::from(**choice).to_bool() == Some(truth == 1))
        });
        meant.map(|choice| Value::from(*choice)).ok_or_else(|| {
            self.wrong(arg, &format!("one of {}", quoted(arg.choices)), &value)
                .suggest(&text, arg.choices.iter().copied())
        })
    }

    fn wrong(&self, arg: &Arg, wanted: &str, value: &Value) -> Diagnostic {
        let got = match value {
            Value::Str(text) if !arg.secret => format!("`{}`", text.as_str()),
            _ => value.kind().to_owned(),
        };
        Diagnostic::error(format!("`{}` of {} must be {wanted}, not {got}", arg.name, self.owner))
    }

    fn missing(&self, arg: &Arg) -> Diagnostic {
        let error = Diagnostic::error(format!("{} needs the argument `{}`", self.owner, arg.name));
        match arg.env.first() {
            Some(name) => error.hint(format!("give it, or set the environment variable {name}")),
            None => error,
        }
    }
}

fn default_of(arg: &Arg) -> Option<Value> {
    match (arg.default?, arg.kind) {
        ("", Kind::Dict) => Some(Dict::new().into()),
        (text, Kind::List) => {
            let items = coerce(&text.into(), Kind::List)?;
            let items = items.as_list()?.iter().map(|item| coerce(item, arg.elements));
            Some(items.collect::<Option<List>>()?.into())
        }
        (text, kind) => coerce(&text.into(), kind),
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
        let items = values.flat_map(|v| v.as_list().map_or(std::slice::from_ref(v), |list| list));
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

fn located(diagnostic: Diagnostic, span: Option<&Span>) -> Diagnostic {
    match span {
        Some(span) => diagnostic.at(span),
        None => diagnostic,
    }
}

fn quoted(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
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
