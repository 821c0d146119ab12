//! A plan, for the person who must approve it.

use std::fmt::Write;

use anstyle::Style;
use stead_hcl::Value;
use stead_infra::{Action, Change, Goal, Key, Plan, Reason, Side};
use stead_provider::Impact;

use super::values::{Pair, Printer};
use super::{BOLD, CYAN, GREEN, RED, YELLOW, header, shown};
use crate::ui::escaped;

/// With `reveals`, sensitive values are shown.
pub(crate) fn plan(plan: &Plan, reveals: bool) -> String {
    let mut text = drift(plan, reveals);
    let changes: Vec<&Change> = plan.changes.iter().filter(|it| it.does_anything()).collect();
    if !changes.is_empty() {
        text += &legend(&changes);
        for change in &changes {
            let _ = writeln!(text, "{}{}", heading(plan, change), body(change, reveals));
        }
        text += &consequences(&changes, Impact::Disruption, YELLOW, "This plan interrupts service");
        text += &consequences(&changes, Impact::Loss, RED, "This plan destroys data");
        text += &planned(plan);
    }
    text += &output_changes(plan, reveals);
    if !plan.has_changes() {
        let why = match plan.options.goal {
            Goal::Converge => "Your infrastructure matches the configuration.",
            Goal::Destroy => "No objects need to be destroyed.",
            Goal::RefreshOnly => "Your infrastructure still matches the state.",
        };
        let _ = writeln!(text, "\n{GREEN}No changes.{GREEN:#} {why}");
    }
    if !plan.options.targets.is_empty() || !plan.options.excludes.is_empty() {
        text += "\nThis plan covers only a part of the configuration.\n";
    }
    text
}

/// What changed outside. An ordinary plan shows only what may explain its own changes.
fn drift(plan: &Plan, reveals: bool) -> String {
    let is_all = plan.options.goal == Goal::RefreshOnly;
    let matters = |drift: &&Change| {
        let (block, key) = (drift.addr.resource().block(), &drift.addr.instance.key);
        let at = |side: &Option<Side>, path| side.as_ref()?.value.at(path).cloned();
        plan.relevant.iter().any(|(addr, path)| {
            *addr.resource == block
                && (addr.key == Key::None || addr.key == *key)
                && at(&drift.before, path) != at(&drift.after, path)
        })
    };
    let mut text = String::new();
    for drift in plan.drift.iter().filter(|drift| is_all || matters(drift)) {
        let fate = if drift.after.is_some() { "has changed" } else { "has been deleted" };
        let _ = writeln!(text, "  {BOLD}# {}{BOLD:#} {fate}\n{}", drift.addr, body(drift, reveals));
    }
    let ending = match is_all {
        _ if text.is_empty() => return text,
        true => "Applying this plan records that in the state, and changes no object.",
        false => "That may be a cause of what follows.",
    };
    format!("\nThese objects have changed since the state last saw them:\n\n{text}{ending}\n")
}

pub(crate) fn planned(plan: &Plan) -> String {
    format!("{BOLD}Plan:{BOLD:#} {}.\n", counts(plan, 0))
}

/// The last line of an apply that succeeded.
pub(crate) fn applied(plan: &Plan) -> String {
    let (command, counts) = match plan.options.goal {
        Goal::Destroy => ("Destroy", format!("{} destroyed", plan.tally().destroy)),
        _ => ("Apply", counts(plan, 1)),
    };
    format!("\n{GREEN}{command} complete! Resources: {counts}.{GREEN:#}\n")
}

