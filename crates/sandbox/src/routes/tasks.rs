//! Lists, states and logs of tasks.

use super::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    let one = |route: Route| route.logged_in().params([text("upid").required()]);
    let paging = || [int("start").min(0), int("limit").min(0)];
    vec![
        get("/cluster/tasks", cluster_list).logged_in(),
        get("/nodes/{node}/tasks", list).logged_in().params(paging()).params([
            flag("errors"),
            int("since"),
            int("until"),
            one_of("source", "archive active all"),
            text("statusfilter").list(outcome_name),
            text("typefilter"),
            text("userfilter"),
            vmid("vmid"),
        ]),
        one(get("/nodes/{node}/tasks/{upid}", |_, _| Ok(index("name", "log status")))),
        one(get("/nodes/{node}/tasks/{upid}/status", status)),
        one(get("/nodes/{node}/tasks/{upid}/log", log))
            .params(paging())
            .params([flag("download").unmodelled()]),
        one(delete("/nodes/{node}/tasks/{upid}", stop)),
    ]
}

fn outcome_name(value: &str) -> formats::Verdict {
    let known = ["ok", "error", "warning", "unknown"].contains(&value.to_lowercase().as_str());
    formats::ensure(known, || format!("invalid status '{value}'"))
}

fn outcome(task: &Task) -> &'static str {
    match task.end.as_ref().map(|end| end.status.as_str()) {
        None => "unknown",
        Some("OK") => "ok",
        Some(status) if status.starts_with("WARNINGS: ") => "warning",
        Some(_) => "error",
    }
}

/// A task is open to whoever started it, to that token's user, and to those with `privilege` on the node.
pub(super) fn may_handle(cx: &Cx, task: &Task, privilege: &str) -> Result<()> {
    let own =
        task.user == cx.user || split_token(&task.user).is_some_and(|(user, _)| user == cx.user);
    if own { Ok(()) } else { cx.require(&format!("/nodes/{}", task.node), privilege) }
}

fn find<'a>(cx: &'a Cx, args: &Args, privilege: &str) -> Result<&'a Task> {
    let upid = args.text("upid");
    if !matches!(upid.split(':').collect::<Vec<_>>()[..], ["UPID", _, _, _, _, _, _, _, ""]) {
        return Err(Failure::param("upid", "unable to parse worker upid"));
    }
    let task = cx.tasks.get(upid).filter(|task| task.node == cx.node);
    let task = task.ok_or_else(|| Failure::param("upid", "no such task"))?;
    may_handle(cx, task, privilege).map(|()| task)
}

fn describe(task: &Task) -> Value {
    let token = split_token(&task.user);
    compact(json!({
        "upid": task.upid(), "node": task.node, "pid": task.pid, "pstart": task.pstart, "starttime": task.start,
        "type": task.kind, "id": task.id,
        "user": token.map_or(task.user.as_str(), |(user, _)| user), "tokenid": token.map(|(_, name)| name),
    }))
}

fn list_entry(task: &Task) -> Value {
    let state = match &task.end {
        Some(end) => json!({ "status": end.status, "endtime": end.time }),
        None => json!({ "status": "RUNNING", "saved": "0" }),
    };
    merged(describe(task), state)
}

fn page<T>(items: impl IntoIterator<Item = T>, args: &Args) -> impl Iterator<Item = T> {
    let limit = Some(args.parsed("limit").unwrap_or(50)).filter(|limit| *limit > 0);
    items.into_iter().skip(args.parsed("start").unwrap_or(0)).take(limit.unwrap_or(usize::MAX))
}

fn set_total(cx: &mut Cx, total: usize) {
    cx.extra.extend((total > 0).then(|| ("total".to_owned(), total.into())));
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    let in_source = |task: &Task| match args.get("source") {
        Some("all") => true,
        Some("active") => task.end.is_none(),
        _ => task.end.is_some(),
    };
    let statuses = args.text("statusfilter").to_lowercase();
    let wanted = |task: &&Task| {
        task.node == cx.node
            && in_source(task)
            && may_handle(cx, task, "Sys.Audit").is_ok()
            && args.get("vmid").is_none_or(|vmid| task.id == vmid)
            && args.get("typefilter").is_none_or(|kind| task.kind == kind)
            && task.user.to_lowercase().contains(&args.text("userfilter").to_lowercase())
            && (args.parsed("since").unwrap_or(0)..=args.parsed("until").unwrap_or(i64::MAX))
                .contains(&task.start)
            && (statuses.is_empty() || statuses.contains(outcome(task)))
            && !(args.flag("errors") && outcome(task) == "ok")
    };
    let tasks: Vec<_> = cx.tasks.values().rev().filter(wanted).collect();
    let (total, entries) = (tasks.len(), page(tasks, args).map(list_entry).collect());
    set_total(cx, total);
    Ok(entries)
}

fn cluster_list(cx: &mut Cx, _: &Args) -> Result<Value> {
    const RECENT: usize = 25;
    let visible =
        cx.tasks.values().rev().filter(|task| task.user == cx.user || cx.may("/", "Sys.Audit"));
    let entry = |task: &Task| {
        let end = task.end.as_ref();
        compact(json!({
            "upid": task.upid(), "node": task.node, "type": task.kind, "id": task.id, "user": task.user,
            "starttime": task.start, "saved": if end.is_some() { "1" } else { "0" },
            "status": end.map(|end| &end.status), "endtime": end.map(|end| end.time),
        }))
    };
    Ok(visible
        .enumerate()
        .filter(|(at, task)| *at < RECENT || task.end.is_none())
        .map(|(_, task)| entry(task))
        .collect())
}

fn status(cx: &mut Cx, args: &Args) -> Result<Value> {
    let task = find(cx, args, "Sys.Audit")?;
    let exit = task.end.as_ref().map(|end| &end.status);
    Ok(merged(
        describe(task),
        json!({ "status": if exit.is_some() { "stopped" } else { "running" }, "exitstatus": exit }),
    ))
}

fn log(cx: &mut Cx, args: &Args) -> Result<Value> {
    let mut lines: Vec<_> =
        find(cx, args, "Sys.Audit")?.log.iter().flat_map(|text| text.split('\n')).collect();
    if lines.is_empty() {
        lines.push("no content");
    }
    let total = lines.len();
    let entries = page((1..).zip(lines), args)
        .map(|(number, text)| json!({ "n": number, "t": text }))
        .collect();
    set_total(cx, total);
    Ok(entries)
}

fn stop(cx: &mut Cx, args: &Args) -> Result<Value> {
    find(cx, args, "Sys.Modify")?;
    cx.abort_task(args.text("upid")).map(|()| Value::Null)
}
