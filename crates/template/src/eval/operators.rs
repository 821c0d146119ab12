//! Python's operators.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::sync::atomic;

use crate::error::Result;
use crate::library::{format, time};
use crate::syntax::{Arithmetic, Comparison};
use crate::value::Kind;
use crate::{Error, List, Value};

/// No template has a use for more items or bytes, and a typo must not take all memory.
const SIZE_LIMIT: usize = 10_000_000;

/// Text may hold a whole file.
const TEXT_LIMIT: usize = 256 << 20;

pub(crate) fn check_text(length: usize) -> Result<()> {
    if length > TEXT_LIMIT {
        return Err(Error::exhausted(format!("the text would be over {} MiB", TEXT_LIMIT >> 20)));
    }
    Ok(())
}

pub(crate) fn joined(left: &str, right: &str) -> Result<Value> {
    check_text(left.len() + right.len()).map(|()| [left, right].concat().into())
}

pub(crate) fn check_size(size: usize) -> Result<usize> {
    if size > SIZE_LIMIT {
        return Err(Error::new(format!("the result would be longer than {SIZE_LIMIT}")));
    }
    Ok(size)
}

pub(crate) fn join<S: Borrow<str>>(parts: &[S], separator: &str) -> Result<String> {
    let length = |part: &S| part.borrow().len() + separator.len();
    check_text(parts.iter().map(length).fold(0, usize::saturating_add))?;
    Ok(parts.join(separator))
}

pub(crate) fn is_true(value: &Value) -> Result<bool> {
    Ok(value.defined()?.is_truthy())
}

/// An integer or a boolean.
pub(crate) fn integer(value: &Value) -> Result<i64> {
    let number = value.as_int().or_else(|| value.as_bool().map(i64::from));
    number.ok_or_else(|| Error::expected("an integer", value))
}

/// What a loop over `value` visits.
pub(crate) fn items(value: &Value) -> Result<List> {
    Ok(match (value, value.as_object()) {
        (Value::List(list), _) => list.clone(),
        (Value::Dict(dict), _) => dict.keys().collect(),
        (Value::Str(text), _) => text.chars().map(String::from).collect(),
        (_, Some(Kind::Lazy { vars, .. })) => vars.names().into_iter().collect(),
        (_, Some(Kind::Blank)) => List::new(),
        _ => {
            let name = value.defined()?.type_name();
            return Err(Error::new(format!(
                "expected a list, but this '{name}' object is not iterable"
            )));
        }
    })
}

/// Python's index, which counts from the end if it is negative.
pub(crate) fn position(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { Some(distance).filter(|at| *at < length) }
}

pub(super) fn member(object: &Value, key: &Value) -> Option<Value> {
    match (object, key) {
        (Value::Dict(dict), _) => dict.get_value(key).cloned(),
        // The pairs that `groupby` makes.
        (Value::List(pair), Value::Str(name)) if pair.is_tuple() => {
            pair.get(["grouper", "list"].iter().position(|field| *field == name.as_str())?).cloned()
        }
        (Value::List(list), _) => list.get(position(integer(key).ok()?, list.len())?).cloned(),
        (Value::Str(text), Value::Int(index)) => {
            text.chars().nth(position(*index, text.chars().count())?).map(|c| c.to_string().into())
        }
        (Value::Object(object), Value::Str(name)) => match object.kind() {
            Kind::Loop(round) => round.attribute(name),
            Kind::Moment(moment) => moment.attribute(name),
            Kind::Interval(interval) => interval.attribute(name),
            Kind::Cycler { items, turns } if name.as_str() == "current" => {
                items.get(turns.load(atomic::Ordering::Relaxed).checked_rem(items.len())?).cloned()
            }
            _ => None,
        },
        _ => None,
    }
}

pub(crate) fn slice(object: &Value, [start, end, step]: [Option<i64>; 3]) -> Result<Value> {
    fn pick<T>(items: &[T], start: Option<i64>, end: Option<i64>, step: i64) -> Vec<&T> {
        let length = i64::try_from(items.len()).unwrap_or(i64::MAX);
        let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let clamp = |at: i64| if at < 0 { at + length } else { at }.clamp(lowest, highest);
        let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
        let end = end.map_or(last, clamp);
        std::iter::successors(Some(start.map_or(first, clamp)), |at| at.checked_add(step))
            .take_while(|at| end.cmp(at) == step.cmp(&0))
            .filter_map(|at| items.get(usize::try_from(at).ok()?))
            .collect()
    }
    match (object, step.unwrap_or(1)) {
        (_, 0) => Err(Error::new("the step of a slice cannot be zero")),
        (Value::List(list), step) => {
            Ok(List::from_iter(pick(list, start, end, step)).with_tuple(list.is_tuple()).into())
        }
        (Value::Str(text), step) => {
            let chars: Vec<char> = text.chars().collect();
            Ok(String::from_iter(pick(&chars, start, end, step)).into())
        }
        _ => Err(Error::expected("a list or a string", object)),
    }
}

