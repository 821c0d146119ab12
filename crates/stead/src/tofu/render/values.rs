//! The difference between two values.
//!
//! A `column` is where a line's sign goes. Its text starts two further on.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};
use stead_hcl::{Kind, Name, Path, Value, is_identifier};
use stead_infra::quote;

use super::{DIM, GREEN, RED, YELLOW};
use crate::ui::escaped;

const DIFF_TIME_LIMIT: Duration = Duration::from_millis(200);

/// A value before and after. `None` where it is absent.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) before: Option<&'a Value>,
    pub(super) after: Option<&'a Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Same,
    Add,
    Remove,
    Change,
}

impl<'a> Pair<'a> {
    /// A null counts as absent.
    pub(super) fn new(before: &'a Value, after: &'a Value) -> Self {
        Self { before: Some(before), after: Some(after) }.without_nulls()
    }

    pub(super) fn without_nulls(self) -> Self {
        let present = |side: Option<&'a Value>| side.filter(|value| !value.is_null());
        Self { before: present(self.before), after: present(self.after) }
    }

    pub(super) fn get(self, name: &str) -> Self {
        let get = |side: Option<&'a Value>| side?.get(name);
        Self { before: get(self.before), after: get(self.after) }
    }

    pub(super) fn sides(self) -> impl Iterator<Item = &'a Value> {
        self.before.into_iter().chain(self.after)
    }

    pub(super) fn is_sensitive(self) -> bool {
        self.sides().any(Value::is_sensitive)
    }

    pub(super) fn sign(self) -> Sign {
        match (self.before, self.after) {
            (None, Some(_)) => Sign::Add,
            (Some(_), None) => Sign::Remove,
            (before, after) if before == after => Sign::Same,
            _ => Sign::Change,
        }
    }
}

