//! Declared parameters, and the checks that the server makes on their values.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;

use super::props::Props;

/// Checks a value, and says what is wrong with it in the server's words.
pub(crate) type Verify = fn(&str) -> Result<(), String>;

pub(crate) const MISSING: &str = "property is missing and it is not optional";
pub(crate) const UNKNOWN: &str =
    "property is not defined in schema and the schema does not allow additional properties";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Flag,
    Int,
    Number,
    /// Repeated keys. The other rules hold for each item.
    Array,
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Free,
    One(Verify),
    /// Items apart by commas, semicolons or spaces.
    List(Verify),
    Props(&'static LazyLock<Props>),
}

/// A parameter of a route, or a key of a property string. Optional unless it says otherwise.
#[derive(Clone)]
pub(crate) struct Param {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(super) required: bool,
    pub(super) slots: Option<u32>,
    pub(super) format: Format,
    pub(super) pattern: Option<(&'static str, Arc<OnceLock<Regex>>)>,
    pub(super) range: (Option<i64>, Option<i64>),
    pub(super) length: (Option<usize>, Option<usize>),
    pub(super) choices: Vec<String>,
    pub(super) requires: Option<&'static str>,
    pub(super) default_key: bool,
    pub(super) alias: Option<&'static str>,
    pub(super) key_alias: Option<&'static str>,
    pub(super) modelled: bool,
    pub(super) since_9: bool,
}

fn param(name: &'static str, kind: Kind) -> Param {
    Param {
        name,
        kind,
        required: false,
        slots: None,
        format: Format::Free,
        pattern: None,
        range: (None, None),
        length: (None, None),
        choices: Vec::new(),
        requires: None,
        default_key: false,
        alias: None,
        key_alias: None,
        modelled: true,
        since_9: false,
    }
}

pub(crate) fn text(name: &'static str) -> Param {
    param(name, Kind::Text)
}

pub(crate) fn flag(name: &'static str) -> Param {
    param(name, Kind::Flag)
}

pub(crate) fn int(name: &'static str) -> Param {
    param(name, Kind::Int)
}

pub(crate) fn number(name: &'static str) -> Param {
    param(name, Kind::Number)
}

pub(crate) fn array(name: &'static str) -> Param {
    param(name, Kind::Array)
}

/// One of the space-separated `choices`, given in the order in which the server lists them.
pub(crate) fn one_of(name: &'static str, choices: &str) -> Param {
    text(name).choices(choices)
}

/// Another name for the key `target`.
pub(crate) fn alias(name: &'static str, target: &'static str) -> Param {
    Param { alias: Some(target), ..text(name) }
}

pub(crate) fn vmid(name: &'static str) -> Param {
    int(name).format(super::formats::vmid).range(100, 999_999_999)
}

impl Param {
    pub(crate) fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub(crate) fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    /// Stands for `name0` up to, but not including, `name{count}`.
    pub(crate) fn slots(self, count: u32) -> Self {
        Self { slots: Some(count), ..self }
    }

    pub(crate) fn format(self, verify: Verify) -> Self {
        Self { format: Format::One(verify), ..self }
    }

    pub(crate) fn list(self, verify: Verify) -> Self {
        Self { format: Format::List(verify), ..self }
    }

    pub(crate) fn props(self, props: &'static LazyLock<Props>) -> Self {
        Self { format: Format::Props(props), ..self }
    }

    /// A regular expression for the whole value.
    pub(crate) fn pattern(self, pattern: &'static str) -> Self {
        Self { pattern: Some((pattern, Arc::default())), ..self }
    }

    pub(crate) fn choices(self, choices: &str) -> Self {
        Self { choices: choices.split_whitespace().map(str::to_owned).collect(), ..self }
    }

    pub(crate) fn min(self, min: i64) -> Self {
        Self { range: (Some(min), self.range.1), ..self }
    }

    pub(crate) fn max(self, max: i64) -> Self {
        Self { range: (self.range.0, Some(max)), ..self }
    }

    pub(crate) fn range(self, min: i64, max: i64) -> Self {
        Self { range: (Some(min), Some(max)), ..self }
    }

    pub(crate) fn max_len(self, max: usize) -> Self {
        Self { length: (self.length.0, Some(max)), ..self }
    }

    pub(crate) fn min_len(self, min: usize) -> Self {
        Self { length: (Some(min), self.length.1), ..self }
    }

