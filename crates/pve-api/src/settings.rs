use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use url::{Host, Url};

/// How to reach one cluster. Equal settings share a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub endpoint: Endpoint,
    pub credentials: Credentials,
    pub tls: Tls,
    pub connect_timeout: Duration,
    /// How the user's files turn the certificate check off, for the hint: `insecure = true`.
    pub insecure_option: &'static str,
    /// In place of the one that `HTTPS_PROXY` names.
    pub proxy: Option<Secret>,
    /// Sent with each request, for a gateway in front of the API.
    pub headers: Vec<(String, Secret)>,
    /// Gets a line for each request, with no parameter's value.
    pub log: Option<PathBuf>,
    /// PEM text of the authorities to trust, where they are not in a file on this machine.
    pub authorities: Option<Vec<u8>>,
}

impl Settings {
    pub fn new(endpoint: Endpoint, credentials: Credentials) -> Self {
        Self {
            endpoint,
            credentials,
            tls: Tls::default(),
            connect_timeout: Duration::from_secs(10),
            insecure_option: "insecure = true",
            proxy: None,
            headers: Vec::new(),
            log: None,
            authorities: None,
        }
    }
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(pub(crate) String);

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    /// Accept any certificate.
    pub insecure: bool,
    /// A PEM file of authorities to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Refuse TLS 1.2.
    pub require_1_3: bool,
}

/// `https://host:port`, with nothing after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint(Url);

const ENDPOINT_FORM: &str = "write it as `https://HOST:8006/`";

impl Endpoint {
    /// Takes the address of the web interface. Any path but the API's own is dropped.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        // Until it has parsed, the text is not shown: it could hold a password.
        let mut url = Url::parse(text).ok().filter(Url::has_host).ok_or_else(|| {
            Diagnostic::error("the Proxmox VE endpoint is not a URL").hint(ENDPOINT_FORM)
        })?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Diagnostic::error("the Proxmox VE endpoint must not hold a login")
                .without_quote()
                .hint(ENDPOINT_FORM));
        }
        let names_the_api = url.path().trim_end_matches('/').ends_with("/api2/json");
        url.set_path("");
        url.set_query(None);
        url.set_fragment(None);
        if url.scheme() != "https" {
            return Err(Diagnostic::error(format!("the endpoint `{url}` does not use https"))
                .detail("Proxmox VE serves its API over TLS only.")
                .hint(ENDPOINT_FORM));
        }
        if names_the_api {
            return Err(Diagnostic::error("the Proxmox VE endpoint must not end in `/api2/json`")
                .detail("That part is added to every request.")
                .hint(format!("write it as `{url}`")));
        }
        Ok(Self(url))
    }

    /// From a host name or address, which may carry its own port. The default port is 8006.
    pub fn from_host(host: &str, port: Option<u16>) -> Result<Self> {
        let host = host.trim();
        if host.contains(['/', '?', '#']) {
            return Err(Diagnostic::error(
                "the Proxmox VE host must be a name or address, not a URL",
            )
            .hint("write it as `pve.example.com` or `pve.example.com:8006`"));
        }
        let default_port = port.unwrap_or(8006);
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        Self::parse(&if host.parse::<std::net::Ipv6Addr>().is_ok() {
            format!("https://[{host}]:{default_port}")
        } else if has_port {
            format!("https://{host}")
        } else {
            format!("https://{host}:{default_port}")
        })
    }

    /// The name or address, without brackets.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port().unwrap_or(443)
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            Some(Host::Domain(name)) => name == "localhost",
            None => false,
        }
    }

    pub(crate) fn has_usual_port(&self) -> bool {
        self.0.port() == Some(8006)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// A login whose shape has been checked: PVE answers every kind of bad token alike.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials(pub(crate) Login);

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Login {
    Token { id: String, secret: String },
    Password { user: String, password: String, otp: Option<String> },
    Ticket { ticket: String, csrf: String },
}

impl Credentials {
    /// From `user@realm!name=secret`.
    pub fn token(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.starts_with("PVEAPIToken=") {
            return Err(malformed_token("it starts with `PVEAPIToken=`, which is added for you"));
        }
        let (id, secret) = text.rsplit_once('=').ok_or_else(|| {
            malformed_token("it has no `=` between the token's id and its secret")
        })?;
        let (user, name) = id.rsplit_once('!').ok_or_else(|| {
            malformed_token("it has no `!` between the user and the token's name")
        })?;
        Self::token_parts(user, name, secret)
    }

    pub fn token_parts(user: &str, name: &str, secret: &str) -> Result<Self> {
        let secret = secret.trim();
        let is_word = |text: &str, extra: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
        };
        let fault = if !has_realm(user) {
            "the user has no realm, such as `@pam` or `@pve`"
        } else if user.contains(|c: char| c.is_whitespace() || c.is_control()) {
            "the user contains white space"
        } else if name.contains('!') || user.contains('!') {
            "the user or the token's name holds the whole token id, with its `!`"
        } else if !is_word(name, ".-_") {
            "the token's name is empty or has characters other than letters, digits and `.-_`"
        } else if !is_word(secret, "-") {
            "the secret is empty or has characters other than letters, digits and `-`"
        } else {
            return Ok(Self(Login::Token { id: format!("{user}!{name}"), secret: secret.into() }));
        };
        Err(malformed_token(fault))
    }

    pub fn password(user: &str, password: &str, otp: Option<&str>) -> Result<Self> {
        if !has_realm(user) {
            return Err(Diagnostic::error("the Proxmox VE user name has no realm")
                .hint("write it as `root@pam` or `name@pve`"));
        }
        let (user, password) = (user.to_owned(), password.to_owned());
        Ok(Self(Login::Password { user, password, otp: otp.map(str::to_owned) }))
    }

    /// A ticket that the user got from `/access/ticket`, with its CSRF prevention token.
    pub fn ticket(ticket: &str, csrf: &str) -> Result<Self> {
        let (ticket, csrf) = (ticket.trim().to_owned(), csrf.trim().to_owned());
        if ticket.starts_with("PVE:") && ticket.split(':').count() > 3 {
            Ok(Self(Login::Ticket { ticket, csrf }))
        } else {
            Err(Diagnostic::error("the Proxmox VE ticket is malformed")
                .without_quote()
                .hint("a ticket starts with `PVE:user@realm:`"))
        }
    }

    /// `user@realm`, or `user@realm!name` for a token.
    pub fn identity(&self) -> &str {
        match &self.0 {
            Login::Token { id, .. } => id,
            Login::Password { user, .. } => user,
            Login::Ticket { ticket, .. } => ticket.split(':').nth(1).unwrap_or_default(),
        }
    }
}

