//! `service_facts`: every service, and whether it runs.

use std::collections::BTreeMap;

use stead_module::{Args, Context, Module, Plan, Spec};
use stead_template::{Dict, dict};

use crate::Result;
use crate::remote::{Remote, script};

/// A unit file that systemd has not loaded may be another name for one that it has.
const LOOK: &str = r#"if _has rc-status; then _s openrc; rc-status -a -s -m; _s runlevels; rc-update show -v
elif _has service; then _s scripts; service --status-all; fi 2>/dev/null
[ -d /run/systemd/system ] || exit 0
_list() { systemctl "$1" --no-pager --no-legend --plain --type service --all; }
_s units; _list list-units; _files=$(_list list-unit-files); _s files; printf '%s\n' "$_files"
set -f; _s states; systemctl show --property=ActiveState -- $(printf '%s\n' "$_files" | sed '/@\.service/d; s/ .*//'); exit 0"#;

const FAULTS: [&str; 3] = ["not-found", "masked", "failed"];

pub(crate) struct ServiceFacts;

impl Module for ServiceFacts {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.service_facts")
    }

    fn plan<'a>(&'a self, _args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let found = Remote::of(context)?.ask("list the services", &script().then(LOOK))?;
        let rows =
            |key| found.text(key).lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let mut services = BTreeMap::new();
        let mut add = |name: &str, state: &str, source: &str, more: Dict| {
            services.insert(
                name.to_owned(),
                more.with("name", name).with("state", state).with("source", source),
            );
        };
        for row in rows("scripts") {
            if let ["[", sign @ ("+" | "-"), "]", name] = row[..] {
                add(name, if sign == "+" { "running" } else { "stopped" }, "sysv", Dict::new());
            }
        }
        for row in rows("openrc") {
            if let [name, "[", state, ..] = row[..] {
                let levels = rows("runlevels").find(|row| row.len() > 2 && row[0] == name);
                add(
                    name,
                    state,
                    "openrc",
                    dict! { "runlevels" => levels.map(|row| row[2..].to_vec()) },
                );
            }
        }
        let mut units = BTreeMap::new();
        for row in rows("units") {
            if let [name, load, active, detail, ..] = row[..] {
                let status = if FAULTS.contains(&load) { load } else { active };
                units.insert(name, (if detail == "running" { detail } else { "stopped" }, status));
            }
        }
        let mut states =
            found.text("states").lines().filter_map(|line| line.strip_prefix("ActiveState="));
        for row in rows("files") {
            if let [name, status, ..] = row[..] {
                let state = if name.ends_with("@.service") { None } else { states.next() };
                let unit = units.entry(name).or_insert((state.unwrap_or("unknown"), status));
                if !FAULTS.contains(&unit.1) {
                    unit.1 = status;
                }
            }
        }
        for (name, (state, status)) in units {
            add(name, state, "systemd", dict! { "status" => status });
        }
        let mut plan = Plan::new();
        plan.report.set_facts(dict! { "services" => services.into_iter().collect::<Dict>() });
        Ok(plan)
    }
}
