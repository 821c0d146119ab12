//! What a playbook would run, for `--list-tasks` and its like.

use std::collections::BTreeSet;

use stead_core::Result;
use stead_inventory::Inventory;

use crate::model::Item;
use crate::run::{play_patterns, select_hosts};
use crate::vars::{PlayVars, Resolver, Scope, World};
use crate::{Playbook, Setup};

pub struct PlayOutline {
    pub name: String,
    pub patterns: Vec<String>,
    pub hosts: Vec<String>,
    pub tags: BTreeSet<String>,
    /// Those that the tags select. Includes are not followed.
    pub tasks: Vec<TaskOutline>,
}

pub struct TaskOutline {
    pub name: String,
    pub tags: BTreeSet<String>,
}

impl Playbook {
    pub fn outline(&self, setup: &Setup, inventory: &Inventory) -> Result<Vec<PlayOutline>> {
        let world = World::new(inventory.clone(), setup).into();
        let limit = setup.limit()?.map(|pattern| inventory.select(&pattern)).transpose()?;
        let outline = |play: &crate::model::Play| {
            let vars = PlayVars::of(play, setup.config.merging);
            let scope = Scope::new(&world, &vars, &crate::keywords::Keywords::default(), None);
            let search = play.search_path();
            let resolver = Resolver::new(&scope, setup, &search);
            let patterns = play_patterns(play, &resolver)?;
            let mut tasks = Vec::new();
            for section in &play.sections {
                add_tasks(section, setup, &mut tasks);
            }
            Ok(PlayOutline {
                name: play.title(&resolver, &patterns),
                hosts: select_hosts(inventory, &patterns, limit.as_ref())?
                    .hosts
                    .into_iter()
                    .collect(),
                patterns,
                tags: play.tags.iter().cloned().collect(),
                tasks,
            })
        };
        self.plays.iter().map(outline).collect()
    }
}

fn add_tasks(items: &[Item], setup: &Setup, outlines: &mut Vec<TaskOutline>) {
    for item in items {
        match item {
            Item::Block { tasks, .. } | Item::Role { tasks, .. } => {
                add_tasks(tasks, setup, outlines);
            }
            Item::Task(task) if task.keywords.is_selected(&setup.config) => {
                outlines.push(TaskOutline {
                    name: task
                        .name
                        .as_ref()
                        .map_or(task.call.written.clone(), |name| task.title(Some(name))),
                    tags: task.keywords.tags.iter().cloned().collect(),
                });
            }
            Item::Task(_) => {}
        }
    }
}
