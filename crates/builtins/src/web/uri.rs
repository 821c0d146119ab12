//! `uri`. What a request does cannot be known, so check mode makes none.

use std::time::Instant;

use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::{Dict, Value, dict};

use super::get_url::Destination;
use super::response::cookie_line;
use super::{Bytes, Keep, Request, Response, body, shown};
use crate::Result;
use crate::fs::{self, ATTRIBUTE_ARGS, Attributes, Charset, Look, look, looking};
use crate::remote::Remote;

const ARGS: &[Arg] = &[
    Arg::raw("body"),
    Arg::str("body_format").default("raw").choices(&[
        "form-multipart",
        "form-urlencoded",
        "json",
        "raw",
    ]),
    Arg::path("ca_path"),
    Arg::path("creates"),
    Arg::path("dest"),
    Arg::str("follow_redirects")
        .default("safe")
        .choices(&["all", "none", "safe", "urllib2", "yes", "no"]),
    Arg::str("method").default("GET"),
    Arg::bool("remote_src").default("false"),
    Arg::path("removes"),
    Arg::bool("return_content").default("false"),
    Arg::path("src"),
    Arg::list("status_code", Kind::Int).default("200"),
    Arg::int("timeout").default("30"),
    Arg::path("unix_socket"),
    Arg::str("url_username").aliases(&["user"]),
];

pub(crate) struct Uri;

