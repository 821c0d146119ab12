//! A state behind a URL, as GitLab, Gitea and others serve it.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Method;
use reqwest::header::{HeaderName, HeaderValue};
use stead_core::{Diagnostic, Result};
use stead_web::Retries;
use url::{Position, Url};

use crate::settings::Shape::{Flag, Map, Number, Text};
use crate::settings::{Given, Kind, argument};
use crate::tls::Tls;
use crate::web::{self, Answer, Headers, Web};
use crate::{Attempt, Backend, DEFAULT_WORKSPACE, Holder, Slot};

pub(crate) const KIND: Kind = Kind {
    name: "http",
    arguments: &[
        argument("address", Text).env(&["TF_HTTP_ADDRESS"]),
        argument("update_method", Text).env(&["TF_HTTP_UPDATE_METHOD"]),
        argument("lock_address", Text).env(&["TF_HTTP_LOCK_ADDRESS"]),
        argument("lock_method", Text).env(&["TF_HTTP_LOCK_METHOD"]),
        argument("unlock_address", Text).env(&["TF_HTTP_UNLOCK_ADDRESS"]),
        argument("unlock_method", Text).env(&["TF_HTTP_UNLOCK_METHOD"]),
        argument("username", Text).env(&["TF_HTTP_USERNAME"]),
        argument("password", Text).env(&["TF_HTTP_PASSWORD"]),
        argument("headers", Map),
        argument("retry_max", Number).env(&["TF_HTTP_RETRY_MAX"]),
        argument("retry_wait_min", Number).env(&["TF_HTTP_RETRY_WAIT_MIN"]),
        argument("retry_wait_max", Number).env(&["TF_HTTP_RETRY_WAIT_MAX"]),
        argument("skip_cert_verification", Flag),
        argument("client_ca_certificate_pem", Text).env(&["TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"]),
        argument("client_certificate_pem", Text).env(&["TF_HTTP_CLIENT_CERTIFICATE_PEM"]),
        argument("client_private_key_pem", Text).env(&["TF_HTTP_CLIENT_PRIVATE_KEY_PEM"]),
    ],
    open,
};

type Request = (Method, Url);

struct Server {
    web: Web,
    headers: Headers,
    update: Request,
    lock: Option<Request>,
    unlock: Option<Request>,
}

fn open(given: &Given<'_>) -> Result<Box<dyn Backend>> {
    let request = |address: &str, method: &str, default: &str| {
        let Some(url) = given.text(address) else { return Ok(None) };
        let parsed = given.text(method).unwrap_or(default).parse::<Method>();
        let method = parsed.map_err(|_| given.fault(method, "is not an HTTP method"))?;
        web::parse_url(given, address, url).map(|url| Some((method, url)))
    };
    let update = request("address", "update_method", "POST")?;
    let update = update.ok_or_else(|| given.missing("address"))?;
    let lock = request("lock_address", "lock_method", "LOCK")?;
    let unlock = request("unlock_address", "unlock_method", "UNLOCK")?;
    let seconds =
        |name, default| given.count(name, default).map(|it| Duration::from_secs(it.into()));
    let retries = Retries {
        count: given.count("retry_max", 2)?,
        wait: seconds("retry_wait_min", 1)?,
        longest_wait: seconds("retry_wait_max", 30)?,
    };
    let urls: Vec<&Url> =
        [&update].into_iter().chain(&lock).chain(&unlock).map(|it| &it.1).collect();
    let web = Web::new(given, &urls, tls(given)?, retries)?;
    Ok(Box::new(Arc::new(Server { web, headers: headers(given)?, update, lock, unlock })))
}

fn tls(given: &Given<'_>) -> Result<Tls> {
    let pem = |name| given.text(name).map(|text| text.as_bytes().to_vec());
    let identity = match (pem("client_certificate_pem"), pem("client_private_key_pem")) {
        (Some(_), None) => return Err(given.missing("client_private_key_pem")),
        (None, Some(_)) => return Err(given.missing("client_certificate_pem")),
        (certificate, key) => certificate.zip(key),
    };
    let any_certificate = given.flag("skip_cert_verification")?;
    Ok(Tls {
        authorities: pem("client_ca_certificate_pem"),
        any_certificate,
        any_name: false,
        identity,
    })
}

