//! The order of a set's items, which shows in `for` results, `tolist` and state.

use std::cmp::Ordering;

use super::{Kind, Marks, Value};

pub(super) fn normalize(items: impl IntoIterator<Item = Value>) -> (Box<[Value]>, Marks) {
    let mut marks = Marks::NONE;
    let keyed = items.into_iter().map(|item| {
        marks |= item.deep_marks();
        let mut key = String::new();
        if item.depth() > 0 {
            write_sort_key(&item, &mut key);
        }
        (key, item.deep_unmarked())
    });
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by(|(a_key, a), (b_key, b)| {
        (rank(a), a_key).cmp(&(rank(b), b_key)).then_with(|| order(a, b))
    });
    keyed.dedup_by(|(_, a), (_, b)| a.is_wholly_known() && a.same_data(b));
    (keyed.into_iter().map(|(_, item)| item).collect(), marks)
}

fn rank(value: &Value) -> (bool, bool) {
    (value.is_null(), value.is_unknown())
}

/// Orders primitives, and collections whose keys tie because they round numbers.
fn order(a: &Value, b: &Value) -> Ordering {
    match (a.kind(), b.kind()) {
        (Kind::Bool(a), Kind::Bool(b)) => a.cmp(&b),
        (Kind::Number(a), Kind::Number(b)) => a.compare(b),
        (Kind::String(a), Kind::String(b)) => a.cmp(b),
        _ => {
            let mut pairs = a.children().zip(b.children()).map(|((_, a), (_, b))| order(a, b));
            pairs.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        }
    }
}

/// Collections sort by this text, so `[10]` comes before `[9]`.
fn write_sort_key(value: &Value, key: &mut String) {
    let (open, close) = match value.kind() {
        Kind::Null(_) => return key.push('~'),
        Kind::Unknown(_) => return key.push('?'),
        Kind::Bool(flag) => return key.push(if flag { 'T' } else { 'F' }),
        Kind::Number(number) => {
            let digits =
                number.digits(false).map_or_else(|| "Inf".to_owned(), |d| d.general(Some(10)));
            return key.extend([if number.is_negative() { "-" } else { "" }, &digits]);
        }
        Kind::String(text) => return write_quoted(text, key),
        Kind::List(_) | Kind::Set(_) => ('[', ']'),
        Kind::Map(_) => ('{', '}'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
    };
    key.push(open);
    for (step, child) in value.children() {
        if let crate::Step::Key(name) = step {
            write_quoted(&name, key);
            key.push(':');
        }
        write_sort_key(child, key);
        key.push(';');
    }
    key.push(close);
}

fn write_quoted(text: &str, key: &mut String) {
    key.push('"');
    for c in text.chars() {
        if matches!(c, '"' | '\\') || c.is_control() {
            key.extend(c.escape_default());
        } else {
            key.push(c);
        }
    }
    key.push('"');
}