/// `tense` is 0 before the apply and 1 after it.
fn counts(plan: &Plan, tense: usize) -> String {
    let tally = plan.tally();
    let parts = [
        (tally.import, false, ["to import", "imported"]),
        (tally.add, true, ["to add", "added"]),
        (tally.change, true, ["to change", "changed"]),
        (tally.destroy, true, ["to destroy", "destroyed"]),
        (tally.forget, false, ["to forget", "forgotten"]),
    ];
    let shown = parts.iter().filter(|(count, always, _)| *always || *count > 0);
    shown
        .map(|(count, _, words)| format!("{count} {}", words[tense]))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Three columns wide, and its meaning.
fn symbol(action: Action) -> (String, &'static str) {
    let (add, remove) = (format!("{GREEN}+{GREEN:#}"), format!("{RED}-{RED:#}"));
    match action {
        Action::Keep => ("   ".to_owned(), ""),
        Action::Create => (format!("  {add}"), "create"),
        Action::Read => (format!(" {CYAN}<={CYAN:#}"), "read (data resources)"),
        Action::Update => (format!("  {YELLOW}~{YELLOW:#}"), "update in-place"),
        Action::DeleteThenCreate => {
            (format!("{remove}/{add}"), "destroy and then create replacement")
        }
        Action::CreateThenDelete => {
            (format!("{add}/{remove}"), "create replacement and then destroy")
        }
        Action::Delete => (format!("  {remove}"), "destroy"),
        Action::Forget => (format!("  {RED}.{RED:#}"), "forget"),
    }
}

fn legend(changes: &[&Change]) -> String {
    let mut actions: Vec<Action> =
        changes.iter().map(|it| it.action).filter(|it| *it != Action::Keep).collect();
    actions.sort_by_key(|action| *action as u8);
    actions.dedup();
    let lines =
        actions.into_iter().map(symbol).map(|(symbol, meaning)| format!("{symbol} {meaning}\n"));
    match lines.collect::<Vec<_>>().concat() {
        lines if lines.is_empty() => "\n".to_owned(),
        lines => format!(
            "\nThe symbols in this plan:\n{lines}\nstead will perform the following actions:\n\n"
        ),
    }
}

fn heading(plan: &Plan, change: &Change) -> String {
    let danger = |words: &str| format!("{RED}{words}{RED:#}");
    let addr = &change.addr;
    let fate = match (change.action, change.reason) {
        (Action::Keep, _) if change.import_id.is_some() => "will be imported".to_owned(),
        (Action::Keep, _) => "has moved".to_owned(),
        (Action::Create, _) => "will be created".to_owned(),
        (Action::Read, _) => "will be read during apply".to_owned(),
        (Action::Update, _) => "will be updated in-place".to_owned(),
        (Action::Forget, _) => {
            "will be removed from the state but will not be destroyed".to_owned()
        }
        (Action::Delete, _) => format!("will be {}", danger("destroyed")),
        (_, Some(Reason::Tainted)) => format!("is tainted, so it must be {}", danger("replaced")),
        (_, Some(Reason::Requested)) => format!("will be {}, as requested", danger("replaced")),
        (_, Some(Reason::Triggered)) => {
            format!("will be {} due to changes in replace_triggered_by", danger("replaced"))
        }
        _ => format!("must be {}", danger("replaced")),
    };
    let vanished = change.action == Action::Create
        && plan.drift.binary_search_by(|it| it.addr.cmp(addr)).is_ok();
    let remarks = [
        explain(change),
        addr.deposed
            .as_ref()
            .map(|_| "left over from a replacement that did not finish".to_owned()),
        vanished.then(|| "it is in the state, but no longer exists".to_owned()),
        change.moved_from.as_ref().map(|from| format!("moved from {from}")),
        change.import_id.as_ref().map(|id| format!("imported from {}", stead_infra::quote(id))),
    ];
    let mut text = format!("  {BOLD}# {addr}{BOLD:#} {fate}\n");
    for remark in remarks.into_iter().flatten() {
        let _ = writeln!(text, "  # ({remark})");
    }
    for note in &change.notes {
        let style = match note.impact {
            Impact::Remark => Style::new(),
            Impact::Disruption => YELLOW,
            Impact::Loss => RED,
        };
        let _ = writeln!(text, "  # {style}{}{style:#}", escaped(&note.text));
    }
    text
}

fn explain(change: &Change) -> Option<String> {
    let (resource, key) = (change.addr.resource(), &change.addr.instance.key);
    Some(match change.reason? {
        Reason::NoBlock | Reason::NoMoveTarget => {
            format!("because {resource} is not in the configuration")
        }
        Reason::NoModule => format!("because {} is not in the configuration", resource.module),
        Reason::WrongRepetition => {
            "because its block's use of count or for_each has changed".to_owned()
        }
        Reason::CountIndex => format!("because index {key} is out of range for count"),
        Reason::EachKey => format!("because key {key} is not in for_each"),
        Reason::Disabled => "because enabled is false".to_owned(),
        Reason::ConfigUnknown => "its arguments are not known yet".to_owned(),
        Reason::DependencyPending => "it depends on something that is about to change".to_owned(),
        Reason::InCheck => "to verify a check block".to_owned(),
        Reason::CannotUpdate => {
            let paths: Vec<String> = change.replace_paths.iter().map(ToString::to_string).collect();
            format!("because {} cannot be changed in place", paths.join(", "))
        }
        Reason::Tainted | Reason::Requested | Reason::Triggered => return None,
    })
}

fn body(change: &Change, reveals: bool) -> String {
    let value = |side: &Option<Side>| {
        let value = side.as_ref().map(|side| side.shown(&change.addr.resource().type_name));
        shown(value.unwrap_or(Value::NULL), reveals)
    };
    let before = value(&change.before);
    let after = if change.action == Action::Forget { before.clone() } else { value(&change.after) };
    let mut printer = Printer::new(&change.replace_paths, change.import_id.is_some());
    printer.push(&format!("{} {} {{\n", symbol(change.action).0, header(&change.addr)));
    printer.fields(6, &change.schema.block, &mut Vec::new(), Pair::new(&before, &after));
    printer.finish() + "    }\n"
}

/// The notes of one kind once more, where they cannot have scrolled away.
fn consequences(changes: &[&Change], impact: Impact, style: Style, title: &str) -> String {
    let lines = changes.iter().flat_map(|change| {
        let notes = change.notes.iter().filter(|note| note.impact == impact);
        notes.map(|note| format!("  {}: {}\n", change.addr, escaped(&note.text)))
    });
    match lines.collect::<Vec<_>>().concat() {
        lines if lines.is_empty() => lines,
        lines => format!("{style}{title}:{style:#}\n{lines}\n"),
    }
}

fn output_changes(plan: &Plan, reveals: bool) -> String {
    let changed = || plan.outputs.iter().filter(|(_, output)| output.changes());
    let Some(width) = changed().map(|(name, _)| name.chars().count()).max() else {
        return String::new();
    };
    let mut printer = Printer::new(&[], false);
    printer.push("\nChanges to Outputs:\n");
    for (name, output) in changed() {
        let [before, after] = [&output.before, &output.after].map(|it| shown(it.clone(), reveals));
        printer.entry(2, name, width, Pair::new(&before, &after), true);
    }
    printer.finish()
}
