//! The Kubernetes API, with objects as JSON.

mod budget;
mod connection;
mod dial;
mod discovery;
mod download;
mod error;
mod exec;
mod http;
mod lists;
mod objects;
mod request;
mod socket;
mod tls;
mod websocket;

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;
use std::io;
use std::time::Duration;

use serde_json::Value as Json;
use stead_module::{Args, Context, Failure};

use crate::access::{Access, Machine};
use crate::secret;
use budget::Budget;
pub(crate) use connection::Pool;
use connection::{Connection, Outgoing, Wire};
pub(crate) use discovery::{Resource, is_built_in};
pub(crate) use download::download;
pub(crate) use error::{Error, Refusal};
pub(crate) use exec::{Container, Ending};
use http::{Body, Head};
pub(crate) use lists::{Query, Snapshot};
pub(crate) use objects::{Address, Patch, Run};
use request::Request;
pub(crate) use socket::Patience;

const ROLE: &str = "the API server";
/// How often a request is sent while the server asks for that with `Retry-After`.
const THROTTLED_TRIES: usize = 10;
const MOST_WARNINGS: usize = 200;

pub(crate) struct Api<'a> {
    pub(crate) context: &'a dyn Context,
    /// How the server treats unknown fields in what is written: `Strict`, `Warn` or `Ignore`.
    pub(crate) validation: Option<&'static str>,
    args: &'a Args,
    connection: RefCell<Connection<'a>>,
    /// Whether the server has taken the present credentials.
    accepted: Cell<bool>,
    discovered: RefCell<HashMap<String, Vec<Resource>>>,
    kept: RefCell<Budget>,
    warnings: RefCell<Vec<String>>,
}

impl<'a> Api<'a> {
    /// Connects with the first request.
    pub(crate) fn new(
        args: &'a Args,
        machine: Machine<'a>,
        pool: &'a Pool,
    ) -> Result<Self, Failure> {
        let access = Access::resolve(args, machine)?;
        Ok(Self {
            context: machine.context,
            validation: None,
            args,
            connection: Connection { machine, access, pool, role: ROLE }.into(),
            accepted: Cell::new(false),
            discovered: RefCell::default(),
            kept: RefCell::default(),
            warnings: RefCell::default(),
        })
    }

    pub(crate) fn access(&self) -> Ref<'_, Access> {
        Ref::map(self.connection.borrow(), |connection| &connection.access)
    }

    pub(crate) fn version(&self) -> Result<Json, Error> {
        self.send(&Request::get(vec!["version"]))
    }

    /// What the server has warned of so far, each once.
    pub(crate) fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().clone()
    }

    pub(crate) fn warn(&self, text: String) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MOST_WARNINGS && !warnings.contains(&text) {
            warnings.push(text);
        }
    }

    fn find(&self, request: &Request<'_>) -> Result<Option<Json>, Error> {
        match self.send(request) {
            Err(Error::Refused(Refusal { code: 404, .. })) => Ok(None),
            result => result.map(Some),
        }
    }

    fn send(&self, request: &Request<'_>) -> Result<Json, Error> {
        self.send_within(request, &mut Budget::default())
    }

    fn send_within(&self, request: &Request<'_>, budget: &mut Budget) -> Result<Json, Error> {
        let body = self.receive(request, &[], Patience::USUAL, |_, body| body.whole())?;
        budget.spend_on(&body)?;
        serde_json::from_slice(&body).map(Json::Object).map_err(|_| {
            let server = self.connection.borrow().origin();
            Failure::new(format!("{server} does not answer as an API server does")).into()
        })
    }

    /// Has `read` take the answer, if that is no refusal. A redirect is one: the credentials go
    /// to no other place.
    fn receive<T>(
        &self,
        request: &Request<'_>,
        headers: &[(&str, &str)],
        patience: Patience,
        mut read: impl FnMut(&Head, &mut Body<'_, Wire>) -> io::Result<T>,
    ) -> Result<T, Error> {
        let body = request.body.map(Json::to_string).unwrap_or_default();
        let own = [("Accept", request.accept), ("Content-Type", request.content_type)];
        let (method, headers, body) = (request.method, &[&own, headers].concat(), body.as_bytes());
        let mut tries = 0;
        loop {
            let target = &request.target(&self.access().link.server)?;
            let outgoing = Outgoing { method, target, headers, body, patience };
            let answer = self.connection.borrow().exchange(&outgoing, |head, body| {
                self.note_warnings(head);
                Ok(match head.code {
                    101 | 200..300 => Ok(read(head, body)?),
                    code => Err((Refusal::new(code, &body.whole()?), pause(head, method))),
                })
            })?;
            let was_accepted =
                self.accepted.replace(!matches!(answer, Err((Refusal { code: 401, .. }, _))));
            tries += 1;
            match answer {
                Ok(answer) => return Ok(answer),
                // A token that ran out during the task may have a successor.
                Err((Refusal { code: 401, .. }, _)) if was_accepted => self.log_in_again()?,
                Err((_, Some(pause))) if tries < THROTTLED_TRIES => {
                    self.context.cancel().sleep(pause).map_err(Failure::from)?;
                }
                Err((refusal, _)) => return Err(self.refused(refusal, request)),
            }
        }
    }

    fn log_in_again(&self) -> Result<(), Failure> {
        let mut connection = self.connection.borrow_mut();
        let access = Access::resolve(self.args, connection.machine)?;
        // Someone may have switched the kubeconfig to another cluster meanwhile.
        if access.link.server == connection.access.link.server {
            connection.access = access;
        }
        Ok(())
    }

    fn note_warnings(&self, head: &Head) {
        // `299 - "text"`, where the text is quoted as in JSON.
        let quoted = head.header("warning").filter_map(|line| line.splitn(3, ' ').nth(2));
        quoted.filter_map(|text| serde_json::from_str(text).ok()).for_each(|text| self.warn(text));
    }

    fn refused(&self, mut refusal: Refusal, request: &Request<'_>) -> Error {
        if refusal.code == 401 {
            let server = self.connection.borrow().origin();
            return Failure::new(format!("the API server {server} rejects the credentials"))
                .hint("the token or client certificate is wrong, expired or of another cluster")
                .with("reason", "Unauthorized")
                .into();
        }
        if request.path.contains(&"secrets") {
            refusal.message = secret::scrub(&refusal.message);
        }
        Error::Refused(refusal)
    }
}

/// The pause that the server asks for. After its own failure a write may have been made.
fn pause(head: &Head, method: &str) -> Option<Duration> {
    let seconds: u64 = head.header("retry-after").find_map(|text| text.parse().ok())?;
    let may_repeat = head.code == 429 || head.code >= 500 && method == "GET";
    may_repeat.then(|| Duration::from_secs(seconds.min(10)))
}
