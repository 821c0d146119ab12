//! `kubernetes.core.kubeconfig`

use serde_json::{Value as Json, json};
use stead_core::{Change, Diagnostic, Effect};
use stead_module::{Arg, Failure, Kind, Plan, Spec};
use stead_template::{Value, dict, yaml};

use crate::call::{Call, Definition, step};
use crate::json::{items, put, text};
use crate::secret::MASK;

const ARGS: &[Arg] = &[
    Arg::str("path").required(),
    Arg::str("dest"),
    Arg::list("clusters", Kind::Dict).default(""),
    Arg::list("users", Kind::Dict).default(""),
    Arg::list("contexts", Kind::Dict).default(""),
    Arg::dict("preferences").default("{}"),
    Arg::str("current_context"),
];

const BEHAVIORS: &[&str] = &["merge", "replace", "keep", "remove"];

pub(super) const MODULE: Definition =
    Definition { spec: || Spec::new("kubernetes.core.kubeconfig").args(ARGS), plan };

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let path = call.args.text("path");
    let dest = call.given("dest").unwrap_or(path);
    let source = read(call, path)?;
    let before = if dest == path { source.clone() } else { read(call, dest)? };
    let after = edited(call, &source)?;
    let mut plan = Plan::reporting(dict! { "kubeconfig" => &after, "dest" => dest });
    plan.report.shown.insert("kubeconfig", masked(&after));
    plan.set("msg", if before == after { "it is up to date" } else { "it is updated" });
    if before != after {
        let show = |config: &Json| {
            if config.is_null() { String::new() } else { yaml::dump(&masked(config).into()) }
        };
        let effect = if before.is_null() { Effect::Create } else { Effect::Update };
        let change = Change::new(dest, effect).with_diff(show(&before), show(&after));
        let content = yaml::dump(&after.into());
        step(&mut plan, change, move |_| {
            call.machine.write(dest, &mut content.as_bytes(), content.len() as u64, Some("077"))
        });
    }
    Ok(plan)
}

/// Null if there is no such file. An encrypted one is refused: it would be written back plain.
fn read(call: Call<'_>, path: &str) -> Result<Json, Failure> {
    let Some(source) = call.machine.text(path)? else { return Ok(Json::Null) };
    match yaml::load_data(&source).map_err(Diagnostic::without_quote)? {
        content @ (Value::Dict(_) | Value::None) if !source.is_secret() => Ok(content.to_json()),
        _ => Err(Failure::new(format!("{path} is not a plain kubeconfig"))),
    }
}

/// Whatever else the file holds is kept.
fn edited(call: Call<'_>, source: &Json) -> Result<Json, Failure> {
    let mut config = source.clone();
    let preferences = call.args.get("preferences").filter(|it| it.is_truthy()).map(Value::to_json);
    let preferences = preferences.or(source.get("preferences").cloned()).unwrap_or(json!({}));
    put(&mut config, &["apiVersion"], "v1");
    put(&mut config, &["kind"], "Config");
    put(&mut config, &["preferences"], preferences);
    for list in ["clusters", "users", "contexts"] {
        let mut entries: Vec<Json> = items(&source[list]).cloned().collect();
        for given in call.args.list(list) {
            edit(&mut entries, given.to_json())
                .map_err(|problem| call.args.error(list, problem))?;
        }
        put(&mut config, &[list], entries);
    }
    let current = call.given("current_context").unwrap_or(text(&source["current-context"]));
    put(&mut config, &["current-context"], current);
    Ok(config)
}

fn edit(entries: &mut Vec<Json>, mut given: Json) -> Result<(), String> {
    let behavior = given.as_object_mut().and_then(|it| it.shift_remove("behavior"));
    let behavior = behavior.as_ref().map_or("merge", text);
    if given["name"].is_null() || !BEHAVIORS.contains(&behavior) {
        return Err(format!(
            "an entry needs a `name`, and its `behavior` is one of {}",
            BEHAVIORS.join(", ")
        ));
    }
    match (behavior, entries.iter().position(|entry| entry["name"] == given["name"])) {
        ("remove", _) => entries.retain(|entry| entry["name"] != given["name"]),
        (_, None) => entries.push(given),
        ("replace", Some(index)) => entries[index] = given,
        ("merge", Some(index)) => entries[index] = crate::compare::merged(&entries[index], &given),
        _ => {}
    }
    Ok(())
}

/// Any value of a user may be a credential, and a proxy's address may hold one.
fn masked(config: &Json) -> Json {
    let mut shown = config.clone();
    for (list, part) in [("users", "user"), ("clusters", "cluster")] {
        let entries = shown.get_mut(list).and_then(Json::as_array_mut).into_iter().flatten();
        let fields = entries.filter_map(|entry| entry.get_mut(part)?.as_object_mut()).flatten();
        for (_, value) in fields.filter(|(name, _)| part == "user" || *name == "proxy-url") {
            *value = MASK.into();
        }
    }
    shown
}
