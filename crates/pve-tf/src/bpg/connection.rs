//! The provider's own block, and the variables that stand in for its attributes.

use stead_core::{Diagnostic, Env};
use stead_hcl::Value;
use stead_provider::schema::{Block, blocks, boolean, string};
use stead_provider::{Problem, Problems};
use stead_pve::NewId;
use stead_pve_api::{Client, Clusters, Credentials, Endpoint, Settings};

use crate::arguments::ProviderArguments;
use crate::fields::{integer, optional_choice, vmid};
use crate::provider::Connection;
use crate::session::{Session, Surroundings};
use crate::values::Attributes;

pub(super) fn schema() -> Block {
    let node = [
        ("address", string().required()),
        ("name", string().required()),
        ("port", integer(1..=65535)),
    ];
    let ssh = [
        ("agent", boolean()),
        ("agent_forwarding", boolean()),
        ("agent_socket", string()),
        ("node", blocks(node)),
        ("node_address_source", optional_choice(&["api", "dns"])),
        ("password", string().sensitive()),
        ("private_key", string().sensitive()),
        ("socks5_password", string().sensitive()),
        ("socks5_server", string()),
        ("socks5_username", string()),
        ("username", string()),
    ];
    Block::new([
        ("api_token", string().sensitive()),
        ("auth_ticket", string().sensitive()),
        ("csrf_prevention_token", string().sensitive()),
        ("endpoint", string()),
        ("insecure", boolean()),
        ("min_tls", optional_choice(&["1.0", "1.1", "1.2", "1.3"])),
        ("otp", string().deprecated("use an API token")),
        ("password", string().sensitive()),
        ("random_vm_id_end", vmid()),
        ("random_vm_id_start", vmid()),
        ("random_vm_ids", boolean()),
        ("ssh", blocks(ssh).max(1)),
        ("tmp_dir", string()),
        ("username", string()),
    ])
}

/// The variable that stands in for an attribute, and its value.
pub(super) fn variable<'a>(env: &'a Env, name: &str) -> Option<(String, &'a str)> {
    let variables = ["PROXMOX_VE", "PM_VE"].map(|it| format!("{it}_{}", name.to_uppercase()));
    variables.into_iter().find_map(|variable| Some((variable.clone(), env.non_empty(&variable)?)))
}

/// The attributes of the block, each with `PROXMOX_VE_NAME` and `PM_VE_NAME` behind it.
struct Arguments<'a> {
    config: &'a Value,
    env: &'a Env,
}

impl ProviderArguments for Arguments<'_> {
    const ENDPOINT: &'static str = "endpoint";

    fn text(&self, name: &str) -> Option<&str> {
        match self.config.attr(name).as_str() {
            // That is how a block turns down the credentials in the environment.
            Some("") if matches!(name, "api_token" | "username" | "password") => None,
            Some("") | None => self.variable(name).map(|(_, text)| text),
            text => text,
        }
    }

    fn variable_behind(&self, name: &str) -> Option<String> {
        self.variable(name)
            .filter(|_| self.config.text(name).is_none())
            .map(|(variable, _)| variable)
    }

    fn login(&self) -> &'static str {
        ["api_token", "auth_ticket"]
            .into_iter()
            .find(|name| self.text(name).is_some())
            .unwrap_or("username")
    }
}

impl Arguments<'_> {
    fn variable(&self, name: &str) -> Option<(String, &str)> {
        variable(self.env, name)
    }

    fn credentials(&self) -> Result<Credentials, Problem> {
        let needs = |name: &str| {
            self.text(name)
                .ok_or_else(|| Diagnostic::error(format!("the provider also needs `{name}`")))
        };
        let found = self.parsed(self.login(), |text| match self.login() {
            "api_token" => Credentials::token(text),
            "auth_ticket" => Credentials::ticket(text, needs("csrf_prevention_token")?),
            _ => Credentials::password(text, needs("password")?, self.text("otp")),
        })?;
        found.ok_or_else(|| {
            Diagnostic::error("the Proxmox provider has no credentials")
                .hint("set `api_token`, or the variable PROXMOX_VE_API_TOKEN")
                .hint("or set `username` and `password`")
                .into()
        })
    }

    fn settings(&self) -> Result<Settings, Problem> {
        let endpoint = self.parsed("endpoint", Endpoint::parse)?.ok_or_else(|| {
            Diagnostic::error("the Proxmox provider has no endpoint").hint(
                "set `endpoint = \"https://HOST:8006/\"`, or the variable PROXMOX_VE_ENDPOINT",
            )
        })?;
        let mut settings = Settings::new(endpoint, self.credentials()?);
        let from_env =
            || self.variable("insecure").is_some_and(|(_, text)| matches!(text, "true" | "1"));
        settings.tls.insecure = self.config.attr("insecure").as_bool().unwrap_or_else(from_env);
        settings.tls.require_1_3 = self.text("min_tls").is_none_or(|version| version == "1.3");
        Ok(settings)
    }
}

/// The cluster that the provider's variables name, if they name one. Nothing is sent.
pub fn client_from_env(clusters: &Clusters, env: &Env) -> Result<Option<Client>, Diagnostic> {
    let arguments = Arguments { config: &Value::NULL, env };
    let connect = |_| clusters.connect(|| arguments.settings()).map_err(|it| it.diagnostic);
    arguments.text("endpoint").map(connect).transpose()
}

pub(super) struct Bpg;

impl Connection for Bpg {
    fn validate(&self, config: &Value) -> Result<(), Problems> {
        let arguments = Arguments { config, env: &Env::default() };
        let endpoint = arguments.parsed("endpoint", Endpoint::parse).err();
        let token = arguments.parsed("api_token", Credentials::token).err();
        Problems(endpoint.into_iter().chain(token).collect()).into_result()
    }

    fn connect(&self, config: &Value, surroundings: &Surroundings) -> Result<Session, Problem> {
        let arguments = Arguments { config, env: &surroundings.env };
        let client = surroundings.access.clusters.connect(|| arguments.settings())?;
        arguments.try_out(&client)?;
        let mut session = Session::new(client, config, surroundings);
        session.new_ids = new_ids(config);
        Ok(session)
    }
}

fn new_ids(config: &Value) -> NewId {
    let bound = |name, default| {
        config.attr(name).as_i64().and_then(|id| id.try_into().ok()).unwrap_or(default)
    };
    if config.is_on("random_vm_ids") {
        NewId::Random(bound("random_vm_id_start", 10_000)..=bound("random_vm_id_end", 99_999))
    } else {
        NewId::Next
    }
}
