//! Requests and answers of the Engine API, several to a connection.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use stead_module::Failure;

use crate::Result;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub(crate) struct Request {
    method: &'static str,
    target: String,
    body: String,
    /// It may take as long as it likes.
    pub(crate) is_slow: bool,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    /// The daemon's newest API: 41 for 1.41.
    pub(crate) version: u32,
    pub(crate) body: Vec<u8>,
}

impl Request {
    /// `name` takes the place of the `{}` in `path`.
    pub(crate) fn new(method: &'static str, path: &'static str, name: &str) -> Self {
        let target = path.replace("{}", &utf8_percent_encode(name, ESCAPED).to_string());
        Self { method, target, body: String::new(), is_slow: false }
    }

    pub(crate) fn query(mut self, name: &str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value {
            self.target.push(if self.target.contains('?') { '&' } else { '?' });
            self.target.extend([name, "="]);
            self.target.extend(form_urlencoded::byte_serialize(value.to_string().as_bytes()));
        }
        self
    }

    pub(crate) fn body(self, body: &Json) -> Self {
        Self { body: body.to_string(), ..self }
    }

    pub(crate) fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }

    /// The daemon ends the connection after the last.
    pub(crate) fn encode(requests: &[Self], prefix: &str) -> String {
        let one = |(index, Self { method, target, body, .. }): (usize, &Self)| {
            let close = if index + 1 == requests.len() { "Connection: close\r\n" } else { "" };
            format!(
                "{method} {prefix}{target} HTTP/1.1\r\nHost: docker\r\n{close}\
                 Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            )
        };
        requests.iter().enumerate().map(one).collect()
    }
}

impl Response {
    /// As many as are whole.
    pub(crate) fn decode(mut bytes: &[u8]) -> Vec<Self> {
        std::iter::from_fn(|| Self::next(&mut bytes)).collect()
    }

    fn next(bytes: &mut &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = head.parse(bytes).ok()? else { return None };
        let header = |name: &str| {
            let header =
                head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
            str::from_utf8(header.value).ok()
        };
        let (status, mut rest) = (head.code?, &bytes[length..]);
        let mut body = Vec::new();
        if header("transfer-encoding").is_some() {
            loop {
                let httparse::Status::Complete((start, size)) =
                    httparse::parse_chunk_size(rest).ok()?
                else {
                    return None;
                };
                let (chunk, after) = rest[start..].split_at_checked(size.try_into().ok()?)?;
                body.extend(chunk);
                rest = after.get(2..)?;
                if size == 0 {
                    break;
                }
            }
        } else if !matches!(status, 204 | 304) {
            let size =
                header("content-length").map_or(Some(rest.len()), |size| size.parse().ok())?;
            body.extend(rest.split_off(..size)?);
        }
        let version = header("api-version").and_then(minor_version).unwrap_or(u32::MAX);
        *bytes = rest;
        Some(Self { status, version, body })
    }

    pub(crate) fn json(&self) -> Json {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// `doing` completes "cannot …".
    pub(crate) fn checked(&self, doing: &str) -> Result<Json> {
        let json = self.json();
        if matches!(self.status, 200..300 | 304) {
            return Ok(json);
        }
        let said = json["message"].as_str().map(str::to_owned);
        let said = said
            .unwrap_or_else(|| format!("{} {}", self.status, String::from_utf8_lossy(&self.body)));
        Err(Failure::new(format!("cannot {doing}: {}", said.trim())))
    }
}

pub(crate) fn minor_version(version: &str) -> Option<u32> {
    version.strip_prefix("1.")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const ANSWERS: &[u8] = b"HTTP/1.1 204 No Content\r\n\r\n\
        HTTP/1.1 200 OK\r\nApi-Version: 1.41\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n[\r\n2\r\n7]\r\n0\r\n\r\n\
        HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\n{}";

    #[test]
    fn an_answer_that_is_cut_short_is_no_answer() {
        let all = Response::decode(ANSWERS);
        assert_eq!(all.iter().map(|answer| answer.status).collect::<Vec<_>>(), [204, 200, 404]);
        assert_eq!((all[1].version, &all[1].body[..]), (41, &b"[7]"[..]));
        for end in 0..ANSWERS.len() {
            let some = Response::decode(&ANSWERS[..end]);
            assert!(some.len() < 3 && some.iter().zip(&all).all(|(a, b)| a.body == b.body));
        }
    }

    #[test]
    fn a_name_stays_one_part_of_one_request() {
        let config =
            Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
        proptest!(config, |(name in "[a/?#&% \r\né{}]{1,8}")| {
            let request = Request::new("GET", "/volumes/{}", &name).query("q", Some(&name));
            let text = Request::encode(&[request], "");
            let mut headers = [httparse::EMPTY_HEADER; 8];
            let mut parsed = httparse::Request::new(&mut headers);
            prop_assert_eq!(parsed.parse(text.as_bytes()).unwrap().unwrap(), text.len());
            let (path, query) = parsed.path.unwrap().split_once('?').unwrap();
            let part = path.split('/').nth(2).unwrap();
            prop_assert_eq!(percent_encoding::percent_decode_str(part).decode_utf8().unwrap(), &name[..]);
            prop_assert_eq!(form_urlencoded::parse(query.as_bytes()).next().unwrap().1, &name[..]);
        });
    }
}
