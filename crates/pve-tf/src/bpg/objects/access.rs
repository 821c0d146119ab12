//! Users, groups, roles, tokens, ACLs, realms and pools.

use stead_pve::Expected;
use stead_pve::objects::access::*;

use super::prelude::*;
use super::time_field;

const NEVER: &str = "1970-01-01T00:00:00Z";

pub(super) fn add(family: Family) -> Family {
    let group = [
        texts("group_id=groupid").required(),
        texts("comment").default(""),
        sets("members").read_only(),
        inline_acl(),
    ];
    let role = [texts("role_id=roleid").required(), sets("privileges=privs").required()];
    family
        .resource(Long, "user", &user())
        .data(Long, "user", &user().lookup("user_id", "").with(lists("groups").read_only()))
        .both(Long, "group", &Plain::new(&GROUP, "{groupid}", group).legacy(), "group_id")
        .both(Long, "role", &Plain::new(&ROLE, "{roleid}", role).legacy(), "role_id")
        .both(Long, "pool", &pool(), "pool_id")
        .resource(Both, "pool_membership", &membership())
        .resource(Both, "user_token", &token())
        .resource(Both, "acl", &acl())
        .resource(Both, "realm_ldap", &ldap())
        .resource(Both, "realm_openid", &openid())
        .resource(Both, "realm_sync", &sync())
        .data(Long, "users", &users())
        .data(
            Long,
            "groups",
            &listing("access/groups", "groupid", texts("comments=comment group_ids=groupid")),
        )
        .data(Long, "pools", &listing("pools", "poolid", texts("pool_ids=poolid")))
        .data(
            Long,
            "roles",
            &listing(
                "access/roles",
                "roleid",
                all([texts("role_ids=roleid"), sets("privileges=privs"), flags("special")]),
            ),
        )
}

fn inline_acl() -> Attributes {
    blocks("acl", Set, [texts("path role_id=roleid").required(), flags("propagate").default(false)])
}

fn user() -> Plain {
    let attributes = [
        texts("user_id=userid").required(),
        texts("comment email first_name=firstname keys last_name=lastname").default(""),
        flags("enabled=enable").default(true),
        of(&time_field(), "expiration_date=expire").default(NEVER).coded(TIME),
        sets("groups"),
        texts("password").secret(),
        inline_acl(),
    ];
    Plain::new(&USER, "{userid}", attributes).legacy()
}

fn listing(path: &'static str, key: &'static str, attributes: Attributes) -> Lookup {
    Lookup::new([attributes.columns()], move |client, _| {
        let all = sorted(
            client,
            &path.split('/').fold(stead_pve_api::Path::default(), stead_pve_api::Path::join),
            key,
        )?;
        Ok(columns(
            path.trim_start_matches("access/"),
            &all,
            &format!("{key} comment privs special"),
        ))
    })
    .legacy()
}

fn users() -> Lookup {
    let names = "user_ids=userid comments=comment emails=email expiration_dates=expire first_names=firstname keys last_names=lastname";
    Lookup::new(
        [all([texts(names), flags("enabled=enable"), lists("groups")]).columns()],
        |client, _| {
            let mut all = sorted(client, &path!["access", "users"], "userid")?;
            for user in &mut all {
                user["expire"] = TIME.1(&user["expire"].integer().unwrap_or(0).into());
                user["enable"] = user["enable"].flag().unwrap_or(true).into();
            }
            Ok(columns(
                "users",
                &all,
                "userid comment email expire firstname keys lastname enable groups",
            ))
        },
    )
    .legacy()
}

fn token() -> Plain {
    let attributes = [
        texts("user_id=userid token_name=tokenid").required(),
        texts("comment"),
        of(&time_field(), "expiration_date=expire").coded(TIME),
        flags("privileges_separation=privsep").default(true),
        texts("value=secret").read_only().secret(),
    ];
    Plain::new(&TOKEN, "{userid}!{tokenid}", attributes)
}

