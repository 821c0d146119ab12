//! A table entry, and the arguments as its code sees them.

use std::borrow::Cow;

use stead_core::Span;

use crate::error::Result;
use crate::eval::{Form, operators};
use crate::{Dict, Error, List, Str, Templar, Value};

#[derive(Clone, Default)]
pub(crate) struct Arguments {
    pub(crate) positional: Vec<Value>,
    pub(crate) named: Vec<(Str, Value)>,
    /// Where a function was called.
    pub(crate) span: Option<Span>,
}

impl Arguments {
    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.positional.iter_mut().chain(self.named.iter_mut().map(|(_, value)| value))
    }
}

type Run = fn(&Call<'_>) -> Result<Value>;

pub(crate) struct Builtin {
    /// Separated by spaces; the first is the one that messages use. One with a collection before
    /// it is also found by its last part, unless ansible-core has that name.
    names: &'static str,
    /// Separated by spaces. Those after `*` can only be named; `*` itself takes any further
    /// positional arguments, and `**` any further named ones.
    parameters: &'static str,
    reach: Reach,
    run: Run,
}

/// How much of its input and arguments a builtin needs. If any of that is undefined, so is the
/// result, and the builtin is not run.
#[derive(Clone, Copy)]
enum Reach {
    Nothing,
    Surface,
    Everything,
}

impl Builtin {
    pub(super) const fn new(names: &'static str, parameters: &'static str, run: Run) -> Self {
        Self { names, parameters, reach: Reach::Everything, run }
    }

    /// One that only rearranges lists and dicts, whose items may be undefined or lazy.
    pub(super) const fn shallow(names: &'static str, parameters: &'static str, run: Run) -> Self {
        Self { names, parameters, reach: Reach::Surface, run }
    }

    /// One that deals with undefined and lazy values itself.
    pub(super) const fn raw(names: &'static str, parameters: &'static str, run: Run) -> Self {
        Self { names, parameters, reach: Reach::Nothing, run }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub(super) fn parameters(&self) -> Vec<&'static str> {
        self.parameters.split_ascii_whitespace().filter(|name| !name.starts_with('*')).collect()
    }

    pub(crate) fn call(
        &self,
        templar: &Templar<'_>,
        input: Value,
        arguments: Arguments,
    ) -> Result<Value> {
        let mut call = Call { templar, parameters: self.parameters, input, arguments };
        match call.check().and_then(|()| call.prepare(self.reach)).and_then(|()| (self.run)(&call))
        {
            Err(error) if error.is_undefined() => Ok(Value::deferred(error)),
            Err(error) if !error.is_placed() && !error.is_exhausted() => {
                let name = self.names().next().unwrap_or_default();
                Err(error.map(|error| error.context(format_args!("`{name}`"))))
            }
            result => result,
        }
    }
}

pub(super) struct Call<'a> {
    pub(super) templar: &'a Templar<'a>,
    pub(super) parameters: &'static str,
    /// What stands before the `|`, the `is` or the dot.
    pub(super) input: Value,
    pub(super) arguments: Arguments,
}

#[expect(clippy::unnecessary_wraps, reason = "it keeps table entries to one line")]
pub(super) fn ok(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}