    pub(crate) fn requires(self, other: &'static str) -> Self {
        Self { requires: Some(other), ..self }
    }

    /// In a property string, the key of a value that is given without one.
    pub(crate) fn default_key(self) -> Self {
        Self { default_key: true, ..self }
    }

    /// For an alias whose own name is the value of `key`, as `virtio=MAC` sets `model`.
    pub(crate) fn naming(self, key: &'static str) -> Self {
        Self { key_alias: Some(key), ..self }
    }

    /// The real server takes it; the sandbox answers 501 unless it is a flag that is off.
    pub(crate) fn unmodelled(self) -> Self {
        Self { modelled: false, ..self }
    }

    /// Unknown to PVE 8.
    pub(crate) fn since_9(self) -> Self {
        Self { since_9: true, ..self }
    }

    pub(crate) fn answers_to(&self, key: &str) -> bool {
        let Some(rest) = key.strip_prefix(self.name) else { return false };
        match self.slots {
            None => rest.is_empty(),
            Some(count) => {
                rest.parse::<u32>().is_ok_and(|slot| slot < count && slot.to_string() == rest)
            }
        }
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self.kind {
            Kind::Text => "string",
            Kind::Flag => "boolean",
            Kind::Int => "integer",
            Kind::Number => "number",
            Kind::Array => "array",
        }
    }

    /// `path` names the value in the errors of a property string.
    pub(crate) fn check(&self, path: &str, value: &str) -> Result<(), String> {
        let well_typed = match self.kind {
            Kind::Text | Kind::Array => true,
            Kind::Flag => matches!(value, "0" | "1"),
            Kind::Int => super::formats::is_digits(value.strip_prefix(['+', '-']).unwrap_or(value)),
            Kind::Number => as_number(value).is_some(),
        };
        if !well_typed {
            return Err(format!("type check ('{}') failed - got '{value}'", self.type_name()));
        }
        self.check_format(path, value).map_err(|text| format!("invalid format - {text}\n"))?;
        if let Some((pattern, compiled)) = &self.pattern {
            let compile =
                || Regex::new(&format!("^(?:{pattern})$")).expect("declared patterns compile");
            if !compiled.get_or_init(compile).is_match(value) {
                return Err("value does not match the regex pattern".into());
            }
        }
        self.check_bounds(value)?;
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| choice == value) {
            let choices = self.choices.join(", ");
            return Err(format!(
                "value '{value}' does not have a value in the enumeration '{choices}'"
            ));
        }
        Ok(())
    }

    fn check_format(&self, path: &str, value: &str) -> Result<(), String> {
        match self.format {
            Format::Free => Ok(()),
            Format::One(verify) => verify(value),
            Format::List(verify) => super::formats::split_list(value).try_for_each(verify),
            Format::Props(props) => props.parse_at(path, value).map(drop),
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "declared bounds are far below 2^53")]
    fn check_bounds(&self, value: &str) -> Result<(), String> {
        let length = value.chars().count();
        match (self.length, as_number(value), self.range) {
            ((_, Some(max)), ..) if length > max => {
                Err(format!("value may only be {max} characters long"))
            }
            ((Some(min), _), ..) if length < min => {
                Err(format!("value must be at least {min} characters long"))
            }
            (_, Some(number), (_, Some(max))) if number > max as f64 => {
                Err(format!("value must have a maximum value of {max}"))
            }
            (_, Some(number), (Some(min), _)) if number < min as f64 => {
                Err(format!("value must have a minimum value of {min}"))
            }
            _ => Ok(()),
        }
    }
}

fn as_number(value: &str) -> Option<f64> {
    value.parse().ok().filter(|number: &f64| number.is_finite())
}

/// What is missing from a set of keys: required ones, and those that a given one requires.
pub(super) fn missing(
    params: &[Param],
    prefix: &str,
    given: impl Fn(&str) -> bool,
) -> BTreeMap<String, String> {
    let mut errors = BTreeMap::new();
    for param in params {
        if param.required && !given(param.name) {
            errors.insert(format!("{prefix}{}", param.name), MISSING.to_owned());
        }
        if let Some(other) = param.requires.filter(|other| given(param.name) && !given(other)) {
            let text = format!("missing property required by '{prefix}{}'", param.name);
            errors.insert(format!("{prefix}{other}"), text);
        }
    }
    errors
}
