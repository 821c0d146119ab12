//! ACME, and the certificates of nodes.

use stead_provider::{Impact, Note};
use stead_pve::objects::acme::*;

use super::prelude::*;

pub(super) fn add(family: Family) -> Family {
    let accounts = Lookup::new([sets("accounts=name").read_only()], |client, key| {
        Ok(columns("", &ACCOUNT.list(client, key)?, "name"))
    });
    let listed = || {
        all([texts("api digest plugin type"), maps("data"), numbers("validation_delay").dashed()])
    };
    let plugins = Lookup::new([nested("plugins", List, [listed()]).read_only()], |client, key| {
        Ok(json!({ "plugins": PLUGIN.list(client, key)?.iter().map(plugin).collect::<Vec<_>>() }))
    });
    let one_plugin =
        Plain::new(&PLUGIN, "", [listed().select("plugin", false), texts("plugin=id")])
            .lookup("plugin", "");
    family
        .resource(Both, "acme_account", &account())
        .data(Both, "acme_account", &found_account())
        .data(Both, "acme_accounts", &accounts)
        .resource(Both, "acme_dns_plugin", &dns_plugin())
        .data(Both, "acme_plugin", &one_plugin.zeroed())
        .data(Both, "acme_plugins", &plugins.zeroed())
        .resource(Both, "acme_certificate", &ordered())
        .resource(Long, "certificate", &own_certificate())
}

fn account() -> Plain {
    let attributes = [
        texts("name").default("default"),
        texts("contact").required(),
        texts("directory").if_managed(),
        texts("tos=tos_url").unread(),
        texts("eab_hmac_key eab_kid").dashed().secret(),
        texts("created_at=created location").read_only(),
    ];
    Plain { imports: &["{name}"], ..Plain::new(&ACCOUNT, "", attributes) }
}

fn found_account() -> Lookup {
    let account =
        nested("account", Single, [lists("contact"), texts("created_at=createdAt status")]);
    let found = Plain::new(&ACCOUNT, "", [texts("name directory location tos"), account]);
    found.lookup("name", "").zeroed().with(texts("name").default("default"))
}

fn dns_plugin() -> Plain {
    let attributes = [
        texts("plugin=id api").required(),
        maps("data").if_managed(),
        maps("data_wo=data").write_only(),
        numbers("data_wo_version="),
        texts("digest").computed(),
        flags("disable"),
        numbers("validation_delay").dashed().default(30),
    ];
    Plain {
        imports: &["{id}"],
        rules: &[Rule::AtMostOne("data data_wo"), Rule::Needs("data_wo_version", "data_wo")],
        ..Plain::new(&PLUGIN, "", attributes).constant("type", "dns")
    }
}

#[expect(clippy::unnecessary_wraps, reason = "consequences share one signature")]
fn restarts_the_proxy(certificate: &Json, _: bool) -> Option<Note> {
    let node = certificate["node"].as_str().unwrap_or("its node");
    Some(Note::new(
        Impact::Disruption,
        format!("restarts the API of {node} with another certificate"),
    ))
}

fn ordered() -> Plain {
    let found = [
        texts("certificate=pem fingerprint issuer subject"),
        texts("not_after=notafter not_before=notbefore").coded(TIME),
        lists("subject_alternative_names=san"),
    ];
    let attributes = [
        texts("node_name=node").required(),
        texts("account").required(),
        nested("domains", List, [texts("domain").required(), texts("alias plugin")]).required(),
        flags("force").default(false).unread(),
        all(found).varying(),
    ];
    Plain { consequence: restarts_the_proxy, ..Plain::new(&ORDER, "{node}", attributes) }
}

fn own_certificate() -> Plain {
    let algorithm = |name: &Json| {
        let name = name.as_str().unwrap_or_default();
        ["ecdsa", "dsa", "rsa"]
            .into_iter()
            .find(|short| name.contains(short))
            .unwrap_or(name)
            .into()
    };
    let found = [
        texts("file_name=filename issuer ssl_fingerprint=fingerprint subject"),
        texts("expiration_date=notafter start_date=notbefore").coded(TIME),
        texts("public_key_type=public-key-type").coded((Json::clone, algorithm)),
        numbers("public_key_size=public-key-bits"),
        lists("subject_alternative_names=san"),
    ];
    let attributes = [
        texts("node_name=node").required(),
        texts("certificate").required(),
        texts("certificate_chain=chain").default("").unread(),
        texts("private_key=key").required().secret(),
        flags("overwrite=force").default(false).unread(),
        all(found).varying(),
    ];
    Plain {
        imports: &["{node}"],
        consequence: restarts_the_proxy,
        ..Plain::new(&CERTIFICATE, "{node}_certificate", attributes).legacy()
    }
}