impl Call<'_> {
    fn all_parameters(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.parameters.split_ascii_whitespace()
    }

    fn positional_parameters(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.all_parameters().take_while(|name| !name.starts_with('*'))
    }

    pub(super) fn check(&self) -> Result<()> {
        let takes = |name: &str| self.all_parameters().any(|parameter| parameter == name);
        if !self.rest().is_empty() && !takes("*") {
            let most = self.positional_parameters().count();
            return Err(Error::new(format!("too many arguments: it takes at most {most}")));
        }
        match self.arguments.named.iter().find(|(name, _)| !takes(name) && !takes("**")) {
            Some((name, _)) => Err(Error::new(format!("the argument `{name}` is not supported"))
                .map(|error| error.suggest(name, self.all_parameters()))),
            None => Ok(()),
        }
    }

    fn prepare(&mut self, reach: Reach) -> Result<()> {
        for value in std::iter::once(&mut self.input).chain(self.arguments.values_mut()) {
            match reach {
                Reach::Nothing => break,
                Reach::Surface => *value = self.templar.open(std::mem::take(value))?,
                Reach::Everything => *value = self.templar.finish(value, Form::Argument)?,
            }
        }
        Ok(())
    }

    /// The argument `name`, however it was passed.
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        let position = self.positional_parameters().position(|parameter| parameter == name);
        position.and_then(|position| self.arguments.positional.get(position)).or_else(|| {
            self.arguments.named.iter().find(|(key, _)| key.as_str() == name).map(|(_, it)| it)
        })
    }

    /// Like [`Call::get`], but none counts as not passed.
    pub(super) fn given(&self, name: &str) -> Option<&Value> {
        self.get(name).filter(|value| !value.is_none())
    }

    pub(super) fn need(&self, name: &str) -> Result<&Value> {
        self.get(name).ok_or_else(|| Error::new(format!("the argument `{name}` is missing")))
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    pub(super) fn flag_or(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, Value::is_truthy)
    }

    pub(super) fn integer(&self, name: &str) -> Result<Option<i64>> {
        self.given(name).map(operators::integer).transpose()
    }

    /// A count or a width. A negative one counts as not passed.
    pub(super) fn size(&self, name: &str) -> Result<Option<usize>> {
        let size = self.integer(name)?.and_then(|size| usize::try_from(size).ok());
        size.map(operators::check_size).transpose()
    }

    pub(super) fn string(&self, name: &str) -> Result<Option<&str>> {
        self.given(name).map(string).transpose()
    }

    pub(super) fn need_string(&self, name: &str) -> Result<&str> {
        string(self.need(name)?)
    }

    /// One of `choices`, by default the first.
    pub(super) fn choice(&self, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        let given = self.string(name)?;
        let chosen = choices.iter().find(|choice| given.is_none_or(|given| given == **choice));
        chosen
            .copied()
            .ok_or_else(|| Error::new(format!("`{name}` must be one of {}", choices.join(", "))))
    }

    /// The positional arguments that `*` took.
    pub(super) fn rest(&self) -> &[Value] {
        self.arguments.positional.get(self.positional_parameters().count()..).unwrap_or_default()
    }

    /// The named arguments that `**` took.
    pub(super) fn other_named(&self) -> impl Iterator<Item = (Str, Value)> {
        let is_known = |name: &str| self.all_parameters().any(|parameter| parameter == name);
        self.arguments.named.iter().filter(move |(name, _)| !is_known(name)).cloned()
    }

    /// The input as Python's `str()` gives it.
    pub(super) fn text(&self) -> Cow<'_, str> {
        self.input.as_str().map_or_else(|| self.input.to_string().into(), Cow::Borrowed)
    }

    /// The input, which must be a string.
    pub(super) fn str(&self) -> Result<&str> {
        string(&self.input)
    }

    pub(super) fn items(&self) -> Result<List> {
        operators::items(&self.input)
    }

    pub(super) fn dict(&self) -> Result<&Dict> {
        self.input.as_dict().ok_or_else(|| Error::expected("a mapping", &self.input))
    }

    /// What `path`, such as `home.dir` or `0`, leads to in `item`. It may be undefined.
    pub(super) fn attribute(&self, item: &Value, path: &Value) -> Result<Value> {
        let Some(path) = path.as_str() else { return self.templar.member(item, path) };
        path.split('.').try_fold(item.clone(), |value, part| {
            let index = part.parse().ok().filter(|_| !part.starts_with(['-', '+']));
            self.templar.member(&value, &index.map_or_else(|| part.into(), Value::Int))
        })
    }

    /// The input's items, or what the argument `attribute` leads to in each.
    pub(super) fn attributes(&self) -> Result<List> {
        let Some(path) = self.given("attribute") else { return self.items() };
        self.items()?.iter().map(|item| self.attribute(item, path)).collect()
    }
}

pub(super) fn string(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| Error::expected("a string", value))
}
