//! What `uri` sends.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stead_module::{Args, Failure};
use stead_template::{Dict, Value, json};

use crate::Result;
use crate::fs::{Content, Look, look, looking};
use crate::remote::{Remote, random_name};

const FORM: &str = "application/x-www-form-urlencoded";

/// The body and its media type.
pub(super) fn from_args(remote: Remote<'_>, args: &Args) -> Result<Option<(Content, String)>> {
    let format = args.text("body_format");
    let kind = if format == "json" { "application/json" } else { FORM }.to_owned();
    if let Some(name) = args.str("src") {
        return Ok(Some((file(remote, args, name)?, kind)));
    }
    let bytes = match (format, args.get("body")) {
        ("form-multipart", body) => {
            let fields = body.and_then(Value::as_dict);
            let fields = fields.ok_or_else(|| args.error("body", "`body` must be a mapping"))?;
            return multipart(remote, args, fields).map(Some);
        }
        ("json", None) => b"null".to_vec(),
        (_, None) => return Ok(None),
        (_, Some(body @ Value::Str(_))) => bytes_of(body),
        ("json", Some(body)) => json::dumps(body).into(),
        ("form-urlencoded", Some(body)) => form(body).ok_or_else(|| {
            args.error("body", "`body` must be a mapping, or a list of pairs").without_quote()
        })?,
        (_, Some(Value::Dict(_) | Value::List(_))) => {
            let error = args.error("body", "`body` must be text").without_quote();
            return Err(error.hint("set `body_format: json` to send it as JSON").into());
        }
        (_, Some(body)) => bytes_of(body),
    };
    Ok(Some((Content::Bytes(bytes), kind)))
}

fn bytes_of(value: &Value) -> Vec<u8> {
    value.as_binary().map_or_else(|| value.to_string().into(), Into::into)
}

fn file(remote: Remote<'_>, args: &Args, name: &str) -> Result<Content> {
    if !args.flag("remote_src") {
        return Content::of_local(remote.context, &remote.context.find_file("files", name)?, true);
    }
    let found = remote.ask(&format!("look at {name}"), &look(looking(), "f", name))?;
    let file = Look::read(&found, "f")?.followed();
    let entry =
        file.entry.as_ref().ok_or_else(|| Failure::new(format!("{name} does not exist")))?;
    Ok(Content::Remote { operand: file.operand(), size: entry.size })
}

fn form(body: &Value) -> Option<Vec<u8>> {
    let pairs: Vec<(&Value, &Value)> = match body {
        Value::Dict(dict) => dict.iter().collect(),
        _ => (body.as_list()?.iter())
            .map(|pair| Some((pair.as_list()?.first()?, pair.as_list()?.get(1)?)))
            .collect::<Option<_>>()?,
    };
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, value) in pairs {
        let values = value.one_or_many();
        for value in values.iter().filter(|value| !value.is_none()) {
            form.append_pair(&name.to_string(), &value.to_string());
        }
    }
    Some(form.finish().into())
}

fn multipart(remote: Remote<'_>, args: &Args, fields: &Dict) -> Result<(Content, String)> {
    let boundary = format!("{}{}", random_name()?, random_name()?);
    let quoted = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut body = Vec::new();
    for (name, field) in fields {
        let text = |key: &str| field.get(key).and_then(Value::as_str).filter(|it| !it.is_empty());
        let mut head =
            format!("Content-Disposition: form-data; name=\"{}\"", quoted(&name.to_string()));
        if let Some(file) = text("filename").and_then(|path| path.rsplit('/').next()) {
            head.extend(["; filename=\"", &quoted(file), "\""]);
        }
        let usual =
            if field.as_dict().is_some() { "application/octet-stream" } else { "text/plain" };
        head.extend(["\r\nContent-Type: ", &quoted(text("mime_type").unwrap_or(usual))]);
        let content = match (field.get("content"), text("filename")) {
            _ if field.as_dict().is_none() => bytes_of(field),
            (Some(content), _) if content.is_truthy() => bytes_of(content),
            (_, Some(path)) => {
                let bytes = read(remote, &file(remote, args, path)?)?;
                if text("multipart_encoding") == Some("base64") {
                    head.push_str("\r\nContent-Transfer-Encoding: base64");
                    BASE64_STANDARD.encode(bytes).into()
                } else {
                    bytes
                }
            }
            _ => {
                let problem = format!("the field `{name}` needs a `filename` or `content`");
                return Err(args.error("body", problem).without_quote().into());
            }
        };
        body.extend(
            [format!("--{boundary}\r\n{head}\r\n\r\n").into(), content, "\r\n".into()].concat(),
        );
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((Content::Bytes(body), format!("multipart/form-data; boundary={boundary}")))
}

fn read(remote: Remote<'_>, content: &Content) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match (content, content.reader()?) {
        (Content::Remote { operand, .. }, _) => {
            bytes.extend(remote.host.read_file(operand)?.unwrap_or_default());
        }
        (_, Some(mut reader)) => {
            reader
                .read_to_end(&mut bytes)
                .map_err(|error| Failure::new(format!("cannot read a file of `body`: {error}")))?;
        }
        (_, None) => {}
    }
    Ok(bytes)
}