pub(crate) fn order(left: &Value, right: &Value) -> Result<Ordering> {
    left.defined()?.order(right.defined()?).ok_or_else(|| {
        mismatch(format!("cannot compare {} with {}", left.kind(), right.kind()), left, right)
    })
}

pub(crate) fn compare(comparison: Comparison, left: &Value, right: &Value) -> Result<bool> {
    Ok(match comparison {
        Comparison::Equal => left == right,
        Comparison::NotEqual => left != right,
        Comparison::Less => order(left, right)?.is_lt(),
        Comparison::LessOrEqual => order(left, right)?.is_le(),
        Comparison::Greater => order(left, right)?.is_gt(),
        Comparison::GreaterOrEqual => order(left, right)?.is_ge(),
        Comparison::In => contains(right, left)?,
        Comparison::NotIn => !contains(right, left)?,
    })
}

pub(crate) fn contains(container: &Value, item: &Value) -> Result<bool> {
    match (container, container.as_object()) {
        (Value::Str(text), _) => {
            Ok(text.contains(item.as_str().ok_or_else(|| Error::expected("a string", item))?))
        }
        (Value::Dict(dict), _) => Ok(dict.get_value(item).is_some()),
        (_, Some(Kind::Lazy { vars, .. })) => {
            Ok(item.as_str().and_then(|it| vars.get(it)).is_some())
        }
        _ => {
            items(container)?.iter().try_fold(false, |found, it| Ok(found || it.defined()? == item))
        }
    }
}

pub(crate) fn negative(value: &Value) -> Result<Value> {
    match value {
        Value::Float(number) => Ok(Value::Float(-number)),
        _ => arithmetic(Arithmetic::Subtract, &Value::Int(0), value),
    }
}

pub(crate) fn arithmetic(operator: Arithmetic, left: &Value, right: &Value) -> Result<Value> {
    use Arithmetic::{Add, Divide, FloorDivide, Multiply, Remainder};

    if let (Some(a), Some(b)) = (left.number(), right.number()) {
        if b == 0.0 && matches!(operator, Divide | FloorDivide | Remainder) {
            return Err(Error::new("division by zero"));
        }
        return match (left, right) {
            (Value::Float(_), _) | (_, Value::Float(_)) => Ok(floats(operator, a, b).into()),
            _ if operator == Divide || (operator == Arithmetic::Power && b < 0.0) => {
                Ok(floats(operator, a, b).into())
            }
            _ => integers(operator, integer(left)?, integer(right)?)
                .map(Value::Int)
                .ok_or_else(|| Error::new("the result does not fit 64 bits")),
        };
    }
    match (operator, left, right) {
        (Add, Value::Str(a), Value::Str(b)) => joined(a, b),
        (Add, Value::List(a), Value::List(b)) => {
            check_size(a.len() + b.len()).map(|_| a.iter().chain(b).collect())
        }
        (Multiply, Value::Int(times), it) | (Multiply, it, Value::Int(times)) => repeat(it, *times),
        (Remainder, Value::Str(pattern), _) => format::percent(pattern, right).map(Value::from),
        _ => time::arithmetic(operator, left, right).ok_or_else(|| {
            let summary = format!("cannot calculate with {} and {}", left.kind(), right.kind());
            mismatch(summary, left, right)
        }),
    }
}

fn mismatch(summary: String, left: &Value, right: &Value) -> Error {
    let mixes = |a: &Value, b: &Value| a.as_str().is_some() && b.number().is_some();
    let error = Error::new(summary);
    if mixes(left, right) || mixes(right, left) {
        return error.map(|error| error.hint("convert one side with `| int` or `| string`"));
    }
    error
}

fn repeat(value: &Value, times: i64) -> Result<Value> {
    let times = check_size(usize::try_from(times).unwrap_or(0))?;
    match value {
        Value::Str(text) => check_size(text.len() * times).map(|_| text.repeat(times).into()),
        Value::List(list) => {
            Ok(list.iter().cycle().take(check_size(list.len() * times)?).collect())
        }
        _ => Err(Error::expected("a number, a string or a list", value)),
    }
}

fn integers(operator: Arithmetic, a: i64, b: i64) -> Option<i64> {
    // Python rounds a quotient down; Rust rounds it towards zero.
    let overshoots = || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
    match operator {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_sub(b),
        Arithmetic::Multiply => a.checked_mul(b),
        Arithmetic::Divide | Arithmetic::FloorDivide => {
            Some(a.checked_div(b)? - i64::from(overshoots()))
        }
        Arithmetic::Remainder => Some(a.checked_rem(b)? + if overshoots() { b } else { 0 }),
        Arithmetic::Power => a.checked_pow(b.try_into().ok()?),
    }
}

fn floats(operator: Arithmetic, a: f64, b: f64) -> f64 {
    let remainder = || if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::FloorDivide => ((a - remainder()) / b).round(),
        Arithmetic::Remainder => remainder(),
        Arithmetic::Power => a.powf(b),
    }
}
