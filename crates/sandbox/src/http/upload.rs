//! Multipart bodies: fields first, then one file.

use bytes::Bytes;

use crate::api::{Args, Body, Failure, Result};

/// Uploads are held in memory.
pub(super) const MAX_BYTES: usize = 2 << 30;

/// An uploaded file. Its name is the parameter `filename`.
#[derive(Clone)]
pub(crate) struct Upload {
    pub(crate) bytes: Bytes,
}

pub(super) fn parse(content_type: &str, body: &Bytes, args: &mut Args) -> Result<()> {
    let broken = |text: &str| Failure::verbatim(501, text, Body::Text);
    let (_, boundary) =
        content_type.split_once("boundary=").ok_or_else(|| broken("upload without boundary"))?;
    let delimiter = format!("\r\n--{}", boundary.trim_matches('"'));
    let mut rest = &body[..];
    while let Some((head, content)) = split_once(rest, b"\r\n\r\n") {
        let head = String::from_utf8_lossy(head);
        let attribute = |name: &str| {
            Some(head.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0.to_owned())
        };
        let Some(name) = attribute("name") else { break };
        if let Some(filename) = attribute("filename") {
            if name != "filename" {
                return Err(broken(&format!(
                    "wrong field name '{name}' for file upload, expected 'filename'"
                )));
            }
            let closing = format!("{delimiter}--");
            let Some(end) =
                content.windows(closing.len()).rposition(|window| window == closing.as_bytes())
            else {
                break;
            };
            args.append(name, filename);
            args.upload = Some(Upload { bytes: body.slice_ref(&content[..end]) });
            return Ok(());
        }
        let Some((value, after)) = split_once(content, delimiter.as_bytes()) else { break };
        args.append(name, String::from_utf8_lossy(value).into_owned());
        rest = after;
    }
    Err(broken("upload failed"))
}

fn split_once<'a>(bytes: &'a [u8], needle: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(needle.len()).position(|window| window == needle)?;
    Some((&bytes[..at], &bytes[at + needle.len()..]))
}
