//! Which of a guest's backups to keep.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::routes::prelude::*;

/// Each rule keeps the newest backup of so many periods, which a time format tells apart.
const RULES: [(&str, &str); 6] = [
    ("keep-last", "%s"),
    ("keep-hourly", "%F %H"),
    ("keep-daily", "%F"),
    ("keep-weekly", "%G %V"),
    ("keep-monthly", "%Y %m"),
    ("keep-yearly", "%Y"),
];

pub(in crate::routes) static PRUNE: LazyLock<Props> = LazyLock::new(|| {
    Props::new(RULES.map(|(name, _)| int(name).min(0)).into_iter().chain([flag("keep-all")])).rule(
        |keep| {
            let contradicts = keep.get("keep-all").is_some_and(|on| on == "1") && limit(keep) > 0;
            formats::ensure(!contradicts, || {
                "keep-all cannot be set together with other options.".into()
            })
        },
    )
});

fn count(keep: &Fields, rule: &str) -> usize {
    keep.get(rule).and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// The most that the rules can keep; 0 if they keep all.
pub(super) fn limit(keep: &Fields) -> usize {
    RULES.iter().map(|(rule, _)| count(keep, rule)).fold(0, usize::saturating_add)
}

/// `keep`, `remove` or `protected` for each backup, given its time and whether it is protected.
pub(in crate::routes) fn marks(backups: &[(i64, bool)], keep: &Fields) -> Vec<&'static str> {
    let mut marks: Vec<_> =
        backups.iter().map(|(_, protected)| protected.then_some("protected")).collect();
    let mut newest_first: Vec<_> = (0..backups.len()).collect();
    newest_first.sort_by_key(|at| std::cmp::Reverse(backups[*at].0));
    for (rule, format) in RULES.into_iter().filter(|(rule, _)| count(keep, rule) > 0) {
        let period = |at: usize| {
            jiff::Timestamp::from_second(backups[at].0)
                .unwrap_or_default()
                .strftime(format)
                .to_string()
        };
        let covered: HashSet<_> =
            (0..marks.len()).filter(|at| marks[*at] == Some("keep")).map(period).collect();
        let mut chosen = HashSet::new();
        for &at in &newest_first {
            if marks[at].is_some() || covered.contains(&period(at)) {
                continue;
            }
            if chosen.contains(&period(at)) {
                marks[at] = Some("remove");
            } else if chosen.len() < count(keep, rule) {
                chosen.insert(period(at));
                marks[at] = Some("keep");
            } else {
                break;
            }
        }
    }
    let rest = if limit(keep) == 0 { "keep" } else { "remove" };
    marks.into_iter().map(|mark| mark.unwrap_or(rest)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_rules_skip_the_periods_that_earlier_ones_cover() {
        const DAY: i64 = 86_400;
        let backups = [
            (3 * DAY + 2, false),
            (3 * DAY + 1, false),
            (2 * DAY, true),
            (DAY + 1, false),
            (DAY, false),
            (0, false),
        ];
        let keep = fields([("keep-last", "1"), ("keep-daily", "1")]);
        assert_eq!(
            marks(&backups, &keep),
            ["keep", "remove", "protected", "keep", "remove", "remove"]
        );
        assert_eq!(marks(&backups[..2], &Fields::new()), ["keep", "keep"]);
    }
}
