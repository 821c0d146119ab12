//! What a task changes or destroys, as text.

use std::time::Duration;

use anstyle::Style;
use similar::TextDiff;
use stead_core::{Change, Diff, Effect};

use super::output::{FAILED, OK, Output, SKIPPED, line};

impl Output<'_> {
    pub(super) fn change(&self, change: &Change, is_predicted: bool) -> String {
        let loss = (is_predicted && change.destroys())
            .then(|| describe_loss("This task would destroy", change));
        let diff = change.diff.as_ref().filter(|diff| diff.before != diff.after);
        loss.into_iter().chain(diff.map(|diff| self.diff(&change.subject, diff))).collect()
    }

    fn diff(&self, subject: &str, Diff { before, after }: &Diff) -> String {
        let diff = TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_lines(before, after);
        let (old, new) = (format!("before: {subject}"), format!("after: {subject}"));
        let text = diff
            .unified_diff()
            .context_radius(self.config.diff_context)
            .header(&old, &new)
            .to_string();
        let style = |line: &str| match line.chars().next() {
            Some('+') => OK,
            Some('-') => FAILED,
            Some('@') => SKIPPED,
            _ => Style::new(),
        };
        text.lines().map(|text| line(style(text), text)).collect::<String>() + "\n"
    }
}

const DIFF_TIME_LIMIT: Duration = Duration::from_secs(2);

pub(super) fn describe_loss(lead: &str, change: &Change) -> String {
    let lost = if let Effect::Destroy { lost } = &change.effect { lost.as_slice() } else { &[] };
    let head = line(
        FAILED.bold(),
        &format!("{lead} {}{}", change.subject, if lost.is_empty() { "." } else { ":" }),
    );
    lost.iter().fold(head, |text, lost| text + &line(FAILED, &format!("  - {lost}")))
}
