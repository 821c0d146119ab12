//! Headers, query and body into credentials and parameters.

use bytes::Bytes;
use http::header::{AUTHORIZATION, AsHeaderName, CONTENT_TYPE, COOKIE, TRANSFER_ENCODING};
use http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::upload;
use crate::api::{Args, Body, Credentials, Failure, Raw, Result};
use crate::options::Version;

pub(super) fn header(head: &Parts, name: impl AsHeaderName) -> Option<&str> {
    head.headers.get(name)?.to_str().ok()
}

pub(super) fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub(super) fn credentials(head: &Parts) -> Credentials {
    let find = |name, key: &str| {
        let mut items = header(head, name)?.split(';').map(str::trim);
        let value = items.find_map(|item| item.strip_prefix(key)?.strip_prefix(['=', ' ']))?;
        Some(unescape(value)).filter(|value| !value.is_empty())
    };
    Credentials {
        token: find(AUTHORIZATION, "PVEAPIToken"),
        ticket: find(COOKIE, "PVEAuthCookie").or_else(|| find(AUTHORIZATION, "PVEAuthCookie")),
        csrf: header(head, "CSRFPreventionToken").map(str::to_owned),
    }
}

pub(super) fn args(head: &Parts, body: &Bytes, version: Version) -> Result<Args> {
    let refuse = |text: &str| Err(Failure::verbatim(501, text, Body::Text));
    let method = head.method.as_str();
    if !matches!(method, "GET" | "POST" | "PUT" | "DELETE") {
        return Err(Failure::verbatim(
            501,
            format!("method '{method}' not available"),
            Body::Empty,
        ));
    }
    if head.headers.contains_key(TRANSFER_ENCODING) {
        return refuse("chunked transfer encoding not supported");
    }
    if !body.is_empty() && matches!(method, "GET" | "DELETE") {
        return refuse(&format!("Unexpected content for method '{method}'"));
    }
    let content_type = header(head, CONTENT_TYPE).unwrap_or_default();
    let limit = if version == Version::Pve8 { 64 << 10 } else { 512 << 10 };
    let mut args = Args::default();
    match content_type.split(';').next().unwrap_or_default().trim() {
        _ if body.is_empty() => {}
        "multipart/form-data" => upload::parse(content_type, body, &mut args)?,
        _ if body.len() > limit => return refuse("for data too large"),
        "application/json" => args = json(body)?,
        "" | "application/x-www-form-urlencoded" => args = form(body),
        _ => {
            return Err(Failure::verbatim(
                506,
                "upload 'Content-Type' not implemented",
                Body::Text,
            ));
        }
    }
    args.values.extend(form(head.uri.query().unwrap_or_default().as_bytes()).values);
    Ok(args)
}

fn form(encoded: &[u8]) -> Args {
    let mut args = Args::default();
    // The server splits at a bare `;` and cuts a value at a bare `=`, which bites clients that do not escape them.
    for pair in encoded.split(|byte| matches!(byte, b'&' | b';')) {
        let end = pair
            .iter()
            .enumerate()
            .filter(|(_, byte)| **byte == b'=')
            .nth(1)
            .map_or(pair.len(), |(at, _)| at);
        for (name, value) in form_urlencoded::parse(&pair[..end]) {
            args.append(name.into_owned(), value.into_owned());
        }
    }
    args
}

fn json(body: &[u8]) -> Result<Args> {
    let object: serde_json::Map<String, Value> = serde_json::from_slice(body).map_err(|error| {
        Failure::verbatim(500, format!("malformed JSON string: {error}\n"), Body::Text)
    })?;
    let scalar = |value: Value| match value {
        Value::String(text) => text,
        Value::Bool(on) => u8::from(on).to_string(),
        other => other.to_string(),
    };
    let raw = |value: Value| match value {
        Value::Null => Raw::Null,
        Value::Object(_) => Raw::Object,
        Value::Array(items) => Raw::Many(items.into_iter().map(scalar).collect()),
        other => Raw::One(scalar(other)),
    };
    Ok(Args {
        values: object.into_iter().map(|(name, value)| (name, raw(value))).collect(),
        upload: None,
    })
}
