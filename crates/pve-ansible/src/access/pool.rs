//! Pools and their members.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::json;
use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::access::POOL;
use stead_pve::objects::text;
use stead_pve::{Needs, Watcher};
use stead_pve_api::{Json, Loose, Method, Params, path};
use stead_template::{Value, dict};

use crate::definition::{Definition, STATE, module};
use crate::guest::lookup::Subject;
use crate::object::Object;
use crate::task::Task;

const ID: Arg = Arg::str("poolid").aliases(&["name"]).required();

const MEMBER_ARGS: &[Arg] = &[
    ID,
    Arg::list("members", Kind::Dict).options(&[Arg::str("vm"), Arg::str("storage")]),
    Arg::bool("exclusive").default("false"),
    Arg::bool("allow_move").default("false"),
    STATE,
    // Before 2.0 these two named one member.
    Arg::str("member"),
    Arg::str("type").choices(&["vm", "storage"]),
];

pub(super) const MODULE: Definition =
    module!("proxmox_pool", &[ID, Arg::str("comment"), STATE], pool).listing(&[Listing::Pools]);
pub(super) const MEMBER: Definition = module!("proxmox_pool_member", MEMBER_ARGS, members)
    .listing(&[Listing::Guests, Listing::Pools, Listing::Storages])
    .rules(|spec| {
        spec.required_one_of(&["members", "member"])
            .mutually_exclusive(&["members", "member"])
            .mutually_exclusive(&["members", "type"])
    });

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Guest(String),
    Storage(String),
}

impl Member {
    /// Its key in `members`, its parameter in the API, and its id.
    fn parts(&self) -> (&'static str, &'static str, &str) {
        match self {
            Self::Guest(id) => ("vm", "vms", id),
            Self::Storage(id) => ("storage", "storage", id),
        }
    }

    fn listed(entry: &Json) -> Self {
        match entry["vmid"].text() {
            Some(id) => Self::Guest(id),
            None => Self::Storage(text(entry, "storage").to_owned()),
        }
    }
}

fn pool<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let pool = Object::of(task, &POOL, "")?;
    let is_emptied = task.is_expected("emptied pool", task.args.text("poolid"));
    if task.wants_absent() && !pool.current("members").items().is_empty() && !is_emptied {
        let summary = format!("{} still has members", pool.describe());
        return Err(task
            .args
            .error("state", summary)
            .hint("take them out first, with `proxmox_pool_member`"));
    }
    let mut plan = pool.plan(task)?;
    plan.set("poolid", task.args.text("poolid"));
    Ok(plan)
}

fn named_members(task: &Task<'_>) -> Result<BTreeSet<Member>> {
    let args = task.args;
    let old_style = args.get("member").map(|member| {
        task.warn(
            Diagnostic::warning("`member` and `type` have become `members`")
                .hint("write `members: [{vm: 100}, {storage: local}]`"),
        );
        Value::from(dict! { args.str("type").unwrap_or("vm") => member })
    });
    let member = |entry: &Value| match (entry.get("storage"), entry.get("vm")) {
        (Some(storage), None) => Ok(Member::Storage(storage.to_string())),
        (None, Some(guest)) => {
            Ok(Member::Guest(task.resolve(&guest.to_string(), "members")?.to_string()))
        }
        _ => Err(args.error("members", "each member needs either `vm` or `storage`")),
    };
    args.list("members").iter().chain(&old_style).map(member).collect()
}

/// PVE would take a guest that does not exist, and later adopt whichever gets that id.
fn check_newcomer(task: &Task<'_>, member: &Member) -> Result<()> {
    match member {
        Member::Guest(id) => {
            let id = id.parse()?;
            if task.cluster.find_by_id(id)?.is_none() {
                task.or_foreseen(None, &Subject::Id(id), "members")?;
            }
        }
        Member::Storage(id) => task.require_storage("members", id)?,
    }
    Ok(())
}

fn members<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, id) = (task.args, task.args.text("poolid"));
    let pool = Object::read(task, &POOL, json!({ "poolid": id }))?;
    if pool.old.is_none() && !task.wants_absent() && !task.is_expected(POOL.noun, id) {
        return Err(task.missing("poolid", pool.describe()));
    }
    let before: BTreeSet<Member> =
        pool.current("members").items().iter().map(Member::listed).collect();
    let named = named_members(task)?;
    let after = match (args.flag("exclusive"), task.wants_absent()) {
        (true, _) => named,
        (false, true) => &before - &named,
        (false, false) => &before | &named,
    };
    let mut plan = Plan::new();
    for (members, leave) in [(&after - &before, false), (&before - &after, true)] {
        if members.is_empty() {
            continue;
        }
        members.iter().filter(|_| !leave).try_for_each(|member| check_newcomer(task, member))?;
        let mut needs = Needs::default();
        for (_, parameter, id) in members.iter().map(Member::parts) {
            if parameter == "vms" {
                needs.advise("/vms".to_owned(), "VM.Allocate|Permissions.Modify");
            } else {
                needs.advise(format!("/storage/{id}"), "Datastore.Allocate|Permissions.Modify");
            }
        }
        task.cluster.note(&needs);
        task.cluster.note_change_of_access();
        let mut params = Params::new().with("poolid", id).maybe("delete", leave.then_some(true));
        params = params.maybe("allow-move", (!leave && args.flag("allow_move")).then_some(true));
        for parameter in ["vms", "storage"] {
            let ids: Vec<&str> = members
                .iter()
                .map(Member::parts)
                .filter(|it| it.1 == parameter)
                .map(|it| it.2)
                .collect();
            params = params.maybe(parameter, (!ids.is_empty()).then(|| ids.join(",")));
        }
        let lines = members
            .iter()
            .map(Member::parts)
            .map(|(key, _, id)| format!("{key}: {id}\n"))
            .collect::<Vec<_>>()
            .concat();
        let change = Change::new(pool.describe(), Effect::Update);
        let change = if leave { change.with_diff(lines, "") } else { change.with_diff("", lines) };
        task.request(&mut plan, change, Method::Put, path!["pools"], params);
    }
    if after.is_empty() && !before.is_empty() {
        task.expect(&mut plan, "emptied pool", id);
    }
    plan.set("poolid", id);
    plan.set(
        "members",
        after.iter().map(Member::parts).map(|(key, _, id)| dict! { key => id }).collect::<Value>(),
    );
    plan.set("msg", format!("{} has {} members", pool.describe(), after.len()));
    Ok(plan)
}
