//! A request for a host that has no program to make it: it leaves from there, but is made here.

use std::fmt::Write;
use std::time::Duration;

use reqwest::blocking::{Body, Client};
use reqwest::{Certificate, Identity, Method, Proxy, redirect};
use stead_core::Diagnostic;
use stead_host::Relay;
use stead_module::Failure;

use super::Request;
use crate::Result;
use crate::fs::Content;
use crate::remote::Sections;

impl Request<'_> {
    /// `host` is what `_describe` found. The answer is put on the host, as a program's would be.
    pub(super) fn through_tunnel(&self, host: &Sections) -> Result<Sections> {
        let name = self.remote.host.name();
        let lacks = |what: &str| {
            Failure::new(format!("{name} has no curl, which {what} needs")).hint("install it there")
        };
        let server = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let mut spared = host.text("spared").split(',').map(|it| it.trim().trim_start_matches('.'));
        let is_spared =
            spared.any(|it| it == "*" || server == it || server.ends_with(&format!(".{it}")));
        let proxy = (!host.text(self.url.scheme()).is_empty() && !is_spared).then_some("a proxy");
        let netrc = host.has("netrc").then_some("a login from `.netrc`");
        if let Some(what) = self.needs_curl().as_deref().or(proxy).or(netrc) {
            return Err(lacks(what));
        }
        let through = self.remote.context.lasting_host().ok_or_else(|| lacks("this task"))?;
        let relay = Relay::open(through, server, self.url.port_or_known_default().unwrap_or(80))?;
        let failed = |error: &(dyn std::error::Error + 'static)| {
            self.failure(&relay.failure().unwrap_or_else(|| stead_web::root_cause(error)))
        };

        let method = Method::from_bytes(self.method.as_bytes()).map_err(|error| failed(&error))?;
        let mut request = self.client(host, &relay)?.request(method, self.url.clone());
        for (name, value) in &self.headers {
            request = request.header(name, value.as_bytes());
        }
        if let Some(content) = &self.body {
            request = request.body(self.body_here(content)?);
        }
        let mut response = request.send().map_err(|error| failed(&error))?;
        let mut head = format!("HTTP/1.1 {}\n", response.status());
        for (name, value) in response.headers() {
            let _ = writeln!(head, "{name}: {}", String::from_utf8_lossy(value.as_bytes()));
        }
        let mut spool = tempfile::NamedTempFile::new().map_err(|error| failed(&error))?;
        let size = response.copy_to(&mut spool).map_err(|error| failed(&error))?;
        let script = (self.script().var("head", head))
            .then(r#"printf %s "$head" >"$tmp/head"; _receive "$tmp/body"; _report"#);
        self.run(script, Some(&Content::Local { path: spool.path().to_owned(), size }))
    }

    fn client(&self, host: &Sections, relay: &Relay) -> Result<Client> {
        let unusable = |what: &str, error: reqwest::Error| {
            Failure::new(format!("cannot use {what}: {}", stead_web::root_cause(&error)))
        };
        let mut builder = stead_web::direct()
            .proxy(Proxy::all(relay.url()).map_err(|error| unusable("the tunnel", error))?)
            .redirect(redirect::Policy::none())
            .timeout(Duration::from_secs(self.patience))
            .tls_danger_accept_invalid_certs(!self.validates());
        let trusted = Certificate::from_pem_bundle(host.text("trusted").as_bytes())
            .map_err(|error| unusable("the host's certificate authorities", error))?;
        if !trusted.is_empty() {
            builder = builder.tls_certs_only(trusted);
        }
        if !host.text("identity").is_empty() {
            let identity = Identity::from_pem(host.text("identity").as_bytes());
            builder = builder.identity(identity.map_err(|error| unusable("`client_cert`", error))?);
        }
        Ok(stead_web::build(builder)?)
    }

    fn body_here(&self, content: &Content) -> Result<Body> {
        Ok(match content {
            Content::Bytes(bytes) => bytes.clone().into(),
            Content::Remote { operand, .. } => {
                self.remote.host.read_file(operand)?.unwrap_or_default().into()
            }
            Content::Local { path, size } => {
                let file = std::fs::File::open(path);
                Body::sized(file.map_err(|error| Diagnostic::io("read", path, &error))?, *size)
            }
        })
    }
}
