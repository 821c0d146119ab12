use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::Result;
use crate::eval::operators;
use crate::library::methods::pairs;
use crate::library::{Builtin, Call, ok};
use crate::{Dict, Error, Value, dict};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("urlencode", "", encode),
    Builtin::new("urldecode", "", |call| {
        ok(percent_decode_str(&call.str()?.replace('+', " ")).decode_utf8_lossy())
    }),
    Builtin::new("urlsplit", "query", |call| {
        let parts = split(call.str()?);
        let Some(name) = call.string("query")?.filter(|name| !name.is_empty()) else {
            return ok(parts);
        };
        let unknown = || {
            Error::new(format!("unknown URL component `{name}`"))
                .map(|error| error.suggest(name, parts.names()))
        };
        ok(parts.get(name).ok_or_else(unknown)?)
    }),
];

fn encode(call: &Call<'_>) -> Result<Value> {
    let fields: Vec<Value> = match &call.input {
        Value::Dict(dict) => pairs(dict).collect(),
        Value::List(list) => list.to_vec(),
        _ => return ok(utf8_percent_encode(&call.text(), RESERVED_IN_PATH).to_string()),
    };
    let part = |part: &Value| {
        utf8_percent_encode(&part.to_string(), RESERVED).to_string().replace("%20", "+")
    };
    let field = |pair| Ok(operators::items(pair)?.iter().map(part).collect::<Vec<_>>().join("="));
    ok(fields.iter().map(field).collect::<Result<Vec<_>>>()?.join("&"))
}

/// The parts as they are written: nothing is checked or normalised.
pub(in crate::library) fn split(url: &str) -> Dict {
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, url) =
        url.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", url));
    let (netloc, path) = url
        .strip_prefix("//")
        .map_or(("", url), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let (login, address) = netloc.rsplit_once('@').map_or((None, netloc), |(a, b)| (Some(a), b));
    let (host, port) =
        address.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((address, ""));
    dict! {
        "fragment" => fragment,
        "hostname" => Some(host.trim_matches(['[', ']']).to_lowercase()).filter(|host| !host.is_empty()),
        "netloc" => netloc,
        "password" => login.and_then(|login| Some(login.split_once(':')?.1)),
        "path" => path,
        "port" => port.parse::<u16>().ok(),
        "query" => query,
        "scheme" => scheme.to_lowercase(),
        "username" => login.and_then(|login| login.split(':').next()),
    }
}
