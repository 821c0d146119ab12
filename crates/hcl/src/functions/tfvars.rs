//! The functions of OpenTofu's built-in provider, which write and read the language itself.

use stead_core::Source;

use super::arguments::Arguments;
use super::signature::{ANY, Function, Outcome, STRING, bad, function};
use crate::{Kind, Value, format, is_identifier, parse_file};

pub(super) const FUNCTIONS: &[Function] = &[
    function("provider::terraform::decode_tfvars", &[STRING], ANY, decode),
    function("provider::terraform::encode_expr", &[ANY], STRING, encode_expression),
    function("provider::terraform::encode_tfvars", &[ANY], STRING, encode),
];

fn decode(args: &Arguments<'_>) -> Outcome {
    let invalid = |error: stead_core::Diagnostic| bad(0, error.to_string());
    let body = parse_file(&Source::new("<tfvars>", args.text(0))).map_err(invalid)?;
    if !body.blocks.is_empty() {
        return Err(bad(0, "the text must hold only attributes, and no blocks"));
    }
    let values = body
        .attributes
        .iter()
        .map(|each| Ok((each.name.clone(), each.expr.constant().map_err(invalid)?)));
    values.collect::<Outcome<Vec<_>>>().map(Value::object)
}

fn encode(args: &Arguments<'_>) -> Outcome {
    let Kind::Object(entries) = args[0].kind() else { return Err(args.expected(0, "an object")) };
    if let Some((name, _)) = entries.iter().find(|(name, _)| !is_identifier(name)) {
        return Err(bad(0, format!("{name:?} cannot be the name of a variable")));
    }
    let lines = entries.iter().map(|(name, value)| [name, " = ", &source(value), "\n"].concat());
    tidy(lines.collect()).map(Value::from)
}

fn encode_expression(args: &Arguments<'_>) -> Outcome {
    Ok(tidy(format!("x = {}", source(&args[0])))?["x = ".len()..].into())
}

fn tidy(text: String) -> Outcome<String> {
    format(&Source::new("<tfvars>", text)).map_err(|error| bad(0, error.summary()))
}

fn source(value: &Value) -> String {
    value.to_source(&source)
}
