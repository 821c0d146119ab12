//! Users and their passwords.

use super::tokens;
use crate::routes::prelude::*;

const DETAILS: [&str; 5] = ["comment", "email", "firstname", "keys", "lastname"];
const MAY_READ: &[&str] = &["User.Modify", "Sys.Audit"];
const MAY_CHANGE: &[&str] = &["User.Modify"];

pub(super) fn routes() -> Vec<Route> {
    const ONE: &str = "/access/users/{userid}";
    let password = || text("password").min_len(8).max_len(64);
    let settings = || {
        [
            id_param(),
            text("comment").max_len(2048),
            text("email").format(formats::optional_email).max_len(254),
            flag("enable"),
            int("expire").min(0),
            text("firstname").max_len(1024),
            text("groups").list(formats::group_id),
            text("keys").pattern("[0-9a-zA-Z!=]*"),
            text("lastname").max_len(1024),
        ]
    };
    vec![
        get("/access/users", list).logged_in().params([flag("enabled"), flag("full")]),
        get(ONE, read).guarded(|cx, args| require_charge(cx, args, MAY_READ)).params([id_param()]),
        post("/access/users", create)
            .guarded(|cx, args| require_realm(cx, args).and(require_groups(cx, args)))
            .params(settings())
            .params([password()]),
        put(ONE, update)
            .guarded(|cx, args| require_groups(cx, args).and(require_charge(cx, args, MAY_CHANGE)))
            .params(settings())
            .params([flag("append").requires("groups")]),
        delete(ONE, remove).guarded(require_full_charge).params([id_param()]),
        put("/access/password", set_password)
            .no_tokens()
            .guarded(|cx, args| self_or(cx, args, require_full_charge))
            .params([
                id_param(),
                password().required(),
                text("confirmation-password").min_len(5).max_len(64),
            ]),
    ]
}

pub(super) fn id_param() -> Param {
    text("userid").format(formats::user_id).max_len(64).required()
}

fn realm_of(id: &str) -> &str {
    id.rsplit('@').next().unwrap_or_default()
}

fn require_realm(cx: &Cx, args: &Args) -> Result<()> {
    cx.require(&format!("/access/realm/{}", realm_of(args.text("userid"))), "Realm.AllocateUser")
}

/// Whether the caller has a privilege over all groups, or over one that the user is in.
fn is_in_charge(cx: &Cx, user: &User, privileges: &[&str]) -> bool {
    cx.may_any("/access/groups", privileges)
        || user
            .groups
            .iter()
            .any(|group| cx.may_any(&format!("/access/groups/{group}"), privileges))
}

pub(super) fn require_charge(cx: &Cx, args: &Args, privileges: &[&str]) -> Result<()> {
    if is_in_charge(cx, cx.access.user(args.text("userid"))?, privileges) {
        Ok(())
    } else {
        Err(Failure::forbidden())
    }
}

fn require_full_charge(cx: &Cx, args: &Args) -> Result<()> {
    require_realm(cx, args).and(require_charge(cx, args, MAY_CHANGE))
}

/// Whoever manages only some groups must put the user in those.
fn require_groups(cx: &Cx, args: &Args) -> Result<()> {
    if cx.may("/access/groups", "User.Modify") || args.list("groups").next().is_none() {
        return cx.require("/access/groups", "User.Modify");
    }
    args.list("groups")
        .try_for_each(|group| cx.require(&format!("/access/groups/{group}"), "User.Modify"))
}

/// A token does not count as its user.
pub(super) fn self_or(cx: &Cx, args: &Args, other: fn(&Cx, &Args) -> Result<()>) -> Result<()> {
    if cx.user == args.text("userid") {
        Ok(())
    } else {
        other(cx, args).map_err(|_| Failure::forbidden())
    }
}

