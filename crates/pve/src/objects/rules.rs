//! Bringing an ordered list of firewall rules to the one that is wanted.
//!
//! The API knows a rule only by its position, and puts a new one at the top. So the list is read
//! before each step, the step carries its digest, and a new rule is disabled until it is in place.

use stead_core::Diagnostic;
use stead_pve_api::{Client, ErrorKind, Json, Loose, Method, Params, Path, Result};

use super::plain::{fetch, send, with};
use super::wire::{canonical, is_unset, text};

const OPTIONS: [&str; 13] = [
    "type",
    "action",
    "enable",
    "comment",
    "dest",
    "dport",
    "icmp-type",
    "iface",
    "log",
    "macro",
    "proto",
    "source",
    "sport",
];

#[derive(Debug, PartialEq)]
enum Step {
    /// The wanted rule at this position is missing.
    Insert(usize),
    /// The rule at this position becomes the wanted one.
    Rewrite(usize),
    Move {
        from: usize,
        to: usize,
    },
    Remove(usize),
}

/// What two rules must share to be the same.
pub fn meaning(rule: &Json) -> Json {
    let option = |name| match name {
        "enable" => if rule[name] == "1" { "1" } else { "0" }.to_owned(),
        "macro" | "type" => text(rule, name).to_lowercase(),
        "action" if rule["type"] == "group" => text(rule, name).to_lowercase(),
        _ => text(rule, name).to_owned(),
    };
    canonical(&OPTIONS.into_iter().map(|name| (name, option(name))).collect(), true)
}

pub fn read(client: &Client, list: &Path) -> Result<Vec<Json>> {
    let mut rules = fetch(client, list, &Params::new())?.unwrap_or_default().items().to_vec();
    rules.sort_by_key(|rule| rule["pos"].integer());
    Ok(rules)
}

/// What an interrupted run left of the wanted rules is no obstacle.
pub(super) fn require_no_others(client: &Client, list: &Path, wanted: &[Json]) -> Result<()> {
    let loosely = |rule: &Json| meaning(&with(rule, [("enable", Json::Null)]));
    let wanted: Vec<_> = wanted.iter().map(loosely).collect();
    match read(client, list)?.iter().filter(|rule| !wanted.contains(&loosely(rule))).count() {
        0 => Ok(()),
        count => Err(Diagnostic::error(format!(
            "{list} already has {count} other rule(s), which would be lost"
        ))
        .hint("import the list, so that a plan shows what becomes of them")
        .into()),
    }
}

/// Both lists hold meanings.
fn next_step(live: &[Json], wanted: &[Json]) -> Option<Step> {
    let at = live.iter().zip(wanted).take_while(|(live, wanted)| live == wanted).count();
    let later = wanted.get(at).and_then(|rule| live[at..].iter().position(|other| other == rule));
    let is_surplus = live.get(at).is_some_and(|rule| !wanted[at..].contains(rule));
    Some(match (is_surplus, later) {
        (true, None) if at < wanted.len() => Step::Rewrite(at),
        (true, _) => Step::Remove(at),
        (false, Some(offset)) => Step::Move { from: at + offset, to: at },
        (false, None) if at < wanted.len() => Step::Insert(at),
        (false, None) => return None,
    })
}

pub fn sync(client: &Client, list: &Path, wanted: &[Json]) -> Result<()> {
    let wanted: Vec<_> = wanted.iter().map(meaning).collect();
    let mut live = read(client, list)?;
    for _ in 0..3 * (live.len() + wanted.len()) + 5 {
        let meanings: Vec<_> = live.iter().map(meaning).collect();
        let Some(step) = next_step(&meanings, &wanted) else { return Ok(()) };
        match take(client, list, &step, &live, &wanted) {
            // The next look at the list tells what is left to do.
            Err(error) if matches!(error.kind(), ErrorKind::OutcomeUnknown | ErrorKind::Stale) => {}
            result => result?,
        }
        live = read(client, list)?;
    }
    Err(Diagnostic::error(format!("the rules at {list} do not stay as they are set"))
        .hint("something else may be changing them")
        .into())
}

fn take(client: &Client, list: &Path, step: &Step, live: &[Json], wanted: &[Json]) -> Result<()> {
    let options = |rule: &Json| -> Params {
        OPTIONS
            .into_iter()
            .filter(|name| !is_unset(&rule[name]))
            .map(|name| (name, text(rule, name)))
            .collect()
    };
    let edit = |method, at: usize, params: Params, live: &[Json]| {
        let params = params.maybe("digest", live.first().and_then(|rule| rule["digest"].as_str()));
        send(client, method, &list.clone().join(at), &params, &Json::Null).map(drop)
    };
    let moving = |to: usize| Params::new().with("moveto", to.to_string());
    match *step {
        Step::Remove(at) => edit(Method::Delete, at, Params::new(), live),
        Step::Move { from, to } => edit(Method::Put, from, moving(to), live),
        Step::Rewrite(at) => {
            let gone = OPTIONS
                .into_iter()
                .filter(|name| !is_unset(&live[at][name]) && is_unset(&wanted[at][name]));
            let gone = Some(gone.collect::<Vec<_>>().join(",")).filter(|gone| !gone.is_empty());
            edit(Method::Put, at, options(&wanted[at]).maybe("delete", gone), live)
        }
        Step::Insert(0) => {
            send(client, Method::Post, list, &options(&wanted[0]), &Json::Null).map(drop)
        }
        // In its place but disabled, it is surplus, and the next step rewrites it.
        Step::Insert(at) => {
            let disabled = meaning(&with(&wanted[at], [("enable", "0".into())]));
            send(client, Method::Post, list, &options(&disabled), &Json::Null)?;
            let live = read(client, list)?;
            if live.first().map(meaning) != Some(disabled) {
                return Ok(());
            }
            edit(Method::Put, 0, moving(at + 1), &live)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_list_becomes_any_other_and_the_rules_that_stay_are_never_removed() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let mut list =
                || (0..random.usize(..7)).map(|_| Json::from(random.u8(..6))).collect::<Vec<_>>();
            let (mut live, wanted) = (list(), list());
            let staying: Vec<_> =
                live.iter().filter(|rule| wanted.contains(rule)).cloned().collect();
            for _ in 0..live.len() + wanted.len() {
                match next_step(&live, &wanted) {
                    Some(Step::Insert(at)) => live.insert(at, wanted[at].clone()),
                    Some(Step::Rewrite(at)) => live[at] = wanted[at].clone(),
                    Some(Step::Move { from, to }) => live[to..=from].rotate_right(1),
                    Some(Step::Remove(at)) => drop(live.remove(at)),
                    None => break,
                }
                assert!(staying.iter().all(|rule| live.contains(rule)));
            }
            assert_eq!(live, wanted);
            assert_eq!(next_step(&live, &wanted), None);
        }
    }
}
