//! Sends a recorded request as it was sent then, wrong credentials and broken bodies included.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use reqwest::blocking::{Body, RequestBuilder};
use serde_json::{Map, Value, json};
use stead_sandbox::Sandbox;

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) reason: String,
    pub(super) body: Value,
}

pub(super) struct Client {
    http: reqwest::blocking::Client,
    urls: Vec<String>,
    /// Ticket and CSRF token, by user.
    logins: HashMap<String, (String, String)>,
    /// Every secret that a token has had, oldest first.
    secrets: HashMap<String, Vec<String>>,
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Client {
    #[expect(deprecated, reason = "ring is the provider that the workspace builds")]
    pub(super) fn new(sandbox: &Sandbox) -> Result<Self> {
        drop(rustls::crypto::ring::default_provider().install_default());
        let authority = reqwest::Certificate::from_pem(sandbox.ca_certificate().as_bytes())?;
        let http =
            reqwest::blocking::Client::builder().no_proxy().tls_certs_only([authority]).build()?;
        let urls = sandbox.addresses().iter().map(|address| format!("https://{address}")).collect();
        let mut client = Self { http, urls, logins: HashMap::new(), secrets: HashMap::new() };
        let params = json!({ "username": Sandbox::USER, "password": Sandbox::PASSWORD });
        client.send(&json!({ "method": "POST", "path": "/access/ticket", "params": params }))?;
        Ok(client)
    }

    pub(super) fn as_root(&mut self, method: &str, path: &str, params: &Value) -> Result<Reply> {
        self.send(
            &json!({ "auth": Sandbox::USER, "method": method, "path": path, "params": params }),
        )
    }

    pub(super) fn send(&mut self, line: &Value) -> Result<Reply> {
        let node = usize::from(line["via"] == "pve2");
        let url = format!(
            "{}{}{}",
            self.urls[node],
            line["prefix"].as_str().unwrap_or("/api2/json"),
            text(&line["path"])
        );
        let response = self.authorize(self.encode(line, url)?, line["auth"].as_str())?.send()?;
        let status = response.status();
        let reason = match response.extensions().get::<hyper::ext::ReasonPhrase>() {
            Some(phrase) => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
            None => status.canonical_reason().unwrap_or_default().to_owned(),
        };
        let body = response.text()?;
        let body = serde_json::from_str(&body).unwrap_or(Value::String(body));
        self.remember(&body["data"]);
        Ok(Reply { status: status.as_u16(), reason, body })
    }

    fn remember(&mut self, data: &Value) {
        if let Some(ticket) = data["ticket"].as_str() {
            self.logins.insert(
                text(&data["username"]),
                (ticket.to_owned(), text(&data["CSRFPreventionToken"])),
            );
        }
        if let Some(id) = data["full-tokenid"].as_str() {
            self.secrets.entry(id.to_owned()).or_default().push(text(&data["value"]));
        }
    }

    fn encode(&self, line: &Value, url: String) -> Result<RequestBuilder> {
        let (method, note) = (text(&line["method"]), line["note"].as_str().unwrap_or_default());
        let mut params = line["params"].as_object().cloned().unwrap_or_default();
        match params.get("password").and_then(Value::as_str) {
            Some("<password>") => params["password"] = Sandbox::PASSWORD.into(),
            Some("<ticket>") => {
                params["password"] = self.login(&text(&params["username"]))?.0.clone().into();
            }
            _ => {}
        }
        if let Some(count) =
            note.strip_prefix("form body description=<").and_then(|rest| rest.split(' ').next())
        {
            params.insert("description".into(), "x".repeat(count.parse()?).into());
        }
        let request = |url: String| anyhow::Ok(self.http.request(method.parse()?, url));
        let (kind, body): (_, Body) = match line["encoding"].as_str() {
            _ if note.starts_with("body is \"{\"") => ("application/json", "{".into()),
            None if matches!(method.as_str(), "GET" | "DELETE") => {
                return request(format!("{url}?{}", form(&params)));
            }
            Some("json") => ("application/json", Value::from(params).to_string().into()),
            Some("multipart") => ("multipart/form-data; boundary=cut", multipart(params)?.into()),
            _ if note.contains("chunked") => {
                ("application/x-www-form-urlencoded", Body::new(Cursor::new(form(&params))))
            }
            _ => ("application/x-www-form-urlencoded", form(&params).into()),
        };
        Ok(request(url)?.header("Content-Type", kind).body(body))
    }

    fn login(&self, user: &str) -> Result<&(String, String)> {
        self.logins.get(user).with_context(|| format!("{user} has not logged in"))
    }

    fn authorize(&self, request: RequestBuilder, auth: Option<&str>) -> Result<RequestBuilder> {
        let Some(auth) = auth else { return Ok(request) };
        let secrets =
            |id: &str| self.secrets.get(id).with_context(|| format!("{id} was never created"));
        if let Some(header) = auth.strip_prefix("header ") {
            return Ok(request.header(
                "Authorization",
                header.replace("<secret>", &secrets("alice@pve!t1")?[0]),
            ));
        }
        if let Some(id) = auth.strip_prefix("old secret of ") {
            return Ok(
                request.header("Authorization", format!("PVEAPIToken={id}={}", secrets(id)?[0]))
            );
        }
        if auth.contains('!') {
            let secret = secrets(auth)?.last().cloned().unwrap_or_default();
            return Ok(request.header("Authorization", format!("PVEAPIToken={auth}={secret}")));
        }
        if auth == "malformed ticket" {
            return Ok(request.header("Cookie", "PVEAuthCookie=PVE:alice@pve:nonsense"));
        }
        let (user, flaw) = auth.split_once(' ').unwrap_or((auth, ""));
        let (ticket, csrf) = self.login(user)?;
        let request = request.header("Cookie", format!("PVEAuthCookie={ticket}"));
        match flaw {
            "" => Ok(request.header("CSRFPreventionToken", csrf)),
            "(cookie, wrong CSRF header)" => {
                Ok(request.header("CSRFPreventionToken", "00000000:wrong"))
            }
            "(cookie, no CSRF header)" => Ok(request),
            _ => bail!("unknown credentials: {auth}"),
        }
    }
}

fn form(params: &Map<String, Value>) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, value) in params {
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            form.append_pair(name, &text(item));
        }
    }
    form.finish()
}

fn multipart(mut params: Map<String, Value>) -> Result<Vec<u8>> {
    let file = params.shift_remove("filename").context("an upload has a file")?;
    let (name, length) = (text(&file["name"]), text(&file["bytes"]).parse()?);
    let part = "--cut\r\nContent-Disposition: form-data; name=";
    let mut parts: Vec<_> = params
        .iter()
        .map(|(key, value)| format!("{part}\"{key}\"\r\n\r\n{}\r\n", text(value)))
        .collect();
    parts.push(format!(
        "{part}\"filename\"; filename=\"{name}\"\r\nContent-Type: application/octet-stream\r\n\r\n"
    ));
    Ok([parts.concat().as_bytes(), &super::script::upload(&name, length), b"\r\n--cut--\r\n"]
        .concat())
}
