//! One request and its answer, made by whichever program the host has.

use std::fmt::Write;

use stead_host::Script;
use stead_module::Failure;

use super::{Bytes, Request, Response};
use crate::Result;
use crate::fs::{Content, looking};
use crate::remote::{Sections, expand, switch};
use crate::scratch::SCRATCH;

/// Arguments that name a file on the host, and are variables of the script.
const PATHS: [&str; 5] = ["ca_path", "client_cert", "client_key", "tmp_dest", "unix_socket"];

impl<'a> Request<'a> {
    pub(super) fn exchange(&self) -> Result<Response<'a>> {
        self.check_headers()?;
        let local_file = self.url.to_file_path().ok().filter(|_| self.url.scheme() == "file");
        let (sent, upload) = match &self.body {
            Some(Content::Remote { operand, .. }) => (operand.as_str(), None),
            other => ("", other.as_ref()),
        };
        let uses_netrc = self.login.is_none() && self.args.bool("use_netrc") != Some(false);
        let script = (self.script())
            .var("url", self.url.as_str())
            .var("server", self.url.host_str().unwrap_or_default())
            .var("secure", switch(self.url.scheme() == "https" && self.validates()))
            .var("local_file", local_file.unwrap_or_default().to_string_lossy())
            .var("curlrc", self.curlrc())
            .var("wgetrc", self.needs_curl().map_or_else(|| self.wgetrc(), |_| String::new()))
            .var("direct", switch(self.args.bool("use_proxy") == Some(false)))
            .var("netrc", switch(uses_netrc))
            .var("sent", sent)
            .then("_request; _report");
        let mut found = self.run(script, upload)?;
        if found.has("tunnel") {
            found = self.through_tunnel(&found)?;
        }
        Ok(Response::read(self.remote, self.url.clone(), found))
    }

    /// A script that has a scratch folder, and can `_report` the answer in it.
    pub(super) fn script(&self) -> Script {
        let script = PATHS.into_iter().fold(looking().then(SCRATCH), |script, name| {
            expand(script, self.args.text(name)).then_command(["eval", &format!("{name}=$_p")])
        });
        let bytes = match self.keep.bytes {
            Bytes::Never => "",
            Bytes::IfJson => "json",
            Bytes::Always => "always",
        };
        script
            .var("bytes", bytes)
            .var("keep", switch(self.keep.file.is_some()))
            .var("sums", self.keep.file.as_deref().unwrap_or_default().join(" "))
            .var("decompress", switch(self.args.bool("decompress") != Some(false)))
            .then(include_str!("exchange.sh"))
            .then(r#"_scratch "$tmp_dest""#)
    }

    pub(super) fn run(&self, script: Script, upload: Option<&Content>) -> Result<Sections> {
        let size = upload.map(|content| content.size().to_string()).unwrap_or_default();
        let script = script.var("size", size).interruptible();
        let output =
            Content::send(upload, |input| Ok(self.remote.host.run_with(&script, input)?))?;
        if output.success() {
            return Ok(Sections::parse(&output.stdout));
        }
        Err(self.failure(output.stderr_text().trim().lines().next().unwrap_or("it gave no reason")))
    }

    /// For a request that got no answer.
    pub(super) fn failure(&self, cause: &str) -> Failure {
        let (url, host) = (&self.url, self.remote.host.name());
        let failure = Failure::new(format!("Request failed: {url} from {host}: {cause}"));
        let failure = failure.with("status", -1).with("status_code", -1);
        if cause.to_lowercase().contains("certificate") {
            failure.hint("install its authority on the host, or set `validate_certs: false`")
        } else {
            failure
        }
    }

    pub(super) fn validates(&self) -> bool {
        self.args.bool("validate_certs") != Some(false)
    }

    /// What only curl can do, if this request asks for it.
    pub(super) fn needs_curl(&self) -> Option<String> {
        let argument = ["ciphers", "unix_socket"].into_iter().find(|it| self.args.is_given(it));
        let login = self.scheme.map(|scheme| format!("a {scheme} login"));
        let ftp = (self.url.scheme() == "ftp").then(|| "FTP".to_owned());
        argument.map(|name| format!("`{name}`")).or(login).or(ftp)
    }

    fn check_headers(&self) -> Result<()> {
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        let is_odd = |(name, value): &&(String, String)| {
            name.is_empty() || !name.chars().all(is_token) || value.contains(['\r', '\n', '\0'])
        };
        self.headers.iter().find(is_odd).map_or(Ok(()), |(name, _)| {
            let problem = format!("the header {name:?} has a line break, or a name that is none");
            Err(self.args.error("headers", problem).without_quote().into())
        })
    }

    fn curlrc(&self) -> String {
        let mut text = "globoff\nsilent\nshow-error\nhttp1.1\n".to_owned();
        let mut set = |name: &str, value: &str| {
            let value = value.replace('\\', r"\\").replace('"', "\\\"");
            let _ =
                writeln!(text, "{name} = \"{}\"", value.replace('\n', r"\n").replace('\r', r"\r"));
        };
        let patience = self.patience.to_string();
        set("url", self.url.as_str());
        set("connect-timeout", &patience);
        set("speed-time", &patience);
        set("speed-limit", "1");
        // An empty value takes away a header that curl would add.
        for name in ["Accept", "Expect"].into_iter().filter(|name| !self.has(name)) {
            set("header", &format!("{name}:"));
        }
        for (name, value) in &self.headers {
            let line =
                if value.is_empty() { format!("{name};") } else { format!("{name}: {value}") };
            set("header", &line);
        }
        if self.args.is_given("ciphers") {
            set("ciphers", &self.args.strings("ciphers").join(":"));
        }
        if self.scheme.is_some() || self.url.scheme() == "ftp" && self.login.is_some() {
            let (user, password) = self.login.clone().unwrap_or_default();
            set("user", &format!("{user}:{password}"));
        }
        if self.method != "HEAD" && self.url.scheme() != "ftp" {
            set("request", &self.method);
        }
        // With `head`, the body would be the headers again.
        let flags = [
            (self.method == "HEAD").then_some("head\nno-include"),
            (!self.validates()).then_some("insecure"),
            self.scheme,
        ];
        flags.into_iter().flatten().fold(text, |text, flag| text + flag + "\n")
    }

    fn wgetrc(&self) -> String {
        let on = |is_on: bool| if is_on { "on" } else { "off" };
        let settings = format!(
            "tries = 1\nmax_redirect = 0\ncontent_on_error = on\nhsts = off\nuse_server_timestamps = off\n\
             auth_no_challenge = on\nnetrc = {}\ncheck_certificate = {}\ntimeout = {}\nmethod = {}\n",
            on(self.login.is_none() && self.args.bool("use_netrc") != Some(false)),
            on(self.validates()),
            self.patience,
            self.method
        );
        let headers =
            self.headers.iter().map(|(name, value)| format!("header = {name}: {value}\n"));
        headers.fold(settings, |text, line| text + &line)
    }
}
