//! Access control lists, and the permissions that result.

use super::{groups, roles, tokens};
use crate::routes::prelude::*;

const SUBJECTS: [(Subject, &str, &str); 3] = [
    (Subject::Group, "group", "groups"),
    (Subject::User, "user", "users"),
    (Subject::Token, "token", "tokens"),
];

pub(super) fn routes() -> Vec<Route> {
    vec![
        get("/access/acl", list).logged_in(),
        put("/access/acl", update)
            .guarded(|cx, args| require_control(cx, &normalised(args.text("path"))))
            .params([
                text("path").required(),
                text("roles").list(roles::role_id).required(),
                text("groups").list(formats::group_id),
                text("users").list(formats::user_id),
                text("tokens").list(token_id),
                flag("delete"),
                flag("propagate"),
            ]),
        get("/access/permissions", permissions).logged_in().params([
            text("path"),
            text("userid").pattern(r"[^\s:/]+@[A-Za-z][A-Za-z0-9._-]+(![A-Za-z][A-Za-z0-9._-]+)?"),
        ]),
    ]
}

fn token_id(value: &str) -> formats::Verdict {
    let valid = split_token(value).is_some_and(|(user, name)| {
        formats::user_id(user).is_ok() && formats::is_identifier(name, ".-_")
    });
    formats::ensure(valid, || format!("value '{value}' does not look like a valid token ID"))
}

