//! All that `up` is about to do, the losses first.

use std::collections::BTreeSet;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde_json::json;
use stead_core::{Change, Effect};
use stead_infra::Plan;
use stead_provider::Impact;
use stead_pve_tf::Guest;

use crate::ansible::{Forecast, Loaded, change_as_json};
use crate::tofu::{Pending, Stream};
use crate::ui::{Ui, printable};

const LOSS: Style = AnsiColor::Red.on_default();
const CHANGE: Style = AnsiColor::Yellow.on_default();
const PLAIN: Style = Style::new();
/// More names than this are only counted.
const NAMED: usize = 6;

pub(super) struct Preview<'a> {
    pub(super) pending: Option<&'a Pending<'a>>,
    /// `None` if the playbooks were not tried.
    pub(super) forecast: Option<(&'a Forecast, &'a Loaded)>,
}

impl Preview<'_> {
    fn plan(&self) -> Option<&Plan> {
        self.pending.map(|pending| &pending.plan)
    }

    pub(super) fn has_changes(&self) -> bool {
        self.plan().is_some_and(Plan::has_changes)
            || self.forecast.is_some_and(|(it, _)| !it.changed.is_empty())
    }

    pub(super) fn show(&self, ui: &Ui) {
        let Some((forecast, loaded)) = self.forecast else {
            return self.pending.into_iter().for_each(Pending::show);
        };
        let losses = self.losses(forecast);
        ui.out(&section(LOSS, "This run destroys", &losses));
        self.pending.into_iter().for_each(Pending::show);
        let changes = forecast.changed.iter().map(|it| {
            let diffs: String = it.changes.iter().map(|change| loaded.diff(change, ui)).collect();
            let subjects: BTreeSet<String> =
                it.changes.iter().map(|change| change.subject.clone()).collect();
            let subjects = (!subjects.is_empty())
                .then(|| item(PLAIN, &format!("    {}", some_of(&Vec::from_iter(subjects)))));
            [
                item(CHANGE, &format!("~ {}: {}", it.task, some_of(&it.hosts))),
                subjects.unwrap_or_default(),
                diffs,
            ]
            .concat()
        });
        if !forecast.changed.is_empty() {
            ui.out(&format!(
                "\n{}{}",
                heading(CHANGE, "The playbooks change"),
                changes.collect::<String>()
            ));
        } else if !forecast.may_do_anything() && self.new_guests().is_empty() {
            ui.out("\nThe playbooks change nothing.\n");
        }
        ui.out(&section(PLAIN, "What cannot be known yet", &self.unknowns(forecast)));
        if !losses.is_empty() {
            ui.out(&format!("\n{LOSS}This run destroys what is listed at the top.{LOSS:#}\n"));
        }
    }

    pub(super) fn send(&self, stream: &Stream) {
        self.pending.into_iter().for_each(Pending::show);
        let Some((forecast, _)) = self.forecast else { return };
        for it in &forecast.changed {
            let changes: Vec<_> = it.changes.iter().map(change_as_json).collect();
            stream.send(
                "planned_task",
                &it.task,
                json!({"task": it.task, "hosts": it.hosts, "changes": changes}),
            );
        }
        for unknown in self.unknowns(forecast) {
            stream.send("unknown", &unknown, json!({}));
        }
    }

    fn losses(&self, forecast: &Forecast) -> Vec<String> {
        let mut lines = Vec::new();
        for change in self.plan().into_iter().flat_map(|plan| &plan.changes) {
            let notes = change.notes.iter().filter(|note| note.impact == Impact::Loss);
            let notes: Vec<String> = notes
                .map(|note| format!("  - {}", note.text.trim_start_matches("destroys ")))
                .collect();
            if change.action.deletes() || !notes.is_empty() {
                lines.push(format!(
                    "{}{}",
                    change.addr,
                    if change.action.replaces() { ", to make it anew" } else { "" }
                ));
                lines.extend(notes);
            }
        }
        for Change { subject, effect, .. } in forecast.losses() {
            lines.push(subject.clone());
            if let Effect::Destroy { lost } = effect {
                lines.extend(lost.iter().map(|lost| format!("  - {lost}")));
            }
        }
        lines
    }

    fn new_guests(&self) -> Vec<String> {
        let changes = self.plan().into_iter().flat_map(|plan| &plan.changes);
        let new = changes
            .filter(|it| it.action.creates() && Guest::is_type(&it.addr.resource().type_name));
        new.map(|change| change.addr.to_string()).collect()
    }

    fn unknowns(&self, forecast: &Forecast) -> Vec<String> {
        let new = self.new_guests();
        let new = (!new.is_empty()).then(|| {
            format!("what the playbooks do on guests that do not exist yet: {}", some_of(&new))
        });
        (new.into_iter().chain(forecast.obstacles.clone()))
            .chain(
                forecast
                    .unreachable
                    .iter()
                    .map(|(host, cause)| format!("anything on {host}: {cause}")),
            )
            .chain(
                forecast.stopped.iter().map(|(host, cause)| format!("on {host}, all from {cause}")),
            )
            .chain(
                forecast
                    .commands
                    .iter()
                    .map(|task| format!("the effect of `{task}`, which has no dry run")),
            )
            .collect()
    }
}

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMED) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

fn heading(style: Style, title: &str) -> String {
    let style = style.bold();
    format!("{style}{title}:{style:#}\n")
}

fn item(style: Style, text: &str) -> String {
    format!("  {style}{}{style:#}\n", printable(text))
}

fn section(style: Style, title: &str, lines: &[String]) -> String {
    let mut text = String::new();
    if !lines.is_empty() {
        let _ = write!(text, "\n{}", heading(style, title));
        text.extend(lines.iter().map(|line| item(style, line)));
    }
    text
}
