//! `kubernetes.core.helm_info`

use serde_json::Value as Json;
use stead_module::{Arg, Failure, Kind, Plan};
use stead_template::{Dict, Value, dict};

use super::RELEASE;
use super::command::Command;
use super::program::Helm;
use super::rendering::Rendering;
use crate::call::{Call, Definition};
use crate::json::{items, put, text};
use crate::report;

/// Helm 4 has no `--all`, so each is asked for.
pub(super) const STATES: &[&str] =
    &["deployed", "failed", "pending", "superseded", "uninstalled", "uninstalling"];

const ARGS: &[Arg] = &[
    Arg::list("release_state", Kind::Str).default(""),
    Arg::bool("get_all_values").default("false"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::grouped_spec(&["kubernetes.core.helm_info", "community.kubernetes.helm_info"])
            .args(&[RELEASE, ARGS].concat())
    },
    plan,
};

pub(super) struct Release {
    /// As `helm list` has it, and with the values.
    pub(super) status: Json,
    pub(super) rendering: Rendering,
    notes: String,
}

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (helm, states, mut plan) =
        (Helm::with_cluster(call)?, call.args.strings("release_state"), Plan::new());
    if let Some(state) = states.iter().find(|state| **state != "all" && !STATES.contains(state)) {
        let unknown = call.args.error("release_state", format!("a release has no state `{state}`"));
        return Err(unknown.suggest(state, STATES.iter().copied()).into());
    }
    let Some(mut release) = helm.release(if states.contains(&"all") { STATES } else { &states })?
    else {
        return Ok(plan);
    };
    if call.args.flag("get_all_values") {
        let values =
            helm.json(Command::new("get values --all").operand(call.args.text("release_name")))?;
        set_values(&mut release.status, &values);
    }
    report::publish(&mut plan.report, |view| {
        let mut fields: Dict = Value::from(&release.status).as_dict().cloned().unwrap_or_default();
        fields.insert("manifest", release.rendering.objects.iter().map(view).collect::<Value>());
        fields.insert("hooks", release.rendering.hooks.iter().map(view).collect::<Value>());
        dict! { "status" => fields.with("notes", &release.notes) }
    });
    Ok(plan)
}

fn set_values(status: &mut Json, values: &Json) {
    for name in ["release_values", "values"] {
        put(status, &[name], values.as_object().cloned().unwrap_or_default());
    }
}

impl Helm<'_> {
    /// The task's release, if it is in one of `states`. With none, helm chooses them.
    pub(super) fn release(&self, states: &[&str]) -> Result<Option<Release>, Failure> {
        let name = self.call.args.text("release_name");
        let list = Command::new("list").option("filter", Some(format!(r"^\Q{name}\E$")));
        let listed = self.json(states.iter().fold(list, |list, state| list.flag(state, true)))?;
        let Some(mut row) = items(&listed).find(|it| it["name"] == name).cloned() else {
            return Ok(None);
        };
        let release = self.json(Command::new("status").operand(name))?;
        let rendering = Rendering::of(&release)?;
        set_values(&mut row, &rendering.values);
        // As `helm get notes` prints them.
        let notes = Some(text(&release["info"]["notes"])).filter(|notes| !notes.is_empty());
        let notes = notes.map(|notes| format!("NOTES:\n{notes}\n")).unwrap_or_default();
        Ok(Some(Release { status: row, rendering, notes }))
    }
}
