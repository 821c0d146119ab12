//! The arguments that say which cluster to talk to, and as whom.

use std::net::IpAddr;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_module::{Arg, Args, Context};
use stead_pve_api::{Client, Clusters, Credentials, Endpoint, Settings};

/// Those of every module.
pub(crate) const ARGS: &[Arg] = &[
    Arg::str("api_host").env(&["PROXMOX_HOST"]),
    Arg::int("api_port").env(&["PROXMOX_PORT"]),
    Arg::str("api_user").default("root@pam").env(&["PROXMOX_USER"]),
    Arg::str("api_password").secret().env(&["PROXMOX_PASSWORD"]),
    Arg::str("api_otp").secret().env(&["PROXMOX_OTP"]),
    Arg::str("api_token_id").env(&["PROXMOX_TOKEN_ID"]),
    Arg::str("api_token_secret").secret().env(&["PROXMOX_TOKEN_SECRET"]),
    Arg::path("ca_path").env(&["PROXMOX_CA_PATH"]),
    Arg::bool("validate_certs").default("true").env(&["PROXMOX_VALIDATE_CERTS"]),
    Arg::int("api_timeout").default("5").env(&["PROXMOX_API_TIMEOUT"]),
];

pub(crate) fn connect(clusters: &Clusters, args: &Args, context: &dyn Context) -> Result<Client> {
    clusters.connect(|| {
        let host = text(args, "api_host").ok_or_else(|| {
            Diagnostic::error(
                "`api_host` is missing, and working through `pvesh` is not supported yet",
            )
            .hint("name a node in `api_host` or PROXMOX_HOST")
        })?;
        if !context.host()?.is_controller() {
            refuse_relative_to_host(args, host)?;
        }
        let port = args.int("api_port").map(u16::try_from).transpose();
        let port = port.map_err(|_| args.error("api_port", "`api_port` is not a port number"))?;
        let endpoint =
            Endpoint::from_host(host, port).map_err(|error| at(args, "api_host", error))?;
        let mut settings = settings(endpoint, credentials(args, "api_")?, args);
        settings.tls.ca_file =
            text(args, "ca_path").map(|path| context.controller_env().expand_home(path));
        Ok(settings)
    })
}

/// Requests leave from the controller, where these would name another machine or file.
fn refuse_relative_to_host(args: &Args, host: &str) -> Result<()> {
    let without_port = host.rsplit_once(':').map_or(host, |(name, _)| name);
    let is_loopback = [host, without_port].iter().any(|name| {
        *name == "localhost"
            || name.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
    });
    let (name, what) = match text(args, "ca_path") {
        _ if is_loopback => ("api_host", "reaching the API through a remote host's loopback"),
        Some(_) => ("ca_path", "reading `ca_path` on a remote host"),
        None => return Ok(()),
    };
    Err(args
        .error(name, format!("{what} is not supported yet"))
        .without_quote()
        .hint("add `delegate_to: localhost`, and give the node's own address in `api_host`"))
}

pub(crate) fn settings(endpoint: Endpoint, credentials: Credentials, args: &Args) -> Settings {
    let mut settings = Settings::new(endpoint, credentials);
    settings.tls.insecure = !args.flag("validate_certs");
    settings.insecure_option = "validate_certs: false";
    settings.connect_timeout = seconds(args, "api_timeout");
    settings
}

/// `prefix` stands before the arguments' names. A password wins over a token.
pub(crate) fn credentials(args: &Args, prefix: &str) -> Result<Credentials> {
    let given = |name| text(args, &format!("{prefix}{name}"));
    let user = given("user").unwrap_or_default().trim();
    let made = match (given("password"), given("token_id"), given("token_secret")) {
        (Some(password), ..) => Credentials::password(user, password, given("otp")),
        (None, Some(id), Some(secret)) => {
            let (user, name) = id.trim().split_once('!').unwrap_or((user, id.trim()));
            Credentials::token_parts(user, name, secret)
        }
        _ => Err(Diagnostic::error("there is no login for Proxmox VE")
            .hint(format!(
                "give `{prefix}token_id` and `{prefix}token_secret`, or `{prefix}password`"
            ))
            .hint("or set PROXMOX_TOKEN_ID and PROXMOX_TOKEN_SECRET, or PROXMOX_PASSWORD")),
    };
    made.map_err(Diagnostic::without_quote)
}

/// An empty argument counts as none: it is what `lookup('env', …)` gives for an unset variable.
pub(crate) fn text<'a>(args: &'a Args, name: &str) -> Option<&'a str> {
    args.str(name).filter(|text| !text.is_empty())
}

pub(crate) fn seconds(args: &Args, name: &str) -> Duration {
    Duration::from_secs(args.int(name).unwrap_or_default().clamp(1, u32::MAX.into()).unsigned_abs())
}

/// Points `error` at the argument `name`.
pub(crate) fn at(args: &Args, name: &str, error: Diagnostic) -> Diagnostic {
    args.error(name, "").span().into_iter().fold(error, Diagnostic::at)
}

/// The explanation, if lists are empty because the login may see nothing.
pub(crate) fn blindness(client: &Client) -> Option<Diagnostic> {
    let unexplained = Diagnostic::error("no guest is listed");
    Some(client.explain_missing(unexplained.clone())).filter(|explained| *explained != unexplained)
}
