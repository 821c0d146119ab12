//! The Kubernetes API, with objects as JSON.

mod connection;
mod discovery;
mod error;
mod http;
mod tls;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value as Json, json};
use stead_module::{Args, Context, Failure};
use url::{Position, Url};

use crate::access::{Access, Machine};
use crate::secret;
use connection::Connection;
pub(crate) use discovery::{Resource, is_built_in};
pub(crate) use error::{Error, Refusal};

const JSON: &str = "application/json";
/// How often a request is repeated when the server asks for that with `Retry-After`.
const THROTTLED_TRIES: usize = 10;

pub(crate) struct Api<'a> {
    pub(crate) context: &'a dyn Context,
    connection: RefCell<Connection<'a>>,
    discovered: RefCell<HashMap<String, Vec<Resource>>>,
    warnings: RefCell<Vec<String>>,
}

/// One object's place.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) namespace: Option<&'a str>,
    pub(crate) name: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Run {
    /// The server checks the write and shows its result, but stores nothing.
    Dry,
    Real,
}

struct Request<'a> {
    method: &'static str,
    path: Vec<&'a str>,
    query: Vec<(&'a str, &'a str)>,
    content_type: &'static str,
    body: Option<&'a Json>,
}

impl<'a> Request<'a> {
    fn get(path: Vec<&'a str>) -> Self {
        Self { method: "GET", path, query: Vec::new(), content_type: JSON, body: None }
    }

    fn write(method: &'static str, path: Vec<&'a str>, body: &'a Json, run: Run) -> Self {
        let query = if run == Run::Dry { vec![("dryRun", "All")] } else { Vec::new() };
        Self { method, path, query, content_type: JSON, body: Some(body) }
    }

    /// A name is one segment whatever it holds, and never reaches another object or a whole list.
    fn target(&self, server: &Url) -> Result<String, Failure> {
        let is_odd = |part: &str| ["", ".", ".."].contains(&part) || part.contains(['/', '%']);
        if let Some(part) = self.path.iter().find(|it| is_odd(it) || it.contains(char::is_control))
        {
            return Err(Failure::new(format!("{part:?} cannot be a name in the Kubernetes API")));
        }
        let mut url = server.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&self.path);
        }
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url[Position::BeforePath..Position::AfterQuery].to_owned())
    }
}

impl<'a> Address<'a> {
    /// The place of an object that the server gave.
    pub(crate) fn of(resource: &'a Resource, object: &'a Json) -> Self {
        let metadata = |field: &str| object["metadata"][field].as_str();
        Self { resource, namespace: metadata("namespace"), name: metadata("name").unwrap_or("") }
    }

    fn path(self) -> Vec<&'a str> {
        self.resource.path(self.namespace, Some(self.name))
    }
}

impl<'a> Api<'a> {
    pub(crate) fn new(args: &Args, machine: Machine<'a>) -> Result<Self, Failure> {
        Ok(Self {
            context: machine.context,
            connection: Connection::new(machine, Access::resolve(args, machine)?)?.into(),
            discovered: RefCell::default(),
            warnings: RefCell::default(),
        })
    }

    pub(crate) fn get(&self, address: Address<'_>) -> Result<Option<Json>, Error> {
        self.find(&Request::get(address.path()))
    }

    /// Each of `selectors` is a query parameter and its value.
    pub(crate) fn list(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        selectors: &[(&str, &str)],
    ) -> Result<Vec<Json>, Error> {
        let path = resource.path(namespace, None);
        let mut list = self.send(&Request { query: selectors.to_vec(), ..Request::get(path) })?;
        let Json::Array(mut items) = list["items"].take() else { return Ok(Vec::new()) };
        // A list says the kind only once.
        for item in items.iter_mut().filter_map(Json::as_object_mut) {
            item.entry("apiVersion").or_insert(resource.api_version.as_str().into());
            item.entry("kind").or_insert(resource.kind.as_str().into());
        }
        Ok(items)
    }

    pub(crate) fn create(&self, resource: &Resource, body: &Json, run: Run) -> Result<Json, Error> {
        let path = resource.path(body["metadata"]["namespace"].as_str(), None);
        self.send(&Request::write("POST", path, body, run))
    }

    /// As in the collection: a strategic merge, and if that is refused a plain one, which
    /// replaces lists whole. Custom resources take only the second.
    pub(crate) fn patch(&self, address: Address<'_>, body: &Json, run: Run) -> Result<Json, Error> {
        let send = |content_type| {
            self.send(&Request {
                content_type,
                ..Request::write("PATCH", address.path(), body, run)
            })
        };
        match send("application/strategic-merge-patch+json") {
            Err(Error::Refused(refusal)) if !refusal.is_passing() => {
                send("application/merge-patch+json")
            }
            result => result,
        }
    }

    /// Deletes the very object `found`, not a later one of its name. `None` if it is gone.
    pub(crate) fn delete(&self, resource: &Resource, found: &Json) -> Result<Option<Json>, Error> {
        let options = json!({"preconditions": {"uid": found["metadata"]["uid"]}});
        let path = Address::of(resource, found).path();
        self.find(&Request::write("DELETE", path, &options, Run::Real))
    }

    /// What the server has warned of so far, each once.
    pub(crate) fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().clone()
    }

    pub(crate) fn warn(&self, text: String) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&text) {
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
        let response = self.exchange(request)?;
        // `299 - "text"`, where the text is quoted as in JSON.
        let quoted = response.header("warning").filter_map(|line| line.splitn(3, ' ').nth(2));
        quoted.filter_map(|text| serde_json::from_str(text).ok()).for_each(|text| self.warn(text));
        let server = || self.connection.borrow().server().origin().ascii_serialization();
        match response.code {
            200..300 => serde_json::from_slice(&response.body).map(Json::Object).map_err(|_| {
                Failure::new(format!("{} does not answer as an API server does", server())).into()
            }),
            401 => {
                Err(Failure::new(format!("the API server {} rejects the credentials", server()))
                    .hint("the token or client certificate is wrong, expired or of another cluster")
                    .with("reason", "Unauthorized")
                    .into())
            }
            code => {
                let mut refusal = Refusal::new(code, &response.body);
                if request.body.is_some_and(secret::is_secret) {
                    refusal.message = secret::scrub(&refusal.message);
                }
                Err(Error::Refused(refusal))
            }
        }
    }

    fn exchange(&self, request: &Request<'_>) -> Result<http::Response, Failure> {
        let mut connection = self.connection.borrow_mut();
        let target = request.target(connection.server())?;
        let body = request.body.map(Json::to_string).unwrap_or_default();
        let mut send =
            || connection.exchange(request.method, &target, request.content_type, body.as_bytes());
        for _ in 1..THROTTLED_TRIES {
            let response = send()?;
            let pause = response.header("retry-after").find_map(|text| text.parse::<u64>().ok());
            let (429, Some(seconds)) = (response.code, pause) else { return Ok(response) };
            self.context.cancel().sleep(Duration::from_secs(seconds.min(10)))?;
        }
        send()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_selectors_stay_text() {
        let server = Url::parse("https://rancher.example/k8s/c-1/").unwrap();
        let target = |name| {
            let query = vec![("labelSelector", "a in (b)&c")];
            Request { query, ..Request::get(vec!["api", name]) }.target(&server).ok()
        };
        let expected = "/k8s/c-1/api/a%20b%3F%23?labelSelector=a+in+%28b%29%26c";
        assert_eq!(target("a b?#").unwrap(), expected);
        assert_eq!(["", "..", "a/b", "%2e", "a\n"].map(target), [const { None }; 5]);
    }
}