fn normalised(path: &str) -> String {
    format!("/{}", path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
}

fn is_known_path(path: &str) -> bool {
    let parts: Vec<_> = path.split_terminator('/').skip(1).collect();
    let known = match parts[..] {
        [] | ["access" | "vms" | "sdn"] => true,
        ["vms", vmid] => formats::vmid(vmid).is_ok(),
        ["access", "groups" | "realm", ..]
        | ["mapping", ..]
        | [
            "sdn",
            "controllers" | "dns" | "fabrics" | "ipams" | "prefix-lists" | "route-maps",
            ..,
        ] => parts.len() <= 3,
        ["nodes" | "storage", ..] => parts.len() <= 2,
        ["sdn", "zones", _, _, vlan] => formats::is_digits(vlan) && vlan.len() <= 4,
        ["pool", ..] | ["sdn", "zones", ..] => parts.len() <= 4,
        _ => false,
    };
    known && formats::is_word(path, "/.-_")
}

/// Whoever may allocate a guest, storage or pool may also share it.
fn require_control(cx: &Cx, path: &str) -> Result<()> {
    let owners = [
        ("/storage/", "Datastore.Allocate"),
        ("/vms/", "VM.Allocate"),
        ("/pool/", "Pool.Allocate"),
    ];
    let owner = owners
        .into_iter()
        .filter(|(prefix, _)| path.starts_with(prefix))
        .map(|(_, privilege)| privilege);
    cx.require_any(path, &["Permissions.Modify"].into_iter().chain(owner).collect::<Vec<_>>())
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let visible =
        cx.access.acl.iter().filter(|(path, _)| {
            cx.may("/access", "Sys.Audit") || require_control(cx, path).is_ok()
        });
    let entry = |path: &str, grant: &Grant| {
        let kind = SUBJECTS
            .iter()
            .find(|(subject, ..)| *subject == grant.subject)
            .map(|(_, kind, _)| kind);
        json!({ "path": path, "type": kind, "ugid": grant.id, "roleid": grant.role, "propagate": u8::from(grant.propagate) })
    };
    Ok(visible.flat_map(|(path, grants)| grants.iter().map(|grant| entry(path, grant))).collect())
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (path, propagate, removing) =
        (normalised(args.text("path")), args.flag_or("propagate", true), args.flag("delete"));
    let subjects: Vec<_> = SUBJECTS
        .iter()
        .flat_map(|(subject, _, list)| args.list(list).map(|id| (*subject, id)))
        .collect();
    if subjects.is_empty() {
        return Err(Failure::params(fields(
            SUBJECTS.map(|(.., list)| (list, "either 'users', 'groups' or 'tokens' is required.")),
        )));
    }
    if args.text("path").is_empty() || !(removing || is_known_path(&path)) {
        return Err(Failure::param("path", format!("invalid ACL path '{}'", args.text("path"))));
    }
    cx.edit_cluster_file("user_cfg", "ACL update failed", |cx| {
        args.list("roles")
            .try_for_each(|role| require_grantable(cx, &path, role, propagate, removing))?;
        subjects.iter().try_for_each(|(subject, id)| require_subject(cx, *subject, id))?;
        let named = |grant: &Grant| {
            subjects.contains(&(grant.subject, &grant.id))
                && args.list("roles").any(|role| role == grant.role)
        };
        cx.access.revoke(|at, grant| at == path && named(grant));
        // Root has every right, so the server does not record any for it.
        for (subject, id) in subjects.iter().filter(|(_, id)| !removing && *id != ROOT) {
            let grants = args.list("roles").map(|role| Grant {
                subject: *subject,
                id: (*id).to_owned(),
                role: role.to_owned(),
                propagate,
            });
            cx.access.acl.entry(path.clone()).or_default().extend(grants);
        }
        Ok(Value::Null)
    })
}

fn require_subject(cx: &Cx, subject: Subject, id: &str) -> Result<()> {
    match (subject, split_token(id)) {
        (Subject::Group, _) => groups::comment(cx, id).map(drop),
        (Subject::Token, Some((user, name))) => tokens::find(cx, user, name).map(drop),
        _ if cx.access.users.contains_key(id) => Ok(()),
        _ => fail!("user '{id}' does not exist"),
    }
}

/// Without Permissions.Modify one can pass on only what one has.
fn require_grantable(
    cx: &Cx,
    path: &str,
    role: &str,
    propagate: bool,
    removing: bool,
) -> Result<()> {
    let (wanted, own) = (roles::find(cx, role)?, cx.access.rights(&cx.user, path));
    let lacks = |held: Privileges| wanted.intersection(held) != wanted;
    let why = match role {
        _ if own.has("Permissions.Modify") => return Ok(()),
        "NoAccess" => "- requires 'Permissions.Modify'",
        _ if lacks(own.held) => "- requires 'Permissions.Modify' or superset of privileges.",
        _ if propagate && !removing && lacks(own.propagated) => {
            "with propagation - requires 'Permissions.Modify' or propagated superset of privileges."
        }
        _ => return Ok(()),
    };
    Err(Failure::param(
        "role",
        format!("Cannot {} role '{role}' {why}", if removing { "remove" } else { "add" }),
    ))
}

fn permissions(cx: &mut Cx, args: &Args) -> Result<Value> {
    let who = args.get("userid").unwrap_or(&cx.user);
    if who != cx.user && split_token(who).is_none_or(|(user, _)| user != cx.user) {
        cx.require("/access", "Sys.Audit")?;
    }
    // The value is the propagate flag, so a privilege with 0 is granted too.
    let on = |path: &str| {
        let rights = cx.access.rights(who, path);
        rights
            .held
            .names()
            .map(|name| (name, u8::from(rights.propagated.has(name))))
            .collect::<Value>()
    };
    if let Some(path) = args.non_empty("path") {
        return Ok(json!({ &path: on(&path) }));
    }
    let tops =
        "/ /access /access/groups /nodes /pool /sdn /storage /vms".split(' ').map(str::to_owned);
    let pooled = cx.access.pools.values().flat_map(|pool| {
        pool.guests
            .iter()
            .map(|vmid| format!("/vms/{vmid}"))
            .chain(pool.storages.iter().map(|id| format!("/storage/{id}")))
    });
    let paths = tops.chain(cx.access.acl.keys().cloned()).chain(pooled);
    Ok(paths
        .map(|path| (on(&path), path))
        .filter(|(held, _)| *held != json!({}))
        .map(|(held, path)| (path, held))
        .collect())
}