impl Module for Uri {
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.builtin.uri").args(ARGS).args(super::ARGS);
        spec.args(ATTRIBUTE_ARGS).mutually_exclusive(&["body", "src"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let method = args.text("method").to_uppercase();
        if method.is_empty() || !method.chars().all(|c| c.is_ascii_uppercase()) {
            return Err(args.error("method", "`method` must be one word, such as POST").into());
        }
        let remote = Remote::of(context)?;
        let mut plan = Plan::new();
        plan.report.changed = Some(false);
        plan.step(Change::new("a request", Effect::Opaque), move |report| {
            let [creates, removes, dest] = paths(remote, args)?;
            let exists = |look: &Look| look.followed().entry.is_some();
            let made = creates.filter(exists).map(|it| format!("'{}' exists", it.path));
            let gone = removes.filter(|it| !exists(it));
            if let Some(reason) = made.or(gone.map(|it| format!("'{}' does not exist", it.path))) {
                report.set("stdout", format!("skipped, since {reason}"));
                return Ok(());
            }
            call(remote, args, method, dest.as_ref(), report)
        });
        Ok(plan)
    }
}

fn paths(remote: Remote<'_>, args: &Args) -> Result<[Option<Look>; 3]> {
    let names = ["creates", "removes", "dest"];
    let given: Vec<&str> = names.into_iter().filter(|name| !args.text(name).is_empty()).collect();
    if given.is_empty() {
        return Ok([None, None, None]);
    }
    let probe = given.iter().fold(looking(), |script, name| look(script, name, args.text(name)));
    let found = remote.ask("look at the task's paths", &probe)?;
    Ok(names.map(|name| Look::read(&found, name).ok()))
}

fn call(
    remote: Remote<'_>,
    args: &Args,
    method: String,
    dest: Option<&Look>,
    report: &mut Report,
) -> Result<()> {
    let bytes = if args.flag("return_content") { Bytes::Always } else { Bytes::IfJson };
    let keep = Keep { bytes, file: dest.map(|_| vec!["sha1".to_owned()]) };
    let mut request = Request::new(remote, args, args.text("url"), keep)?;
    if let Some((content, kind)) = body::from_args(remote, args)? {
        if args.text("body_format") == "form-multipart" {
            request.unset("Content-Type");
        }
        request.set_unless_given("Content-Type", &kind);
        request.body = Some(content);
    } else if matches!(method.as_str(), "POST" | "PUT" | "PATCH") {
        request.set_unless_given("Content-Length", "0");
    }
    let old = dest.and_then(|dest| dest.followed().entry).filter(|it| it.kind == fs::Kind::File);
    request.replacing(old.as_ref(), args.flag("force"));
    request.method = method;

    let (first, started) = (request.url.clone(), Instant::now());
    let sent = request.send(|method| match args.text("follow_redirects") {
        "none" | "no" => false,
        "safe" => matches!(method, "GET" | "HEAD"),
        "urllib2" => matches!(method, "GET" | "HEAD" | "POST"),
        _ => true,
    });
    report.fields.extend(dict! {
        "url" => shown(args.text("url")), "redirected" => false, "status" => -1,
        "elapsed" => started.elapsed().as_secs(),
    });
    report.fields.extend(args.flag("return_content").then_some(("content", "")));
    let expected = args.list("status_code");
    let refusal = |status: i32, cause: &str| {
        let expected = Value::from(expected.to_vec());
        Failure::new(format!("Status code was {status} and not {expected}: {cause}"))
    };
    let response = match sent {
        Ok(response) => response,
        Err(failure) if !failure.fields.contains_key("status") => return Err(failure),
        Err(failure) if expected.contains(&Value::Int(-1)) => {
            report.set("msg", failure.message());
            return Ok(());
        }
        Err(failure) => return Err(refusal(-1, &failure.message())),
    };
    report.fields.extend(described(args, &response));
    if response.url != first {
        report.fields.extend(dict! { "url" => response.url.as_str(), "redirected" => true });
    }
    let status = response.status.unwrap_or(200);
    if !expected.contains(&Value::Int(status.into())) {
        return Err(refusal(status.into(), &response.summary()));
    }
    dest.map_or(Ok(()), |dest| save(remote, args, dest, &response, report))
}

fn described(args: &Args, response: &Response<'_>) -> Dict {
    // A server must not pass a header off as a field that the executor goes by.
    const OWN: [&str; 9] = [
        "changed",
        "content",
        "elapsed",
        "failed",
        "json",
        "redirected",
        "skipped",
        "unreachable",
        "url",
    ];
    let names = response.headers.iter().map(|(name, _)| name);
    let names = names.filter(|name| !OWN.contains(&name.as_str()) && !name.starts_with("ansible"));
    let mut fields: Dict =
        names.map(|name| (name.replace('-', "_"), response.header(name))).collect();
    let location = response.header("location").and_then(|next| response.url.join(&next).ok());
    fields.extend(location.map(|url| ("location", url.to_string())));
    let status = response.status.unwrap_or(200);
    fields.extend(dict! { "status" => status, "msg" => response.summary() });
    if status < 300 {
        fields.insert("cookies_string", cookie_line(&response.cookies));
        fields.insert("cookies", response.cookies.iter().cloned().collect::<Dict>());
    }
    if let Some(bytes) = response.bytes() {
        let charset = response.parameter("content-type", "charset");
        let charset = charset.and_then(|name| Charset::named(&name)).unwrap_or_default();
        let text = String::from_utf8_lossy(&charset.to_utf8(bytes)).into_owned();
        let kind = response.header("content-type").unwrap_or_default().to_lowercase();
        if kind.contains("json") || kind.contains("javascript") {
            fields.extend(serde_json::from_str::<Value>(&text).ok().map(|json| ("json", json)));
        }
        fields.extend(args.flag("return_content").then_some(("content", text)));
    }
    fields
}

fn save(
    remote: Remote<'_>,
    args: &Args,
    dest: &Look,
    response: &Response<'_>,
    report: &mut Report,
) -> Result<()> {
    let dest = Destination::of(remote, dest, response)?;
    report.set("path", &dest.look.path);
    dest.look.describe(report);
    let attributes = Attributes::from_args(args)?.resolve(remote, dest.look.entry.as_ref())?;
    let entry = dest.look.entry.as_ref();
    let is_right = entry.is_some_and(|it| attributes.adjustment(it, dest.look.umask).is_empty());
    if response.status == Some(304) || dest.holds(response) && is_right {
        return Ok(());
    }
    dest.write(remote, args, response, report)?;
    report.changed = Some(true);
    Ok(())
}