fn describe(user: &User) -> Value {
    merged(
        json!({ "enable": u8::from(!user.disabled), "expire": user.expire }),
        json!(user.details),
    )
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    let wanted = |(id, user): &(&String, &User)| {
        (**id == cx.user || is_in_charge(cx, user, MAY_READ))
            && args.flag_or("enabled", !user.disabled) != user.disabled
    };
    let entry = |(id, user): (&String, &User)| {
        let kind = cx.access.realms.get(realm_of(id)).and_then(|realm| realm.get("type"));
        let mut entry = merged(describe(user), json!({ "userid": id, "realm-type": kind }));
        if args.flag("full") {
            entry["groups"] =
                user.groups.iter().map(String::as_str).collect::<Vec<_>>().join(",").into();
            entry["tokens"] = json!((!user.tokens.is_empty()).then(|| tokens::list_of(user)));
        }
        entry
    };
    Ok(cx.access.users.iter().filter(wanted).map(entry).collect())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let user = cx.access.user(args.text("userid"))?;
    let tokens = user.tokens.iter().map(|(name, token)| (name.as_str(), tokens::describe(token)));
    let tokens = (!user.tokens.is_empty()).then(|| tokens.collect::<Value>());
    Ok(merged(json!({ "groups": user.groups, "tokens": tokens }), describe(user)))
}

fn edited(cx: &Cx, mut user: User, args: &Args) -> Result<User> {
    user.disabled = !args.flag_or("enable", !user.disabled);
    user.expire = args.parsed("expire").unwrap_or(user.expire);
    user.details.extend(
        DETAILS.iter().filter_map(|name| Some(((*name).to_owned(), args.get(name)?.to_owned()))),
    );
    user.details.retain(|_, value| !value.is_empty());
    if args.get("groups").is_some() && !args.flag("append") {
        user.groups.clear();
    }
    if let Some(group) = args.list("groups").find(|group| !cx.access.groups.contains_key(*group)) {
        fail!("no such group '{group}'");
    }
    user.groups.extend(args.list("groups").map(str::to_owned));
    Ok(user)
}

/// Only the `pve` realm keeps passwords, and the nodes have no Unix user but root.
fn storable_password(cx: &Cx, args: &Args) -> Result<String> {
    let (id, realm) = (args.text("userid"), realm_of(args.text("userid")));
    match cx.access.realms.get(realm).and_then(|realm| realm.get("type")).map(String::as_str) {
        None => fail!("auth domain '{realm}' does not exist"),
        Some("pam") if id != ROOT => {
            fail!("change password failed: user '{}' does not exist", id.trim_end_matches("@pam"))
        }
        Some("pam" | "pve") => Ok(args.text("password").to_owned()),
        Some(kind) => fail!("can't set password on auth type '{kind}'"),
    }
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("userid");
    cx.edit_cluster_file("user_cfg", "create user failed", |cx| {
        if cx.access.users.contains_key(id) {
            fail!("user '{id}' already exists");
        }
        let password = args.get("password").map(|_| storable_password(cx, args)).transpose()?;
        let user = edited(cx, User { password, ..User::default() }, args)?;
        cx.access.users.insert(id.to_owned(), user);
        Ok(Value::Null)
    })
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("userid");
    cx.edit_cluster_file("user_cfg", "update user failed", |cx| {
        *cx.access.user_mut(id)? = edited(cx, cx.access.user(id)?.clone(), args)?;
        Ok(Value::Null)
    })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("userid");
    cx.edit_cluster_file("user_cfg", "delete user failed", |cx| {
        // The server brings root back whenever it reads its list of users.
        if let Some(removed) = cx.access.users.remove(id).filter(|_| id == ROOT) {
            cx.access
                .users
                .insert(ROOT.into(), User { password: removed.password, ..User::default() });
        }
        let owner = |grant: &Grant| {
            split_token(&grant.id).map_or(grant.id.as_str(), |(user, _)| user) == id
        };
        cx.access.revoke(|_, grant| grant.subject != Subject::Group && owner(grant));
        Ok(Value::Null)
    })
}

fn set_password(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("userid");
    cx.access.user(id)?;
    if !cx.is_root() {
        let Some(confirmation) = args.get("confirmation-password") else {
            return Err(Failure::param(
                "confirmation-password",
                "password is required to modify user",
            ));
        };
        if cx.access.log_in(&cx.user, confirmation).is_none() {
            fail!("invalid credentials");
        }
        if cx.user != id && realm_of(id) == "pam" {
            return Err(Failure::forbidden());
        }
    }
    cx.access.user_mut(id)?.password = Some(storable_password(cx, args)?);
    Ok(Value::Null)
}
