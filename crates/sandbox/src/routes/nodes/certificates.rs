//! A node's custom certificate. It is kept and described, but the sandbox goes on serving its own.

use super::settings;
use super::x509::describe;
use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    let modify = |route: Route| route.needs("/nodes/{node}", &["Sys.Modify"]);
    let (custom, acme) =
        ("/nodes/{node}/certificates/custom", "/nodes/{node}/certificates/acme/certificate");
    vec![
        get("/nodes/{node}/certificates/info", |cx, _| {
            Ok(cx.own_node().certificate.as_deref().and_then(describe).into_iter().collect())
        })
        .logged_in(),
        modify(post(custom, upload)).params([
            text("certificates").format(pem).required(),
            text("key").format(pem),
            flag("force"),
            flag("restart"),
        ]),
        modify(delete(custom, |cx, _| {
            cx.own_node_mut().certificate = None;
            Ok(Value::Null)
        }))
        .params([flag("restart")]),
        modify(post(acme, order)).params([flag("force")]),
        modify(put(acme, renew)).params([flag("force")]),
        modify(delete(acme, revoke)),
    ]
}

fn pem(value: &str) -> formats::Verdict {
    formats::ensure(value.contains("-----BEGIN ") && value.contains("-----END "), || {
        "not a valid PEM-formatted string.".into()
    })
}

fn upload(cx: &mut Cx, args: &Args) -> Result<Value> {
    let exists = cx.own_node().certificate.is_some();
    if !exists && args.non_empty("key").is_none() {
        let text = "Attempted to upload custom certificate without (existing) key.";
        return Err(Failure::param("key", text));
    }
    if exists && !args.flag("force") {
        fail!("Custom certificate file exists but force flag is not set.\n");
    }
    let chain = args.text("certificates");
    let Some(described) = describe(chain) else { fail!("unable to read certificate") };
    cx.own_node_mut().certificate = Some(chain.to_owned());
    Ok(described)
}

fn order(cx: &mut Cx, args: &Args) -> Result<Value> {
    if cx.own_node().certificate.is_some() && !args.flag("force") {
        return Err(Failure::param("force", "Custom certificate exists but 'force' is not set."));
    }
    issue(cx, "acmenewcert")
}

/// Its certificates never come near their end.
fn renew(cx: &mut Cx, args: &Args) -> Result<Value> {
    if cx.own_node().certificate.is_none() {
        let text = "No current (custom) certificate found, please order a new certificate!";
        return Err(Failure::with_status(400, text));
    }
    if !args.flag("force") {
        let text = "Certificate does not expire within the next 30 days, and 'force' is not set.";
        return Err(Failure::param("force", text));
    }
    issue(cx, "acmerenew")
}

fn issue(cx: &mut Cx, task: &'static str) -> Result<Value> {
    let config = cx.own_node().config.clone();
    let names: Vec<_> = settings::domains(&config).into_iter().map(|(name, _)| name).collect();
    let Some(first) = names.first().cloned() else {
        return Err(Failure::with_status(
            400,
            "ACME domain list in node configuration is missing!",
        ));
    };
    cx.fork(task, "", move |cx| {
        let account = settings::account(&config);
        if crate::routes::acme::account(cx, &account).is_err() {
            fail!("ACME account config file '{account}' does not exist.");
        }
        let signed = rcgen::CertificateParams::new(names).and_then(|mut params| {
            params.distinguished_name.push(rcgen::DnType::CommonName, first);
            params.self_signed(&rcgen::KeyPair::generate()?)
        });
        let signed = signed.map_err(|error| Failure::new(error.to_string()))?;
        cx.own_node_mut().certificate = Some(signed.pem());
        Ok(())
    })
}

fn revoke(cx: &mut Cx, _: &Args) -> Result<Value> {
    cx.fork("acmerevoke", "", |cx| match cx.own_node_mut().certificate.take() {
        Some(_) => Ok(()),
        None => fail!("can't open '/etc/pve/local/pveproxy-ssl.pem' - No such file or directory"),
    })
}
