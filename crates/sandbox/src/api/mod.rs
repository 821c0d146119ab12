//! From a decoded request to its handler, with the checks in the real server's order.

mod args;
mod describe;
mod failure;
pub(crate) mod formats;
pub(crate) mod param;
mod props;
pub(crate) mod route;

use std::sync::LazyLock;

use serde_json::Value;

pub(crate) use args::{Args, Raw};
pub use describe::describe_routes;
pub(crate) use failure::{Body, Failure, Result, fail};
pub(crate) use param::Param;
pub(crate) use props::{Fields, Props};
pub(crate) use route::Route;

use crate::cx::Cx;
use crate::model::split_token;
use crate::options::Version;

static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(crate::routes::all);

/// What the request's headers offer as proof of identity.
#[derive(Default)]
pub(crate) struct Credentials {
    pub(crate) token: Option<String>,
    pub(crate) ticket: Option<String>,
    pub(crate) csrf: Option<String>,
}

pub(crate) struct Call {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) credentials: Credentials,
    pub(crate) args: Args,
    /// Why the body could not be read, which only a caller who is logged in is told.
    pub(crate) undecodable: Option<Failure>,
}

/// A route, with the parameters that the path gave it.
pub(crate) struct Target {
    pub(crate) route: &'static Route,
    captured: Vec<(&'static str, String)>,
}

/// Where a fixed segment and a parameter both fit, the fixed one wins.
pub(crate) fn resolve(method: &str, path: &str, version: Version) -> Option<Target> {
    let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    ROUTES
        .iter()
        .filter(|route| route.method == method && route.only_in.is_none_or(|only| only == version))
        .filter_map(|route| Some(Target { route, captured: route.capture(&segments)? }))
        .min_by_key(|target| target.captured.len())
}

pub(crate) fn dispatch(cx: &mut Cx, call: &Call, target: Option<&Target>) -> Result<Value> {
    let result = admit_and_handle(cx, call, target);
    if result.as_ref().is_err_and(|failure| failure.status == 401) {
        cx.sleep(3.0)?;
    }
    result
}

/// Runs the handler of a `POST` with no checks, as the server's own daemons do.
pub(crate) fn post_unchecked(cx: &mut Cx, path: &str, mut args: Args) -> Result<Value> {
    let target = resolve("POST", path, cx.version).ok_or_else(|| Failure::unmodelled(path))?;
    for (name, value) in target.captured {
        args.append(name.to_owned(), value);
    }
    (target.route.handler)(cx, &args)
}

fn admit_and_handle(cx: &mut Cx, call: &Call, target: Option<&Target>) -> Result<Value> {
    if !target.is_some_and(|target| matches!(target.route.gate, route::Gate::World)) {
        cx.user =
            authenticate(cx, call).map_err(|reason| Failure::verbatim(401, reason, Body::Empty))?;
    }
    call.undecodable.clone().map_or(Ok(()), Err)?;
    let Some(Target { route, captured }) = target else {
        let text = format!("Method '{} {}' not implemented", call.method, call.path);
        return Err(Failure::verbatim(501, text, Body::Json));
    };
    let mut args = call.args.clone();
    for (name, value) in captured {
        let value = Raw::One(value.clone());
        if args.values.insert((*name).to_owned(), value.clone()).is_some_and(|other| other != value)
        {
            return Err(Failure::param(
                name,
                "duplicate parameter (already defined in URI) with conflicting values!",
            ));
        }
    }
    if !route.takes_tokens && split_token(&cx.user).is_some() {
        return Err(Failure::denied(format!(
            "URI '{}' not available with API token, need proper ticket.\n",
            call.path
        )));
    }
    route.authorize(cx, &args)?;
    if route.path.starts_with("/nodes/{node}") {
        proxy(cx, args.text("node"))?;
    }
    (route.screen)(&args)?;
    args.validate(route, cx.version)?;
    (route.handler)(cx, &args)
}

fn authenticate(cx: &Cx, call: &Call) -> Result<String, &'static str> {
    const REJECTED: &str = "Authentication failed!";
    let Credentials { token, ticket, csrf } = &call.credentials;
    let Some(ticket) = ticket else {
        return cx.access.verify_token(token.as_ref().ok_or("No ticket")?).ok_or(REJECTED);
    };
    let user = cx.access.verify_ticket(ticket).ok_or(REJECTED)?;
    if call.method != "GET"
        && call.args.upload.is_none()
        && !csrf.as_ref().is_some_and(|csrf| cx.access.verify_csrf(&user, csrf))
    {
        return Err("Permission denied - invalid csrf token");
    }
    Ok(user)
}

/// Hands the request on to the node that its path names.
fn proxy(cx: &mut Cx, node: &str) -> Result<()> {
    if node == "localhost" || node == cx.node {
        return Ok(());
    }
    if !cx.nodes.contains_key(node) {
        fail!(
            "hostname lookup '{node}' failed - failed to get address info for: {node}: Name or service not known"
        );
    }
    if cx.faults.is_dead(node) {
        cx.sleep(3.0)?;
        return Err(Failure::verbatim(595, "No route to host", Body::Empty));
    }
    if cx.faults.has_dead_proxy(node) {
        return Err(Failure::verbatim(595, "Connection refused", Body::Empty));
    }
    node.clone_into(&mut cx.node);
    Ok(())
}
