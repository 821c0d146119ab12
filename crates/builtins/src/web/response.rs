//! The answer to a request.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::fs::Content;
use crate::remote::{Remote, Sections};
use crate::scratch::Scratch;

pub struct Response<'a> {
    /// `None` for FTP and files.
    pub(super) status: Option<u16>,
    reason: String,
    /// With their names in lower case.
    pub(super) headers: Vec<(String, String)>,
    /// After any redirects.
    pub(super) url: Url,
    pub(super) cookies: Vec<(String, String)>,
    found: Sections,
    scratch: Scratch<'a>,
}

impl<'a> Response<'a> {
    pub(super) fn read(remote: Remote<'a>, url: Url, found: Sections) -> Self {
        let (mut status, mut reason, mut headers) = (None, "", Vec::new());
        for line in found.text("head").lines().map(str::trim) {
            // A proxy's answer, or `100 Continue`, may come before the real one.
            if line.starts_with("HTTP/") {
                let mut words = line.splitn(3, ' ').skip(1);
                status = words.next().and_then(|code| code.parse().ok());
                (reason, headers) = (words.next().unwrap_or_default(), Vec::new());
            } else if let Some((name, value)) = line.split_once(':').filter(|_| status.is_some()) {
                headers.push((name.to_lowercase(), value.trim().to_owned()));
            }
        }
        let (reason, scratch) = (reason.to_owned(), Scratch::left_by(remote, &found));
        Self { status, reason, headers, url, cookies: Vec::new(), found, scratch }
    }

    /// All values of that name, joined.
    pub(super) fn header(&self, name: &str) -> Option<String> {
        let values: Vec<&str> = self.values(name).collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn cookies_set(&self) -> Vec<(String, String)> {
        let pairs =
            self.values("set-cookie").filter_map(|it| it.split(';').next()?.split_once('='));
        pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
    }

    /// A parameter of a header, such as the `charset` of `content-type`.
    pub(super) fn parameter(&self, header: &str, name: &str) -> Option<String> {
        let line = self.header(header)?;
        let start = line.to_ascii_lowercase().find(&format!("{name}="))? + name.len() + 1;
        let value = match line[start..].strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => line[start..].split(';').next(),
        };
        value.map(|value| value.trim().to_owned())
    }

    /// The `msg` of Ansible's results.
    pub(super) fn summary(&self) -> String {
        match self.status {
            None => format!("OK ({} bytes)", self.size()),
            Some(200..300) => {
                let length = self.header("content-length");
                format!("OK ({} bytes)", length.as_deref().unwrap_or("unknown"))
            }
            Some(status) => format!("HTTP Error {status}: {}", self.reason),
        }
    }

    /// For a destination that is a folder. It cannot lead out of that.
    pub(super) fn file_name(&self) -> String {
        let extended = self.parameter("content-disposition", "filename*").and_then(|text| {
            Some(percent_decode_str(text.rsplit('\'').next()?).decode_utf8_lossy().into_owned())
        });
        let offered = self.parameter("content-disposition", "filename").or(extended);
        let names = offered.iter().map(String::as_str).chain([self.url.path()]);
        let mut names = names.filter_map(|name| name.rsplit('/').next());
        names.find(|name| !matches!(*name, "" | "." | "..")).unwrap_or("index.html").to_owned()
    }

    pub(super) fn bytes(&self) -> Option<&[u8]> {
        self.found.rest.as_deref()
    }

    fn size(&self) -> u64 {
        self.found.text("size").parse().unwrap_or_default()
    }

    /// Where the body is on the host.
    pub fn file(&self) -> String {
        format!("{}/body", self.scratch.path())
    }

    pub(super) fn content(&self) -> Content {
        Content::Remote { operand: self.file(), size: self.size() }
    }

    pub(super) fn sum(&self, algorithm: &str) -> &str {
        self.found.word(&format!("sum.{algorithm}"))
    }
}

pub(super) fn cookie_line(cookies: &[(String, String)]) -> String {
    let pairs: Vec<String> =
        cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
    pairs.join("; ")
}