fn acl() -> Plain {
    let attributes = [
        texts("path role_id=roleid").required(),
        texts("group_id=group token_id=token user_id=user"),
        flags("propagate").default(true),
    ];
    Plain {
        rules: &[Rule::ExactlyOne("group_id token_id user_id")],
        imports: &[
            "{path}?{token:.+!.+}?{roleid}",
            "{path}?{user:.+@.+}?{roleid}",
            "{path}?{group}?{roleid}",
        ],
        ..Plain::new(&ACL, "{path}?{group}{token}{user}?{roleid}", attributes)
    }
}

fn pool() -> Plain {
    let member = [texts("datastore_id=storage id node_name=node type"), numbers("vm_id=vmid")];
    let attributes = [
        texts("pool_id=poolid").required(),
        texts("comment").default(""),
        objects("members", List, member),
    ];
    Plain {
        refine: |session, request, _| expect(session, request, Expected::Pool, "pool_id"),
        ..Plain::new(&POOL, "{poolid}", attributes).legacy()
    }
}

fn membership() -> Plain {
    let attributes = [
        texts("pool_id=poolid").required(),
        texts("storage_id=storage"),
        numbers("vm_id=vmid"),
        texts("type").read_only(),
    ];
    Plain {
        own_id: Some(|member| match member["vmid"].as_str() {
            Some(vmid) => format!("{}/vm/{vmid}", text(member, "poolid")),
            None => format!("{}/storage/{}", text(member, "poolid"), text(member, "storage")),
        }),
        imports: &["{poolid}/vm/{vmid}", "{poolid}/storage/{storage}"],
        rules: &[Rule::ExactlyOne("vm_id storage_id")],
        ..Plain::new(&POOL_MEMBER, "", attributes)
    }
}

fn ldap() -> Plain {
    let attributes = [
        texts("realm server1 base_dn").required(),
        texts(
            "server2 bind_dn ca_path=capath cert_path=cert cert_key_path=certkey comment filter group_classes group_dn \
            group_filter group_name_attr sync_attributes sync_defaults_options=sync-defaults-options user_classes",
        ),
        texts("bind_password=password").secret(),
        texts("user_attr").default("uid"),
        choices("mode", &["ldap", "ldaps", "ldap+starttls"]),
        choices("ssl_version=sslversion", &["tlsv1", "tlsv1_1", "tlsv1_2", "tlsv1_3"]),
        numbers("port"),
        flags("default verify").default(false),
        flags("secure").default(false).deprecated("use `mode`"),
        flags("case_sensitive").dashed().default(true),
    ];
    let rules = &[
        Rule::AtMostOne("mode secure"),
        Rule::Needs("bind_password", "bind_dn"),
        Rule::Needs("cert_path", "cert_key_path"),
        Rule::Needs("cert_key_path", "cert_path"),
    ];
    Plain { rules, ..Plain::new(&REALM, "{realm}", attributes).constant("type", "ldap") }
}

fn openid() -> Plain {
    let attributes = [
        texts("realm issuer_url client_id").required(),
        texts("acr_values audiences comment groups_claim prompt username_claim"),
        texts("client_key").secret(),
        texts("client_key_wo=client-key").sensitive().write_only(),
        numbers("client_key_wo_version="),
        texts("scopes").computed(),
        flags("autocreate default groups_autocreate groups_overwrite query_userinfo").computed(),
    ];
    Plain {
        rules: &[
            Rule::AtMostOne("client_key client_key_wo"),
            Rule::Needs("client_key_wo_version", "client_key_wo"),
        ],
        ..Plain::new(&REALM, "{realm}", [all(attributes).dashed()]).constant("type", "openid")
    }
}

fn sync() -> Plain {
    let options = [
        choices("scope", &["users", "groups", "both"]),
        texts("remove_vanished"),
        flags("dry_run enable_new"),
        flags("full purge").deprecated("use `remove_vanished`"),
    ];
    Plain::new(&REALM_SYNC, "{realm}", [texts("realm").required(), all(options).dashed().unread()])
}
