//! Checking and converting the arguments of a task against a spec.

use stead_core::{Diagnostic, Diagnostics, Env, Result, Span};
use stead_template::{Dict, List, Value};

use crate::args::{Args, quoted};
use crate::coerce::{coerce, describe};
use crate::spec::{Support, find};
use crate::{Arg, Kind, Spec};

pub(crate) struct Binder<'a> {
    pub(crate) owner: &'static str,
    /// `None` while the playbook is loaded: templates are open, and more arguments may come.
    env: Option<&'a Env>,
    pub(crate) found: Diagnostics,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(spec: &Spec, env: Option<&'a Env>) -> Self {
        Self { owner: spec.short_name(), env, found: Diagnostics::default() }
    }

    /// A quoted line could show a secret that stands beside the mistake.
    pub(crate) fn finish(self, spec: &Spec, given: &Dict) -> Diagnostics {
        if self.found.is_empty() || Args::secrets(spec, given, &Env::default()).is_empty() {
            return self.found;
        }
        self.found.into_iter().map(Diagnostic::without_quote).collect()
    }

    pub(crate) fn bind(&mut self, specs: &[Arg], given: &Dict) -> Args {
        let mut args = Args::default();
        for (key, value) in given {
            let spelling = key.to_string();
            let Some(arg) = find(specs, &spelling) else {
                let error = Diagnostic::error(format!("{} has no argument `{key}`", self.owner))
                    .suggest(&spelling, specs.iter().flat_map(Arg::spellings));
                self.found.push(error.maybe_at(given.span_of_key(&spelling)));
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
            Err(error) => self.found.push(error.maybe_at(span)),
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
