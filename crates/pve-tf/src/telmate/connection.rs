//! The provider's own block, and the variables that stand in for its attributes.

use stead_core::{Diagnostic, Env};
use stead_hcl::{Type, Value};
use stead_provider::schema::{Block, boolean, map, string};
use stead_provider::{Problem, Problems};
use stead_pve::Needs;
use stead_pve_api::{Credentials, Endpoint, Settings, parse_flag};

use super::Release;
use crate::arguments::ProviderArguments;
use crate::fields::{count, integer, strings};
use crate::provider::Connection;
use crate::session::{Session, Surroundings};
use crate::values::Attributes;

pub(super) fn schema(release: Release) -> Block {
    let permissions =
        [("pm_minimum_permission_check", boolean()), ("pm_minimum_permission_list", strings())];
    let settings = [
        ("pm_api_token_id", string()),
        ("pm_api_token_secret", string().sensitive()),
        ("pm_api_url", string()),
        // Options that this program does not know are always left as they are.
        ("pm_dangerously_ignore_unknown_attributes", boolean()),
        ("pm_debug", boolean()),
        ("pm_http_headers", string()),
        ("pm_log_enable", boolean()),
        ("pm_log_file", string()),
        ("pm_log_levels", map(Type::String)),
        ("pm_otp", string()),
        ("pm_parallel", integer(1..=i64::MAX)),
        ("pm_password", string().sensitive()),
        ("pm_proxy_server", string()),
        ("pm_timeout", count()),
        ("pm_tls_insecure", boolean()),
        ("pm_user", string()),
    ];
    Block::new(
        settings.into_iter().chain(permissions.into_iter().filter(|_| release > Release::Two)),
    )
}

struct Arguments<'a> {
    config: &'a Value,
    env: &'a Env,
}

fn variable_of(name: &str) -> String {
    match name {
        "pm_password" => "PM_PASS".to_owned(),
        "pm_proxy_server" => "PM_PROXY".to_owned(),
        _ => name.to_uppercase(),
    }
}

impl ProviderArguments for Arguments<'_> {
    const ENDPOINT: &'static str = "pm_api_url";

    fn text(&self, name: &str) -> Option<&str> {
        match self.config.attr(name) {
            value if value.is_null() => self.env.non_empty(&variable_of(name)),
            _ => self.config.text(name),
        }
    }

    fn variable_behind(&self, name: &str) -> Option<String> {
        self.config.attr(name).is_null().then(|| variable_of(name))
    }

    fn login(&self) -> &'static str {
        let has_token = self.text("pm_api_token_id").and(self.text("pm_api_token_secret"));
        if has_token.is_some() { "pm_api_token_id" } else { "pm_user" }
    }
}

impl Arguments<'_> {
    fn flag(&self, name: &str) -> Result<Option<bool>, Problem> {
        let parse = |text: &str| {
            parse_flag(text).ok_or_else(|| Diagnostic::error("it is neither true nor false"))
        };
        self.config.attr(name).as_bool().map_or_else(|| self.parsed(name, parse), |it| Ok(Some(it)))
    }

    fn credentials(&self) -> Result<Credentials, Problem> {
        let missing = || {
            Diagnostic::error("the Proxmox provider has no credentials")
                .hint("set `pm_api_token_id` and `pm_api_token_secret`, or the variables PM_API_TOKEN_ID and PM_API_TOKEN_SECRET")
                .hint("or set `pm_user` and `pm_password`")
        };
        let found = self.parsed(self.login(), |text| match self.text("pm_api_token_secret") {
            Some(secret) if self.login() != "pm_user" => {
                Credentials::token(&format!("{text}={secret}"))
            }
            _ => {
                let password = self.text("pm_password").ok_or_else(missing)?;
                // Proxmox VE takes a user without a realm for one of the node's own.
                let user = if text.contains('@') { text.into() } else { format!("{text}@pam") };
                Credentials::password(&user, password, self.text("pm_otp"))
            }
        })?;
        Ok(found.ok_or_else(missing)?)
    }

    fn settings(&self, release: Release, dir: &std::path::Path) -> Result<Settings, Problem> {
        let endpoint = self.parsed("pm_api_url", endpoint)?.ok_or_else(|| {
            Diagnostic::error("the Proxmox provider has no endpoint").hint(
                "set `pm_api_url = \"https://HOST:8006/api2/json\"`, or the variable PM_API_URL",
            )
        })?;
        let mut settings = Settings::new(endpoint, self.credentials()?);
        settings.tls.insecure = self.flag("pm_tls_insecure")?.unwrap_or(release.is_two());
        settings.insecure_option = "pm_tls_insecure = true";
        settings.proxy = self.text("pm_proxy_server").map(Into::into);
        settings.headers = self.parsed("pm_http_headers", headers)?.unwrap_or_default();
        if self.config.is_on("pm_log_enable") || self.flag("pm_debug")? == Some(true) {
            let file = self.config.text("pm_log_file").unwrap_or("terraform-plugin-proxmox.log");
            settings.log = Some(dir.join(file));
        }
        Ok(settings)
    }
}

fn endpoint(url: &str) -> Result<Endpoint, Diagnostic> {
    let url = url.trim().trim_end_matches('/');
    Endpoint::parse(url.strip_suffix("/api2/json").unwrap_or(url))
}

/// From `Name,Value,Name,Value`.
fn headers(text: &str) -> Result<Vec<(String, stead_pve_api::Secret)>, Diagnostic> {
    let words: Vec<&str> = text.split(',').map(str::trim).collect();
    let (pairs, []) = words.as_chunks() else {
        return Err(Diagnostic::error("a header has no value")
            .without_quote()
            .hint("write them as `Name,Value,Name,Value`"));
    };
    Ok(pairs.iter().map(|[name, value]| ((*name).to_owned(), (*value).into())).collect())
}

pub(super) struct Telmate(pub(super) Release);

impl Connection for Telmate {
    fn validate(&self, config: &Value) -> Result<(), Problems> {
        let arguments = Arguments { config, env: &Env::default() };
        let endpoint = arguments.parsed("pm_api_url", endpoint).err();
        let headers = arguments.parsed("pm_http_headers", headers).err();
        Problems(endpoint.into_iter().chain(headers).collect()).into_result()
    }

    fn connect(&self, config: &Value, surroundings: &Surroundings) -> Result<Session, Problem> {
        let arguments = Arguments { config, env: &surroundings.env };
        let settings = || arguments.settings(self.0, &surroundings.dir);
        let client = surroundings.access.clusters.connect(settings)?;
        arguments.try_out(&client)?;
        let mut session = Session::new(client, config, surroundings);
        if let Some(most) = config.attr("pm_parallel").as_i64() {
            session.parallelism = most.try_into().unwrap_or(usize::MAX);
        }
        let listed = config.attr("pm_minimum_permission_list").texts();
        let mut needs = Needs::default();
        if config.attr("pm_minimum_permission_check").as_bool() != Some(false) {
            listed.for_each(|privilege| needs.on("/".to_owned(), privilege));
        }
        session.cluster.check_privileges(&needs)?;
        Ok(session)
    }
}
