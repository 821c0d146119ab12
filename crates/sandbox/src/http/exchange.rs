//! One request and its answer: faults, dispatch, the answer's form, and the logs.

use std::io;
use std::sync::{Arc, PoisonError};

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, PRAGMA, SERVER, USER_AGENT};
use http::request::Parts;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use serde_json::{Map, Value, json};

use super::{control, decode, upload};
use crate::api::{self, Args, Body, Call, Failure, Raw};
use crate::cx::{Cx, Shared};
use crate::faults::Mishap;
use crate::options::Version;
use crate::requests::Request;

pub(super) struct Answer {
    status: u16,
    reason: String,
    /// A string is sent as plain text.
    body: Value,
}

/// An error closes the connection without an answer.
pub(super) async fn answer(
    shared: &Arc<Shared>,
    node: &str,
    request: http::Request<Incoming>,
) -> io::Result<http::Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body =
        Limited::new(body, upload::MAX_BYTES).collect().await.map_err(io::Error::other)?.to_bytes();
    let path = decode::unescape(head.uri.path());
    if !shared.options.latency.is_zero() && !path.starts_with(control::PREFIX) {
        tokio::time::sleep(shared.options.latency).await;
    }
    let (shared, node) = (Arc::clone(shared), node.to_owned());
    let handle = move || route(&shared, &node, &head, &path, &body)?.into_response();
    tokio::task::spawn_blocking(handle).await?
}

fn route(
    shared: &Arc<Shared>,
    node: &str,
    head: &Parts,
    path: &str,
    body: &Bytes,
) -> io::Result<Answer> {
    if let Some(rest) = path.strip_prefix(control::PREFIX) {
        return Ok(control::handle(shared, head, rest, body));
    }
    let below =
        |prefix| path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    if let Some(rest) = below("/api2/json") {
        call_api(shared, node, head, rest, body)
    } else if let Some(rest) = below("/api2/extjs") {
        call_api(shared, node, head, rest, body).map(Answer::for_extjs)
    } else {
        Ok(Answer::failure(
            &Failure::verbatim(501, format!("no such file '{path}'"), Body::Text),
            Version::Pve9,
        ))
    }
}

fn call_api(
    shared: &Arc<Shared>,
    node: &str,
    head: &Parts,
    path: &str,
    body: &Bytes,
) -> io::Result<Answer> {
    let version = shared.options.version;
    let (args, undecodable) = match decode::args(head, body, version) {
        Ok(args) => (args, None),
        Err(failure) => (Args::default(), Some(failure)),
    };
    let call = Call {
        method: head.method.to_string(),
        path: path.to_owned(),
        credentials: decode::credentials(head),
        args,
        undecodable,
    };
    let target = api::resolve(&call.method, path, version);

    let mut cx = Cx::enter(shared, node);
    let mishap = if cx.faults.is_dead(node) || cx.faults.has_dead_proxy(node) {
        Some(Mishap::DropBefore)
    } else {
        cx.faults.strike_request(&format!("{} {path}", call.method))
    };
    let result = match &mishap {
        Some(Mishap::DropBefore) => Ok(Value::Null),
        Some(Mishap::Refuse(status @ (401 | 595..), text)) => {
            Err(Failure::verbatim(*status, text, Body::Empty))
        }
        Some(Mishap::Refuse(status, text)) => Err(Failure::with_status(*status, text)),
        Some(Mishap::DropAfter) | None => api::dispatch(&mut cx, &call, target.as_ref()),
    };
    let (user, extra) = (std::mem::take(&mut cx.user), std::mem::take(&mut cx.extra));
    drop(cx);

    let answer = result.map_or_else(
        |failure| Answer::failure(&failure, version),
        |data| Answer::success(data, extra),
    );
    let dropped = matches!(mishap, Some(Mishap::DropBefore | Mishap::DropAfter));
    let request = Request {
        route: target.map_or_else(|| path.to_owned(), |target| target.route.path.replace('*', "")),
        params: call
            .args
            .values
            .keys()
            .map(|name| (name.clone(), call.args.array(name).join("\n")))
            .collect(),
        user: Some(user).filter(|user| !user.is_empty()),
        status: if dropped { 0 } else { answer.status },
        method: call.method,
        path: call.path,
    };
    log_exchange(shared, head, &request, &call.args, &answer)?;
    shared.requests().record(request);
    if dropped { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(answer) }
}

fn log_exchange(
    shared: &Shared,
    head: &Parts,
    request: &Request,
    args: &Args,
    answer: &Answer,
) -> io::Result<()> {
    let Some(log) = &shared.exchanges else { return Ok(()) };
    let value = |raw: &Raw| match raw {
        Raw::One(value) => json!(value),
        Raw::Many(items) => json!(items),
        Raw::Null => Value::Null,
        Raw::Object => json!({}),
    };
    let params: Map<_, _> =
        args.values.iter().map(|(name, raw)| (name.clone(), value(raw))).collect();
    log.lock().unwrap_or_else(PoisonError::into_inner).append(&json!({
        "client": decode::header(head, USER_AGENT),
        "pve": if shared.options.version == Version::Pve8 { 8 } else { 9 },
        "method": request.method,
        "path": request.path,
        "params": params,
        "status": request.status,
        "body": answer.body,
    }))
}

impl Answer {
    pub(super) fn success(data: Value, mut members: Map<String, Value>) -> Self {
        members.insert("data".into(), data);
        Self { status: 200, reason: "OK".into(), body: members.into() }
    }

    pub(super) fn failure(failure: &Failure, version: Version) -> Self {
        let body = match failure.body {
            Body::Empty => json!(""),
            Body::Text => json!(failure.message),
            Body::Json => {
                let mut body = json!({ "data": null });
                if version != Version::Pve8 {
                    body["message"] = json!(failure.message);
                }
                if !failure.errors.is_empty() {
                    body["errors"] = json!(failure.errors);
                }
                body
            }
        };
        let line = failure.message.lines().next().unwrap_or_default();
        Self { status: failure.status, reason: line.replace(char::is_control, " "), body }
    }

    /// The web interface's format, in which a handler's error is a 200 too.
    fn for_extjs(mut self) -> Self {
        let Some(body) = self.body.as_object_mut() else { return self };
        body.insert("success".into(), u8::from(self.status == 200).into());
        if self.status != 200 {
            body.insert("status".into(), self.status.into());
            body.entry("message").or_insert(self.reason.into());
        }
        Self { status: 200, reason: "OK".into(), body: self.body }
    }

    fn into_response(self) -> io::Result<http::Response<Full<Bytes>>> {
        let mut response = http::Response::builder()
            .status(self.status)
            .header(CACHE_CONTROL, "max-age=0")
            .header(PRAGMA, "no-cache")
            .header(SERVER, "pve-api-daemon/3.0");
        if let Ok(phrase) = ReasonPhrase::try_from(self.reason) {
            response = response.extension(phrase);
        }
        let body = if let Value::String(text) = self.body {
            text.into_bytes()
        } else {
            response = response.header(CONTENT_TYPE, "application/json;charset=UTF-8");
            serde_json::to_vec(&self.body)?
        };
        response.body(Full::from(body)).map_err(io::Error::other)
    }
}
