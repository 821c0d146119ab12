//! `validate_argument_spec`, which also checks the arguments of roles.

use stead_module::{Arg, Failure, Kind, Spec, coerce};
use stead_template::{Dict, Value};
use stead_vault::Secrets;

use super::{Builtin, Invocation};
use crate::task::Attempt;
use crate::vars::items_of;

pub(super) fn validate_argument_spec() -> Builtin {
    let args = ["argument_spec", "provided_arguments", "validate_args_context"]
        .map(|name| Arg::dict(name).default(""));
    Builtin::new(Spec::new("ansible.builtin.validate_argument_spec").args(&args), run)
}

fn run(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let options = call.args.dict("argument_spec").cloned().unwrap_or_default();
    let mut given = Dict::new();
    for name in options.names() {
        given.extend(call.resolver.variable(name)?.map(|value| (name, value)));
    }
    given.extend(call.args.dict("provided_arguments").into_iter().flatten());
    hide_secrets(&options, &given, call.job.services.setup.vault.secrets());
    let mut problems = Vec::new();
    check_options(&options, &given, &mut problems);
    attempt.outcome.report.set("validate_args_context", call.args.get("validate_args_context"));
    if !problems.is_empty() {
        let message = format!("the arguments do not fit their spec: {}", problems.join("; "));
        return Err(Failure::new(message)
            .with("argument_errors", problems)
            .with("argument_spec_data", options));
    }
    attempt.outcome.report.set("msg", "The arg spec validation passed");
    Ok(())
}

/// The values of options with `no_log` are masked from here on.
fn hide_secrets(options: &Dict, given: &Dict, secrets: &Secrets) {
    for (name, option) in options {
        let spellings = [name].into_iter().chain(listed(option, "aliases"));
        for value in spellings.filter_map(|name| given.get_value(name)).flat_map(items_of) {
            if option.get("no_log").is_some_and(Value::is_truthy) {
                value.add_to(secrets);
            } else if let (Some(Value::Dict(options)), Value::Dict(given)) =
                (option.get("options"), value)
            {
                hide_secrets(options, given, secrets);
            }
        }
    }
}

/// The problems name no value, which could be a secret. Gives the values by their main names.
fn check_options(options: &Dict, given: &Dict, problems: &mut Vec<String>) -> Dict {
    let (mut values, mut left, mut missing) = (Dict::new(), given.clone(), Vec::new());
    for (name, option) in options {
        let spellings = [name].into_iter().chain(listed(option, "aliases"));
        let found: Vec<Value> =
            spellings.filter_map(|name| left.remove(&name.to_string())).collect();
        let is_required = option.get("required").is_some_and(Value::is_truthy);
        let is_text = option.get("type").is_none_or(|kind| kind.as_str() == Some("str"));
        match found.last().or(option.get("default")) {
            Some(Value::None) if !is_required || is_text => {}
            Some(value) => {
                check_value(name, option, value, problems);
                values.insert(name, value);
            }
            None => missing.extend(is_required.then(|| name.to_string())),
        }
    }
    missing.sort();
    problems.extend(
        (!missing.is_empty())
            .then(|| format!("missing required arguments: {}", missing.join(", "))),
    );
    problems.extend(left.keys().map(|name| format!("`{name}` is not an option")));
    values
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
            let values = check_options(options, given, problems);
            problems.extend(
                broken_relations(option, given, &values)
                    .into_iter()
                    .map(|text| format!("in `{name}`, {text}")),
            );
        }
    }
}

/// `values` has the defaults, which `given` lacks.
fn broken_relations(option: &Value, given: &Dict, values: &Dict) -> Vec<String> {
    let count = |names: &Value, among: &Dict| {
        items_of(names).iter().filter(|name| among.get_value(name).is_some()).count()
    };
    let lacks_one = |names: &Value| count(names, values) < items_of(names).len();
    let mut broken = Vec::new();
    let exclusive =
        listed(option, "mutually_exclusive").iter().filter(|names| count(names, given) > 1);
    broken.extend(exclusive.map(|names| format!("only one of {names} may be given")));
    let one_of = listed(option, "required_one_of").iter().filter(|names| count(names, values) == 0);
    broken.extend(one_of.map(|names| format!("one of {names} is required")));
    let together = listed(option, "required_together")
        .iter()
        .filter(|names| count(names, values) > 0 && lacks_one(names));
    broken.extend(together.map(|names| format!("{names} must be given together")));
    for rule in listed(option, "required_if") {
        let [name, value, names, one_is_enough @ ..] = items_of(rule) else { continue };
        let is_short = if one_is_enough.iter().any(Value::is_truthy) {
            count(names, values) == 0
        } else {
            lacks_one(names)
        };
        broken.extend(
            (is_short && values.get_value(name) == Some(value))
                .then(|| format!("`{name}: {value}` needs {names}")),
        );
    }
    for (name, names) in option.get("required_by").and_then(Value::as_dict).into_iter().flatten() {
        broken.extend(
            (values.get_value(name).is_some() && lacks_one(names))
                .then(|| format!("`{name}` needs {names}")),
        );
    }
    broken
}

fn listed<'a>(option: &'a Value, key: &str) -> &'a [Value] {
    option.get(key).map(items_of).unwrap_or_default()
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
