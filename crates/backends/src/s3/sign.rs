//! Version 4 of AWS's request signature.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::{digest, hmac};
use url::{Position, Url};

use crate::web::{Headers, header};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `pairs` must be sorted by name.
pub(super) fn query<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs =
        pairs.into_iter().map(|(name, value)| format!("{}={}", escape(name), escape(value)));
    pairs.collect::<Vec<_>>().join("&")
}

pub(super) struct Keys {
    id: String,
    secret: String,
    token: Option<String>,
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}

impl Keys {
    pub(super) fn new([id, secret, token]: [Option<&str>; 3]) -> Option<Self> {
        let clean = |text: &str| text.trim().to_owned();
        Some(Self { id: clean(id?), secret: clean(secret?), token: token.map(clean) })
    }

    /// Adds the signature to `headers`, whose names are in lower case.
    pub(super) fn sign(
        &self,
        region: &str,
        method: &str,
        url: &Url,
        headers: &mut Headers,
        body: &[u8],
    ) {
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
        let content = sha256(body);
        headers.extend([
            header("host", &url[Position::BeforeHost..Position::AfterPort]),
            header("x-amz-content-sha256", &content),
            header("x-amz-date", &time),
        ]);
        headers.extend(self.token.iter().map(|token| header("x-amz-security-token", token)));
        headers.sort();
        let names = headers.iter().map(|it| &*it.0).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().flat_map(|it| [&it.0, ":", it.1.trim(), "\n"]).collect();
        let request =
            [method, url.path(), url.query().unwrap_or_default(), &lines, &names, &content];
        let scope = [&time[..8], region, "s3", "aws4_request"];
        let (path, digest) = (scope.join("/"), sha256(request.join("\n").as_bytes()));
        let signed = format!("AWS4-HMAC-SHA256\n{time}\n{path}\n{digest}");
        let mut key = format!("AWS4{}", self.secret).into_bytes();
        for part in scope.into_iter().chain([&*signed]) {
            key = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes())
                .as_ref()
                .into();
        }
        let (id, signature) = (&self.id, hex::encode(key));
        headers.push(header(
            "authorization",
            format!("AWS4-HMAC-SHA256 Credential={id}/{path}, SignedHeaders={names}, Signature={signature}"),
        ));
    }
}
