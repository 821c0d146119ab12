//! States and plans in the JSON form of `tofu show -json`, sensitive values included.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stead_core::{Diagnostics, Result};
use stead_hcl::{Kind, Name, Path, Step, Type, Value};
use stead_infra::{
    Action, Change, CheckKind, CheckResult, CheckedInstance, Engine, InstanceAddr, Key,
    LANGUAGE_VERSION, ModuleAddr, ObjectAddr, OutputChange, Plan, ProviderAddr, ResourceAddr, Side,
    State,
};
use stead_provider::Mode;

type Fields = Vec<(&'static str, Value)>;

fn optional(name: &'static str, value: Option<impl Into<Value>>) -> Fields {
    value.map(|value| (name, value.into())).into_iter().collect()
}

/// OpenTofu leaves out what is empty.
fn filled(name: &'static str, value: Value) -> Fields {
    optional(name, Some(value).filter(|value| value.count() != Some(0)))
}

fn header(format: &str) -> Fields {
    vec![
        ("format_version", format.into()),
        ("terraform_version", LANGUAGE_VERSION.to_string().into()),
    ]
}

pub(super) fn state(engine: &Engine, state: &State) -> Result<Value, Diagnostics> {
    state_with(engine, state, &stored_outputs(state))
}

fn stored_outputs(state: &State) -> BTreeMap<&Name, Value> {
    state.outputs().iter().map(|(name, output)| (name, output.marked())).collect()
}

/// It already has the new values of those outputs that the plan knows.
fn prior_state(engine: &Engine, plan: &Plan) -> Result<Option<Value>, Diagnostics> {
    let mut outputs = stored_outputs(&plan.prior);
    let known = plan.outputs.iter().filter(|(_, it)| !it.removed && it.after.is_wholly_known());
    outputs.extend(known.map(|(name, output)| (name, output.after.clone())));
    outputs.retain(|_, value| !value.is_null());
    let is_empty = plan.prior.is_empty() && outputs.is_empty();
    (!is_empty).then(|| state_with(engine, &plan.prior, &outputs)).transpose()
}

fn state_with(
    engine: &Engine,
    state: &State,
    outputs: &BTreeMap<&Name, Value>,
) -> Result<Value, Diagnostics> {
    if state.is_empty() && outputs.is_empty() {
        return Ok(Value::object(header("1.0").into_iter().take(1)));
    }
    let mut resources = Vec::new();
    for stored in engine.inspect(state) {
        let (record, (schema, side)) = (stored.record, stored.decoded?);
        let fields = [
            resource(stored.addr, &record.provider, schema.version, &side),
            filled("depends_on", Value::string_list(record.dependencies.iter())),
            optional("tainted", record.tainted.then_some(true)),
            optional("deposed_key", stored.addr.deposed.clone()),
        ];
        resources.push((&stored.addr.resource().module, Value::object(fields.concat())));
    }
    let outputs = outputs.iter().map(|(name, value)| (*name, value.clone()));
    let values = vec![("values", values(outputs, resources)?)];
    Ok(Value::object([header("1.0"), values, checks(&state.checks())].concat()))
}

pub(super) fn plan(engine: &Engine, plan: &Plan) -> Result<Value, Diagnostics> {
    let planned = plan.changes.iter().filter_map(|change| {
        let fields =
            resource(&change.addr, &change.provider, change.schema.version, change.after.as_ref()?);
        Some((&change.addr.resource().module, Value::object(fields)))
    });
    let outputs = plan.outputs.iter().map(|(name, output)| (name, output.after.clone()));
    let outputs = outputs.filter(|(_, value)| !value.is_null());
    let variables =
        plan.variables().map(|(name, it)| (name.clone(), Value::object([("value", it.clone())])));
    let output_changes = plan.outputs.iter().map(|(name, it)| (name.clone(), output_change(it)));
    let time = jiff::Timestamp::try_from(plan.time).unwrap_or_default();
    let fields = [
        header("1.2"),
        filled("variables", Value::object(variables)),
        vec![("planned_values", values(outputs, planned.collect())?)],
        filled("resource_drift", Value::tuple(plan.drift.iter().map(change))),
        filled("resource_changes", Value::tuple(plan.changes.iter().map(change))),
        filled("output_changes", Value::object(output_changes)),
        optional("prior_state", prior_state(engine, plan)?),
        vec![("configuration", engine.describe(&plan.config)?)],
        filled("relevant_attributes", relevant_attributes(plan)),
        checks(&plan.checks),
        vec![("timestamp", format!("{time:.0}").into()), ("errored", false.into())],
    ];
    Ok(Value::object(fields.concat()))
}

fn relevant_attributes(plan: &Plan) -> Value {
    let stored = plan.prior.objects().map(|(addr, _)| addr);
    let all = plan.changes.iter().map(|change| &change.addr).chain(stored);
    let mut modules: BTreeMap<ModuleAddr, BTreeSet<&ModuleAddr>> = BTreeMap::new();
    for module in all.map(|addr| &addr.resource().module) {
        modules.entry(module.unkeyed()).or_default().insert(module);
    }
    Value::tuple(plan.relevant.iter().flat_map(|(addr, path)| {
        modules.get(&addr.resource.module).into_iter().flatten().map(|&module| {
            let resource = ResourceAddr { module: module.clone(), ..(*addr.resource).clone() };
            let addr = InstanceAddr { resource: Arc::new(resource), key: addr.key.clone() };
            Value::object([("resource", addr.to_string().into()), ("attribute", steps(path))])
        })
    }))
}

fn steps(path: &Path) -> Value {
    Value::tuple(path.steps().iter().map(|step| match step {
        Step::Attr(name) | Step::Key(name) => Value::from(name.clone()),
        Step::Index(index) => Value::from(*index),
    }))
}

fn key(key: &Key) -> Option<Value> {
    match key {
        Key::None => None,
        Key::Index(index) => Some(Value::from(*index)),
        Key::Name(name) => Some(name.clone().into()),
    }
}

fn mode(mode: Mode) -> Value {
    if mode == Mode::Managed { "managed" } else { mode.keyword() }.into()
}

/// The name that serde gives a variant.
fn word(variant: impl serde::Serialize) -> Option<Value> {
    serde_json::to_value(variant).ok()?.as_str().map(Value::from)
}

fn checks(results: &[CheckResult]) -> Fields {
    // `var.name`, `output.name` and `check.name` have the form of a resource's address.
    let address = |text: &str, more: &dyn Fn(&InstanceAddr) -> Fields| {
        let parts = text.parse::<InstanceAddr>().map(|addr| {
            let module = &addr.resource.module;
            [optional("module", (!module.is_root()).then(|| module.to_string())), more(&addr)]
                .concat()
        });
        let fields = [vec![("to_display", text.into())], parts.unwrap_or_default()];
        vec![("address", Value::object(fields.concat()))]
    };
    let instance = |it: &CheckedInstance| {
        let problems =
            it.messages.iter().map(|it| Value::object([("message", it.as_str().into())]));
        let fields = [
            address(&it.address, &|addr| optional("instance_key", key(&addr.key))),
            optional("status", word(it.status)),
            filled("problems", Value::tuple(problems)),
        ];
        Value::object(fields.concat())
    };
    let result = |result: &CheckResult| {
        let about = |InstanceAddr { resource, .. }: &InstanceAddr| {
            let own = match result.kind {
                CheckKind::Resource => vec![
                    ("kind", "resource".into()),
                    ("mode", mode(resource.mode)),
                    ("type", resource.type_name.clone().into()),
                ],
                CheckKind::Output => vec![("kind", "output_value".into())],
                other => optional("kind", word(other)),
            };
            [own, vec![("name", resource.name.clone().into())]].concat()
        };
        let fields = [
            address(&result.address, &about),
            optional("status", word(result.status)),
            filled("instances", Value::tuple(result.instances.iter().flatten().map(instance))),
        ];
        Value::object(fields.concat())
    };
    filled("checks", Value::tuple(results.iter().map(result)))
}

fn values<'a>(
    outputs: impl Iterator<Item = (&'a Name, Value)>,
    resources: Vec<(&ModuleAddr, Value)>,
) -> Result<Value> {
    let output = |(name, value): (&Name, Value)| {
        let mut fields = vec![("sensitive", value.is_sensitive().into())];
        if value.is_wholly_known() {
            fields.extend([
                ("type", Value::from_plain_json(&value.ty().to_json())?),
                ("value", value.deep_unmarked()),
            ]);
        }
        Ok((name.clone(), Value::object(fields)))
    };
    let outputs = Value::object(outputs.map(output).collect::<Result<Vec<_>>>()?);
    Ok(Value::object(
        [filled("outputs", outputs), vec![("root_module", module_tree(resources))]].concat(),
    ))
}

/// Deeper modules sort later, so each is complete when it is taken from the end.
fn module_tree(resources: Vec<(&ModuleAddr, Value)>) -> Value {
    let mut modules: BTreeMap<ModuleAddr, [Vec<Value>; 2]> = BTreeMap::new();
    for (module, resource) in resources {
        modules.entry(module.clone()).or_default()[0].push(resource);
    }
    while let Some((addr, [resources, children])) = modules.pop_last() {
        let fields = [
            filled("resources", Value::tuple(resources)),
            filled("child_modules", Value::tuple(children.into_iter().rev())),
            optional("address", (!addr.is_root()).then(|| addr.to_string())),
        ];
        let Some((_, outer)) = addr.0.split_last() else { return Value::object(fields.concat()) };
        modules.entry(ModuleAddr(outer.into())).or_default()[1]
            .push(Value::object(fields.concat()));
    }
    Value::empty_object()
}

fn identity(addr: &ObjectAddr, provider: &ProviderAddr) -> Fields {
    let resource = addr.resource();
    let own = vec![
        ("address", addr.instance.to_string().into()),
        ("mode", mode(resource.mode)),
        ("type", resource.type_name.clone().into()),
        ("name", resource.name.clone().into()),
        ("provider_name", provider.source.to_string().into()),
    ];
    [own, optional("index", key(&addr.instance.key))].concat()
}

fn resource(addr: &ObjectAddr, provider: &ProviderAddr, version: u64, side: &Side) -> Fields {
    let own = vec![
        ("schema_version", version.into()),
        ("values", known_parts(&side.value)),
        ("sensitive_values", flags(&side.value, Value::is_sensitive)),
    ];
    [identity(addr, provider), own].concat()
}

fn change(change: &Change) -> Value {
    let actions: &[&str] = match change.action {
        Action::Keep => &["no-op"],
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::DeleteThenCreate => &["delete", "create"],
        Action::CreateThenDelete => &["create", "delete"],
        Action::Delete => &["delete"],
        Action::Forget => &["forget"],
    };
    let [before, after] = [&change.before, &change.after]
        .map(|it| it.as_ref().map_or(Value::NULL, |it| it.value.clone()));
    let paths = change.replace_paths.iter().map(steps);
    let unknown = if after.is_null() || change.action == Action::Keep {
        Value::empty_object()
    } else {
        flags(&after, Value::is_unknown)
    };
    let difference = [
        difference(actions, &before, &after, unknown),
        filled("replace_paths", Value::tuple(paths)),
        optional(
            "importing",
            change.import_id.as_deref().map(|id| Value::object([("id", id.into())])),
        ),
    ];
    let module = &change.addr.resource().module;
    let fields = [
        identity(&change.addr, &change.provider),
        vec![("change", Value::object(difference.concat()))],
        optional("module_address", (!module.is_root()).then(|| module.to_string())),
        optional("previous_address", change.moved_from.as_ref().map(ToString::to_string)),
        optional("deposed", change.addr.deposed.clone()),
        optional("action_reason", change.reason.and_then(word)),
    ];
    Value::object(fields.concat())
}

pub(super) fn output_action(output: &OutputChange) -> &'static str {
    match (output.before.is_null(), output.removed) {
        _ if !output.changes() => "no-op",
        (true, _) => "create",
        (_, true) => "delete",
        _ => "update",
    }
}

