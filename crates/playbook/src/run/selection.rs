//! Which hosts a play runs on, in which order and in which batches.

use stead_core::{Diagnostic, Result};
use stead_inventory::{Inventory, Selection};
use stead_template::Value;

use super::Run;
use crate::config::Gathering;
use crate::model::{Play, Strategy};
use crate::vars::{Resolver, items_of};

/// The keywords of a play that hold for all its hosts, resolved.
pub(super) struct Rules {
    pub(super) name: String,
    pub(super) strategy: Strategy,
    pub(super) check: bool,
    /// The sizes of the batches. The last repeats.
    pub(super) serial: Vec<usize>,
    pub(super) gathering: Gathering,
    pub(super) force_handlers: bool,
    pub(super) max_fail_percentage: Option<f64>,
}

impl Run<'_> {
    pub(super) fn start(
        &self,
        play: &Play,
        resolver: &Resolver<'_>,
    ) -> Result<(Rules, Vec<String>)> {
        let (setup, inventory, fields) = (self.services.setup, &self.world.inventory, &play.fields);
        let patterns = play_patterns(play, resolver)?;
        let limit = setup.limit()?.map(|pattern| inventory.select(&pattern)).transpose()?;
        let selection = select_hosts(inventory, &patterns, limit.as_ref())?;
        for warning in selection.warnings {
            self.mismatch(warning.maybe_at(fields.span_of("hosts")))?;
        }
        let mut hosts: Vec<String> = selection.hosts.into_iter().collect();
        put_in_order(&mut hosts, resolver.text(fields.get("order"))?.as_deref())?;
        let serial = resolver.optional(fields.get("serial"))?.unwrap_or_default();
        let percentage = resolver.text(fields.get("max_fail_percentage"))?;
        let percentage = percentage.map(|text| Value::from(text.trim_end_matches('%')));
        let rules = Rules {
            name: play.title(resolver, &patterns),
            strategy: resolver
                .text(fields.get("strategy"))?
                .map_or(Ok(setup.config.strategy), |name| Strategy::named(&name))?,
            check: fields.get("check_mode").and_then(Value::to_bool).unwrap_or(setup.options.check),
            serial: items_of(&serial)
                .iter()
                .map(|size| batch_size(size, hosts.len()))
                .collect::<Result<_>>()?,
            gathering: match (resolver.flag(fields, "gather_facts")?, setup.config.gathering) {
                (Some(false), _) => Gathering::Never,
                (Some(true), Gathering::Never) => Gathering::Always,
                (_, usual) => usual,
            },
            force_handlers: resolver
                .flag(fields, "force_handlers")?
                .unwrap_or(setup.config.force_handlers),
            max_fail_percentage: resolver.number("max_fail_percentage", percentage.as_ref())?,
        };
        Ok((rules, hosts))
    }

    /// A part of a pattern has matched no host.
    pub(super) fn mismatch(&self, warning: Diagnostic) -> Result<()> {
        match self.services.setup.config.pattern_mismatch.apply(warning) {
            Some(error) if error.is_error() => return Err(error),
            warning => warning.into_iter().for_each(|warning| self.services.warn(warning)),
        }
        Ok(())
    }
}

pub(crate) fn play_patterns(play: &Play, resolver: &Resolver<'_>) -> Result<Vec<String>> {
    let hosts = resolver.optional(play.fields.get("hosts"))?.unwrap_or_default();
    Ok(items_of(&hosts).iter().flat_map(items_of).map(ToString::to_string).collect())
}

pub(crate) fn select_hosts(
    inventory: &Inventory,
    patterns: &[String],
    limit: Option<&Selection>,
) -> Result<Selection> {
    let mut selection = inventory.select(&patterns.join(","))?;
    selection.hosts.retain(|host| limit.is_none_or(|limit| limit.hosts.contains(host)));
    Ok(selection)
}

fn put_in_order(hosts: &mut [String], order: Option<&str>) -> Result<()> {
    match order.unwrap_or("inventory") {
        "inventory" => {}
        "reverse_inventory" => hosts.reverse(),
        "sorted" => hosts.sort(),
        "reverse_sorted" => hosts.sort_by(|a, b| b.cmp(a)),
        "shuffle" => fastrand::shuffle(hosts),
        other => {
            return Err(Diagnostic::error(format!("`{other}` is not an `order`"))
                .hint("use inventory, reverse_inventory, sorted, reverse_sorted or shuffle"));
        }
    }
    Ok(())
}

fn batch_size(size: &Value, hosts: usize) -> Result<usize> {
    let text = size.to_string();
    let size = match text.trim().strip_suffix('%') {
        Some(percent) => percent
            .parse::<usize>()
            .ok()
            .map(|percent| (hosts.saturating_mul(percent) / 100).max(1)),
        None => text
            .trim()
            .parse::<i64>()
            .ok()
            .map(|size| size.try_into().ok().filter(|size| *size > 0).unwrap_or(hosts)),
    };
    size.ok_or_else(|| {
        Diagnostic::error(format!("`serial` must be a number or a percentage, not `{text}`"))
    })
}

pub(super) fn batches<'a>(mut hosts: &'a [String], sizes: &[usize]) -> Vec<&'a [String]> {
    let mut batches = Vec::new();
    while !hosts.is_empty() {
        let size = sizes
            .get(batches.len())
            .or(sizes.last())
            .map_or(hosts.len(), |size| hosts.len().min(*size));
        let (batch, rest) = hosts.split_at(size);
        batches.push(batch);
        hosts = rest;
    }
    batches
}
