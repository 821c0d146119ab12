//! Authentication realms. No directory or identity provider is ever contacted.

use std::sync::LazyLock;

use crate::api::Param;
use crate::routes::collection::{Collection, Edit, Store};
use crate::routes::prelude::*;

macro_rules! directory {
    ($own:literal) => {
        concat!(
            $own,
            " server1* server2 bind_dn port secure sslversion default comment tfa verify capath cert certkey filter \
            sync_attributes user_classes group_dn group_name_attr group_filter group_classes sync-defaults-options \
            mode case-sensitive"
        )
    };
}

const KINDS: &[(&str, &str)] = &[
    ("ad", directory!("domain* base_dn user_attr")),
    ("ldap", directory!("base_dn* user_attr*")),
    (
        "openid",
        "issuer-url* client-id* client-key autocreate username-claim~ groups-claim groups-autocreate \
        groups-overwrite prompt scopes acr-values audiences default comment query-userinfo",
    ),
    ("pam", "default comment tfa"),
    ("pve", "default comment tfa"),
];

fn sync_options() -> [Param; 5] {
    [
        flag("enable-new"),
        flag("full"),
        flag("purge"),
        text("remove-vanished").pattern("(((acl|properties|entry);)*(acl|properties|entry))|none"),
        one_of("scope", "users groups both"),
    ]
}

static SYNC: LazyLock<Props> = LazyLock::new(|| Props::new(sync_options()));

static REALMS: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: options(),
    kinds: KINDS,
    unlisted: "password check-connection",
    contexts: Some([
        "add auth server failed",
        "update auth server failed",
        "delete auth server failed",
    ]),
    exists: "domain '{}' already exists",
    missing: "domain '{}' does not exist",
    missing_on_delete: Some("authentication domain '{}' does not exist"),
    check,
    show: |_, _, shown| drop(shown.as_object_mut().map(|shown| shown.remove("realm"))),
    ..Collection::new(
        "/access/domains",
        text("realm").format(formats::realm).max_len(32),
        Store::Model("domains_cfg", |world| world.access.realms.clone(), save),
    )
});

/// The built-in realms come back whenever the file is read.
fn save(world: &mut World, all: Sections) {
    world.access.realms.retain(|id, _| id == "pam" || id == "pve");
    world.access.realms.extend(all);
}

fn options() -> Vec<Param> {
    let attribute = |value: &str| {
        formats::ensure(formats::is_word(value, "-"), || {
            format!("value '{value}' does not look like a simple ldap attribute name")
        })
    };
    let flags = "autocreate case-sensitive default groups-autocreate groups-overwrite query-userinfo secure verify";
    let short = "base_dn bind_dn client-id client-key group_dn issuer-url";
    let mut options = vec![
        one_of("type", "ad ldap openid pam pve").required(),
        text("acr-values").pattern(r#"[^\x00-\x1F\x7F <>#"]*"#),
        text("audiences").since_9(),
        flag("check-connection").unmodelled(),
        text("comment").max_len(4096),
        text("domain").max_len(256).pattern(r"\S+"),
        text("filter").max_len(2048),
        text("group_classes").list(attribute),
        text("group_filter").max_len(2048),
        text("group_name_attr").max_len(256).format(attribute),
        text("groups-claim").max_len(256).pattern(r"[A-Za-z0-9._-]+"),
        one_of("mode", "ldap ldaps ldap+starttls"),
        int("port").range(1, 65535),
        text("prompt").pattern(r"\S+"),
        one_of("sslversion", "tlsv1 tlsv1_1 tlsv1_2 tlsv1_3"),
        text("sync-defaults-options").format(|value| SYNC.parse_at("", value).map(drop)),
        text("sync_attributes").pattern(r"\w+=[^,]+(,\s*\w+=[^,]+)*"),
        text("tfa").unmodelled(),
        text("user_attr").max_len(256).pattern(r"\S{2,}"),
        text("user_classes").list(attribute),
    ];
    options.extend(flags.split(' ').map(flag));
    options.extend(short.split(' ').map(|name| text(name).max_len(256)));
    options.extend("capath cert certkey password scopes username-claim".split(' ').map(text));
    options.extend(
        ["server1", "server2"].map(|name| text(name).max_len(256).format(formats::address)),
    );
    options
}

pub(super) fn routes() -> Vec<Route> {
    let change = |route: Route| route.needs("/access/realm", &["Realm.Allocate"]);
    vec![
        get("/access/domains", list).public(),
        REALMS.read_route().needs_any("/access/realm", &["Realm.Allocate", "Sys.Audit"]),
        change(REALMS.create_route()),
        change(REALMS.update_route()),
        change(REALMS.delete_route()),
        post("/access/domains/{realm}/sync", sync)
            .guarded(|cx, args| {
                cx.require(&format!("/access/realm/{}", args.text("realm")), "Realm.AllocateUser")?;
                cx.require("/access/groups", "User.Modify")
            })
            .params([REALMS.key.clone(), flag("dry-run")])
            .params(sync_options()),
    ]
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let entry = |(id, realm): (&String, &Fields)| {
        let default = has(realm, "default", "1").then_some(1);
        compact(
            json!({ "realm": id, "type": realm.get("type"), "comment": realm.get("comment"), "default": default }),
        )
    };
    Ok(cx.access.realms.iter().map(entry).collect())
}

fn check(_: &Cx, edit: &mut Edit) -> Result<()> {
    if edit.old.is_none() && matches!(edit.kind(), "pam" | "pve") {
        fail!("unable to create builtin type '{}'", edit.kind());
    }
    if edit.args.values.keys().all(|name| name == "realm" || name == "digest") {
        fail!("no options specified");
    }
    if let Some(mut options) = edit.get("sync-defaults-options").map(|options| SYNC.read(options)) {
        let mut implied = |old, new| options.remove(old).filter(|on| on == "1").map(|_| new);
        let implied = [implied("full", "entry;properties"), implied("purge", "acl")];
        if implied.iter().any(Option::is_some) {
            let implied: Vec<_> = implied.into_iter().flatten().collect();
            options.entry("remove-vanished".into()).or_insert(implied.join(";"));
        }
        edit.set("sync-defaults-options", SYNC.print(&options));
    }
    if edit.get("default") == Some("1") {
        for other in edit.others.values_mut() {
            other.remove("default");
        }
    }
    Ok(())
}

/// Every directory is taken to hold just the users and groups that the cluster has.
fn sync(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = args.text("realm").to_owned();
    let Some(realm) = cx.access.realms.get(&id) else {
        return Err(Failure::param("realm", "Realm does not exist."));
    };
    if !has(realm, "type", "ldap") && !has(realm, "type", "ad") {
        fail!("Cannot sync realm type '{}'! Only LDAP/AD realms can be synced.", realm["type"]);
    }
    let defaults = SYNC.read(realm.get("sync-defaults-options").map_or("", String::as_str));
    if args.get("scope").is_none() && !defaults.contains_key("scope") {
        let text = "Not passed as parameter and not defined in realm default sync options.";
        return Err(Failure::param("scope", text));
    }
    let kind = if args.flag("dry-run") { "auth-realm-sync-test" } else { "auth-realm-sync" };
    cx.fork(kind, id.clone(), move |cx| {
        cx.log(format!("starting sync for realm {id}"));
        Ok(())
    })
}
