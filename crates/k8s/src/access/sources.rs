//! Gathering the settings from the arguments, the variables and the kubeconfig.

use std::path::Path;

use stead_core::{Diagnostic, Env};
use stead_module::{Args, Failure};
use stead_template::{Value, yaml};

use super::kubeconfig::{self, Kubeconfig};
use super::settings::{Impersonation, Material, Settings};
use super::{Access, Machine, proxy};

/// The arguments that have a variable, with the older name of that variable if there is one.
const VARIABLES: &[&[&str]] = &[
    &["kubeconfig"],
    &["context"],
    &["host"],
    &["api_key"],
    &["username"],
    &["password"],
    &["validate_certs", "verify_ssl"],
    &["ca_cert", "ssl_ca_cert"],
    &["client_cert", "cert_file"],
    &["client_key", "key_file"],
    &["proxy"],
    &["no_proxy"],
    &["proxy_headers_proxy_basic_auth"],
    &["proxy_headers_basic_auth"],
    &["proxy_headers_user_agent"],
    &["impersonate_user"],
    &["impersonate_groups"],
];

/// `$` is the shell's process id.
const OTHER_VARIABLES: &[&str] =
    &["$", "SSH_CONNECTION", "KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];

pub(super) const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(super) struct Sources<'a> {
    pub(super) args: &'a Args,
    pub(super) env: Env,
    pub(super) machine: Machine<'a>,
}

impl<'a> Sources<'a> {
    pub(super) fn of(args: &'a Args, machine: Machine<'a>) -> Result<Self, Failure> {
        let others = OTHER_VARIABLES.iter().chain(proxy::VARIABLES).map(|name| (*name).to_owned());
        let names: Vec<String> =
            VARIABLES.concat().into_iter().map(variable).chain(others).collect();
        Ok(Self { args, env: machine.variables(&names)?, machine })
    }

    pub(super) fn access(&self) -> Result<Access, Failure> {
        let given = self.given();
        let has_login = given.token.is_some()
            || given.login.is_some()
            || given.certificate.is_some() && given.key.is_some();
        let complete = given.server.is_some() && has_login;
        let stored = if complete { Settings::default() } else { self.stored()? };
        let settings = given.over(stored);
        let choice = proxy::Choice {
            url: settings.proxy.clone(),
            exceptions: self.text("no_proxy"),
            proxy_login: self.proxy_header("proxy_basic_auth"),
            login: self.proxy_header("basic_auth"),
            user_agent: self.proxy_header("user_agent"),
        };
        let mut access = settings.load(self.machine)?;
        access.link.proxy = choice.proxy_for(&access.link.server, &self.env)?;
        let shell = ["$", "SSH_CONNECTION"].map(|name| self.env.get(name).unwrap_or_default());
        access.link.login = format!("{} {}", self.machine.name(), shell.join(" "));
        Ok(access)
    }

    fn text(&self, name: &str) -> Option<&str> {
        let spellings = VARIABLES.iter().find(|spellings| spellings[0] == name)?;
        let from_env = || spellings.iter().find_map(|name| self.env.non_empty(&variable(name)));
        self.args.str(name).filter(|text| !text.is_empty()).or_else(from_env)
    }

    fn proxy_header(&self, name: &str) -> Option<&str> {
        match self.args.dict("proxy_headers") {
            Some(headers) => headers.get(name).and_then(Value::as_str),
            None => self.text(&format!("proxy_headers_{name}")),
        }
    }

    fn given(&self) -> Settings {
        let owned = |name| self.text(name).map(str::to_owned);
        let validate = self.args.bool("validate_certs").or(self.text("validate_certs").map(is_yes));
        let token = |key: &str| Material::Inline { origin: "`api_key`".into(), bytes: key.into() };
        let groups = match self.text("impersonate_groups") {
            Some(listed) if !self.args.is_given("impersonate_groups") => {
                listed.split(',').collect()
            }
            _ => self.args.strings("impersonate_groups"),
        };
        Settings {
            server: owned("host"),
            insecure: validate.map(|validate| !validate),
            authority: owned("ca_cert").map(Material::File),
            certificate: owned("client_cert").map(Material::File),
            key: owned("client_key").map(Material::File),
            token: self.text("api_key").map(token),
            login: owned("username").zip(owned("password")),
            proxy: owned("proxy"),
            impersonation: Impersonation {
                user: owned("impersonate_user"),
                groups: groups.into_iter().filter(|it| !it.is_empty()).map(String::from).collect(),
                ..Impersonation::default()
            },
            ..Settings::default()
        }
    }

    fn stored(&self) -> Result<Settings, Failure> {
        let context = self.text("context");
        let files = match (self.args.get("kubeconfig"), self.text("kubeconfig")) {
            (Some(inline), _) if inline.as_str().is_none() => {
                vec![Kubeconfig::inline(inline, self.machine.host.is_controller())?]
            }
            (_, Some(paths)) => self.read(paths)?,
            (_, None) => match self.service_account().filter(|_| context.is_none()) {
                Some(settings) => return Ok(settings),
                None => self.read(self.env.non_empty("KUBECONFIG").unwrap_or("~/.kube/config"))?,
            },
        };
        Ok(kubeconfig::select(&files, context)?)
    }

    /// The kubeconfigs that exist among the colon-separated `paths`.
    fn read(&self, paths: &str) -> Result<Vec<Kubeconfig>, Failure> {
        let is_argument = self.args.str("kubeconfig") == Some(paths);
        let read = |(path, source): (String, _)| {
            let content = yaml::load_data(&source).map_err(Diagnostic::without_quote)?;
            let origin = format!("the kubeconfig {path} on {}", self.machine.name());
            Ok(Kubeconfig::new(origin, Path::new(&path).parent(), &content)?)
        };
        self.machine.kubeconfigs(paths, is_argument)?.into_iter().map(read).collect()
    }

    /// The pod's own credentials, if the host is a pod that has some.
    fn service_account(&self) -> Option<Settings> {
        let host = self.env.non_empty("KUBERNETES_SERVICE_HOST")?;
        let port = self.env.non_empty("KUBERNETES_SERVICE_PORT")?;
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        let origin = format!("{SERVICE_ACCOUNT}/token");
        let bytes = self.machine.host.read_file(&origin).ok()??;
        Some(Settings {
            server: Some(format!("https://{host}:{port}")),
            authority: Some(Material::File(format!("{SERVICE_ACCOUNT}/ca.crt"))),
            token: Some(Material::Inline { origin, bytes }),
            ..Settings::default()
        })
    }
}

/// How the collection reads a variable that stands for a flag.
pub(crate) fn is_yes(text: &str) -> bool {
    !["0", "false", "no"].contains(&text.to_lowercase().as_str())
}

fn variable(argument: &str) -> String {
    format!("K8S_AUTH_{}", argument.to_uppercase())
}
