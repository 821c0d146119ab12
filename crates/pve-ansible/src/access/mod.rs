//! Groups, roles and ACLs, and the list of the modules about access.

mod pool;
mod realm;
mod user;

use std::rc::Rc;

use serde_json::json;
use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::access::{ACL, GROUP, ROLE};
use stead_pve_api::{Json, Loose, path};
use stead_template::Dict;

use crate::arguments::text;
use crate::definition::{Definition, STATE, info, module};
use crate::object::Object;
use crate::result::{listing, merged, renamed, with_lists, without};
use crate::task::Task;

pub(crate) const MODULES: &[Definition] = &[
    module!(
        "proxmox_group",
        &[Arg::str("groupid").aliases(&["name"]).required(), Arg::str("comment"), STATE],
        group
    ),
    info!("proxmox_group_info", &[Arg::str("group").aliases(&["groupid", "name"])], groups)
        .listing(&[Listing::Users]),
    module!("proxmox_role", ROLE_ARGS, role),
    module!("proxmox_access_acl", ACL_ARGS, acl).listing(&[Listing::Rules]).rules(|spec| {
        spec.required_if("state", "present", &["path", "roleid", "type", "ugid"]).required_if(
            "state",
            "absent",
            &["path"],
        )
    }),
    pool::MEMBER,
    pool::MODULE,
    realm::INFO,
    realm::MODULE,
    realm::SYNC,
    user::INFO,
    user::MODULE,
];

const ROLE_ARGS: &[Arg] = &[
    Arg::str("roleid").aliases(&["name"]).required(),
    Arg::list("privs", Kind::Str).aliases(&["privileges"]),
    STATE,
];

const ACL_ARGS: &[Arg] = &[
    Arg::str("path"),
    Arg::str("roleid"),
    Arg::str("type").choices(&["user", "group", "token"]),
    Arg::str("ugid"),
    Arg::bool("propagate").default("true"),
    STATE,
];

fn group<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let mut plan = Object::of(task, &GROUP, "")?.plan(task)?;
    plan.set("groupid", task.args.text("groupid"));
    Ok(plan)
}

fn groups(task: &Task<'_>) -> Result<Dict> {
    let all = path!["access", "groups"];
    let found = match text(task.args, "group") {
        Some(id) => vec![renamed(
            merged(&task.get(&all.join(id))?, &json!({ "groupid": id })),
            "members=users",
        )],
        None => task.list(&all)?,
    };
    Ok(listing("proxmox_groups", found.into_iter().map(|group| with_lists(group, "users"))))
}

fn role<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let mut role = Object::of(task, &ROLE, "")?;
    // An empty list asks for nothing, rather than for a role without privileges.
    if task.args.list("privs").is_empty() {
        role.wanted = without(role.wanted, "privs");
    }
    let mut plan = role.plan(task)?;
    plan.set("roleid", task.args.text("roleid"));
    if !task.wants_absent() {
        let privileges = role.wanted.get("privs").cloned().unwrap_or_else(|| role.current("privs"));
        let mut privileges: Vec<String> =
            privileges.items().iter().filter_map(Json::text).collect();
        privileges.sort();
        plan.set("privs", privileges);
    }
    Ok(plan)
}

fn acl<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, all) = (task.args, path!["access", "acl"]);
    let entries = task.list(&all)?;
    let as_object = |entry: &Json| {
        let mut object = ACL.parse(&without(entry.clone(), "type ugid"));
        object[entry["type"].as_str().unwrap_or_default()] = entry["ugid"].clone();
        object
    };
    let mut plan = Plan::reporting(listing("old_acls", entries.clone()));
    if task.wants_absent() {
        let is_meant = |entry: &&Json| {
            entry["path"].as_str().map(|it| it.trim_matches('/'))
                == Some(args.text("path").trim_matches('/'))
                && ["roleid", "type", "ugid"]
                    .iter()
                    .all(|name| text(args, name).is_none_or(|it| entry[name] == it))
                && (!args.flag("propagate") || entry["propagate"].flag() != Some(false))
        };
        for entry in entries.iter().filter(is_meant).map(as_object) {
            Object::known(&ACL, Some(entry.clone()), entry).add_to(task, &mut plan, true)?;
        }
    } else {
        let given = ["path", "roleid", "type", "ugid", "propagate"]
            .map(|name| (name, args.get(name).map(stead_template::Value::to_json)));
        Object::read(task, &ACL, as_object(&given.into_iter().collect()))?
            .add_to(task, &mut plan, false)?;
    }
    task.report_afterwards(&mut plan, move |task| Ok(listing("new_acls", task.list(&all)?)));
    Ok(plan)
}
