//! `validate_argument_spec`, which also checks the arguments of roles.

use stead_module::{Arg, Failure, Kind, Spec, coerce};
use stead_template::{Dict, Value};

use super::{Builtin, Invocation};
use crate::task::Attempt;
use crate::vars::items_of;

const RELATIONS: [&str; 5] =
    ["mutually_exclusive", "required_together", "required_one_of", "required_if", "required_by"];

pub(super) fn validate_argument_spec() -> Builtin {
    let args =
        [Arg::dict("argument_spec").default(""), Arg::dict("provided_arguments").default("")];
    Builtin::new(Spec::new("ansible.builtin.validate_argument_spec").args(&args), run)
}

fn run(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let options = call.args.dict("argument_spec").cloned().unwrap_or_default();
    let mut given = Dict::new();
    for name in options.names() {
        given.extend(call.resolver.variable(name)?.map(|value| (name, value)));
    }
    given.extend(call.args.dict("provided_arguments").into_iter().flatten());
    let mut problems = Vec::new();
    check_options(&options, &given, &mut problems);
    if !problems.is_empty() {
        let message = format!("the arguments do not fit their spec: {}", problems.join("; "));
        return Err(Failure::new(message).with("argument_errors", problems));
    }
    attempt.outcome.report.set("msg", "The arg spec validation passed");
    Ok(())
}

/// The problems name no value, which could be a secret.
fn check_options(options: &Dict, given: &Dict, problems: &mut Vec<String>) {
    let unknown = given.keys().filter(|name| options.get_value(name).is_none());
    problems.extend(unknown.map(|name| format!("`{name}` is not an option")));
    for (name, option) in options {
        let relations = RELATIONS.iter().filter(|relation| option.get(relation).is_some());
        problems.extend(relations.map(|relation| format!("`{relation}` is not supported yet")));
        match given.get_value(name).filter(|value| !value.is_none()) {
            Some(value) => check_value(name, option, value, problems),
            None if option.get("required").is_some_and(Value::is_truthy) => {
                problems.push(format!("`{name}` is required"));
            }
            None => {}
        }
    }
}

fn check_value(name: &Value, option: &Value, value: &Value, problems: &mut Vec<String>) {
    let convert = |value: &Value, key: &str| {
        let wanted = option.get(key).and_then(Value::as_str).unwrap_or("raw");
        coerce(value, kind_named(wanted))
            .ok_or_else(|| format!("`{name}` must have the {key} {wanted}"))
    };
    let converted = convert(value, "type").and_then(|value| {
        items_of(&value).iter().map(|item| convert(item, "elements")).collect::<Result<Vec<_>, _>>()
    });
    for item in converted.map_err(|problem| problems.push(problem)).unwrap_or_default() {
        let is_item = |choice: &Value| choice.to_string() == item.to_string();
        if let Some(choices) =
            option.get("choices").filter(|choices| !items_of(choices).iter().any(is_item))
        {
            problems.push(format!("`{name}` must be one of {choices}"));
        }
        if let (Some(Value::Dict(options)), Value::Dict(given)) = (option.get("options"), &item) {
            check_options(options, given, problems);
        }
    }
}

fn kind_named(name: &str) -> Kind {
    match name {
        "bool" => Kind::Bool,
        "int" => Kind::Int,
        "float" => Kind::Float,
        "list" => Kind::List,
        "dict" => Kind::Dict,
        _ => Kind::Raw,
    }
}
