//! What one source says, and reading what that names.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use stead_core::{Diagnostic, Result};
use stead_module::Failure;
use url::Url;

use super::plugin::Plugin;
use super::{Access, Credential, Link, Machine, basic};

/// No file is read and no command run until it is known to be needed.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) server: Option<String>,
    pub(super) server_name: Option<String>,
    pub(super) insecure: Option<bool>,
    pub(super) authority: Option<Material>,
    pub(super) certificate: Option<Material>,
    pub(super) key: Option<Material>,
    pub(super) token: Option<Material>,
    pub(super) login: Option<(String, String)>,
    pub(super) plugin: Option<Plugin>,
    pub(super) proxy: Option<String>,
    pub(super) impersonation: Impersonation,
}

pub(super) enum Material {
    Inline { origin: String, bytes: Vec<u8> },
    File(String),
}

#[derive(Default)]
pub(super) struct Impersonation {
    pub(super) user: Option<String>,
    pub(super) uid: Option<String>,
    pub(super) groups: Vec<String>,
    pub(super) extra: Vec<(String, String)>,
}

impl Settings {
    pub(super) fn over(self, base: Self) -> Self {
        let (ours, theirs) = (self.impersonation, base.impersonation);
        Self {
            server: self.server.or(base.server),
            server_name: self.server_name.or(base.server_name),
            insecure: self.insecure.or(base.insecure),
            authority: self.authority.or(base.authority),
            certificate: self.certificate.or(base.certificate),
            key: self.key.or(base.key),
            token: self.token.or(base.token.filter(|_| self.login.is_none())),
            login: self.login.or(base.login),
            plugin: self.plugin.or(base.plugin),
            proxy: self.proxy.or(base.proxy),
            impersonation: match (&ours.user, ours.groups.is_empty()) {
                (Some(_), _) => ours,
                (None, true) => theirs,
                (None, false) => Impersonation { groups: ours.groups, ..theirs },
            },
        }
    }

    pub(super) fn load(self, machine: Machine<'_>) -> Result<Access, Failure> {
        let read = |material: Option<Material>| material.map(|it| it.read(machine)).transpose();
        let insecure = self.insecure.unwrap_or_default();
        let mut link = Link {
            server_name: self.server_name,
            insecure,
            authority: read(self.authority.filter(|_| !insecure))?,
            certificate: read(self.certificate)?,
            key: read(self.key)?,
            ..Link::to(server_url(&self.server.unwrap_or_default())?)
        };
        let mut token = read(self.token)?;
        let has_login = token.is_some() || self.login.is_some() || link.certificate.is_some();
        if let Some(plugin) = self.plugin.filter(|_| !has_login) {
            [token, link.certificate, link.key] = plugin.run(machine, &link)?;
        }
        let login =
            self.login.as_ref().map(|(name, password)| basic(&format!("{name}:{password}")));
        let authorization = token.as_ref().map(bearer).transpose()?.or(login);
        let mut headers = self.impersonation.headers()?;
        headers.extend(authorization.map(|value| ("Authorization".to_owned(), value)));
        Ok(Access { link, headers, username: self.login.map(|(name, _)| name) })
    }
}

impl Material {
    fn read(self, machine: Machine<'_>) -> Result<Credential, Failure> {
        match self {
            Self::Inline { origin, bytes } => Ok(Credential { origin, path: None, bytes }),
            Self::File(path) if path.contains('\n') => {
                Err(Failure::new("a certificate or key is given where its path should be"))
            }
            Self::File(path) => {
                let missing = || machine.not_found("the file", &path, "copy it to the host");
                let text = machine.text(&path)?.ok_or_else(missing)?;
                let origin = format!("{path} on {}", machine.name());
                Ok(Credential { origin, path: Some(path), bytes: text.text().into() })
            }
        }
    }
}

impl Impersonation {
    fn headers(self) -> Result<Vec<(String, String)>> {
        let named = |name: &'static str| move |value| (format!("Impersonate-{name}"), value);
        let has_user = self.user.is_some();
        let mut headers = Vec::from_iter(self.user.map(named("User")));
        headers.extend(self.uid.map(named("Uid")));
        headers.extend(self.groups.into_iter().map(named("Group")));
        headers.extend(self.extra.into_iter().map(|(name, value)| {
            (format!("Impersonate-Extra-{}", utf8_percent_encode(&name, NON_ALPHANUMERIC)), value)
        }));
        if !has_user && !headers.is_empty() {
            return Err(Diagnostic::error(
                "to impersonate groups, a user must be impersonated too",
            )
            .hint("give `impersonate_user`"));
        }
        Ok(headers)
    }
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
