//! The arguments that say which cluster to talk to, and as whom.

use std::time::Duration;

use stead_core::{Diagnostic, Env, Result};
use stead_module::{Arg, Args, Context};
use stead_pve_api::{Client, Clusters, Credentials, Endpoint, Settings, parse_flag};

use crate::arguments::{at, seconds, text};
use crate::tunnel::Tunnels;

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

/// A client that reaches the API as the task's host would.
pub(crate) fn connect(
    clusters: &Clusters,
    tunnels: &Tunnels,
    args: &Args,
    context: &dyn Context,
) -> Result<Client> {
    clusters.connect(|| {
        let host = context.host()?;
        let mut settings = match text(args, "api_host") {
            Some(api_host) => settings(endpoint(args, api_host)?, credentials(args, "api_")?, args),
            None => tunnels.local_login(host)?,
        };
        let ca_path = text(args, "ca_path").filter(|_| !settings.tls.insecure);
        if host.is_controller() {
            settings.tls.ca_file = ca_path.map(|path| context.controller_env().expand_home(path));
            return Ok(settings);
        }
        if let Some(path) = ca_path {
            let missing = || args.error("ca_path", format!("{} has no file {path}", host.name()));
            settings.authorities = Some(host.read_file(path)?.ok_or_else(missing)?);
        }
        settings.proxy = Some(tunnels.through(context, &settings.endpoint)?);
        // The time to connect now includes a login to the host.
        settings.connect_timeout += Duration::from_secs(30);
        Ok(settings)
    })
}

/// The cluster that the modules' variables name, if they name one. Nothing is sent.
pub fn client_from_env(clusters: &Clusters, env: &Env) -> Result<Option<Client>> {
    let given = |name: &str| env.non_empty(&format!("PROXMOX_{}", name.to_uppercase()));
    let connect = |host| {
        clusters.connect(|| {
            let port = given("port").and_then(|port| port.parse().ok());
            let login =
                login("api_", |name| given(name).or((name == "user").then_some("root@pam")))?;
            let mut settings = Settings::new(Endpoint::from_host(host, port)?, login);
            settings.tls.insecure = given("validate_certs").and_then(parse_flag) == Some(false);
            settings.tls.ca_file = given("ca_path").map(|path| env.expand_home(path));
            settings.insecure_option = "PROXMOX_VALIDATE_CERTS=false";
            Ok(settings)
        })
    };
    given("host").map(connect).transpose()
}

fn endpoint(args: &Args, host: &str) -> Result<Endpoint> {
    let port = args.int("api_port").map(u16::try_from).transpose();
    let port = port.map_err(|_| args.error("api_port", "`api_port` is not a port number"))?;
    Endpoint::from_host(host, port).map_err(|error| at(args, "api_host", error))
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
    login(prefix, |name| text(args, &format!("{prefix}{name}")))
}

fn login<'a>(prefix: &str, given: impl Fn(&str) -> Option<&'a str>) -> Result<Credentials> {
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

/// The explanation, if lists are empty because the login may see nothing.
pub(crate) fn blindness(client: &Client) -> Option<Diagnostic> {
    let unexplained = Diagnostic::error("no guest is listed");
    Some(client.explain_missing(unexplained.clone())).filter(|explained| *explained != unexplained)
}
