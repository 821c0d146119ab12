//! API tokens.

use super::users;
use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    const ONE: &str = "/access/users/{userid}/token/{tokenid}";
    let guarded = |route: Route| {
        let in_charge = |cx: &Cx, args: &Args| {
            users::self_or(cx, args, |cx, args| users::require_charge(cx, args, &["User.Modify"]))
        };
        route.guarded(in_charge).params([users::id_param()])
    };
    let one = |route| {
        guarded(route).params([text("tokenid").pattern("[A-Za-z][A-Za-z0-9._-]+").required()])
    };
    let settings = || [text("comment"), int("expire").min(0), flag("privsep")];
    vec![
        guarded(get("/access/users/{userid}/token", |cx, args| {
            cx.access.user(args.text("userid")).map(list_of)
        })),
        one(get(ONE, |cx, args| find(cx, args.text("userid"), args.text("tokenid")).map(describe))),
        one(post(ONE, create)).params(settings()),
        one(put(ONE, update)).params(settings()).params([
            text("delete").list(formats::config_id).since_9(),
            flag("regenerate").since_9(),
        ]),
        one(delete(ONE, remove)),
    ]
}

pub(super) fn find<'a>(world: &'a World, user: &str, name: &str) -> Result<&'a Token> {
    world
        .access
        .token(&format!("{user}!{name}"))
        .ok_or_else(|| Failure::new(format!("no such token '{name}' for user '{user}'")))
}

pub(super) fn describe(token: &Token) -> Value {
    compact(
        json!({ "privsep": u8::from(token.privsep), "expire": token.expire, "comment": token.comment }),
    )
}

pub(super) fn list_of(user: &User) -> Value {
    user.tokens
        .iter()
        .map(|(name, token)| merged(describe(token), json!({ "tokenid": name })))
        .collect()
}

/// The server answers with the request's own text, not with numbers.
fn echo(args: &Args) -> Value {
    json!({ "privsep": args.get("privsep"), "expire": args.get("expire"), "comment": args.non_empty("comment") })
}

/// Saves the token, and returns what reveals its secret.
fn store(cx: &mut Cx, args: &Args, context: &str, token: Token) -> Result<Value> {
    let (user, name) = (args.text("userid"), args.text("tokenid"));
    let revealed = json!({ "full-tokenid": format!("{user}!{name}"), "value": token.secret });
    cx.edit_cluster_file("user_cfg", context, |cx| {
        cx.access.user_mut(user)?.tokens.insert(name.to_owned(), token);
        Ok(revealed)
    })
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    if cx.access.user(args.text("userid"))?.tokens.contains_key(args.text("tokenid")) {
        return Err(Failure::param("tokenid", "Token already exists."));
    }
    let token = Token {
        secret: new_uuid(),
        privsep: args.flag_or("privsep", true),
        expire: args.parsed("expire").unwrap_or(0),
        comment: args.non_empty("comment"),
    };
    let revealed = store(cx, args, "generating token failed", token)?;
    Ok(merged(revealed, json!({ "info": merged(json!({ "privsep": 1 }), echo(args)) })))
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let old = find(cx, args.text("userid"), args.text("tokenid"))?.clone();
    if let Some(name) = args.list("delete").find(|name| *name != "comment") {
        return Err(Failure::param("delete", format!("unknown option '{name}'")));
    }
    let comment =
        if args.get("comment").is_some() { args.non_empty("comment") } else { old.comment };
    let token = Token {
        secret: if args.flag("regenerate") { new_uuid() } else { old.secret },
        privsep: args.flag_or("privsep", old.privsep),
        expire: args.parsed("expire").unwrap_or(old.expire),
        comment: comment.filter(|_| args.text("delete").is_empty()),
    };
    let answer = merged(describe(&token), echo(args));
    let revealed = store(cx, args, "updating token info failed", token)?;
    Ok(if args.flag("regenerate") { merged(answer, revealed) } else { answer })
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (user, name) = (args.text("userid"), args.text("tokenid"));
    find(cx, user, name)?;
    cx.edit_cluster_file("user_cfg", "deleting token failed", |cx| {
        cx.access.user_mut(user)?.tokens.remove(name);
        cx.access.revoke(|_, grant| split_token(&grant.id) == Some((user, name)));
        Ok(Value::Null)
    })
}
