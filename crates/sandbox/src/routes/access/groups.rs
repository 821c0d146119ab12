//! Groups of users.

use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    const ONE: &str = "/access/groups/{groupid}";
    let id = || [text("groupid").format(formats::group_id).required()];
    let change = |route: Route| route.needs("/access/groups", &["Group.Allocate"]).params(id());
    vec![
        get("/access/groups", list).logged_in(),
        get(ONE, read).needs_any("/access/groups", &["Sys.Audit", "Group.Allocate"]).params(id()),
        change(post("/access/groups", create)).params([text("comment")]),
        change(put(ONE, update)).params([text("comment")]),
        change(delete(ONE, remove)),
    ]
}

pub(super) fn comment<'a>(world: &'a World, id: &str) -> Result<Option<&'a str>> {
    world
        .access
        .groups
        .get(id)
        .map(Option::as_deref)
        .ok_or_else(|| Failure::new(format!("group '{id}' does not exist")))
}

fn members<'a>(world: &'a World, group: &str) -> Vec<&'a str> {
    world
        .access
        .users
        .iter()
        .filter(|(_, user)| user.groups.contains(group))
        .map(|(id, _)| id.as_str())
        .collect()
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let may_see = |id| {
        cx.may_any(&format!("/access/groups/{id}"), &["User.Modify", "Sys.Audit", "Group.Allocate"])
    };
    let visible = cx.access.groups.iter().filter(|(id, _)| may_see(*id));
    Ok(visible
        .map(|(id, comment)| {
            compact(
                json!({ "groupid": id, "comment": comment, "users": members(cx, id).join(",") }),
            )
        })
        .collect())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("groupid");
    Ok(compact(json!({ "comment": comment(cx, id)?, "members": members(cx, id) })))
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("groupid");
    cx.edit_cluster_file("user_cfg", "create group failed", |cx| {
        if cx.access.groups.contains_key(id) {
            fail!("group '{id}' already exists");
        }
        cx.access.groups.insert(id.to_owned(), args.non_empty("comment"));
        Ok(Value::Null)
    })
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("groupid");
    cx.edit_cluster_file("user_cfg", "update group failed", |cx| {
        comment(cx, id)?;
        if args.get("comment").is_some() {
            cx.access.groups.insert(id.to_owned(), args.non_empty("comment"));
        }
        Ok(Value::Null)
    })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("groupid");
    cx.edit_cluster_file("user_cfg", "delete group failed", |cx| {
        comment(cx, id)?;
        cx.access.groups.remove(id);
        for user in cx.access.users.values_mut() {
            user.groups.remove(id);
        }
        cx.access.revoke(|_, grant| grant.subject == Subject::Group && grant.id == id);
        Ok(Value::Null)
    })
}
