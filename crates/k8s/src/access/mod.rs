//! Which API server a task means and how to log in there. Arguments come first, then `K8S_AUTH_`
//! variables, then the kubeconfig. Every file and variable is that of the task's host.

mod kubeconfig;
mod machine;
#[cfg(test)]
mod tests;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use stead_core::{Diagnostic, Env, Result};
use stead_module::{Arg, Args, Failure};
use stead_template::yaml;
use url::Url;

use kubeconfig::Kubeconfig;
pub(crate) use machine::Machine;

pub(crate) const ARGS: &[Arg] = &[
    Arg::raw("kubeconfig"),
    Arg::str("context"),
    Arg::str("host"),
    Arg::str("api_key").secret(),
    Arg::bool("validate_certs").aliases(&["verify_ssl"]),
    Arg::path("ca_cert").aliases(&["ssl_ca_cert"]),
    Arg::path("client_cert").aliases(&["cert_file"]),
    Arg::path("client_key").aliases(&["key_file"]),
    Arg::str("password").secret().unsupported(),
    Arg::bool("persist_config").default("false").unsupported(),
    Arg::dict("proxy_headers").secret().unsupported(),
];

pub(crate) const UNSUPPORTED: &[&str] =
    &["username", "proxy", "no_proxy", "impersonate_user", "impersonate_groups"];

/// The arguments that have a variable, with the older name of that variable if there is one.
const VARIABLES: &[&[&str]] = &[
    &["kubeconfig"],
    &["context"],
    &["host"],
    &["api_key"],
    &["validate_certs", "verify_ssl"],
    &["ca_cert", "ssl_ca_cert"],
    &["client_cert", "cert_file"],
    &["client_key", "key_file"],
];

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// All that a connection needs, read and checked.
pub(crate) struct Access {
    pub(crate) server: Url,
    /// The name that the server's certificate must have, if not the server's own.
    pub(crate) server_name: Option<String>,
    pub(crate) insecure: bool,
    pub(crate) authority: Option<Credential>,
    pub(crate) certificate: Option<Credential>,
    pub(crate) key: Option<Credential>,
    /// The value of the `Authorization` header.
    pub(crate) authorization: Option<String>,
}

pub(crate) struct Credential {
    /// What messages call it.
    pub(crate) origin: String,
    pub(crate) bytes: Vec<u8>,
}

/// What one source says. No file is read until it is known to be needed.
#[derive(Default)]
struct Settings {
    server: Option<String>,
    server_name: Option<String>,
    insecure: Option<bool>,
    authority: Option<Material>,
    certificate: Option<Material>,
    key: Option<Material>,
    token: Option<Material>,
    login: Option<(String, String)>,
}

enum Material {
    Inline { origin: String, bytes: Vec<u8> },
    File(String),
}

impl Access {
    pub(crate) fn resolve(args: &Args, machine: Machine<'_>) -> Result<Self, Failure> {
        let refused = || UNSUPPORTED.iter().map(|name| variable(name));
        let others = ["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];
        let names = VARIABLES.concat().into_iter().map(variable).chain(refused());
        let env = machine.variables(&names.chain(others.map(String::from)).collect::<Vec<_>>())?;
        if let Some(name) = refused().find(|name| env.non_empty(name).is_some()) {
            return Err(Failure::new(format!("the variable {name} is not supported yet")));
        }
        Sources { args, env, machine }.access()
    }
}

struct Sources<'a> {
    args: &'a Args,
    env: Env,
    machine: Machine<'a>,
}

