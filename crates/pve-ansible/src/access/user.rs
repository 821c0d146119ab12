//! Users, their passwords and their tokens.

use std::rc::Rc;

use serde_json::json;
use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::access::{TOKEN, USER};
use stead_pve_api::{Json, Loose, Method, Params, path};
use stead_template::{Dict, Value};

use crate::arguments::text;
use crate::definition::{Definition, STATE, info, module};
use crate::object::Object;
use crate::options::options;
use crate::result::{listing, merged, renamed, with_flags, with_lists, without};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("userid").aliases(&["name"]).required(),
    Arg::str("comment"),
    Arg::str("email"),
    Arg::bool("enable").default("true"),
    Arg::int("expire").default("0"),
    Arg::str("firstname"),
    Arg::str("lastname"),
    Arg::list("groups", Kind::Str),
    Arg::str("keys").secret(),
    Arg::str("password").secret(),
    Arg::list("tokens", Kind::Dict).options(&[
        Arg::str("tokenid").aliases(&["name"]).required(),
        Arg::str("comment"),
        Arg::int("expire").default("0"),
        Arg::bool("privsep").default("true").aliases(&["privilege_separation"]),
    ]),
    STATE,
];

const INFO_ARGS: &[Arg] = &[
    Arg::str("domain").aliases(&["realm"]),
    Arg::str("user").aliases(&["name"]),
    Arg::str("userid"),
];

pub(super) const MODULE: Definition = module!("proxmox_user", ARGS, plan);
pub(super) const INFO: Definition =
    info!("proxmox_user_info", INFO_ARGS, read).listing(&[Listing::Users]).rules(|spec| {
        spec.mutually_exclusive(&["user", "userid"]).mutually_exclusive(&["domain", "userid"])
    });

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let mut user = Object::of(task, &USER, "tokens=")?.assuming("enable=1 expire=0");
    if task.args.list("groups").is_empty() {
        user.wanted = without(user.wanted, "groups");
    }
    if user.old.is_some() {
        user.wanted = without(user.wanted, "password");
    }
    let mut plan = user.plan(task)?;
    plan.set("userid", task.args.text("userid"));
    if !task.wants_absent() {
        set_password(task, &mut plan, &user)?;
        set_tokens(task, &mut plan, &user)?;
        if plan.changes().next().is_some() {
            plan.set("secrets", Dict::new());
        }
        user.conclude(task, &mut plan);
    }
    Ok(plan)
}

fn set_password<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, user: &Object) -> Result<()> {
    let (args, id, client) = (task.args, task.args.text("userid"), task.client());
    let Some(password) = text(args, "password").filter(|_| user.old.is_some()) else {
        return Ok(());
    };
    let expiry = user.current("expire").integer().filter(|expiry| *expiry > 0);
    let is_barred = user.current("enable") == "0"
        || expiry.is_some_and(|it| it < jiff::Timestamp::now().as_second());
    if is_barred && user.differing().is_empty() {
        task.not_applied(
            &["password"],
            "that of a disabled or expired user cannot be compared",
            "enable the user",
        );
    } else if !is_barred && client.accepts_password(id, password)? {
    } else if client.identity().contains('!') {
        task.not_applied(
            &["password"],
            "no API token may change one",
            "log in with `api_password`",
        );
    } else {
        let own = text(args, "api_password")
            .filter(|_| !client.is_root() && task.cluster.is_at_least(8, 2));
        let params = Params::new()
            .with("userid", id)
            .with("password", password)
            .maybe("confirmation-password", own);
        let change =
            Change::new(user.describe(), Effect::Update).with_diff("", "password: (new, hidden)\n");
        task.request(plan, change, Method::Put, path!["access", "password"], params);
    }
    Ok(())
}

/// Without `tokens` the user keeps those that it has.
fn set_tokens<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, user: &Object) -> Result<()> {
    if !task.args.is_given("tokens") {
        return Ok(());
    }
    let key = |id: &str| json!({ "userid": task.args.text("userid"), "tokenid": id });
    let mut others = user.current("tokens").as_object().cloned().unwrap_or_default();
    for fields in task.args.list("tokens").iter().filter_map(Value::as_dict) {
        let id = fields.get("tokenid").map(Value::to_string).unwrap_or_default();
        let old = others.shift_remove(&id).map(|old| merged(&old, &key(&id)));
        let token = Object::known(&TOKEN, old, merged(&options(&TOKEN, fields, "")?, &key(&id)));
        let Some((change, edit)) = token.assuming("expire=0 privsep=1").edit(false)? else {
            continue;
        };
        task.cluster.note_change_of_access();
        task.step(plan, change, move |task, report| {
            if let Some((_, secret)) =
                edit.make(task.client())?["secret"].as_str().and_then(|it| it.rsplit_once('='))
            {
                for (fields, value) in
                    [(&mut report.fields, secret), (&mut report.shown, "********")]
                {
                    let secrets =
                        fields.get("secrets").and_then(Value::as_dict).cloned().unwrap_or_default();
                    fields.insert("secrets", secrets.with(&id, value));
                }
            }
            Ok(())
        });
    }
    others.iter().try_for_each(|(id, old)| {
        Object::known(&TOKEN, Some(merged(old, &key(id))), key(id)).add_to(task, plan, true)
    })
}

fn read(task: &Task<'_>) -> Result<Dict> {
    let (name, realm) = (text(task.args, "user"), text(task.args, "domain"));
    let id = name.zip(realm).map(|(name, realm)| format!("{name}@{realm}"));
    let all = path!["access", "users"];
    let found = match id.as_deref().or(text(task.args, "userid")) {
        Some(id) => match task.client().get(&all.join(id)) {
            Err(error) if error.says("no such user") => Vec::new(),
            user => vec![merged(&user?, &json!({ "userid": id }))],
        },
        None => task.select(&all, &Params::new().with("full", true))?,
    };
    let is_meant = |user: &Json| {
        realm.is_none_or(|it| user["domain"] == it) && name.is_none_or(|it| user["user"] == it)
    };
    Ok(listing("proxmox_users", found.into_iter().map(shown).filter(is_meant)))
}

fn shown(user: Json) -> Json {
    let id = user["userid"].text().unwrap_or_default();
    let (name, realm) = id.rsplit_once('@').unwrap_or((&id, ""));
    let mut user = renamed(with_lists(with_flags(user, "enable"), "groups"), "enable=enabled");
    if let Some(tokens) = user.get_mut("tokens") {
        let by_id = tokens
            .as_object()
            .into_iter()
            .flatten()
            .map(|(id, token)| merged(token, &json!({ "tokenid": id })));
        *tokens = by_id
            .chain(tokens.items().to_vec())
            .map(|token| with_flags(token, "privsep"))
            .collect();
    }
    merged(&user, &json!({ "user": name, "domain": realm }))
}
