//! Seeded property tests.

use std::path::Path;

use fastrand::Rng;
use stead_hcl::{Number, Type, Value, format, parse_expression, parse_file, parse_json_file};

use crate::{cases, evaluate, scope, source};

fn text(rng: &mut Rng) -> String {
    const PIECES: &[&str] = &[
        "a",
        " ",
        "\n",
        "\r",
        "\t",
        "\"",
        "\\",
        "${",
        "%{",
        "$",
        "é",
        "😀",
        "\0",
        "<",
        ": ",
        "#",
        "true",
        "1",
        "word word word word word word word ",
    ];
    (0..rng.usize(..8)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn decimal(rng: &mut Rng) -> String {
    let mut digits = |most| (0..rng.usize(1..most)).map(|_| rng.digit(10)).collect::<String>();
    let (whole, fraction) = (digits(40), digits(40));
    format!("{}1{whole}.{fraction}1", if rng.bool() { "-" } else { "" })
}

fn plain_value(rng: &mut Rng, depth: u8) -> Value {
    let count = rng.usize(..4);
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => [Value::NULL, true.into(), rng.i64(..).into()][rng.usize(..3)].clone(),
        1 => Number::parse(&decimal(rng)).unwrap().into(),
        2 | 3 => text(rng).into(),
        4 | 5 => Value::tuple((0..count).map(|_| plain_value(rng, depth - 1))),
        _ => Value::object((0..count).map(|_| (text(rng), plain_value(rng, depth - 1)))),
    }
}

#[test]
fn decimals_print_as_they_were_written() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let written = decimal(&mut rng);
        let number = Number::parse(&written).unwrap();
        assert_eq!(number.to_string(), written);
        let third = number.checked_div(&3.into()).unwrap();
        assert!(
            Number::parse(&third.to_string()).unwrap().compare(&third).is_eq(),
            "{written} / 3"
        );
    }
}

#[test]
fn numbers_agree_with_the_machine_s_where_those_are_exact() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..1000 {
        let (a, b) = (rng.i64(..) >> rng.u8(..64), (rng.i64(..) >> rng.u8(..64)) | 1);
        let [x, y] = [a, b].map(|int| Number::parse(&int.to_string()).unwrap());
        let (a, b) = (i128::from(a), i128::from(b));
        let ours = [x.checked_add(&y), x.checked_sub(&y), x.checked_mul(&y), x.checked_rem(&y)];
        assert_eq!(
            ours.map(|n| n.unwrap().to_string()),
            [a + b, a - b, a * b, a % b].map(|n| n.to_string())
        );
        let float = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30));
        assert_eq!(Number::from_f64(float).unwrap().to_f64().to_bits(), float.to_bits());
    }
}

#[test]
fn values_survive_every_encoding() {
    let mut rng = Rng::with_seed(3);
    let trips = [
        "jsondecode(jsonencode(var.v))",
        "yamldecode(yamlencode(var.v))",
        "provider::terraform::decode_tfvars(provider::terraform::encode_tfvars({ a = var.v })).a",
    ];
    for _ in 0..400 {
        let value = plain_value(&mut rng, 3);
        let scope = scope(Value::object([("v", value.clone())]));
        for trip in trips {
            assert_eq!(
                parse_expression(&source(trip)).unwrap().evaluate(&scope).unwrap(),
                value,
                "{trip}"
            );
        }
        let typed = [Type::set, Type::map]
            .iter()
            .find_map(|of| value.convert(&of(Type::Dynamic)).ok())
            .unwrap_or(value);
        assert_eq!(Type::from_json(&typed.ty().to_json()).unwrap(), typed.ty());
        assert_eq!(
            Value::from_json(&typed.to_json(&Type::Dynamic).unwrap(), &Type::Dynamic).unwrap(),
            typed
        );
    }
}

/// Damages the recorded cases, which reach every part of the grammar and every function.
#[test]
fn damaged_input_never_panics_and_formatting_keeps_the_meaning() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let all = files
        .iter()
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .flat_map(|text| cases::read(&text));
    // Another cost could take hours, and another folder is not ours to read.
    let safe = all.filter(|case| {
        !["bcrypt", "file", "uuid(", "timestamp"].iter().any(|name| case.expression.contains(name))
    });
    let all: Vec<Vec<char>> = safe.map(|case| case.expression.chars().collect()).collect();
    let (mut rng, mut evaluated) = (Rng::with_seed(4), 0);
    for _ in 0..20_000 {
        let (mut damaged, donor) =
            (all[rng.usize(..all.len())].clone(), &all[rng.usize(..all.len())]);
        let (at, from) = (rng.usize(..damaged.len()), rng.usize(..donor.len()));
        let patch = donor[from..]
            .iter()
            .copied()
            .chain(['é', '\n', '0'])
            .skip(rng.usize(..2))
            .take(rng.usize(..4));
        damaged.splice(at..damaged.len().min(at + rng.usize(..3)), patch);
        let damaged: String = damaged.into_iter().collect();
        let _ = parse_json_file(&source(&damaged));
        let file = source(&format!("a = {damaged}\n"));
        if let (Ok(value), Ok(formatted)) = (evaluate(&damaged), format(&file)) {
            let again = parse_file(&source(&formatted)).unwrap().attributes[0]
                .expr
                .evaluate(&scope(Value::NULL));
            assert_eq!(again.unwrap(), value, "{damaged:?} became {formatted:?}");
            evaluated += 1;
        }
    }
    assert!(evaluated > 2000, "only {evaluated} had a value");
}
