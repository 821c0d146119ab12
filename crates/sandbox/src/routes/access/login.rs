//! Tickets.

use crate::routes::prelude::*;

/// The sections of a login's `cap`, each with the privileges that it reports.
const CAPABILITIES: [(&str, &str); 7] = [
    ("dc", "Sys.Audit Sys.Modify SDN.*"),
    ("access", "User.* Group.* Permissions.Modify"),
    ("mapping", "Mapping.* Permissions.Modify"),
    ("nodes", "Sys.* Permissions.Modify"),
    ("sdn", "SDN.* Permissions.Modify"),
    ("storage", "Datastore.* Permissions.Modify"),
    ("vms", "VM.* Permissions.Modify"),
];

pub(super) fn routes() -> Vec<Route> {
    vec![
        get("/access/ticket", |_, _| Ok(Value::Null)).public(),
        post("/access/ticket", log_in).public().no_tokens().params([
            text("username").max_len(64).required(),
            text("password").required(),
            text("realm").format(formats::realm).max_len(32),
            flag("new-format"),
            // No user has a second factor, and then the server does not look at it.
            text("otp"),
            text("tfa-challenge").unmodelled(),
            text("path").max_len(64).requires("privs").unmodelled(),
            text("privs").list(formats::anything).max_len(64).requires("path").unmodelled(),
        ]),
    ]
}

fn log_in(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("username");
    let user = match args.get("realm") {
        Some(realm) if !name.ends_with(&format!("@{realm}")) => format!("{name}@{realm}"),
        _ => name.to_owned(),
    };
    let issued = cx.access.log_in(&user, args.text("password"));
    let (ticket, csrf) =
        issued.ok_or_else(|| Failure::with_status(401, "authentication failure"))?;
    let mut answer = json!({
        "username": user, "ticket": ticket, "CSRFPreventionToken": csrf, "cap": capabilities(&cx.access, &user),
    });
    if cx.is_cluster() && cx.access.rights(&user, "/").has("Sys.Audit") {
        answer["clustername"] = cx.cluster_name.clone().into();
    }
    Ok(answer)
}

/// What the user may do anywhere in each section, which the web interface builds its menus from.
fn capabilities(access: &Access, user: &str) -> Value {
    let tops = ["/", "/access/groups", "/mapping", "/nodes", "/sdn", "/storage", "/vms"];
    let section = |&(name, patterns): &(&'static str, &str)| {
        let belongs = |path: &&str| match path.split('/').nth(1) {
            Some("") => name == "dc",
            Some("pool") => matches!(name, "vms" | "storage"),
            top => top == Some(name),
        };
        let paths = tops.into_iter().chain(access.acl.keys().map(String::as_str)).filter(belongs);
        let held = paths
            .map(|path| access.rights(user, path).held)
            .fold(Privileges::default(), Privileges::union);
        (
            name,
            held.intersection(Privileges::matching(patterns))
                .names()
                .map(|name| (name, 1))
                .collect::<Value>(),
        )
    };
    CAPABILITIES.iter().map(section).collect()
}
