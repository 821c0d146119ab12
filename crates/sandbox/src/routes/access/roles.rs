//! Roles: named sets of privileges.

use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    const ONE: &str = "/access/roles/{roleid}";
    let id = || [text("roleid").format(role_id).required()];
    let change = |route: Route| route.needs("/access", &["Sys.Modify"]).params(id());
    // Which privileges exist depends on the version, so the handlers check them.
    let privileges = || text("privs").list(formats::anything);
    vec![
        get("/access/roles", list).logged_in(),
        get(ONE, read).logged_in().params(id()),
        change(post("/access/roles", create)).params([privileges()]),
        change(put(ONE, update)).params([privileges(), flag("append").requires("privs")]),
        change(delete(ONE, remove)),
    ]
}

pub(super) fn role_id(value: &str) -> formats::Verdict {
    formats::ensure(formats::is_word(value, ".-_"), || {
        format!("role name '{value}' contains invalid characters")
    })
}

pub(super) fn find(world: &World, id: &str) -> Result<Privileges> {
    world
        .access
        .roles
        .get(id)
        .copied()
        .ok_or_else(|| Failure::new(format!("role '{id}' does not exist")))
}

fn requested(cx: &Cx, args: &Args) -> Result<Privileges> {
    match args.list("privs").find(|name| !cx.access.privileges.has(name)) {
        Some(name) => {
            Err(Failure::param("privs", format!("invalid format - invalid privilege '{name}'\n")))
        }
        None => Ok(Privileges::those(|name| args.list("privs").any(|given| given == name))),
    }
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let entry = |(id, privileges): (&String, &Privileges)| json!({ "roleid": id, "privs": privileges.names().collect::<Vec<_>>().join(","), "special": u8::from(is_built_in_role(id)) });
    Ok(cx.access.roles.iter().map(entry).collect())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    Ok(find(cx, args.text("roleid"))?.names().map(|name| (name, 1)).collect())
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (id, privileges) = (args.text("roleid"), requested(cx, args)?);
    if id.to_uppercase().starts_with("PVE") {
        return Err(Failure::param(
            "roleid",
            "cannot use role ID starting with the (case-insensitive) 'PVE' namespace",
        ));
    }
    cx.edit_cluster_file("user_cfg", "create role failed", |cx| {
        if cx.access.roles.contains_key(id) {
            fail!("role '{id}' already exists");
        }
        cx.access.roles.insert(id.to_owned(), privileges);
        Ok(Value::Null)
    })
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (id, privileges) = (args.text("roleid"), requested(cx, args)?);
    if is_built_in_role(id) {
        fail!("auto-generated role '{id}' cannot be modified");
    }
    cx.edit_cluster_file("user_cfg", "update role failed", |cx| {
        let kept = Some(find(cx, id)?).filter(|_| args.flag("append")).unwrap_or_default();
        cx.access.roles.insert(id.to_owned(), kept.union(privileges));
        Ok(Value::Null)
    })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("roleid");
    if is_built_in_role(id) {
        fail!("auto-generated role '{id}' cannot be deleted");
    }
    cx.edit_cluster_file("user_cfg", "delete role failed", |cx| {
        find(cx, id)?;
        cx.access.roles.remove(id);
        cx.access.revoke(|_, grant| grant.role == id);
        Ok(Value::Null)
    })
}