impl Sources<'_> {
    fn access(&self) -> Result<Access, Failure> {
        let given = self.given();
        let complete = given.server.is_some()
            && (given.token.is_some() || given.certificate.is_some() && given.key.is_some());
        let stored = if complete { Settings::default() } else { self.stored()? };
        given.over(stored).load(self.machine)
    }

    fn text(&self, name: &str) -> Option<&str> {
        let spellings = VARIABLES.iter().find(|spellings| spellings[0] == name)?;
        let from_env = || spellings.iter().find_map(|name| self.env.non_empty(&variable(name)));
        self.args.str(name).filter(|text| !text.is_empty()).or_else(from_env)
    }

    fn given(&self) -> Settings {
        let file = |name| self.text(name).map(|path| Material::File(path.to_owned()));
        let is_yes = |text: &str| !["0", "false", "no"].contains(&text.to_lowercase().as_str());
        let validate = self.args.bool("validate_certs").or(self.text("validate_certs").map(is_yes));
        let token = |key: &str| Material::Inline { origin: "`api_key`".into(), bytes: key.into() };
        Settings {
            server: self.text("host").map(str::to_owned),
            insecure: validate.map(|validate| !validate),
            authority: file("ca_cert"),
            certificate: file("client_cert"),
            key: file("client_key"),
            token: self.text("api_key").map(token),
            ..Settings::default()
        }
    }

    fn stored(&self) -> Result<Settings, Failure> {
        let context = self.text("context");
        let files = match (self.args.get("kubeconfig"), self.text("kubeconfig")) {
            (Some(inline), _) if inline.as_str().is_none() => {
                let folder = (!self.machine.host.is_controller()).then_some(Path::new(""));
                vec![Kubeconfig::new("the inline kubeconfig".into(), folder, inline)?]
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
        if paths.contains('\n') || paths.starts_with('{') {
            // Not shown: it is likely a whole kubeconfig, with its keys.
            return Err(Failure::new("the kubeconfig's path looks like its content")
                .hint("pass the content through `from_yaml`"));
        }
        let is_argument = self.args.str("kubeconfig") == Some(paths);
        let mut files = Vec::new();
        for path in paths.split(':').filter(|path| !path.is_empty()) {
            let path = if is_argument { self.machine.locate(path) } else { path.to_owned() };
            if let Some(source) = self.machine.text(&path)? {
                let content = yaml::load_data(&source).map_err(Diagnostic::without_quote)?;
                let origin = format!("the kubeconfig {path} on {}", self.machine.name());
                files.push(Kubeconfig::new(origin, Path::new(&path).parent(), &content)?);
            }
        }
        if files.is_empty() {
            let send = "give `kubeconfig: \"{{ lookup('file', PATH) | from_yaml }}\"`";
            let missing = self.machine.not_found("the kubeconfig", paths, send);
            return Err(
                missing.hint("name another with `kubeconfig`, or KUBECONFIG in `environment`")
            );
        }
        Ok(files)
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

impl Settings {
    fn over(self, base: Self) -> Self {
        Self {
            server: self.server.or(base.server),
            server_name: self.server_name.or(base.server_name),
            insecure: self.insecure.or(base.insecure),
            authority: self.authority.or(base.authority),
            certificate: self.certificate.or(base.certificate),
            key: self.key.or(base.key),
            token: self.token.or(base.token),
            login: self.login.or(base.login),
        }
    }

    fn load(self, machine: Machine<'_>) -> Result<Access, Failure> {
        let read = |material: Option<Material>| material.map(|it| it.read(machine)).transpose();
        let insecure = self.insecure.unwrap_or_default();
        let basic = self.login.map(|(name, password)| {
            format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}")))
        });
        Ok(Access {
            server: server_url(&self.server.unwrap_or_default())?,
            server_name: self.server_name,
            insecure,
            authority: read(self.authority.filter(|_| !insecure))?,
            certificate: read(self.certificate)?,
            key: read(self.key)?,
            authorization: read(self.token)?.as_ref().map(bearer).transpose()?.or(basic),
        })
    }
}

impl Material {
    fn read(self, machine: Machine<'_>) -> Result<Credential, Failure> {
        match self {
            Self::Inline { origin, bytes } => Ok(Credential { origin, bytes }),
            Self::File(path) if path.contains('\n') => {
                Err(Failure::new("a certificate or key is given where its path should be"))
            }
            Self::File(path) => {
                let missing = || machine.not_found("the file", &path, "copy it to the host");
                let text = machine.text(&path)?.ok_or_else(missing)?;
                let origin = format!("{path} on {}", machine.name());
                Ok(Credential { origin, bytes: text.text().into() })
            }
        }
    }
}

fn variable(argument: &str) -> String {
    format!("K8S_AUTH_{}", argument.to_uppercase())
}

fn bearer(token: &Credential) -> Result<String> {
    let text = token.bytes.trim_ascii();
    if !text.iter().all(u8::is_ascii_graphic) {
        let problem = "is no token: it has spaces, line breaks or characters beyond ASCII";
        return Err(Diagnostic::error(format!("{} {problem}", token.origin)));
    }
    Ok(format!("Bearer {}", String::from_utf8_lossy(text)))
}

fn server_url(text: &str) -> Result<Url> {
    if text.contains('@') {
        return Err(Diagnostic::error("the API server's address may not hold a login"));
    }
    Url::parse(text).ok().filter(|url| ["https", "http"].contains(&url.scheme())).ok_or_else(|| {
        Diagnostic::error(format!("`{text}` is not the address of an API server"))
            .hint("write it as https://HOST:6443")
    })
}
