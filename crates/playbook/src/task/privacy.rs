//! Keeping secrets out of everything that a task reports.

use stead_core::{Change, Diagnostic, Diff, Effect};
use stead_template::{Dict, Value, dict};

const MASK: &str = "********";
const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";

#[derive(Clone, Default)]
pub(crate) struct Privacy {
    pub(crate) no_log: bool,
    /// The longest first, since one may contain another.
    secrets: Vec<String>,
}

impl Privacy {
    pub(super) fn new(no_log: bool) -> Self {
        Self { no_log, secrets: Vec::new() }
    }

    pub(super) fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        self.secrets.extend(secrets.into_iter().filter(|secret| !secret.is_empty()));
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        self.secrets.dedup();
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub(super) fn mask(&self, fields: &Dict) -> Dict {
        if self.secrets.is_empty() {
            return fields.clone();
        }
        fields.iter().map(|(key, value)| (key, self.mask_value(value))).collect()
    }

    fn mask_value(&self, value: &Value) -> Value {
        match value {
            Value::Str(text) => self.text(text).into(),
            Value::List(items) => items.iter().map(|item| self.mask_value(item)).collect(),
            Value::Dict(fields) => self.mask(fields).into(),
            Value::Int(number) if self.secrets.contains(&number.to_string()) => MASK.into(),
            _ => value.clone(),
        }
    }

    pub(super) fn fields(&self, fields: &Dict, changed: bool) -> Dict {
        if self.no_log {
            dict! { "censored" => CENSORED, "changed" => changed }
        } else {
            self.mask(fields)
        }
    }

    /// Values that are printed later, under their own names.
    pub(crate) fn kept(&self, values: &Dict) -> Dict {
        if self.no_log {
            values.keys().map(|name| (name, MASK)).collect()
        } else {
            self.mask(values)
        }
    }

    pub(super) fn label(&self, item: &Value) -> String {
        if self.no_log {
            "(censored due to no_log)".to_owned()
        } else {
            self.mask_value(item).to_string()
        }
    }

    pub(super) fn change(&self, change: &Change, with_diff: bool) -> Option<Change> {
        let diff = change.diff.as_ref().filter(|_| with_diff);
        (!self.no_log).then(|| Change {
            subject: self.text(&change.subject),
            effect: match &change.effect {
                Effect::Destroy { lost } => {
                    Effect::Destroy { lost: lost.iter().map(|line| self.text(line)).collect() }
                }
                effect => effect.clone(),
            },
            diff: diff.map(|diff| Diff {
                before: self.text(&diff.before),
                after: self.text(&diff.after),
            }),
        })
    }

    pub(super) fn diagnostic(&self, found: Diagnostic) -> Diagnostic {
        if !self.no_log && self.secrets.is_empty() {
            return found;
        }
        if !self.no_log {
            return found.map_text(|text| self.text(text)).without_quote();
        }
        let hidden = Diagnostic::error("`no_log` hides this message")
            .hint("take `no_log` off the task to see it");
        let safe = if found.is_error() { hidden } else { hidden.into_warning() };
        safe.maybe_at(found.span()).without_quote()
    }
}
