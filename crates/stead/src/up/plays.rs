//! A project's playbooks, and the inventory that they run on.

use std::path::PathBuf;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_infra::Plan;
use stead_inventory::Inventory;

use super::guests::Provisioned;
use super::{Outcome, or_report};
use crate::ansible::{Forecast, Loaded, PlaybookFlags};
use crate::context::Context;
use crate::project::{Layout, Project};

/// A guest that has been running has its address.
const PREVIEW_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Plays<'a> {
    pub(super) loaded: Loaded,
    layout: &'a Layout,
    /// Where `ansible.cfg` and the inventory are looked for.
    dir: PathBuf,
}

impl<'a> Plays<'a> {
    pub(crate) fn load(
        project: &'a Project,
        mut flags: PlaybookFlags,
        context: &Context,
    ) -> Outcome<Option<Self>> {
        let layout = &project.layout;
        flags.playbooks = or_report(layout.playbooks(), context)?;
        let Some(dir) = flags.playbooks.first().map(|first| layout.ansible_dir(first)) else {
            return Ok(None);
        };
        if flags.hosts.inventory.is_empty() {
            flags.hosts.inventory = texts(or_report(layout.named_inventory(), context)?);
        }
        Ok(Some(Self { loaded: Loaded::new(&flags, &dir, context)?, layout, dir }))
    }

    /// A dry run on the hosts that exist and that `plan` keeps. In a preview, even the tasks with
    /// `check_mode: false` change nothing.
    pub(crate) fn forecast(
        &mut self,
        plan: Option<&Plan>,
        is_preview: bool,
        context: &Context,
    ) -> Result<Forecast> {
        let mut copy = self.loaded.for_dry_run(is_preview, context)?;
        if let Some(path) =
            self.layout.usual_inventory(&self.dir)?.filter(|_| !copy.has_inventory())
        {
            copy.set_inventory(texts([path]));
        }
        let inventory = if copy.has_inventory() {
            // The apply may be what writes it.
            copy.read_inventory_quietly().map_err(|errors| {
                errors.iter().map(Diagnostic::summary).collect::<Vec<_>>().join("; ")
            })
        } else {
            let mut kept = plan.map(Provisioned::kept_by).transpose()?.unwrap_or_default();
            kept.wait_for_addresses(PREVIEW_PATIENCE, context);
            Ok(kept.inventory()?)
        };
        Ok(match inventory {
            Ok(inventory) => copy.forecast(inventory),
            Err(cause) => Forecast {
                obstacles: vec![format!("the inventory cannot be read: {cause}")],
                ..Forecast::default()
            },
        })
    }

    /// Read after the apply, since it may list the new guests or have been written by it.
    pub(super) fn users_inventory(&mut self, context: &Context) -> Outcome<Option<Inventory>> {
        if !self.loaded.has_inventory() {
            let Some(path) = or_report(self.layout.usual_inventory(&self.dir), context)? else {
                return Ok(None);
            };
            context.ui.err(&format!("\nUsing the inventory {}.\n", path.display()));
            self.loaded.set_inventory(texts([path]));
        }
        self.loaded.read_inventory(context).map(Some)
    }
}

fn texts(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_string_lossy().into_owned()).collect()
}
