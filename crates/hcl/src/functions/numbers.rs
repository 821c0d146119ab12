//! Functions on numbers.

use std::cmp::Ordering;

use dashu_int::IBig;

use super::arguments::Arguments;
use super::signature::{ANY, Failure, Function, NUMBER, Outcome, Parameter, Shape, bad, function};
use crate::{Number, Type, Value};

const MAX_RANGE: usize = 1024;

pub(super) const FUNCTIONS: &[Function] = &[
    function("abs", &[NUMBER], NUMBER, abs),
    function("ceil", &[NUMBER], NUMBER, |args| Ok(args.number(0).ceil().into())),
    function("floor", &[NUMBER], NUMBER, |args| Ok(args.number(0).floor().into())),
    function("log", &[NUMBER, NUMBER], NUMBER, |args| real(args, logarithm)),
    function("max", &[NUMBER.at_least_one()], NUMBER, |args| Ok(extreme(args, Ordering::Greater))),
    function("min", &[NUMBER.at_least_one()], NUMBER, |args| Ok(extreme(args, Ordering::Less))),
    function("parseint", &[ANY, NUMBER], NUMBER, parse_int),
    function("pow", &[NUMBER, NUMBER], NUMBER, |args| real(args, power)),
    function("range", &[NUMBER.at_least_one()], Parameter::of(Shape::List(&Shape::Number)), range),
    function("signum", &[NUMBER], NUMBER, |args| Ok(args.int(0)?.signum().into())),
    function("sum", &[ANY], NUMBER, sum),
];

fn abs(args: &Arguments<'_>) -> Outcome {
    let number = args.number(0);
    Ok(if number.is_negative() { number.negated() } else { number }.into())
}

/// `libm` rounds as OpenTofu does, and the same on every system, which `ceil(log(…))` relies on.
fn logarithm(number: f64, base: f64) -> f64 {
    libm::log(number) / libm::log(base)
}

/// By repeated squaring, which rounds as OpenTofu does and unlike `powf`.
fn power(base: f64, exponent: f64) -> f64 {
    let exact = base.powf(exponent);
    let mut times = (exponent.abs() - 0.5).ceil();
    let fraction = exponent.abs() - times;
    let mut result = match fraction {
        0.0 => 1.0,
        0.5 if times == 0.0 => base.sqrt(),
        _ => libm::exp(fraction * libm::log(base)),
    };
    let mut square = base;
    while times > 0.0 && exact.is_normal() {
        result *= if times % 2.0 > 0.0 { square } else { 1.0 };
        (square, times) = (square * square, (times / 2.0).floor());
    }
    let result = if exponent < 0.0 { result.recip() } else { result };
    if result.is_normal() && exact.is_normal() { result } else { exact }
}

fn real(args: &Arguments<'_>, operation: fn(f64, f64) -> f64) -> Outcome {
    let result = Number::from_f64(operation(args.number(0).to_f64(), args.number(1).to_f64()));
    result
        .map(Value::from)
        .ok_or_else(|| Failure::Message(None, "the result is not a real number".to_owned()))
}

fn extreme(args: &Arguments<'_>, wanted: Ordering) -> Value {
    let numbers = (1..args.values.len()).map(|index| args.number(index));
    numbers
        .fold(args.number(0), |best, next| if next.compare(&best) == wanted { next } else { best })
        .into()
}

fn parse_int(args: &Arguments<'_>) -> Outcome {
    let text = args[0].as_str().ok_or_else(|| args.expected(0, "a string"))?;
    let base = u32::try_from(args.int(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| bad(1, "the base must be from 2 to 62"))?;
    // Above base 36, capital letters are digits of their own.
    let digit = |c: char| {
        Some(c.to_digit(36)? + if base > 36 && c.is_ascii_uppercase() { 26 } else { 0 })
            .filter(|digit| *digit < base)
    };
    let digits = Some(text.strip_prefix(['-', '+']).unwrap_or(text))
        .filter(|digits| (1..=10_000).contains(&digits.len()));
    let size = digits.and_then(|digits| {
        digits.chars().try_fold(IBig::ZERO, |all, c| Some(all * base + digit(c)?))
    });
    let size =
        size.ok_or_else(|| bad(0, format!("{text:?} is not a whole number in base {base}")))?;
    Ok(Number::from_integer(if text.starts_with('-') { -size } else { size }).into())
}

fn range(args: &Arguments<'_>) -> Outcome {
    let (mut next, end) = match args.values.len() {
        1 => (0.into(), args.number(0)),
        2 | 3 => (args.number(0), args.number(1)),
        _ => return Err(bad(3, "takes at most 3 arguments")),
    };
    let towards_end = if end.compare(&next).is_lt() { -1 } else { 1 };
    let step = if args.values.len() == 3 { args.number(2) } else { towards_end.into() };
    let direction = if step.is_negative() { Ordering::Less } else { Ordering::Greater };
    if end.compare(&next) == direction.reverse() {
        return Err(bad(2, "the step leads away from the end"));
    }
    let mut numbers = Vec::new();
    while end.compare(&next) == direction && end != next {
        let after = next.checked_add(&step).filter(|_| numbers.len() < MAX_RANGE);
        let after = after
            .ok_or_else(|| Failure::Message(None, format!("makes at most {MAX_RANGE} numbers")))?;
        numbers.push(std::mem::replace(&mut next, after).into());
    }
    Ok(Value::list(Type::Number, numbers))
}

fn sum(args: &Arguments<'_>) -> Outcome {
    let mut total: Option<Number> = None;
    for item in args.items(0)? {
        let item = item.convert(&Type::Number).ok().and_then(|item| item.as_number().cloned());
        let item = item.ok_or_else(|| bad(0, "every item must be a number"))?;
        let sum = total.map_or(Some(item.clone()), |total| total.checked_add(&item));
        total = Some(sum.ok_or_else(|| bad(0, "cannot add infinities of opposite signs"))?);
    }
    total.map(Value::from).ok_or_else(|| bad(0, "the list is empty"))
}
