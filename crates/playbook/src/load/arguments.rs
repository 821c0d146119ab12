//! A task's arguments, in the layers and forms that they are written in.

use stead_core::{Diagnostic, Result};
use stead_module::Spec;
use stead_template::{Dict, Str, Value};

use super::call::Written;

use super::at_key;
use crate::key_value;
use crate::keywords::Keywords;
use crate::model::Action;
use crate::vars::at_value;

/// The modules that are not built in and that take a command line.
const FREE_FORM: [&str; 3] = ["script", "win_command", "win_shell"];

/// Each layer as a mapping, or as a template that will give one.
pub(super) fn arguments(
    written: &Written,
    fields: &Dict,
    spec: Option<&Spec>,
) -> Result<Vec<Value>> {
    let short = written.name.rsplit('.').next().unwrap_or_default();
    let free_form =
        spec.map_or(FREE_FORM.contains(&short).then_some("_raw_params"), Spec::free_form_arg);
    let last = written.args.len() - 1;
    let mut layers = Vec::new();
    for (at, value) in written.args.iter().enumerate() {
        let is_args_keyword = at == 0 && at != last && fields.contains_key("args");
        let parsed = parse_arguments(value, &written.name, free_form.filter(|_| !is_args_keyword));
        layers.extend(parsed.map_err(|error| at_key(error, fields, &written.key))?);
    }
    Ok(layers)
}

/// `action: copy src=a`, or a mapping with the key `module`.
pub(super) fn split_action(value: Value) -> Result<(Str, Vec<Value>)> {
    let (line, mapping) = match value {
        Value::Dict(mut fields) => {
            (fields.remove("module"), vec![fields.remove("args"), Some(fields.into())])
        }
        line => (Some(line), Vec::new()),
    };
    let Some(Value::Str(line)) = line else {
        return Err(Diagnostic::error("this action names no module"));
    };
    let text = line.trim();
    let is_bare =
        |at: &usize| text[..*at].matches("{{").count() == text[..*at].matches("}}").count();
    let end = text.match_indices(char::is_whitespace).map(|(at, _)| at).find(is_bare);
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    Ok((
        line.part(name),
        mapping.into_iter().flatten().chain([line.part(rest.trim_start()).into()]).collect(),
    ))
}

fn parse_arguments(value: &Value, module: &str, free_form: Option<&str>) -> Result<Vec<Value>> {
    let text = match value {
        Value::None => return Ok(Vec::new()),
        Value::Dict(_) => return Ok(vec![value.clone()]),
        Value::Str(text) => text,
        _ => {
            let text =
                format!("the arguments of `{module}` must be a mapping, not {}", value.kind());
            return Err(Diagnostic::error(text));
        }
    };
    let words = if matches!(free_form, Some("cmd" | "_raw_params")) {
        key_value::parse_command(text)
    } else {
        key_value::parse(text)?
    };
    match (words.rest, free_form) {
        (None, _) => Ok(vec![words.pairs.into()]),
        (Some(rest), Some(name)) => Ok(vec![words.pairs.with(name, rest).into()]),
        (Some(rest), None) if rest.is_template() && rest.starts_with("{{") => {
            Ok(vec![rest.part(rest.trim()).into(), words.pairs.into()])
        }
        (Some(_), None) => {
            let error = Diagnostic::error(format!(
                "the arguments of `{module}` must be `name=value` or a mapping"
            ));
            Err(at_value(error.hint("put quotes around a value that has spaces"), value)
                .without_quote())
        }
    }
}

/// Those of the module's groups, then its own.
pub(super) fn module_defaults(action: &Action, name: &str, keywords: &Keywords) -> Vec<Value> {
    let (defaults, spec) = (&keywords.module_defaults, action.spec());
    let is_in = |group: &str| spec.is_some_and(|spec| spec.is_in_group(group));
    let groups = defaults.names().filter(|name| name.strip_prefix("group/").is_some_and(is_in));
    let own = if let Action::Module(module) = action { module.spec.name() } else { name };
    groups
        .chain([own])
        .filter_map(|name| defaults.get(name))
        .filter(|args| !args.is_none())
        .cloned()
        .collect()
}
