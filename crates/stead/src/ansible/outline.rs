//! The text of `--list-hosts`, `--list-tasks` and `--list-tags`.

use std::collections::BTreeSet;
use std::path::Path;

use stead_playbook::PlayOutline;
use stead_template::Value;

use super::flags::ListingFlags;

impl ListingFlags {
    pub(super) fn lists(&self) -> bool {
        self.list_hosts || self.list_tasks || self.list_tags
    }
}

pub(super) fn render(path: &Path, plays: &[PlayOutline], flags: &ListingFlags) -> String {
    let mut lines = vec![format!("\nplaybook: {}", path.display())];
    for (index, play) in plays.iter().enumerate() {
        let (number, patterns, tags) =
            (index + 1, play.patterns.join(","), joined(&play.tags, ","));
        lines.push(format!("\n  play #{number} ({patterns}): {}\tTAGS: [{tags}]", play.name));
        if flags.list_hosts {
            lines.push(format!("    pattern: {}", Value::from(play.patterns.clone())));
            lines.push(format!("    hosts ({}):", play.hosts.len()));
            lines.extend(play.hosts.iter().map(|host| format!("      {host}")));
        }
        if flags.list_tasks {
            lines.push("    tasks:".to_owned());
            let tasks = play.tasks.iter();
            lines.extend(
                tasks.map(|task| {
                    format!("      {}\tTAGS: [{}]", task.name, joined(&task.tags, ", "))
                }),
            );
        }
        if flags.list_tags {
            let tags = play
                .tasks
                .iter()
                .flat_map(|task| task.tags.clone())
                .chain(play.tags.clone())
                .collect();
            lines.push(format!("      TASK TAGS: [{}]", joined(&tags, ", ")));
        }
    }
    lines.join("\n") + "\n"
}

fn joined(tags: &BTreeSet<String>, separator: &str) -> String {
    tags.iter().map(String::as_str).collect::<Vec<_>>().join(separator)
}
