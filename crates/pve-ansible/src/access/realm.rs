//! Realms, which the collection calls domains.

use std::rc::Rc;

use serde_json::json;
use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::objects::access::{REALM, REALM_SYNC};
use stead_pve_api::{Method, Params, path};
use stead_template::{Dict, Value};

use crate::arguments::text;
use crate::definition::{Definition, REQUIRED_STATE, info, module};
use crate::guest::settings::spell;
use crate::object::{self, Object};
use crate::options::options;
use crate::result::{listing, merged};
use crate::task::Task;

/// Those of a synchronisation.
const SYNC_OPTIONS: &[Arg] = &[
    Arg::bool("enable_new"),
    Arg::str("remove_vanished"),
    Arg::str("scope").choices(&["users", "groups", "both"]),
];

const ARGS: &[Arg] = &[
    Arg::str("realm").required(),
    REQUIRED_STATE,
    Arg::str("type").choices(&["ad", "ldap", "openid"]),
    Arg::str("comment"),
    Arg::bool("default"),
    Arg::str("ad_domain"),
    Arg::bool("ad_case_sensitive").default("true"),
    Arg::str("ldap_base_dn"),
    Arg::str("ldap_user_attr"),
    Arg::str("ldap_bind_dn").aliases(&["ad_bind_dn"]),
    Arg::str("ldap_filter").aliases(&["ad_filter"]),
    Arg::str("ldap_group_filter").aliases(&["ad_group_filter"]),
    Arg::str("ldap_group_classes").aliases(&["ad_group_classes"]),
    Arg::str("ldap_group_name_attr").aliases(&["ad_group_name_attr"]),
    Arg::str("ldap_mode").aliases(&["ad_mode"]).choices(&["ldap", "ldaps", "ldap+starttls"]),
    Arg::str("ldap_password").aliases(&["ad_password"]).secret(),
    Arg::int("ldap_port").aliases(&["ad_port"]),
    Arg::str("ldap_primary_server").aliases(&["ad_primary_server"]),
    Arg::str("ldap_secondary_server").aliases(&["ad_secondary_server"]),
    Arg::str("ldap_user_classes").aliases(&["ad_user_classes"]),
    Arg::bool("ldap_validate_certs").aliases(&["ad_validate_certs"]),
    Arg::dict("ldap_sync_defaults_options")
        .aliases(&["ad_sync_defaults_options"])
        .options(SYNC_OPTIONS),
    Arg::str("openid_audiences"),
    Arg::str("openid_acr_values"),
    Arg::bool("openid_autocreate"),
    Arg::str("openid_client_id"),
    Arg::str("openid_client_key").secret(),
    Arg::bool("openid_groups_autocreate"),
    Arg::str("openid_groups_claim"),
    Arg::bool("openid_groups_overwrite"),
    Arg::str("openid_issuer_url"),
    Arg::str("openid_prompt"),
    Arg::bool("openid_query_userinfo"),
    Arg::str("openid_scopes"),
    Arg::str("openid_username_claim"),
];

pub(super) const MODULE: Definition = module!("proxmox_domain", ARGS, plan).rules(|spec| {
    spec.required_if("state", "present", &["type"])
        .required_if("type", "ldap", &["ldap_base_dn", "ldap_user_attr", "ldap_primary_server"])
        .required_if("type", "ad", &["ad_domain", "ldap_primary_server"])
        .required_if("type", "openid", &["openid_issuer_url", "openid_client_id"])
});
pub(super) const SYNC: Definition =
    module!("proxmox_domain_sync", &[Arg::str("realm").required()], sync)
        .rules(|spec| spec.args(SYNC_OPTIONS));
pub(super) const INFO: Definition =
    info!("proxmox_domain_info", &[Arg::str("domain").aliases(&["realm", "name"])], read);

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, kind) = (task.args, task.args.text("type"));
    let (mut own, mut foreign) = (Dict::new(), Vec::new());
    for (argument, value) in
        ARGS.iter().map(Arg::name).filter_map(|name| Some((name, args.get(name)?)))
    {
        let (family, name) = argument.split_once('_').unwrap_or((kind, argument));
        // Active Directory takes most of LDAP's.
        if family == kind
            || kind == "ad" && family == "ldap" && !matches!(name, "base_dn" | "user_attr")
        {
            own.insert(name, value.as_dict().map_or(value.clone(), sync_defaults));
        } else if args.is_given(argument) && !task.wants_absent() {
            foreign.push(argument);
        }
    }
    task.not_applied(
        &foreign,
        &format!("a realm of the type `{kind}` has no such option"),
        "leave them out",
    );
    let wanted = options(
        &REALM,
        &own,
        "primary_server=server1 secondary_server=server2 validate_certs=verify",
    )?;
    Object::read(task, &REALM, wanted)?
        .assuming("case-sensitive=1 query-userinfo=1")
        .keeping_fixed(task)
        .plan(task)
}

fn sync_defaults(options: &Dict) -> Value {
    let parts = options
        .iter()
        .map(|(name, value)| format!("{}={}", name.to_string().replace('_', "-"), spell(value)));
    parts.collect::<Vec<_>>().join(",").into()
}

fn sync<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (realm, wanted) = (task.args.text("realm"), options(&REALM_SYNC, task.args.all(), "")?);
    if !task.is_expected(REALM.noun, realm) && REALM.read(task.client(), &wanted)?.is_none() {
        return Err(task.missing("realm", REALM.describe(&wanted)));
    }
    let given = wanted.as_object().into_iter().flatten().filter(|(name, _)| *name != "realm");
    let params: Params = given.map(|(name, value)| (name, object::spell(value))).collect();
    let mut plan = Plan::new();
    plan.set("msg", format!("the realm {realm} is synchronised"));
    let change =
        Change::new(REALM.describe(&wanted), Effect::Update).with_diff("", "synchronised\n");
    task.request(
        &mut plan,
        change,
        Method::Post,
        path!["access", "domains", realm, "sync"],
        params,
    );
    Ok(plan)
}

fn read(task: &Task<'_>) -> Result<Dict> {
    let all = path!["access", "domains"];
    let found = match text(task.args, "domain") {
        Some(realm) => vec![merged(&task.get(&all.join(realm))?, &json!({ "realm": realm }))],
        None => task.list(&all)?,
    };
    Ok(listing("proxmox_domains", found))
}
