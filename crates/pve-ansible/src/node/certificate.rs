//! The certificate of the user's own that a node serves.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::objects::text;
use stead_pve_api::{Json, Loose, Method, Params, path};
use stead_template::Value;

use super::PRESENCE;
use crate::task::Task;

pub(super) const ARGS: &[Arg] = &[
    Arg::str("cert").aliases(&["certificate_file_path"]).secret(),
    Arg::str("certificate").aliases(&["certificate_raw"]).secret(),
    Arg::str("key").aliases(&["private_key_file_path"]).secret(),
    Arg::str("private_key").aliases(&["private_key_raw"]).secret(),
    PRESENCE,
    Arg::bool("restart").default("false"),
    Arg::bool("force").default("false"),
];

pub(super) fn plan<'a>(
    task: &Rc<Task<'a>>,
    plan: &mut Plan<'a>,
    node: &str,
    given: &Value,
) -> Result<()> {
    let (given, custom) = (given.to_json(), path!["nodes", node, "certificates", "custom"]);
    let [restart, force] = ["restart", "force"].map(|name| given[name].flag() == Some(true));
    let served = served(task, node)?;
    let before =
        served.as_ref().map(|old| format!("{}\n", text(old, "fingerprint"))).unwrap_or_default();
    let change = Change::new(
        format!("the certificate of {node}"),
        if restart { Effect::Disrupt } else { Effect::Update },
    );
    let params = Params::new().with("restart", restart);
    match given["state"].as_str() {
        Some("absent") if served.is_some() => {
            task.request(plan, change.with_diff(before, ""), Method::Delete, custom, params);
        }
        Some("present") => {
            let chain = content(task, &given, "cert", "certificate")?.unwrap_or_default();
            let (new, old) = (
                bodies(&chain),
                served.as_ref().map(|old| bodies(text(old, "pem"))).unwrap_or_default(),
            );
            if new.is_empty() {
                return Err(refusal(
                    task,
                    "`cert` or `certificate` must give a certificate in PEM form",
                ));
            } else if old == new || !force && old.first() == new.first() {
                return Ok(());
            } else if served.is_some() && !force {
                return Err(refusal(task, format!("{node} serves another certificate"))
                    .hint("add `force: true` to replace it"));
            }
            let params = params
                .with("certificates", chain)
                .with("force", force)
                .maybe("key", content(task, &given, "key", "private_key")?);
            task.request(
                plan,
                change.with_diff(before, "(a new certificate)\n"),
                Method::Post,
                custom,
                params,
            );
        }
        None if force => return Err(refusal(task, "`force` needs a `state`")),
        None if restart => {
            let path = path!["nodes", node, "services", "pveproxy", "restart"];
            task.request(
                plan,
                change.with_diff("", "pveproxy restarted\n"),
                Method::Post,
                path,
                Params::new(),
            );
        }
        _ => {}
    }
    Ok(())
}

/// The one that takes the place of the node's own, whether it was uploaded or ordered.
pub(crate) fn served(task: &Task<'_>, node: &str) -> Result<Option<Json>> {
    let all = task.list(&path!["nodes", node, "certificates", "info"])?;
    Ok(all.into_iter().find(|it| it["filename"] == "pveproxy-ssl.pem"))
}

fn refusal(task: &Task<'_>, summary: impl Into<String>) -> stead_core::Diagnostic {
    task.args.error("certificates", summary).without_quote()
}

/// The text that one option holds, or that of the file on the task's host that the other names.
fn content(task: &Task<'_>, given: &Json, file: &str, inline: &str) -> Result<Option<String>> {
    match [file, inline].map(|name| given[name].as_str().filter(|it| !it.is_empty())) {
        [Some(_), Some(_)] => {
            Err(refusal(task, format!("only one of `{file}` and `{inline}` may be given")))
        }
        [Some(path), None] => {
            let bytes = task.context.host()?.read_file(path)?.ok_or_else(|| {
                refusal(task, format!("the file that `{file}` names does not exist"))
            })?;
            Ok(Some(
                String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .replace("\r\n", "\n"),
            ))
        }
        [None, text] => Ok(text.map(str::to_owned)),
    }
}

/// Each certificate of a chain, however its lines are broken.
fn bodies(pem: &str) -> Vec<String> {
    let body = |part: &str| Some(part.split_once("-----END")?.0.split_whitespace().collect());
    pem.split("-----BEGIN CERTIFICATE-----").skip(1).filter_map(body).collect()
}