fn headers(given: &Given<'_>) -> Result<Headers> {
    let mut headers = Headers::new();
    if let Some(user) = given.text("username") {
        let login = format!("{user}:{}", given.text("password").unwrap_or_default());
        headers
            .push(web::header("authorization", format!("Basic {}", BASE64_STANDARD.encode(login))));
    }
    for (name, value) in given.pairs("headers") {
        let name = name.to_lowercase();
        let is_valid = name.parse::<HeaderName>().is_ok() && value.parse::<HeaderValue>().is_ok();
        let is_ours = ["content-type", "content-md5"].contains(&&*name);
        if !is_valid || is_ours || headers.iter().any(|header| header.0 == name) {
            return Err(given.fault("headers", &format!("cannot give `{name}` this value")));
        }
        headers.push(web::header(&name, value));
    }
    Ok(headers)
}

impl Backend for Arc<Server> {
    fn workspaces(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>> {
        if workspace != DEFAULT_WORKSPACE {
            return Err(Diagnostic::error("the backend `http` has no workspaces")
                .hint("`stead workspace select default` selects its one state"));
        }
        Ok(Box::new(Resource { server: Arc::clone(self), held: None }))
    }
}

impl Server {
    /// Any status but `expected` is a failure to `verb`.
    fn send(
        &self,
        verb: &str,
        (method, url): &Request,
        body: &[u8],
        expected: &[u16],
    ) -> Result<Answer> {
        let mut headers = self.headers.clone();
        if !body.is_empty() {
            headers.extend(web::describe(body));
        }
        let answer = self.web.send((method, url), || headers.clone(), body, |_| false)?;
        if expected.contains(&answer.status.as_u16()) {
            return Ok(answer);
        }
        let (place, status) = (stead_web::shown(url), answer.status);
        let error =
            Diagnostic::error(format!("cannot {verb} {place}: the server answered {status}"));
        Err(match status.as_u16() {
            300..=399 => error.hint("give the address that it redirects to"),
            401 | 403 => error.hint("check `username` and `password`, or TF_HTTP_PASSWORD"),
            _ => error,
        })
    }

    fn release(&self, holder: &Holder) -> Result<()> {
        let Some(unlock) = &self.unlock else { return Ok(()) };
        self.send("unlock", unlock, &holder.to_json(""), &[200]).map(drop)
    }
}

struct Resource {
    server: Arc<Server>,
    held: Option<Holder>,
}

impl Resource {
    fn url(&self) -> &Url {
        &self.server.update.1
    }
}

impl Slot for Resource {
    fn place(&self) -> String {
        stead_web::shown(self.url())
    }

    fn identity(&self) -> String {
        self.url()[Position::BeforeHost..].to_owned()
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let request = (Method::GET, self.url().clone());
        let answer = self.server.send("read", &request, &[], &[200, 204, 404])?;
        Ok(if answer.status == 200 { answer.body } else { Vec::new() })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut request = self.server.update.clone();
        if let Some(holder) = &self.held {
            request.1.query_pairs_mut().append_pair("ID", &holder.id);
        }
        self.server.send("write", &request, bytes, &[200, 201, 204]).map(drop)
    }

    fn delete(&mut self) -> Result<()> {
        self.server.send("delete", &(Method::DELETE, self.url().clone()), &[], &[200]).map(drop)
    }

    fn lock(&mut self, holder: &Holder) -> Result<Attempt> {
        let Some(lock) = &self.server.lock else { return Ok(Attempt::Locked) };
        let answer = self.server.send("lock", lock, &holder.to_json(""), &[200, 409, 423])?;
        let other = Holder::from_json(&answer.body).unwrap_or_default();
        // A request that was repeated finds the lock that it took the first time.
        if answer.status != 200 && other.id != holder.id {
            return Ok(Attempt::Taken(other));
        }
        self.held = Some(holder.clone());
        Ok(Attempt::Locked)
    }

    fn unlock(&mut self) -> Result<()> {
        self.held.take().map_or(Ok(()), |holder| self.server.release(&holder))
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        if self.server.unlock.is_none() {
            return Err(Diagnostic::error("this backend has no `unlock_address`"));
        }
        self.server.release(&Holder::with_id(id))
    }
}