pub(super) struct Printer<'a> {
    text: String,
    pub(super) replace_paths: &'a [Path],
    /// Hides nothing for being unchanged.
    pub(super) shows_all: bool,
    /// Goes at the end of the current line.
    pub(super) forces_replacement: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(replace_paths: &'a [Path], shows_all: bool) -> Self {
        Self { text: String::new(), replace_paths, shows_all, forces_replacement: false }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(super) fn start_line(&mut self, column: usize, sign: Sign) {
        self.text.extend(std::iter::repeat_n(' ', column));
        let _ = match sign {
            Sign::Same => write!(self.text, "  "),
            Sign::Add => write!(self.text, "{GREEN}+{GREEN:#} "),
            Sign::Remove => write!(self.text, "{RED}-{RED:#} "),
            Sign::Change => write!(self.text, "{YELLOW}~{YELLOW:#} "),
        };
    }

    pub(super) fn end_line(&mut self) {
        if std::mem::take(&mut self.forces_replacement) {
            let _ = write!(self.text, " {RED}# forces replacement{RED:#}");
        }
        self.text.push('\n');
    }

    pub(super) fn comment(&mut self, column: usize, text: &str) {
        self.start_line(column, Sign::Same);
        let _ = writeln!(self.text, "{DIM}# {text}{DIM:#}");
    }

    pub(super) fn hidden(&mut self, column: usize, count: usize, noun: &str) {
        if count > 0 {
            let plural = if count == 1 { "" } else { "s" };
            self.comment(column, &format!("({count} unchanged {noun}{plural} hidden)"));
        }
    }

    /// A whole `name = value`. With `to_null`, a removal says what the value becomes.
    pub(super) fn entry(
        &mut self,
        column: usize,
        name: &str,
        width: usize,
        pair: Pair<'_>,
        to_null: bool,
    ) {
        if let (Some(before), Some(after)) = (pair.before, pair.after)
            && before.is_sensitive() != after.is_sensitive()
        {
            let fate = if after.is_sensitive() { "becomes" } else { "stops being" };
            let rest = if before.same_data(after) { "; its value stays the same" } else { "" };
            self.comment(column.saturating_sub(2), &format!("this {fate} sensitive{rest}"));
        }
        self.start_line(column, pair.sign());
        let _ = write!(self.text, "{name:width$} = ");
        self.value(column, pair);
        if to_null && pair.sign() == Sign::Remove {
            let _ = write!(self.text, " {DIM}-> null{DIM:#}");
        }
        self.end_line();
    }

    fn value(&mut self, column: usize, pair: Pair<'_>) {
        let all = |test: fn(&Value) -> bool| pair.sides().all(test);
        if pair.is_sensitive() {
            return self.push("(sensitive value)");
        }
        if all(|value| value.as_entries().is_some()) {
            return self.entries(column, pair);
        }
        if all(|value| value.as_items().is_some()) {
            return self.items(column, pair);
        }
        if all(|value| value.as_str().is_some()) && self.long_text(column, pair) {
            return;
        }
        match (pair.sign(), pair.sides().next().map(Value::kind)) {
            (Sign::Change, _) => {
                self.value(column, Pair { after: None, ..pair });
                let _ = write!(self.text, " {YELLOW}->{YELLOW:#} ");
                self.value(column, Pair { before: None, ..pair });
            }
            (_, Some(Kind::Unknown(_))) => self.push("(known after apply)"),
            (_, Some(Kind::String(text))) => self.push(&quote(text)),
            (_, Some(Kind::Number(number))) => self.push(&number.to_string()),
            (_, Some(Kind::Bool(flag))) => self.push(&flag.to_string()),
            _ => self.push("null"),
        }
    }

    fn enclose(&mut self, column: usize, [open, close]: [&str; 2], inside: impl FnOnce(&mut Self)) {
        self.push(open);
        self.end_line();
        inside(self);
        self.start_line(column, Sign::Same);
        self.push(close);
    }

    fn entries(&mut self, column: usize, pair: Pair<'_>) {
        let entries = pair.sides().flat_map(|value| value.as_entries().unwrap_or_default());
        let mut names: Vec<&Name> = entries.map(|(name, _)| name).collect();
        names.sort();
        names.dedup();
        if names.is_empty() {
            return self.push("{}");
        }
        let is_map = pair.sides().any(|value| matches!(value.kind(), Kind::Map(_)));
        let spell =
            |name: &str| if is_identifier(name) && !is_map { name.to_owned() } else { quote(name) };
        let width = names.iter().map(|name| spell(name).chars().count()).max().unwrap_or_default();
        let (total, whole) = (names.len(), pair.sign() != Sign::Change);
        names.retain(|name| whole || pair.get(name).sign() != Sign::Same);
        self.enclose(column, ["{", "}"], |printer| {
            for name in &names {
                printer.entry(column + 4, &spell(name), width, pair.get(name), !whole);
            }
            printer.hidden(
                column + 4,
                total - names.len(),
                if is_map { "element" } else { "attribute" },
            );
        });
    }

    fn items(&mut self, column: usize, pair: Pair<'_>) {
        let [before, after] =
            [pair.before, pair.after].map(|it| it.and_then(Value::as_items).unwrap_or_default());
        if before.is_empty() && after.is_empty() {
            return self.push("[]");
        }
        let aligned = align(before, after, |item| format!("{:?}", item.deep_unmarked()));
        let changes = |at: Option<usize>| aligned.get(at?).filter(|it| it.sign() != Sign::Same);
        let whole = pair.sign() != Sign::Change;
        self.enclose(column, ["[", "]"], |printer| {
            let mut skipped = 0;
            for (at, item) in aligned.iter().enumerate() {
                if !whole
                    && [at.checked_sub(1), Some(at), Some(at + 1)]
                        .into_iter()
                        .all(|it| changes(it).is_none())
                {
                    skipped += 1;
                    continue;
                }
                printer.hidden(column + 4, std::mem::take(&mut skipped), "element");
                printer.start_line(column + 4, item.sign());
                printer.value(column + 4, *item);
                printer.push(",\n");
            }
            printer.hidden(column + 4, skipped, "element");
        });
    }

    /// Prints strings that hold JSON or several lines, and tells whether these did.
    fn long_text(&mut self, column: usize, pair: Pair<'_>) -> bool {
        let texts = [pair.before, pair.after].map(|side| side.and_then(Value::as_str));
        let [before, after] = texts.map(|text| {
            Value::from_plain_json(text.filter(|text| text.starts_with(['{', '[']))?).ok()
        });
        let json = Pair { before: before.as_ref(), after: after.as_ref() };
        if json.sides().count() == pair.sides().count() && json.sign() == pair.sign() {
            self.enclose(column, ["jsonencode(", ")"], |printer| {
                let sign = if json.sign() == Sign::Change { Sign::Change } else { Sign::Same };
                printer.start_line(column + 4, sign);
                printer.value(column + 4, json);
                printer.end_line();
            });
            return true;
        }
        if !texts.iter().flatten().any(|text| text.contains('\n')) {
            return false;
        }
        // A change in the last newline alone shows as an empty last line.
        let trims = texts.iter().flatten().all(|text| text.ends_with('\n'));
        let [before, after] = texts.map(|text| -> Vec<Value> {
            let text = text.map(|text| if trims { &text[..text.len() - 1] } else { text });
            text.into_iter().flat_map(|text| text.split('\n')).map(Value::from).collect()
        });
        let text_of = |line: &Value| line.as_str().unwrap_or_default().to_owned();
        self.enclose(column, ["<<-EOT", "EOT"], |printer| {
            for line in align(&before, &after, text_of) {
                printer.start_line(
                    column + 4,
                    if pair.sign() == Sign::Change { line.sign() } else { Sign::Same },
                );
                printer.push(&escaped(&line.sides().next().map(text_of).unwrap_or_default()));
                printer.end_line();
            }
        });
        true
    }
}

/// Pairs up the items that stay, and objects that take each other's place.
fn align<'a>(
    before: &'a [Value],
    after: &'a [Value],
    key: impl Fn(&Value) -> String,
) -> Vec<Pair<'a>> {
    let removed = |item| Pair { before: Some(item), after: None };
    let added = |item| Pair { before: None, after: Some(item) };
    if before.is_empty() || after.is_empty() {
        return before.iter().map(removed).chain(after.iter().map(added)).collect();
    }
    let [old_keys, new_keys] =
        [before, after].map(|items| items.iter().map(&key).collect::<Vec<_>>());
    let deadline = Some(Instant::now() + DIFF_TIME_LIMIT);
    let mut aligned = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, deadline) {
        let (old, new) = (&before[step.old_range()], &after[step.new_range()]);
        let are_objects =
            old.len() == new.len() && old.iter().chain(new).all(|it| it.as_entries().is_some());
        if matches!(step, DiffOp::Equal { .. }) || are_objects {
            aligned.extend(
                old.iter().zip(new).map(|(old, new)| Pair { before: Some(old), after: Some(new) }),
            );
        } else {
            aligned.extend(old.iter().map(removed).chain(new.iter().map(added)));
        }
    }
    aligned
}
