//! `kubernetes.core.helm_repository`

use serde_json::Value as Json;
use stead_core::{Change, Effect};
use stead_module::{Arg, Failure, Plan};
use stead_template::dict;

use super::command::Command;
use super::program::Helm;
use crate::call::{Call, Definition};
use crate::json::{items, text};

const ARGS: &[Arg] = &[
    Arg::str("repo_name").required().aliases(&["name"]),
    Arg::str("repo_url").aliases(&["url"]),
    Arg::str("repo_username").aliases(&["username"]),
    Arg::str("repo_password").secret().aliases(&["password"]),
    Arg::str("repo_state").default("present").choices(&["present", "absent"]).aliases(&["state"]),
    Arg::bool("pass_credentials").default("false"),
    Arg::bool("force_update").default("false").aliases(&["force"]),
    Arg::bool("insecure_skip_tls_verify").default("false").aliases(&["skip_tls_certs_check"]),
];

const OPTIONS: &[(&str, &str)] = &[
    ("force_update", "force-update"),
    ("insecure_skip_tls_verify", "insecure-skip-tls-verify"),
    ("pass_credentials", "pass-credentials"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::grouped_spec(&[
            "kubernetes.core.helm_repository",
            "community.kubernetes.helm_repository",
        ])
        .args(ARGS)
        .required_together(&["repo_username", "repo_password"])
        .required_if("repo_state", "present", &["repo_url"])
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (args, helm) = (call.args, Helm::new(call)?);
    let (name, url) =
        (args.text("repo_name"), args.str("repo_url").map(|url| url.trim_end_matches('/')));
    let change = |effect| Change::new(format!("the chart repository {name}"), effect);
    match (args.text("repo_state"), helm.repository_url(name)?) {
        ("absent", Some(_)) => {
            Ok(helm.planned(change(Effect::Update), Command::new("repo remove").operand(name)))
        }
        ("present", known) if known.is_none() || args.flag("force_update") => {
            let command = Command::new("repo add").passing(args, OPTIONS);
            let command = command.login(args.str("repo_username"), args.str("repo_password"));
            Ok(helm.planned(
                change(Effect::Create),
                command.operand(name).operand(url.unwrap_or_default()),
            ))
        }
        ("present", known) if known.as_deref() != url => {
            Err(Failure::new(format!("helm knows the repository {name} under another URL"))
                .hint("set `force_update` to replace it"))
        }
        _ => Ok(Plan::reporting(dict! { "repo_name" => name, "repo_url" => url })),
    }
}

impl Helm<'_> {
    pub(super) fn repository_url(&self, name: &str) -> Result<Option<String>, Failure> {
        let known = match self.json(Command::new("repo list")) {
            Err(failure) if failure.message().contains("no repositories") => Json::Null,
            known => known?,
        };
        let found = items(&known).find(|it| it["name"] == name);
        Ok(found.map(|it| text(&it["url"]).trim_end_matches('/').to_owned()))
    }
}