fn output_change(output: &OutputChange) -> Value {
    let action = output_action(output);
    let unknown = if output.after.is_wholly_known() {
        false.into()
    } else {
        flags(&output.after, Value::is_unknown)
    };
    let sensitive = Value::from(output.before.is_sensitive() || output.after.is_sensitive());
    let both = vec![("before_sensitive", sensitive.clone()), ("after_sensitive", sensitive)];
    Value::object([difference(&[action], &output.before, &output.after, unknown), both].concat())
}

fn difference(actions: &[&str], before: &Value, after: &Value, unknown: Value) -> Fields {
    let own = vec![
        ("actions", Value::string_list(actions)),
        ("before", known_parts(before)),
        ("after_unknown", unknown),
        ("before_sensitive", flags(before, Value::is_sensitive)),
        ("after_sensitive", flags(after, Value::is_sensitive)),
    ];
    [own, optional("after", (!after.is_unknown()).then(|| known_parts(after)))].concat()
}

/// An unknown is left out of an object, and is null in an array.
fn known_parts(value: &Value) -> Value {
    match (value.as_items(), value.as_entries()) {
        _ if value.is_wholly_known() => value.deep_unmarked(),
        (Some(items), _) => Value::tuple(items.iter().map(known_parts)),
        (_, Some(entries)) => {
            let known = entries.iter().filter(|(_, value)| !value.is_unknown());
            Value::object(known.map(|(name, value)| (name.clone(), known_parts(value))))
        }
        _ => Value::NULL,
    }
}

/// The shape of `value` with `true` wherever `test` holds. Objects leave out what is `false`.
fn flags(value: &Value, test: fn(&Value) -> bool) -> Value {
    match value.kind() {
        _ if test(value) => true.into(),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            Value::tuple(items.iter().map(|item| flags(item, test)))
        }
        Kind::Map(entries) | Kind::Object(entries) => {
            let all = entries.iter().map(|(name, value)| (name.clone(), flags(value, test)));
            Value::object(all.filter(|(_, flags)| flags.as_bool() != Some(false)))
        }
        Kind::Unknown(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => Value::tuple([]),
        Kind::Unknown(Type::Map(_) | Type::Object(_)) => Value::empty_object(),
        _ => false.into(),
    }
}
