//! The arguments of a backend, from its block, `-backend-config` or `terraform_remote_state`.

use std::collections::BTreeMap;
use std::path::Path;

use stead_core::{Diagnostic, Env, Result, Span};
use stead_hcl::{AttributeType, Type, Value};

use crate::{Backend, http, local, pg, s3};

const KINDS: [&Kind; 4] = [&local::KIND, &s3::KIND, &pg::KIND, &http::KIND];

/// OpenTofu's other backends.
const OTHER_KINDS: [&str; 8] =
    ["azurerm", "cloud", "consul", "cos", "gcs", "kubernetes", "oss", "remote"];

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// All that OpenTofu has, since a [`crate::Record`]'s hash covers them all.
    pub(crate) arguments: &'static [Argument],
    pub(crate) open: fn(&Given<'_>) -> Result<Box<dyn Backend>>,
}

pub(crate) struct Argument {
    pub(crate) name: &'static str,
    shape: Shape,
    /// Environment variables that stand in for it.
    variables: &'static [&'static str],
    /// What to do instead, if it is not supported.
    refusal: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Flag,
    Number,
    Texts,
    Map,
    /// With these optional texts.
    Object(&'static [&'static str]),
    Any,
}

pub(crate) const fn argument(name: &'static str, shape: Shape) -> Argument {
    Argument { name, shape, variables: &[], refusal: None }
}

impl Argument {
    pub(crate) const fn env(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    pub(crate) const fn refused(self, instead: &'static str) -> Self {
        Self { refusal: Some(instead), ..self }
    }

    fn convert(&self, value: &Value) -> Result<Value> {
        let ty = match self.shape {
            Shape::Text => Type::String,
            Shape::Flag => Type::Bool,
            Shape::Number => Type::Number,
            Shape::Texts => Type::set(Type::String),
            Shape::Map => Type::map(Type::String),
            Shape::Any => Type::Dynamic,
            Shape::Object(names) => {
                let mut given = value.as_entries().unwrap_or_default().iter();
                if let Some((name, _)) =
                    given.find(|it| !it.1.is_null() && !names.contains(&&*it.0))
                {
                    let error = Diagnostic::error(format!("`{}` has no `{name}`", self.name));
                    return Err(error.suggest(name, names.iter().copied()));
                }
                Type::object_with_defaults(names.iter().map(|name| AttributeType {
                    name: (*name).into(),
                    ty: Type::String,
                    default: Some(Value::null(Type::String)),
                }))
            }
        };
        // The reason is left out because it may quote a password.
        value.convert(&ty).map_err(|_| {
            Diagnostic::error(format!("`{}` must be of type {}", self.name, ty.describe()))
        })
    }
}

#[derive(Clone)]
pub struct Settings {
    pub(crate) kind: &'static Kind,
    /// None is null.
    pub(crate) values: BTreeMap<&'static str, Value>,
    spans: BTreeMap<&'static str, Span>,
}

impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        self.kind.name == other.kind.name && self.values == other.values
    }
}

/// The local backend, as it is with no block.
impl Default for Settings {
    fn default() -> Self {
        Self { kind: &local::KIND, values: BTreeMap::new(), spans: BTreeMap::new() }
    }
}

impl Settings {
    /// With no argument set.
    pub fn new(kind: &str) -> Result<Self> {
        if let Some(kind) = KINDS.into_iter().find(|known| known.name == kind) {
            return Ok(Self { kind, ..Self::default() });
        }
        if !OTHER_KINDS.contains(&kind) {
            let error = Diagnostic::error(format!("there is no backend `{kind}`"));
            return Err(error.suggest(kind, KINDS.map(|known| known.name)));
        }
        Err(Diagnostic::error(format!("the backend `{kind}` is not supported"))
            .detail("stead keeps states in the backends local, s3, pg and http.")
            .hint(
                "to move the state, run `tofu state pull > old.tfstate`, change or remove the \
                 block, then run `stead init -reconfigure` and `stead state push old.tfstate`",
            ))
    }

