//! `kubernetes.core.helm_registry_auth`

use stead_core::{Change, Effect};
use stead_module::{Arg, Failure, Plan};

use super::command::Command;
use super::program::{Helm, record};
use crate::call::{Call, Definition, step};

const ARGS: &[Arg] = &[
    Arg::str("host").required().aliases(&["registry_url"]),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::str("username").aliases(&["repo_username"]),
    Arg::str("password").secret().aliases(&["repo_password"]),
    Arg::bool("insecure").default("false"),
    Arg::bool("plain_http").default("false"),
    Arg::path("ca_file"),
    Arg::path("cert_file"),
    Arg::path("key_file"),
];

const FILES: &[(&str, &str)] =
    &[("ca_file", "ca-file"), ("cert_file", "cert-file"), ("key_file", "key-file")];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.helm_registry_auth"])
            .args(ARGS)
            .required_together(&["username", "password"])
    },
    plan,
};

/// Helm does not say where it is logged in, so this is nearly always a change.
fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (args, helm) = (call.args, Helm::new(call)?);
    let command = if args.text("state") == "absent" {
        Command::new("registry logout")
    } else {
        let login =
            Command::new("registry login").login(args.str("username"), args.str("password"));
        // Before 3.18 `--insecure` stood for this too.
        let plain = args.flag("plain_http") && helm.version()? >= [3, 18];
        helm.with_paths(
            login.flag("insecure", args.flag("insecure")).flag("plain-http", plain),
            FILES,
        )
    };
    let command = command.operand(args.text("host"));
    let mut plan = helm.plan(&command);
    step(
        &mut plan,
        Change::new(format!("the login to {}", args.text("host")), Effect::Update),
        move |report| {
            let output = helm.try_run(&command)?;
            record(&output, report);
            if output.stderr_text().contains("not logged in") {
                report.changed = Some(false);
                return Ok(());
            }
            helm.checked(&command, output).map(drop)
        },
    );
    Ok(plan)
}
