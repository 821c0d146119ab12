//! ACME accounts and plugins. No authority is contacted: each agrees at once.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::collection::{Collection, Store};
use super::prelude::*;
use crate::api::Param;

const ACCOUNTS: &str = "acme/accounts";
const PLUGIN_FILE: &str = "acme/plugins";
const TYPES: &str = "dns standalone";

const DIRECTORIES: [(&str, &str); 2] = [
    ("Let's Encrypt V2", "https://acme-v02.api.letsencrypt.org/directory"),
    ("Let's Encrypt V2 Staging", "https://acme-staging-v02.api.letsencrypt.org/directory"),
];

const DNS_APIS: &str = "\
    1984hosting acmedns acmeproxy active24 ad ali alviy anx artfiles arvan aurora autodns aws \
    azion azure beget bookmyname bunny cf clouddns cloudns cn conoha constellix cpanel curanet \
    cyon da ddnss desec df dgon dnsexit dnshome dnsimple dnsservices doapi domeneshop dp dpi \
    dreamhost duckdns durabledns dyn dynu dynv6 easydns edgecenter edgedns euserv exoscale \
    fornex freedns freemyip gandi_livedns gcloud gcore gd geoscaling googledomains he he_ddns \
    hetzner hetznercloud hexonet hostingde huaweicloud infoblox infomaniak internetbs inwx ionos \
    ionos_cloud ipv64 ispconfig jd joker kappernet kas kinghost knot la leaseweb lexicon \
    limacity linode linode_v4 loopia lua maradns me miab mijnhost misaka myapi mydevil mydnsjp \
    mythic_beasts namecheap namecom namesilo nanelo nederhost neodigit netcup netlify nic njalla \
    nm nsd nsone nsupdate nw oci omglol one online openprovider openprovider_rest openstack \
    opnsense ovh pdns pleskxml pointhq porkbun rackcorp rackspace rage4 rcode0 regru scaleway \
    schlundtech selectel selfhost servercow simply spaceship technitium tele3 tencent timeweb \
    transip udr ultra unoeuro variomedia veesp vercel vscale vultr websupport west_cn world4you \
    yandex360 yc zilore zone zoneedit zonomi";

static PLUGINS: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        one_of("type", TYPES).required(),
        one_of("api", DNS_APIS),
        text("data"),
        flag("disable"),
        text("nodes").list(formats::node),
        int("validation-delay").range(0, 172_800),
    ],
    kinds: &[("dns", "api* data disable nodes validation-delay"), ("standalone", "disable nodes")],
    contexts: Some([""; 3]),
    exists: "ACME plugin ID '{}' already exists",
    missing: "ACME plugin ID '{}' does not exist",
    missing_on_read: Some("ACME plugin '{}' not defined"),
    missing_on_delete: Some(""),
    show: |_, id, shown| {
        let data = shown["data"].as_str().map(|data| {
            String::from_utf8_lossy(&BASE64_STANDARD.decode(data).unwrap_or_default()).into_owned()
        });
        *shown = merged(without(shown.take(), &["id"]), json!({ "plugin": id, "data": data }));
    },
    ..Collection::new(
        "/cluster/acme/plugins",
        text("id").format(formats::config_id),
        Store::Model("priv/acme/plugins", plugins, |world, all| *world.file_mut(PLUGIN_FILE) = all),
    )
});

pub(super) fn plugins(world: &World) -> Sections {
    let mut all = world.file(PLUGIN_FILE).clone();
    all.entry("standalone".into()).or_insert_with(|| fields([("type", "standalone")]));
    all
}

pub(super) fn routes() -> Vec<Route> {
    let one = "/cluster/acme/account/{name}";
    let name = || text("name").format(formats::config_id);
    let contact = || text("contact").list(formats::optional_email);
    let plugins = [
        PLUGINS.list_route().params([one_of("type", TYPES)]),
        PLUGINS.read_route(),
        PLUGINS.create_route(),
        PLUGINS.update_route(),
        PLUGINS.delete_route(),
    ];
    let mut routes = vec![
        get("/cluster/acme/account", |cx, _| {
            Ok(cx.file(ACCOUNTS).keys().map(|name| json!({ "name": name })).collect())
        })
        .logged_in(),
        post("/cluster/acme/account", register).params([
            name(),
            contact().required(),
            directory(),
            text("eab-hmac-key").requires("eab-kid"),
            text("eab-kid").requires("eab-hmac-key"),
            text("tos_url"),
        ]),
        get(one, read).params([name()]),
        put(one, update).params([name(), contact()]),
        delete(one, deactivate).params([name()]),
        get("/cluster/acme/directories", |_, _| {
            Ok(DIRECTORIES.map(|(name, url)| json!({ "name": name, "url": url })).into())
        })
        .logged_in(),
        get("/cluster/acme/tos", |_, args| Ok(terms(args).into()))
            .logged_in()
            .params([directory()]),
        get("/cluster/acme/meta", |_, args| Ok(json!({ "termsOfService": terms(args) })))
            .needs("/nodes/{node}", &["Sys.Audit"])
            .params([directory()]),
    ];
    routes.extend(plugins.map(|route| route.needs("/", &["Sys.Modify"])));
    routes
}

fn directory() -> Param {
    text("directory").pattern("https?://.*")
}

fn terms(args: &Args) -> String {
    format!("{}/terms", args.get("directory").unwrap_or(DIRECTORIES[0].1))
}

fn name_in(args: &Args) -> String {
    args.get("name").unwrap_or("default").to_owned()
}

pub(super) fn account<'a>(world: &'a World, name: &str) -> Result<&'a Fields> {
    let missing = || format!("ACME account config file '{name}' does not exist.");
    world.file(ACCOUNTS).get(name).ok_or_else(|| Failure::param("name", missing()))
}

/// Changes the accounts in a task.
fn in_task(
    cx: &mut Cx,
    kind: &'static str,
    change: impl FnOnce(&mut Sections) + Send + 'static,
) -> Result<Value> {
    cx.fork(kind, "", |cx| {
        cx.require_quorum()?;
        change(cx.file_mut(ACCOUNTS));
        Ok(())
    })
}

fn register(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = name_in(args);
    if account(cx, &name).is_ok() {
        let text = format!("ACME account config file '{name}' already exists.");
        return Err(Failure::param("name", text));
    }
    let mut new = fields([
        ("contact", args.text("contact")),
        ("directory", args.get("directory").unwrap_or(DIRECTORIES[0].1)),
        ("created", &format!("{:.0}", jiff::Timestamp::now())),
    ]);
    new.extend(args.non_empty("tos_url").map(|url| ("tos".to_owned(), url)));
    in_task(cx, "acmeregister", move |all| drop(all.insert(name, new)))
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let found = account(cx, args.text("name"))?;
    let contact: Vec<_> =
        formats::split_list(&found["contact"]).map(|address| format!("mailto:{address}")).collect();
    Ok(json!({
        "account": { "contact": contact, "createdAt": found["created"], "status": "valid" },
        "directory": found["directory"],
        "location": format!("{}/account/{}", found["directory"], args.text("name")),
        "tos": found.get("tos"),
    }))
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = name_in(args);
    let mut new = account(cx, &name)?.clone();
    let contact = args.non_empty("contact");
    let kind = if contact.is_some() { "acmeupdate" } else { "acmerefresh" };
    new.extend(contact.map(|contact| ("contact".to_owned(), contact)));
    in_task(cx, kind, move |all| drop(all.insert(name, new)))
}

fn deactivate(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = name_in(args);
    account(cx, &name)?;
    in_task(cx, "acmedeactivate", move |all| drop(all.remove(&name)))
}