    pub fn kind(&self) -> &'static str {
        self.kind.name
    }

    pub fn is_local(&self) -> bool {
        self.kind.name == local::KIND.name
    }

    fn argument(&self, name: &str) -> Result<&'static Argument> {
        let all = self.kind.arguments;
        all.iter().find(|argument| argument.name == name).ok_or_else(|| {
            Diagnostic::error(format!("the backend `{}` has no argument `{name}`", self.kind()))
                .suggest(name, all.iter().map(|argument| argument.name))
        })
    }

    /// Whether `-backend-config=NAME=TEXT` gives the text itself, and not an expression.
    pub fn takes_text(&self, name: &str) -> Result<bool> {
        Ok(matches!(self.argument(name)?.shape, Shape::Text | Shape::Flag | Shape::Number))
    }

    /// Null unsets it. An unknown `value` only has its name checked.
    pub fn set(&mut self, name: &str, value: &Value, span: Option<&Span>) -> Result<()> {
        let placed = |error: Diagnostic| error.maybe_at(span).without_quote();
        let argument = self.argument(name).map_err(placed)?;
        self.values.remove(name);
        self.spans.remove(name);
        if !value.is_null() && value.is_wholly_known() {
            let value = argument.convert(&value.deep_unmarked()).map_err(placed)?;
            self.values.insert(argument.name, value);
            self.spans.extend(span.map(|span| (argument.name, span.clone())));
        }
        Ok(())
    }

    /// Refuses the arguments that OpenTofu has and stead does not.
    pub fn check_support(&self) -> Result<()> {
        for Argument { name, refusal, .. } in self.kind.arguments {
            let is_set = self.values.get(name).is_some_and(|it| it.as_str() != Some(""));
            if let Some(instead) = refusal.filter(|_| is_set) {
                return Err(self.fault(name, "is not supported").hint(instead));
            }
        }
        Ok(())
    }

    pub(crate) fn open(&self, env: &Env, dir: &Path) -> Result<Box<dyn Backend>> {
        self.check_support()?;
        (self.kind.open)(&Given { settings: self, env, dir })
    }

    fn fault(&self, name: &str, problem: &str) -> Diagnostic {
        let error =
            Diagnostic::error(format!("`{name}` of the backend `{}` {problem}", self.kind()));
        error.maybe_at(self.spans.get(name)).without_quote()
    }
}

/// Settings, with the environment's values for those that are not set.
pub(crate) struct Given<'a> {
    settings: &'a Settings,
    pub(crate) env: &'a Env,
    pub(crate) dir: &'a Path,
}

impl Given<'_> {
    /// As the settings have it, even if it is empty.
    pub(crate) fn written(&self, name: &str) -> Option<&Value> {
        self.settings.values.get(name)
    }

    /// `None` if it is empty.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        let variables = self.settings.argument(name).map_or(&[][..], |it| it.variables);
        let written = self.written(name).and_then(Value::as_str).filter(|text| !text.is_empty());
        written.or_else(|| variables.iter().find_map(|variable| self.env.non_empty(variable)))
    }

    pub(crate) fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| self.missing(name))
    }

    pub(crate) fn missing(&self, name: &str) -> Diagnostic {
        let variable = self.settings.argument(name).ok().and_then(|it| it.variables.first());
        let or_variable = variable.map(|it| format!(", or in {it}")).unwrap_or_default();
        self.fault(name, "is required").hint(format!(
            "set it in the block, with `stead init -backend-config={name}=…`{or_variable}"
        ))
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        match (self.written(name).and_then(Value::as_bool), self.text(name)) {
            (Some(flag), _) => Ok(flag),
            (_, Some("1" | "t" | "T" | "true" | "True" | "TRUE")) => Ok(true),
            (_, None | Some("0" | "f" | "F" | "false" | "False" | "FALSE")) => Ok(false),
            _ => Err(self.fault(name, "must be true or false")),
        }
    }

    pub(crate) fn count(&self, name: &str, default: u32) -> Result<u32> {
        let count = match (self.written(name), self.text(name)) {
            (Some(number), _) => number.as_i64().and_then(|it| it.try_into().ok()),
            (_, Some(text)) => text.parse().ok(),
            _ => Some(default),
        };
        count.ok_or_else(|| self.fault(name, "must be a whole number, and not negative"))
    }

    pub(crate) fn texts(&self, name: &str) -> Vec<&str> {
        match self.written(name).and_then(Value::as_items) {
            Some(items) => items.iter().filter_map(Value::as_str).collect(),
            None => self.text(name).into_iter().collect(),
        }
    }

    pub(crate) fn pairs(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.written(name).and_then(Value::as_entries).unwrap_or_default();
        entries.iter().filter_map(|(key, value)| Some((&**key, value.as_str()?)))
    }

    pub(crate) fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        let path = self.dir.join(self.env.expand_home(path));
        std::fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))
    }

    pub(crate) fn fault(&self, name: &str, problem: &str) -> Diagnostic {
        self.settings.fault(name, problem)
    }
}