fn has_realm(user: &str) -> bool {
    user.rsplit_once('@').is_some_and(|(name, realm)| !name.is_empty() && !realm.is_empty())
}

/// No part of the text is shown: in a malformed token any of it could be the secret.
fn malformed_token(fault: &str) -> Diagnostic {
    Diagnostic::error(format!("the API token is malformed: {fault}"))
        .without_quote()
        .hint("a whole token reads `USER@REALM!NAME=SECRET`, and the secret is a UUID")
        .hint("in a shell, put it in single quotes, or the `!` is expanded")
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.identity())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoints_are_reduced_to_host_and_port() {
        let shown = |endpoint: Result<Endpoint>| endpoint.unwrap().to_string();
        assert_eq!(shown(Endpoint::parse("https://pve:8006/#v1:0:18")), "https://pve:8006");
        assert_eq!(shown(Endpoint::from_host("pve", None)), "https://pve:8006");
        assert_eq!(shown(Endpoint::from_host("pve:99", Some(1))), "https://pve:99");
        assert_eq!(shown(Endpoint::from_host("::1", Some(1))), "https://[::1]:1");
        assert_eq!(shown(Endpoint::from_host("[::1]", None)), "https://[::1]:8006");
    }

    #[test]
    fn bad_endpoints_say_what_to_write() {
        for text in ["https://pve:8006/api2/json", "https://pve:8006/api2/json/"] {
            let error = Endpoint::parse(text).unwrap_err();
            assert_eq!(error.hints(), ["write it as `https://pve:8006/`"]);
        }
        for text in ["pve:8006", "http://pve", "", "https://root:hunter2@pve"] {
            let error = Endpoint::parse(text).unwrap_err().to_string();
            assert!(error.contains("https://HOST:8006/") && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn malformed_tokens_name_the_fault_and_never_the_secret() {
        for (token, fault) in [
            ("hunter2", "no `=`"),
            ("root@pam=hunter2", "no `!`"),
            ("root!t1=hunter2", "no realm"),
            ("root@pam!=hunter2", "name is empty"),
            ("root@pam!t1=hunter2\r\nX: y", "the secret"),
            ("PVEAPIToken=root@pam!t1=hunter2", "added for you"),
        ] {
            let error = Credentials::token(token).unwrap_err();
            assert!(error.summary().contains(fault), "{error}");
            assert!(!error.to_string().contains("hunter2") && !error.quotes_source());
        }
        let token = Credentials::token("a@b.org@ldap!t1=hunter2\n").unwrap();
        assert_eq!(format!("{token:?}"), "a@b.org@ldap!t1");
    }
}
