//! What is printed at the end of a run.

use anstyle::Style;
use stead_core::lock;
use stead_playbook::Recap;
use stead_template::{Dict, Value, json};

use super::output::{CHANGED, FAILED, IGNORED, OK, Output, SKIPPED, UNREACHABLE, line};
use crate::ui::printable;

impl Output<'_> {
    pub(super) fn recap(&self, recap: &Recap) -> String {
        let mut lines = vec![self.banner("PLAY RECAP")];
        for (host, tally) in recap {
            let counts = [
                ("ok", tally.ok, OK),
                ("changed", tally.changed, CHANGED),
                ("unreachable", tally.unreachable, UNREACHABLE),
                ("failed", tally.failed, FAILED),
                ("skipped", tally.skipped, SKIPPED),
                ("rescued", tally.rescued, OK),
                ("ignored", tally.ignored, IGNORED),
            ]
            .map(|(name, count, style)| {
                let style = if count > 0 { style } else { Style::new() };
                format!("{style}{name}={count:<4}{style:#}")
            });
            let style = match (tally.failed + tally.unreachable, tally.changed) {
                (0, 0) => OK,
                (0, _) => CHANGED,
                _ => FAILED,
            };
            lines.push(format!("{style}{:<26}{style:#} : {}\n", printable(host), counts.join(" ")));
        }
        lines.concat() + "\n"
    }

    /// What follows the recap.
    pub(super) fn ending(&self, stats: &Dict) -> String {
        let display = &self.config.display;
        let mut parts = Vec::new();
        if display.custom_stats && !stats.is_empty() {
            let flat = |figures: &Value| json::dump(figures, Some(1)).replace('\n', "");
            let mut hosts: Vec<_> =
                stats.iter().filter(|(name, _)| name.as_str() != Some("_run")).collect();
            hosts.sort_by_key(|(name, _)| name.as_str());
            parts.push(self.banner("CUSTOM STATS:"));
            parts.extend(hosts.iter().map(|(host, figures)| {
                line(Style::new(), &format!("\t{host}: {}", flat(figures)))
            }));
            parts.extend(
                stats
                    .get("_run")
                    .map(|figures| line(Style::new(), &format!("\n\tRUN: {}", flat(figures)))),
            );
            parts.push("\n".into());
        }
        let mut timing = lock(&self.timing);
        if display.task_times {
            parts.extend([self.banner("TASKS RECAP"), printable(&timing.slowest(self.width))]);
        }
        if display.total_time {
            parts.extend([self.banner("PLAYBOOK RECAP"), timing.total()]);
        }
        parts.concat()
    }
}
